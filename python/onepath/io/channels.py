"""Choosing among a file's channels, and cutting them out of its samples."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onepath.io.signals import Channel, spelling

_LISTED = 40


def choose(
    channels: Sequence[Channel], columns: Sequence[str], *, simultaneous: bool = False
) -> list[int]:
    """The indices that `columns` name. `simultaneous` channels of one unit need no choice."""
    if not channels:
        raise ValueError("it holds no signal")
    names, offer = [channel.name for channel in channels], _listing(channels)
    alike = len({(spelling(channel.unit), channel.rate) for channel in channels}) == 1
    if not columns and len(channels) > 1 and not (simultaneous and alike):
        raise ValueError(f"it has {len(channels)} channels; choose --column from {offer}, or all")
    chosen = indices_of(names, columns, offer, range(len(names)))
    if len({channels[c].rate for c in chosen}) > 1:
        raise ValueError(f"channels read together must share a rate; choose --column from {offer}")
    return chosen


def indices_of(
    names: Sequence[str], columns: Sequence[str], offer: str, everything: Iterable[int]
) -> list[int]:
    """Each column by name, in any letter case, or by number. None or "all" is `everything`."""
    folded = [name.casefold() for name in names]
    if not columns or ([c.strip().lower() for c in columns] == ["all"] and "all" not in folded):
        return list(everything)
    chosen: list[int] = []
    for column in columns:
        typed = column.strip().casefold()
        matches = [c for c, name in enumerate(names) if name and name == column] or [
            c for c, name in enumerate(folded) if name and name == typed
        ]
        if not matches and typed.isdecimal() and int(typed) < len(names):
            matches = [int(typed)]
        if len(matches) > 1:
            raise ValueError(f"several columns are named {column!r}; choose one by its index")
        if not matches:
            raise ValueError(f"it has no column {column!r}; choose --column from {offer}")
        if matches[0] in chosen:
            raise ValueError(f"column {column!r} is chosen twice")
        chosen += matches
    return chosen


def take(table: Any, chosen: Sequence[int], axis: int = 1) -> NDArray[Any]:
    """Channels of an array or an HDF5 dataset. Evenly spaced ones of a map stay mapped."""

    def cut(which: int | slice) -> NDArray[Any]:
        return np.asarray(table[:, which] if axis else table[which].T)

    steps = set(np.diff(chosen).tolist())
    if len(steps) == 1 and min(steps) > 0:
        return cut(slice(chosen[0], chosen[-1] + 1, min(steps)))
    return side_by_side([cut(c) for c in chosen])


def side_by_side(traces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if len({len(trace) for trace in traces}) > 1:
        raise ValueError("the chosen channels differ in length; choose one --column")
    return traces[0] if len(traces) == 1 else np.stack(traces, axis=1)


def shortened(items: Sequence[str]) -> str:
    rest = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return " ".join((", ".join(items[:_LISTED]) + rest).split())


def _listing(channels: Sequence[Channel]) -> str:
    if len(set(channels)) == 1 and not channels[0].name:
        return f"0 to {len(channels) - 1}"
    mixed = len({channel.rate for channel in channels}) > 1
    details = (
        ", ".join(filter(None, (name, unit, f"{rate:g} Hz" if mixed and rate else "")))
        for name, unit, rate in channels
    )
    return shortened([f"{c} ({text})" if text else str(c) for c, text in enumerate(details)])
