"""Small files in the lab formats, written by their libraries or by the formats' definitions."""

import struct
from pathlib import Path

import edfio
import numpy as np

#: Digital samples of three channels.
COUNTS = np.random.default_rng(0).integers(-2000, 2000, (600, 3)).astype("<i2")


def wfdb_record(name, counts, signals, rate=250):
    """Each of `signals` is a header's line from the format on, such as "16 200/mV … II"."""
    counts.astype("<i2").tofile(f"{name}.dat")
    lines = [f"{name} {len(signals)} {rate} {len(counts)}", *(f"{name}.dat {s}" for s in signals)]
    Path(f"{name}.hea").write_text("\n".join(lines) + "\n")


def lead(name, gain="200/mV", form="16"):
    return f"{form} {gain} 16 0 0 0 0 {name}"


def abf1(name, counts, channels, *, sweeps=1, mode=5, rate=10_000):
    """`channels` are (name, unit). A count is a tenth of the unit."""
    header, width = bytearray(6144), len(channels)
    for layout, offset, *values in [
        ("4sfhi", 0, b"ABF ", 1.83, mode, counts.size),
        ("i", 16, sweeps),
        ("i", 40, len(header) // 512),
        ("hf", 120, width, 1e6 / rate / width),
        ("i", 138, counts.size // sweeps),
        ("f", 244, 10),
        ("i", 252, 100),
        ("32h", 378, *range(16), *range(16)),
        *(("16f", gains, *[1] * 16) for gains in (730, 922, 1050)),
        *(("10s", 442 + 10 * c, x.ljust(10).encode()) for c, (x, _) in enumerate(channels)),
        *(("8s", 602 + 8 * c, x.ljust(8).encode("latin-1")) for c, (_, x) in enumerate(channels)),
    ]:
        struct.pack_into(f"<{layout}", header, offset, *values)
    Path(name).write_bytes(header + counts.astype("<i2").tobytes())


def edf(name):
    """Six records of a second, with an annotation. A count is a tenth of the unit."""
    bdf = name.lower().endswith(".bdf")
    file, signal = (edfio.Bdf, edfio.BdfSignal) if bdf else (edfio.Edf, edfio.EdfSignal)
    ranges = {"physical_range": (-200, 200), "digital_range": (-2000, 2000)}
    signals = [
        signal(COUNTS[::step, c] / 10, 100 / step, label=label, physical_dimension="uV", **ranges)
        for c, (label, step) in enumerate([("Fp1", 1), ("Fp2", 1), ("Resp", 4)])
    ]
    file(signals, annotations=[edfio.EdfAnnotation(1, None, "blink")]).write(name)


def patch(name, old, new):
    content = Path(name).read_bytes()
    assert old in content
    Path(name).write_bytes(content.replace(old, new))
