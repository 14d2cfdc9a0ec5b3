"""Repeated random trials, and the power laws that they show."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from onepath._arguments import Floats, thread_count
from onepath._blas import serial_blas
from onepath._threads import thread_map

T = TypeVar("T")


class Trials:
    def __init__(self, quick: bool, seed: int, threads: int | None) -> None:
        self.quick, self.threads = quick, thread_count(threads)
        self.rng = np.random.default_rng(seed)

    def either(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def tolerance(self, full: float) -> float:
        """Quick runs have a quarter of the trials or fewer, over a shorter range."""
        return self.either(full, 3 * full)

    def run(self, count: int, trial: Callable[[np.random.Generator], ArrayLike]) -> Floats:
        """The trials' values, stacked. Each has its own generator, and should use one thread."""
        with serial_blas(), thread_map(self.threads) as mapper:
            return np.array(list(mapper(trial, self.rng.spawn(count))), float)

    def signal(self, *size: int) -> Floats:
        """Gaussian entries, scaled to an rms of 1."""
        values = self.rng.standard_normal(size)
        return np.asarray(values / np.sqrt(np.mean(values**2)))


def power(x: ArrayLike, y: ArrayLike) -> float:
    """The slope of ln y against ln x."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])
