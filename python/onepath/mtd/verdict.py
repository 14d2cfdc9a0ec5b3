"""Is anything there? A test of a waveform on data that had no part in finding it.

Any fit returns a waveform, and a likelihood ratio fires on any noise that is not Gaussian. But
ordinary noise looks the same upside down, and a recording with copies does not: the output of the
matched filter is skewed. Each tile of the data gives an odd function of that output. Without
copies, the signs of those values are coin flips, whatever the noise's colour, tails or loudness.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, special

from onepath._arguments import Floats
from onepath._traces import Trace
from onepath.mtd.folds import Folds
from onepath.mtd.hum import line_frequencies, without_lines
from onepath.mtd.lags import Lags
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise
from onepath.mtd.passes import Passes
from onepath.mtd.recording import Channels, Recording

SIGNIFICANCE = 0.01
#: A search stops taking more data once the verdict is this clear. So small a value leaves the
#: final p-value valid, although the data is looked at more than once.
CONCLUSIVE = 1e-8
#: Fewer coin flips than this have next to no chance of that significance.
LEAST_TILES = 10
_BATCH = 1 << 18
_TRAINING_BATCHES = 16
#: In innovations. Ranks leave a waveform with a lower peak as it is.
_FAINT = 1.2


@dataclass(frozen=True)
class Verdict:
    pvalue: float = 1.0
    tiles: int = 0
    periodic: bool = False  #: whether spectral lines were set aside

    @property
    def detected(self) -> bool:
        return self.pvalue < SIGNIFICANCE

    @property
    def too_little(self) -> bool:
        return self.tiles < LEAST_TILES and not self.detected


def judge(
    training: Passes,
    held_out: Channels,
    model: Model,
    rng: np.random.Generator,
    *,
    hum: bool = True,
) -> Verdict:
    """Test for copies of a model that was fitted to `training`, with any `hum` set aside."""
    order, size = training.memory, model.size
    length = int(np.clip(held_out.samples // 64, max(3 * size, 32), max(32 * size, 2048)))
    unmixing = model.noise.whitener[:, : len(held_out)] * model.noise.sigma[0, 0]
    batches = partial(
        _batches,
        unmixing=unmixing,
        hum=hum,
        length=length,
        least=max(size, 2 * order + 8),
        order=order,
        rng=rng,
    )
    padded = fft.next_fast_len(length + size + order, real=True)

    # Ranks distort a strong waveform, so the filter is what the copies look like after them.
    taps = model.whitened_signal[:, :, None]
    if np.abs(model.signal / model.noise.sigma.diagonal()[:, None]).max() > _FAINT:
        spectrum = np.zeros((*taps.shape[:3], padded // 2 + 1), complex)
        for begin, used, whitened, _ in islice(batches(training.recording), _TRAINING_BATCHES):
            _, marginals = training.marginals(model, begin, begin + len(used) * length)
            weights = fft.rfft(marginals.reshape(len(taps), 1, -1, length)[:, :, used], padded)
            spectrum += (weights.conj() * fft.rfft(whitened, padded)).sum(axis=2, keepdims=True)
        taps = fft.irfft(spectrum, padded)[..., : size + order]
    if several := len(taps) > 1:
        taps = np.concatenate((taps, taps * rng.choice((-1, 1), taps.shape)))
    matched = fft.rfft(taps, padded).conj()

    odd, even, periodic = [np.empty((len(model.signal), 2, 0))], [np.empty(0)], False
    for _, _, whitened, had_lines in batches(held_out):
        outputs = fft.irfft((fft.rfft(whitened, padded) * matched).sum(axis=1), padded)
        real, decoys = np.split(outputs, [len(model.signal)])
        count = int(np.count_nonzero(whitened[0]))
        odd.append(np.array([odd_sums(output, count, held_out.samples) for output in real]))
        if several:
            even.append(np.sum(list(map(even_sums, real, decoys)), axis=0))
        periodic |= had_lines
    verdicts = [verdict_of(*sums) for sums in np.concatenate(odd, axis=-1)]
    verdict = any_of(verdicts, np.concatenate(even)) if several else verdicts[0]
    return replace(verdict, periodic=periodic)


def even_sums(output: NDArray[Any], decoy: NDArray[Any]) -> Floats:
    """For each row: fourth powers, less those of a filter whose taps have random signs.

    Loud stretches, gaps and edges give both filters the same tails. Copies do not.
    """
    squares = np.square([output, decoy], dtype=float)
    return np.asarray(
        np.subtract(*(np.vecdot(each, each) / (each.mean() ** 2 + 1e-300) for each in squares))
    )


def any_of(verdicts: Sequence[Verdict], even: Floats) -> Verdict:
    """For classes. Those of opposite signs leave no skew, but heavy tails."""
    pvalues = [*(verdict.pvalue for verdict in verdicts), sign_flip_bound(even)]
    return Verdict(min(len(pvalues) * min(pvalues), 1), len(even))


def odd_sums(output: NDArray[Any], count: int, samples: int) -> Floats:
    """The skew and the tails of each row of a filter's output, from `count` of all `samples`."""
    output = output / (math.sqrt(np.vecdot(output, output).sum() / (count + 1)) + 1e-30)
    # About the largest output that noise alone gives. What lies beyond it tells of sparse copies.
    threshold = math.sqrt(2 * math.log(samples + 1)) - 1
    tails = (output - output.clip(-threshold, threshold)).sum(axis=1)
    return np.array([np.vecdot(output * output, output), tails], float)


