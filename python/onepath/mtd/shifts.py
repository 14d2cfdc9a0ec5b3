"""Shift moves. The usual wrong optimum is the right waveform, shifted and cut off."""

from dataclasses import replace

import numpy as np

from onepath._arguments import Floats
from onepath.mtd import gaps
from onepath.mtd.ascent import Ascent
from onepath.mtd.objective import Estimate

#: In nats. A waveform with empty ends fits about as well at several shifts.
_LEAST_GAIN = 1.0
_MOST_MOVES = 12


def with_best_shift(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Slide the window along the waveform for as long as that fits better."""
    for _ in range(_MOST_MOVES):
        for signal in _promising_windows(estimate, _extended(estimate)):
            trial = estimate.problem.at(replace(estimate.model, signal=signal), estimate.prior)
            trial = Ascent(trial, learn=False).run(passes=passes, tolerance=tolerance)
            if trial.value > estimate.value + _LEAST_GAIN + estimate.rounding:
                estimate = trial
                break
        else:
            break
    return estimate


def _extended(estimate: Estimate) -> Floats:
    """The signal, continued for its own length to each side by what lies there unexplained."""
    model, size = estimate.model, estimate.model.size
    sums = estimate.problem.passes.expect(model, margin=size)
    seen = max(sums.cross[-1].mean(), 1e-300)
    before = (
        sums.window[:size] / seen - gaps.expected_after(model.signal[::-1], model.activity)[::-1]
    )
    after = sums.window[-size:] / seen - gaps.expected_after(model.signal, model.activity)
    return np.concatenate((before, model.signal, after))


def _promising_windows(estimate: Estimate, extended: Floats) -> list[Floats]:
    """Shifted signals that could hold more energy, plain or whitened, than the present one."""
    model, share, size = estimate.model, estimate.sums.information_share, estimate.model.size
    outside = np.ones(3 * size, bool)
    outside[size : 2 * size] = False
    # The continuation is one EM step from zero, which covers between `share` and all of the way.
    amplified = [np.where(outside, extended / share**power, extended) for power in (0, 0.5, 1)]
    begins = [_most_energetic(values, size) for values in amplified]
    begins.append(_most_energetic(np.nan_to_num(model.noise.whiten(amplified[1])), size))
    # Unit shifts get the benefit of the doubt.
    magnitude = np.abs(amplified[2])
    if 2 * magnitude[size - 1] > magnitude[2 * size - 1]:
        begins.append(size - 1)
    if 2 * magnitude[2 * size] > magnitude[size]:
        begins.append(size + 1)
    return [amplified[1][b : b + size] for b in dict.fromkeys(begins) if b != size]


def _most_energetic(values: Floats, size: int) -> int:
    return int(np.convolve(values**2, np.ones(size), "valid").argmax())
