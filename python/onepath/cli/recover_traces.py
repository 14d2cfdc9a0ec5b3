"""The files that ``onepath recover`` reads and writes for a waveform."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from onepath.cli import spans
from onepath.io.denoised import write_denoised
from onepath.io.events import write_events
from onepath.io.joining import Origin, joined
from onepath.io.signals import Signals
from onepath.io.traces import read, read_trace
from onepath.mtd.result import Recovery


@dataclass(frozen=True)
class Traces:
    signals: Signals
    origins: list[Origin]
    valid: list[Any] | None

    def options(self, size: tuple[int, ...] | spans.Time) -> dict[str, Any]:
        """The arguments of ``recover`` that come from the files."""
        rate, units, axis = self.signals.rate, self.signals.units, self.signals.channel_axis
        if isinstance(size, spans.Time):
            if (length := spans.samples(size, rate, "--size")) < 1:
                raise ValueError(f"--size {size.text} is less than a sample at {rate:g} Hz")
            size = (length,)
        options: dict[str, Any] = {"size": size, "rate": rate, "valid": self.valid}
        if units:
            options["units"] = units if axis else units[0]
        return options | ({"channel_axis": axis} if axis else {})

    def save_events(self, fit: Recovery, path: Path, threads: int | None) -> None:
        found = fit.locate(self.signals.sweeps, valid=self.valid, threads=threads)
        write_events(path, fit, found, self.origins)

    def save_denoised(self, fit: Recovery, path: Path, threads: int | None) -> None:
        sweeps = fit.denoise(self.signals.sweeps, valid=self.valid, threads=threads)
        write_denoised(path, replace(self.signals, sweeps=list(sweeps)), self.origins)


def read_traces(
    files: Sequence[Path], units: str | None, exclude: Sequence[spans.Range], **reading: Any
) -> Traces:
    parts = [read(file, **reading) for file in files]
    if units is not None:
        # --units only names the values, so it must not hide that two files state different ones.
        given = _units(units, len(parts[0].channels))
        stated = next((part.units for part in parts if part.units), given)
        parts = [replace(part, units=part.units or stated) for part in parts]
    signals, origins = joined(files, parts)
    if units is not None:
        signals = replace(signals, units=given if any(given) else None)
    lengths = [len(sweep) for sweep in signals.sweeps]
    valid = spans.masks_without(exclude, lengths, signals.rate) if exclude else None
    return Traces(signals, origins, valid)


def read_start(path: Path, *, several: bool) -> Any:
    """A waveform, or a row for each of `several` channels or classes."""
    return read(path, column="all").sweeps[0].T if several else read_trace(path)


def _units(text: str, channels: int) -> tuple[str, ...]:
    units = tuple(unit.strip() for unit in text.split(","))
    if len(units) not in (1, channels):
        raise ValueError(
            f"--units names {len(units)} units; give one, or one for each channel read"
        )
    return units * (channels // len(units))
