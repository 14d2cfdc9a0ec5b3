"""The model's moments as a function of the signal, with their gradient."""

from dataclasses import dataclass

import numpy as np

from onepath._arguments import Floats, Integers
from onepath.mtd.lags import Averages, Lags


class Copies:
    """The moments of copies of x, with r anchors a sample, and P(t) at a distance t from each.

    With F = P ∗ x the mean of a copy's neighbours, and C(a, b) = Σ_u x[u] x[u+a] (x/3 + F)[u+b]:

        m1 = r Σ x,   m2(a) = r Σ_u x[u] (x + F)[u+a],   m3(a, b) = r [C(a,b) + C(b,a) + C(b−a,−a)]

    That leaves out triples in three different copies, of which there are none in 1-D.
    """

    def __init__(self, lags: Lags) -> None:
        self.lags, size = lags, np.array(lags.size)

        def points(shape: Integers) -> Integers:
            return np.indices(tuple(shape)).reshape(len(size), -1).T

        def flat(places: Integers, shape: Integers) -> Integers:
            return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(places, -1, 0)), tuple(shape)))

        own, padded = points(size), 3 * size - 2
        #: Into a copy with a margin of size − 1 around it: each of its samples, at each lag.
        self.shifted = flat(points(2 * size - 1)[:, None] + own, padded)
        self.padded_length = int(padded.prod())
        #: Into P: from each sample of a neighbour to each of the padded copy.
        self.distances = flat(points(padded)[:, None] - own + size - 1, 4 * size - 3)
        # The lags run from −(size − 1) in the order of the pairs, so 0 is in the middle.
        a, b, between = lags.sides
        zero, width = lags.pair_count - 1, 2 * lags.pair_count - 1
        self.terms = np.stack(
            (a * width + zero + b, b * width + zero + a, between * width + zero - a)
        )

    def evaluate(self, signal: Floats, density: float, neighbours: Floats) -> "Evaluation":
        zero, x = self.lags.pair_count - 1, signal.ravel()
        spread = neighbours.ravel()[self.distances]
        padded = np.zeros(self.padded_length)
        padded[self.shifted[zero]] = x
        own, mixed = padded[self.shifted[zero:]], (padded / 3 + spread @ x)[self.shifted]
        second = (mixed[zero:] + 2 / 3 * own) @ x
        third = ((own * x) @ mixed.T).ravel()[self.terms].sum(axis=0)
        first = x.sum(keepdims=True)
        moments = Averages(
            self.lags, np.zeros(1), density * first, density * second, density * third
        )
        return Evaluation(self, moments, x, density, spread, own, mixed)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The moments, and what their derivatives need."""

    copies: Copies
    moments: Averages
    x: Floats
    density: float
    spread: Floats
    own: Floats
    mixed: Floats

    def pulled_back(self, slopes: Averages) -> tuple[Floats, float, Floats]:
        """From a function's gradient in the moments, that in x, in ln r and in P."""
        copies, x, moments = self.copies, self.x, self.moments
        zero, length = copies.lags.pair_count - 1, copies.padded_length
        table = np.bincount(
            copies.terms.ravel(), np.tile(slopes.third, 3), len(self.own) * len(self.mixed)
        ).reshape(len(self.own), -1)
        to_products, to_mixed = table @ self.mixed, table.T @ (self.own * x)
        to_second = np.outer(slopes.second, x)
        to_mixed[zero:] += to_second
        to_own = to_products * x + 2 / 3 * to_second
        to_field = np.bincount(copies.shifted.ravel(), to_mixed.ravel(), length)
        to_padded = (
            np.bincount(copies.shifted[zero:].ravel(), to_own.ravel(), length) + to_field / 3
        )
        to_signal = (
            slopes.first
            + slopes.second @ (self.mixed[zero:] + 2 / 3 * self.own)
            + (to_products * self.own).sum(axis=0)
            + to_padded[copies.shifted[zero]]
            + to_field @ self.spread
        )
        to_neighbours = np.bincount(copies.distances.ravel(), np.outer(to_field, x).ravel())
        to_density = (
            slopes.first @ moments.first
            + slopes.second @ moments.second
            + slopes.third @ moments.third
        )
        return (
            self.density * to_signal,
            float(to_density),
            self.density * to_neighbours.astype(float),
        )
