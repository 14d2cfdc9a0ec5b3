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


def _shapes(kind, rng):
    first, second, third = (pictures.motif(rng) for _ in range(3))
    radius = np.hypot(*np.indices((8, 8)) - 3.5)
    blob, ring = 2.3 * np.exp(-(radius**2) / 8), 1.6 * np.exp(-((radius - 2.8) ** 2))
    return {
        "one": [first],
        "two": [first, second],
        "three": [first, second, third],
        "opposite": [first, -first],
        "similar": [first, pictures.similar(rng, first, 0.9)],
        "scaled": [first, 1.6 * first],
        "blob and ring": [blob, ring],
        "turning": [pictures.smooth_motif(rng), pictures.smooth_motif(rng)],
    }[kind]


def _classes(kind, shares, options, seed):
    """The count found. If it is right, the figures of the worst class, and stderr / error."""
    options, turning = dict(options), kind == "turning"
    shapes = _shapes(kind, np.random.default_rng(seed + 100))
    asked, size = options.pop("asked", len(shapes)), shapes[0].shape
    image, anchors, labels, angles = pictures.mixture(
        seed, shapes, shares, turning=turning, **options
    )
    fit = op.recover(image, size, classes=asked, rotations=turning, threads=1)
    if len(fit.shares) != len(shapes):
        return len(fit.shares), *[np.nan] * 4
    error = pictures.error_after_rotation if turning else cases.error
    own, errors = pictures.matched(fit.signal, shapes, error)
    oracles = [
        cases.error(
            pictures.turning_oracle(image, anchors[labels == k], angles[labels == k], size), shape
        )
        if turning
        else cases.error(pictures.windows(image, anchors[labels == k], size).mean(axis=0), shape)
        for k, shape in enumerate(shapes)
    ]
    claimed = np.linalg.norm(fit.stderr[own], axis=(1, 2)) / np.linalg.norm(shapes, axis=(1, 2))
    missed = np.abs(fit.shares[own] - np.bincount(labels) / len(labels)).max()
    return len(shapes), errors.max(), max(errors / oracles), np.mean(claimed / errors), missed


MIXTURES = (
    *(("two", (0.5, 0.5), {"sigma": sigma}) for sigma in (0.3, 1, 2)),
    *(("two", (0.8, 0.2), {"sigma": sigma}) for sigma in (0.3, 1, 2)),
    *(("opposite", (0.5, 0.5), {"sigma": sigma}) for sigma in (0.3, 1, 2)),
    *(("similar", (0.5, 0.5), {"sigma": sigma}) for sigma in (0.3, 1, 2)),
    *(("three", (0.5, 0.3, 0.2), {"sigma": sigma}) for sigma in (0.3, 1, 2)),
    *(("blob and ring", (0.7, 0.3), {"sigma": sigma}) for sigma in (0.3, 1)),
    ("two", (0.8, 0.2), {"noise": "coloured", "sigma": 2}),
    ("two", (0.8, 0.2), {"asked": 4}),
    *(("one", (1,), {"asked": 2, "noise": noise}) for noise in list(pictures.NOISES)[:4]),
    ("one", (1,), {"asked": 2, "noise": "gradient", "sigma": 0.3}),
    ("scaled", (0.5, 0.5), {}),
    ("turning", (0.7, 0.3), {"side": 400}),
    ("two", (0.8, 0.2), {"sigma": 2, "side": 1000}),
    ("similar", (0.5, 0.5), {"sigma": 2, "side": 1000}),
    ("three", (0.5, 0.3, 0.2), {"sigma": 2, "side": 1000}),
)


def classes(pool, seeds=SEEDS, mixtures=MIXTURES):
    print(
        "| case | classes found | error | over the oracle's | stderr / error | error of shares "
        "| worst ratio |"
    )
    for case in mixtures:
        rows = np.array(pool.map(partial(_classes, *case), range(seeds), 1))
        found = ", ".join(
            f"{n:.0f} in {times}"
            for n, times in zip(*np.unique(rows[:, 0], return_counts=True), strict=True)
        )
        rows = rows[np.isfinite(rows[:, 1]), 1:]
        figures = (*np.median(rows, axis=0), rows[:, 1].max()) if len(rows) else ()
        print(f"| {case} | {found} |", *(f"{value:.3g} |" for value in figures), flush=True)


if __name__ == "__main__":
    cases.run_sections([errors, faint, ribosomes, noise_alone, detection, classes])
