"""The one form in which passes see their input."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onepath import _core
from onepath._arguments import Floats, Integers, real_array

Data: TypeAlias = ArrayLike | Sequence[ArrayLike]


class Trace(NamedTuple):
    """A view of the user's samples, and of the mask of those that may be used."""

    samples: NDArray[Any]
    valid: NDArray[np.bool_] | None = None

    def cut(self, begin: int, end: int) -> "Trace":
        return Trace(self.samples[begin:end], None if self.valid is None else self.valid[begin:end])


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
        raise ValueError("the data has infinite values; set them to NaN to leave them out")
    return lowest, highest


def check_size_fits(size: int, traces: Sequence[Trace]) -> None:
    longest = max(len(trace.samples) for trace in traces)
    if size > longest:
        raise ValueError(f"a waveform of size {size} does not fit in {longest} samples of data")


def traces_of(data: Data, valid: Data | None = None) -> list[Trace]:
    """Views of one recording or a list of them. One mask may serve a whole list."""
    recordings = _listed(data)
    masks: list[Any] = [None] if valid is None else _listed(valid)
    if len(masks) == 1:
        masks *= len(recordings)
    if len(masks) != len(recordings):
        raise ValueError(f"valid has {len(masks)} masks for {len(recordings)} recordings")
    traces = [_trace(values, mask) for values, mask in zip(recordings, masks, strict=True)]
    if not any(len(trace.samples) for trace in traces):
        raise ValueError("the data is empty")
    return traces


def _listed(data: Data) -> list[Any]:
    several = isinstance(data, list | tuple) and len(data) > 0 and np.ndim(data[0]) > 0
    return list(data) if several else [data]  # type: ignore[arg-type]


def _trace(values: ArrayLike, valid: ArrayLike | None) -> Trace:
    samples = real_array("the data", values)
    if samples.ndim != 1:
        advice = "; pass one column, or list(data) if each row is a recording"
        raise ValueError(
            f"a recording must be 1-D, but the data has shape {samples.shape}"
            + (advice if samples.ndim == 2 else "")
        )
    mask = None if valid is None else np.asarray(valid)
    if mask is not None and mask.dtype != bool:
        raise TypeError(f"valid must be a boolean mask, not {mask.dtype}")
    if mask is not None and mask.shape != samples.shape:
        raise ValueError(f"valid has shape {mask.shape}, but its recording has {samples.shape}")
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        unmasked = ~np.asarray(values.mask)
        mask = unmasked if mask is None else mask & unmasked
    return Trace(samples, mask)
