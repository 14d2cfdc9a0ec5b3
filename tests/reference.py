"""Slow, plain definitions that the fast paths are tested against."""

from itertools import pairwise, product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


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


def enumerate_variety(z, model):
    """Log-likelihood, γ[k, t], γ[k, t] a and the bins' counts, for z of (channels, time).

    Each arrangement of positions, classes and amplitude Gaussians makes the observed innovations
    jointly Gaussian. Classes and widely varying amplitudes rule out gaps below the noise's order.
    """
    (classes, _, size), length, noise = model.signal.shape, z.shape[1], model.noise
    blocks = np.split(
        np.linalg.solve(noise.sigma, np.c_[np.eye(len(z)), -noise.phi]), noise.order + 1, 1
    )
    whitener = sum(np.kron(block, np.eye(length, k=-lag)) for lag, block in enumerate(blocks))
    observed = lagged(z.sum(axis=0), noise.order, noise.order)[1]
    whitener = whitener[np.tile(observed, len(z))]
    innovations = whitener @ np.nan_to_num(z - model.baseline[:, None]).ravel()
    chances = model.gaps.probabilities(model.activity, 10 * length)
    odds = chances / (model.activity * (1 - model.activity) ** np.arange(10 * length))
    kinds = list(product(range(classes), model.amplitudes.table))

    logs, tallies = [], []
    for starts in placements(length, size):
        gaps = np.array([*np.diff(starts) - size, 9 * length][: len(starts)], int)
        if len(kinds) > 1 and (gaps < noise.order).any():
            continue
        prior = np.log(odds[gaps] * model.activity).sum()
        prior += (length - size * len(starts)) * np.log1p(-model.activity)
        for chosen in product(kinds, repeat=len(starts)):
            labels = [k for k, _ in chosen]
            means, variances, shares = np.reshape([row for _, row in chosen], (-1, 3)).T
            copies = [
                np.pad(model.signal[k], ((0, 0), (t, length - size - t)))
                for k, t in zip(labels, starts, strict=True)
            ]
            design = whitener @ np.reshape(copies, (-1, z.size)).T
            covariance = np.eye(len(design)) + design * variances @ design.T
            left = innovations - design @ means
            density = multivariate_normal.logpdf(left, cov=covariance)
            logs.append(prior + np.log(shares * model.classes.values[labels]).sum() + density)
            tally = np.zeros((2, classes, length))
            tally[0, labels, starts] = 1
            tally[1, labels, starts] = means + variances * (
                design.T @ np.linalg.solve(covariance, left)
            )
            bins = np.searchsorted(model.gaps.firsts, gaps, "right") - 1
            tallies.append((tally, np.bincount(bins, minlength=len(model.gaps.firsts))))
    weights = np.exp(logs - logsumexp(logs))
    tally, bins = (np.tensordot(weights, each, 1) for each in zip(*tallies, strict=True))
    return logsumexp(logs) - observed.sum() * noise.log_volume, *tally, bins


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
