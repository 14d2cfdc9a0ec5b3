"""From a region of the user's image to the pixels that a fit works on."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from onepath import _core
from onepath._arguments import Floats
from onepath._traces import Trace
from onepath.mtd.recording import NOT_FINITE

Pixels: TypeAlias = NDArray[np.float32]

#: Equal neighbours in a run this long are a dead stretch, if the rest of the image is noisy.
_DEAD_RUN = 16
#: In deviations beyond the signal's range: where heavy tails are cut, and where any are.
_TIGHT, _LOOSE = 2.3, 6.0
#: A few pixels together are hot if they lie this many times further out than the limits.
_GROSS, _LARGEST_HOT_SPOT = 8, 4
_BLOCKS = 8


class Units(NamedTuple):
    """Tiles hold (pixel − level) / scale, with a level of their own unless `baseline` is known."""

    scale: float
    baseline: float | None = None


@dataclass(frozen=True, eq=False)
class Tile:
    pixels: Pixels  #: NaN where missing
    level: float
    limits: tuple[float, float]  #: beyond which pixels were clipped
    present: int
    blemishes: int  #: dead and hot pixels, which are missing now


def tile_of(view: Trace, units: Units, signal: Floats | None = None) -> Tile | None:
    """Without blemishes, a smooth background, or outliers that `signal` cannot explain.

    None if next to nothing is left.
    """
    seen = _thinned(view)
    if len(seen) == 0:
        return None
    level = float(np.median(seen)) if units.baseline is None else units.baseline
    pixels = _converted(view, level, units.scale)
    given = np.count_nonzero(pixels == pixels)
    _drop_dead(pixels)
    if len(_thinned(Trace(pixels))) < 4 or np.nanmin(pixels) == np.nanmax(pixels):
        return None

    if units.baseline is None:
        _flatten(pixels)
    sample = _thinned(Trace(pixels))
    limits = _limits_for(sample, signal)
    clustered = _tame_lone_pixels(pixels, limits)
    if signal is None and clustered:  # what lies far out in many places may be a bright signal
        sample = _thinned(Trace(pixels))
        low, high = 3 * np.quantile(sample, (0.0005, 0.9995)) - 2 * np.median(sample)
        limits = (min(limits[0], float(low)), max(limits[1], float(high)))
    elif signal is None:  # a search would take what is left of heavy tails for copies of a dot
        limits = _with_gaussian_tails(sample, limits)
    pixels.clip(*limits, out=pixels)
    present = np.count_nonzero(pixels == pixels)
    if units.baseline is None:
        mean = float(pixels.mean() if present == pixels.size else np.nanmean(pixels))
        pixels -= mean
        level, limits = level + mean * units.scale, (limits[0] - mean, limits[1] - mean)
    return Tile(pixels, level, limits, int(present), int(given - present))


def without_blemishes(view: Trace) -> tuple[Pixels, float]:
    """A copy less a level, with NaN for dead and hot pixels; and that level."""
    seen = _thinned(view)
    level = float(np.median(seen)) if len(seen) else 0.0
    pixels = _converted(view, level, 1)
    _drop_dead(pixels)
    if len(seen := _thinned(Trace(pixels))):
        _tame_lone_pixels(pixels, _limits_for(seen))
    return pixels, level


def typical_scale(views: list[Trace]) -> float:
    """A deviation of the pixels, within the views."""
    spreads = [robust_sd(seen) for view in views if len(seen := _thinned(view))]
    return float(np.median([spread for spread in spreads if spread > 0] or [0]))


def robust_sd(values: Floats) -> float:
    """From the mean distance to the median. Unlike the median distance, it is rarely zero."""
    distances = np.abs(values - np.median(values))
    return 1.27 * float(
        np.minimum(distances, np.quantile(distances, 0.99)).mean() or distances.mean()
    )


def _drop_dead(pixels: Pixels) -> None:
    """Borders, lines and patches of one value. In an image without noise they are the baseline."""
    dead = _in_runs(pixels)
    dead |= _in_runs(pixels.T).T
    if not dead.any():
        return
    inner = np.ix_(~dead.all(axis=1), ~dead.all(axis=0))
    rest = np.where(dead, np.nan, pixels)[inner]
    live = np.count_nonzero(rest == rest)
    if live > 0.6 * rest.size and np.count_nonzero(rest[:, 1:] == rest[:, :-1]) < 0.35 * live:
        pixels[dead] = np.nan


def _tame_lone_pixels(pixels: Pixels, limits: tuple[float, float]) -> bool:
    """Beyond the limits, a pixel may be twice as far out as a neighbour. A hot one is dropped.

    Returns whether such pixels touch each other more often than independent noise would.
    """
    (low, high), centre = limits, sum(limits) / 2
    beyond = (pixels > high) | (pixels < low)
    rows, columns = np.unravel_index(np.flatnonzero(beyond), pixels.shape)
    near = np.zeros(len(rows), np.float32)
    for down, across in product((-1, 0, 1), repeat=2):
        if down or across:
            values = pixels[(rows + down) % len(pixels), (columns + across) % pixels.shape[1]]
            np.fmax(near, np.abs(values - centre), out=near)
    values, reach = pixels[rows, columns] - centre, np.maximum(2 * near, high - centre)
    lone = near <= high - centre
    hot = lone & (np.abs(values) > 2 * reach)
    if (gross := ~hot & (np.abs(values) > _GROSS * (high - centre))).any():
        spots = ndimage.label(beyond, np.ones((3, 3)))[0][rows, columns]
        hot |= gross & (np.bincount(spots)[spots] <= _LARGEST_HOT_SPOT)
    pixels[rows, columns] = np.where(hot, np.nan, centre + values.clip(-reach, reach))
    return bool(lone.sum() <= 0.7 * len(lone) * (1 - len(lone) / pixels.size) ** 8)


def _with_gaussian_tails(values: Floats, limits: tuple[float, float]) -> tuple[float, float]:
    """The limits, narrowed until the clipped values have no excess kurtosis."""
    centre, reach = sum(limits) / 2, (limits[1] - limits[0]) / 2
    for _ in range(8):
        kept = values.clip(centre - reach, centre + reach)
        squares = (kept - kept.mean()) ** 2
        if np.mean(squares**2) < 3.3 * np.mean(squares) ** 2:
            break
        reach *= 0.9
    return centre - reach, centre + reach


def _limits_for(values: Floats, signal: Floats | None = None) -> tuple[float, float]:
    """Clipping Gaussian noise would bias a faint signal, so only heavy tails are cut closely."""
    centre, sd = float(np.median(values)), robust_sd(values) or 1.0
    low, high = (0.0, 0.0) if signal is None else (min(signal.min(), 0), max(signal.max(), 0))
    beyond = (values < centre + low - 4 * sd) | (values > centre + high + 4 * sd)
    reach = sd * (_TIGHT if beyond.mean() > 1e-3 else _LOOSE)
    return centre + min(low - reach, 2 * low), centre + max(high + reach, 2 * high)


def _converted(view: Trace, level: float, scale: float) -> Pixels:
    recording = _core.Recording((view,), 0, level, scale)
    pixels = recording.read_floats(0, recording.length).reshape(view.samples.shape)
    if np.isinf(pixels).any():
        raise ValueError(NOT_FINITE)
    return pixels


def _thinned(view: Trace) -> Floats:
    """A few thousand of the usable values, from all over."""
    down = max(len(view.samples) // 90, 1)
    grid = np.s_[::down, :: max(view.samples.size // (down * 8192), 1)]
    values = view.samples[grid].astype(float)
    return np.asarray(values[np.isfinite(values) & (view.valid is None or view.valid[grid])])


def _in_runs(pixels: Pixels) -> NDArray[np.bool_]:
    """Whether a pixel lies in a long run of one value down its column."""
    starts, covered = pixels[1:] == pixels[:-1], np.zeros_like(pixels, bool)
    steps = (1, 2, 4, _DEAD_RUN - 9)
    for step in steps:
        starts = starts[step:] & starts[:-step]
    if starts.any():
        covered[: len(starts)] = starts
        for step in (1, *steps):
            covered[step:] |= covered[:-step].copy()
    return covered


def _flatten(pixels: Pixels) -> None:
    """Takes out a quadratic surface, as far as the levels of blocks show one."""
    count = _BLOCKS
    if min(pixels.shape) < 4 * count:
        return
    rows, columns = np.floor_divide(pixels.shape, count)
    blocks = pixels[: rows * count, : columns * count].reshape(count, rows, count, columns)
    blocks = blocks[:, :: rows // 33 + 1, :, :: columns // 33 + 1]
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
