"""Measures the speed of the patch model's tools: ``python bench/patches_speed.py [section…]``."""

import ctypes
import math
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import cases
import onepath as op
from onepath import _core, mtd
from onepath.mtd import lattice
from timing import in_fresh_processes, in_turns, seconds, with_memory


def compiled(name):
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(f"{name}.cpp"), Path(folder, "library.so")
        flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-shared", "-fPIC"]
        subprocess.run(["g++", *flags, source, "-o", library], check=True)
        return getattr(ctypes.CDLL(library), name)


def blas_third_moment(patches, block=4096):
    d = patches.shape[1]
    sums = np.zeros((d, d, d))
    for begin in range(0, len(patches), block):
        rows = np.ascontiguousarray(patches[begin : begin + block].T)
        for j in range(d):
            sums[j, : j + 1, j:] += (rows[: j + 1] * rows[j]) @ rows[j:].T
    return sums


def third_moment(_):
    fma = compiled("fma_peak")
    fma.restype = ctypes.c_double
    print("| d | patches | BLAS loop / ours | share of the FMA peak | speed-up on two |")
    for d in (8, 16, 25, 32, 64, 144, 256):
        entries = math.comb(d + 3, 3)
        patches = np.random.default_rng(d).standard_normal(
            (min(max(2**32 // entries, 8192), 2**20), d)
        )
        with threadpool_limits(1):
            blas, one, two = in_turns(
                partial(blas_third_moment, patches), partial(mtd.moments, patches), 4
            )
        share = len(patches) * entries / one / (fma() / seconds(fma))
        print(f"| {d} | {len(patches):,} | {blas / one:.1f} | {share:.0%} | {one / two:.1f} |")


def shift_loop(image, lags):
    """One product for each first lag, and one BLAS dot product for each triple."""
    reach = np.abs(lags).max()
    padded = np.pad(image - image.mean(), (0, reach)).ravel()
    offsets, sums = lags @ (image.shape[1] + reach, 1), []
    length = len(padded) - offsets.max()
    for first in np.unique(offsets[:, 0]):
        product = padded[:length] * padded[first : first + length]
        sums += [product @ padded[b : b + length] for b in offsets[offsets[:, 0] == first, 1]]
    return sums


def plain_shift_loop(image, lags):
    reach = np.abs(lags).max()
    padded = np.pad(image - image.mean(), reach)

    def moved(lag):
        return padded[tuple(map(slice, reach + lag, reach + lag + image.shape))]

    return [(moved(0 * a) * moved(a) * moved(b)).sum() for a, b in lags]


def autocorrelations(_):
    for size, power in ((10, 20), (10, 24), (37, 20)):
        truth, simulation = cases.recording(0, size=size, length=2**power)
        ours = partial(mtd.autocorrelations, simulation.data, size)
        peer, one, two = in_turns(partial(np.correlate, simulation.data, truth), ours, 25)
        print(f"L = {size}, N = 2^{power}: {one / peer:.2f} of np.correlate; two: {one / two:.1f}")
    image = np.random.default_rng(0).standard_normal((1000, 1000))
    for size in (5, 8):
        ours = partial(mtd.autocorrelations, image, (size, size))
        for loop in (plain_shift_loop, shift_loop)[size > 5 :]:
            with threadpool_limits(1):
                peer, one, two = in_turns(partial(loop, image, ours().lags(3)), ours, 4)
            timing = f"{one * 1e3:.0f} ms; two: {one / two:.1f}"
            print(f"L = {size}, 1000²: {loop.__name__} / ours {peer / one:.0f}; {timing}")


def correlation_time(series):
    centred = series[200:] - series[200:].mean()
    rho = np.array([centred[k:] @ centred[: len(centred) - k] for k in range(40)])
    return 2 * rho[: np.argmax(np.append(rho, 0) < 0.01 * rho[0])].sum() / rho[0] - 1


def heat_bath(_):
    single_site = compiled("single_site")
    print("| L | ns a cell | sweeps for a sample | the same, by site | by site / ours |")
    for size in (4, 8, 16):
        activity = lattice.activity_for(0.3, (size, size))

        def by_site(side, sweeps, size=size, activity=activity):
            counts = np.zeros(sweeps)
            single_site(side, size, ctypes.c_double(activity), sweeps, counts.ctypes)
            return counts

        chain = _core.HardCore((24 * size,) * 2, (size, size), 0)
        ours = correlation_time(np.array([chain.run(activity, 1, 1) for _ in range(20_000)]))
        theirs = correlation_time(by_site(24 * size, 20_000))
        block = partial(mtd.hard_core, 1000, size, activity, sweeps=200)
        peer, one, _ = in_turns(partial(by_site, 1000, 200), block, 3)
        cell = one / 200 / (1000 / size) ** 2 * 1e9
        ratio = peer * theirs / (one * ours)
        print(f"| {size} | {cell:.1f} | {ours:.1f} | {theirs:.1f} | {ratio:.0f} |")
    for name, activity in (("one activity", 0.01), ("one per site", np.full((6000, 6000), 0.01))):
        _, one, two = in_turns(int, partial(mtd.hard_core, 6000, 8, activity, sweeps=20), 3)
        print(f"6000², L = 8, {name}: {one / 20 * 1e3:.1f} ms a sweep; two: {one / two:.1f}")


def offset_float32(name):
    data, rng = np.empty(10**8, np.float32), np.random.default_rng(0)
    for piece in np.split(data, 100):
        piece[:] = 1000 + rng.exponential(size=len(piece))
    call = (
        partial(mtd.moments, data.reshape(-1, 10))
        if name == "moments"
        else partial(mtd.autocorrelations, data, 10)
    )
    found, taken, grown = with_memory(call)
    exact = data - data.mean(dtype=float)
    if name == "moments":
        exact = exact.reshape(-1, 10) - exact.reshape(-1, 10).mean(axis=0)
        columns = exact.T
    else:
        columns = [exact[lag : len(exact) - 9 + lag] for lag in range(10)]
    tensor = found.tensor(3, central=True)
    entries = ((0, 0, 0), (0, 0, 1), (0, 4, 9), (2, 9, 9))
    worst = max(
        abs(tensor[i, j, k] - columns[i] * columns[j] @ columns[k] / len(columns[0]))
        for i, j, k in entries
    )
    return f"{name} of 10⁸ float32: {taken:.2f} s, {grown:.0f} MB more, off by {worst:.1e}"


def precision(_):
    in_fresh_processes(offset_float32, ("moments", "autocorrelations"))


if __name__ == "__main__":
    print(op.instruction_set())
    cases.run_sections([precision, third_moment, autocorrelations, heat_bath])
