"""Pictures of the papers' experiments."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onepath.experiments.outcome import Panel, Reproduction

_STYLES: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "markersize": 3.5},
    "compared": {"marker": "x", "markersize": 4, "linestyle": "--"},
    "reference": {"linestyle": ":", "linewidth": 1.2},
}


def reproduction_figure(found: Reproduction) -> Figure:
    count = len(found.panels)
    figure = Figure(figsize=(min(4.6 * count, 14), 4), layout="constrained")
    figure.suptitle(found.title)
    alike = len({(panel.y_label, panel.logarithmic) for panel in found.panels}) == 1
    for ax, panel in zip(figure.subplots(1, count, sharey=alike), found.panels, strict=True):
        _draw(ax, panel)
    return figure


def _draw(ax: Axes, panel: Panel) -> None:
    for curve in panel.curves:
        colour = "0.25" if curve.colour is None else f"C{curve.colour}"
        # A reference in colour is named by the curve of that colour.
        label = "" if curve.style == "reference" and curve.colour is not None else curve.label
        ax.plot(curve.x, curve.y, color=colour, label=label, **_STYLES[curve.style])
        if curve.spread is not None:
            low, high = np.subtract(curve.y, curve.spread), np.add(curve.y, curve.spread)
            ax.fill_between(curve.x, low, high, color=colour, alpha=0.2, linewidth=0)
    ax.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    ax.set(**{f"{axis}scale": "log" for axis in panel.logarithmic})
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    crowded = len(ax.get_legend_handles_labels()[0]) > 6
    if crowded:
        ax.set_ylim(top=ax.get_ylim()[1] * 300)
    ax.legend(fontsize="small", frameon=False, ncols=3 if crowded else 1, columnspacing=0.8)
