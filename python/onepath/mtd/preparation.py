"""From the user's traces to the recording that a fit works on."""

from collections.abc import Sequence

import numpy as np

from onepath._traces import Trace
from onepath.mtd.recording import Recording, finite_range

#: So few places are too few to be copies, and one value such as −9999 would take over the fit.
_MOST_ARTEFACTS = 4
#: An artefact lies this many times further out than anything but the other artefacts.
_ARTEFACT_RATIO = 3
_LEAST_CELLS = 16


def prepare(traces: Sequence[Trace], gap: int, threads: int) -> tuple[Recording, int]:
    """A recording whose samples span [−1, 1], and the number of artefacts left out of it.

    The scaling makes results independent of the user's units. Long stretches of missing samples
    would only cost time, and are cut out too.
    """
    finite_range(traces, threads)
    joined, cell = Recording(tuple(traces)), 4 * gap + 256
    extremes = []
    for chunk in joined.chunks(256 * cell):
        begins = np.arange(0, len(chunk), cell)
        extremes.append((np.fmin.reduceat(chunk, begins), np.fmax.reduceat(chunk, begins)))
    lows, highs = np.concatenate(extremes, axis=1) / 2  # halved, so that differences are finite
    kept = ~np.isnan(lows)

    artefacts = np.zeros_like(kept)
    if kept.sum() >= _LEAST_CELLS:
        centre = np.median(lows[kept] / 2 + highs[kept] / 2)
        reach = np.maximum(highs - centre, centre - lows)
        usual = np.sort(reach[kept])[-_MOST_ARTEFACTS - 1]
        artefacts = (reach / _ARTEFACT_RATIO > usual) & (usual > 0)
    kept &= ~artefacts

    low, high = float(lows[kept].min()), float(highs[kept].max())
    if low == high:
        raise ValueError(f"the data is constant: every usable sample is {2 * low:g}")
    edges = cell * np.flatnonzero(np.diff(kept, prepend=False, append=False))
    recording = Recording(joined.traces, gap, low + high, high - low)
    return recording.select(zip(edges[::2], edges[1::2], strict=True)), int(artefacts.sum())
