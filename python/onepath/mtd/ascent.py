"""The loop that drives every fit: EM, accelerated by quasi-Newton corrections.

Where copies cannot be told from noise, an EM step covers a hundredth of the way or less. BFGS
updates learn the matrix S for which (EM step) + S · (gradient) is Newton's step (Jamshidian and
Jennrich's QN2). A step that fails is replaced by the EM step, which cannot.
"""

import math

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.objective import Estimate

#: A step may be at most this long, in the sense of ``Model.step_length``.
_TRUST = 0.5


def ascend(estimate: Estimate, *, passes: int, tolerance: float) -> tuple[Estimate, bool]:
    """Climb under a fixed prior, until less than `tolerance` nats seem left to gain.

    Also returns whether that happened within `passes`.
    """
    problem, prior = estimate.problem, estimate.prior
    correction = np.zeros((len(estimate.gradient),) * 2)
    corrected = False
    stretch = 1.0
    while passes > 0:
        em_step, gradient = estimate.em_step, estimate.gradient
        direction = em_step + correction @ gradient
        slope = direction @ gradient
        # Newton's step gains half its slope. The EM step falls short of it by about this share.
        if max(slope, em_step @ gradient / estimate.sums.information_share) / 2 < tolerance:
            return estimate, True
        if slope <= 0 or estimate.model.step_length(em_step) > _TRUST:
            correction[:], corrected, stretch, direction = 0, False, 1.0, em_step
        plain = not corrected and stretch == 1
        step = stretch * direction
        if not plain:
            step *= min(1, _TRUST / estimate.model.step_length(step))

        trial = problem.at(estimate.model.moved(step), prior)
        passes -= 1
        if not plain and trial.value < estimate.value - estimate.rounding:
            step *= _best_fraction(step @ gradient, trial.value - estimate.value)
            trial = problem.at(estimate.model.moved(step), prior)
            passes -= 1
            if trial.value < estimate.value - estimate.rounding:
                correction[:], corrected, stretch = 0, False, 1.0
                continue

        fall = gradient - trial.gradient
        if step @ fall > 0.01 * (step @ gradient) > 0:
            correction += _bfgs_update(step, fall, em_step - trial.em_step + correction @ fall)
            corrected, stretch = True, 1.0
        else:  # the slope did not flatten, as on leaving a saddle
            stretch = min(3 * stretch, 1e4)
        estimate = trial
    return estimate, False


def converge(estimate: Estimate, *, passes: int, tolerance: float) -> tuple[Estimate, bool]:
    """Climb, and learn the prior on the way. The prior is renewed ever less often."""
    settled = False
    for rounds in range(6):
        budget = min(passes, 6 << rounds)
        before = estimate.with_learned_prior()
        estimate, settled = ascend(before, passes=budget, tolerance=tolerance)
        passes -= budget
        if passes <= 0 or (settled and estimate.value - before.value < max(tolerance, 0.5)):
            break
    return estimate.with_learned_prior(), settled


def _best_fraction(slope: float, change: float) -> float:
    """The peak of the parabola with this slope at 0 and this change at 1."""
    peak = slope / (2 * (slope - change))
    return min(max(peak, 0.05), 0.5) if math.isfinite(peak) else 0.05


def _bfgs_update(step: Floats, fall: Floats, predicted: Floats) -> Floats:
    """The change to an inverse Hessian that gave `predicted` for `fall`, but should give `step`."""
    curvature = step @ fall
    half = np.outer(step, (1 + fall @ predicted / curvature) / 2 * step - predicted)
    return (half + half.T) / curvature
