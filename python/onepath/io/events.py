"""The copies of a waveform, as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onepath.io import reports
from onepath.io.joining import Origin
from onepath.mtd.locations import Locations
from onepath.mtd.result import Recovery


def write_events(
    path: Path,
    fit: Recovery,
    found: Locations,
    origins: Sequence[Origin],
    units: Sequence[str] | None,
) -> None:
    """Positions and times count from the start of each sweep. `units` has one for each channel."""
    labels = np.zeros(len(found), int) if found.label is None else found.label
    table: dict[str, Any] = {
        "file": [origins[index].file for index in found.recording],
        "sweep": [origins[index].sweep for index in found.recording],
        "position": found.positions,
        "centre": found.centres,
    }
    if found.times is not None:
        table["time (s)"] = found.times
    table |= {"probability": found.probability, "amplitude": found.amplitude}
    by_class = _peak_units(fit, units) if units else [""]
    if len(set(by_class)) == 1:
        table[reports.heading("peak", by_class[0])] = found.peak
    else:
        table |= {"peak": found.peak, "unit": [by_class[label] for label in labels]}
    reports.write_columns(path, table | {"class": labels})


def _peak_units(fit: Recovery, units: Sequence[str]) -> list[str]:
    """For each class, the unit of the channel with its largest excursion."""
    heights = np.abs(fit.signal).max(axis=-1).reshape(fit.options.classes, -1)
    return [units[channel] for channel in heights.argmax(axis=1)]
