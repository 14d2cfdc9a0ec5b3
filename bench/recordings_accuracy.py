"""Measures recovery on recordings as they are: ``python bench/recordings_accuracy.py [SECTION]``."""

import itertools

import numpy as np

import cases
import onepath as op
import physiology
import variety

SEEDS = range(12)


def recover(data, size=10, **options):
    return op.recover(data, size, threads=1, **options)


def runs(pool, trial, *arguments):
    return np.array(pool.starmap(trial, [(*arguments, seed) for seed in SEEDS]), float)


def _nuisance(name, seed):
    (truth,), data, *_ = variety.recording(seed)
    spoil = variety.NUISANCES.get(name, lambda _, data: data)
    return cases.error(recover(spoil(np.random.default_rng([seed, 1]), data)).signal, truth)


def nuisances(pool):
    print("| nuisance | median error | over that without it | largest ratio |")
    clean = runs(pool, _nuisance, None)
    for name in variety.NUISANCES:
        errors = runs(pool, _nuisance, name)
        print(f"| {name} | {np.median(errors):.4f} | {np.median(errors / clean):.2f} | {max(errors / clean):.2f} |", flush=True)


def _amplitudes(variation, sigma, seed):
    (truth,), data, positions, *_ = variety.recording(seed, sigma=sigma, variation=variation)
    fit, fixed = recover(data), recover(data, amplitudes="fixed")
    signals = (fit.signal, fixed.signal, variety.oracle(data, 10, positions))
    return *(variety.shape_error(each, truth) for each in signals), fit.amplitude_cv, fit.copies / len(positions)


def amplitudes(pool):
    print("| variation | σ | shape error | with one amplitude | oracle | over the oracle's | variation found | copies / true |")
    for variation, sigma in ((0.1, 0.3), (0.5, 0.3), (0.5, 1), (0.8, 1), (0.5, 2)):
        rows = runs(pool, _amplitudes, variation, sigma)
        ours, fixed, oracle, found, copies = np.median(rows, axis=0)
        ratio = np.median(rows[:, 0] / rows[:, 2])
        print(f"| {variation} | {sigma} | {ours:.4f} | {fixed:.4f} | {oracle:.4f} | {ratio:.2f} | {found:.2f} | {copies:.2f} |", flush=True)


def _gaps(law, seed):
    (truth,), data, positions, *_ = variety.recording(seed, sigma=2, gaps=law)
    fit, geometric = recover(data), recover(data, gaps="geometric")
    signals = (fit.signal, geometric.signal, variety.oracle(data, 10, positions))
    return *(cases.error(each, truth) for each in signals), fit.gap_law.learned


def gaps(pool):
    print("| gaps, σ = 2 | error | with geometric gaps | oracle | learned |")
    for law in variety.GAPS:
        rows = runs(pool, _gaps, law)
        errors = " | ".join(f"{each:.3f}" for each in np.median(rows[:, :3], axis=0))
        print(f"| {law} | {errors} | {rows[:, 3].sum():.0f} of {len(rows)} |", flush=True)


def _classes(shares, asked, size, sigma, seed):
    shapes, data, positions, labels, _ = variety.recording(seed, size=size, length=2**19, sigma=sigma, smooth=size > 16, shares=shares)
    fit = recover(data, size, classes=asked)
    if len(fit.shares) != len(shares):
        return np.nan, np.nan, np.nan
    errors = [min(cases.error(found, truth) for found in fit.signal) for truth in shapes]
    oracles = [cases.error(variety.oracle(data, size, positions[labels == k]), truth) for k, truth in enumerate(shapes)]
    return max(errors), max(oracles), np.abs(fit.shares - shares).max()


def classes(pool):
    print("| shares | asked for | size | σ | right count | worst class's error | oracle's | error of shares |")
    for row in (((0.5, 0.5), 2, 10, 1), ((0.9, 0.1), 2, 10, 0.5), ((0.5, 0.3, 0.2), 3, 16, 1), ((0.7, 0.3), 4, 40, 1), ((1,), 2, 10, 1)):
        rows = runs(pool, _classes, *row)
        medians = " | ".join(f"{each:.3f}" for each in np.nanmedian(rows, axis=0))
        print(f"| {' | '.join(map(str, row))} | {np.isfinite(rows[:, 0]).sum()} of {len(rows)} | {medians} |", flush=True)


