"""What people do with β: choose a gap, count effective samples, and bound the error of a mean."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onepath._arguments import Floats, Integers


@dataclass(frozen=True)
class MixingTime:
    """The first lag at which β ≤ `level`.

    Attributes
    ----------
    lower, upper
        It lies between them. `upper` is the safe choice of gap, and None if no lag is sure to do.
    estimate
        The first lag whose estimate is at most `level`, or None.
    status
        "reached"; "not reached" within the lags tried; or "below what this sample resolves".
    """

    level: float
    lower: int
    upper: int | None
    estimate: int | None
    status: str

    def __float__(self) -> float:
        return math.inf if self.upper is None else float(self.upper)

    def __str__(self) -> str:
        if self.upper is None:
            return self.status + f" (at least {self.lower})" * (self.lower > 1)
        return str(self.upper) if self.lower == self.upper else f"{self.lower} to {self.upper}"


@dataclass(frozen=True)
class Decay:
    """β(m) ≈ eta · e^(−gamma · m), fitted to `lags` lags and raised to lie above their estimates.

    With fewer than two lags of sure dependence, it is the curve from β(0) = 1 to the upper bound at
    the next lag. Calling it gives its values.
    """

    eta: float
    gamma: float
    lags: int

    def __call__(self, lags: ArrayLike) -> Any:
        return np.minimum(self.eta * np.exp(-self.gamma * np.asarray(lags)), 1)


@dataclass(frozen=True)
class MeanInterval:
    """A confidence interval for a mean, and the assumption on which it rests."""

    mean: float
    lower: float
    upper: float
    level: float
    basis: str


@dataclass(frozen=True, eq=False)
class Curve:
    """Estimates at ascending lags, from `samples` samples in chains of about `length`."""

    lags: Integers
    beta: Floats
    lower: Floats
    upper: Floats
    dependent: NDArray[np.bool_]
    samples: int
    length: int

    @cached_property
    def run(self) -> int:
        """How many of the first lags show dependence."""
        return int(np.argmin(np.append(self.dependent, False)))

    @cached_property
    def sure(self) -> NDArray[np.bool_]:
        """Those lags, and later ones that stand out too far to be one of many chances."""
        return (np.arange(len(self.lags)) < self.run) | (self.lower > self.beta / 2)

    def mixing_time(self, level: float) -> MixingTime:
        # A seasonal β rises again, so a lag counts only if a whole season after it is quiet.
        excess = self.lower > level
        lower, season = int(self.lags[excess].max(initial=0)) + 1, self._season(excess)

        def first_quiet(values: Floats) -> int | None:
            loud = np.append(self.lags[values > level], self.lags[-1:] + 1)
            quiet_until = loud[np.searchsorted(loud, self.lags)]
            found = self.lags[(self.lags >= lower) & (quiet_until > self.lags + season)]
            return int(found[0]) if len(found) else None

        upper, estimate = first_quiet(self.upper), first_quiet(self.beta)
        # More lags would help if β is still there at the last one, or its interval is narrow.
        more_lags = len(self.lags) > 0 and (
            (estimate is None and self._unfinished) or self.upper[-1] - self.beta[-1] < level / 2
        )
        status = "not reached" if more_lags else "below what this sample resolves"
        return MixingTime(level, lower, upper, estimate, status if upper is None else "reached")

    def total(self) -> float:
        """Σ β(m) over all m ≥ 1."""
        # Each lag adds its noise, so go only twice as far as the first run.
        reach = 2 * self.lags[self.run - 1] if self.run else 0
        counted = between_lags(self.lags, np.where((self.lags <= reach) | self.sure, self.beta, 0))
        if not self._unfinished:
            return float(counted.sum())
        lately = counted[-max(self._season(self.sure), 1) :].mean()
        beyond = geometric_tail(self.decay().gamma, self.length - self.lags[-1])
        return float(counted.sum() + lately * beyond)

    def decay(self) -> Decay:
        sure = np.flatnonzero(self.sure)
        fitted, beta = sure, self.beta[sure]
        if self._season(self.sure):  # only the peaks that nothing later surpasses
            fitted = sure[beta >= np.maximum.accumulate(beta[::-1])[::-1]]
        if len(fitted) > 3:  # strong dependence fades faster at first
            fitted = fitted[len(fitted) // 2 :]
        if len(fitted) < 2:
            after = min(sure.max(initial=-1) + (not self._season(self.sure)), len(self.lags) - 1)
            gamma = -math.log(max(self.upper[after], 1e-300)) / int(self.lags[after])
        else:
            gamma = self._rate(fitted)
        above = (np.log(self.beta[sure]) + gamma * self.lags[sure]).max(initial=-np.inf)
        return Decay(
            math.exp(min(above if len(fitted) > 1 else max(above, 0), 700)), gamma, len(fitted)
        )

    @property
    def _unfinished(self) -> bool:
        """Whether the dependence may go on past the last lag."""
        sure = self.lags[self.sure]
        return len(sure) > 0 and bool(sure[-1] + self._season(self.sure) >= self.lags[-1])

    def _season(self, marked: NDArray[np.bool_]) -> int:
        """The longest step from one marked lag to the next that skips others; 0 if none does."""
        where = np.append(0, np.flatnonzero(marked) + 1)
        steps = np.diff(np.append(0, self.lags)[where])
        return int(steps[np.diff(where) > 1].max(initial=0))

    def _rate(self, which: NDArray[np.intp]) -> float:
        """The rate of decay, by least squares on logarithms. No point counts as better than 10%."""
        lags, beta = self.lags[which], self.beta[which]
        errors = (self.upper - self.lower)[which] / (4 * beta)
        weights = 1 / (errors**2 + 0.01)
        centred = lags - weights @ lags / weights.sum()
        slope = weights * centred / (weights @ centred**2)
        error = float(np.linalg.norm(slope * errors))
        # A slope that is lost in its error is no sign that the dependence lasts for ever.
        vague = error * np.ptp(lags) > 0.1
        return max(float(-slope @ np.log(beta)), error / 2 if vague else 0.0)

    def mean_margin(self, level: float, effective_size: float, decay: Decay) -> tuple[float, str]:
        """How far the mean of values in [0, 1] may be off: the smaller of two bounds."""
        risk = 1 - level
        chebyshev = 1 / (2 * math.sqrt(np.fmax(effective_size, 1) * risk))
        # Yu: with μ pairs of blocks of a samples, P(error > ε) ≤ 4e^(−2με²) + 2(μ − 1) β(a + 1).
        blocks = np.unique(np.geomspace(1, max(self.samples // 2, 1), 200).astype(int))
        pairs = self.samples // (2 * blocks)
        left = risk - 2 * (pairs - 1) * decay(blocks + 1)
        usable = (left > 0) & (pairs > 0)
        margins = np.sqrt(np.log(4 / left[usable]) / (2 * pairs[usable]))
        margins += 1 - (2 * pairs * blocks)[usable] / self.samples  # samples outside the blocks
        if margins.min(initial=np.inf) < chebyshev:
            return float(margins.min()), "Yu's inequality, on a fitted exponential decay of β"
        return chebyshev, "Chebyshev's inequality, on the effective size"


def between_lags(lags: Integers, values: Floats) -> Floats:
    """Values at every lag from 1 to the last, interpolated from 1 at lag 0."""
    return np.asarray(
        np.interp(np.arange(1, lags[-1] + 1), np.append(0, lags), np.append(1, values))
    )


def geometric_tail(rate: float, terms: int) -> float:
    """Σ e^(−rate · j) for j = 1 … terms."""
    terms = max(terms, 0)
    return -math.expm1(-rate * terms) / math.expm1(min(rate, 700)) if rate > 0 else terms


def autocorrelation_time(lags: Integers, correlations: Floats, length: int) -> float:
    """1 + 2 Σ ρ(m), while sums of neighbouring lags stay positive (Geyer's rule)."""
    rho = np.append(1, between_lags(lags, correlations))
    sums = rho[: len(rho) // 2 * 2].reshape(-1, 2).sum(axis=1)
    positive = int(np.argmin(np.append(sums > 0, False)))
    time = 2 * sums[:positive].sum() - 1
    last = 2 * positive - 1
    if positive == len(sums) and rho[last] > 0:
        time += 2 * rho[last] * geometric_tail(-math.log(min(rho[last], 1)) / last, length - last)
    return float(max(time, 1 / math.log10(max(length, 10))))
