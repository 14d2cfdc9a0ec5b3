"""The distinct moments of a stationary process, within a window of one or two dimensions."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import permutations

import numpy as np

from onepath import _core
from onepath._arguments import Floats, Integers, Size


@dataclass(frozen=True, eq=False)
class Lags:
    """Pairs (0, b) and triples (0, a, b) with 0 ≤ a ≤ b, in the order of the core's sums."""

    size: Size

    @property
    def area(self) -> int:
        return math.prod(self.size)

    @property
    def rectangle(self) -> Size:
        return (1, *self.size)[-2:]

    @property
    def circle(self) -> Size:
        """On a circle of this shape, no two lags coincide."""
        return tuple(2 * extent for extent in self.size)

    @cached_property
    def pair_count(self) -> int:
        return (math.prod(2 * extent - 1 for extent in self.size) + 1) // 2

    @cached_property
    def triple_count(self) -> int:
        ordered = math.prod(3 * extent * (extent - 1) + 1 for extent in self.size)
        return (ordered + 6 * self.pair_count - 1) // 6

    @cached_property
    def triples(self) -> Integers:
        """(triple, a or b, axis)"""
        return _core.triple_lags(self.rectangle)[..., -len(self.size) :]

    @property
    def pairs(self) -> Integers:
        return self.triples[: self.pair_count, 1]

    def wrapped(self, lags: Integers) -> Integers:
        """The flat index on the circle of each lag, whose last axis has its coordinates."""
        return np.asarray(
            np.ravel_multi_index(tuple(np.moveaxis(lags, -1, 0)), self.circle, "wrap")
        )

    @cached_property
    def pair_at(self) -> Integers:
        """By wrapped lag of either sign, the pair's index; past the last if there is none."""
        table = np.full(math.prod(self.circle), self.pair_count)
        table[self.wrapped(self.pairs)] = table[self.wrapped(-self.pairs)] = range(self.pair_count)
        return table

    @cached_property
    def triple_at(self) -> Integers:
        """The same for triples, by two wrapped lags."""
        table = np.full((math.prod(self.circle),) * 2, self.triple_count)
        a, b = self.triples.swapaxes(0, 1)
        for origin, first, second in permutations((0 * a, a, b)):
            table[self.wrapped(first - origin), self.wrapped(second - origin)] = np.arange(len(a))
        return table

    @cached_property
    def sides(self) -> Integers:
        """The pairs a, b and b − a of each triple, in three rows."""
        a, b = self.triples.swapaxes(0, 1)
        return self.pair_at[self.wrapped(np.stack((a, b, b - a)))]

    @cached_property
    def repeats(self) -> Integers:
        """How many of each triple's sides are zero: 0, 1 or 3."""
        return np.asarray((self.sides == 0).sum(axis=0))

    @cached_property
    def differences(self) -> Integers:
        """The wrapped lag from each sample of a patch to each other."""
        points = np.indices(self.size).reshape(len(self.size), -1).T
        return self.wrapped(points - points[:, None])

    @cached_property
    def multiplicities(self) -> tuple[Floats, Floats]:
        """How many entries of a patch's tensor each pair and each triple stands for."""
        spans = np.maximum(self.triples.max(axis=1), 0) - np.minimum(self.triples.min(axis=1), 0)
        places = np.prod(self.size - spans, axis=1, dtype=float)
        orders = np.array([6, 3, 0, 1])[self.repeats]
        return (places * np.minimum(orders, 2))[: self.pair_count], places * orders


@lru_cache(maxsize=8)
def lags_of(size: Size) -> Lags:
    return Lags(size)


@dataclass(frozen=True, eq=False)
class Averages:
    """The means of products of z − level. All four may have a leading axis, such as the fold's.

    `level` and `first` have a last axis of length 1.
    """

    lags: Lags
    level: Floats
    first: Floats
    second: Floats
    third: Floats

    @property
    def mean(self) -> Floats:
        return self.level + self.first

    def about(self, level: float | Floats) -> "Averages":
        shift, first = self.level - level, self.first
        sides = self.second[..., self.lags.sides].sum(axis=-2)
        third = self.third + shift * (sides + shift * (3 * first + shift))
        second = self.second + shift * (2 * first + shift)
        return Averages(self.lags, level + 0 * shift, first + shift, second, third)

    def central(self) -> "Averages":
        return self.about(self.mean)

    def with_noise(self, variance: float) -> "Averages":
        """White Gaussian noise added, or taken out if the variance is negative."""
        second = self.second + variance * (np.arange(self.lags.pair_count) == 0)
        third = self.third + variance * self.first * self.lags.repeats
        return Averages(self.lags, self.level, self.first, second, third)

    def tensor(self, order: int) -> Floats:
        """The moment of a patch, whose entries depend only on the differences of their indices."""
        lags = self.lags
        if order == 1:
            return np.repeat(self.first, lags.area)
        if order == 2:
            return self.second[lags.pair_at[lags.differences]]
        tensor = np.empty((lags.area,) * 3)
        for plane, row in zip(tensor, lags.differences, strict=True):
            plane[:] = self.third[lags.triple_at[np.ix_(row, row)]]
        return tensor
