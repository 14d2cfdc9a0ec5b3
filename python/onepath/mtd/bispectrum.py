"""Waveforms that match a recording's third cumulants, to which Gaussian noise adds nothing."""

import numpy as np
from scipy import fft

from onepath._arguments import Floats

_TRIES = 8
_ITERATIONS = 40


def invert(cumulants: Floats, rng: np.random.Generator) -> Floats:
    """A signal v on a circle of 2L with Σ_t v[t] v[t+a] v[t+b] ≈ cumulants[a, b], for a, b < L.

    The best of several random starts. On a circle, a shifted signal
    fits as well as any other, so no start ends up cut off by the window.
    """
    circle = 2 * len(cumulants)
    target = fft.fft2(_all_lags(cumulants)).astype(np.complex64)
    unit = np.abs(target).max() + np.float32(1e-30)
    k = np.arange(circle)
    half = circle // 2 + 1
    target, total = target[:half] / unit, (k[:half, None] + k) % circle

    # The bispectrum of v is V(k) V(l) V*(k + l). Solve for V(k) with the other two factors held,
    # and go a third of the way, since V stands there three times.
    spectra = fft.fft(rng.standard_normal((_TRIES, circle), np.float32) / np.float32(circle**0.5))
    for _ in range(_ITERATIONS):
        others = spectra[:, None, :] * spectra.conj()[:, total]
        solved = np.vecdot(others, target) / (np.vecdot(others, others).real + 1e-12)
        spectra += (fft.fft(fft.irfft(solved, circle)) - spectra) * 0.4
    fitted = spectra[:, :half, None] * spectra[:, None, :] * spectra.conj()[:, total]
    misfits = (np.abs(fitted - target) ** 2).sum(axis=(1, 2))
    return np.asarray(fft.ifft(spectra[misfits.argmin()]).real * np.cbrt(unit), np.float64)


def _all_lags(cumulants: Floats) -> Floats:
    """The cumulant at lags of either sign: only the three points' distances matter."""
    size = len(cumulants)
    lags = (np.arange(2 * size) + size) % (2 * size) - size
    first, middle, last = np.sort(np.broadcast_arrays(0, lags[:, None], lags), axis=0)
    padded = np.pad(cumulants, (0, size))
    return np.asarray(padded[middle - first, last - first])
