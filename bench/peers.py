"""Other tools for the same job. Each takes the data and a size, and returns a waveform."""

import contextlib
import warnings

import numpy as np
from scipy import ndimage, signal


def _average(data, centres, size):
    centres = centres[(centres >= size) & (centres + size <= len(data))]
    return data[centres[:, None] + np.arange(size) - size // 2].mean(axis=0) - np.median(data)


def _matches(data, template, count):
    scores = signal.correlate(data - np.median(data), template - template.mean(), "same")
    peaks, _ = signal.find_peaks(scores, distance=len(template))
    return peaks[np.argsort(-scores[peaks])[:count]]


def pick_and_average(data, size, copies):
    """The highest peaks of the smoothed data, of the skewed sign, and three rounds of matching.

    It is told the number of copies.
    """
    smooth = ndimage.gaussian_filter1d(data - np.median(data), max(size / 64, 0.3))
    smooth *= np.sign(np.mean(smooth**3))
    peaks, _ = signal.find_peaks(smooth, distance=size)
    template = _average(data, peaks[np.argsort(-smooth[peaks])[:copies]], size)
    for _ in range(3):
        template = _average(data, _matches(data, template, copies), size)
    return template


def stumpy_motif(data, size, copies):
    """The best motif of the matrix profile of 2¹⁵ samples, averaged over its matches in all.

    The profile costs the square of the length. It is told the number of copies.
    """
    import stumpy

    head = data[: 2**15]
    begin = int(np.argmin(stumpy.stump(head, size)[:, 0]))
    distances = stumpy.mass(head[begin : begin + size], data)
    starts, _ = signal.find_peaks(-distances, distance=size)
    return _average(data, starts[np.argsort(distances[starts])[:copies]] + size // 2, size)


def alphacsc_atoms(data, size, _):
    """One atom by convolutional sparse coding, at two strengths of the penalty.

    It takes the first 2¹⁶ samples: noisy data costs it minutes for more.
    """
    from alphacsc import BatchCDL

    data = data[: 2**16]
    trials = (data - np.median(data))[: len(data) // 8 * 8].reshape(8, 1, -1) / data.std()
    atoms = []
    for reg in (0.3, 0.7):
        learner = BatchCDL(
            1, size, reg=reg, n_iter=15, rank1=False, D_init="chunk", random_state=0, verbose=0
        )
        learner.raise_on_increase = False  # its objective may rise by rounding
        with contextlib.redirect_stdout(None):
            atoms.append(learner.fit(trials).D_hat_[0, 0])
    return atoms


def beat_detectors(rate):
    """Those of wfdb and NeuroKit2, each as a function from millivolts to the beats' samples."""
    import neurokit2
    from wfdb import processing

    def neurokit(method):
        def detect(data):
            with warnings.catch_warnings(action="ignore"):
                cleaned = neurokit2.ecg_clean(data, rate, method=method)
                return neurokit2.ecg_peaks(cleaned, rate, method=method)[1]["ECG_R_Peaks"]

        return detect

    methods = (
        "neurokit",
        "pantompkins1985",
        "hamilton2002",
        "elgendi2010",
        "engzeemod2012",
        "kalidas2017",
        "christov2004",
    )
    return {
        "wfdb xqrs": lambda data: processing.xqrs_detect(data, rate, verbose=False),
        "wfdb gqrs": lambda data: processing.gqrs_detect(data, rate),
        **{f"NeuroKit2 {method}": neurokit(method) for method in methods},
    }
