"""Moves of the window. The usual wrong optimum is the right waveform, shifted and cut off."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from onepath._arguments import Floats
from onepath.mtd import gaps
from onepath.mtd.ascent import Ascent
from onepath.mtd.objective import Estimate
from onepath.mtd.placement import share_of_information
from onepath.mtd.prior import Prior

#: In nats. A waveform with empty ends fits about as well at several shifts.
_LEAST_GAIN = 1.0
#: Of the gain over noise alone. Real copies differ, and some move always gains a little.
_LEAST_SHARE = 5e-4
_MOST_MOVES = 12
#: Shorter windows are tried that keep all but these shares of the signal's energy.
_TRIMMED = (0.002, 0.01, 0.04)
#: A window is too short if more than this share of its energy lies beside it.
_MOST_OUTSIDE = 0.06


def with_best_shift(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Slide each class's window along its waveform for as long as that fits better."""
    for _ in range(_MOST_MOVES):
        bar = estimate.value + _LEAST_GAIN + estimate.rounding + _LEAST_SHARE * abs(estimate.gain)
        for signal in _shifted_signals(estimate):
            trial = estimate.problem.at(replace(estimate.model, signal=signal), estimate.prior)
            ascent = Ascent(trial, learn=False)
            if ascent.reaches(bar, passes=passes, tolerance=tolerance):
                estimate = ascent.estimate
                break
        else:
            break
    return estimate


