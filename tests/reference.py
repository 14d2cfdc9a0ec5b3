"""Slow, plain definitions that the fast paths are tested against."""

from itertools import pairwise

import numpy as np
from scipy.special import logsumexp


def placements(length, size):
    """Every set of starts at which copies fit in `length` samples without overlapping."""

    def onward(first):
        yield ()
        for start in range(first, length - size + 1):
            for rest in onward(start + size):
                yield (start, *rest)

    return list(onward(0))


def lagged(z, order, memory):
    """Rows (z[t], …, z[t−order], 1), and whether z[t−memory … t] is all there."""
    padded = np.r_[np.full(memory, np.nan), z]
    past = np.lib.stride_tricks.sliding_window_view(padded, memory + 1)[:, ::-1]
    observed = ~np.isnan(past).any(axis=1)
    return np.c_[np.nan_to_num(past[:, : order + 1]), np.ones(len(z))], observed


def enumerate_posterior(z, signal, activity, sigma, phi=()):
    """Log-likelihood, marginals and overlaps, from the density of each placement in turn."""
    length, size, order = len(z), len(signal), len(phi)
    whitener = np.r_[1, -np.asarray(phi, float), 0]
    every = placements(length, size)
    logs = []
    for starts in every:
        residual = z.copy()
        for start in starts:
            residual[start : start + size] -= signal
        design, observed = lagged(residual, order, order)
        innovations = (design @ whitener)[observed] / sigma
        logs.append(
            len(starts) * np.log(activity)
            + (length - size * len(starts)) * np.log1p(-activity)
            - innovations @ innovations / 2
            - len(innovations) * np.log(sigma * np.sqrt(2 * np.pi))
        )
    total = logsumexp(logs)
    marginals, overlaps = np.zeros(length), np.zeros((order, order))
    for starts, log in zip(every, logs, strict=True):
        marginals[list(starts)] += np.exp(log - total)
        for earlier, later in pairwise(starts):
            gap = later - earlier - size
            for i in range(order - gap):
                overlaps[i, i + gap] += np.exp(log - total) * observed[later + i]
    return total, marginals, overlaps


def recurse_posterior(z, signal, activity, sigma):
    """Log-likelihood and marginals in white noise, by the serial recursion on logarithms."""
    length, size = len(z), len(signal)
    present = ~np.isnan(z)
    z = np.nan_to_num(z)
    scores = (np.correlate(z, signal) - np.correlate(present, signal**2) / 2) / sigma**2
    scores += np.log(activity)
    skip = np.log1p(-activity)

    def sweep(scores):
        logs = np.zeros(length + 1)
        for t in range(1, length + 1):
            logs[t] = logs[t - 1] + skip
            if t >= size:
                logs[t] = np.logaddexp(logs[t], logs[t - size] + scores[t - size])
        return logs

    before, after = sweep(scores), sweep(scores[::-1])[::-1]
    marginals = np.exp(before[: len(scores)] + scores + after[size:] - before[-1])
    noise = -z @ z / (2 * sigma**2) - present.sum() * np.log(sigma * np.sqrt(2 * np.pi))
    return before[-1] + noise, np.r_[marginals, np.zeros(size - 1)]
