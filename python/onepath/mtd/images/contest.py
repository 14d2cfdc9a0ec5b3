"""Which of two fits is likelier, although neither likelihood has a closed form.

Take a model with the classes of both, the challenger's with the weight w. The slope of its
log-likelihood in w is won / w − lost / (1 − w), in copies. If the holder is right, the mean of that
slope is negative at any w.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onepath._arguments import Floats, core_seed
from onepath._threads import Mapper
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.passes import Filters, new_chain
from onepath.mtd.images.tiles import Tile
from onepath.mtd.images.variants import stacked

_DRAWS, _SETTLING = 6, 4
#: The side of a piece, in copies.
_PIECE = 3


def leads(
    challenger: Ascent,
    holder: Ascent,
    tiles: Sequence[Tile],
    rng: np.random.Generator,
    mapper: Mapper,
    *,
    weight: float = 0.5,
) -> Floats:
    """That slope, times w (1 − w), in each piece of the tiles."""
    variants, rivals = holder.setting.variants, (challenger, holder)
    both = replace(
        challenger.model,
        signal=np.concatenate([stacked(each.smoothed) for each in rivals]),
        shares=np.append(weight * challenger.model.shares, (1 - weight) * holder.model.shares),
        activity=weight * challenger.model.activity + (1 - weight) * holder.model.activity,
    )
    filters = Filters(both, variants)
    sides = np.repeat((1 - weight, -weight), [each.classes for each in rivals])
    _ = filters.for_core  # once, and not in each thread
    seeds = [core_seed(rng) for _ in tiles]

    def within(index: int) -> Floats:
        pixels = tiles[index].pixels
        chain = new_chain(pixels, variants.size, seeds[index])
        drawn = filters.sample(pixels, both.baseline, chain, sweeps=_SETTLING + _DRAWS, kept=_DRAWS)
        sites, visits = np.unique(drawn["history"], axis=0, return_counts=True)
        won = filters.chances(*filters.matches(pixels, both.baseline, sites)) @ sides
        rows, columns = (sites.clip(min=0) // np.multiply(_PIECE, variants.size)).T
        return np.bincount(
            rows * (columns.max(initial=0) + 1) + columns, won * visits / _DRAWS
        ).astype(float)

    holder.setting.on_pass()
    return np.concatenate(list(mapper(within, range(len(tiles)))))
