"""Simulated recordings that break the papers' model, shared by the benchmarks and the tests."""

import numpy as np

import cases


def _at_random(rng, length, count, shape):
    nuisance = np.zeros(length)
    for begin in rng.integers(length - 5000, size=count):
        values = shape()
        nuisance[begin : begin + len(values)] += values
    return nuisance


def _dropouts(rng, data):
    return np.where(_at_random(rng, len(data), 20, lambda: np.ones(2000)) > 0, 0, data)


def _adding(nuisance):
    return lambda rng, data: data + nuisance(rng, len(data))


#: What spoils a recording with noise of deviation 1, as functions of a generator and the data.
NUISANCES = {
    "one spike of 1000σ": _adding(lambda rng, n: _at_random(rng, n, 1, lambda: [1000])),
    "one plateau of 1000σ": _adding(
        lambda rng, n: _at_random(rng, n, 1, lambda: np.full(3000, 1000))
    ),
    "one transient of 1000σ": _adding(
        lambda rng, n: _at_random(rng, n, 1, lambda: 1000 * np.exp(-np.arange(4000) / 300))
    ),
    "50 bursts of 30σ": _adding(
        lambda rng, n: _at_random(rng, n, 50, lambda: rng.normal(0, 30, 40))
    ),
    "20 dropouts": _dropouts,
    "a ramp of 20σ": _adding(lambda _, n: np.linspace(0, 20, n)),
    "a slow sine of 20σ": _adding(lambda _, n: 20 * np.sin(np.arange(n) / 5000)),
    "a random walk of 20σ": _adding(lambda rng, n: 20 * cases.walk(rng, n)),
    "a pure hum of 2σ": _adding(
        lambda rng, n: 2 * np.sin(np.arange(n) * 2 * np.pi * 50 / rng.choice([360, 1000, 20000]))
    ),
    "wandering hum of 2σ, five harmonics": _adding(cases.mains),
    "clipped at 1% and 99%": lambda _, data: data.clip(*np.quantile(data, (0.01, 0.99))),
}

#: Laws of gaps, as functions of a generator that give a function of a count.
GAPS = {
    "geometric": lambda rng: cases.geometric(rng, 0.02),
    "near-periodic": lambda rng: lambda count: rng.normal(50, 2.5, count),
    "refractory": lambda rng: lambda count: 25 + rng.exponential(25, count),
    "bursts": lambda rng: (
        lambda count: np.where(
            rng.random(count) < 0.8, rng.normal(6, 1.5, count), rng.exponential(230, count)
        )
    ),
}


def recording(
    seed, *, size=10, length=2**20, sigma=1.0, smooth=False, gaps=None, shares=(1,), variation=0.0
):
    """The shapes, the data, and the copies' positions, classes and amplitudes."""
    rng = np.random.default_rng(seed)
    shapes = np.array([cases.waveform(rng, size, smooth=smooth) for _ in shares])
    law = GAPS[gaps](rng) if gaps else cases.geometric(rng, 0.5 / size)
    clean, *copies = cases.train(rng, shapes, length, law, shares=shares, variation=variation)
    return shapes, clean + sigma * rng.standard_normal(length), *copies


def oracle(data, size, positions):
    return data[positions[:, None] + np.arange(size)].mean(axis=0)


def shape_error(estimate, truth):
    """The error at the best shift and the best scale."""
    matches = np.correlate(estimate, truth, "full").max()
    return cases.error(estimate * matches / (estimate @ estimate), truth)


def _best_match(estimate, truth):
    """Their product at the best shift, in twentieths of a sample."""
    count = 2 * (len(estimate) + len(truth)) + 1
    spectrum = np.fft.rfft(estimate, count) * np.fft.rfft(truth, count).conj()
    return 20 * np.fft.irfft(spectrum, 20 * count).max()


def whole_error(estimate, truth):
    """At the best fractional shift. A longer estimate's ends count too."""
    misfit = estimate @ estimate + truth @ truth - 2 * _best_match(estimate, truth)
    return np.sqrt(misfit / (truth @ truth))


def unscaled_error(estimate, truth):
    """The same at the best positive scale."""
    return whole_error(
        estimate * _best_match(estimate, truth) / (estimate @ estimate + 1e-300), truth
    )
