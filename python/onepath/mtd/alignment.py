"""Nothing in the data says where a signal's window begins, so signals are compared at a shift."""

import numpy as np

from onepath._arguments import Floats, Size


def best_shift(estimate: Floats, truth: Floats) -> Size:
    """The index in `estimate`, padded with zeros, of the window that is nearest to `truth`."""
    from scipy import signal  # slow to import

    energy = signal.correlate(estimate**2, np.ones(truth.shape))
    nearness = 2 * signal.correlate(estimate, truth) - energy
    best = np.unravel_index(nearness.argmax(), nearness.shape)
    return tuple(int(index) - extent + 1 for index, extent in zip(best, truth.shape, strict=True))


def aligned(estimate: Floats, truth: Floats) -> Floats:
    begin = np.add(best_shift(estimate, truth), truth.shape)
    padded = np.pad(estimate, [(extent, extent) for extent in truth.shape])
    return padded[tuple(map(slice, begin, begin + truth.shape))]


def likeness(first: Floats, second: Floats) -> float:
    """The correlation of two waveforms of (channels, size), at the best shift."""
    products = sum(np.correlate(a, b, "full") for a, b in zip(first, second, strict=True))
    return float(np.max(products) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-300))


def relative_error(estimate: Floats, truth: Floats) -> float:
    """‖x̂ − x‖ / ‖x‖ after the best shift."""
    return float(np.linalg.norm(aligned(estimate, truth) - truth) / np.linalg.norm(truth))
