"""A Gaussian prior on the signal, whose smoothness is learned from the data."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from onepath._arguments import Floats

#: In nats: what a decaying spectrum must gain over a flat one, for its two free parameters.
_COST_OF_DECAY = 4.0


@dataclass(frozen=True, eq=False)
class Prior:
    precision: Floats
    freedom: float  #: how many of the signal's coefficients it leaves to the data, in effect
    #: Counts as this share more of empty samples. Shrinking the signal would otherwise be made up
    #: for by more copies; variational Bayes charges each copy for the signal's uncertainty too.
    sparsity: float = 0.0

    @classmethod
    def vague(cls, size: int) -> "Prior":
        """No more than that the signal is about as large as the data's range, or smaller."""
        return cls(np.eye(size) / 4, size)

    @classmethod
    def learned(cls, signal: Floats, gradient: Floats, information: Floats) -> "Prior":
        """The prior under which the data is likeliest, given the log-likelihood to second order.

        Cosine k gets the variance α / (1 + (k / k₀)^m).
        """
        noise = 1 / np.maximum(fft.dctn(information, norm="ortho").diagonal(), 1e-12)
        cosines = fft.dct(np.stack((signal, gradient)), norm="ortho")
        power = (cosines[0] + noise * cosines[1]) ** 2
        shapes = _spectra(len(signal))
        least = (shapes @ cosines[0] ** 2) / (shapes**2).sum(axis=1) / 2 + 1e-12
        alpha = 2 * least
        for _ in range(8):  # MacKay's fixed point
            total = alpha[:, None] * shapes + noise
            weights = shapes / total
            alpha *= (weights * power / total).sum(axis=1) / weights.sum(axis=1)
            alpha = np.maximum(alpha, least)
        total = alpha[:, None] * shapes + noise
        cost = (np.log(total) + power / total).sum(axis=1) / 2
        cost[0] -= _COST_OF_DECAY
        best = cost.argmin()
        variances = alpha[best] * shapes[best]
        precision = fft.idctn(np.diag(1 / variances), norm="ortho")
        return cls(precision, float((variances / (variances + noise)).sum()))


@cache
def _spectra(size: int) -> Floats:
    """The candidate shapes of the variances, the flat one first."""
    knees = 2 ** np.arange(0, np.log2(size), 1 / 3)
    ratios = np.arange(size) / knees[:, None]
    decaying = [1 / (1 + ratios**power) + 1e-10 for power in (2, 4, 8)]
    return np.concatenate((np.ones((1, size)), *decaying))
