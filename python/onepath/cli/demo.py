"""``onepath demo``."""

from pathlib import Path

import click

import onepath as op
from onepath.cli import common

_SIZE, _LENGTH, _COVERAGE, _SIGMA, _SHOWN = 24, 2**22, 0.25, 2.5, 600


@click.command()
@click.option("--plot", type=common.FILE, default="demo.png", help="Where to save the picture.")
@common.json_option
@common.seed_option
@common.threads_option
def demo(plot: Path, as_json: bool, seed: int, threads: int | None) -> None:
    """Recover a waveform from noise, and find dependence that autocorrelation misses."""
    import numpy as np

    from onepath.io import reports
    from onepath.mtd.alignment import aligned, relative_error
    from onepath.plot.demo import demo_figure

    common.check_output(plot, common.PICTURES)
    time = np.arange(_SIZE)
    truth = 2.6 * np.exp(-time / 10) * np.sin(0.7 * time + 0.6)
    noisy, clean = (
        op.mtd.simulate(truth, length, coverage=_COVERAGE, sigma=sigma, rng=seed, threads=threads)
        for length, sigma in ((_LENGTH, _SIGMA), (_SHOWN, 0))
    )
    with common.progress_bar() as progress:
        fit = op.recover(noisy.data, _SIZE, threads=threads, progress=progress)
    moved = aligned(truth, fit.signal)

    # Independent signs leave no autocorrelation, but the loudness changes slowly.
    signs, loudness = np.random.default_rng(seed).standard_normal((2, 200_000))
    series = signs * np.exp(0.4 * np.convolve(loudness, 0.9 ** np.arange(100), "same"))
    dependence = op.beta_mixing(series, 40, threads=threads)

    figure = demo_figure(fit, noisy.data[:_SHOWN], clean.data, moved, series[:_SHOWN], dependence)
    common.save_figure(figure, plot)
    if as_json:
        click.echo(reports.as_json({"recover": fit, "beta": dependence}))
        return
    error = relative_error(fit.signal, truth)
    click.echo(f"1. {len(noisy.positions):,} copies of a waveform, in noise of sd {_SIGMA}.\n")
    click.echo(f"{fit!r}\n\nIt differs from the truth by {error:.1%}.\n")
    click.echo(
        f"2. A series with no autocorrelation, whose loudness changes slowly.\n\n{dependence!r}"
    )
    click.echo(f"\nThe picture is in {plot}.")
