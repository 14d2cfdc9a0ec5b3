"""Moves out of wrong optima. The usual one is the right image, shifted and cut off."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from onepath._arguments import Floats, Size
from onepath._threads import Mapper
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.noise import ImageNoise

Skew: TypeAlias = Callable[[Floats], float]

#: Above this share of information, a draw's own likelihood can rank fits.
CLEAR = 0.5
_MOST_MOVES, _MOST_BLIND_MOVES = 6, 2
_UNIT_MOVES = [move for move in product((-1, 0, 1), repeat=2) if any(move)]
_COMPASS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


def with_best_shift(
    ascent: Ascent, skew: Skew, rng: np.random.Generator, mapper: Mapper, *, thorough: bool
) -> Ascent:
    """Slide the window for as long as that fits better. For faint copies, `skew` tells that."""
    if ascent.draw.filters.clarity < 1:  # the signal has faded away
        return ascent
    if ascent.setting.variants.count > 1:
        return _centred(ascent, skew, rng, mapper)
    for count in range(_MOST_MOVES):
        signals = _promising_windows(ascent, mapper)
        if thorough and count < _MOST_BLIND_MOVES and ascent.draw.share <= CLEAR:
            signals += [ndimage.shift(ascent.smoothed, move, order=0) for move in _UNIT_MOVES]
        # A window with more energy gets the benefit of the doubt.
        if (better := _better(ascent, signals, skew, -2, rng, mapper)) is None:
            break
        ascent = better
    return ascent


def with_plain_average(ascent: Ascent, rng: np.random.Generator, mapper: Mapper) -> Ascent:
    """Coloured noise can take over the smooth part of clear copies, and hide that they are cut off.

    So climb afresh from white noise and the mean of the data at the copies, or a pixel beside them.
    """
    for _ in range(_MOST_MOVES):
        if ascent.draw.share <= CLEAR or ascent.draw.lowest_noise(doubt=1).order == 0:
            break
        signals = [ascent.model.signal]
        if ascent.setting.variants.count == 1:
            around, margin, _ = _surroundings(ascent, mapper)
            around += np.pad(ascent.model.signal, np.transpose([margin, margin]))
            corners = np.add(margin, [(0, 0), *_UNIT_MOVES])
            signals = [around[tuple(map(slice, at, at + signals[0].shape))] for at in corners]
        trials = run_all([_from_white_noise(ascent, signal, rng) for signal in signals], 4, mapper)
        trial = max(trials, key=lambda each: each.draw.merit).run(6, mapper)
        if trial.draw.merit < ascent.draw.merit + 2 * math.sqrt(ascent.draw.sums.copies):
            break
        ascent = trial
    return ascent


def _from_white_noise(ascent: Ascent, signal: Floats, rng: np.random.Generator) -> Ascent:
    white = ImageNoise(0 * ascent.model.noise.phi, math.sqrt(ascent.draw.sums.variance))
    return Ascent(
        ascent.setting, ascent.tiles, replace(ascent.model, signal=signal, noise=white), rng
    )


def _centred(ascent: Ascent, skew: Skew, rng: np.random.Generator, mapper: Mapper) -> Ascent:
    """Turning copies are sharp only about their true centre, which may lie between pixels."""

    def moved(moves: Iterable[ArrayLike]) -> list[Floats]:
        return [ndimage.shift(ascent.smoothed, move, mode="grid-constant") for move in moves]

    middle = (np.array(ascent.smoothed.shape) - 1) / 2
    offsets = (
        middle - ndimage.center_of_mass(np.abs(ascent.smoothed) ** k + 1e-300) for k in (1, 2)
    )
    ascent = _better(ascent, moved(offsets), skew, 1, rng, mapper) or ascent
    for _ in range(2 * _MOST_MOVES):
        for moves in _COMPASS, _COMPASS @ [[0.5, 0.5], [-0.5, 0.5]]:
            if better := _better(ascent, moved(moves), skew, 1, rng, mapper):
                ascent = better
                break
        else:
            break
    return ascent


def _better(
    ascent: Ascent,
    signals: list[Floats],
    skew: Skew,
    caution: float,
    rng: np.random.Generator,
    mapper: Mapper,
) -> Ascent | None:
    """The best climb from these signals, if it gains more than `caution` times the doubt."""
    if not signals:
        return None
    clear = ascent.draw.share > CLEAR
    trials = [ascent, *(ascent.restarted(rng, signal=signal) for signal in signals)]
    run_all(trials, 4 if clear else 24, mapper)
    if clear:
        values = [trial.draw.merit for trial in trials]
        values[0] += caution * math.sqrt(ascent.draw.sums.copies)
    else:
        values = [skew(trial.smoothed) for trial in trials]
        values[0] += 0.02 * abs(values[0])
    best = trials[int(np.argmax(values))]
    return None if best is ascent else best


def run_all(ascents: list[Ascent], steps: int, mapper: Mapper) -> list[Ascent]:
    """Threads take whole climbs, or the tiles of one if those are more."""
    if len(ascents[0].tiles) > len(ascents):
        return [ascent.run(steps, mapper) for ascent in ascents]
    return list(mapper(lambda ascent: ascent.run(steps), ascents))


def spill(ascent: Ascent, mapper: Mapper) -> float:
    """The energy that lies just outside the copies' boxes, over that inside."""
    around, margin, chance = _surroundings(ascent, mapper)
    rim = around[tuple(slice(reach - 1, 1 - reach or None) for reach in margin)] ** 2 - 2 * chance
    return float((rim.sum() - rim[1:-1, 1:-1].sum()) / (np.sum(ascent.smoothed**2) + 1e-300))


def _surroundings(ascent: Ascent, mapper: Mapper) -> tuple[Floats, Size, float]:
    """The mean residual around the copies, its margin, and its square from noise alone."""
    margin = tuple(extent // 2 + 1 for extent in ascent.smoothed.shape)
    count = 1 if ascent.draw.share > CLEAR else 8
    draws = [ascent.look(mapper, margin=margin).sums for _ in range(count)]
    around = np.sum([sums.surroundings for sums in draws], axis=0)
    around /= max(sum(sums.copies for sums in draws), 1)
    edge = np.concatenate((around[[0, -1]].ravel(), around[:, [0, -1]].ravel()))
    return around, margin, 2 * float(np.median(edge**2))


def _promising_windows(ascent: Ascent, mapper: Mapper) -> list[Floats]:
    """The windows with the most energy, once the signal is continued by what lies around it."""
    signal, share = ascent.smoothed, ascent.draw.share
    around, margin, chance = _surroundings(ascent, mapper)
    inside = tuple(slice(reach, -reach) for reach in margin)
    found, signal = {}, signal + around[inside] * (share > CLEAR)
    # The continuation is one EM step from zero, which covers between `share` and all of the way.
    for power in (0, 0.5, 1):
        extended, energy = around / math.sqrt(share), (around**2 - chance) / share ** (2 * power)
        extended[inside], energy[inside] = signal, signal**2 - chance
        totals = np.pad(energy.cumsum(axis=0).cumsum(axis=1), (1, 0))
        rows, columns = signal.shape
        totals = totals[rows:] - totals[:-rows]
        totals = totals[:, columns:] - totals[:, :-columns]
        top, left = np.unravel_index(totals.argmax(), totals.shape)
        if totals[top, left] > totals[margin] + 4 * chance * math.sqrt(rows + columns) + 1e-9:
            found[top, left] = extended[top : top + rows, left : left + columns]
    return list(found.values())
