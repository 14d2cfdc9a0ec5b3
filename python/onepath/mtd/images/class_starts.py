"""Starts with one class more: a class split in two, or a new one from what the others leave."""

from collections.abc import Iterator

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.copies import Copies
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.starts import starts
from onepath.mtd.images.tiles import Tile
from onepath.mtd.images.variants import stacked

#: A new class starts with so many copies for each that is there.
_NEW_SHARE = 0.3
_FEWEST_TO_SPLIT, _MOST_SPLIT_PIXELS = 8, 1 << 20


def with_one_more(ascent: Ascent, rng: np.random.Generator) -> Iterator[Ascent]:
    """The new class comes last."""
    signals, shares, noise = stacked(ascent.smoothed), ascent.model.shares, ascent.model.noise
    copies = [Copies.drawn(ascent, tile, rng) for tile in ascent.tiles]
    left = [each.removed() for each in copies]
    for label in range(ascent.classes):
        for halves, parts in _splits(copies, left, label):
            both = np.concatenate((signals, signals[label] + halves[1:]))
            both[label] += halves[0]
            weights = np.append(shares, shares[label] * parts[1])
            weights[label] *= parts[0]
            yield ascent.with_classes(both, weights, rng)

    weights = np.append(shares, _NEW_SHARE)
    # Classes of opposite signs hide each other from the third cumulants.
    yield ascent.with_classes(np.concatenate((signals, -signals[[shares.argmax()]])), weights, rng)
    colour = ImageNoise.of((tile.pixels for tile in left), noise.order)
    for start in starts(left, ascent.setting.variants.size, colour, rng):
        yield ascent.with_classes(
            np.array([*signals, start.signal]), weights, rng, noise=start.noise
        )


def _splits(copies: list[Copies], left: list[Tile], label: int) -> Iterator[tuple[Floats, Floats]]:
    """Along each of the two axes in which a class's copies differ most: the mean residuals of its
    larger and its smaller side, and their shares."""
    noise, size = copies[0].filters.model.noise, copies[0].filters.variants.size
    pairs = list(zip(copies, left, strict=True))
    most = _MOST_SPLIT_PIXELS // (size[0] * size[1])
    plain = np.concatenate([each.upright(tile.pixels, label) for each, tile in pairs])[:most]
    if len(plain) < _FEWEST_TO_SPLIT:
        return
    white = np.concatenate([each.upright(noise.whiten(tile.pixels), label) for each, tile in pairs])
    white = white[:most].reshape(len(plain), -1)
    for scores in np.linalg.svd(white - white.mean(axis=0), full_matrices=False)[0].T[:2]:
        larger = (scores > 0) == (np.median(scores) > 0)
        if not larger.all():
            halves = np.array([plain[larger].mean(axis=0), plain[~larger].mean(axis=0)])
            yield halves, np.array([larger.mean(), 1 - larger.mean()])
