"""What a detector or an export spoils: dead areas, hot spots, and uneven brightness."""

import math
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from onepath._arguments import Size

Pixels: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]

#: Doubling steps that join 16 equal neighbours into a run.
_RUN_STEPS = (1, 2, 4, 7)
#: A few pixels together are hot if they lie this many times further out than the limits.
_GROSS, _LARGEST_HOT_SPOT = 8, 4
_BLOCKS = 8


class Limits(NamedTuple):
    low: float
    high: float

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2


def drop_dead(pixels: Pixels, size: Size) -> None:
    """Borders, lines and patches of one value. In an image without noise, that is the baseline."""
    runs = _in_runs(pixels) | _in_runs(pixels.T).T
    if runs.all() or not runs.any():
        return
    rest = np.where(runs, np.nan, pixels)[np.ix_(~runs.all(axis=1), ~runs.all(axis=0))]
    live = np.count_nonzero(rest == rest)
    dead = runs
    if live < 0.6 * rest.size or np.count_nonzero(rest[:, 1:] == rest[:, :-1]) > 0.35 * live:
        # Much is flat, or the values are coarse. Then a dead value is one that the rest hardly has.
        values, counts = np.unique(pixels[runs], return_counts=True)
        common = values[np.argsort(-counts)[:4]]
        dead = runs & np.isin(
            pixels, [v for v in common if np.count_nonzero(rest == v) < live / 50]
        )
    # What is left must be more than copies: it must hold blocks of twice their size.
    inner = dead[np.ix_(~dead.all(axis=1), ~dead.all(axis=0))]
    solid = ~blocks_of(inner, tuple(max(2 * extent, 8) for extent in size)).any(axis=(1, 3))
    if not inner.any() or (solid.size and solid.mean() > (1 - inner.mean()) / 4):
        pixels[dead] = np.nan


def drop_hot(pixels: Pixels, limits: Limits, *, tame: bool) -> bool:
    """Lone pixels and tiny spots far beyond the limits. If `tame`, any other that is beyond them
    may be only twice as far out as a neighbour.

    Returns whether such pixels touch each other more often than independent noise would.
    """
    beyond = (pixels > limits.high) | (pixels < limits.low)
    rows, columns = np.unravel_index(np.flatnonzero(beyond), pixels.shape)
    near = np.zeros(len(rows), np.float32)
    for down, across in product((-1, 0, 1), repeat=2):
        if down or across:
            values = pixels[(rows + down) % len(pixels), (columns + across) % pixels.shape[1]]
            np.fmax(near, np.abs(values - limits.centre), out=near)
    values, reach = pixels[rows, columns] - limits.centre, np.maximum(2 * near, limits.reach)
    lone = near <= limits.reach
    hot = lone & (np.abs(values) > 2 * reach)
    if (gross := ~hot & (np.abs(values) > _GROSS * limits.reach)).any():
        spots = ndimage.label(beyond, np.ones((3, 3)))[0][rows, columns]
        hot |= gross & (np.bincount(spots)[spots] <= _LARGEST_HOT_SPOT)
    if tame:
        pixels[rows, columns] = limits.centre + values.clip(-reach, reach)
    pixels[rows[hot], columns[hot]] = np.nan
    return bool(lone.sum() <= 0.7 * len(lone) * (1 - len(lone) / pixels.size) ** 8)


def drop_stains(pixels: Pixels, limits: Limits, size: Size) -> None:
    """Patches beyond the limits that are larger than a copy, such as dust or ice."""
    beyond = (pixels > limits.high) | (pixels < limits.low)
    if np.count_nonzero(beyond) > math.prod(size):
        patches = ndimage.label(beyond)[0]
        pixels[beyond & (np.bincount(patches.ravel()) > max(math.prod(size), 16))[patches]] = np.nan


def blocks_of(image: NDArray[Any], shape: Size) -> NDArray[Any]:
    """The whole blocks of this shape, with their own pixels along axes 1 and 3."""
    rows, columns = np.floor_divide(image.shape, shape)
    return image[: rows * shape[0], : columns * shape[1]].reshape(rows, shape[0], columns, shape[1])


def _in_runs(pixels: Pixels) -> Mask:
    """Whether a pixel lies in a long run of one value down its column."""
    starts, covered = pixels[1:] == pixels[:-1], np.zeros_like(pixels, bool)
    for step in _RUN_STEPS:
        starts = starts[step:] & starts[:-step]
    if starts.any():
        covered[: len(starts)] = starts
        for step in (1, *_RUN_STEPS):
            covered[step:] |= covered[:-step].copy()
    return covered


def flatten(pixels: Pixels) -> None:
    """Takes out a quadratic surface, as far as the levels of blocks show one."""
    count = _BLOCKS
    if min(pixels.shape) < 4 * count:
        return
    rows, columns = np.floor_divide(pixels.shape, count)
    blocks = blocks_of(pixels, (rows, columns))[
        :count, :: rows // 33 + 1, :count, :: columns // 33 + 1
    ]
    blocks = np.sort(blocks.swapaxes(1, 2).reshape(count**2, -1))
    present = (blocks == blocks).sum(axis=1)
    used = present > blocks.shape[1] / 4
    if used.sum() < 20:
        return
    # The mean of the middle half heeds neither outliers nor, much, how many copies a block has.
    middle = (
        np.abs(np.arange(blocks.shape[1]) + 0.5 - present[used, None] / 2)
        <= present[used, None] / 4
    )
    means = blocks[used].mean(axis=1, where=middle).astype(float)
    down, across = (np.vander(np.linspace(-1, 1, n), 3, increasing=True) for n in pixels.shape)
    centres = [
        axis[(2 * np.arange(count) + 1) * (len(axis) // count) // 2] for axis in (down, across)
    ]
    terms = np.add.outer(range(3), range(3)).ravel() <= 2
    design = np.kron(*centres)[np.ix_(used, terms)]
    coefficients = np.zeros(9)
    coefficients[terms] = np.linalg.lstsq(design, means)[0]
    fitted = design @ coefficients[terms]
    # Chance alone gives the five terms this much; what is no larger than thrice that stays in.
    chance = 5 * np.var(means - fitted) / (len(means) - 6)
    if (share := 1 - 3 * chance / (fitted.var() + 1e-30)) > 0:
        coefficients[0] -= fitted.mean()
        pixels -= (share * down @ coefficients.reshape(3, 3)).astype(np.float32) @ across.T.astype(
            np.float32
        )
