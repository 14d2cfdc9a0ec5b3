"""How long a recording must be for a wanted error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, optimize

from onepath._arguments import Floats, Seed, core_seed, positive_number, thread_count, waveform
from onepath._blas import serial_blas
from onepath._traces import Trace
from onepath.mtd import gaps
from onepath.mtd.information import block_scores
from onepath.mtd.model import Known, Model
from onepath.mtd.moment_recovery import MomentProblem
from onepath.mtd.moment_search import Match, MomentSearch
from onepath.mtd.objective import Problem
from onepath.mtd.options import Options
from onepath.mtd.passes import Passes
from onepath.mtd.population import population_moments
from onepath.mtd.prior import Prior, learn_prior
from onepath.mtd.progress import Progress
from onepath.mtd.recording import Channels, Recording
from onepath.mtd.shift_moments import autocorrelations
from onepath.mtd.simulation import given_activity, simulate

#: From a length, the principal variances of the estimate.
Variances: TypeAlias = Callable[[float], Floats]

_LONGEST_PILOT = 1 << 25
_LARGEST_SIZE = 256
#: However clear the copies, the verdict needs this many of them, and from moments of samples.
_LEAST_COPIES, _LEAST_FOR_MOMENTS = 60, 16_384
#: Beyond this error a fit is no longer near the truth, where its information is measured.
_LARGEST_ERROR = 0.3


@dataclass(frozen=True)
class Plan:
    """The samples to record, the copies that they will hold, and the median error to expect."""

    length: int
    copies: int
    error: float


def plan(
    signal: ArrayLike,
    *,
    sigma: float,
    error: float,
    activity: float | None = None,
    coverage: float | None = None,
    method: Literal["likelihood", "moments"] = "likelihood",
    rng: Seed = 0,
    threads: int | None = None,
) -> Plan:
    """The length at which ``recover`` finds a waveform like `signal` with this relative `error`.

    The error is ‖x̂ − x‖ / ‖x‖, and the noise is white. The information in a sample is measured on a
    simulated pilot, whose length does not grow with `sigma`. The other arguments are as for
    ``simulate`` and ``recover``.

    >>> from onepath import mtd
    >>> 10**5 < mtd.plan([2, -1, 1, 3, -2], sigma=4, error=0.1, coverage=0.3).length < 10**6
    True
    """
    signal, sigma = waveform("signal", signal), positive_number("sigma", sigma)
    error, size = positive_number("error", error), len(signal)
    if not 1e-9 <= error <= _LARGEST_ERROR:
        raise ValueError(
            f"error must lie between 1e-9 and {_LARGEST_ERROR}, where fits are reliable"
        )
    if not 2 < size <= _LARGEST_SIZE or not signal.any():
        raise ValueError(f"the signal must have 3 to {_LARGEST_SIZE} samples, not all of them zero")
    if method not in ("likelihood", "moments"):
        raise ValueError(f"method must be 'likelihood' or 'moments', not {method!r}")
    activity = given_activity(activity, coverage, (size,))
    if activity in (0, 1):
        raise ValueError("the activity or coverage must lie strictly between 0 and 1")
    density = gaps.density(activity, size)
    if density * _LONGEST_PILOT < 500:
        raise ValueError(f"copies are too rare to plan for: {1 / density:,.0f} samples apart")
    length = min(int(max(1 << 21, 256 * size**2, 2000 / density)), _LONGEST_PILOT)
    norm = float(np.linalg.norm(signal))
    pilot = _Pilot(signal / norm, activity, length, core_seed(rng), thread_count(threads))
    sigma = max(sigma / norm, 1e-4 / math.sqrt(size))

    with serial_blas():
        if method == "moments":
            needed = _length_for(error, pilot.moments(sigma))
        else:
            needed = _length_for(error, pilot.likelihood(min(sigma, 1)))
        if method == "likelihood" and sigma > 1:
            # Rounding hides what the likelihood knows of copies this faint. But it knows less and
            # less that the moments do not, so its gain over them is made to fade as 1 / σ.
            gain = needed / _length_for(error, pilot.moments(1))
            needed = _length_for(error, pilot.moments(sigma)) * gain ** (1 / sigma)
    length = math.ceil(
        max(needed, _LEAST_COPIES / density, _LEAST_FOR_MOMENTS * (method == "moments"))
    )
    return Plan(length, round(length * density), error * math.sqrt(needed / length))


def _length_for(error: float, variances: Variances) -> float:
    def excess(log_length: float) -> float:
        parts = variances(math.exp(log_length))
        freedom = parts.sum() ** 2 / (parts @ parts)  # of the χ² that the squared error resembles
        return float(parts.sum() * (1 - 2 / (9 * freedom)) ** 3 - error**2)

    return 1.0 if excess(0) < 0 else math.exp(optimize.brentq(excess, 0, 300, xtol=0.01))


@dataclass(frozen=True, eq=False)
class _Pilot:
    """A simulated recording of a signal of norm 1."""

    signal: Floats
    activity: float
    length: int
    seed: int
    threads: int

    def likelihood(self, sigma: float) -> Variances:
        size, model = len(self.signal), Model.plain(self.signal, self.activity, sigma)
        passes = Passes(Channels([Recording((Trace(self._data(sigma)),), size)]), 0, self.threads)
        estimate = Problem(passes, Known()).at(model, Prior.vague(model))
        scores = block_scores(estimate, rows=max(1024, 8 * size)) / math.sqrt(self.length)
        # The inverse of an outer product of B scores in k dimensions is too large by B / (B − k).
        covariance = np.linalg.inv(scores.T @ scores) * (1 - scores.shape[1] / len(scores))
        information = np.linalg.inv(covariance[:size, :size])
        per_cosine = (fft.dct(scores[:, :size], norm="ortho") ** 2).sum(axis=0)

        def variances(length: float) -> Floats:
            prior = learn_prior(
                self.signal[None], np.zeros((1, size)), length * per_cosine[None], local=False
            )
            return np.asarray(1 / np.linalg.eigvalsh(length * information + prior.precision))

        return variances

    def moments(self, sigma: float) -> Variances:
        """From the pilot's scatter about the exact moments, since its own may be mostly noise."""
        size = len(self.signal)
        options = Options(size, "moments", None, None, "white", None, None)
        problem = MomentProblem(
            autocorrelations(self._data(sigma), size, threads=self.threads), options
        )
        exact = population_moments(self.signal, activity=self.activity, sigma=sigma)
        misfit = problem.misfit_of(exact._averages(None))
        point = misfit.point(self.signal / problem.scale, gaps.coverage_of(self.activity, size))
        _, inverse = MomentSearch(misfit, None, Progress(None)).polished(Match(0, point))
        moves = problem.scale * problem.signal_moves(misfit, point, inverse)
        principal = self.length * np.linalg.svd(moves, compute_uv=False) ** 2
        return lambda length: np.asarray(principal / length)

    def _data(self, sigma: float) -> NDArray[Any]:
        return simulate(
            self.signal,
            self.length,
            activity=self.activity,
            sigma=sigma,
            rng=self.seed,
            threads=self.threads,
        ).data
