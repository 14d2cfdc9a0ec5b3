"""A pass over a recording on a cluster: each task sees its own chunk and a halo, where they lie."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from onepath._arguments import Floats
from onepath._stored import mapped
from onepath._traces import Trace
from onepath.mtd.recording import Channels, Recording

T = TypeVar("T")


def over_axis(
    channels: Channels,
    function: Callable[[Channels, int, int, int], T],
    *,
    halo: int = 0,
    unit: int = 1,
) -> list[T]:
    """The results of function(channels, begin, end, shift) for ranges that make up the axis.

    Ranges start at multiples of `unit`. A function's channels reach `halo` beyond its range, and
    their positions are `shift` lower than on the whole axis.
    """
    if not channels.is_remote:
        return [function(channels, 0, channels.length, 0)]
    first = channels[0]
    cuts = [
        start + np.array(trace.samples.cuts() if trace.is_remote else [0])
        for start, trace in zip(first.starts, first.traces, strict=True)
    ]
    edges = np.unique(np.concatenate([each[:-1] for each in cuts])[1:] // unit * unit)
    tasks = []
    for begin, end in pairwise(np.unique([0, *edges, channels.length]).tolist()):
        shift = max(begin - halo, 0)
        windows = [_window(each, shift, min(end + halo, channels.length)) for each in channels]
        arrays = [trace.samples for window in windows for trace in window.traces]
        empty = [
            replace(w, traces=tuple(Trace(np.empty(0), t.valid) for t in w.traces)) for w in windows
        ]
        tasks.append((partial(_filled, function, empty, begin - shift, end - shift, shift), arrays))
    return list(mapped(tasks))


def by_blocks(
    channels: Channels,
    function: Callable[[Channels, int, int], list[Floats]],
    blocks: int,
    length: int,
    halo: int,
) -> list[Floats]:
    """Adds up the fields of function(channels, begin, count) in `blocks` of this length."""
    parts = over_axis(channels, partial(_blocks_within, function, length), halo=halo)
    totals = [np.zeros((blocks, *field.shape[1:])) for field in parts[0][0][1]]
    for block, fields in (pair for part in parts for pair in part):
        for total, field in zip(totals, fields, strict=True):
            total[block] += field[0]
    return totals


def _blocks_within(
    function: Callable[[Channels, int, int], T],
    length: int,
    channels: Channels,
    begin: int,
    end: int,
    shift: int,
) -> list[tuple[int, T]]:
    inner = range(begin + length - (begin + shift) % length, end, length)
    return [
        ((a + shift) // length, function(channels, a, b - a))
        for a, b in pairwise([begin, *inner, end])
    ]


def _window(recording: Recording, begin: int, end: int) -> Recording:
    """Those positions of the axis as an axis of their own, with their part of the correction."""
    part = recording.select([(begin, end)], on_axis=True)
    overlapping = (recording.starts < end) & (recording.starts + recording.lengths > begin)
    starts = np.append(np.maximum(recording.starts[overlapping], begin), end) - begin
    lengths = np.array([len(trace.samples) for trace in part.traces], int)
    leads = starts - np.append(0, starts[:-1] + lengths)
    origins, correction = np.zeros(len(starts), int), None
    if part.correction is not None and part.layout is not None and len(lengths):
        basis, coefficients, places, values = part.correction
        cell, own = basis.shape[1], part.layout[:, 1]
        low, high = own[0] // cell, -(-(own[-1] + lengths[-1]) // cell)
        inside = slice(*np.searchsorted(places, (low * cell, high * cell)))
        origins[:-1] = own - low * cell
        correction = (basis, coefficients[low:high], places[inside] - low * cell, values[inside])
    traces = (*part.traces, Trace(np.empty(0)))  # the last one carries the axis to its end
    return replace(
        part, traces=traces, gap=0, layout=np.column_stack((leads, origins)), correction=correction
    )


def _filled(
    function: Callable[[Channels, int, int, int], T],
    empty: list[Recording],
    begin: int,
    end: int,
    shift: int,
    *arrays: Any,
) -> T:
    samples = iter(arrays)
    channels = Channels(
        replace(each, traces=tuple(Trace(next(samples), trace.valid) for trace in each.traces))
        for each in empty
    )
    return function(channels, begin, end, shift)
