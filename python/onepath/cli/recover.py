"""``onepath recover``."""

from pathlib import Path
from typing import Any

import click

import onepath as op
from onepath.cli import common, spans

_READING_TRACES = ("column", "as_sweeps", "dtype", "channels", "units", "exclude")


@click.command()
@click.argument("files", nargs=-1, required=True, type=common.FILE)
@click.option(
    "--size",
    type=spans.size,
    required=True,
    metavar="N|TIME|ROWSxCOLUMNS",
    help="The waveform's length, such as 128 or 350ms, or the image's shape.",
)
@click.option(
    "--method",
    type=click.Choice(["likelihood", "moments", "patch-moments"]),
    help="The moment methods take one pass, and are less accurate.  [default: likelihood]",
)
@click.option("--order", type=click.IntRange(2, 3), default=3, help="Of the patch moments.")
@click.option("--classes", type=click.IntRange(min=1), default=1, help="The number of shapes.")
@click.option(
    "--column",
    multiple=True,
    help="A channel's name or index from 0, or all. Repeat it for channels that share positions.",
)
@click.option("--as-sweeps", is_flag=True, help="The columns are sweeps, not channels.")
@click.option("--key", help="The array to read from an .npz, HDF5 or MATLAB file.")
@click.option("--dtype", help="Read raw binary of this type, such as int16.")
@click.option("--channels", type=click.IntRange(min=1), help="Interleaved in raw binary.")
@click.option("--rate", type=float, help="Samples a second. Default: the file's own.")
@click.option("--units", help="The values' unit, or one for each channel. Default: the file's own.")
@click.option(
    "--exclude",
    type=spans.sample_range,
    multiple=True,
    metavar="BEGIN:END",
    help="Leave out 3000:9000 or 150ms:450ms of every sweep. May be repeated.",
)
@click.option("--rotations", is_flag=True, help="Each copy in an image has its own angle.")
@click.option("--angles", type=int, help="The number of angles to try. Implies --rotations.")
@click.option(
    "--bin",
    "binning",
    type=click.IntRange(min=1),
    default=1,
    help="Shrink images by this factor. --size counts the new pixels.",
)
@click.option(
    "--pixel-size", type=float, help="Of the files, in ångströms. Default: an MRC file's own."
)
@click.option(
    "--gaps",
    type=click.Choice(["auto", "learned", "geometric"]),
    default="auto",
    help="The law of the gaps between copies in a trace.",
)
@click.option(
    "--amplitudes",
    type=click.Choice(["auto", "learned", "fixed"]),
    default="auto",
    help="The law of their amplitudes.",
)
@click.option(
    "--clean/--no-clean",
    default=True,
    help="Take drift, hum, artefacts and clipping out of traces.",
)
@click.option("--noise", default="auto", help="auto, white, or an autoregressive order.")
@click.option("--sigma", type=float, help="Fix the noise's standard deviation.")
@click.option("--activity", type=float, help="Fix the activity, which sets how dense copies are.")
@click.option("--baseline", type=float, help="Fix the level between copies.")
@click.option("--start", type=common.FILE, help="A file with a rough signal to refine.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=common.FILE,
    multiple=True,
    help="Save the result as .npz, or the image as .mrc or .png. May be repeated.",
)
@click.option(
    "--positions",
    type=common.FILE,
    multiple=True,
    help="Save where the copies of an image lie, as .csv or .star. May be repeated.",
)
@click.option("--events", type=common.FILE, help="Save the copies of a waveform as .csv.")
@click.option("--denoised", type=common.FILE, help="Save the clean sweeps as .npy, .npz or .csv.")
@click.option(
    "--checkpoint",
    type=common.FILE,
    help="Keep a long fit's progress in this .npz file, and resume from it.",
)
@common.plot_option
@common.json_option
@common.seed_option
@common.threads_option
def recover(
    files: tuple[Path, ...],
    key: str | None,
    noise: str,
    angles: int | None,
    binning: int,
    start: Path | None,
    outputs: tuple[Path, ...],
    positions: tuple[Path, ...],
    events: Path | None,
    denoised: Path | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    **options: Any,
) -> None:
    """Find a waveform or an image that repeats in noisy recordings.

    For a waveform, FILES are WFDB, ABF, EDF, WAV, HDF5, MATLAB, .npy, .npz, raw binary or
    delimited text, and each sweep is a separate recording. For an image they are
    .mrc, .mrcs, .tif, .png, .npy or .npz, and may hold stacks.
    """
    from onepath.io import reports

    image = isinstance(options["size"], tuple) and len(options["size"]) == 2
    inputs, threads = [*files, start] if start else files, options["threads"]
    reading = {name: options.pop(name) for name in _READING_TRACES}
    for name, value in (reading | {"events": events, "denoised": denoised}).items():
        if image and value:
            option = name.replace("_", "-")
            raise click.UsageError(f"--{option} is for traces, but --size is that of an image")
    if not image and (positions or binning > 1):
        raise click.UsageError(
            "--positions and --bin are for images; give --size as ROWSxCOLUMNS, or use --events"
        )
    for output in outputs:
        common.check_output(output, (".npz", ".mrc", ".png") if image else (".npz",), inputs)
    for output in positions:
        common.check_output(output, (".csv", ".star"), inputs)
    common.check_output(plot, common.PICTURES, inputs)
    common.check_output(events, (".csv",), inputs)
    common.check_output(denoised, (".npy", ".npz", ".csv"), inputs)
    common.check_output(options["checkpoint"], (".npz",), inputs)
    common.check_distinct([options["checkpoint"], *outputs, *positions, plot, events, denoised])

    if image:
        from onepath.cli.recover_images import read_micrographs

        data, names = read_micrographs(files, key, binning, start, options)
    else:
        from onepath.cli.recover_traces import read_start, read_traces
        from onepath.io.denoised import check_sweeps_fit

        traces = read_traces(files, key=key, rate=options["rate"], **reading)
        if denoised:
            check_sweeps_fit(denoised, traces.signals)
        data = traces.signals.sweeps
        options |= traces.options(options["size"])
        several = options["classes"] > 1 or traces.signals.channel_axis is not None
        options["start"] = read_start(start, several=several) if start else None
    options["noise"] = int(noise) if noise.isdecimal() else noise.lower()
    options["rotations"] = options["rotations"] if angles is None else angles
    with common.progress_bar() as progress:
        fit = op.recover(data, rng=seed, progress=progress, **options)

    for output in outputs:
        if output.suffix.lower() == ".npz":
            fit.save(output)
        else:
            from onepath.io.particles import write_image

            write_image(fit, output)
    click.echo(reports.as_json(fit) if as_json else repr(fit))
    if plot:
        from onepath.plot.recovery import recovery_figure

        common.save_figure(recovery_figure(fit), plot)
    if positions:
        from onepath.io.particles import write_positions

        found = fit.locate(data, threads=threads)
        for output in positions:
            write_positions(found, names, output, binning=binning, classes=options["classes"] > 1)
    if events:
        traces.save_events(fit, events, threads)
    if denoised:
        traces.save_denoised(fit, denoised, threads)
