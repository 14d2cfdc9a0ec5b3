"""From a region of the user's image to the pixels that a fit works on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onepath import _core
from onepath._arguments import Floats, Size
from onepath._traces import Trace
from onepath.mtd.images import blemishes
from onepath.mtd.images.blemishes import Limits, Pixels
from onepath.mtd.recording import NOT_FINITE

#: In deviations beyond the signal's range: where heavy tails are cut, and where any are.
_TIGHT, _LOOSE = 2.3, 6.0
#: One blemish can touch four of 25 blocks. What lies far out in more may be a bright signal.
_FEWEST_PLACES = 5


class Units(NamedTuple):
    """Tiles hold (pixel − level) / scale, with a level of their own unless `baseline` is known."""

    size: Size
    scale: float = 1.0
    baseline: float | None = None


@dataclass(frozen=True, eq=False)
class Tile:
    pixels: Pixels  #: NaN where missing
    level: float
    limits: Limits  #: beyond which pixels were clipped
    present: int
    blemishes: int  #: dead and hot pixels, which are missing now


def tile_of(
    view: Trace,
    units: Units,
    signal: Floats | None = None,
    *,
    clip: bool = True,
    flatten: bool = True,
) -> Tile | None:
    """Without blemishes, a smooth background, or outliers that `signal` cannot explain.

    None if next to nothing is left.
    """
    view = view.in_memory()
    if len(sample := _thinned(view)) == 0:
        return None
    level = float(np.median(sample)) if units.baseline is None else units.baseline
    recording = _core.Recording((view,), 0, level, units.scale)
    pixels = recording.read_floats(0, recording.length).reshape(view.samples.shape)
    if np.isinf(pixels).any():
        raise ValueError(NOT_FINITE)
    given = np.count_nonzero(pixels == pixels)
    blemishes.drop_dead(pixels, units.size)
    if len(_thinned(Trace(pixels))) < 4 or np.nanmin(pixels) == np.nanmax(pixels):
        return None
    if units.baseline is None and flatten:
        blemishes.flatten(pixels)

    sample = _thinned(Trace(pixels))
    limits = _limits_for(sample, signal)
    clustered = blemishes.drop_hot(pixels, limits, tame=clip)
    if clip and signal is None:
        limits = _widened(limits, pixels) if clustered else _narrowed(limits, sample)
    if clip:
        blemishes.drop_stains(pixels, limits, units.size)
        pixels.clip(*limits, out=pixels)
    present = np.count_nonzero(pixels == pixels)
    if units.baseline is None:
        mean = float(pixels.mean() if present == pixels.size else np.nanmean(pixels))
        pixels -= mean
        level, limits = level + mean * units.scale, Limits(limits.low - mean, limits.high - mean)
    return Tile(pixels, level, limits, int(present), int(given - present))


def typical_scale(views: list[Trace]) -> float:
    """A deviation of the pixels, within the views."""
    spreads = [_robust_sd(seen) for view in views if len(seen := _thinned(view))]
    return float(np.median([spread for spread in spreads if spread > 0] or [0]))


def _robust_sd(values: Floats) -> float:
    """From the mean distance to the median. Unlike the median distance, it is rarely zero."""
    distances = np.abs(values - np.median(values))
    trimmed = np.minimum(distances, np.quantile(distances, 0.99))
    return 1.27 * float(trimmed.mean() or distances.mean())


def _limits_for(values: Floats, signal: Floats | None) -> Limits:
    """Clipping Gaussian noise would bias a faint signal, so only heavy tails are cut closely."""
    centre, sd = float(np.median(values)), _robust_sd(values) or 1.0
    low, high = (0.0, 0.0) if signal is None else (min(signal.min(), 0), max(signal.max(), 0))
    beyond = (values < centre + low - 4 * sd) | (values > centre + high + 4 * sd)
    reach = sd * (_TIGHT if beyond.mean() > 1e-3 else _LOOSE)
    return Limits(centre + min(low - reach, 2 * low), centre + max(high + reach, 2 * high))


def _widened(limits: Limits, pixels: Pixels) -> Limits:
    """To clear what lies far out in several places."""
    blocks, reaches = (
        blemishes.blocks_of(pixels, tuple(max(side // 5, 1) for side in pixels.shape)),
        [],
    )
    for sign, extreme in ((-1, np.fmin), (1, np.fmax)):
        peaks = sign * (extreme.reduce(extreme.reduce(blocks, axis=1), axis=2) - limits.centre)
        usual = np.sort(np.nan_to_num(peaks), axis=None)[-_FEWEST_PLACES:][0]
        reaches.append(max(2 * float(usual), limits.reach))
    return Limits(limits.centre - reaches[0], limits.centre + reaches[1])


def _narrowed(limits: Limits, values: Floats) -> Limits:
    """To no excess kurtosis: a search would take heavy tails for copies of a dot."""
    centre, reach = limits.centre, limits.reach
    for _ in range(8):
        kept = values.clip(centre - reach, centre + reach)
        squares = (kept - kept.mean()) ** 2
        if np.mean(squares**2) < 3.3 * np.mean(squares) ** 2:
            break
        reach *= 0.9
    return Limits(centre - reach, centre + reach)


def _thinned(view: Trace) -> Floats:
    """A few thousand of the usable values, from all over. Odd steps miss no regular pattern."""
    down = len(view.samples) // 90 | 1
    grid = np.s_[::down, :: view.samples.size // (down * 8192) | 1]
    values = view.samples[grid].astype(float)
    return np.asarray(values[np.isfinite(values) & (view.valid is None or view.valid[grid])])
