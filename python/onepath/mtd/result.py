"""The result of a recovery."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from onepath._arguments import Floats, positive_number, spelled, thread_count
from onepath._blas import serial_blas
from onepath._result import Result, labelled_rows
from onepath._traces import Data
from onepath.mtd.images.locations import locate_in_images
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.locations import Locations, locate_in_traces
from onepath.mtd.options import Options
from onepath.mtd.recording import check_size_fits, traces_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Result):
    """A recovered waveform or image, and whether to believe it. Values are in the data's units.

    Attributes
    ----------
    signal, stderr
        The waveform above the baseline, and the standard error of each of its samples.
    detected, pvalue
        Whether the recording holds copies at all: ``pvalue < 0.01``. The p-value is an upper
        bound, from data that had no part in the search.
    copies, coverage, activity
        The expected number of copies, the share of samples inside one, and the chance that one
        starts at a free sample. In 2-D the activity is the hard-core law's weight.
    baseline, noise_sd
        The level between copies, and the standard deviation of the noise around it.
    noise_ar, innovation_sd
        The noise's autoregressive coefficients, and the deviation that they leave unpredicted.
    template
        The waveform that `locate` looks for. It differs from `signal` only where the waveform is
        longer than `size` and the noise is strongly coloured.
    log_likelihood
        Of the data under the fit; NaN for an image, and for a fit to moments.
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
    shares: Floats = field(default_factory=lambda: np.ones(1))

    def __post_init__(self) -> None:
        super().__post_init__()
        classes = self.shares.shape * (self.options.classes > 1)
        self._check_lengths((*classes, *self.options.shape), "signal", "stderr", "template")

    @property
    def verdict(self) -> str:
        """The verdict in words."""
        if not self.detected:
            return "not detected"
        return (
            "detected (p < 1e-15)" if self.pvalue < 1e-15 else f"detected (p ≤ {self.pvalue:.2g})"
        )

    def __repr__(self) -> str:
        peak = tuple(map(int, np.unravel_index(np.abs(self.signal).argmax(), self.signal.shape)))
        image = self.signal.ndim == 2
        order = ImageNoise(self.noise_ar, 1).order if image else len(self.noise_ar)
        kind, unit, place = ("Image", "pixel", peak) if image else ("Waveform", "sample", peak[0])
        colour = f"autoregressive of order {order}" if order else "white"
        missing = f", {self.missing:,} missing" if self.missing else ""
        rows = [
            ("peak", f"{self.signal[peak]:.4g} ± {self.stderr[peak]:.2g} at {unit} {place}"),
            ("copies", f"about {self.copies:,.0f}, covering {self.coverage:.1%} of the data"),
            (
                "baseline",
                f"{self.baseline:.7g}"
                if abs(self.baseline) > 100 * self.noise_sd
                else f"{self.baseline:.4g}",
            ),
            ("noise", f"sd {self.noise_sd:.4g}, {colour}"),
            ("data", f"{self.samples:,} {unit}s{missing}"),
            *(("warning", warning) for warning in self.warnings),
        ]
        if self.samples == 0:  # from population moments
            rows = [row for row in rows if row[0] not in ("copies", "data")]
        turned = f" at {self.options.rotations} angles" if self.options.rotations else ""
        title = f"{kind} of {spelled(self.signal.shape)} {unit}s{turned}: {self.verdict}"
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
        threshold, threads = positive_number("threshold", threshold, below=1), thread_count(threads)
        traces = traces_of(data, valid, len(self.options.shape))
        check_size_fits(self.options.shape, traces)
        with serial_blas():
            locate = locate_in_traces if len(self.options.shape) == 1 else locate_in_images
            return locate(self, traces, threshold, threads)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the waveform with its 95% band, or the image, on `ax` or in a new figure."""
        from onepath.plot.recovery import draw_recovery

        return draw_recovery(self, ax)
