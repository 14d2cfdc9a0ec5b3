"""One draw of the copies in a tile, and the pixels with and without them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from onepath._arguments import Floats, Integers, core_seed
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.blemishes import Pixels
from onepath.mtd.images.passes import Filters, new_chain
from onepath.mtd.images.tiles import Tile


@dataclass(frozen=True, eq=False)
class Copies:
    tile: Tile
    filters: Filters
    anchors: Integers
    labels: Integers
    turns: Integers

    @classmethod
    def drawn(cls, ascent: Ascent, tile: Tile, rng: np.random.Generator) -> "Copies":
        variants = ascent.setting.variants
        filters = Filters(replace(ascent.model, signal=ascent.smoothed), variants)
        chain = new_chain(tile.pixels, variants.size, core_seed(rng))
        drawn = filters.sample(tile.pixels, ascent.model.baseline, chain, sweeps=6, kept=1)
        return cls(tile, filters, drawn["history"], *np.divmod(drawn["variants"], variants.count))

    def removed(self, *, but: int | None = None) -> Tile:
        """The centred tile without the copies, but for those of one class."""
        variants, gone = self.filters.variants, self.labels != but
        padded = np.pad(self.tile.pixels, np.transpose([variants.size] * 2))
        boxes = sliding_window_view(padded, variants.size, writeable=True)
        forms = self.filters.forms[(self.labels * variants.count + self.turns)[gone]]
        boxes[tuple((self.anchors[gone] + variants.size).T)] -= forms  # they do not overlap
        left = padded[tuple(slice(extent, -extent) for extent in variants.size)]
        return replace(self.tile, pixels=left - np.nanmean(left))

    def upright(self, pixels: Pixels, label: int) -> Floats:
        """The windows of `pixels` at a class's whole copies, turned back, and 0 where missing."""
        variants = self.filters.variants
        inside = (self.anchors >= 0) & (self.anchors + variants.size <= pixels.shape)
        chosen = inside.all(axis=1) & (self.labels == label)
        if not chosen.any():
            return np.empty((0, *variants.size))
        boxes = sliding_window_view(np.nan_to_num(pixels), variants.size)
        windows, turns = boxes[tuple(self.anchors[chosen].T)].astype(float), self.turns[chosen]
        for turn in np.unique(turns[turns > 0]):
            windows[turns == turn] = ndimage.rotate(
                windows[turns == turn], -variants.angles[turn], (1, 2), reshape=False, order=1
            )
        return np.asarray(windows * variants.support)
