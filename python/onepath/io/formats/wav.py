"""WAV files. Integer samples stay integers, so that the file can be mapped."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

from onepath.io.channels import choose, take
from onepath.io.faults import decoding
from onepath.io.signals import Channel, Signals, signals_of


def read_wav(path: Path, columns: Sequence[str]) -> Signals:
    with decoding(path, "WAV"), warnings.catch_warnings(action="ignore"):
        rate, samples, bits = _load(path)
    table = samples[:, None] if samples.ndim == 1 else samples
    unit = "full scale" if samples.dtype.kind == "f" else f"{bits}-bit counts"
    channels = [Channel("", unit, rate)] * table.shape[1]
    chosen = choose(channels, columns, simultaneous=True)
    sweep = take(table, chosen)
    if bits == 8:  # the one unsigned depth, with silence at 128
        sweep = (sweep - np.uint8(128)).view(np.int8)
    return signals_of([sweep], channels[: len(chosen)])


def _load(path: Path) -> tuple[int, NDArray[Any], int]:
    try:
        rate, samples = wavfile.read(path, mmap=True)
        if isinstance(samples, np.memmap) and samples.size:  # SciPy's map is copy-on-write
            samples = np.memmap(path, samples.dtype, "r", samples.offset, samples.shape)
        return rate, samples, 8 * samples.itemsize
    except ValueError as error:
        if "3-byte container" not in str(error):
            raise
    warnings.filterwarnings("error", "Reached EOF prematurely")
    rate, samples = wavfile.read(path)
    samples >>= 8  # SciPy puts the 24 bits at the top of 32
    return rate, samples, 24
