"""The paper's placement law in 1-D: P(gap = k) = (1 − λ)^k λ, where λ is the activity."""

import numpy as np

from onepath._arguments import Floats


def density(activity: float, size: int) -> float:
    """Copies per sample."""
    return activity / (1 + (size - 1) * activity)


def coverage_of(activity: float, size: int) -> float:
    """The share of samples that lie inside a copy."""
    return size * density(activity, size)


def activity_for(coverage: float, size: int) -> float:
    return coverage / (size - (size - 1) * coverage)


def log_odds_score(activity: float, size: int, copies: Floats, length: int) -> Floats:
    """The derivative of q ln λ + (N − qL) ln(1 − λ) with respect to ln(λ / (1 − λ))."""
    return copies - activity * (length - (size - 1) * copies)


def neighbours(activity: float, size: int) -> Floats:
    """The chance of a start at each distance from −2(L − 1) to 2(L − 1) of another."""
    after = np.concatenate((np.zeros(size), activity * (1 - activity) ** np.arange(size - 1)))
    return np.concatenate((after[:0:-1], after))
