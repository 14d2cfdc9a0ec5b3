"""The loop that drives every fit: EM, accelerated by quasi-Newton corrections.

Where copies cannot be told from noise, an EM step covers a thousandth of the way or less. So the
loop keeps a matrix S for which (EM step) + S · (gradient) is Newton's step. S starts from the
scores of blocks of the data, and BFGS updates refine it (Jamshidian and Jennrich's QN2). A step
that fails is replaced by the EM step, which cannot.
"""

import math

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.information import newton_correction
from onepath.mtd.objective import Estimate

#: A corrected step may be at most this long, in the sense of ``Model.step_length``.
_TRUST = 0.3
#: Above this share of information, EM is quick enough for S to start from zero.
_EASY = 0.3
#: The prior is learned anew after these numbers of passes, and wherever the climb levels off.
_RENEWALS = (2, 5, 10, 20, 40)


class Ascent:
    """A climb that can be continued. `settled` tells whether it has reached a top."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate
        self.settled = False
        self._passes = 0
        self._renewals = list(_RENEWALS)
        self._forget()

    def run(self, *, passes: int, tolerance: float) -> Estimate:
        """Climb until less than `tolerance` nats seem left to gain, or `passes` are spent."""
        limit = self._passes + passes
        while self._passes < limit:
            level = self._remaining_gain() < tolerance
            if self._renewals and (level or self._passes >= self._renewals[0]):
                self._renewals.pop(0)
                self.estimate = self.estimate.with_learned_prior()
                level = self._remaining_gain() < tolerance
            if not self._seeded and (level or self._passes >= 2):
                self._seed()
                level = self._remaining_gain() < tolerance
            self.settled = level
            if level:
                break
            self._step()
        return self.estimate

    def _forget(self) -> None:
        self._correction = np.zeros((len(self.estimate.gradient),) * 2)
        self._stretch = 1.0
        self._plain = True
        self._seeded = self._trusted = False

    def _seed(self) -> None:
        self._seeded = True
        if self.estimate.sums.information_share < _EASY:
            correction = newton_correction(self.estimate)
            self._passes += 1
            if correction is not None:
                self._correction, self._plain, self._trusted = correction, False, True

    def _direction(self) -> Floats:
        return self.estimate.em_step + self._correction @ self.estimate.gradient

    def _remaining_gain(self) -> float:
        """Newton's step gains half its slope. EM's falls short of it by about the share."""
        estimate = self.estimate
        share = 1 if self._trusted else estimate.sums.information_share
        slopes = np.array([self._direction(), estimate.em_step / share]) @ estimate.gradient
        return float(slopes.max() / 2)

    def _step(self) -> None:
        before = self.estimate
        if self._direction() @ before.gradient <= 0 or (
            before.model.step_length(before.em_step) > _TRUST
        ):
            self._forget()
        step = self._stretch * self._direction()
        if not self._plain:
            step *= _TRUST / max(before.model.step_length(step), _TRUST)
        after = self._try(step)
        if not self._plain and after.value < before.value - before.rounding:
            step *= _best_fraction(step @ before.gradient, after.value - before.value)
            after = self._try(step)
            if after.value < before.value - before.rounding:
                self._forget()
                self._seeded = True
                return

        fall = before.gradient - after.gradient
        if step @ fall > 0.01 * (step @ before.gradient) > 0:
            predicted = before.em_step - after.em_step + self._correction @ fall
            self._correction += _bfgs_update(step, fall, predicted)
            self._stretch = 1.0
        else:  # the slope did not flatten, as on leaving a saddle
            self._stretch = min(3 * self._stretch, 1e4)
        self.estimate, self._plain = after, False

    def _try(self, step: Floats) -> Estimate:
        self._passes += 1
        return self.estimate.problem.at(self.estimate.model.moved(step), self.estimate.prior)


def _best_fraction(slope: float, change: float) -> float:
    """The peak of the parabola with this slope at 0 and this change at 1."""
    peak = slope / (2 * (slope - change))
    return min(max(peak, 0.05), 0.5) if math.isfinite(peak) else 0.05


def _bfgs_update(step: Floats, fall: Floats, predicted: Floats) -> Floats:
    """The change to an inverse Hessian that gave `predicted` for `fall`, but should give `step`."""
    curvature = step @ fall
    half = np.outer(step, (1 + fall @ predicted / curvature) / 2 * step - predicted)
    return (half + half.T) / curvature
