"""Shift moves. The usual wrong optimum is the right waveform, shifted and cut off."""

from dataclasses import replace

import numpy as np

from onepath._arguments import Floats
from onepath.mtd import gaps
from onepath.mtd.ascent import converge
from onepath.mtd.objective import Estimate

#: In nats. A waveform with empty ends fits about as well at several shifts.
_LEAST_GAIN = 1.0
_MOST_MOVES = 12


def with_best_shift(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Slide the window along the waveform for as long as the evidence grows."""
    size = estimate.model.size
    for _ in range(_MOST_MOVES):
        extended = _extended(estimate)
        for begin in _promising_windows(estimate, extended):
            signal = extended[begin : begin + size]
            trial = estimate.problem.at(replace(estimate.model, signal=signal), estimate.prior)
            trial, _ = converge(trial, passes=passes, tolerance=tolerance)
            if trial.evidence > estimate.evidence + _LEAST_GAIN + estimate.rounding:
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
    before = sums.window[:size] / seen - gaps.expected_after(model.signal[::-1], model.activity)[::-1]
    after = sums.window[-size:] / seen - gaps.expected_after(model.signal, model.activity)
    # An EM step from zero goes only this share of the way.
    share = max(sums.information_share, 0.02) ** 0.5
    return np.concatenate((before / share, model.signal, after / share))


def _promising_windows(estimate: Estimate, extended: Floats) -> list[int]:
    """Where windows begin that could hold more energy, plain or whitened, than the present one."""
    size = estimate.model.size
    whitened = np.nan_to_num(estimate.model.noise.whiten(extended))
    begins = []
    for values in (extended, whitened):
        energy = values**2
        begins.append(int(np.convolve(energy, np.ones(size), "valid").argmax()))
    # The continuation is rough, so unit shifts get the benefit of the doubt.
    doubt = 2 / estimate.sums.information_share
    energy = extended**2
    if doubt * energy[size - 1] > energy[2 * size - 1]:
        begins.append(size - 1)
    if doubt * energy[2 * size] > energy[size]:
        begins.append(size + 1)
    return [begin for begin in dict.fromkeys(begins) if begin != size]