def with_best_size(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Drop empty ends. They add noise, and keep copies further apart than they are."""

    def best_of(signals: Iterable[Floats]) -> Iterator[Estimate]:
        trials = (Ascent(_resized(estimate, signal)) for signal in signals)
        climbed = (trial.run(passes=passes, tolerance=tolerance) for trial in trials)
        bar = estimate.merit + _LEAST_GAIN + estimate.rounding
        return iter(sorted((each for each in climbed if each.merit > bar), key=lambda each: -each.merit))

    first, least = estimate, max(estimate.model.noise.order, 2)
    for _ in range(_MOST_MOVES):
        size, signal = estimate.model.size, estimate.model.signal
        energy = _energy(estimate, _averages(estimate)[..., size : 2 * size])
        most = 0.85 * size if estimate is first else size - 1 - size // 32
        windows = sorted({_shortest(energy, 1 - lost) for lost in _TRIMMED})
        trials = best_of(signal[..., b:e] for b, e in windows if least <= e - b <= most)
        if (trial := next(trials, None)) is None:
            break
        estimate = with_best_shift(trial, passes=passes, tolerance=tolerance)

    # A faint end may have gone with the empty ones.
    while (size := estimate.model.size) < first.model.size:
        around, more = extended(estimate), min(size // 16 + 1, first.model.size - size)
        trials = best_of(around[..., b : b + size + more] for b in (size - more, size))
        if (trial := next(trials, None)) is None:
            break
        estimate = trial
    if estimate.model.size == first.model.size:
        return first
    # In strongly coloured or loud noise, the likelihood does not miss what the eye would.
    energy, size = _energy(estimate, extended(estimate)), estimate.model.size
    reach = min(size, first.model.size - size) // 2 + 1
    beside = energy[size - reach : size].sum() + energy[2 * size : 2 * size + reach].sum()
    return estimate if beside < _TRIMMED[1] * energy[size : 2 * size].sum() else first


def needed_size(estimate: Estimate) -> int | None:
    """A size that would hold the waveform, if much of it lies outside the window."""
    model, size, around = estimate.model, estimate.model.size, _averages(estimate)
    outside = np.r_[:size, 2 * size : 3 * size]
    # Drift and bursts raise the whole surroundings, so they are measured from their far ends.
    far = np.r_[: size // 2 + 1, -(size // 2) - 1 : 0]
    around -= np.median(around[..., far], axis=-1, keepdims=True)
    chance = 2 * len(model.baseline) / (float(estimate.sums.copies) + 1e-9)
    energy = (_energy(estimate, around) - chance).clip(min=0)
    inside = energy[size : 2 * size].sum() + 10 * chance * size
    # Where a copy may be noise, so may its surroundings, and they average lower.
    share = share_of_information(model.clarity, float(estimate.sums.copies + 1) / estimate.sums.length)
    energy[outside] /= max(share, 0.3) ** 2
    if energy[outside].sum() < _MOST_OUTSIDE * inside + 2 * chance * size:
        return None
    begin, end = _shortest(energy, 0.99)
    wanted = min(max(int(1.3 * (end - begin)), 2 * size), 3 * size)
    if model.gaps.learned:  # there may be no room for more
        chances = model.gaps.probabilities(model.activity, wanted - size)
        wanted = size + int(np.searchsorted(np.cumsum(chances), 0.05))
    return wanted if wanted > 1.3 * size else None


def extended(estimate: Estimate) -> Floats:
    """The signal, continued for its own length to each side by what lies there unexplained."""
    around, size = _averages(estimate), estimate.model.size
    around[..., size : 2 * size] = estimate.model.signal
    return around


def _averages(estimate: Estimate) -> Floats:
    """The mean of the data at the copies and a size to each side, less their expected neighbours."""
    model, size = estimate.model, estimate.model.size
    sums = estimate.problem.passes.expect(model, margin=size)
    weights, squares = (
        sums.cross[-2:].reshape(2, len(model.signal), 1, -1).mean(axis=-1, keepdims=True)
    )
    neighbour = model.amplitudes.mean * np.tensordot(model.classes.values, model.signal, 1)
    starts = model.gaps.probabilities(model.activity, size)
    after = np.array([np.convolve(starts, channel)[:size] for channel in neighbour])
    before = np.array([np.convolve(starts[::-1], channel)[-size:] for channel in neighbour])
    neighbours = np.concatenate((before, 0 * after, after), axis=-1)
    return np.asarray((sums.window - weights * neighbours) / np.maximum(squares, 1e-300))


def _resized(estimate: Estimate, signal: Floats) -> Estimate:
    """With the same density of copies, at geometric gaps."""
    model, size = estimate.model, signal.shape[-1]
    coverage = min(size * gaps.density(model.activity, model.size), 0.9)
    model = replace(model, signal=signal, activity=gaps.activity_for(coverage, size))
    return estimate.problem.at(model, Prior.vague(model))


def _energy(estimate: Estimate, signal: Floats) -> Floats:
    """At each time, in noise variances, over the classes and channels."""
    squares = (signal / estimate.noise_sd[:, None]) ** 2
    return np.asarray(estimate.model.classes.values @ squares.sum(axis=1))


def _shortest(energy: Floats, share: float) -> tuple[int, int]:
    """The shortest window with this share of the energy."""
    totals = np.append(0, np.cumsum(energy))
    ends = np.searchsorted(totals, totals + share * totals[-1])
    begin = int(np.argmin(np.where(ends < len(totals), ends - np.arange(len(ends)), len(ends))))
    return begin, int(ends[begin])


def _shifted_signals(estimate: Estimate) -> Iterator[Floats]:
    for index, around in enumerate(extended(estimate)):
        for window in _promising_windows(estimate, around):
            signal = estimate.model.signal.copy()
            signal[index] = window
            yield signal


def _promising_windows(estimate: Estimate, around: Floats) -> list[Floats]:
    """Shifted signals that could hold more energy, plain or whitened, than the present one."""
    model, share, size = estimate.model, estimate.sums.information_share, estimate.model.size
    outside = np.ones(3 * size, bool)
    outside[size : 2 * size] = False
    # The continuation is one EM step from zero, which covers between `share` and all of the way.
    amplified = [np.where(outside, around / share**power, around) for power in (0, 0.5, 1)]
    forms = [values / estimate.noise_sd[:, None] for values in amplified]
    forms.append(np.nan_to_num(model.noise.whiten(amplified[1])))
    energies = [(form**2).sum(axis=0) for form in forms]
    begins = [int(np.convolve(energy, np.ones(size), "valid").argmax()) for energy in energies]
    # Unit shifts get the benefit of the doubt.
    if 4 * energies[2][size - 1] > energies[2][2 * size - 1]:
        begins.append(size - 1)
    if 4 * energies[2][2 * size] > energies[2][size]:
        begins.append(size + 1)
    return [amplified[1][:, b : b + size] for b in dict.fromkeys(begins) if b != size]
