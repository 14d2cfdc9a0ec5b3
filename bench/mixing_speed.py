"""Measures the speed and memory of β against its peers: ``python bench/mixing_speed.py``."""

import warnings
from functools import partial

import numpy as np

import cases
import onepath as op
from timing import in_fresh_processes, seconds, with_memory

LAGS = 50


def kdepy_beta(x, lag):
    from KDEpy import FFTKDE

    pairs = np.c_[x[:-lag], x[lag:]]
    grid, density = FFTKDE(bw=x.std() * len(pairs) ** (-1 / 6)).fit(pairs).evaluate(128)
    joint = density.reshape(128, 128) * np.ptp(grid, axis=0).prod() / 127**2
    return np.abs(joint - np.outer(joint.sum(1), joint.sum(0))).sum() / 2


def bincount_beta(x, states, lag):
    joint = np.bincount(x[:-lag] * states + x[lag:], minlength=states**2) / (len(x) - lag)
    joint = joint.reshape(states, states)
    return np.abs(joint - np.outer(joint.sum(1), joint.sum(0))).sum() / 2


def row(name, call, peer_seconds):
    one, two = (seconds(partial(call, threads=threads), 5) for threads in (1, 2))
    print(
        f"| {name} | {one * 1e3:.3g} ms | {peer_seconds / one:.3g} | {one / two:.2f} |", flush=True
    )


def every_lag(peer):
    """The peer's time for all lags, from its best time on one."""
    return LAGS * seconds(partial(peer, 1), 5)


def estimators():
    print(f"| {op.instruction_set()}, {LAGS} lags | one thread | peer / ours | speed-up on two |")
    rng = np.random.default_rng(0)
    normal = cases.autoregressive(rng, 10**6, 0.9)
    series = {
        "AR(1), n = 10⁶": normal,
        "log-normal, n = 10⁶": np.exp(normal),
        "with repeats, n = 10⁶": normal[
            np.maximum.accumulate(np.arange(10**6) * (rng.random(10**6) < 0.4))
        ],
        "AR(1), n = 10⁴": normal[: 10**4],
    }
    for name, x in series.items():
        peer = every_lag(partial(kdepy_beta, x))
        for method in ("witness", "kde"):
            row(f"`{method}`, {name}", partial(op.beta_mixing, x, LAGS, method=method), peer)
    for states in (3, 20, 200, 5000):
        x = (normal.argsort().argsort() * states) // len(normal)
        peer = every_lag(partial(bincount_beta, x, states))
        for method in ("counts", "witness"):
            call = partial(op.beta_mixing, x, LAGS, method=method, categorical=True)
            row(f"`{method}`, {states} labels, n = 10⁶", call, peer)


def summary():
    with warnings.catch_warnings(action="ignore"):
        import arviz

    draws = cases.autoregressive(np.random.default_rng(0), 4 * 10**6, 0.5).reshape(1000, 4, 1000)
    posterior = arviz.convert_to_dataset({"x": np.moveaxis(draws, 0, -1)})
    row(
        "`summary`, 20 lags",
        partial(op.mixing.summary, posterior, 20),
        seconds(partial(arviz.summary, posterior), 1),
    )


def memory(method):
    x = np.empty(10**7)
    for seed, piece in enumerate(np.split(x, 100)):
        piece[:] = cases.autoregressive(np.random.default_rng(seed), len(piece) // 2, 0.9).repeat(2)
    _, taken, grown = with_memory(partial(op.beta_mixing, x, 200, method=method))
    return f"{method}, n = 10⁷, 200 lags: {taken:.1f} s, {grown * 2**20 / x.nbytes:.2f} × input"


if __name__ == "__main__":
    in_fresh_processes(memory, ("witness", "kde", "gaussian"))
    estimators()
    summary()
