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
from onepath.mtd.passes import Sums


@dataclass(frozen=True, eq=False)
class Residuals:
    """Sums for r[t] = (e[t], …, e[t−p], 1), where e is the data less baseline and copies."""

    products: Floats  #: Σ r rᵀ
    cross: Floats  #: Σ γ[t] r[t + j], without the last row


def residuals(sums: Sums, signal: Floats) -> Residuals:
    size, order = len(signal), sums.overlaps.shape[-1]
    delayed = _bands(signal, order + 1, size + order)
    counted = sums.cross[..., -1:, :] * delayed
    if order:
        counted[..., size:] += delayed[:, :order] @ sums.overlaps
        counted[..., :order] += delayed[:, size:] @ sums.overlaps.mT
    cross = sums.cross[..., :-1, :] - counted
    explained = sums.cross @ delayed.T
    products = sums.products.copy()
    products[..., :-1, :] -= explained.mT
    products[..., :-1, :-1] -= cross @ delayed.T
    products[..., -1, :-1] = products[..., :-1, -1]
    return Residuals(products, cross)


def score(sums: Sums, model: Model) -> Floats:
    """The gradient of the log-likelihood along ``model.vector()``, by Fisher's identity."""
    left = residuals(sums, model.signal)
    whitener, precision = model.noise.whitener, model.noise.sigma**-2
    with_innovation = precision * (left.products[..., :-1] @ whitener)
    gradient = np.empty((*np.shape(sums.copies), model.size + 3 + model.noise.order))
    gradient[..., : model.size] = precision * _correlated(whitener @ left.cross, whitener)
    gradient[..., model.size] = whitener.sum() * with_innovation[..., -1]
    gradient[..., model.size + 1] = gaps.log_odds_score(
        model.activity, model.size, sums.copies, sums.length
    )
    gradient[..., model.size + 2] = with_innovation[..., :-1] @ whitener - sums.observed
    gradient[..., model.size + 3 :] = with_innovation[..., 1:-1]
    return gradient


def complete_information(sums: Sums, model: Model) -> Floats:
    """The information on (signal, baseline) that the data would hold if positions were known."""
    size, order, whitener = model.size, model.noise.order, model.noise.whitener
    counts = sums.cross[-1]
    matrix = np.zeros((size + 1, size + 1))
    # Entry (j, j + k) is Σ_i h[i] h[i+k] counts[j + k + i].
    lagged = _bands(whitener[::-1], order + 1, order + 1)[:, ::-1] * whitener
    bands = lagged @ counts[_windows(order + 1, size)]
    row, lag = _band_entries(size, order)
    matrix[row, row + lag] = matrix[row + lag, row] = bands[lag, row + lag]
    if order:
        taps = _bands(whitener, order, 2 * order)
        corner = taps[:, :order] @ sums.overlaps @ taps[:, order:].T
        matrix[:order, size - order : size] += corner
        matrix[size - order : size, :order] += corner.T
    matrix[:size, size] = matrix[size, :size] = whitener.sum() * _correlated(counts, whitener)
    matrix[size, size] = whitener.sum() ** 2 * sums.observed
    return matrix / model.noise.sigma**2


def _correlated(values: Floats, taps: Floats) -> Floats:
    """``np.correlate`` along the last axis."""
    return taps @ values[..., _windows(len(taps), values.shape[-1] - len(taps) + 1)]


def _bands(values: Floats, rows: int, columns: int) -> Floats:
    """The matrix with values[j − i] at (i, j), and zero where there is no such value."""
    return np.append(values, 0)[_band_index(len(values), rows, columns)]


@cache
def _band_index(count: int, rows: int, columns: int) -> Integers:
    lags = np.arange(columns) - np.arange(rows)[:, None]
    return np.where((lags >= 0) & (lags < count), lags, count)


@cache
def _windows(rows: int, columns: int) -> Integers:
    return np.arange(rows)[:, None] + np.arange(columns)


@cache
def _band_entries(size: int, order: int) -> tuple[Integers, ...]:
    return np.nonzero(_windows(size, order + 1) < size)
