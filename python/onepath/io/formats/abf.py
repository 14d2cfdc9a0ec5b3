"""Axon's ABF files, versions 1 and 2."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onepath.io.channels import choose, take
from onepath.io.faults import decoding, optional_module
from onepath.io.signals import Channel, Signals, signals_of

_VARIABLE_LENGTH_EVENTS = 1
_VERSION_1_UNITS_OFFSET = 602


def read_abf(path: Path, columns: Sequence[str]) -> Signals:
    with np.printoptions():  # importing pyabf changes them
        pyabf = optional_module("pyabf", "abf", path)
    with decoding(path, "ABF"):
        abf = pyabf.ABF(path)
        channels, lengths = _channels(abf, path), _sweep_lengths(abf)
    if abf.abfVersion["major"] == 1 and abf.nOperationMode == _VARIABLE_LENGTH_EVENTS:
        raise ValueError("pyabf cannot part sweeps of varying length in ABF 1; save it as ABF 2")
    if sum(lengths) != abf.data.shape[1]:
        raise ValueError(f"it is damaged: its {len(lengths)} sweeps do not add up to its samples")
    chosen = choose(channels, columns)
    sweeps = np.split(take(abf.data, chosen, axis=0), np.cumsum(lengths)[:-1])
    return signals_of(sweeps, [channels[c] for c in chosen])


def _channels(abf: Any, path: Path) -> list[Channel]:
    """pyabf's public fields cut the rate to a whole number, and in version 1 turn µV into V."""
    if abf.abfVersion["major"] == 1:
        header = abf._headerV1
        microseconds = header.fADCSampleInterval * abf.channelCount
        stored = np.fromfile(path, "S8", 16, offset=_VERSION_1_UNITS_OFFSET)
        units = [stored[c].decode("latin-1") for c in header.nADCSamplingSeq[: abf.channelCount]]
    else:
        microseconds, units = abf._protocolSection.fADCSequenceInterval, abf.adcUnits
    rate = float(f"{1e6 / microseconds:.7g}")  # the interval is stored in single precision
    return [
        Channel(name.strip("? \0"), unit.strip("? \0"), rate)
        for name, unit in zip(abf.adcNames, units, strict=True)
    ]


def _sweep_lengths(abf: Any) -> list[int]:
    """As ``setSweep`` finds them, which takes time in proportion to the sweeps at every call."""
    if abf.sweepCount > 1 and abf.abfVersion["major"] == 2 and abf._synchArraySection.lLength:
        return [length // abf.channelCount for length in abf._synchArraySection.lLength]
    return [int(abf.sweepPointCount)] * int(abf.sweepCount)
