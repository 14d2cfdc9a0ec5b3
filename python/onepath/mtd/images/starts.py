"""Rough models from which the search begins.

Third cumulants find dense copies in strong noise. The most energetic windows find sparse or large
ones, and the highest and lowest blobs find smooth ones.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft, ndimage

from onepath._arguments import Floats, Size
from onepath._traces import Trace
from onepath.mtd import bispectrum, lattice
from onepath.mtd.folds import Folds
from onepath.mtd.images.blemishes import Pixels
from onepath.mtd.images.model import Model
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.tiles import Tile
from onepath.mtd.images.variants import stacked
from onepath.mtd.lags import lags_of

#: Cumulants cost L⁴ a pixel, so a larger signal is binned to each of these sides.
_SIDES = (8, 4)
_DENSE, _SPARSE = 0.25, 0.05  # assumed coverages
_WINDOWS = 2
#: In noise variances: the least energy with which a noisy window starts.
_LEAST_CLARITY = 12


def starts(
    tiles: Sequence[Tile], size: Size, noise: ImageNoise, rng: np.random.Generator
) -> Iterator[Model]:
    """`noise` is the model that explains the tiles with no copies at all."""
    whitened = [noise.whiten(tile.pixels) / np.float32(noise.sigma) for tile in tiles]
    for widths in sorted({tuple(-(-extent // side) for extent in size) for side in _SIDES}):
        signal = _from_cumulants(whitened, size, widths, noise, rng)
        yield from_template(signal, _DENSE, noise)

    largest = max(range(len(tiles)), key=lambda index: tiles[index].present)
    pixels, innovations = np.nan_to_num(tiles[largest].pixels), np.nan_to_num(whitened[largest])
    if min(np.subtract(pixels.shape, size)) < 0:
        return
    # Noise fitted to the data would explain a strong, smooth signal away.
    white = ImageNoise(0 * noise.phi, max(float(pixels.std()), noise.sigma))
    smooth = ndimage.gaussian_filter(pixels, np.divide(size, 8), truncate=2.5)
    count = max(3, min(pixels.size // (50 * math.prod(size)), 100))
    for sign in (1, -1):
        peaks = _windows(pixels, _peaks(sign * smooth, size, count), size)
        yield from_template(np.mean(peaks, axis=0, dtype=float), _SPARSE, white)
    energy = ndimage.uniform_filter(innovations**2, size, mode="constant")
    centres = _peaks(energy, size, _WINDOWS)
    for centre, window in zip(centres, _windows(pixels, centres, size), strict=True):
        total = energy[centre] * window.size + 1e-9
        shrinkage = max(1 - 1 / (energy[centre] + 1e-9), min(math.sqrt(_LEAST_CLARITY / total), 1))
        yield from_template(shrinkage * window.astype(float), _SPARSE, noise)


def from_template(signal: Floats, coverage: float, noise: ImageNoise) -> Model:
    """For tiles whose mean is zero. Classes start with equal shares."""
    activity, classes = lattice.rough_activity(coverage, signal.shape[-2:]), len(stacked(signal))
    return Model(signal, -coverage * signal.mean(), activity, noise, np.full(classes, 1 / classes))


def _from_cumulants(
    whitened: list[Pixels], size: Size, widths: Size, noise: ImageNoise, rng: np.random.Generator
) -> Floats:
    lags = lags_of(tuple(-(-extent // width) for extent, width in zip(size, widths, strict=True)))
    folds = Folds.empty(lags)
    for image in whitened:
        rows, columns = np.floor_divide(image.shape, widths)
        blocks = np.nan_to_num(image[: rows * widths[0], : columns * widths[1]])
        binned = blocks.reshape(rows, widths[0], columns, widths[1]).mean(axis=1).mean(axis=2)
        folds += Folds.over([Trace(binned)], lags, 1, most=1)
    cumulants = folds.cumulants().third
    cumulants[0] *= lags.area < 3  # skewed noise would enter here
    coarse = bispectrum.invert(lags, cumulants * lags.area / _DENSE, rng)
    circular = ndimage.zoom(coarse, widths, order=1, mode="grid-wrap", grid_mode=True)
    begin = bispectrum.most_energetic(circular, size)
    shaped = np.zeros(circular.shape)
    np.add.at(
        shaped,
        tuple(
            (np.indices(noise.whitener.shape).T - (0, noise.order)).T
            % np.reshape(shaped.shape, (2, 1, 1))
        ),
        noise.whitener,
    )
    gain = fft.rfft2(shaped)
    plain = fft.irfft2(
        fft.rfft2(circular) * gain.conj() / (np.abs(gain) ** 2 + 0.01), circular.shape
    )
    return np.asarray(
        noise.sigma * np.roll(plain, np.negative(begin), (0, 1))[: size[0], : size[1]]
    )


def _peaks(values: Pixels, size: Size, count: int) -> list[Size]:
    """The centres of up to `count` windows on the highest values, none inside another."""
    inner = tuple(
        slice(n // 2, side - (n - 1) // 2) for n, side in zip(size, values.shape, strict=True)
    )
    tops = values[inner] == ndimage.maximum_filter(values[inner], size)
    places = np.argwhere(tops)[np.argsort(-values[inner][tops], kind="stable")[:count]]
    return list(map(tuple, places + np.floor_divide(size, 2)))


def _windows(pixels: Pixels, centres: list[Size], size: Size) -> list[Pixels]:
    corners = np.subtract(centres, np.floor_divide(size, 2))
    return [pixels[tuple(map(slice, corner, corner + size))] for corner in corners]
