"""Is anything there? A test of a waveform on data that had no part in finding it.

Any fit returns a waveform, and a likelihood ratio fires on any noise that is not Gaussian. But
ordinary noise looks the same upside down, and a recording with copies does not: the output of the
matched filter is skewed. Each tile of the data gives an odd function of that output. Without
copies, the signs of those values are coin flips, whatever the noise's colour, tails or loudness.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, special

from onepath._arguments import Floats
from onepath._traces import Trace
from onepath.mtd import hum
from onepath.mtd.folds import Folds
from onepath.mtd.lags import Lags
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise
from onepath.mtd.passes import Passes
from onepath.mtd.recording import Recording

SIGNIFICANCE = 0.01
#: Fewer coin flips than this cannot reach that significance.
LEAST_TILES = 10
_BATCH = 1 << 18
_TRAINING_BATCHES = 16


@dataclass(frozen=True)
class Verdict:
    pvalue: float = 1.0
    tiles: int = 0
    periodic: bool = False  #: whether spectral lines were set aside

    @property
    def detected(self) -> bool:
        return self.pvalue < SIGNIFICANCE


def judge(training: Passes, held_out: Recording, model: Model, rng: np.random.Generator) -> Verdict:
    """Test for copies of the signal of a model that was fitted to `training`."""
    order, size = training.memory, model.size
    length = int(np.clip(held_out.samples // 64, max(3 * size, 32), max(32 * size, 2048)))
    batches = partial(_batches, length=length, least=max(size, 2 * order + 8), order=order, rng=rng)
    padded = fft.next_fast_len(length + size + order, real=True)

    # Ranks distort a strong waveform, so the filter is what the copies look like after them.
    spectrum = np.zeros(padded // 2 + 1, complex)
    for begin, used, whitened, _ in islice(batches(training.recording), _TRAINING_BATCHES):
        marginals = training.marginals(model, begin, begin + len(used) * length)
        weights = fft.rfft(marginals.reshape(-1, length)[used], padded)
        spectrum += (weights.conj() * fft.rfft(whitened, padded)).sum(axis=0)
    matched = fft.rfft(fft.irfft(spectrum, padded)[: size + order], padded).conj()

    # About the largest output that noise alone gives. What lies beyond it tells of sparse copies.
    threshold = np.sqrt(2 * np.log(held_out.samples + 1)) - 1
    skews, tails, periodic = [], [], False
    for _, _, whitened, had_lines in batches(held_out):
        output = fft.irfft(fft.rfft(whitened, padded) * matched, padded)
        output /= np.sqrt((output**2).sum() / (np.count_nonzero(whitened) + 1)) + 1e-300
        skews.append(np.vecdot(output * output, output))
        tails.append((output - output.clip(-threshold, threshold)).sum(axis=1))
        periodic |= had_lines
    if not skews:
        return Verdict()
    pvalue = 2 * min(sign_flip_bound(np.concatenate(values)) for values in (skews, tails))
    return Verdict(min(pvalue, 1.0), sum(map(len, skews)), periodic)


def judge_folds(folds: Folds) -> Verdict:
    """The same from moments alone: in noise, the folds' third cumulants would not agree."""
    # Skewed white noise shows only in the first, whose three samples are the same one.
    third = (folds.averages.central().third * folds.counts)[:, 1:]
    third /= np.abs(third).max(initial=1e-300)
    agreement = third[1::2] @ third[::2].sum(axis=0)
    return Verdict(sign_flip_bound(agreement), len(agreement))


