"""The placement law of either dimension, by its coverage."""

import math

import numpy as np
from scipy import special

from onepath._arguments import Floats, Size
from onepath.mtd import gaps, lattice

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


def neighbours(coverage: float, size: Size) -> Floats:
    """The chance of an anchor at each displacement, up to 2 (size − 1), from another."""
    if len(size) == 1:
        return gaps.neighbours(gaps.activity_for(coverage, *size), *size)
    return lattice.neighbours(coverage, size)


def activity_for(coverage: float, size: Size) -> float:
    if len(size) == 1:
        return gaps.activity_for(coverage, *size)
    return (lattice.activity_for if coverage < 0.6 else lattice.rough_activity)(coverage, size)


def share_of_information(clarity: float, density: float) -> float:
    """Roughly the share of the information on the signal that survives unknown positions.

    It is the mean posterior probability of a copy's true site, if copies were far apart.
    """
    odds = math.log(density) + clarity / 2 + math.sqrt(clarity) * _NODES
    return float(np.clip(special.expit(odds) @ _WEIGHTS / _WEIGHTS.sum(), 1e-3, 1))


def coverage_of(activity: float, size: Size) -> float:
    if len(size) == 1:
        return gaps.coverage_of(activity, *size)
    sites = tuple(511 * extent + 1 for extent in size)
    return max(len(lattice.hard_core(sites, size, activity, rng=0, threads=1)), 1) / 512**2
