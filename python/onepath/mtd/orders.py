"""The choice of the noise model's order, by BIC."""

from dataclasses import replace

import numpy as np

from onepath.mtd.ascent import Ascent
from onepath.mtd.noise import Noise
from onepath.mtd.objective import Estimate
from onepath.mtd.passes import Passes
from onepath.mtd.recording import Recording
from onepath.mtd.residuals import residuals

HIGHEST_ORDER = 8


def affordable_order(recording: Recording, size: int, threads: int) -> int:
    """The highest order to try. A missing sample costs as many more as the order."""
    present = Passes(recording, 0, threads).observed
    for order in _orders_up_to(min(size, HIGHEST_ORDER))[:0:-1]:
        if Passes(recording, order, threads).observed >= max(present / 2, 20 * order):
            return order
    return 0


def with_lowest_order(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Step down while the merit grows. A spare coefficient costs the signal accuracy."""
    for order in _orders_up_to(estimate.model.noise.order)[-2::-1]:
        noise = _residual_noises(estimate)[order]
        trial = estimate.problem.at(replace(estimate.model, noise=noise), estimate.prior)
        trial = Ascent(trial).run(passes=passes, tolerance=tolerance)
        if trial.merit < estimate.merit - estimate.rounding:
            break
        estimate = trial
    return estimate


def with_needed_order(estimate: Estimate) -> Estimate:
    """Step up if the residuals show colour that the noise model lacks, as more data may."""
    model, problem = estimate.model, estimate.problem
    if model.noise.order == problem.passes.memory:
        return estimate
    padded = replace(model, noise=model.noise.padded(problem.passes.memory))
    observed = float(estimate.sums.observed)
    noise = min(
        _residual_noises(problem.at(padded, estimate.prior)).values(),
        key=lambda noise: 2 * observed * np.log(noise.sigma) + noise.order * np.log(observed),
    )
    if noise.order <= model.noise.order:
        return estimate
    return problem.at(replace(model, noise=noise), estimate.prior)


def _residual_noises(estimate: Estimate) -> dict[int, Noise]:
    products = residuals(estimate.sums, estimate.model.signal).products / estimate.sums.observed
    orders = _orders_up_to(estimate.model.noise.order)
    return {order: Noise.fit(products, order) for order in orders}


def _orders_up_to(highest: int) -> list[int]:
    return [*(order for order in (0, 1, 2, 4, 8, 16) if order < highest), highest]
