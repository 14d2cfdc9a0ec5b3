"""Recovery from moments: what is matched, the noise's order, the errors and the verdict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from onepath import _core
from onepath._arguments import Floats, Size, spelled
from onepath._traces import Trace
from onepath.mtd import placement
from onepath.mtd.copies import Copies
from onepath.mtd.doubts import not_detected
from onepath.mtd.folds import Folds
from onepath.mtd.images.noise import HIGHEST_ORDER
from onepath.mtd.lags import Averages, lags_of
from onepath.mtd.matching import Misfit, Weights, equations
from onepath.mtd.moment_search import Match, MomentSearch
from onepath.mtd.noise import Noise, taps_of
from onepath.mtd.options import Options
from onepath.mtd.population import PopulationMoments
from onepath.mtd.progress import Progress
from onepath.mtd.result import Recovery
from onepath.mtd.tensors import MomentSource
from onepath.mtd.verdict import LEAST_TILES, Verdict, judge_folds, judge_without_hum

#: The paper's w₃.
_THIRD_WEIGHT = 3
#: The most products in one evaluation of the model: a waveform of 512 samples, or 18 × 18.
_MOST_PRODUCTS = 1 << 28
#: A misfit this many times what the folds' scatter explains is a sign of a wrong model.
_TOLERANCE = 4


def check_fit_is_affordable(size: Size) -> None:
    lags = lags_of(size)
    if 2 * lags.pair_count**2 * lags.area > _MOST_PRODUCTS:
        raise ValueError(
            f"a moment fit of size {spelled(size)} would match {lags.triple_count:,} moments in "
            f"{lags.area:,} unknowns, which is past its limit; use method='likelihood'"
        )


@dataclass(frozen=True, eq=False)
class MomentProblem:
    """Moments in units in which the data's variance is 1."""

    source: MomentSource
    options: Options

    @property
    def by_paper(self) -> bool:
        return self.options.method == "patch-moments"

    @property
    def raw(self) -> bool:
        """(42) needs the baseline and the noise. Central moments of order 3 need neither."""
        return self.by_paper and None not in (self.options.baseline, self.options.sigma)

    @cached_property
    def folds(self) -> Folds:
        return self.source._folds

    @cached_property
    def measured(self) -> Averages:
        """The noise stays in the second moments, and is in none of the third."""
        if self.raw:
            clean = self.source._averages(self.options.baseline, self._variance)
            found = replace(clean, second=clean.with_noise(self._variance).second)
        elif len(self.folds) and not self.by_paper:
            found = self.folds.cumulants()
        else:
            found = self.source._averages(None)
        return replace(found, second=np.nan_to_num(found.second), third=np.nan_to_num(found.third))

    @cached_property
    def scale(self) -> float:
        variance = self.measured.central().second[0]
        if not variance > (1e-14 * self.measured.mean[0]) ** 2:
            raise ValueError("the data is constant")
        return math.sqrt(variance)

    @cached_property
    def misfit(self) -> Misfit:
        return self.misfit_of(self.measured)

    def misfit_of(self, moments: Averages) -> Misfit:
        target, variance = self._standardised(moments), self._variance / self.scale**2
        signal_part = replace(target, second=target.with_noise(-variance).second)
        weights = self._paper_weights(signal_part) if self.by_paper else self._plain_weights()
        unit = float(weights.norm(signal_part))
        if not unit > 1e-200:
            raise ValueError(
                "the moments are exactly those of noise alone, so there is nothing to fit"
            )
        weights = Weights(weights.first / unit, weights.second / unit, weights.third / unit)
        return Misfit(Copies(target.lags), target, weights, not self.raw, variance)

    @cached_property
    def deviations(self) -> Averages:
        """For each fold, its part in the target's error."""
        folds, averages = self.folds, self.folds.averages
        if self.raw:
            own = averages.about(self.options.baseline or 0.0).with_noise(-self._variance)
        own = self._standardised(own if self.raw else averages.central())
        mean = folds.mean_of(own)
        shares = folds.counts / np.maximum(folds.counts.sum(axis=0), 1)
        shares *= math.sqrt(len(folds) / max(len(folds) - 1, 1))
        pairs = ((own.first, mean.first), (own.second, mean.second), (own.third, mean.third))
        return Averages(own.lags, own.level, *((a - b) * shares[:, : len(b)] for a, b in pairs))

    @cached_property
    def scatter(self) -> float:
        """The misfit that the true signal would have."""
        return float(self.misfit.weights.norm(self.deviations).sum())

    def stderr(self, misfit: Misfit, point: Floats, inverse_hessian: Floats) -> Floats:
        if len(self.folds) >= 4 and self.options.order == 3:
            return np.asarray(
                np.linalg.norm(self.signal_moves(misfit, point, inverse_hessian), axis=0)
            )
        exact = isinstance(self.source, PopulationMoments) and self.options.order == 3
        return np.full(self.source.size, 0.0 if exact else np.nan)

    def signal_moves(self, misfit: Misfit, point: Floats, inverse_hessian: Floats) -> Floats:
        """How far each fold's part in the error moves the best signal, to first order."""
        (signal, coverage), target, parts = misfit.parameters(point), misfit.target, self.deviations
        slope, small, steps = misfit(point)[1], 1e-3, []
        for first, second, third in zip(parts.first, parts.second, parts.third, strict=True):
            moved = replace(
                target,
                first=target.first + small * first,
                second=target.second + small * second,
                third=target.third + small * third,
            )
            steps.append(
                inverse_hessian @ (replace(misfit, target=moved)(point)[1] - slope) / small
            )
        products, logits = np.array(steps)[:, :-1], np.array(steps)[:, -1:]
        moves = products / np.cbrt(coverage) - logits * (1 - coverage) / 3 * signal.ravel()
        return np.asarray(moves.reshape(-1, *signal.shape))

    def verdict(self) -> Verdict:
        if self.options.order == 2:
            return Verdict()
        if isinstance(self.source, PopulationMoments):
            return Verdict(float(not self.measured.central().third.any()), LEAST_TILES)
        return judge_folds(self.folds)

    def _standardised(self, moments: Averages) -> Averages:
        baseline, scale = self.options.baseline, self.scale
        first = (moments.mean - (self.measured.mean if baseline is None else baseline)) / scale
        second, third = moments.second / scale**2, moments.third / scale**3
        return Averages(moments.lags, 0 * first, first, second, third)

    @property
    def _variance(self) -> float:
        """The noise's, or 0 if it is unknown."""
        return (self.options.sigma or 0.0) ** 2

    def _paper_weights(self, target: Averages) -> Weights:
        second, third = (weights.copy() for weights in target.lags.multiplicities)
        second[0] *= self.options.sigma is not None
        second /= second @ target.second**2 + 1e-300
        third *= _THIRD_WEIGHT * (self.options.order == 3) / (third @ target.third**2 + 1e-300)
        return Weights(
            0.0 if self.raw or self.options.baseline is None else second.max(), second, third
        )

    def _plain_weights(self) -> Weights:
        """The reciprocals of the variances that white Gaussian noise gives."""
        lags = self.measured.lags
        counts = self.folds.counts.sum(axis=0) if len(self.folds) else np.ones(lags.triple_count)
        second, third = counts[: lags.pair_count].copy(), counts / np.where(lags.repeats, 2, 1)
        second[0] *= (self.options.sigma is not None) / 2
        third[0] *= (lags.area < 3) / 3  # skewed noise would enter here
        return Weights(counts[0] * (self.options.baseline is not None), second, third)