def _size(size, smooth, coverage, seed):
    truth, simulation = cases.recording(seed, size=size, smooth=smooth, coverage=coverage)
    right, long, short = (recover(simulation.data, each) for each in (size, 2 * size, size // 2))
    central = min(np.linalg.norm(part - short.signal) / np.linalg.norm(part) for part in np.lib.stride_tricks.sliding_window_view(truth, size // 2))
    warned = [any("Try size" in warning for warning in fit.warnings) for fit in (short, right)]
    return *(variety.whole_error(fit.signal, truth) for fit in (right, long)), central, *warned


def sizes(pool):
    print("| size | smooth | coverage | error | at twice the size | of the part, at half | told to raise half | the right one |")
    for size, smooth, coverage in ((10, False, 0.345), (10, False, 0.05), (40, True, 0.345), (40, True, 0.05)):
        rows = runs(pool, _size, size, smooth, coverage)
        errors = " | ".join(f"{each:.4f}" for each in np.median(rows[:, :3], axis=0))
        print(f"| {size} | {smooth} | {coverage} | {errors} | {rows[:, 3].sum():.0f} of {len(rows)} | {rows[:, 4].sum():.0f} |", flush=True)


def _heartbeat(level, seed):
    record = physiology.Ecg()
    data = record.noisy(level, seed)
    fit = recover(data, 128)
    return record.error(fit.signal), record.f1(fit.locate(data, threads=1).centres), fit.copies, fit.detected


def heartbeat(pool):
    print("| noise / R peak | median error | largest | F1 | copies | detected |")
    for level in (0, 0.5, 1, 1.5):
        rows = runs(pool, _heartbeat, level) if level else np.array([_heartbeat(0, 0)])
        error, f1, copies, _ = np.median(rows, axis=0)
        print(f"| {level} | {error:.3f} | {rows[:, 0].max():.3f} | {f1:.4f} | {copies:.0f} | {rows[:, 3].sum():.0f} of {len(rows)} |", flush=True)


def _leads(level, seed):
    leads = [physiology.Ecg(lead) for lead in (0, 1)]
    data = [lead.noisy(level, [seed, index]) for index, lead in enumerate(leads)]
    alone = [recover(each, 128).signal for each in data]
    together = recover(np.array(data), 128, channel_axis=0).signal
    return [lead.error(signal) for signals in (alone, together) for lead, signal in zip(leads, signals, strict=True)]


def leads(pool):
    print("| noise / each R peak | alone: first lead | second | together: first | second | both lower |")
    for level in (0.5, 1, 1.5):
        rows = runs(pool, _leads, level)
        errors = " | ".join(f"{each:.3f}" for each in np.median(rows, axis=0))
        print(f"| {level} | {errors} | {(rows[:, 2:] < rows[:, :2]).all(axis=1).sum()} of {len(rows)} |", flush=True)


def ectopic(_):
    record = physiology.EctopicEcg()
    fit = op.recover(record.lead, 200, classes=2)
    right = record.in_right_class(fit.locate(record.lead))
    print(f"errors {np.round(record.errors(fit.signal), 3)}, shares {fit.shares.round(3)}, {right:.2%} in the right class")


def currents(_):
    record = physiology.PatchClamp()
    print(f"| sweeps | correlation | of {sum(map(len, record.events))} events found | listed | variation | detected |")
    signals = []
    for name, first, step in (("all", 0, 1), ("even", 0, 2), ("odd", 1, 2)):
        fit = op.recover(record.sweeps[first::step], 400, valid=record.valid)
        found = fit.locate(record.sweeps, valid=record.valid)
        print(f"| {name} | {record.correlation(fit.signal):.3f} | {record.share_found(found):.1%} | {len(found)} | {fit.amplitude_cv:.2f} | {fit.detected} |", flush=True)
        signals.append(fit.signal)
    for first, second in itertools.combinations(signals[1:], 2):
        print(f"odd against even: error {variety.shape_error(first, second):.3f}")


if __name__ == "__main__":
    real = [heartbeat, leads, ectopic, currents] if cases.DATA.exists() else []
    cases.run_sections([nuisances, amplitudes, gaps, classes, sizes, *real])
