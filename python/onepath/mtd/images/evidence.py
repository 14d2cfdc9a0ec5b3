"""The skew of a matched filter's output, piece by piece. ``mtd.verdict`` says why that tells."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from onepath._arguments import Floats, Size
from onepath.mtd.images.blemishes import Pixels
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.tiles import Tile
from onepath.mtd.images.variants import Variants
from onepath.mtd.verdict import (
    Verdict,
    any_of,
    centred,
    dithered,
    even_sums,
    normal_scores,
    odd_sums,
    verdict_of,
)

#: Of a signal's rotations, so many are looked for.
_MOST_FORMS = 8


class Evidence:
    """The whitened normal scores of pieces of some tiles, ready for any filter."""

    def __init__(
        self, tiles: Sequence[Tile], variants: Variants, order: int, rng: np.random.Generator
    ) -> None:
        size, self._variants = np.array(variants.size), variants
        self._samples = sum(tile.present for tile in tiles)
        wanted = size * math.sqrt(self._samples / 64 / size.prod())
        wanted = np.clip(wanted, np.maximum(2 * size, 16), np.maximum(8 * size, 64))
        largest = np.array(max((tile.pixels.shape for tile in tiles), key=math.prod))
        shape = tuple(-(-largest // np.maximum(largest // wanted, 1)).astype(int))
        pieces = np.concatenate([_pieces(tile.pixels, shape) for tile in tiles])
        pieces = pieces[np.isfinite(pieces).sum(axis=1) >= min(size.prod(), math.prod(shape) / 4)]
        scores = normal_scores(dithered(pieces, rng)).reshape(-1, *shape).astype(np.float32)

        self._noise = ImageNoise.of(scores[:: len(scores) // 64 + 1], order)
        whitened = centred(self._noise.whiten(scores).reshape(pieces.shape))
        self._count = int(np.count_nonzero(whitened))
        self._circle = [fft.next_fast_len(int(n), real=True) for n in shape + size // 2]
        self._spectra = fft.rfft2(whitened.reshape(scores.shape), self._circle)

    def skew(self, signal: Floats) -> float:
        """Ranks signals that were fitted to these tiles. One piece may hold a start itself."""
        skews = self._odd_sums(signal)[0]
        return float(skews.sum() - skews.max(initial=0))

    def verdict(self, signal: Floats, rng: np.random.Generator) -> Verdict:
        """For a signal in whose fit these tiles had no part. Of classes, any one will do."""
        if signal.ndim == 2:
            return verdict_of(*self._odd_sums(signal))
        return any_of([self.verdict(each, rng) for each in signal], self._even_sums(signal, rng))

    def _odd_sums(self, signal: Floats) -> Floats:
        total = np.zeros((2, len(self._spectra)))
        for spectrum in self._filters(signal):
            total += odd_sums(self._output(spectrum), self._count, self._samples)
        return total

    def _even_sums(self, signals: Floats, rng: np.random.Generator) -> Floats:
        total = np.zeros(len(self._spectra))
        for spectrum in (each for signal in signals for each in self._filters(signal)):
            decoy = fft.irfft2(spectrum, self._circle) * rng.choice((-1, 1), self._circle)
            total += even_sums(self._output(spectrum), self._output(fft.rfft2(decoy)))
        return total

    def _filters(self, signal: Floats) -> Iterator[NDArray[Any]]:
        forms = self._variants.of(signal)[:: -(-self._variants.count // _MOST_FORMS)]
        filters = fft.rfft2(forms, self._circle) * fft.rfft2(self._noise.whitener, self._circle)
        yield from filters / (np.abs(filters).max() + 1e-300)

    def _output(self, spectrum: NDArray[Any]) -> Pixels:
        output = fft.irfft2(self._spectra * spectrum.conj().astype(np.complex64), self._circle)
        return np.asarray(output.reshape(-1, math.prod(self._circle)))


def _pieces(pixels: Pixels, shape: Size) -> Floats:
    """One row for each, with NaN beyond the edges."""
    spare = [(0, -side % extent) for side, extent in zip(pixels.shape, shape, strict=True)]
    padded = np.pad(pixels.astype(float), spare, constant_values=np.nan)
    blocks = padded.reshape(-1, shape[0], padded.shape[1] // shape[1], shape[1]).swapaxes(1, 2)
    return blocks.reshape(-1, math.prod(shape))
