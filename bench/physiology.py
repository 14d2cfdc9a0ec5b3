"""The real recordings, with their references. See the benchmarks page for their credits."""

import numpy as np
from scipy import ndimage, signal

from cases import DATA


def _windows(reference, size):
    """Each of a longer reference, in tenths of a sample, less its mean."""
    starts = np.arange(0, len(reference) - size, 0.1)
    windows = ndimage.map_coordinates(reference, [starts[:, None] + np.arange(size)])
    return windows - windows.mean(axis=1, keepdims=True)


def window_error(estimate, reference):
    """Against the best window, with both means removed."""
    windows = _windows(reference, len(estimate))
    misfits = np.linalg.norm(windows - (estimate - estimate.mean()), axis=1)
    return (misfits / np.linalg.norm(windows, axis=1)).min()


def unscaled_error(estimate, reference):
    """The same at the best positive scale, among the windows that hold the reference's peak."""
    windows, centred = _windows(reference, len(estimate)), estimate - estimate.mean()
    norms = np.linalg.norm(windows, axis=1)
    cosines = (windows @ centred / norms)[norms > norms.max() / 2] / (
        np.linalg.norm(centred) + 1e-300
    )
    return np.sqrt(1 - cosines.max().clip(min=0) ** 2)


def mean_around(trace, centres, reach):
    centres = centres[(centres >= reach) & (centres + reach <= len(trace))]
    return trace[centres[:, None] + np.arange(-reach, reach)].mean(axis=0)


def nearest(found, wanted):
    """For each wanted time, the index of the nearest of the ascending ones that were found."""
    return np.searchsorted((found[1:] + found[:-1]) / 2, wanted)


def mistakes(found, wanted, tolerance):
    """The false and the missed events, when each wanted one matches at most one that was found."""
    if len(found) == 0:
        return 0, len(wanted)
    index = nearest(found, wanted)
    matched = len(np.unique(index[np.abs(found[index] - wanted) <= tolerance]))
    return len(found) - matched, len(wanted) - matched


class Ecg:
    """A lead of MIT-BIH record 100, with its labelled beats."""

    RATE, TOLERANCE = 360, 18  # 50 ms

    def __init__(self, lead=0):
        self.lead = np.load(DATA / "ecg" / "100_signal.npy")[:, lead]
        self.beats = np.load(DATA / "ecg" / "100_beats.npy")
        self.mean_beat = mean_around(self.lead, self.beats, 200)
        self.r_peak = self.mean_beat.max() - np.median(self.mean_beat)

    def noisy(self, level, seed):
        """With white noise of `level` times the R peak."""
        noise = np.random.default_rng(seed).standard_normal(len(self.lead))
        return self.lead + level * self.r_peak * noise

    def error(self, estimate):
        return window_error(estimate, self.mean_beat)

    def mistakes(self, centres):
        return sum(mistakes(np.asarray(centres), self.beats, self.TOLERANCE))

    def f1(self, centres):
        return 1 - self.mistakes(centres) / (len(centres) + len(self.beats))


class EctopicEcg:
    """MIT-BIH record 119. Class 1 is the ventricular beats."""

    def __init__(self):
        self.lead, self.beats, symbols = (
            np.load(DATA / "ecg" / f"119_{name}.npy") for name in ("signal", "beats", "symbols")
        )
        self.labels = (symbols.astype(str) == "V").astype(int)
        self.mean_beats = [
            mean_around(self.lead, self.beats[self.labels == k], 250) for k in (0, 1)
        ]

    def errors(self, shapes):
        return [window_error(*pair) for pair in zip(shapes, self.mean_beats, strict=False)]

    def in_right_class(self, found):
        """Of all labelled beats. A ventricular beat's peak is up to 100 ms from its label."""
        index = nearest(found.centres, self.beats)
        near = np.abs(found.centres[index] - self.beats) <= 36
        return np.mean(near & (found.label[index] == self.labels))


class PatchClamp:
    """Seven sweeps at 20 kHz with synaptic currents, and the events that a threshold finds."""

    def __init__(self):
        import onepath as op

        self.sweeps = op.read(DATA / "patch-clamp" / "171116sh_0020.abf").sweeps
        time = np.arange(len(self.sweeps[0]))
        self.valid = (time < 3000) | (time >= 9000)
        self.events, windows = [], []
        for sweep in self.sweeps:
            level = np.median(sweep[9000:].reshape(-1, 1000), axis=1)
            current = sweep[9000:] - np.interp(
                time[:-9000], 500 + 1000 * np.arange(len(level)), ndimage.median_filter(level, 5)
            )
            deviation = 1.4826 * np.median(np.abs(current))
            peaks, _ = signal.find_peaks(
                -ndimage.gaussian_filter1d(current, 4),
                4 * deviation,
                distance=400,
                prominence=3 * deviation,
            )
            peaks = peaks[(peaks >= 400) & (peaks < len(current) - 400)]
            windows.append(current[peaks[:, None] + np.arange(-400, 400)])
            self.events.append(peaks + 9000)
        self.mean_event = np.concatenate(windows).mean(axis=0)

    def correlation(self, estimate):
        windows = np.lib.stride_tricks.sliding_window_view(self.mean_event, len(estimate))
        return np.corrcoef(estimate, windows)[0, 1:].max()

    def share_found(self, found):
        """Within 5 ms: a slow current's lowest sample may lie that far from its onset."""
        missed = [
            mistakes(found.centres[found.recording == i], events, 100)[1]
            for i, events in enumerate(self.events)
        ]
        return 1 - sum(missed) / sum(map(len, self.events))
