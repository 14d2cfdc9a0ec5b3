"""Measures the accuracy of β: ``python bench/mixing_accuracy.py [SECTION ...]``.

The battery of processes with known β lies beside the real data, and is skipped without it.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

import cases
import onepath as op
import plain_witness
from onepath import mixing

BATTERY = cases.DATA.parent / "battery"
sys.path.append(str(BATTERY))


def _trial(name, n, seed, with_rivals):
    """Per lag: the truth, our estimate and interval, and the rivals' estimates and interval."""
    from processes import PROCESSES, TRUE_BETA

    process = PROCESSES[name]
    x, labels = process.simulate(n, seed), process.kind == "categorical"
    ours = op.beta_mixing(x, process.lags, categorical=labels, threads=1)
    columns = [list(TRUE_BETA[name].values()), ours.beta, ours.lower, ours.upper]
    if with_rivals:
        for spacing in (mixing.ar_spacing(n, 0.9), 0):
            method = "counts" if labels else "kde"
            paper = op.beta_mixing(x, process.lags, method=method, spacing=spacing, threads=1)
            columns.append(paper.beta)
        with threadpool_limits(1):
            columns += zip(
                *(plain_witness.estimate(x, m, labels) for m in process.lags), strict=True
            )
    return columns


def _runs(pool, name, n, seeds, with_rivals):
    trials = [(name, n, seed, with_rivals) for seed in range(seeds)]
    return np.moveaxis(pool.starmap(_trial, trials), 1, 0)


def _holds(truth, lower, upper):
    return (lower <= truth) & (truth <= upper)


def battery(pool):
    from processes import PROCESSES

    print("| process | (15) / ours | all pairs / ours | plain / ours | cover | width / plain |")
    everything = []
    for name in PROCESSES:
        cells = []
        for n in (10**3, 10**4, 10**5):
            truth, beta, lower, upper, *rivals, low, high = _runs(pool, name, n, 20, True)
            ours, *others = (np.sqrt(((b - truth) ** 2).mean(axis=0)) for b in (beta, *rivals))
            widths = np.median(upper - lower, axis=0) / np.median(high - low, axis=0)
            cells.append([*np.log(others / ours), _holds(truth, lower, upper).mean(axis=0), widths])
        everything.append(np.hstack(cells))
        _print_row(name, everything[-1])
    _print_row("all", np.hstack(everything))


def _print_row(name, cells):
    ratios = " | ".join(f"{ratio:.2f}" for ratio in np.exp(cells[:3].mean(axis=1)))
    print(f"| {name} | {ratios} | {cells[3].mean():.1%} | {np.median(cells[4]):.2f} |", flush=True)


def long_series(pool):
    from processes import PROCESSES

    held = {}
    for name in PROCESSES:
        truth, _, lower, upper = _runs(pool, name, 2 * 10**6, 10, False)
        held[name] = _holds(truth, lower, upper).ravel()
    worst = sorted(held, key=lambda name: held[name].mean())[:3]
    listing = ", ".join(f"{name} {held[name].mean():.0%}" for name in worst)
    print(f"n = 2·10⁶: cover {np.concatenate(list(held.values())).mean():.1%}; least: {listing}")


def many_labels(pool):
    truth, beta, _, _, _, counts, *_ = _runs(pool, "finite_200", 10**5, 20, True)
    for name, values in (("witness", beta), ("counts", counts)):
        print(
            f"200 labels, n = 10⁵, RMSE of {name}:",
            np.sqrt(((values - truth) ** 2).mean(axis=0)).round(4),
        )


MARGINALS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "coin": lambda rng, n: rng.integers(2, size=n),
    "Poisson": lambda rng, n: rng.poisson(4, n),
    "100 integers": lambda rng, n: rng.integers(100, size=n),
    "half zeros": lambda rng, n: rng.standard_normal(n).clip(min=0),
    "4 letters": lambda rng, n: rng.choice(list("ACGT"), n),
    "12 labels": lambda rng, n: rng.integers(12, size=n).astype(str),
    "Zipf labels": lambda rng, n: rng.zipf(1.3, n).astype(str),
}


def _independent(name, n, seed):
    result = op.beta_mixing(MARGINALS[name](np.random.default_rng(seed), n), 10, threads=1)
    return result.beta.mean() * np.sqrt(n), (result.lower > 0).mean()


def independent(pool):
    print("| independent | mean β · √n at n = 10³, 10⁴, 10⁵ | lower bound above 0 |")
    for name in MARGINALS:
        runs = [
            pool.starmap(_independent, [(name, 10**p, s) for s in range(40)]) for p in (3, 4, 5)
        ]
        means, alarms = np.mean(runs, axis=1).T
        print(f"| {name} | {', '.join(f'{mean:.2f}' for mean in means)} | {alarms.mean():.1%} |")


SECTIONS = [independent, *([battery, long_series, many_labels] if BATTERY.exists() else [])]

if __name__ == "__main__":
    cases.run_sections(SECTIONS)
