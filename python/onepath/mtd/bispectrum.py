"""Signals that match a recording's third cumulants, to which Gaussian noise adds nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from onepath._arguments import Floats, Size
from onepath.mtd.lags import Lags

_TRIES = 8
_ITERATIONS = 40


def invert(lags: Lags, cumulants: Floats, rng: np.random.Generator) -> Floats:
    """A signal v on a circle of twice the size, with Σ_t v[t] v[t+a] v[t+b] ≈ the cumulants.

    The best of several random starts. On a circle, a shifted signal fits as well as any other, so
    no start ends up cut off by the window. In 2-D the circle is a torus.
    """
    circle, axes = lags.circle, range(1, len(lags.size) + 1)
    dense = np.append(cumulants, 0)[lags.triple_at]
    target = fft.fftn(dense.reshape(circle * 2)).reshape(dense.shape).astype(np.complex64)
    unit = np.abs(target).max() + np.float32(1e-30)
    frequencies = np.moveaxis(np.indices(circle), 0, -1)
    half = frequencies[..., : circle[-1] // 2 + 1, :]
    own = lags.wrapped(half).ravel()
    total = lags.wrapped(half[..., None, :] + frequencies.reshape(-1, len(circle)))
    target, total = target[own] / unit, total.reshape(len(own), -1)

    def spectra_of(signals: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(fft.fftn(signals, axes=axes).reshape(_TRIES, -1))

    # The bispectrum of v is V(k) V(l) V*(k + l). Solve for V(k) with the other two factors held,
    # and go a third of the way, since V stands there three times.
    signals = rng.standard_normal((_TRIES, *circle), np.float32) / np.float32(len(dense) ** 0.5)
    for _ in range(_ITERATIONS):
        spectra = spectra_of(signals)
        others = spectra[:, None, :] * spectra.conj()[:, total]
        solved = np.vecdot(others, target) / (np.vecdot(others, others).real + 1e-12)
        signals += (fft.irfftn(solved.reshape(-1, *half.shape[:-1]), circle, axes) - signals) * 0.4
    spectra = spectra_of(signals)
    fitted = spectra[:, own, None] * spectra[:, None, :] * spectra.conj()[:, total]
    misfits = (np.abs(fitted - target) ** 2).sum(axis=(1, 2))
    return np.asarray(signals[misfits.argmin()] * np.cbrt(unit), np.float64)


def most_energetic(circular: Floats, size: Size) -> Size:
    """Where the window with the most energy begins."""
    origin = [-(extent // 2) for extent in size]
    energy = ndimage.uniform_filter(circular**2, size, mode="wrap", origin=origin)
    return tuple(map(int, np.unravel_index(energy.argmax(), energy.shape)))
