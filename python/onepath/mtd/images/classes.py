"""How many classes there are: add one at a time, for as long as held-out pixels bear it out."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.linalg import norm

from onepath._arguments import Floats
from onepath._threads import Mapper
from onepath.mtd.ascent import HEATS
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.class_starts import with_one_more
from onepath.mtd.images.contest import leads
from onepath.mtd.images.copies import Copies
from onepath.mtd.images.evidence import Evidence
from onepath.mtd.images.likeness import are_parts_of_one, has_duplicates, is_a_dot
from onepath.mtd.images.moves import run_all, with_best_shift, with_plain_average
from onepath.mtd.images.tiles import Tile
from onepath.mtd.images.variants import stacked
from onepath.mtd.verdict import sign_flip_bound

#: Stricter than the verdict, since the held-out pixels are asked for each class and amount of data.
_SIGNIFICANCE = 1e-3
#: Near the holder, a contest asks whether it is wrong, which shows sooner than who is better.
_TEST_WEIGHT = 0.2
_REFIT_STEPS = 10
#: Below this share of information, merits err by more than a class may gain.
_UNMISTAKABLE = 0.95


@dataclass(frozen=True, eq=False)
class Census:
    held_out: Callable[[Floats], list[Tile]]  #: clipped so as to clear a signal
    template: Floats | None
    rng: np.random.Generator
    mapper: Mapper

    def of(self, ascent: Ascent, most: int) -> Ascent:
        """The climb with as many classes as the data holds, up to `most`."""
        if self.template is not None:
            ascent = self._shifted(ascent)
        ascent = self._pruned(ascent, [])
        for _ in range(2 * most):
            if ascent.classes >= most or (grown := self._grown(ascent)) is None:
                break
            grown = self._pruned(grown, [ascent])
            # As many classes as before, but better ones, deserve another try.
            if grown.classes <= ascent.classes and (
                grown is ascent or not self._beats(grown, ascent)
            ):
                break
            ascent = grown
        return ascent

    def _grown(self, ascent: Ascent) -> Ascent | None:
        runners = list(with_one_more(ascent, self.rng))
        for places, steps in HEATS:
            distinct = (each for each in runners if places is None or _plausible(each))
            if not (runners := list(islice(distinct, places))):
                return None
            runners = self._ranked(run_all(runners, steps, self.mapper))
        if (best := next((each for each in runners if _plausible(each)), None)) is None:
            return None
        return self._shifted(best)

    def _shifted(self, ascent: Ascent) -> Ascent:
        """A class keeps the window of a start that it still resembles."""
        given = () if self.template is None else stacked(self.template)
        pinned = [
            index
            for index, signal in enumerate(stacked(ascent.smoothed))
            if any(2 * np.vdot(signal, each) > norm(signal) * norm(each) for each in given)
        ]
        ascent = with_best_shift(ascent, None, self.rng, self.mapper, thorough=True, pinned=pinned)
        return ascent if pinned else with_plain_average(ascent, self.rng, self.mapper)

    def _pruned(self, ascent: Ascent, rivals: list[Ascent]) -> Ascent:
        """Drop classes until it needs all that are left. `rivals` have one class less."""
        while ascent.classes > 1:
            signals, shares = ascent.smoothed, ascent.model.shares
            fewer = [
                ascent.with_classes(np.delete(signals, k, 0), np.delete(shares, k), self.rng)
                for k in range(ascent.classes)
            ]
            simpler = self._ranked([*rivals, *run_all(fewer, _REFIT_STEPS, self.mapper)])[0]
            if _plausible(ascent) and self._beats(ascent, simpler) and self._all_stand_out(ascent):
                break
            ascent, rivals = simpler, []
        return ascent

    def _ranked(self, runners: list[Ascent]) -> list[Ascent]:
        """The merit of faint copies lacks the entropy of their places, so those face the leader."""
        runners = sorted(runners, key=lambda runner: -runner.draw.merit)
        leader = runners[0]
        if leader.draw.share > _UNMISTAKABLE:
            return runners
        gains = [
            0,
            *(
                leads(each, leader, leader.tiles, self.rng, self.mapper).sum()
                for each in runners[1:]
            ),
        ]
        return [runners[index] for index in np.argsort(np.negative(gains), kind="stable")]

    def _beats(self, challenger: Ascent, holder: Ascent) -> bool:
        if not (tiles := self.held_out(challenger.smoothed)):
            return False
        return (
            sign_flip_bound(
                leads(challenger, holder, tiles, self.rng, self.mapper, weight=_TEST_WEIGHT)
            )
            < _SIGNIFICANCE
        )

    def _all_stand_out(self, ascent: Ascent) -> bool:
        """A class can gain likelihood from noise that is not Gaussian, but no verdict.

        So the classes must be detected together, and each once the others' copies are taken away.
        """
        variants, order = ascent.setting.variants, ascent.model.noise.order

        def detected(signal: Floats, tiles: list[Tile]) -> bool:
            return Evidence(tiles, variants, order, self.rng).verdict(signal, self.rng).detected

        tiles = self.held_out(ascent.smoothed)
        copies = [Copies.drawn(ascent, tile, self.rng) for tile in tiles]
        if are_parts_of_one(copies):
            return False
        return detected(ascent.smoothed, tiles) and all(
            detected(signal, [each.removed(but=label) for each in copies])
            for label, signal in enumerate(ascent.smoothed)
        )


def _plausible(ascent: Ascent) -> bool:
    return not any(map(is_a_dot, ascent.smoothed)) and not has_duplicates(ascent)
