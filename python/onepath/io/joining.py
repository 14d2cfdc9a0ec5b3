"""The sweeps of several files, as one set of recordings."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from onepath.io.signals import Signals, spelling


class Origin(NamedTuple):
    file: str
    sweep: int  #: counted from 0 in its file


def joined(paths: Sequence[Path], parts: Sequence[Signals]) -> tuple[Signals, list[Origin]]:
    """The files must agree in rate, channels and units. A name that one lacks matches any."""
    files = list(zip(paths, parts, strict=True))
    reference, first = max(files, key=lambda file: (bool(file[1].units), any(file[1].channels)))
    for path, part in files:
        if difference := _difference(first, part):
            raise ValueError(f"{reference} and {path} differ in {difference}")
    sweeps = [sweep for part in parts for sweep in part.sweeps]
    origins = [Origin(str(path), n) for path, part in files for n in range(len(part.sweeps))]
    return Signals(sweeps, first.rate, first.units, first.channels), origins


def _difference(one: Signals, other: Signals) -> str | None:
    if len(one.channels) != len(other.channels) or any(
        a and b and a.casefold() != b.casefold()
        for a, b in zip(one.channels, other.channels, strict=True)
    ):
        a, b = (", ".join(name or "unnamed" for name in x.channels) for x in (one, other))
        return f"channels: {a} against {b}; choose the same ones with --column"
    if not math.isclose(one.rate or 0, other.rate or 0, rel_tol=1e-6):
        a, b = (f"{x.rate:.7g} Hz" if x.rate else "none" for x in (one, other))
        return f"rate: {a} against {b}; if they were sampled alike, give --rate"
    a, b = (", ".join(x.units or ["none"]) for x in (one, other))
    if spelling(a) != spelling(b):
        fix = "convert one" if one.units and other.units else "if they are the same, give --units"
        return f"units: {a} against {b}; {fix}"
    return None
