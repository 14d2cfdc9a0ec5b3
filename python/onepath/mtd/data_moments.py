"""The moments that ``recover`` takes from data itself."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from onepath._arguments import Floats, Size
from onepath._traces import Trace
from onepath.mtd.encoding import patches
from onepath.mtd.images.recovery import units_of
from onepath.mtd.images.regions import regions_of, usual_area
from onepath.mtd.images.tiles import Units, tile_of
from onepath.mtd.options import Options
from onepath.mtd.patch_moments import moments
from onepath.mtd.shift_moments import Autocorrelations, autocorrelations
from onepath.mtd.tensors import MomentSource

_PIECE = 1 << 22


def moments_of(traces: list[Trace], options: Options, threads: int) -> MomentSource:
    if options.method == "moments" and len(options.shape) == 2:
        return _cleaned_autocorrelations(traces, units_of(traces, options, threads), threads)
    size, shifts = options.shape, _level_shifts(traces) if options.baseline is None else None
    if options.method == "moments" and shifts is None:
        masks: Any = [trace.valid for trace in traces]
        return autocorrelations([t.samples for t in traces], size, valid=masks, threads=threads)
    by_trace = (
        _levelled(trace, size, 0 if shifts is None else shifts[i]) for i, trace in enumerate(traces)
    )
    if options.method == "patch-moments":
        arrays = (
            array for each in by_trace for array in each if min(np.divide(array.shape, size)) >= 1
        )
        return moments((patches(array, size) for array in arrays), options.order, threads=threads)
    found = autocorrelations(iter(()), size)
    for pieces in by_trace:
        found.update(pieces, threads=threads)
    return found


def _levelled(trace: Trace, size: Size, shift: float) -> Iterator[Any]:
    """In pieces of whole patches. Each copy is made when it is needed."""
    row = max(trace.samples.size // max(len(trace.samples), 1), 1)
    step = (
        (_PIECE // (row * size[0]) + 1) * size[0]
        if shift or trace.is_stored
        else len(trace.samples) + 1
    )
    for begin in range(0, len(trace.samples), step):
        samples, valid = trace.cut(begin, begin + step).in_memory()
        samples = samples - shift if shift else samples
        yield samples if valid is None else np.ma.MaskedArray(samples, ~valid)


def _level_shifts(traces: list[Trace]) -> Floats | None:
    """What brings the recordings to one level, if they differ far more than their own halves do."""
    if len(traces) == 1:
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # for empty halves
        parts = (np.array_split(t.thinned(t.samples.size >> 20 | 1), 2) for t in traces)
        means = np.array([[np.nanmean(half, dtype=float) for half in halves] for halves in parts])
        levels = np.nanmean(means, axis=1)
        if not np.nanvar(levels) > 4 * np.nanmean(np.diff(means) ** 2):
            return None
    return np.asarray(np.nan_to_num(levels - np.nanmean(levels)))


def _cleaned_autocorrelations(images: list[Trace], units: Units, threads: int) -> Autocorrelations:
    """Of micrographs without their blemishes and backgrounds, all at the first one's level."""
    found, common = autocorrelations(iter(()), units.size), None
    for image in images:
        for region in regions_of([image], usual_area(units.size), units.size):
            if tile := tile_of(region.view, units, clip=False):
                common = tile.level if common is None else common
                found.update(tile.pixels.astype(np.float64) * units.scale + common, threads=threads)
        image.release()
    return found
