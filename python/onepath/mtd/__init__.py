"""Multi-target detection: the model of many copies of one waveform in noise."""

from typing import TYPE_CHECKING

from onepath._lazy import lazy_exports

if TYPE_CHECKING:
    from onepath.mtd.likelihood import log_likelihood
    from onepath.mtd.locations import Locations
    from onepath.mtd.simulation import Simulation, simulate

__all__ = ["Locations", "Simulation", "log_likelihood", "simulate"]
__getattr__, __dir__ = lazy_exports(
    __name__,
    likelihood=["log_likelihood"],
    locations=["Locations"],
    simulation=["Simulation", "simulate"],
)
