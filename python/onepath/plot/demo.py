"""The picture of ``onepath demo``: the start of each input, above what all of it gives."""

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from onepath.mixing.result import BetaMixing
from onepath.mtd.result import Recovery
from onepath.plot.mixing import draw_beta
from onepath.plot.recovery import draw_waveform


def demo_figure(
    fit: Recovery,
    noisy: ArrayLike,
    clean: ArrayLike,
    truth: ArrayLike,
    series: ArrayLike,
    dependence: BetaMixing,
) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    (recording, chain), (waveform, beta) = figure.subplots(2, 2, height_ratios=(2, 3))
    recording.plot(noisy, color="0.55", linewidth=0.5, label="recording")
    recording.plot(clean, color="C1", linewidth=1, label="hidden copies")
    recording.set(title="A waveform hidden in noise", xmargin=0, ymargin=0.25)
    recording.set_xlabel(f"sample, of {fit.samples:,}")
    recording.legend(frameon=False, ncols=2, loc="upper right")
    draw_waveform(fit, waveform).plot(truth, "--", color="C1", label="truth")
    waveform.legend(frameon=False)

    chain.plot(series, color="0.55", linewidth=0.5)
    chain.set(title="A series with no autocorrelation", xmargin=0)
    chain.set_xlabel(f"sample, of {dependence.samples:,}")
    draw_beta(dependence, beta, "β shows how long it remembers")
    return figure