def verdict_of(skews: Floats, tails: Floats) -> Verdict:
    return Verdict(min(2 * sign_flip_bound(skews), 2 * sign_flip_bound(tails), 1.0), len(skews))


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
    for _, (tiles,) in _tiled(Channels([Recording(tuple(traces))]), length):
        tiles = tiles[np.isfinite(tiles).any(axis=1)]
        if len(tiles) == 0:
            continue
        filled = np.nan_to_num(tiles - np.nanmean(tiles, axis=1, keepdims=True))
        if len(lines := line_frequencies(filled)):
            filled, periodic = without_lines(filled, lines), True
        if not periodic:
            return None
        folds += Folds.over([Trace((filled + 0 * tiles).ravel())], lags, 1)
        if judge_folds(folds).pvalue < CONCLUSIVE:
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
    recording: Channels,
    *,
    unmixing: Floats,
    hum: bool,
    length: int,
    least: int,
    order: int,
    rng: np.random.Generator,
) -> Iterator[tuple[int, NDArray[np.bool_], Floats, bool]]:
    """For each batch of tiles: its position, which tiles have at least `least` samples, their
    whitened scores in channels of independent noise, and whether they had spectral lines."""
    for begin, tiles in _tiled(recording, length):
        used = np.isfinite(tiles[0]).sum(axis=1) >= least
        if used.any():
            unmixed = np.tensordot(unmixing, tiles[:, used], 1)
            scores, had_lines = zip(
                *(_symmetric_scores(each, hum, rng) for each in unmixed), strict=True
            )
            yield begin, used, np.array([_whitened(each, order) for each in scores]), any(had_lines)


def _tiled(recording: Channels, length: int) -> Iterator[tuple[int, Floats]]:
    """Batches of (channels, tiles, length), each with its position on the axis."""
    step = max(_BATCH // length, 16) * length
    for index, chunk in enumerate(recording.chunks(step)):
        padded = np.pad(chunk, ((0, 0), (0, -chunk.shape[1] % length)), constant_values=np.nan)
        yield recording.gap + index * step, padded.reshape(len(chunk), -1, length)


def _symmetric_scores(tiles: Floats, hum: bool, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Removes what makes noise lopsided: a steep trend, hum, and a skewed law such as Poisson's."""
    missing = np.isnan(tiles)
    tiles = dithered(tiles, rng)
    tiles = np.where(missing, 0, tiles - np.nanmean(tiles, axis=1, keepdims=True))
    ramp = np.where(missing, 0, np.linspace(-1, 1, tiles.shape[1]))
    trend = ramp * (np.vecdot(tiles, ramp) / np.vecdot(ramp, ramp))[:, None]
    steep = np.vecdot(trend, trend) > np.vecdot(tiles, tiles) / 5
    tiles[steep] -= trend[steep]
    lines = line_frequencies(tiles) if hum else np.empty(0)
    if len(lines):
        tiles = without_lines(tiles, lines)
    return normal_scores(np.where(missing, np.nan, tiles)), len(lines) > 0


def dithered(tiles: Floats, rng: np.random.Generator) -> Floats:
    """Dither breaks ties at random. Any other order would be a pattern in time."""
    steps = np.diff(np.unique(tiles[~np.isnan(tiles)][:8192]))
    quantum = max(steps.min(), 1e-9) if len(steps) else 1e-9
    return np.asarray(tiles + quantum * rng.random(tiles.shape))


def normal_scores(tiles: Floats) -> Floats:
    """In each row, the Gaussian quantiles of the ranks. NaN stays."""
    missing = np.isnan(tiles)
    counts, which = np.unique((~missing).sum(axis=1), return_inverse=True)
    quantiles = special.ndtri((np.arange(tiles.shape[1]) + 0.5) / counts[:, None])
    scores = np.empty_like(tiles)
    ranking = np.where(missing, np.inf, tiles).argsort(axis=1)
    np.put_along_axis(scores, ranking, quantiles[which], axis=1)
    scores[missing] = np.nan
    return scores


def _whitened(scores: Floats, order: int) -> Floats:
    """Centred innovations, and zero where there are none."""
    flat = np.nan_to_num(scores).ravel()
    covariance = np.array([flat[lag:] @ flat[: len(flat) - lag] for lag in range(order + 1)])
    noise = Noise.fit(linalg.toeplitz(covariance), order, floor=1e-9)
    whitened = noise.whiten(scores.reshape(1, -1)).reshape(scores.shape)
    whitened[:, :order] = np.nan
    return centred(whitened)


def centred(whitened: NDArray[Any]) -> NDArray[Any]:
    """In place: each row less its mean, and zero for NaN."""
    seen = ~np.isnan(whitened)
    whitened[~seen] = 0
    whitened -= seen * (whitened.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None]
    return whitened
