"""The moments that ``recover`` takes from data itself."""

import warnings

import numpy as np

from onepath._arguments import Floats
from onepath._traces import Trace
from onepath.mtd.encoding import patches
from onepath.mtd.images.recovery import units_of
from onepath.mtd.images.regions import regions_of, usual_area
from onepath.mtd.images.tiles import Units, tile_of
from onepath.mtd.options import Options
from onepath.mtd.patch_moments import moments
from onepath.mtd.shift_moments import Autocorrelations, autocorrelations
from onepath.mtd.tensors import MomentSource


def moments_of(traces: list[Trace], options: Options, threads: int) -> MomentSource:
    if options.method == "moments" and len(options.shape) == 2:
        return _cleaned_autocorrelations(traces, units_of(traces, options, threads), threads)
    arrays = [
        np.ma.MaskedArray(samples, ~valid) if valid is not None else samples
        for samples, valid in traces
    ]
    size, shifts = options.shape, _level_shifts(traces) if options.baseline is None else None
    # Each copy is made when it is needed.
    levelled = iter(arrays) if shifts is None else map(np.subtract, arrays, shifts)
    if options.method == "patch-moments":
        blocks = (
            patches(array, size) for array in levelled if min(np.divide(array.shape, size)) >= 1
        )
        return moments(blocks, options.order, threads=threads)
    if shifts is None:
        return autocorrelations(arrays, size, threads=threads)
    found = autocorrelations(iter(()), size)
    for array in levelled:
        found.update(array, threads=threads)
    return found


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
