"""``onepath recover``."""

from pathlib import Path
from typing import Any

import click

import onepath as op
from onepath.cli import common


@click.command()
@click.argument("files", nargs=-1, required=True, type=common.FILE)
@click.option(
    "--size",
    type=common.size,
    required=True,
    metavar="N|ROWSxCOLUMNS",
    help="The waveform's length, or the image's shape.",
)
@click.option(
    "--method",
    type=click.Choice(["likelihood", "moments", "patch-moments"]),
    help="The moment methods take one pass, and are less accurate.  [default: likelihood]",
)
@click.option("--order", type=click.IntRange(2, 3), default=3, help="Of the patch moments.")
@click.option("--column", help="The column to read: a name, or an index from 0.")
@click.option("--key", help="The array to read from an .npz file.")
@click.option("--rate", type=float, help="Samples a second, for the plot.")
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
@common.plot_option
@common.json_option
@common.seed_option
@common.threads_option
def recover(
    files: tuple[Path, ...],
    column: str | None,
    key: str | None,
    noise: str,
    angles: int | None,
    binning: int,
    start: Path | None,
    outputs: tuple[Path, ...],
    positions: tuple[Path, ...],
    plot: Path | None,
    as_json: bool,
    seed: int,
    **options: Any,
) -> None:
    """Find a waveform or an image that repeats in noisy recordings.

    For a waveform, FILES are .npy, .npz or delimited text, one recording each. For an image they
    are .mrc, .mrcs, .tif, .png, .npy or .npz, and may hold stacks.
    """
    from onepath.io import reports

    image, inputs = len(options["size"]) == 2, [*files, start] if start else files
    if image and column is not None:
        raise click.UsageError("--column is for tables, but --size is that of an image")
    if not image and (positions or binning > 1):
        raise click.UsageError("--positions and --bin are for images; give --size as ROWSxCOLUMNS")
    for output in outputs:
        common.check_output(output, (".npz", ".mrc", ".png") if image else (".npz",), inputs)
    for output in positions:
        common.check_output(output, (".csv", ".star"), inputs)
    common.check_output(plot, common.PICTURES, inputs)
    if plot and plot.resolve() in map(Path.resolve, outputs):
        raise click.UsageError(f"{plot} is named for both the plot and the result")

    if image:
        data, names = _images(files, key, binning, start, options)
    else:
        from onepath.io.traces import read_trace

        data = [read_trace(file, column=column, key=key) for file in files]
        options["start"] = read_trace(start) if start else None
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

        found = fit.locate(data, threads=options["threads"])
        for output in positions:
            write_positions(found, names, output, binning=binning)


def _images(
    files: tuple[Path, ...],
    key: str | None,
    binning: int,
    start: Path | None,
    options: dict[str, Any],
) -> tuple[list[Any], list[str]]:
    """The images and their names. Sets the options that come from files."""
    import numpy as np

    from onepath.io.images import read_images

    images, names, pixel_sizes = [], [], []
    for file in files:
        found = read_images(file, key=key)
        pixel_sizes += [found.pixel_size] if found.pixel_size else []
        for number, image in enumerate(found.images, 1):
            images.append(
                image if binning == 1 else op.mtd.binned(image, binning, threads=options["threads"])
            )
            names.append(str(file) if len(found.images) == 1 else f"{number:06}@{file}")
    if options["pixel_size"] is None and pixel_sizes:
        if max(pixel_sizes) > 1.01 * min(pixel_sizes):
            raise ValueError(
                f"the files' pixel sizes run from {min(pixel_sizes):g} to {max(pixel_sizes):g} Å; "
                "if the headers are wrong, give --pixel-size"
            )
        options["pixel_size"] = pixel_sizes[0]
    if options["pixel_size"] is not None:
        options["pixel_size"] *= binning
    starts = read_images(start).images if start else [None]
    if len(starts) > 1:
        raise ValueError(f"--start takes one image, but {start} has {len(starts)}")
    options["start"] = starts[0]
    if binning > 1 and all(min(np.subtract(image.shape, options["size"])) < 0 for image in images):
        raise ValueError(
            f"after --bin {binning} no image is as large as --size, which counts binned pixels"
        )
    return images, names
