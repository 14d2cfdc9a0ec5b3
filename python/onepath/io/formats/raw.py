"""Binary samples with no header."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from onepath._arguments import whole_number
from onepath.io.channels import choose, take
from onepath.io.signals import Channel, Signals, signals_of

# Not "float", "int", "i8" or "u8", whose widths differ from one language to the next.
_TYPE = re.compile(
    r"([<>]?)(u?int(?:8|16|32|64)|float(?:16|32|64)|double|single|[iu][124]|f[48]|(?<=[<>])[iu]8)"
)


def read_raw(path: Path, columns: Sequence[str], dtype: DTypeLike, channels: int) -> Signals:
    kind, count = _sample_type(dtype), whole_number("channels", channels, least=1)
    size = path.stat().st_size
    frames, rest = divmod(size, count * kind.itemsize)
    if rest:
        raise ValueError(
            f"its {size:,} bytes do not divide into frames of {count} × {kind.itemsize} bytes; "
            "check --dtype and --channels, and that it has no header"
        )
    chosen = choose([Channel()] * count, columns, simultaneous=True)
    table = np.memmap(path, kind, "r", shape=(frames, count))
    return signals_of([take(table, chosen)], [Channel()] * len(chosen))


def _sample_type(dtype: DTypeLike) -> np.dtype[Any]:
    text = dtype.strip().lower() if isinstance(dtype, str) else np.dtype(dtype).str.lstrip("|")
    if not (match := _TYPE.fullmatch(text)):
        raise ValueError(
            f"--dtype must name a real type and its width, such as int16, float32 or, "
            f"for big-endian, '>int16'; not {dtype!r}"
        )
    return np.dtype(match[2]).newbyteorder(">" if match[1] == ">" else "<")
