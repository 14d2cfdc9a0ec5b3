"""The picture of ``onepath demo``: the start of each input, above what all of it gives."""

from typing import NamedTuple

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from onepath.mixing.result import BetaMixing
from onepath.mtd.result import Recovery
from onepath.plot.mixing import draw_beta
from onepath.plot.recovery import draw_recovery


class Example(NamedTuple):
    """A fit; the start of its data, with and without the noise; and the signal behind them."""

    fit: Recovery
    noisy: ArrayLike
    clean: ArrayLike
    truth: ArrayLike


def demo_figure(
    image: Example, trace: Example, series: ArrayLike, dependence: BetaMixing
) -> Figure:
    figure = Figure(figsize=(12, 9.6), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(2, 3))
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    clean, noisy, picture = top.subplots(1, 3, width_ratios=(1, 1, 1.1))
    clean.imshow(image.clean, cmap="gray")
    clean.set(title="Copies of a picture…", xticks=[], yticks=[], xlabel="the hidden truth")
    noisy.imshow(image.noisy, cmap="gray")
    noisy.set(
        title="…lost in noise",
        xticks=[],
        yticks=[],
        xlabel=f"the same corner of {image.fit.samples:,} pixels",
    )
    draw_recovery(image.fit, picture)

    (recording, chain), (waveform, beta) = bottom.subplots(2, 2, height_ratios=(2, 3))
    recording.plot(trace.noisy, color="0.55", linewidth=0.5, label="recording")
    recording.plot(trace.clean, color="C1", linewidth=1, label="hidden copies")
    recording.set(title="A waveform hidden in noise", xmargin=0, ymargin=0.25)
    recording.set_xlabel(f"sample, of {trace.fit.samples:,}")
    recording.legend(frameon=False, ncols=2, loc="upper right")
    draw_recovery(trace.fit, waveform).plot(trace.truth, "--", color="C1", label="truth")
    waveform.legend(frameon=False)

    chain.plot(series, color="0.55", linewidth=0.5)
    chain.set(title="A series with no autocorrelation", xmargin=0)
    chain.set_xlabel(f"sample, of {dependence.samples:,}")
    draw_beta(dependence, beta, "β shows how long it remembers")
    return figure
