"""A steady rhythm: a law of gaps with two parameters, for copies too faint to tell a free one."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage, special

from onepath._arguments import Floats, Integers
from onepath.mtd.laws import LONGEST_GAP, Gaps, Shares

#: The share of gaps that break the rhythm.
_STRAYS = 0.01
#: In standard deviations: how far a peak of the autocorrelation must stand out.
_LEAST_PEAK = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Rhythm(Shares):
    """Shares of bins under a Gaussian. Its coordinates are mean / unit and ln deviation."""

    firsts: Integers
    strays: Floats
    unit: float
    mean: float
    deviation: float

    @classmethod
    def gaps(cls, mean: float, deviation: float) -> tuple[Gaps, float]:
        """With bins that suit it, and an activity for its tail."""
        edges = np.rint(mean + max(deviation, 1) * np.linspace(-4, 4, 15)).astype(np.int64)
        firsts = np.unique(np.append(0, edges.clip(0, LONGEST_GAP)))
        strays = -np.diff(np.exp(-firsts / (firsts[-1] + 1)), append=0) * _STRAYS
        law = cls(
            strays,
            0 * strays,
            firsts=firsts,
            strays=strays,
            unit=deviation,
            mean=mean,
            deviation=deviation,
        )
        return Gaps(firsts, law._at(mean, deviation)), 1 / (firsts[-1] + 1)

    def __len__(self) -> int:
        return 2

    @property
    def log_prior(self) -> float:
        return 0

    def moved(self, step: Floats) -> "Rhythm":
        deviation = min(max(self.deviation * math.exp(step[1]), self.unit / 4), 3 * self.unit)
        return self._at(self.mean + self.unit * step[0], deviation)

    def score(self, counts: Floats) -> Floats:
        return counts / self.values @ self._slopes.T

    def information(self, counts: Floats) -> Floats:
        return np.asarray(counts.sum() * self._slopes**2 @ (1 / self.values) + 1)

    def em_step(self, counts: Floats) -> Floats:
        return np.asarray(np.clip(self.score(counts) / self.information(counts), -1, 1))

    def _at(self, mean: float, deviation: float) -> "Rhythm":
        below = special.ndtr((self.firsts[1:] - 0.5 - mean) / deviation)
        values = (1 - _STRAYS) * np.diff(below, prepend=0, append=1) + self.strays
        return replace(self, values=values, mean=mean, deviation=deviation)

    @property
    def _slopes(self) -> Floats:
        edges = (self.firsts[1:] - 0.5 - self.mean) / self.deviation
        densities = (_STRAYS - 1) * np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
        slopes = densities * [np.full_like(edges, self.unit / self.deviation), edges]
        return np.asarray(np.diff(slopes, prepend=0, append=0))


def period_of(marginals: Floats, size: int) -> tuple[float, float] | None:
    """The shortest lag at which copies clearly recur, and the width of that peak."""
    lags, count = (
        min(size + LONGEST_GAP, len(marginals) // 20),
        fft.next_fast_len(len(marginals), real=True),
    )
    if lags < 4 * size:
        return None
    # The likeliest few copies would otherwise outweigh all others.
    centred = np.sqrt(marginals) - np.sqrt(marginals).mean()
    correlation = fft.irfft(np.abs(fft.rfft(centred, count)) ** 2, count)[size:lags]
    lag, peaks = np.arange(size, lags), []
    for width in 2.0 ** np.arange(0, math.log2(lags / 40)):
        near, far = (ndimage.gaussian_filter1d(correlation, w) for w in (width, 3 * width))
        heights = (near - far) / (1.48 * np.median(np.abs(near - far)) + 1e-300)
        # Copies that cannot overlap crowd just beyond their size, whatever their law.
        heights *= (
            (lag > 8 * width)
            & (lag > 1.2 * size + 2 * width)
            & (heights == ndimage.maximum_filter(heights, 3))
        )
        peaks += [(heights[i], lag[i], width) for i in np.flatnonzero(heights > _LEAST_PEAK)]
    if not peaks:
        return None
    shortest = min(at for height, at, _ in peaks if height > 0.7 * max(peaks)[0])
    _, period, width = max(peak for peak in peaks if peak[1] < 1.3 * shortest)
    return float(period), float(width)
