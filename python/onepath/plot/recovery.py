"""Pictures of a recovered waveform."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onepath.mtd.result import Recovery
from onepath.plot.axes import given_or_new


def draw_waveform(fit: Recovery, ax: Axes | None = None) -> Axes:
    ax = given_or_new(ax)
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
