"""What the data tells about a model when positions are unknown, from the scores of its blocks."""

import numpy as np
from scipy import fft, linalg

from onepath._arguments import Floats
from onepath.mtd.objective import Estimate
from onepath.mtd.residuals import residuals, score

#: The most numbers that the blocks' sums may hold together.
_MOST_SUMS = 1 << 21
#: A prior that was learned from the same data is too sure of itself, so errors count it less.
_PRIOR_TRUST = 0.1


def standard_errors(estimate: Estimate, scores: Floats) -> Floats:
    """The larger of two estimates for the signal, each too small in one kind of recording.

    The inverse of the scores' outer product counts what unknown positions cost, but trusts the
    model. The sandwich counts copies that differ from one another, but takes positions as known.
    """
    size = estimate.model.size
    known_positions = estimate.with_prior(estimate.information)[:size, :size]
    sandwich = (linalg.solve(known_positions, scores[:, :size].T, assume_a="pos") ** 2).sum(axis=1)

    # With few blocks the outer product is singular, and is blended with a matrix of known shape.
    rows, count = scores.shape
    trust = min(1.0, rows / (4 * count))
    outer = scores.T @ scores
    complete = estimate.information[:size, :size]
    # The noise floor is assumed and not real, so the scores do not show it.
    outer[:size, :size] += (
        complete * (estimate.problem.passes.noise_floor / estimate.model.noise.sigma) ** 2
    )
    shape = np.diag(outer.diagonal())
    shape[:size, :size] = complete * min(1, outer[:size, :size].trace() / complete.trace())
    # The inverse of an outer product of B scores in k dimensions is too large by B / (B − k).
    information = (trust * outer + (1 - trust) * shape) / (1 - trust * count / rows)
    free = np.flatnonzero(estimate.problem.known.free(estimate.model))
    precision = estimate.with_prior(information)
    precision[:size, :size] -= (1 - _PRIOR_TRUST) * estimate.prior.precision
    precision = precision[np.ix_(free, free)]
    unit = np.sqrt(precision.diagonal()) + 1e-150
    scaled = precision / np.outer(unit, unit) + 1e-12 * np.eye(len(free))
    inverse = np.linalg.inv(scaled).diagonal()[:size] / unit[:size] ** 2
    return np.asarray(np.sqrt(np.maximum(inverse, sandwich)))


def newton_correction(estimate: Estimate, scores: Floats) -> Floats | None:
    """The inverse of the observed information less that of the complete information.

    Times the gradient, it is what Newton's step adds to EM's. None if the data is too short.
    """
    model, sums, size = estimate.model, estimate.sums, estimate.model.size
    rows, count = scores.shape
    if rows < 3 * count:
        return None
    past = residuals(sums, model.signal).products[1:-1, 1:-1] / model.noise.sigma**2
    complete = linalg.block_diag(estimate.information, sums.copies + 1, 2 * sums.observed, past)
    observed = estimate.with_prior(scores.T @ scores)
    observed[size + 1, size + 1] += 1  # a step should not change the activity many times over
    free = np.ix_(*[np.flatnonzero(estimate.problem.known.free(model))] * 2)
    try:
        shares, directions = linalg.eigh(observed[free], estimate.with_prior(complete)[free])
    except linalg.LinAlgError:
        return None
    correction = np.zeros((count, count))
    correction[free] = directions * (1 / shares.clip(1e-5, 1) - 1) @ directions.T
    return correction


def block_scores(estimate: Estimate, *, rows: int) -> Floats:
    """Up to this many independent rows, whose outer products add up to the score's variance.

    A copy astride two blocks adds to one score what it takes from the next, which would swamp the
    weak directions. That noise alternates, so only the slow cosines along the blocks are kept.
    """
    model, sums = estimate.model, estimate.sums
    blocks = max(min(5 * rows, sums.length // (4 * model.size), _MOST_SUMS // sums.cross.size), 2)
    scores = score(estimate.problem.passes.expect(model, blocks=blocks), model)
    rows = min(rows, blocks - 1)
    return np.asarray(fft.dct(scores, axis=0, norm="ortho")[1 : rows + 1] * np.sqrt(blocks / rows))
