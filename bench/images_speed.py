"""Measures the speed and memory of recovery in 2-D: ``python bench/images_speed.py [section…]``."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import mrcfile
import numpy as np
from scipy import signal

import cases
import onepath as op
import pictures
from onepath.mtd.images.ascent import Ascent, Setting
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.regions import regions_of, usual_area
from onepath.mtd.images.starts import from_template
from onepath.mtd.images.tiles import Units, tile_of
from onepath.mtd.images.variants import Variants
from onepath.mtd.model import Known
from onepath.mtd.recording import traces_of
from timing import in_turns, seconds


def fits(_):
    print("| case | one thread | time / fftconvolve | speed-up on two |")
    for size, side, options in (
        (8, 1000, {}),
        (8, 4096, {}),
        (8, 200, {}),
        (37, 2000, {}),
        (8, 1000, {"method": "moments"}),
    ):
        truth = pictures.motif(np.random.default_rng(0), (size, size))
        image = op.mtd.simulate(truth, (side, side), coverage=0.3, sigma=1, rng=0).data
        fit = partial(op.recover, image, truth.shape, **options)
        peer, one, two = in_turns(partial(signal.fftconvolve, image, truth), fit, 3)
        case = f"L = {size}, {side}² {options or ''}"
        print(f"| {case} | {one:.2f} s | {one / peer:.0f} | {one / two:.2f} |")


def turning_iteration(_):
    truth, image, _ = pictures.micrograph(0, pictures.motif(np.random.default_rng(0), (5, 5)))
    regions = regions_of(traces_of(image, ndim=2), usual_area((5, 5)), (5, 5))
    tiles = [tile_of(region.view, Units((5, 5)), truth) for region in regions]
    for order in (0, 3):
        model = from_template(truth, 0.3, ImageNoise(np.zeros(2 * order * (order + 1)), 1))
        setting = Setting(Variants((5, 5), 16), Known(), lambda: None)
        ascent = Ascent(setting, tiles, model, np.random.default_rng(0)).run(5)
        taken, peer = (
            seconds(partial(ascent.run, 1)),
            seconds(partial(signal.fftconvolve, image, truth)),
        )
        print(f"16 angles, order {order}: {taken * 1e3:.0f} ms, {taken / peer:.2f} of fftconvolve")


def micrographs_on_disk(_):
    truth = pictures.motif(np.random.default_rng(0))
    # The command is the grandchild, so that its peak of memory is its own.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    with tempfile.TemporaryDirectory() as folder:
        files, output = [Path(folder, f"{seed}.mrc") for seed in range(20)], Path(folder, "fit.npz")
        for seed, file in enumerate(files):
            made = op.mtd.simulate(truth, (4096, 4096), coverage=0.3, sigma=1, dtype="f4", rng=seed)
            mrcfile.write(file, made.data)
        for threads in (1, 2):
            command = ["-m", "onepath", "recover", *files, "--size", "8x8", "-o", output]
            start = timeit.default_timer()
            run = subprocess.run(
                [sys.executable, "-c", script, sys.executable, *command, f"--threads={threads}"],
                check=True,
                capture_output=True,
                text=True,
            )
            taken, error = (
                timeit.default_timer() - start,
                cases.error(op.load(output).signal, truth),
            )
            print(
                f"{threads} threads: {taken:.1f} s, {run.stdout.split()[-1]} MB, error {error:.5f}"
            )


if __name__ == "__main__":
    cases.run_sections([fits, turning_iteration, micrographs_on_disk])
