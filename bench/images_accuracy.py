"""Measures the accuracy of recovery in 2-D: ``python bench/images_accuracy.py [section…]``."""

import time
from functools import partial

import numpy as np

import cases
import onepath as op
import pictures

SEEDS = 12


def _against_oracle(options, seed):
    options = dict(options)
    method, truth = (
        options.pop("method", None),
        pictures.ribosome() if options.pop("ribosome", 0) else None,
    )
    truth, image, anchors = pictures.micrograph(seed, truth, **options)
    start = time.process_time()
    fit = op.recover(image, truth.shape, method=method, threads=1)
    error = cases.error(fit.signal, truth)
    oracle = cases.error(pictures.windows(image, anchors, truth.shape).mean(axis=0), truth)
    claimed = np.linalg.norm(fit.stderr) / np.linalg.norm(truth)
    return error, error / oracle, claimed / error, time.process_time() - start, fit.detected


def _turning(seed):
    truth, image, anchors, angles = pictures.turning_ribosomes(seed)
    start = time.process_time()
    fit = op.recover(image, truth.shape, rotations=True, threads=1)
    taken, error = time.process_time() - start, pictures.error_after_rotation(fit.signal, truth)
    oracle = cases.error(pictures.turning_oracle(image, anchors, angles, truth.shape), truth)
    return (
        error,
        error / oracle,
        np.linalg.norm(fit.stderr) / np.linalg.norm(truth) / error,
        taken,
        fit.detected,
    )


def _row(pool, name, trial):
    rows = np.array(pool.map(trial, range(SEEDS), 1))
    medians = " | ".join(f"{value:.3g}" for value in np.median(rows[:, :4], axis=0))
    print(
        f"| {name} | {medians} | {rows[:, 4].sum():.0f} of {SEEDS} | {rows[:, 1].max():.2f} |",
        flush=True,
    )


def errors(pool):
    print(
        "| case | error | over the oracle's | stderr / error | seconds | detected | worst ratio |"
    )
    for options in (
        *({"sigma": sigma} for sigma in (0.5, 1, 2)),
        *({"placement": name} for name in list(pictures.PLACEMENTS)[1:]),
        {"coverage": 0.03},
        {"noise": "heavy-tailed", "sigma": 2},
        {"noise": "coloured", "sigma": 2},
        *({"method": "moments", "sigma": sigma} for sigma in (1, 2, 4)),
    ):
        _row(pool, options, partial(_against_oracle, options))


def faint(pool):
    _row(pool, "σ = 4", partial(_against_oracle, {"sigma": 4}))


def ribosomes(pool):
    if cases.DATA.exists():
        options = {"ribosome": True, "noise": "microscope", "sigma": 2}
        _row(pool, "ribosome in microscope noise", partial(_against_oracle, options))
        _row(pool, "ribosome at random angles", _turning)


def _noise_detected(kind, seed):
    noise = pictures.NOISES[kind](np.random.default_rng(seed), (200, 200))
    return op.recover(noise, (8, 8), threads=1).detected


def noise_alone(pool):
    for kind in pictures.NOISES:
        print(kind, sum(pool.map(partial(_noise_detected, kind), range(100))), "of 100", flush=True)


def detection(pool):
    rows = np.array(pool.map(partial(_against_oracle, {"sigma": 3}), range(100), 1))
    print(
        f"σ = 3: {rows[:, 4].sum():.0f} of 100 detected; medians {np.median(rows[:, :4], axis=0)}"
    )


if __name__ == "__main__":
    cases.run_sections([errors, faint, ribosomes, noise_alone, detection])
