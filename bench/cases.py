"""Simulated recordings and measures of error, shared by the benchmarks and the tests."""

import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from onepath import mtd
from onepath.mtd.alignment import relative_error as error  # noqa: F401

#: Real recordings, which are not part of the project. What needs them is skipped without them.
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def run_sections(sections):
    """Calls those that the command line names, or all, each with a pool of processes."""
    with Pool() as pool:
        for section in sections:
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section(pool)
                print(flush=True)


def row(*cells):
    """Prints one row of a table. A cell with semicolons is several."""
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts).replace("; ", " | "), "|", flush=True)


def waveform(rng, size, *, smooth=False):
    """A random waveform of rms 1: white, or blurred and tapered."""
    values = rng.standard_normal(size)
    if smooth:
        values = ndimage.gaussian_filter1d(values, max(size / 16, 0.8))
        values *= np.sin(np.pi * (np.arange(size) + 1) / (size + 1))
    return values / np.sqrt(np.mean(values**2))


def recording(seed, *, size=10, length=2**20, sigma=1.0, smooth=False, **density):
    """A waveform, and a simulation of it at activity 0.05 unless told otherwise."""
    rng = np.random.default_rng(seed)
    truth = waveform(rng, size, smooth=smooth)
    return truth, mtd.simulate(truth, length, sigma=sigma, rng=rng, **density or {"activity": 0.05})


def train(rng, shapes, length, gaps, *, shares=None, variation=0.0):
    """Noise-free copies of (classes, …, size), and their positions, classes and gamma amplitudes.

    `gaps` draws a number of gaps.
    """
    size = shapes.shape[-1]
    positions = np.cumsum(np.rint(gaps(length // size)).clip(0).astype(int) + size) - size
    positions = positions[positions <= length - size]
    labels = rng.choice(len(shapes), len(positions), p=shares)
    amplitudes = np.ones(len(positions))
    if variation:
        amplitudes = rng.gamma(variation**-2, variation**2, len(positions))
    clean = np.zeros((*shapes.shape[1:-1], length))
    clean[..., positions[:, None] + np.arange(size)] = (
        np.moveaxis(shapes[labels], 0, -2) * amplitudes[:, None]
    )
    return clean, positions, labels, amplitudes


def geometric(rng, activity):
    return lambda count: rng.geometric(activity, count) - 1


def oracle(simulation, size):
    """The average of the copies at their true positions."""
    return simulation.data[simulation.positions[:, None] + np.arange(size)].mean(axis=0)


def autoregressive(rng, length, phi):
    """AR(1) noise of standard deviation 1."""
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.standard_normal(length))


def walk(rng, length):
    """A random walk of standard deviation 1."""
    steps = np.cumsum(rng.standard_normal(length))
    return steps / steps.std()


def _pink(rng, length):
    spectrum = np.fft.rfft(rng.standard_normal(length))
    return np.fft.irfft(spectrum / np.sqrt(np.arange(1, len(spectrum) + 1)), length)


def _drifting(rng, length):
    walk = np.cumsum(rng.standard_normal(length)) * 20 / np.sqrt(length)
    return rng.standard_normal(length) + walk + 20 * np.exp(-5 * np.arange(length) / length)


def _varying_loudness(rng, length):
    return rng.standard_normal(length) * np.exp(0.6 * autoregressive(rng, length, 0.998))


def mains(rng, length):
    """Five harmonics whose frequency wanders, with a standard deviation of about 1.7."""
    frequency = rng.choice([50, 60]) / rng.choice([360, 1000, 5000, 20000])
    phase = 2 * np.pi * frequency * np.cumsum(1 + 5e-4 * autoregressive(rng, length, 0.9999))
    harmonics = (2 / k * np.sin(k * phase + rng.uniform(0, 2 * np.pi)) for k in range(1, 6))
    return sum(harmonics)


#: Noise that holds no copies, as functions of a generator and a length.
NOISES = {
    "white": lambda rng, length: rng.standard_normal(length),
    "coloured": lambda rng, length: autoregressive(rng, length, rng.uniform(-0.5, 0.95)),
    "1/f": _pink,
    "drifting": _drifting,
    "heavy-tailed": lambda rng, length: rng.standard_t(3, length),
    "Poisson": lambda rng, length: rng.poisson(10 ** rng.uniform(-1, 1), length),
    "varying loudness": _varying_loudness,
    "mains hum": lambda rng, length: mains(rng, length) + rng.standard_normal(length),
}
