"""The witness estimator in its plainest form, for one complete chain: a baseline for the real one.

It has a fixed grid, dense Gaussian blurs and exact singular vectors.
"""

import numpy as np
from scipy.special import ndtr, ndtri

BLOCKS = 10


def _excess(counts, repeats):
    return counts - np.outer(counts.sum(1), counts.sum(0)) / counts.sum() - np.diag(repeats)


def _scores(excess, mass, categorical):
    """For each candidate, from coarse to fine, a table that is positive on its set."""
    if categorical:
        yield (2 * np.eye(len(mass)) - 1) * np.trace(excess)
        left, values, right = np.linalg.svd(excess / np.sqrt(np.outer(mass, mass)))
        yield from (left[:, :k] * values[:k] @ right[:k] for k in (1, 2, 3, 4, 6, 8))
    else:
        z = ndtri(mass.cumsum() - mass / 2)
        for bandwidth in 2.0 ** np.arange(1, -6, -1):
            blur = np.exp(-(((z - z[:, None]) / bandwidth) ** 2) / 2)
            yield blur @ excess @ blur
    yield excess


def estimate(x, lag, categorical=False):
    """β, and the ends of its interval."""
    n, pairs = len(x), len(x) - lag
    _, value, seen = np.unique(x, return_inverse=True, return_counts=True)
    if categorical:
        cell_of = np.where(seen < 5, -1, np.arange(len(seen)))
    else:
        rank = (seen.cumsum() - seen / 2) / n
        cell_of = ((64 if n < 30_000 else 128) * ndtr(ndtri(rank) / np.sqrt(2))).astype(int)
    cell_of = np.unique(cell_of, return_inverse=True)[1]
    cell, size = cell_of[value], cell_of.max() + 1
    mass = np.bincount(cell) / n

    first = BLOCKS * np.arange(pairs) // pairs * size + cell[:-lag]
    counts = np.bincount(first * size + cell[lag:], minlength=BLOCKS * size**2) / pairs
    counts = counts.reshape(BLOCKS, size, size)
    share = counts.sum(axis=(1, 2))
    equal = np.bincount(first, value[:-lag] == value[lag:], BLOCKS * size).reshape(BLOCKS, size)
    chance = np.bincount(cell_of, seen * (seen - 1.0)) / (n * (n - 1))
    repeats = (equal / pairs - np.outer(share, chance)) * (np.bincount(cell_of) > 1)

    total, atoms = counts.sum(0), repeats.sum(1)
    rows, columns = total.sum(1), total.sum(0)
    tests = [
        c - np.outer(c.sum(1) - w * rows, columns) - np.outer(rows, c.sum(0)) - np.diag(e)
        for c, w, e in zip(counts, share, repeats, strict=True)
    ]

    def sets(table, equal):
        return np.array(list(_scores(_excess(table, equal), mass, categorical))) > 1e-13

    whole = sets(total, repeats.sum(0))
    own = [sets(total - c, repeats.sum(0) - e) for c, e in zip(counts, repeats, strict=True)]
    held = np.einsum("bcij,bij->cb", own, tests) + atoms * (atoms.sum() > atoms)
    inside = np.einsum("cij,bij->cb", whole, tests) + atoms * (atoms.sum() > 0)
    product = whole @ mass @ mass
    spreads = [BLOCKS * values.var(axis=1, ddof=1) for values in (held, inside)]
    margin = 2.2622 * np.sqrt(np.max([*spreads, product * (1 - product) / pairs], axis=0))
    low, high = held.sum(1), inside.sum(1)
    best = (low - (high - low) / 2).argmax()
    finer = -1 if categorical else min(best + 1, len(low) - 1)
    beta = np.sqrt(max(low[best], 0) * max(high[best], 0))
    upper = (high + margin)[[best, finer]].max()
    return beta, np.clip(low[best] - 1.25 * margin[best], 0, beta), np.clip(upper, beta, 1)
