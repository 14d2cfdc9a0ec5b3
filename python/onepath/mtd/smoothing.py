"""Slow trends through the means of cells, with the smoothness that predicts left-out cells best."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from onepath._arguments import Floats

Values: TypeAlias = NDArray[Any]  # real or complex
#: In variances of a cell's mean: what a trend must gain over none.
_LEAST_GAIN = 25
#: In cells. Beyond it the banded system is too ill-conditioned, and there is little left to gain.
_WIDEST = 1024


def trend(means: Values, weights: Floats, narrowest: float, *, steady: float = 0) -> Values | None:
    """A trend in each stretch of cells with weight, or None if zero predicts as well.

    None too if trends at least `steady` cells wide fall well short of the best.
    """
    if _is_level(means, weights):
        return None
    left_out = np.arange(len(means)) % 2 == 1
    errors: dict[float | None, float] = {None: float(weights @ np.abs(means) ** 2)}
    for width in _widths(narrowest, len(means)):
        fits = (
            _smoothed(means, 2 * weights * fold, weights > 0, width)
            for fold in (left_out, ~left_out)
        )
        errors[width] = float(weights @ np.abs(means - np.where(~left_out, *fits)) ** 2)
    best = min(errors, key=lambda width: errors[width])
    if best is None or errors[None] <= errors[best] * (1 + _LEAST_GAIN / np.count_nonzero(weights)):
        return None
    steadiest = min(error for width, error in errors.items() if width and width >= steady)
    if steadiest - errors[best] > 0.15 * (errors[None] - errors[best]):
        return None
    return _smoothed(means, weights, weights > 0, best)


def at_edges(centres: Values, present: NDArray[np.bool_]) -> tuple[Values, Values]:
    """The values at the start and at the end of each cell, of a line through their centres."""
    linked = np.pad(present[1:] & present[:-1], 1)
    halves = np.pad(np.diff(centres), 1) / 2 * linked
    before, after = halves[:-1], halves[1:]
    return (
        centres - np.where(linked[:-1], before, after),
        centres + np.where(linked[1:], after, before),
    )


def _is_level(means: Values, weights: Floats) -> bool:
    """Whether sums of runs of cells, of any length, are no larger than chance makes them."""
    sums, count = weights * means, float(np.count_nonzero(weights))
    chance = np.vdot(sums, sums).real
    while len(sums) > 1:
        sums, count = np.add.reduceat(sums, np.arange(0, len(sums), 4)), max(count / 4, 1)
        if np.vdot(sums, sums).real > chance * (1.03 + 4 / np.sqrt(count) + 6 / count):
            return False
    return len(means) > 64


def _widths(narrowest: float, cells: int) -> Iterator[float]:
    yield np.inf
    while narrowest <= min(cells / 4, _WIDEST):
        yield narrowest
        narrowest *= 3


def _smoothed(means: Values, weights: Floats, present: NDArray[np.bool_], width: float) -> Values:
    """Whittaker's smoother, with the penalty width⁴ Σ (second differences)² within each stretch.

    An infinite width gives each stretch its mean.
    """
    if np.isinf(width):
        begins = np.flatnonzero(np.diff(present, prepend=~present[0]))
        levels = np.add.reduceat(weights * means, begins) / (
            np.add.reduceat(weights, begins) + 1e-300
        )
        return np.repeat(levels, np.diff(begins, append=len(means)))
    bends = np.pad(width**4 * (present[2:] & present[1:-1] & present[:-2]), 2)
    # A weak penalty on slopes carries a lone cell's level to its neighbours.
    slopes = np.pad(0.01 * (present[1:] & present[:-1]), 1)
    bands = np.zeros((3, len(means)))
    bands[0] = weights + bends[2:] + 4 * bends[1:-1] + bends[:-2] + slopes[1:] + slopes[:-1]
    bands[0] += 1e-9 + 1e-15 * width**4
    bands[1] = -2 * (bends[2:] + bends[1:-1]) - slopes[1:]
    bands[2] = bends[2:]
    return np.asarray(linalg.solveh_banded(bands, weights * means, lower=True, check_finite=False))
