"""EDF, EDF+ and their 24-bit kin BDF and BDF+."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onepath._arguments import Floats, Integers
from onepath.io.channels import choose, side_by_side
from onepath.io.faults import decoding, optional_module
from onepath.io.signals import Channel, Signals, signals_of


def read_edf(path: Path, columns: Sequence[str]) -> Signals:
    edfio = optional_module("edfio", "edf", path)
    with path.open("rb") as file:
        read = edfio.read_bdf if file.read(1) == b"\xff" else edfio.read_edf
    with decoding(path, "EDF"), warnings.catch_warnings():
        # edfio only warns of a truncated file. A count of −1 stands for an unknown length.
        warnings.simplefilter("error", UserWarning)
        warnings.filterwarnings("ignore", ".* indicates -1 data records")
        edf = read(path, header_encoding="latin-1")
        channels = [
            Channel(signal.label.strip(), _unit(signal), signal.sampling_frequency)
            for signal in edf.signals
        ]
    chosen = choose(channels, columns)
    with decoding(path, "EDF"):
        samples = side_by_side([_calibrated(edf.signals[c]) for c in chosen])
        sweeps = np.split(samples, _gaps(edf, edf.signals[chosen[0]].samples_per_data_record))
    return signals_of(sweeps, [channels[c] for c in chosen])


def _unit(signal: Any) -> str:
    """The format asks for ASCII, but µV is met in both Latin-1 and UTF-8."""
    return str(signal.physical_dimension).strip().replace("Âµ", "µ").replace("Î¼", "µ")


def _calibrated(signal: Any) -> Floats:
    """Where a range is empty or is not a number, edfio would return the raw counts."""
    if signal.physical_min == signal.physical_max or signal.digital_min == signal.digital_max:
        raise ValueError(f"channel {signal.label!r} has an empty range, and so no scale")
    return np.asarray(signal.data)


def _gaps(edf: Any, per_record: int) -> Integers:
    """The samples at which a discontinuous recording resumes."""
    if not edf.reserved.startswith(("EDF+D", "BDF+D")):
        return np.empty(0, np.int64)
    # edfio tells only whether there are gaps. Each record's annotations begin with its time.
    records = edf._timekeeping_signal.digital.reshape(edf.num_data_records, -1)
    onsets = [float(record.tobytes().partition(b"\x14")[0]) for record in records]
    slips = (np.diff(onsets) / edf.data_record_duration - 1) * per_record
    return (np.flatnonzero(np.abs(slips) > 0.5) + 1) * per_record
