"""What a model leaves unexplained, in expectation over the placements.

With h the whitener and u = h ∗ x, the expected squared innovation is hᵀDh − 2hᵀCu + uᵀKu. D and
C are the sums ``products`` and ``cross``. K counts how often each two taps of u meet at an
observed position: on its diagonal within one copy, and in its corners between neighbours.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from onepath._arguments import Floats, Integers
from onepath.mtd import gaps
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise
from onepath.mtd.passes import Sums


@dataclass(frozen=True, eq=False)
class Residuals:
    """Sums for r[t] = (n[t], …, n[t−p], 1), where n is the data less baseline and copies."""

    products: Floats  #: Σ r rᵀ
    cross: Floats  #: Σ γ[k, t] a r[t + j], without the last row


def residuals(sums: Sums, signal: Floats) -> Residuals:
    size, order = signal.shape[-1], sums.overlaps.shape[-1]
    delayed = np.append(signal, 0)[_delays(*signal.shape, order)]
    counted = sums.cross[..., -1:, :] * delayed
    if order and len(signal) == 1:
        counted[..., size:] += delayed[:, :order] @ sums.overlaps
        counted[..., :order] += delayed[:, size:] @ sums.overlaps.mT
    cross = sums.cross[..., :-2, :] - counted
    explained = sums.cross[..., :-1, :] @ delayed.T
    products = sums.products.copy()
    products[..., :-1, :] -= explained.mT
    products[..., :-1, :-1] -= cross @ delayed.T
    products[..., -1, :-1] = products[..., :-1, -1]
    return Residuals(products, cross)


def score(sums: Sums, model: Model) -> Floats:
    """The gradient of the log-likelihood along the model's coordinates, by Fisher's identity."""
    left, parts, whitener = residuals(sums, model.signal), model.parts, model.noise.whitener
    gradient = np.empty((*np.shape(sums.copies), model.count))
    gradient[..., parts.signal] = unwhitened(whitener @ left.cross, model.noise, model.size)
    gradient[..., parts.baseline] = left.products[..., -1, :-1] @ whitener.T @ _gain(model.noise)
    gradient[..., parts.activity.start] = gaps.log_odds_score(
        model.activity, model.size, sums.copies, sums.length
    )
    gradient[..., parts.noise] = model.noise.score(left.products)
    gradient[..., parts.gaps] = model.gaps.shares.score(sums.gaps)
    gradient[..., parts.classes] = model.classes.score(sums.class_counts)
    if model.amplitudes.spread:
        gradient[..., parts.amplitudes] = model.amplitudes.score(sums.variants.sum(axis=-3))
    return gradient


def unwhitened(windows: Floats, noise: Noise, size: int) -> Floats:
    """The adjoint of whitening a signal: from (…, C, K · (L + p)) to (…, K · C · L)."""
    lagged = (noise.whitener.T @ windows).reshape(*windows.shape[:-2], -1)
    classes = windows.shape[-1] // (size + noise.order)
    return np.asarray(lagged[..., _places(classes, noise.channels, size, noise.order)].sum(axis=-2))


def complete_information(sums: Sums, model: Model) -> Floats:
    """The information on (signal, baseline) that the data would hold if the copies were known."""
    noise, size, count = model.noise, model.size, model.signal.size
    matrix, each = np.zeros((count + noise.channels,) * 2), count // len(model.signal)
    for begin, counts in zip(
        range(0, count, each), sums.cross[-1].reshape(count // each, -1), strict=True
    ):
        matrix[begin : begin + each, begin : begin + each] = signal_precision(noise, counts)
    if noise.order and sums.overlaps.any():
        matrix[:count, :count] += _between_neighbours(noise, size, sums.overlaps)
    gain = _gain(noise)
    matrix[count:, :count] = unwhitened(gain.T[:, :, None] * sums.cross[-2], noise, size)
    matrix[:count, count:] = matrix[count:, :count].T
    matrix[count:, count:] = gain.T @ gain * sums.observed
    return matrix


def signal_precision(noise: Noise, counts: Floats) -> Floats:
    """The matrix of x ↦ Σ counts[j] ‖u[j]‖², for one class."""
    channels, order, size = noise.channels, noise.order, len(counts) - noise.order
    pairs = (noise.whitener.T @ noise.whitener).reshape((order + 1, channels) * 2)
    matrix = np.zeros((size, size, channels, channels))
    windows = counts[np.arange(size)[:, None] + np.arange(order + 1)]
    for lag in range(min(order + 1, size)):
        # Entry (l, l + lag) is Σ_i h[i] h[i − lag] counts[l + i].
        taps = pairs.diagonal(-lag, 0, 2).reshape(channels**2, -1)
        band = (windows[: size - lag, lag:] @ taps.T).reshape(-1, channels, channels)
        rows = np.arange(size - lag)
        matrix[rows, rows + lag], matrix[rows + lag, rows] = band, band.mT
    return matrix.transpose(2, 0, 3, 1).reshape(channels * size, -1)


def _between_neighbours(noise: Noise, size: int, overlaps: Floats) -> Floats:
    channels, order = noise.channels, noise.order
    lags = np.arange(2 * order)[:, None] - np.arange(order)
    taps = np.append(
        noise.whitener.reshape(channels, -1, channels), np.zeros((channels, 1, channels)), 1
    )
    # What each of p samples of the signal puts into each of 2p whitened ones.
    taps = taps[:, np.where((lags >= 0) & (lags <= order), lags, -1)].swapaxes(2, 3)
    taps = taps.reshape(channels, 2 * order, -1)
    corner = (taps[:, :order].mT @ overlaps @ taps[:, order:]).sum(axis=0)
    matrix = np.zeros((channels, size) * 2)
    matrix[:, :order, :, size - order :] = corner.reshape((channels, order) * 2)
    return np.asarray(matrix + matrix.transpose(2, 3, 0, 1)).reshape(channels * size, -1)


def _gain(noise: Noise) -> Floats:
    """What the whitener makes of a constant."""
    return np.asarray(noise.whitener.reshape(noise.channels, -1, noise.channels).sum(axis=1))


@cache
def _places(classes: int, channels: int, size: int, order: int) -> Integers:
    """Where each sample of the signal lies, at each lag, in an array shaped like the cross sums."""
    lag, k, channel, sample = np.indices((order + 1, classes, channels, size), sparse=True)
    places = ((lag * channels + channel) * classes + k) * (size + order) + sample + lag
    return np.asarray(places.reshape(order + 1, -1))


@cache
def _delays(classes: int, channels: int, size: int, order: int) -> Integers:
    """The inverse of `_places`, with −1 where there is no sample."""
    delays = np.full(((order + 1) * channels, classes * (size + order)), -1)
    delays.ravel()[_places(classes, channels, size, order)] = np.arange(classes * channels * size)
    return delays