def judge_without_hum(traces: Sequence[Trace], lags: Lags) -> Verdict | None:
    """Hum with harmonics has third cumulants too. None if the data has no spectral lines."""
    length, folds, periodic = max(32 * lags.area, 2048), Folds.empty(lags), False
    for chunk in Recording(tuple(traces)).chunks(max(_BATCH // length, 16) * length):
        tiles = np.pad(chunk, (0, -len(chunk) % length), constant_values=np.nan).reshape(-1, length)
        tiles = tiles[np.isfinite(tiles).any(axis=1)]
        if len(tiles) == 0:
            continue
        filled = np.nan_to_num(tiles - np.nanmean(tiles, axis=1, keepdims=True))
        if len(lines := hum.line_frequencies(filled)):
            filled, periodic = hum.without_lines(filled, lines), True
        if not periodic:
            return None
        folds += Folds.over([Trace((filled + 0 * tiles).ravel())], lags, 1)
        if judge_folds(folds).pvalue < 1e-8:
            break
    return replace(judge_folds(folds), periodic=True)


def sign_flip_bound(values: Floats) -> float:
    """Chernoff's bound on the chance that random signs give the values a sum this large."""
    total = values.sum()
    if not total > 0:
        return 1.0
    tilts = total / (values @ values) * np.geomspace(1, 64, 25)[:, None]
    log_cosh = np.logaddexp(tilts * values, -tilts * values) - np.log(2)
    return float(np.exp((log_cosh - tilts * values).sum(axis=1).min()))


def _batches(
    recording: Recording, *, length: int, least: int, order: int, rng: np.random.Generator
) -> Iterator[tuple[int, NDArray[np.bool_], Floats, bool]]:
    """For each batch of tiles: its position, which tiles have at least `least` samples, their
    whitened scores, and whether they had spectral lines."""
    step = max(_BATCH // length, 16) * length
    for index, chunk in enumerate(recording.chunks(step)):
        tiles = np.pad(chunk, (0, -len(chunk) % length), constant_values=np.nan).reshape(-1, length)
        used = np.isfinite(tiles).sum(axis=1) >= least
        if used.any():
            scores, had_lines = _symmetric_scores(tiles[used], rng)
            yield recording.gap + index * step, used, _whitened(scores, order), had_lines


def _symmetric_scores(tiles: Floats, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Removes what makes noise lopsided: a steep trend, hum, and a skewed law such as Poisson's."""
    missing = np.isnan(tiles)
    steps = np.diff(np.unique(tiles[~missing][:8192]))
    # Dither breaks ties at random. Any other order would be a pattern in time.
    quantum = max(steps.min(), 1e-9) if len(steps) else 1e-9
    tiles = tiles + quantum * rng.random(tiles.shape)
    tiles = np.where(missing, 0, tiles - np.nanmean(tiles, axis=1, keepdims=True))
    ramp = np.where(missing, 0, np.linspace(-1, 1, tiles.shape[1]))
    trend = ramp * (np.vecdot(tiles, ramp) / np.vecdot(ramp, ramp))[:, None]
    steep = np.vecdot(trend, trend) > np.vecdot(tiles, tiles) / 5
    tiles[steep] -= trend[steep]
    lines = hum.line_frequencies(tiles)
    if len(lines):
        tiles = hum.without_lines(tiles, lines)
    tiles[missing] = np.inf

    counts, which = np.unique((~missing).sum(axis=1), return_inverse=True)
    quantiles = special.ndtri((np.arange(tiles.shape[1]) + 0.5) / counts[:, None])
    scores = np.empty_like(tiles)
    np.put_along_axis(scores, tiles.argsort(axis=1), quantiles[which], axis=1)
    scores[missing] = np.nan
    return scores, len(lines) > 0


def _whitened(scores: Floats, order: int) -> Floats:
    """Centred innovations, and zero where there are none."""
    flat = np.nan_to_num(scores).ravel()
    covariance = np.array([flat[lag:] @ flat[: len(flat) - lag] for lag in range(order + 1)])
    noise = Noise.fit(linalg.toeplitz(covariance), order, floor=0)
    whitened = noise.whiten(scores)
    seen = ~np.isnan(whitened)
    whitened[~seen] = 0
    whitened -= seen * (whitened.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None]
    return whitened
