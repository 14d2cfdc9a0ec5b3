"""Autoregressive noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onepath._arguments import Floats, Integers


@dataclass(frozen=True, eq=False)
class Noise:
    """n[t] = Σ φ[i] n[t−1−i] + e[t], with e white and Gaussian of deviation `sigma`."""

    phi: Floats
    sigma: float

    @classmethod
    def fit(cls, products: Floats, order: int, floor: float) -> "Noise":
        """Least squares, from the mean of d dᵀ over d = (n[t], n[t−1], …), with sigma ≥ floor."""
        past = slice(1, order + 1)
        ridge = 1e-14 * np.abs(products).max() * np.eye(order)  # for data without any noise
        phi = np.linalg.solve(products[past, past] + ridge, products[past, 0])
        variance = products[0, 0] - phi @ products[past, 0]
        return cls(phi, float(np.sqrt(max(variance, floor**2))))

    @property
    def order(self) -> int:
        return len(self.phi)

    @property
    def whitener(self) -> Floats:
        """The filter h for which h ∗ n = e."""
        return np.concatenate(([1.0], -self.phi))

    def padded(self, order: int) -> "Noise":
        """The same noise, written with more coefficients."""
        return Noise(np.pad(self.phi, (0, order - self.order)), self.sigma)

    def whiten(self, samples: NDArray[Any]) -> NDArray[Any]:
        """h ∗ samples along the last axis, and NaN where a sample or its past is missing."""
        flat = np.convolve(samples.ravel(), self.whitener)[: samples.size].reshape(samples.shape)
        flat[..., : self.order] = np.nan
        return flat


def taps_of(order: int, ndim: int) -> Integers:
    """The lags of the samples that predict one: in 2-D, half of the square around it."""
    around = np.indices((2 * order + 1,) * ndim).reshape(ndim, -1).T - order
    return around[len(around) // 2 + 1 :]


def recentred(products: Floats, shift: float) -> Floats:
    """Sums of d dᵀ with d = (z[t], …, z[t−p], 1), for z − shift in place of z."""
    change = np.eye(products.shape[-1])
    change[:-1, -1] = -shift
    return change @ products @ change.T
