"""Which of two fits is likelier, although neither likelihood has a closed form.

In a model that has the classes of both, each fit with the weight ½, the slope of the log-likelihood
towards one fit is the number of copies that it wins, less those that it loses.
"""

import math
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
) -> Floats:
    """The challenger's lead in each piece of the tiles. Its mean is not positive if the holder is right."""
    variants, rivals = holder.setting.variants, (challenger, holder)
    weights = np.concatenate([each.model.shares for each in rivals]) / 2
    both = replace(
        challenger.model,
        signal=np.concatenate([stacked(each.smoothed) for each in rivals]),
        shares=weights,
        activity=math.sqrt(challenger.model.activity * holder.model.activity),
    )
    filters, sides = Filters(both, variants), np.repeat((1, -1), [r.classes for r in rivals])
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
