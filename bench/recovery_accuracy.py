"""Measures the accuracy of recovery: ``python bench/recovery_accuracy.py [SECTION ...]``."""

import itertools

import numpy as np

import cases
import onepath as op
from onepath.mtd.alignment import best_shift


def recover(data, size=10, **options):
    return op.recover(data, size, threads=1, **options)


def _white(sigma, seed):
    truth, simulation = cases.recording(seed, sigma=sigma)
    fit = recover(simulation.data)
    (shift,) = best_shift(fit.signal, truth)
    within = np.abs(fit.signal - np.roll(truth, shift)) < 1.96 * fit.stderr
    shared = within[max(shift, 0) : len(truth) + min(shift, 0)]
    return (
        cases.error(fit.signal, truth),
        cases.error(cases.oracle(simulation, 10), truth),
        cases.error(recover(simulation.data, start=truth, noise="white").signal, truth),
        fit.detected,
        shared.mean() if len(shared) else 0,
    )


def white(pool):
    print(
        "| σ | error, 32 seeds | error, 100 | oracle, 32 | from the truth, 100 | detected | cover |"
    )
    for sigma in (0.5, 1, 2, 3):
        runs = np.array(pool.starmap(_white, [(sigma, seed) for seed in range(100)]))
        first, every = np.median(runs[:32], axis=0), np.median(runs, axis=0)
        print(
            f"| {sigma} | {first[0]:.4f} | {every[0]:.4f} | {first[1]:.4f} | {every[2]:.4f} "
            f"| {runs[:, 3].sum():.0f} | {runs[:, 4].mean():.1%} |"
        )


def _coloured(phi, seed):
    truth, simulation = cases.recording(seed, sigma=0)
    noise = cases.autoregressive(np.random.default_rng([seed, 1]), 2**20, phi)
    return cases.error(recover(1000 + simulation.data + noise).signal, truth)


def coloured(pool):
    print("| φ | median error | largest |")
    for phi in (-0.5, 0.3, 0.6, 0.9):
        errors = pool.starmap(_coloured, [(phi, seed) for seed in range(32)])
        print(f"| {phi} | {np.median(errors):.4f} | {max(errors):.4f} |")


def _missing(share, seed):
    truth, simulation = cases.recording(seed)
    lost = np.random.default_rng([seed, 1]).random(2**20) < share
    return cases.error(recover(np.where(lost, np.nan, simulation.data)).signal, truth)


def missing(pool):
    print("| samples missing at random | median error |")
    for share in (0.01, 0.1, 0.5):
        errors = pool.starmap(_missing, [(share, seed) for seed in range(32)])
        print(f"| {share:.0%} | {np.median(errors):.4f} |")


def optimum_trial(sigma, seed):
    """Whether a start at the truth succeeds on a recording of random kind, and a blind fit too."""
    rng = np.random.default_rng([seed, 2])
    size = round(np.exp(rng.uniform(np.log(5), np.log(200))))
    coverage = np.exp(rng.uniform(np.log(0.02), np.log(0.7)))
    truth, simulation = cases.recording(
        seed, size=size, coverage=coverage, sigma=sigma, smooth=seed % 2
    )
    blind, informed = recover(simulation.data, size), recover(simulation.data, size, start=truth)
    blind_error, informed_error = (cases.error(fit.signal, truth) for fit in (blind, informed))
    possible = informed.detected and informed_error < 0.25
    # A smooth waveform fits as well when moved by part of a sample, which the error does not allow.
    as_likely = blind.log_likelihood > informed.log_likelihood - 3 and blind_error < 0.25
    return possible, possible and (blind_error < 1.5 * informed_error + 0.01 or as_likely)


def optimum(pool):
    print("| σ | a start at the truth succeeds | so does the blind fit |")
    for sigma in (0.3, 1, 2):
        trials = [(sigma, seed) for seed in range(100)]
        possible, found = np.sum(pool.starmap(optimum_trial, trials), axis=0)
        print(f"| {sigma} | {possible} of 100 | {found} |")


def _false_alarm(kind, size, length, seed):
    return recover(cases.NOISES[kind](np.random.default_rng([seed, length]), length), size).detected


def noise(pool):
    print("| noise alone | detected of 100, size 10 in 2²⁰ | size 64 in 2¹⁶ |")
    for kind in cases.NOISES:
        counts = [
            sum(pool.starmap(_false_alarm, itertools.product([kind], [size], [n], range(100))))
            for size, n in ((10, 2**20), (64, 2**16))
        ]
        print(f"| {kind} | {counts[0]} | {counts[1]} |")


if __name__ == "__main__":
    cases.run_sections([white, coloured, missing, optimum, noise])
