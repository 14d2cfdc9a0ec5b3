"""The laws of what differs between copies: the gap before one, its class and its amplitude.

Each is a set of shares with a Dirichlet prior, so one EM step and one gradient serve all three.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from onepath._arguments import Floats, Integers

#: Each step of the kernel costs more for each bin, and its halo grows with the last one's start.
_BINS, LONGEST_GAP = 20, 5400
#: The amplitudes' Gaussians sit at these normal quantiles of a gamma law, and overlap this much.
_NODES, _WIDTH = np.array([-1.8, -0.9, 0, 0.9, 1.8, 2.9]), 0.5
SPREAD_RANGE = (0.01, 1.0)


@dataclass(frozen=True, eq=False)
class Shares:
    """Chances that sum to 1. The prior counts as `prior` observations of each."""

    values: Floats = field(default_factory=lambda: np.ones(1))
    prior: Floats = field(default_factory=lambda: np.ones(1))

    def __len__(self) -> int:
        """Of its coordinates, which are the logarithms. A single share has none."""
        return len(self.values) * (len(self.values) > 1)

    @property
    def log_prior(self) -> float:
        return float(self.prior @ np.log(self.values * self.prior.sum() / self.prior))

    def moved(self, step: Floats) -> "Shares":
        if not step.any():
            return self
        values = self.values * np.exp(np.maximum(step - step.max(), -30)) + 1e-12
        return replace(self, values=values / values.sum())

    def score(self, counts: Floats) -> Floats:
        excess: Floats = counts - counts.sum(axis=-1, keepdims=True) * self.values
        return excess[..., : len(self)]

    def information(self, counts: Floats) -> Floats:
        return counts + self.prior

    def em_step(self, counts: Floats) -> Floats:
        total = counts + self.prior
        return np.asarray(np.log(total / (total.sum() * self.values))[: len(self)])


@dataclass(frozen=True, eq=False)
class Gaps:
    """Bins of gaps, each from its entry of `firsts` on. Within one, the law is geometric."""

    firsts: Integers = field(default_factory=lambda: np.zeros(1, np.int64))
    shares: Shares = field(default_factory=Shares)

    @property
    def learned(self) -> bool:
        return len(self.firsts) > 1

    def probabilities(self, activity: float, count: int) -> Floats:
        """Of the gaps 0 … count − 1."""
        gaps, decay = np.arange(count), math.log1p(-activity)
        bins = np.searchsorted(self.firsts, gaps, "right") - 1
        within = -np.expm1(decay * np.diff(self.firsts, append=np.inf))
        heights = activity * self.shares.values / within
        return np.asarray(heights[bins] * np.exp(decay * (gaps - self.firsts[bins])))

    def mean(self, activity: float) -> float:
        last = int(self.firsts[-1])
        tail = self.shares.values[-1] * (last + 1 / activity - 1)
        return float(self.probabilities(activity, last) @ np.arange(last) + tail)

    def rebinned(self, activity: float, mean: float, copies: float) -> tuple["Gaps", float]:
        """About the same law in bins that suit it, and an activity for its tail.

        `mean` is the mean gap that the data has, which the tail has to make up.
        """
        chances = self.probabilities(activity, int(min(3 * mean + _BINS, LONGEST_GAP)))
        last = min(len(chances), int(1.3 * np.searchsorted(np.cumsum(chances), 0.96)) + 4)
        return Gaps.resembling(chances[:last], mean, copies)

    @classmethod
    def resembling(cls, chances: Floats, mean: float, copies: float) -> tuple["Gaps", float]:
        """Bins are narrow where gaps are common, and not too wide anywhere."""
        last, gaps = len(chances), np.arange(len(chances))
        measures = np.array([chances, np.sqrt(chances), 1 / (gaps + 8)]) + 1e-300
        measure = np.cumsum((0.45, 0.45, 0.1) / measures.sum(axis=1) @ measures)
        bins = int(np.clip(math.sqrt(copies), 6, _BINS))
        firsts = np.unique([0, *np.searchsorted(measure, np.arange(1, bins) / bins) + 1, last])
        rest = max(1 - float(chances.sum()), 1e-3)
        excess = max(float(mean - chances @ gaps) / rest - last, last / 4) if rest > 0.04 else last
        activity = 1 / (1 + excess)
        # However strict a rhythm, a copy that breaks it must stay possible.
        broad = -np.diff(np.exp(-firsts / (mean + 1)), append=0) + 1e-3
        prior = broad / broad.sum() * (2 + copies / 200)
        counts = copies * np.append(np.add.reduceat(chances, firsts[:-1]), rest) + prior
        return cls(firsts, Shares(counts / counts.sum(), prior)), activity


@dataclass(frozen=True, eq=False)
class Amplitudes:
    """A mixture of Gaussians. With the prior's shares it is near a gamma law of mean 1 whose
    coefficient of variation is `spread`; other shares give it other shapes."""

    spread: float = 0.0
    shares: Shares = field(default_factory=Shares)
    given: Floats | None = None  #: a `table` to take as it is, where the law is not fitted

    @classmethod
    def varying(cls, spread: float, copies: float) -> "Amplitudes":
        shares = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
        return cls(spread, Shares(shares, shares * (10 + math.sqrt(copies))))

    @cached_property
    def table(self) -> Floats:
        """Each Gaussian's mean, variance and share."""
        if self.given is not None:
            return self.given
        root = 1 + self.spread * self._nodes / 3
        return np.transpose([root**3, (_WIDTH * self.spread * root**2) ** 2, self.shares.values])

    @property
    def mean(self) -> float:
        return float(self.table[:, 0] @ self.table[:, 2])

    @property
    def variation(self) -> float:
        """The standard deviation over the mean."""
        means, variances, shares = self.table.T
        return math.sqrt(((means - self.mean) ** 2 + variances) @ shares) / self.mean

    def __len__(self) -> int:
        """Of its coordinates: ln `spread`, and those of the shares."""
        return (self.spread > 0) + len(self.shares)

    def moved(self, step: Floats) -> "Amplitudes":
        if not step.any():
            return self
        spread = float(np.clip(self.spread * math.exp(step[0]), *SPREAD_RANGE))
        return Amplitudes(spread, self.shares.moved(step[1:]))

    def score(self, variants: Floats) -> Floats:
        """From ``Sums.variants``, summed over the classes."""
        spread = (variants[..., 1:] * self._slopes).sum(axis=(-2, -1))[..., None]
        return np.concatenate((spread, self.shares.score(variants[..., 0])), axis=-1)

    def spread_information(self, counts: Floats, energy: float) -> float:
        """On ln `spread`, if it were known which Gaussian each copy of this energy comes from."""
        variances = self.table[:, 1] + 1 / max(energy, 1e-300)
        by_mean, by_variance = self._slopes.T
        return float(counts @ (by_mean**2 / variances + (by_variance / variances) ** 2 / 2) + 1)

    @property
    def _nodes(self) -> Floats:
        return _NODES if len(self.shares) else np.zeros(1)

    @property
    def _slopes(self) -> Floats:
        """Of the means and the variances, along ln `spread`."""
        root = 1 + self.spread * self._nodes / 3
        return np.asarray(self.table[:, :2] * (np.outer(1 - 1 / root, (3, 4)) + np.array([0, 2])))
