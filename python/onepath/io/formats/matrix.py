"""The channels of a bare array, which does not say along which axis they lie."""

from collections.abc import Sequence
from typing import Any

from onepath._arguments import real_array
from onepath._stored import Stored, is_stored
from onepath.io.channels import choose, side_by_side, take
from onepath.io.signals import Channel

#: A dataset of more values stays in its file, for one channel or for all of them in columns.
MOST_LOADED = 1 << 24


def channels_of(array: Any, columns: Sequence[str]) -> tuple[Any, list[str]]:
    """The chosen channels of an array or an HDF5 dataset, and their names."""
    if fields := array.dtype.names:
        names = [fields[c] for c in choose([Channel(name) for name in fields], columns)]
        return side_by_side([channels_of(array[name], [])[0] for name in names]), names
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it must hold real numbers, not {array.dtype}")
    if array.ndim not in (1, 2):
        raise ValueError(f"it has shape {array.shape}, but a trace is 1-D or a table's column")
    large = is_stored(array) and array.size > MOST_LOADED
    table = Stored.of(array) if large else array
    if array.ndim == 1:
        choose([Channel()], columns)
        return (table if large else real_array("it", array)), [""]
    # Channels are saved in rows as often as in columns, and there are always fewer than samples.
    axis = 0 if 0 < table.shape[0] < table.shape[1] else 1
    count = table.shape[axis]
    if count > 1 and not columns:
        raise ValueError(
            f"it has shape {array.shape}; choose --column from 0 to {count - 1}, or all; "
            "or give --as-sweeps"
        )
    chosen = choose([Channel()] * count, columns)
    if large and len(chosen) == 1:
        return table[:, chosen[0]] if axis else table[chosen[0]], [""]
    if large and axis == 1 and list(chosen) == list(range(count)):
        return table, [""] * count
    return real_array("it", take(array, chosen, axis)), [""] * len(chosen)
