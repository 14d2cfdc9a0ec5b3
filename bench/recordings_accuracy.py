"""Measures recovery on awkward traces: ``python bench/recordings_accuracy.py [SECTION ...]``."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import cases
import onepath as op
import physiology
import variety
from cases import row

SEEDS = range(12)


def recover(data, size=10, **options):
    return op.recover(data, size, threads=1, **options)


def runs(pool, trial, *arguments):
    return np.array(pool.starmap(trial, [(*arguments, seed) for seed in SEEDS]), float)


def count(flags):
    return f"{np.sum(flags):.0f} of {len(flags)}"


def _nuisance(name, seed):
    (truth,), data, *_ = variety.recording(seed)
    spoil = variety.NUISANCES.get(name, lambda _, data: data)
    return cases.error(recover(spoil(np.random.default_rng([seed, 1]), data)).signal, truth)


def nuisances(pool):
    row("nuisance; median error; over that without it; largest ratio")
    clean = runs(pool, _nuisance, None)
    for name in variety.NUISANCES:
        errors = runs(pool, _nuisance, name)
        row(name, np.median(errors), np.median(errors / clean), max(errors / clean))


def _amplitudes(variation, sigma, seed):
    (truth,), data, positions, *_ = variety.recording(seed, sigma=sigma, variation=variation)
    fit, fixed = recover(data), recover(data, amplitudes="fixed")
    signals = (fit.signal, fixed.signal, variety.oracle(data, 10, positions))
    errors = [variety.shape_error(each, truth) for each in signals]
    return *errors, errors[0] / errors[2], fit.amplitude_cv, fit.copies / len(positions)


def amplitudes(pool):
    row("variation; σ; shape error; with one amplitude; oracle; ratio; found; copies / true")
    for case in ((0.1, 0.3), (0.5, 0.3), (0.5, 1), (0.8, 1), (0.5, 2)):
        row(*case, *np.median(runs(pool, _amplitudes, *case), axis=0))


def _gaps(law, seed):
    (truth,), data, positions, *_ = variety.recording(seed, sigma=2, gaps=law)
    fit, geometric = recover(data), recover(data, gaps="geometric")
    signals = (fit.signal, geometric.signal, variety.oracle(data, 10, positions))
    return *(cases.error(each, truth) for each in signals), fit.gap_law.learned


def gaps(pool):
    row("gaps, σ = 2; error; with geometric gaps; oracle; learned")
    for law in variety.GAPS:
        found = runs(pool, _gaps, law)
        row(law, *np.median(found[:, :3], axis=0), count(found[:, 3]))


def _classes(shares, asked, size, sigma, seed):
    shapes, data, positions, labels, _ = variety.recording(
        seed, size=size, length=2**19, sigma=sigma, smooth=size > 16, shares=shares
    )
    fit = recover(data, size, classes=asked)
    if len(fit.shares) != len(shares):
        return np.nan, np.nan, np.nan
    errors = [min(variety.whole_error(found, truth) for found in fit.signal) for truth in shapes]
    oracles = (variety.oracle(data, size, positions[labels == k]) for k in range(len(shapes)))
    return max(errors), max(map(cases.error, oracles, shapes)), np.abs(fit.shares - shares).max()


def classes(pool):
    row("shares; asked for; size; σ; right count; worst class's error; oracle's; error of shares")
    for case in (
        ((0.5, 0.5), 2, 10, 1),
        ((0.9, 0.1), 2, 10, 0.5),
        ((0.5, 0.3, 0.2), 3, 16, 1),
        ((0.7, 0.3), 4, 40, 1),
        ((1,), 2, 10, 1),
    ):
        found = runs(pool, _classes, *case)
        row(*case, count(np.isfinite(found[:, 0])), *np.nanmedian(found, axis=0))


def _size(size, smooth, coverage, seed):
    truth, simulation = cases.recording(seed, size=size, smooth=smooth, coverage=coverage)
    right, long, short = (recover(simulation.data, each) for each in (size, 2 * size, size // 2))
    parts = sliding_window_view(truth, size // 2)
    central = min(np.linalg.norm(parts - short.signal, axis=1) / np.linalg.norm(parts, axis=1))
    warned = [any("Try size" in warning for warning in fit.warnings) for fit in (short, right)]
    return *(variety.whole_error(fit.signal, truth) for fit in (right, long)), central, *warned


def sizes(pool):
    row("size; smooth; coverage; error; at twice; of the part, at half; half warned; right warned")
    for case in ((10, False, 0.345), (10, False, 0.05), (40, True, 0.345), (40, True, 0.05)):
        found = runs(pool, _size, *case)
        row(*case, *np.median(found[:, :3], axis=0), *map(count, found[:, 3:].T))


def _heartbeat(level, seed):
    record = physiology.Ecg()
    data = record.noisy(level, seed)
    fit = recover(data, 128)
    f1 = record.f1(fit.locate(data, threads=1).centres)
    return record.error(fit.signal), f1, fit.copies, fit.detected


def heartbeat(pool):
    row("noise / R peak; median error; F1; copies; largest error; detected")
    for level in (0, 0.5, 1, 1.5):
        found = runs(pool, _heartbeat, level) if level else np.array([_heartbeat(0, 0)])
        row(level, *np.median(found[:, :3], axis=0), found[:, 0].max(), count(found[:, 3]))


def _leads(level, seed):
    leads = [physiology.Ecg(lead) for lead in (0, 1)]
    data = [lead.noisy(level, [seed, index]) for index, lead in enumerate(leads)]
    alone = [recover(each, 128).signal for each in data]
    together = recover(np.array(data), 128, channel_axis=0).signal
    return list(map(physiology.Ecg.error, 2 * leads, [*alone, *together]))


def leads(pool):
    row("noise / each R peak; alone: first lead; second; together: first; second; both lower")
    for level in (0.5, 1, 1.5):
        found = runs(pool, _leads, level)
        row(level, *np.median(found, axis=0), count((found[:, 2:] < found[:, :2]).all(axis=1)))


def ectopic(_):
    record = physiology.EctopicEcg()
    fit = op.recover(record.lead, 200, classes=2)
    row("error: normal; ectopic; ectopic share; beats in the right class")
    row(*record.errors(fit.signal), fit.shares[1], record.in_right_class(fit.locate(record.lead)))


def currents(_):
    record, signals = physiology.PatchClamp(), {}
    row("sweeps; correlation; events found; listed; variation; detected; shape error against all")
    for name, first, step in (("all", 0, 1), ("even", 0, 2), ("odd", 1, 2)):
        fit = op.recover(record.sweeps[first::step], 400, valid=record.valid)
        found, signals[name] = fit.locate(record.sweeps, valid=record.valid), fit.signal
        scores = (record.correlation(fit.signal), record.share_found(found), len(found))
        apart = variety.shape_error(fit.signal, signals["all"])
        row(name, *scores, fit.amplitude_cv, fit.detected, apart)


if __name__ == "__main__":
    real = [heartbeat, leads, ectopic, currents] if cases.DATA.exists() else []
    cases.run_sections([nuisances, amplitudes, gaps, classes, sizes, *real])
