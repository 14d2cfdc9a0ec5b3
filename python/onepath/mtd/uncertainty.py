"""Standard errors of the signal, from the spread of the scores of blocks of the recording."""

import numpy as np
from scipy import linalg

from onepath._arguments import Floats
from onepath.mtd.objective import Estimate
from onepath.mtd.residuals import score

#: The most numbers that the blocks' sums may hold together.
_MOST_SUMS = 1 << 21


def standard_errors(estimate: Estimate) -> Floats:
    """The larger of two estimates, each of which is too small in one kind of recording.

    The inverse of the scores' outer product counts what unknown positions cost, but trusts the
    model. The sandwich counts copies that differ from one another, but takes positions as known.
    """
    model, sums, size = estimate.model, estimate.sums, estimate.model.size
    free = np.flatnonzero(estimate.problem.known.free(model))
    blocks = min(max(16 * len(free), 1024), sums.length // (4 * size), _MOST_SUMS // sums.cross.size)
    blocks = max(blocks, 2)
    scores = score(estimate.problem.passes.expect(model, blocks=blocks), model)
    scores -= scores.mean(axis=0)
    outer = scores.T @ scores * blocks / (blocks - 1)

    known_positions = estimate.with_prior(estimate.information)[:size, :size]
    sandwich = (linalg.solve(known_positions, scores[:, :size].T, assume_a="pos") ** 2).sum(axis=1)

    # With few blocks the outer product is singular, and is blended with a matrix of known shape.
    trust = min(1.0, blocks / (4 * len(free)))
    shape = np.diag(outer.diagonal())
    complete = estimate.information[:size, :size]
    shape[:size, :size] = complete * min(1, outer[:size, :size].trace() / complete.trace())
    # The inverse of an outer product of B scores in k dimensions is too large by B / (B − k − 2).
    information = (trust * outer + (1 - trust) * shape) / (1 - trust * len(free) / blocks)
    precision = estimate.with_prior(information)[np.ix_(free, free)]
    unit = np.sqrt(precision.diagonal()) + 1e-150
    scaled = precision / np.outer(unit, unit) + 1e-12 * np.eye(len(free))
    inverse = np.linalg.inv(scaled).diagonal() / unit**2
    return np.asarray(np.sqrt(np.maximum(inverse[:size], sandwich)))
