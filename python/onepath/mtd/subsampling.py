"""Patches far enough apart to pass for independent ones: Theorems 4.2 and 6.3, made finite.

If patches m apart have the mixing coefficient β(m), then K of them can be replaced by independent
draws from the stationary law, except with probability K β(m) (Berbee's coupling).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onepath._arguments import Floats, Seed, Size, positive_number, shape_tuple, whole_number
from onepath.mixing.estimation import beta_mixing
from onepath.mixing.exact import chain_beta
from onepath.mixing.lags import Lags, lag_array
from onepath.mixing.result import BetaMixing
from onepath.mtd import gaps
from onepath.mtd.encoding import patches
from onepath.mtd.patch_law import element_field, transition_matrix
from onepath.mtd.recovery import recover

#: In 2-D: the side of the simulated field of patches, and the distances that are looked at.
_SIDE, _DISTANCES = 1024, 12


@dataclass(frozen=True, eq=False)
class Subsample:
    """A view of every `spacing`-th patch along each axis, and the activity that this rests on."""

    patches: NDArray[Any]
    spacing: int
    activity: float


def patch_beta(
    size: int | Size, activity: float, lags: Lags, *, rng: Seed = 0, threads: int | None = None
) -> Floats:
    """β between the group elements of patches that lie `lags` apart.

    It is exact in 1-D. For a `size` of (rows, columns) it is an estimate from simulated elements,
    continued by an exponential below the level at which they tell.

    >>> from onepath import mtd
    >>> mtd.patch_beta(4, 0.3, 3).round(3).tolist()
    [0.648, 0.146, 0.039]
    """
    size, between = shape_tuple("size", size), lag_array(lags) - 1
    if len(size) == 2:
        # An element holds the anchors of four cells, and four pairs of those face each other.
        found = anchor_dependence(size, activity, rng=rng, threads=threads)
        if not np.isfinite(found.beta).all() or not found.beta.any():  # no anchor was drawn
            return np.zeros(len(between))
        decay = found.decay()
        return np.where(between > 0, np.minimum(4 * decay(between), 1), 1.0)

    # An element passes on only ω modulo L, and the later one takes in only that of its predecessor.
    matrix = transition_matrix(size[0], activity)
    if activity == 1:  # the offset never changes
        return np.full(len(between), 1 - 1 / size[0])
    lumped = matrix[:-1, :-1].copy()
    lumped[:, 0] += matrix[:-1, -1]
    density = gaps.density(activity, size[0])
    shared = 1 - (size[0] - 1) * density**2 - (1 - (size[0] - 1) * density) ** 2
    return np.where(between > 0, chain_beta(lumped, np.maximum(between, 1)), shared)


def anchor_dependence(
    size: Size, activity: float, *, side: int = _SIDE, rng: Seed = 0, threads: int | None = None
) -> BetaMixing:
    """β of ω along the rows and the columns of a simulated image."""
    offsets = element_field(size, activity, side, rng, threads)[:, :, 0]
    labels = offsets @ (size[1] + 1, 1)
    if size[0] == size[1]:  # columns are rows, with the offsets' coordinates swapped
        fields = [np.vstack((labels, (offsets @ (1, size[1] + 1)).T))]
    else:
        fields = [labels, labels.T]
    found = (beta_mixing(list(f), _DISTANCES, categorical=True, threads=threads) for f in fields)
    return max(found, key=lambda dependence: dependence.beta.sum())


def spacing(
    size: int | Size,
    activity: float,
    count: int,
    *,
    risk: float = 0.05,
    rng: Seed = 0,
    threads: int | None = None,
) -> int:
    """The least m for which every m-th of `count` patches is i.i.d., except with this `risk`.

    In 2-D, `count` is the number of all patches, and m applies along both axes.

    >>> from onepath import mtd
    >>> [mtd.spacing(4, 0.3, count) for count in (10**3, 10**6)]
    [7, 11]
    """
    size, count = shape_tuple("size", size), whole_number("count", count, least=1)
    risk, along = positive_number("risk", risk, below=1), math.ceil(count ** (1 / len(size)))
    longest = 16
    while True:
        spacings = np.arange(1, min(longest, along) + 1)
        # Each kept patch has one earlier neighbour for each axis.
        couplings = len(size) * ((-(-along // spacings)) ** len(size) - 1.0)
        enough = couplings * patch_beta(size, activity, spacings, rng=rng, threads=threads) <= risk
        if enough.any():
            return int(spacings[enough.argmax()])
        if longest >= 1 << 16:
            raise ValueError(f"at activity {activity:g}, patches {longest} apart still depend")
        longest *= 16


def subsample(
    data: ArrayLike,
    size: int | Size,
    *,
    activity: float | None = None,
    risk: float = 0.05,
    rng: Seed = 0,
    threads: int | None = None,
) -> Subsample:
    """The patches of a recording that pass for i.i.d. ones, except with this `risk`.

    Without an `activity`, that of ``recover`` is used. The noise is taken to be white.
    """
    every = patches(data, size)
    grid, size = every.shape[: every.ndim // 2], every.shape[every.ndim // 2 :]
    if activity is None:
        fit = recover(data, size, rng=rng, threads=threads)
        if not fit.detected:
            raise ValueError("no copies were detected, so their activity is unknown; pass activity")
        activity = fit.activity
    step = spacing(size, activity, math.prod(grid), risk=risk, rng=rng, threads=threads)
    return Subsample(every[(slice(None, None, step),) * len(grid)], step, activity)
