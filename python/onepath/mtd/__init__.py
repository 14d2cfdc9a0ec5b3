"""Multi-target detection: the model of many copies of one signal in noise."""

from typing import TYPE_CHECKING

from onepath._lazy import lazy_exports

if TYPE_CHECKING:
    from onepath.mtd.encoding import decode, encode, patches
    from onepath.mtd.images.binning import binned
    from onepath.mtd.lattice import hard_core, uniqueness_threshold
    from onepath.mtd.likelihood import log_likelihood
    from onepath.mtd.locations import Locations
    from onepath.mtd.patch_law import (
        sample_mra,
        spectral_gap,
        stationary,
        stationary_2d,
        transition_matrix,
    )
    from onepath.mtd.patch_moments import Moments, moments
    from onepath.mtd.planning import Plan, plan
    from onepath.mtd.population import population_moments
    from onepath.mtd.shift_moments import Autocorrelations, autocorrelations
    from onepath.mtd.simulation import Simulation, simulate
    from onepath.mtd.subsampling import Subsample, patch_beta, spacing, subsample

__all__ = [
    "Autocorrelations",
    "Locations",
    "Moments",
    "Plan",
    "Simulation",
    "Subsample",
    "autocorrelations",
    "binned",
    "decode",
    "encode",
    "hard_core",
    "log_likelihood",
    "moments",
    "patch_beta",
    "patches",
    "plan",
    "population_moments",
    "sample_mra",
    "simulate",
    "spacing",
    "spectral_gap",
    "stationary",
    "stationary_2d",
    "subsample",
    "transition_matrix",
    "uniqueness_threshold",
]
__getattr__, __dir__ = lazy_exports(
    __name__,
    encoding=["decode", "encode", "patches"],
    images__binning=["binned"],
    lattice=["hard_core", "uniqueness_threshold"],
    likelihood=["log_likelihood"],
    locations=["Locations"],
    patch_law=["sample_mra", "spectral_gap", "stationary", "stationary_2d", "transition_matrix"],
    patch_moments=["Moments", "moments"],
    planning=["Plan", "plan"],
    population=["population_moments"],
    shift_moments=["Autocorrelations", "autocorrelations"],
    simulation=["Simulation", "simulate"],
    subsampling=["Subsample", "patch_beta", "spacing", "subsample"],
)
