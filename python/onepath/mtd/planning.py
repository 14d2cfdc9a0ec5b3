"""How long a recording must be for a wanted error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, optimize

from onepath._arguments import Floats, Seed, positive_number, thread_count, waveform
from onepath._blas import serial_blas
from onepath._traces import Trace
from onepath.mtd import gaps
from onepath.mtd.information import block_scores
from onepath.mtd.model import Known, Model
from onepath.mtd.moment_recovery import MomentProblem, check_fit_is_affordable
from onepath.mtd.moment_search import Match, MomentSearch
from onepath.mtd.noise import Noise
from onepath.mtd.objective import Problem
from onepath.mtd.options import Options
from onepath.mtd.passes import Passes
from onepath.mtd.population import population_moments
from onepath.mtd.prior import Prior, learn_prior
from onepath.mtd.progress import Progress
from onepath.mtd.recording import Recording
from onepath.mtd.shift_moments import autocorrelations
from onepath.mtd.simulation import given_activity, simulate

_LONGEST_PILOT = 1 << 25
_LARGEST_SIZE = 512
#: The verdict needs about this many copies, however clear they are.
_LEAST_COPIES = 60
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
    if error > _LARGEST_ERROR:
        raise ValueError(f"error must be at most {_LARGEST_ERROR}: beyond that a fit is unreliable")
    if not 2 < size <= _LARGEST_SIZE or not signal.any():
        raise ValueError(f"the signal must have 3 to {_LARGEST_SIZE} samples, not all of them zero")
    if method not in _VARIANCES:
        raise ValueError(f"method must be 'likelihood' or 'moments', not {method!r}")
    activity = positive_number("activity", given_activity(activity, coverage, (size,)), below=1)
    density = gaps.density(activity, size)
    pilot = int(max(1 << 21, 256 * size**2, 2000 / density))
    if density * _LONGEST_PILOT < 500:
        raise ValueError(f"copies are too rare to plan for: {1 / density:,.0f} samples apart")
    pilot, threads = min(pilot, _LONGEST_PILOT), thread_count(threads)

    unit = math.hypot(sigma, np.abs(signal).max())
    model = Model(signal / unit, 0.0, activity, Noise(np.empty(0), max(sigma / unit, 1e-4)))
    data = simulate(
        model.signal, pilot, activity=activity, sigma=model.noise.sigma, rng=rng, threads=threads
    ).data
    with serial_blas():
        variances = _VARIANCES[method](np.asarray(data, float), model, threads)

        def median_error(length: float) -> float:
            parts = variances(length / pilot)
            freedom = parts.sum() ** 2 / (
                parts @ parts
            )  # of the χ² that the squared error resembles
            return math.sqrt(
                parts.sum() * (1 - 2 / (9 * freedom)) ** 3 / (model.signal @ model.signal)
            )

        length = _LEAST_COPIES / density
        if median_error(length) > error:
            length = math.exp(
                optimize.brentq(
                    lambda power: median_error(math.exp(power)) - error,
                    math.log(length),
                    200,
                    xtol=0.01,
                )
            )
        return Plan(math.ceil(length), round(length * density), median_error(length))


def _likelihood_variances(data: Floats, model: Model, threads: int) -> Callable[[float], Floats]:
    """For a multiple of the pilot's length, the principal variances of the estimate."""
    passes, size = Passes(Recording((Trace(data),), model.size), 0, threads), model.size
    estimate = Problem(passes, Known()).at(model, Prior.vague(size))
    scores = block_scores(estimate, rows=max(1024, 8 * size))
    inflation = len(scores) / (len(scores) - scores.shape[1])
    covariance = np.linalg.inv(scores.T @ scores)[:size, :size] / inflation
    per_cosine = (fft.dct(scores[:, :size], norm="ortho") ** 2).sum(axis=0)

    def variances(multiple: float) -> Floats:
        prior = learn_prior(model.signal, np.zeros(size), multiple * per_cosine, local=False)
        return 1 / np.linalg.eigvalsh(multiple * np.linalg.inv(covariance) + prior.precision)

    return variances


def _moment_variances(data: Floats, model: Model, threads: int) -> Callable[[float], Floats]:
    """The same from the pilot's scatter, about the exact moments: its own may be mostly noise."""
    check_fit_is_affordable((model.size,))
    options = Options(model.size, "moments", None, None, "white", None, None)
    pilot = MomentProblem(autocorrelations(data, model.size, threads=threads), options)
    exact = population_moments(model.signal, activity=model.activity, sigma=model.noise.sigma)
    misfit = pilot.misfit_of(exact._averages(None))
    point = misfit.point(model.signal / pilot.scale, gaps.coverage_of(model.activity, model.size))
    _, inverse = MomentSearch(misfit, None, Progress(None)).polished(Match(0, point))
    moves = pilot.scale * pilot.signal_moves(misfit, point, inverse)
    principal = np.linalg.svd(moves, compute_uv=False) ** 2
    return lambda multiple: np.asarray(principal / multiple)


_VARIANCES = {"likelihood": _likelihood_variances, "moments": _moment_variances}