def recover_from_moments(
    source: MomentSource,
    options: Options,
    start: Floats | None,
    rng: np.random.Generator,
    progress: Progress,
    *,
    traces: Sequence[Trace] = (),
) -> Recovery:
    """`traces` is the data behind the moments, if it is at hand."""
    problem, size = MomentProblem(source, options), source.size
    coverage = None if options.activity is None else placement.coverage_of(options.activity, size)
    verdict, scale = problem.verdict(), problem.scale
    if verdict.detected and traces and len(size) == 1:
        verdict = judge_without_hum(traces, problem.folds.lags) or verdict
    progress.begin("matching", up_to=0.95)
    searches = [
        MomentSearch(replace(problem.misfit, noise_order=order), coverage, progress)
        for order in _noise_orders(problem)
    ]
    enough = max(2 * problem.scatter, 1e-7)
    if start is not None:
        points = [problem.misfit.point(start / scale, coverage or 0.2)]
    else:
        found = [searches[0].run(rng, enough=enough, rounds=2 if len(searches) > 1 else 8)]
        if len(searches) > 1 and found[0].value > enough:
            found.append(searches[-1].run(rng, enough=enough))
        points = [match.point for match in found]
    search, match = _simplest_adequate(problem, searches, points)
    match, inverse_hessian = search.polished(match)

    misfit = search.misfit
    signal, coverage = misfit.parameters(match.point)
    covariance = misfit.noise_covariance(match.point)
    noise_sd = math.sqrt(max(covariance[0], 1e-10))
    lags, taps = problem.measured.lags, taps_of(misfit.noise_order, len(size))
    near = np.vstack((np.zeros(len(size), int), taps))
    products = np.append(covariance, 0)[lags.pair_at[lags.wrapped(near - near[:, None])]]
    noise = Noise.fit(products, len(taps), floor=1e-5)
    samples, stderr = source.samples, problem.stderr(misfit, match.point, inverse_hessian)
    return Recovery(
        signal=scale * signal,
        stderr=scale * stderr,
        detected=verdict.detected,
        pvalue=verdict.pvalue,
        copies=coverage * samples / signal.size,
        coverage=coverage,
        activity=options.activity or placement.activity_for(coverage, size),
        baseline=float(problem.measured.mean[0] - scale * coverage * signal.mean())
        if options.baseline is None
        else options.baseline,
        noise_sd=scale * noise_sd if options.sigma is None else options.sigma,
        noise_ar=noise.phi[0],
        innovation_sd=scale * noise.sigma.item(),
        template=scale * signal,
        log_likelihood=math.nan,
        samples=samples,
        missing=sum(trace.samples.size for trace in traces) - samples if traces else 0,
        warnings=tuple(
            _doubts(problem, verdict, match, float(np.linalg.norm(stderr) / np.linalg.norm(signal)))
        ),
        options=options,
    )


