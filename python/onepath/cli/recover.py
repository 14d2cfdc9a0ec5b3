"""``onepath recover``."""

from pathlib import Path
from typing import Any

import click

import onepath as op
from onepath.cli import common


@click.command()
@click.argument("files", nargs=-1, required=True, type=common.FILE)
@click.option("--size", type=int, required=True, help="The waveform's length in samples.")
@click.option(
    "--method",
    type=click.Choice(["likelihood", "moments", "patch-moments"]),
    help="The moment methods are quicker and less accurate.  [default: likelihood]",
)
@click.option("--order", type=click.IntRange(2, 3), default=3, help="Of the patch moments.")
@click.option("--column", help="The column to read: a name, or an index from 0.")
@click.option("--key", help="The array to read from an .npz file.")
@click.option("--rate", type=float, help="Samples a second, for the plot.")
@click.option("--noise", default="auto", help="auto, white, or an autoregressive order.")
@click.option("--sigma", type=float, help="Fix the noise's standard deviation.")
@click.option("--activity", type=float, help="Fix the chance that a copy starts at a free sample.")
@click.option("--baseline", type=float, help="Fix the level between copies.")
@click.option("--start", type=common.FILE, help="A file with a rough waveform to refine.")
@click.option("-o", "--output", type=common.FILE, help="Save the result as .npz.")
@common.plot_option
@common.json_option
@common.seed_option
@common.threads_option
def recover(
    files: tuple[Path, ...],
    column: str | None,
    key: str | None,
    noise: str,
    start: Path | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    **options: Any,
) -> None:
    """Find a waveform that repeats in noisy recordings.

    FILES are .npy, .npz or delimited text, one recording each.
    """
    from onepath.io import reports
    from onepath.io.traces import read_trace

    inputs = [*files, start] if start else files
    common.check_output(output, (".npz",), inputs)
    common.check_output(plot, common.PICTURES, inputs)
    data = [read_trace(file, column=column, key=key) for file in files]
    options["start"] = read_trace(start) if start else None
    options["noise"] = int(noise) if noise.isdecimal() else noise.lower()
    with common.progress_bar() as progress:
        fit = op.recover(data, rng=seed, progress=progress, **options)
    if output:
        fit.save(output)
    click.echo(reports.as_json(fit) if as_json else repr(fit))
    if plot:
        from onepath.plot.recovery import waveform_figure

        common.save_figure(waveform_figure(fit), plot)
