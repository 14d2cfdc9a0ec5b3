"""The experiments of the two papers, and a few that they leave open."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onepath.experiments.outcome import Reproduction

#: By name, the module and the function of each.
EXPERIMENTS = {
    "mixing-1": ("mixing", "gaussian_series"),
    "mixing-2": ("mixing", "log_normal_series"),
    "detection-4": ("stationarity", "in_one_dimension"),
    "detection-5": ("identification", "moment_orders"),
    "detection-6": ("moment_errors", "against_noise"),
    "stationarity-2d": ("stationarity", "in_two_dimensions"),
    "sample-complexity": ("identification", "sample_complexity"),
    "subsampling": ("moment_errors", "against_sampling"),
}


def reproduce(
    name: str, *, quick: bool = False, seed: int = 0, threads: int | None = None
) -> "Reproduction":
    """Run one of ``EXPERIMENTS``. `quick` takes a few seconds, and gives rougher numbers."""
    from onepath.experiments.trials import Trials

    if name not in EXPERIMENTS:
        raise ValueError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    module, function = EXPERIMENTS[name]
    experiment = getattr(import_module(f"{__name__}.{module}"), function)
    found: Reproduction = experiment(Trials(quick, seed, threads))
    return found
