"""Autoregressive noise, in one channel or several."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri

from onepath._arguments import Floats, Integers


@dataclass(frozen=True, eq=False)
class Noise:
    """n[t] = phi · (n[t−1], …, n[t−p]) + sigma · e[t], with e white and Gaussian.

    Each n has an entry for each of C channels. `phi` is C × pC, and `sigma` is lower triangular.
    """

    phi: Floats
    sigma: Floats

    @classmethod
    def white(cls, sigma: float) -> "Noise":
        return cls(np.empty((1, 0)), np.array([[sigma]]))

    @classmethod
    def fit(cls, products: Floats, order: int, floor: float, channels: int = 1) -> "Noise":
        """Least squares, from the mean of d dᵀ over d = (n[t], n[t−1], …), with sigma ≥ floor."""
        now, past = slice(channels), slice(channels, (order + 1) * channels)
        ridge = 1e-14 * np.abs(products).max() * np.eye(order * channels)  # for data without noise
        phi = np.linalg.solve(products[past, past] + ridge, products[past, now]).T
        covariance = products[now, now] - phi @ products[past, now]
        sigma, failed = dpotrf(covariance, lower=True)
        if failed or sigma.diagonal().min() < floor:
            variances, axes = np.linalg.eigh(covariance)
            least = max(floor**2, 1e-14 * variances[-1], 1e-300)
            sigma = np.linalg.cholesky(axes * variances.clip(min=least) @ axes.T)
        return cls(phi, sigma)

    @property
    def channels(self) -> int:
        return len(self.sigma)

    @property
    def order(self) -> int:
        return int(self.phi.shape[1]) // self.channels

    @property
    def log_volume(self) -> float:
        """ln det sigma: up to a constant, minus the log-likelihood of a sample."""
        return float(np.log(self.sigma.diagonal()).sum())

    @cached_property
    def whitener(self) -> Floats:
        """The matrix that takes (n[t], …, n[t−p]) to e[t]."""
        inverse, _ = dtrtri(self.sigma, lower=True)
        return np.concatenate((inverse, -inverse @ self.phi), axis=1)

    def padded(self, order: int) -> "Noise":
        """The same noise, written with more coefficients."""
        more = (order - self.order) * self.channels
        return Noise(np.pad(self.phi, ((0, 0), (0, more))), self.sigma)

    def filtered(self, samples: NDArray[Any]) -> Floats:
        """The full convolution of the whitener with (channels, time)."""
        taps = self.whitener.reshape(self.channels, -1, self.channels).transpose(0, 2, 1)
        return np.array([sum(map(np.convolve, samples, row)) for row in taps])

    def whiten(self, samples: NDArray[Any]) -> Floats:
        """e for (channels, time), and NaN where a sample or its past is missing."""
        whitened = self.filtered(samples)[:, : samples.shape[1]]
        whitened[:, : self.order] = np.nan
        return whitened

    @cached_property
    def vector(self) -> Floats:
        """ln of sigma's diagonal; what lies below it, over its column's diagonal; and phi."""
        diagonal = self.sigma.diagonal()
        below = (self.sigma / diagonal)[below_diagonal(self.channels)]
        return np.concatenate((np.log(diagonal), below, self.phi.ravel()))

    def moved(self, step: Floats) -> "Noise":
        if not step.any():
            return self
        vector, channels = self.vector + step, self.channels
        first_phi = len(vector) - self.phi.size
        unit = np.eye(channels)
        unit[below_diagonal(channels)] = vector[channels:first_phi]
        return Noise(vector[first_phi:].reshape(self.phi.shape), unit * np.exp(vector[:channels]))

    def score(self, products: Floats) -> Floats:
        """The gradient along `vector`, from sums of d dᵀ with d = (n[t], …, n[t−p], 1)."""
        channels, inverse = self.channels, self.whitener[:, : self.channels]
        with_innovations = self.whitener @ products[..., :-1, :-1]
        excess = with_innovations @ self.whitener.T - products[..., -1:, -1:] * np.eye(channels)
        slopes = inverse.T @ excess
        rows, columns = below_diagonal(channels)
        below = (slopes * self.sigma.diagonal())[..., rows, columns]
        phi = (inverse.T @ with_innovations[..., channels:]).reshape(*products.shape[:-2], -1)
        return np.concatenate(((slopes * self.sigma).sum(axis=-2), below, phi), axis=-1)

    def information(self, products: Floats) -> list[Floats]:
        """Roughly, as blocks along the diagonal."""
        channels, count = self.channels, products[-1, -1]
        precision = self.whitener[:, :channels].T @ self.whitener[:, :channels]
        below = np.outer(precision.diagonal(), self.sigma.diagonal() ** 2)[below_diagonal(channels)]
        levels = np.diag(count * np.append(np.full(channels, 2), below))
        return [levels, np.kron(precision, products[channels:-1, channels:-1])]


@cache
def below_diagonal(channels: int) -> tuple[Integers, ...]:
    return np.tril_indices(channels, -1)


def taps_of(order: int, ndim: int) -> Integers:
    """The lags of the samples that predict one: in 2-D, half of the square around it."""
    around = np.indices((2 * order + 1,) * ndim).reshape(ndim, -1).T - order
    return around[len(around) // 2 + 1 :]


def recentred(products: Floats, shift: Floats) -> Floats:
    """Sums of d dᵀ with d = (z[t], …, z[t−p], 1), for z − shift in place of z."""
    count = products.shape[-1] - 1
    change = np.identity(count + 1)
    change[:-1, -1] = -shift[np.arange(count) % len(shift)]
    return np.asarray(change @ products @ change.T)
