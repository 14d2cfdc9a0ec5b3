"""How far the model's moments lie from the data's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from onepath._arguments import Floats, Integers
from onepath.mtd import placement
from onepath.mtd.copies import Copies
from onepath.mtd.lags import Averages, Lags
from onepath.mtd.noise import taps_of

_STEP = 1e-5


class Weights(NamedTuple):
    """Of the squared differences."""

    first: float
    second: Floats
    third: Floats

    def norm(self, moments: Averages) -> Floats:
        lower = self.first * moments.first[..., 0] ** 2 + moments.second**2 @ self.second
        return np.asarray(lower + moments.third**2 @ self.third)


@dataclass(frozen=True, eq=False)
class Misfit:
    """A weighted sum of squares, as a function of the point (signal · ∛coverage, logit coverage).

    The third moments fix that product far better than either factor.
    """

    copies: Copies
    target: Averages  #: `first` is measured from the baseline; the others as `central` says
    weights: Weights
    central: bool
    variance: float  #: the noise's; its weight, the first of the second moments', is 0 if unknown
    noise_order: int = 0

    def parameters(self, point: Floats) -> tuple[Floats, float]:
        """The signal and the coverage."""
        coverage = float(special.expit(point[-1]))
        return point[:-1].reshape(self.target.lags.size) / np.cbrt(coverage), coverage

    def point(self, signal: Floats, coverage: float) -> Floats:
        return np.append(signal * np.cbrt(coverage), special.logit(coverage))

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        lags, weights = self.target.lags, self.weights
        signal, coverage = self.parameters(point)
        evaluation = self.copies.evaluate(signal, coverage / lags.area, self._neighbours(coverage))
        left = self._left_by(evaluation.moments)
        unexplained, taps, phi = self._unpredicted(left.second)
        value = float(weights.norm(replace(left, second=unexplained)))

        first, third = -2 * weights.first * left.first, -2 * weights.third * left.third
        second = -2 * weights.second * unexplained
        if self.noise_order:
            second -= np.bincount(taps.ravel(), np.outer(second, phi).ravel(), len(second) + 1)[:-1]
        if self.central:
            mean, sides = (
                evaluation.moments.first,
                evaluation.moments.second[lags.sides].sum(axis=0),
            )
            first += third @ (6 * mean**2 - sides) - 2 * mean * second.sum()
            second -= mean * np.bincount(lags.sides.ravel(), np.tile(third, 3))
        to_signal, to_density, to_neighbours = evaluation.pulled_back(
            replace(left, first=first, second=second, third=third)
        )
        more, fewer = (self._neighbours(special.expit(point[-1] + s)) for s in (_STEP, -_STEP))
        to_logit = to_neighbours @ (more - fewer).ravel() / (2 * _STEP)
        to_logit += (1 - coverage) * (to_density - to_signal @ signal.ravel() / 3)
        return value, np.append(to_signal / np.cbrt(coverage), to_logit)

    def hessian(self, point: Floats) -> Floats:
        step = _STEP * np.append(np.full(len(point) - 1, np.abs(point[:-1]).max() + 1e-9), 10)
        slope = self(point)[1]
        rows = np.array([self(moved)[1] - slope for moved in point + np.diag(step)]) / step[:, None]
        return np.asarray((rows + rows.T) / 2)

    def noise_covariance(self, point: Floats) -> Floats:
        """What the copies leave of the second moments."""
        signal, coverage = self.parameters(point)
        model = self.copies.evaluate(signal, coverage / signal.size, self._neighbours(coverage))
        return self._left_by(model.moments).second

    def _left_by(self, model: Averages) -> Averages:
        target, shaped = self.target, model.central() if self.central else model
        differences = (target.second - shaped.second, target.third - shaped.third)
        return Averages(target.lags, target.level, target.first - model.first, *differences)

    def _neighbours(self, coverage: float) -> Floats:
        return placement.neighbours(coverage, self.target.lags.size)

    def _unpredicted(self, covariance: Floats) -> tuple[Floats, Integers, Floats]:
        """What the Yule-Walker equations of the best noise leave, and that noise's coefficients.

        With colour they get a free constant too, which is all that slow drift adds.
        """
        left, (taps, usable) = covariance.copy(), self._equations
        phi: NDArray[Any] = np.empty(0)
        left[0] -= self.variance
        if self.noise_order:
            design = np.pad(covariance[taps[usable]], ((0, 0), (0, 1)), constant_values=1)
            root = np.sqrt(self.weights.second[usable])
            phi = np.linalg.lstsq(design * root[:, None], root * covariance[usable])[0]
            left[1:] = 0
            left[usable] = covariance[usable] - design @ phi
        return left, taps, phi[:-1]

    @cached_property
    def _equations(self) -> tuple[Integers, Integers]:
        return equations(self.target.lags, self.noise_order)


def equations(lags: Lags, noise_order: int) -> tuple[Integers, Integers]:
    """For each lag, the pairs that predict it; and the lags for which all of those exist."""
    earlier = lags.pairs[:, None] - taps_of(noise_order, len(lags.size))
    usable = (np.abs(earlier) < lags.size).all(axis=(1, 2)) & lags.pairs.any(axis=1)
    taps = np.where(usable[:, None], lags.pair_at[lags.wrapped(earlier)], lags.pair_count)
    return taps, np.flatnonzero(usable)
