"""Recordings drawn from the paper's model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from onepath import _core
from onepath._arguments import Integers, Seed, finite_number, thread_count, waveform, whole_number
from onepath.mtd import gaps


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated recording, and the index at which each of its copies starts."""

    data: NDArray[np.floating[Any]]
    positions: Integers


def simulate(
    signal: ArrayLike,
    shape: int | tuple[int],
    *,
    activity: float | None = None,
    coverage: float | None = None,
    sigma: float = 0.0,
    dtype: DTypeLike = np.float64,
    rng: Seed = None,
    threads: int | None = None,
) -> Simulation:
    """Place copies of `signal` at random, without overlap, and add white Gaussian noise.

    Parameters
    ----------
    signal
        The waveform, 1-D.
    shape
        The recording's length.
    activity, coverage
        Give one. Gaps between copies have P(gap = k) = (1 − activity)^k · activity. The coverage
        is the expected share of samples that lie inside a copy.
    sigma
        The standard deviation of the noise.
    dtype
        float64 or float32.
    rng
        A seed or a generator. A seed gives the same data on every processor and thread count.
    threads
        Default: the cores available.

    Examples
    --------
    >>> from onepath import mtd
    >>> mtd.simulate([1, 2, 3], 7, activity=1).data
    array([1., 2., 3., 1., 2., 3., 0.])
    """
    signal = waveform("signal", signal)
    length = whole_number(
        "shape", shape[0] if isinstance(shape, tuple) and len(shape) == 1 else shape, least=1
    )
    if length < len(signal):
        raise ValueError(f"a signal of {len(signal)} samples does not fit in {length}")
    if (activity is None) == (coverage is None):
        raise TypeError("give either activity or coverage")
    name, share = ("activity", activity) if coverage is None else ("coverage", coverage)
    share = finite_number(name, share)
    if not 0 <= share <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {share}")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    if finite_number("sigma", sigma) < 0:
        raise ValueError(f"sigma must not be negative, but is {sigma}")

    activity = share if coverage is None else gaps.activity_for(share, len(signal))
    seed = int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
    data = np.empty(length, dtype)
    positions = _core.geometric_positions(length, len(signal), activity, seed)
    _core.render(data, signal, positions, sigma, seed, thread_count(threads))
    return Simulation(data, positions)
