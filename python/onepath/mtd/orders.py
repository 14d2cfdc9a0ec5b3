"""The choice of the noise model's order, by BIC."""

from dataclasses import replace

import numpy as np

from onepath.mtd.ascent import Ascent
from onepath.mtd.noise import Noise
from onepath.mtd.objective import Estimate
from onepath.mtd.passes import Passes
from onepath.mtd.residuals import residuals

HIGHEST_ORDER = 8
#: Each lag has a coefficient for each pair of channels.
_MOST_COEFFICIENTS = 2048


def affordable_order(passes: Passes, size: int) -> int:
    """The highest order to try. A missing sample costs as many more as the order."""
    present = passes.with_memory(0).observed
    for order in _orders_up_to(min(size, HIGHEST_ORDER))[:0:-1]:
        coefficients = order * len(passes.recording) ** 2
        if coefficients > _MOST_COEFFICIENTS:
            continue
        if passes.with_memory(order).observed >= max(present / 2, 20 * coefficients):
            return order
    return 0


def with_lowest_order(estimate: Estimate, *, passes: int, tolerance: float) -> Estimate:
    """Step down while BIC improves. A spare coefficient costs the signal accuracy."""
    price = estimate.model.noise.channels**2 * np.log(estimate.sums.observed) / 2
    allowance = _spurious_gain(estimate)
    while (order := estimate.model.noise.order) > 0:
        # An order that suffices with the signal held still does so once the signal adapts.
        lower = min(_best_noise(estimate).order, _orders_up_to(order)[-2])
        model = replace(estimate.model, noise=_residual_noises(estimate)[lower])
        ascent = Ascent(estimate.problem.at(model, estimate.prior), learn=False)
        trial = ascent.run(passes=passes, tolerance=tolerance)
        if trial.value + price * (order - lower) + allowance < estimate.value:
            break
        estimate = trial
    return estimate


def with_needed_order(estimate: Estimate) -> Estimate:
    """Step up if the residuals show colour that the noise model lacks, as more data may."""
    model, problem = estimate.model, estimate.problem
    highest = min(problem.passes.memory, model.size)
    if model.noise.order == highest:
        return estimate
    padded = replace(model, noise=model.noise.padded(highest))
    noise = _best_noise(problem.at(padded, estimate.prior))
    if noise.order <= model.noise.order:
        return estimate
    return problem.at(replace(model, noise=noise), estimate.prior)


def _spurious_gain(estimate: Estimate) -> float:
    """What a higher order may gain on white noise.

    The samples that follow a missing one serve only as the noise's past. They still tell where
    copies lie, which biases φ in proportion to their share.
    """
    passes = estimate.problem.passes
    held_back = 1 - passes.observed / passes.with_memory(0).observed
    gain = float(estimate.sums.log_likelihood) - passes.log_likelihood_of_noise
    return float(held_back**2 * max(gain, 0) + estimate.rounding)


def _best_noise(estimate: Estimate) -> Noise:
    count = float(estimate.sums.observed)
    return min(
        _residual_noises(estimate).values(),
        key=lambda noise: 2 * count * noise.log_volume + noise.phi.size * np.log(count),
    )


def _residual_noises(estimate: Estimate) -> dict[int, Noise]:
    products = residuals(estimate.sums, estimate.model.signal).products
    orders = _orders_up_to(estimate.model.noise.order)
    return {order: estimate.problem.passes.fitted_noise(products, order) for order in orders}


def _orders_up_to(highest: int) -> list[int]:
    return [*(order for order in (0, 1, 2, 4, 8, 16) if order < highest), highest]
