"""The log-posterior of a model, with its gradient and its EM step."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.linalg.lapack import dposv

from onepath._arguments import Floats
from onepath.mtd import gaps
from onepath.mtd.model import Known, Model, bounded_activity
from onepath.mtd.noise import Noise, recentred
from onepath.mtd.passes import Passes, Sums
from onepath.mtd.prior import Prior, learn_prior
from onepath.mtd.residuals import complete_information, residuals, score


@dataclass(frozen=True, eq=False)
class Problem:
    passes: Passes
    known: Known

    def at(self, model: Model, prior: Prior) -> "Estimate":
        """Costs one pass."""
        model = self.known.imposed_on(model)
        return Estimate(self, model, prior, self.passes.expect(model))

    @cached_property
    def baseline_precision(self) -> float:
        """Drift leaves the baseline undetermined; a prior as wide as the data keeps it there."""
        return self.passes.noise(0).sigma ** -2


@dataclass(frozen=True, eq=False)
class Estimate:
    """A model, and all that one pass tells about it."""

    problem: Problem
    model: Model
    prior: Prior
    sums: Sums

    @cached_property
    def value(self) -> float:
        centred = np.append(self.model.signal, self.model.baseline - self.problem.passes.mean)
        log_prior = self._empty_samples * np.log1p(-self.model.activity) - centred @ self._pull / 2
        return float(self.sums.log_likelihood + log_prior)

    @property
    def merit(self) -> float:
        """Compares estimates whose priors differ. The price of freedom is twice AIC's, since a fit
        to noise chooses its positions as well as its signal."""
        return float(self.sums.log_likelihood - 2 * self.prior.freedom)

    @property
    def rounding(self) -> float:
        """Differences in value below this are rounding."""
        return float(self.sums.observed * (2e-7 + 1e-15 / self.model.noise.sigma**2))

    @cached_property
    def noise_sd(self) -> float:
        """The standard deviation of what baseline and copies leave."""
        moments = residuals(self.sums, self.model.signal).products / self.sums.observed
        return float(
            np.sqrt(max(moments[0, 0] - moments[0, -1] ** 2, self.problem.passes.noise_floor**2))
        )

    @cached_property
    def score(self) -> Floats:
        return score(self.sums, self.model)

    @cached_property
    def information(self) -> Floats:
        return complete_information(self.sums, self.model)

    @cached_property
    def gradient(self) -> Floats:
        gradient = self.score.copy()
        gradient[: self.model.size + 1] -= self._pull
        gradient[self.model.size + 1] -= self._empty_samples * self.model.activity
        return gradient * self.problem.known.free(self.model)

    @cached_property
    def em_step(self) -> Floats:
        """The M-step: generalised least squares for signal and baseline, then the rest."""
        model, sums, known, size = self.model, self.sums, self.problem.known, self.model.size
        free = size + (known.baseline is None)
        linear = np.zeros(size + 1)
        curvature = self.with_prior(self.information)[:free, :free]
        _, solution, singular = dposv(curvature, self.gradient[:free])
        if not singular:
            linear[:free] = solution
        signal = model.signal + linear[:size]
        products = recentred(residuals(sums, signal).products, linear[size]) / sums.observed
        coverage = min(float(size * sums.copies / (sums.length + self._empty_samples)), 1)
        updated = Model(
            signal,
            model.baseline + linear[size],
            bounded_activity(gaps.activity_for(coverage, size)),
            Noise.fit(products, model.noise.order, self.problem.passes.noise_floor),
        )
        return known.imposed_on(updated).vector() - model.vector()

    def with_prior(self, information: Floats) -> Floats:
        """A matrix that starts with signal and baseline, plus their prior precision."""
        size, total = self.model.size, information.copy()
        total[:size, :size] += self.prior.precision
        total[size, size] += self.problem.baseline_precision
        return total

    def with_learned_prior(self, scores: Floats, *, local: bool = False) -> "Estimate":
        size = self.model.size
        # Scores at a fit miss one copy's worth of information: that copy's residual is zero.
        one_copy = fft.dctn(self.information[:size, :size], norm="ortho").diagonal()
        one_copy = one_copy * self.sums.information_share / max(float(self.sums.copies), 1)
        information = (fft.dct(scores[:, :size], norm="ortho") ** 2).sum(axis=0) + one_copy
        prior = learn_prior(self.model.signal, self.score[:size], information, local=local)
        doubt = prior.freedom * (1 - self.sums.information_share) / (2 * float(self.sums.copies))
        free_share = 1 - gaps.coverage_of(self.model.activity, size)
        return replace(self, prior=replace(prior, sparsity=min(doubt, 1) * free_share))

    @property
    def _empty_samples(self) -> float:
        return self.prior.sparsity * self.sums.length

    @cached_property
    def _pull(self) -> Floats:
        """Minus the gradient of the log-prior, for signal and baseline."""
        excess = self.model.baseline - self.problem.passes.mean
        return np.append(
            self.prior.precision @ self.model.signal, self.problem.baseline_precision * excess
        )
