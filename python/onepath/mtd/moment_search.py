"""The search for the least misfit of moments, from the bispectrum's start and from random ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from onepath._arguments import Floats
from onepath.mtd import bispectrum
from onepath.mtd.matching import Misfit
from onepath.mtd.progress import Progress

_COVERAGE_RANGE = (1e-5, 0.999)
_STARTING_COVERAGES = (0.25, 0.6, 0.05)
_STARTS_PER_ROUND, _ROUNDS = 6, 8
#: Iterations for every start, and for the best few.
_HEAT, _FINAL = 20, 300
_MOST_MOVES = 8


class Match(NamedTuple):
    value: float
    point: Floats


@dataclass(frozen=True, eq=False)
class MomentSearch:
    """The misfit is about 1 with no signal. `coverage` is None unless it is held fixed."""

    misfit: Misfit
    coverage: float | None
    progress: Progress

    def run(self, rng: np.random.Generator, *, enough: float, rounds: int = _ROUNDS) -> Match:
        """Try further starts until the misfit is below `enough`."""
        starts, best = self._starts(rng), Match(np.inf, np.empty(0))
        for _ in range(rounds):
            found = self._best_of(islice(starts, _STARTS_PER_ROUND))
            if found.value < 0.99 * best.value:
                best = self._with_best_shift(found)
            if best.value < enough:
                break
        return best

    def descend(self, point: Floats, iterations: int = _FINAL) -> Match:
        from scipy import optimize  # slow to import, and the default method does without

        self.progress.count_pass()
        logits = special.logit(_COVERAGE_RANGE if self.coverage is None else [self.coverage] * 2)
        bounds = np.full((2, len(point)), [[-np.inf], [np.inf]])
        bounds[:, -1] = logits
        found = optimize.minimize(
            self.misfit,
            point.clip(*bounds),
            method="L-BFGS-B",
            jac=True,
            bounds=optimize.Bounds(*bounds),
            options={"maxiter": iterations, "ftol": 1e-9, "gtol": 0, "maxcor": 20},
        )
        return Match(found.fun, found.x)

    def polished(self, match: Match) -> tuple[Match, Floats]:
        """After Newton's steps, with the inverse of the Hessian in the free coordinates."""
        free = len(match.point) - (self.coverage is not None)
        inverse = np.zeros((len(match.point),) * 2)
        hessian = self.misfit.hessian(match.point)[:free, :free]
        inverse[:free, :free] = np.linalg.pinv(hessian, rtol=1e-12, hermitian=True)
        for _ in range(5):
            step = inverse @ self.misfit(match.point)[1]
            if not (
                abs(step[-1]) < 1 and (value := self.misfit(match.point - step)[0]) < match.value
            ):
                break
            match = Match(value, match.point - step)
        return match, inverse

    def _best_of(self, starts: Iterable[Floats]) -> Match:
        heat = sorted((self.descend(start, _HEAT) for start in starts), key=_value)
        return min((self.descend(match.point) for match in heat[:2]), key=_value)

    def _with_best_shift(self, best: Match) -> Match:
        """The usual wrong optimum is the right signal, shifted and cut off."""
        for _ in range(_MOST_MOVES):
            signal, coverage = self.misfit.parameters(best.point)
            moves = (move for move in product((-1, 0, 1), repeat=signal.ndim) if any(move))
            shifted = (ndimage.shift(signal, move, order=0) for move in moves)
            found = self._best_of(self.misfit.point(values, coverage) for values in shifted)
            if not found.value < 0.999 * best.value - 1e-9:
                break
            best = found
        return best

    def _starts(self, rng: np.random.Generator) -> Iterator[Floats]:
        target, weights = self.misfit.target, self.misfit.weights
        lags, coverages = target.lags, [self.coverage] if self.coverage else _STARTING_COVERAGES
        cumulants = (target if self.misfit.central else target.central()).third
        while True:
            if weights.third.any():
                circular = bispectrum.invert(lags, cumulants * lags.area, rng)
                begin = bispectrum.most_energetic(circular, lags.size)
                window = np.roll(circular, np.negative(begin), range(circular.ndim))
                window = window[tuple(map(slice, lags.size))]
                yield from (np.append(window, special.logit(c)) for c in coverages[:2])
                length = float(np.linalg.norm(window))
            else:
                length = np.sqrt(lags.area) / 2
            for _ in range(2 * _STARTS_PER_ROUND):  # on a sphere, as in the paper
                direction = rng.standard_normal(lags.area)
                direction *= length / np.linalg.norm(direction)
                yield np.append(direction, special.logit(rng.choice(coverages)))


def _value(match: Match) -> float:
    return match.value
