"""The result of a recovery."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from onepath._arguments import Floats
from onepath._result import Result, labelled_rows
from onepath._traces import Data
from onepath.mtd.locations import Locations, locate
from onepath.mtd.options import Options

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Result):
    """A recovered waveform, and whether to believe it. Values are in the data's units.

    Attributes
    ----------
    signal, stderr
        The waveform above the baseline, and the standard error of each of its samples.
    detected, pvalue
        Whether the recording holds copies at all: ``pvalue < 0.01``. The p-value is an upper
        bound, from data that had no part in the search.
    copies, coverage, activity
        The expected number of copies, the share of samples inside one, and the chance that one
        starts at a free sample.
    baseline, noise_sd
        The level between copies, and the standard deviation of the noise around it.
    noise_ar, innovation_sd
        The noise's autoregressive coefficients, and the deviation that they leave unpredicted.
    template
        The waveform that `locate` looks for. It differs from `signal` only where the waveform is
        longer than `size` and the noise is strongly coloured.
    log_likelihood
        Of the data under the fit; NaN for a fit to moments.
    samples, missing
        How many samples were usable, and how many were NaN or masked.
    warnings
        What the data could not tell, as sentences.
    options
        The size, and the values that were fixed.
    """

    signal: Floats
    stderr: Floats
    detected: bool
    pvalue: float
    copies: float
    coverage: float
    activity: float
    baseline: float
    noise_sd: float
    noise_ar: Floats
    innovation_sd: float
    template: Floats
    log_likelihood: float
    samples: int
    missing: int
    warnings: tuple[str, ...]
    options: Options

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_lengths(self.options.size, "signal", "stderr", "template")

    @property
    def verdict(self) -> str:
        """The verdict in words."""
        if not self.detected:
            return "not detected"
        return (
            "detected (p < 1e-15)" if self.pvalue < 1e-15 else f"detected (p ≤ {self.pvalue:.2g})"
        )

    def __repr__(self) -> str:
        peak = int(np.abs(self.signal).argmax())
        order = len(self.noise_ar)
        colour = f"autoregressive of order {order}" if order else "white"
        missing = f", {self.missing:,} missing" if self.missing else ""
        rows = [
            ("peak", f"{self.signal[peak]:.4g} ± {self.stderr[peak]:.2g} at sample {peak}"),
            ("copies", f"about {self.copies:,.0f}, covering {self.coverage:.1%} of the data"),
            (
                "baseline",
                f"{self.baseline:.7g}"
                if abs(self.baseline) > 100 * self.noise_sd
                else f"{self.baseline:.4g}",
            ),
            ("noise", f"sd {self.noise_sd:.4g}, {colour}"),
            ("data", f"{self.samples:,} samples{missing}"),
            *(("warning", warning) for warning in self.warnings),
        ]
        if self.samples == 0:  # from population moments
            rows = [row for row in rows if row[0] not in ("copies", "data")]
        title = f"Waveform of {self.options.size} samples: {self.verdict}"
        return "\n".join([title, *labelled_rows(rows)])

    def locate(
        self,
        data: Data,
        *,
        valid: Data | None = None,
        threshold: float = 0.5,
        threads: int | None = None,
    ) -> Locations:
        """The copies in `data` whose probability exceeds `threshold`.

        `data` and `valid` are as for ``recover``, and need not be what was fitted. In strong noise
        the waveform can be known well while few of its copies can be pointed to.
        """
        return locate(self, data, valid, threshold, threads)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the waveform with its 95% band, on `ax` or in a new figure."""
        from onepath.plot.recovery import draw_waveform

        return draw_waveform(self, ax)
