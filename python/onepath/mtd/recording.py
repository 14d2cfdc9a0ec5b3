"""The one form in which passes see their input."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from onepath import _core
from onepath._arguments import Floats, Integers, Size, check_fits
from onepath._traces import Data, Trace, listed, trace_of

NOT_FINITE = (
    "the data has infinite values, or ones far beyond all others; set them to NaN to leave them out"
)
#: Up to this many samples are all looked at for their typical units; of more, the second number.
_ALL_SEEN, _SEEN = 1 << 16, 1 << 13


@dataclass(frozen=True, eq=False)
class Recording:
    """Traces laid along one axis, with `gap` missing samples before, between and after them.

    Passes see (sample − offset) / scale. The samples are never copied whole.
    """

    traces: tuple[Trace, ...]
    gap: int = 0
    offset: float = 0.0
    scale: float = 1.0

    @cached_property
    def core(self) -> _core.Recording:
        return _core.Recording(self.traces, self.gap, self.offset, self.scale)

    @cached_property
    def lengths(self) -> Integers:
        return np.array([len(trace.samples) for trace in self.traces])

    @property
    def starts(self) -> Integers:
        """Where each trace begins on the axis."""
        return np.cumsum(self.lengths + self.gap) - self.lengths

    @property
    def samples(self) -> int:
        """The length without the gaps."""
        return int(self.lengths.sum())

    def select(self, spans: Iterable[tuple[int, int]]) -> "Recording":
        """The given spans as separate traces. Spans count samples, and so skip the gaps."""
        ends = np.cumsum(self.lengths)
        origins = ends - self.lengths
        parts = (
            self.traces[i].cut(max(begin - origins[i], 0), end - origins[i])
            for begin, end in spans
            for i in range(np.searchsorted(ends, begin, "right"), np.searchsorted(origins, end))
        )
        return replace(self, traces=tuple(parts))

    def chunks(self, length: int) -> Iterator[Floats]:
        """The axis in consecutive pieces, with NaN where a sample is missing."""
        for begin in range(self.gap, self.core.length - self.gap, length):
            yield self.core.read(begin, min(begin + length, self.core.length - self.gap))


def finite_range(traces: Sequence[Trace], threads: int) -> tuple[float, float]:
    count, lowest, highest = _core.Recording(tuple(traces)).sample_range(threads)
    if count == 0:
        raise ValueError("the data has no usable sample: all are NaN or masked")
    if math.isinf(lowest) or math.isinf(highest):
        raise ValueError(NOT_FINITE)
    return lowest, highest


def typical_units(
    traces: Sequence[Trace], threads: int, earlier: float | None = None
) -> tuple[float, float]:
    """A level and a scale near the data's own, mostly without a pass over it.

    An `earlier` level is kept if the samples cannot tell it from theirs: sums about one level add
    exactly.
    """
    total = sum(trace.samples.size for trace in traces)
    step = 1 if total <= _ALL_SEEN else total // _SEEN | 1
    seen = np.concatenate([trace.thinned(step) for trace in traces], dtype=np.float64)
    seen = seen[np.isfinite(seen)]
    if len(seen) and seen.min() < seen.max():
        level, scale = float((seen * (1 / len(seen))).sum()), float(seen.max() / 2 - seen.min() / 2)
        if not 1e-90 < scale < 1e90:
            raise ValueError(
                f"the data varies by {scale:.0e}, whose cube is out of range; rescale it"
            )
        if earlier is not None and abs(earlier - level) < scale / math.sqrt(len(seen)):
            level = earlier
        return level, scale
    count, lowest, highest = _core.Recording(tuple(traces)).sample_range(threads)
    if count and math.isinf(highest - lowest):
        raise ValueError(NOT_FINITE)
    level = float(seen[0]) if len(seen) else lowest if count else 0.0
    return level, highest - lowest if highest > lowest else 1.0


def check_size_fits(size: Size, traces: Sequence[Trace]) -> None:
    """It must fit in one of them."""
    shapes = (trace.samples.shape for trace in traces)
    check_fits(size, max(shapes, key=lambda shape: min(np.divide(shape, size))))


def traces_of(data: Data, valid: Data | None = None, ndim: int = 1) -> list[Trace]:
    """Views of one recording or a list of them. One mask may serve a whole list."""
    recordings = listed(data, ndim)
    masks: list[Any] = [None] if valid is None else listed(valid, ndim)
    if len(masks) == 1:
        masks *= len(recordings)
    if len(masks) != len(recordings):
        raise ValueError(f"valid has {len(masks)} masks for {len(recordings)} recordings")
    traces = [trace_of(values, mask, ndim) for values, mask in zip(recordings, masks, strict=True)]
    if not any(trace.samples.size for trace in traces):
        raise ValueError("the data is empty")
    return traces
