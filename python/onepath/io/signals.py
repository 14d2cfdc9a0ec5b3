"""What a file of traces holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Signals:
    """The chosen channels of a file.

    Attributes
    ----------
    sweeps
        Separate recordings, in physical units where the file has them: 1-D for one channel, and
        (samples, channels) for several. Invalid samples are NaN. They may be read-only maps.
    rate
        Samples a second, or None if the file does not say.
    units
        One for each channel, or None if the file gives none.
    channels
        Their names, each empty if the file gives none.
    """

    sweeps: list[NDArray[Any]]
    rate: float | None
    units: tuple[str, ...] | None
    channels: tuple[str, ...]

    @property
    def channel_axis(self) -> int | None:
        """As ``recover`` takes it."""
        return 1 if len(self.channels) > 1 else None


class Channel(NamedTuple):
    name: str = ""
    unit: str = ""
    rate: float | None = None


def signals_of(sweeps: list[NDArray[Any]], channels: Sequence[Channel]) -> Signals:
    names, units, rates = zip(*channels, strict=True)
    rate = float(rates[0]) if rates[0] is not None and 0 < rates[0] < math.inf else None
    return Signals(sweeps, rate, units if any(units) else None, names)


def spelling(unit: str) -> str:
    """The same for µV, μV and uV."""
    return unit.replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
