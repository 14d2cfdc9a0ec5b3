"""Pictures of a recovered waveform or image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onepath.mtd.result import Recovery
from onepath.plot.axes import given_or_new


def draw_recovery(fit: Recovery, ax: Axes | None = None) -> Axes:
    ax, image = given_or_new(ax), fit.signal.ndim == 2
    (_draw_image if image else _draw_waveform)(fit, ax)
    copies = f"\nabout {fit.copies:,.0f} copies" if fit.detected else ""
    ax.set_title(f"{'Image' if image else 'Waveform'} {fit.verdict}{copies}")
    return ax


def recovery_figure(fit: Recovery) -> Figure:
    figure = Figure(figsize=(7, 4) if fit.signal.ndim == 1 else (5.5, 4.8), layout="constrained")
    draw_recovery(fit, figure.subplots())
    return figure


def _draw_image(fit: Recovery, ax: Axes) -> None:
    (rows, columns), step = fit.signal.shape, fit.options.pixel_size or 1
    edges = (-step / 2, (columns - 0.5) * step, (rows - 0.5) * step, -step / 2)
    shown = ax.imshow(fit.signal, cmap="gray", extent=edges, alpha=1 if fit.detected else 0.5)
    unit = "Å" if fit.options.pixel_size else "pixels"
    ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    error = np.sqrt(np.mean(fit.stderr[fit.stderr != 0] ** 2)) if fit.stderr.any() else 0
    label = "above the baseline" + (f" (± {error:.2g})" if np.isfinite(error) else "")
    ax.figure.colorbar(shown, ax=ax, label=label, shrink=0.85)


def _draw_waveform(fit: Recovery, ax: Axes) -> None:
    rate, size = fit.options.rate, len(fit.signal)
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
    ax.legend(frameon=False)
