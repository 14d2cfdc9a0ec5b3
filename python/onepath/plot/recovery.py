"""Pictures of a recovered waveform."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from onepath.mtd.result import Recovery


def draw_waveform(fit: Recovery, ax: Axes | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # chooses a backend, which a figure for a file does not need

        _, ax = pyplot.subplots(layout="constrained")
    rate, size = fit.options.rate, fit.options.size
    time = np.arange(size) * (1 if rate is None else 1000 / rate)
    colour = "C0" if fit.detected else "0.5"
    reach = 1.96 * fit.stderr
    ax.axhline(0, color="0.8", linewidth=0.8)
    ax.plot(time, fit.signal, color=colour, marker="." if size <= 40 else "", label="recovered")
    ax.fill_between(
        time,
        fit.signal - reach,
        fit.signal + reach,
        color=colour,
        alpha=0.25,
        lw=0,
        label="95% band",
    )
    ax.set_xlabel("sample" if rate is None else "time (ms)")
    ax.set_ylabel("above the baseline")
    copies = f"\nabout {fit.copies:,.0f} copies" if fit.detected else ""
    ax.set_title(f"Waveform {fit.verdict}{copies}")
    ax.legend(frameon=False)
    return ax


def waveform_figure(fit: Recovery) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    draw_waveform(fit, figure.subplots())
    return figure


def demo_figure(fit: Recovery, noisy: ArrayLike, clean: ArrayLike, truth: ArrayLike) -> Figure:
    """A stretch of a simulated recording, above what was recovered from all of it."""
    figure = Figure(figsize=(8, 6), layout="constrained")
    above, below = figure.subplots(2, height_ratios=(2, 3))
    above.plot(noisy, color="0.55", linewidth=0.5, label="recording")
    above.plot(clean, color="C1", linewidth=1, label="hidden copies")
    above.set(
        title=f"The start of {fit.samples:,} samples", xlabel="sample", xmargin=0, ymargin=0.25
    )
    above.legend(frameon=False, ncols=2, loc="upper right")
    draw_waveform(fit, below).plot(truth, "--", color="C1", label="truth")
    below.legend(frameon=False)
    return figure
