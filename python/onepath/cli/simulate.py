"""``onepath simulate``."""

import json
from pathlib import Path
from typing import Any

import click

from onepath import mtd
from onepath.cli import common


@click.command()
@click.option("-o", "--output", type=common.FILE, required=True, help="An .npz, .npy or .csv file.")
@click.option("--signal", "source", type=common.FILE, help="A file with the waveform.")
@click.option(
    "--size", type=click.IntRange(min=1), help="Or a random one this long.  [default: 10]"
)
@click.option("--length", type=click.IntRange(min=1), default=2**20, help="Samples to simulate.")
@click.option("--sigma", type=float, default=1.0, help="The noise's standard deviation.")
@click.option("--activity", type=float, help="The chance that a copy starts at a free sample.")
@click.option("--coverage", type=float, help="Or the share of samples in copies.  [default: 0.3]")
@click.option("--dtype", type=click.Choice(["float64", "float32"]), default="float64")
@common.json_option
@common.seed_option
@common.threads_option
def simulate(
    output: Path,
    source: Path | None,
    size: int | None,
    length: int,
    as_json: bool,
    seed: int,
    **options: Any,
) -> None:
    """Write a recording with copies of a waveform in white noise.

    An .npz file holds the arrays data, positions and signal; the other kinds hold the data alone.
    """
    import numpy as np

    from onepath.io.traces import read_trace
    from onepath.io.writing import replacing

    common.check_output(output, (".npz", ".npy", ".csv"), [source] if source else [])
    if source and size:
        raise click.UsageError("give either --signal or --size")
    if options["activity"] is None and options["coverage"] is None:
        options["coverage"] = 0.3
    rng = np.random.default_rng(seed)
    if source:
        signal = read_trace(source)
    else:
        signal = rng.standard_normal(size or 10)
        signal /= np.sqrt(np.mean(signal**2))
    simulation = mtd.simulate(signal, length, rng=rng, **options)

    with replacing(output) as file:
        match output.suffix.lower():
            case ".npz":
                np.savez(file, data=simulation.data, positions=simulation.positions, signal=signal)
            case ".npy":
                np.save(file, simulation.data)
            case _:
                from onepath.io.tables import write_column

                write_column(file, "data", simulation.data)
    copies = len(simulation.positions)
    summary = {"output": str(output), "length": length, "copies": copies, "signal": signal.tolist()}
    sentence = f"Wrote {output}: {length:,} samples with {copies:,} copies of {len(signal)} samples"
    click.echo(json.dumps(summary) if as_json else sentence)