def _noise_orders(problem: MomentProblem) -> list[int]:
    """An order must leave some second moments over, or nothing would fix the signal's scale."""
    lags, order = problem.measured.lags, problem.options.noise_order
    highest = _core.max_noise_order if len(lags.size) == 1 else HIGHEST_ORDER
    spare = [
        p
        for p in range(highest + 1)
        if p == 0 or len(equations(lags, p)[1]) > 2 * len(taps_of(p, len(lags.size)))
    ]
    if order and order not in spare:
        raise ValueError(f"moments of this size can tell a noise order of at most {spare[-1]}")
    if problem.by_paper or order is not None:
        return [order or 0]
    return [p for p in ((0, 1, 2, 4, 8) if len(lags.size) == 1 else (0, 1, 2)) if p in spare]


def _simplest_adequate(
    problem: MomentProblem, searches: list[MomentSearch], points: list[Floats]
) -> tuple[MomentSearch, Match]:
    """The lowest noise order that fits as well as any, but for the second moments' own scatter."""
    matches = [
        min(map(search.descend, points), key=lambda match: match.value) for search in searches
    ]
    scatter = (problem.deviations.second**2 @ problem.misfit.weights.second).sum()
    allowed = min(match.value for match in matches) + _TOLERANCE * scatter + 1e-7
    return next(pair for pair in zip(searches, matches, strict=True) if pair[1].value <= allowed)


def _doubts(problem: MomentProblem, verdict: Verdict, match: Match, spread: float) -> Iterator[str]:
    if problem.options.order == 2:
        yield "Second moments do not determine a signal: this is one of many that fit them."
    elif verdict.too_little:
        yield "There is too little data, for this size, to test the signal from its moments."
    elif not verdict.detected:
        yield from not_detected(verdict, "signal")
    elif match.value > _TOLERANCE * problem.scatter + 0.002:
        yield (
            "The moments fit worse than their scatter explains: the size may be wrong, or the "
            "noise or the gaps unlike the model's. Try method='likelihood'."
        )
    elif spread > 0.3:
        yield "The moments leave the signal poorly determined. Try method='likelihood'."
