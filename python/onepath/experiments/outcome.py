"""What an experiment gives: curves to draw, and the paper's claims beside what was measured."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Claim:
    """`holds` is None where the paper claims nothing."""

    what: str
    paper: str
    measured: float
    holds: bool | None

    @classmethod
    def near(cls, what: str, claimed: float, measured: float, within: float) -> "Claim":
        return cls(what, f"{claimed:g}", float(measured), bool(abs(measured - claimed) <= within))

    @classmethod
    def beyond_the_paper(cls, what: str, measured: float) -> "Claim":
        return cls(what, "", float(measured), None)


@dataclass(frozen=True, eq=False)
class Curve:
    """Curves of one `colour` belong together. A reference is a law, and not a measurement."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: int | None = None
    style: Literal["measured", "compared", "reference"] = "measured"
    spread: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    logarithmic: Literal["", "x", "y", "xy"] = "xy"


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    title: str
    panels: list[Panel]
    claims: list[Claim]

    def __repr__(self) -> str:
        marks = {True: "agrees", False: "DIFFERS", None: ""}
        rows = [("", "paper", "measured", "")]
        rows += [(c.what, c.paper, f"{c.measured:.3g}", marks[c.holds]) for c in self.claims]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n  ".join([self.title, *lines])

    def records(self) -> list[dict[str, Any]]:
        """One for each point of each curve."""
        return [
            {"panel": panel.title, "curve": curve.label, "x": x, "y": y, "spread": spread}
            for panel in self.panels
            for curve in panel.curves
            for x, y, spread in np.transpose(
                np.broadcast_arrays(
                    curve.x, curve.y, np.nan if curve.spread is None else curve.spread
                )
            ).tolist()
        ]


def power_law(x: ArrayLike, start: float, exponent: float) -> Curve:
    ends = np.asarray(x, float)[[0, -1]]
    label = f"slope {exponent:g}".replace("-", "−")
    return Curve(label, ends, start * (ends / ends[0]) ** exponent, style="reference")
