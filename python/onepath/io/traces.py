"""Traces from a file of any supported kind."""

import pathlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from onepath._arguments import Path, positive_number
from onepath.io.arrays import read_npy, read_npz
from onepath.io.faults import naming
from onepath.io.formats.abf import read_abf
from onepath.io.formats.containers import Container
from onepath.io.formats.edf import read_edf
from onepath.io.formats.hdf5 import read_hdf5
from onepath.io.formats.matrix import channels_of
from onepath.io.formats.raw import read_raw
from onepath.io.formats.wfdb import header_of, read_wfdb
from onepath.io.signals import Signals, spelling

_KINDS = {
    suffix: kind
    for kind, suffixes in {
        "NumPy": ".npy",
        "NumPy archive": ".npz",
        "WFDB": ".hea",
        "ABF": ".abf",
        "EDF": ".edf .bdf",
        "WAV": ".wav .wave",
        "HDF5": ".h5 .hdf5 .hdf .he5 .nwb",
        "MATLAB": ".mat",
        "image": ".mrc .mrcs .tif .tiff .png",
    }.items()
    for suffix in suffixes.split()
}


def read(
    path: Path,
    *,
    column: str | int | Sequence[str | int] | None = None,
    key: str | None = None,
    dtype: DTypeLike | None = None,
    channels: int | None = None,
    as_sweeps: bool = False,
    rate: float | None = None,
) -> Signals:
    """Read the sweeps of a file, with their sampling rate, units and channel names.

    The suffix tells the format: WFDB, ABF, EDF, BDF, WAV, HDF5, MATLAB, ``.npy``, ``.npz``, or
    else delimited text. What can be read in two ways raises a ValueError that lists the choices.

    Parameters
    ----------
    column
        A channel's name, in any letter case, or its index; a sequence of them; or ``"all"``.
        By default the only channel, or all those of a WFDB, WAV or raw file if they share a unit.
    key
        The array in an ``.npz``, HDF5 or MATLAB file, such as ``"cell/trace"``. The arrays that
        match a pattern such as ``"sweep_*"`` are sweeps.
    dtype, channels
        For raw binary: the samples' type, and the number of interleaved channels.
    as_sweeps
        Take the columns, by default all, for separate sweeps of one channel.
    rate
        Samples a second, in place of the file's own.
    """
    path = pathlib.Path(path)
    listed = [column] if isinstance(column, str) or not isinstance(column, Iterable) else column
    columns = [str(each) for each in listed if each is not None] or ["all"] * as_sweeps
    rate = None if rate is None else positive_number("rate", rate)
    # A .mat file beside a header is a WFDB signal file, whose scale is in the header.
    header = header_of(path) if dtype is None and key is None else None
    path = header or path
    with naming(path):
        if path.stat().st_size == 0 and path.is_file():  # a pipe has no size either
            raise ValueError("it is empty")
        signals = _read(path, columns, key, dtype, channels, rate)
        if not any(sweep.size for sweep in signals.sweeps):
            raise ValueError("it holds no samples")
        signals = _parted(signals) if as_sweeps else signals
    return replace(signals, rate=rate or signals.rate)


def read_trace(path: Path, *, column: str | None = None) -> NDArray[Any]:
    """The one sweep of one channel that the file must hold."""
    signals = read(path, column=column)
    if len(signals.sweeps) > 1 or len(signals.channels) > 1:
        raise ValueError(f"{path} must hold one trace, but has several sweeps or channels")
    return signals.sweeps[0]


def array_of(arrays: dict[str, NDArray[Any]], key: str | None, path: Path) -> NDArray[Any]:
    if not arrays:
        raise ValueError(f"{path} holds no array")
    if key is None:
        series = [name for name, array in arrays.items() if array.size > 1]
        key = series[0] if len(series) == 1 else "data"
    if key not in arrays:
        raise ValueError(f"{path} holds the arrays {', '.join(arrays)}; choose one with --key")
    return arrays[key]


def _read(
    path: pathlib.Path,
    columns: list[str],
    key: str | None,
    dtype: DTypeLike | None,
    channels: int | None,
    rate: float | None,
) -> Signals:
    kind = _KINDS.get(path.suffix.lower())
    if key is not None and kind not in ("NumPy archive", "HDF5", "MATLAB"):
        raise ValueError("--key names an array in an .npz, HDF5 or MATLAB file, which this is not")
    if kind and (dtype is not None or channels is not None):
        raise ValueError(f"--dtype and --channels are for raw binary, not for {kind} files")
    if dtype is not None:
        return read_raw(path, columns, dtype, 1 if channels is None else channels)
    if channels is not None:
        raise ValueError("--channels is for raw binary, which needs --dtype too")

    # SciPy and pyarrow are slow to import.
    match kind:
        case "NumPy":
            samples, names = channels_of(read_npy(path), columns)
            return Signals([samples], None, None, tuple(names))
        case "NumPy archive":
            container = Container()
            for name, array in read_npz(path).items():
                container.add(name, array)
            return container.read(key, columns, rate)
        case "WFDB":
            return read_wfdb(path, columns)
        case "ABF":
            return read_abf(path, columns)
        case "EDF":
            return read_edf(path, columns)
        case "HDF5":
            return read_hdf5(path, columns, key, rate)
        case "WAV":
            from onepath.io.formats.wav import read_wav

            return read_wav(path, columns)
        case "MATLAB":
            from onepath.io.formats.matlab import read_matlab

            return read_matlab(path, columns, key, rate)
        case "image":
            raise ValueError("it is an image; to recover from it, give a size such as 16x16")
        case _:
            from onepath.io.formats.text import read_table

            return read_table(path, columns)


def _parted(signals: Signals) -> Signals:
    """Each channel as a sweep of its own."""
    if signals.channel_axis is None:
        return signals
    if len(set(map(spelling, signals.units or ()))) > 1:
        raise ValueError("columns of different units cannot be sweeps; choose some with --column")
    sweeps = [trace for sweep in signals.sweeps for trace in np.transpose(sweep)]
    return Signals(sweeps, signals.rate, signals.units and signals.units[:1], ("",))
