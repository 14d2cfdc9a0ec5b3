"""Denoised sweeps as ``.npy``, ``.npz`` or ``.csv``."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from onepath.io import reports
from onepath.io.joining import Origin
from onepath.io.signals import Signals
from onepath.io.writing import replacing

_ROWS_AT_ONCE = 1 << 18


def check_sweeps_fit(path: Path, signals: Signals) -> None:
    if path.suffix.lower() == ".npy" and len({len(sweep) for sweep in signals.sweeps}) > 1:
        raise ValueError(f"{path} cannot hold sweeps of different lengths; name it .npz or .csv")


def write_denoised(path: Path, signals: Signals, origins: Sequence[Origin]) -> None:
    sweeps = signals.sweeps
    with replacing(path) as file:
        match path.suffix.lower():
            case ".npy":
                np.save(file, sweeps[0] if len(sweeps) == 1 else np.stack(sweeps))
            case ".npz":
                arrays: dict[str, Any] = {f"sweep_{n}": sweep for n, sweep in enumerate(sweeps)}
                facts: dict[str, Any] = {"rate": signals.rate, "units": signals.units}
                np.savez(file, **arrays | {name: fact for name, fact in facts.items() if fact})
            case _:
                _write_table(file, signals, origins)


def _write_table(file: BinaryIO, signals: Signals, origins: Sequence[Origin]) -> None:
    """A row for each sample. Arrow writes millions of them far faster than Python does."""
    import pyarrow as pa
    from pyarrow import csv

    several, rate = signals.channel_axis is not None, signals.rate
    names = ["file", "sweep", "sample", *(["time (s)"] if rate else [])]
    for c, name in enumerate(signals.channels):
        name = name or (f"channel {c}" if several else "denoised")
        unit = signals.units[c] if signals.units else ""
        names.append(reports.safe_cell(reports.heading(name, unit)))
    file.write(codecs.BOM_UTF8)
    header = True
    for sweep, origin in zip(signals.sweeps, origins, strict=True):
        for begin in range(0, len(sweep), _ROWS_AT_ONCE):
            block = sweep[begin : begin + _ROWS_AT_ONCE]
            samples = begin + np.arange(len(block))
            columns = [pa.repeat(reports.safe_cell(cell), len(block)) for cell in origin]
            columns += [samples, samples / rate] if rate else [samples]
            columns += [pa.array(x, mask=np.isnan(x)) for x in block.reshape(len(block), -1).T]
            text = pa.BufferOutputStream()
            csv.write_csv(pa.table(columns, names), text, csv.WriteOptions(include_header=header))
            file.write(text.getvalue())
            header = False
