"""Moves out of wrong optima. The usual one is the right image, shifted and cut off."""

import math
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from onepath._arguments import Floats, Size
from onepath._threads import Mapper
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.contest import leads
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.variants import stacked, unstacked

#: None with several classes, whose skews can cancel.
Skew: TypeAlias = Callable[[Floats], float] | None

#: Above this share of information, a draw's own likelihood can rank fits.
CLEAR = 0.5
#: With more `spill` than this, the box cuts the copies off.
MOST_SPILL = 0.05
_MOST_MOVES, _MOST_BLIND_MOVES = 6, 2
_UNIT_MOVES = [move for move in product((-1, 0, 1), repeat=2) if any(move)]
_COMPASS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


def with_best_shift(
    ascent: Ascent,
    skew: Skew,
    rng: np.random.Generator,
    mapper: Mapper,
    *,
    thorough: bool,
    pinned: Container[int] = (),
) -> Ascent:
    """Slide the window of each class that is not `pinned`, for as long as that fits better.

    For faint copies of one class, `skew` tells that, and for those of several a contest.
    """
    for index in range(ascent.classes):
        if index in pinned or ascent.draw.filters.clarities[index] < 1:  # or it has faded away
            continue
        if ascent.setting.variants.count > 1:
            ascent = _centred(ascent, index, skew, rng, mapper)
        else:
            ascent = _slid(ascent, index, skew, rng, mapper, thorough)
    return ascent


def _slid(
    ascent: Ascent, index: int, skew: Skew, rng: np.random.Generator, mapper: Mapper, thorough: bool
) -> Ascent:
    for count in range(_MOST_MOVES):
        signals = _promising_windows(ascent, index, mapper)
        if thorough and count < _MOST_BLIND_MOVES and ascent.draw.classes[index].share <= CLEAR:
            signal = stacked(ascent.smoothed)[index]
            signals += [ndimage.shift(signal, move, order=0) for move in _UNIT_MOVES]
        # A window with more energy gets the benefit of the doubt.
        if (better := _better(ascent, index, signals, skew, -2, rng, mapper)) is None:
            break
        ascent = better
    return ascent


def with_plain_average(ascent: Ascent, rng: np.random.Generator, mapper: Mapper) -> Ascent:
    """Coloured noise can take over the smooth part of clear copies, and hide that they are cut off.

    So climb afresh from white noise and the mean of the data at the copies, or a pixel beside them.
    """
    for index in range(ascent.classes):
        ascent = _averaged(ascent, index, rng, mapper)
    return ascent


def _averaged(ascent: Ascent, index: int, rng: np.random.Generator, mapper: Mapper) -> Ascent:
    size = ascent.setting.variants.size
    for _ in range(_MOST_MOVES):
        if ascent.draw.share <= CLEAR or ascent.draw.lowest_noise(doubt=1).order == 0:
            break
        signals = [ascent.model.signal]
        if ascent.setting.variants.count == 1:
            around, margin, _ = _surroundings(ascent, index, mapper)
            around += np.pad(stacked(ascent.model.signal)[index], np.transpose([margin, margin]))
            corners = np.add(margin, [(0, 0), *_UNIT_MOVES])
            windows = (around[tuple(map(slice, at, at + size))] for at in corners)
            signals = [_with_class(ascent, index, window) for window in windows]
        trials = run_all([_from_white_noise(ascent, signal, rng) for signal in signals], 4, mapper)
        trial = max(trials, key=lambda each: each.draw.merit).run(6, mapper)
        if trial.draw.merit < ascent.draw.merit + 2 * math.sqrt(ascent.draw.sums.copies):
            break
        ascent = trial
    return ascent


def _with_class(ascent: Ascent, index: int, signal: Floats) -> Floats:
    signals = stacked(ascent.smoothed).copy()
    signals[index] = signal
    return unstacked(signals)


def _from_white_noise(ascent: Ascent, signal: Floats, rng: np.random.Generator) -> Ascent:
    white = ImageNoise(0 * ascent.model.noise.phi, math.sqrt(ascent.draw.sums.variance))
    return Ascent(
        ascent.setting, ascent.tiles, replace(ascent.model, signal=signal, noise=white), rng
    )


def _centred(
    ascent: Ascent, index: int, skew: Skew, rng: np.random.Generator, mapper: Mapper
) -> Ascent:
    """Turning copies are sharp only about their true centre, which may lie between pixels."""

    def moved(moves: Iterable[ArrayLike]) -> list[Floats]:
        signal = stacked(ascent.smoothed)[index]
        return [ndimage.shift(signal, move, mode="grid-constant") for move in moves]

    mass = np.abs(stacked(ascent.smoothed)[index])
    middle = (np.array(mass.shape) - 1) / 2
    offsets = (middle - ndimage.center_of_mass(mass**k + 1e-300) for k in (1, 2))
    ascent = _better(ascent, index, moved(offsets), skew, 1, rng, mapper) or ascent
    for _ in range(2 * _MOST_MOVES):
        for moves in _COMPASS, _COMPASS @ [[0.5, 0.5], [-0.5, 0.5]]:
            if better := _better(ascent, index, moved(moves), skew, 1, rng, mapper):
                ascent = better
                break
        else:
            break
    return ascent


def _better(
    ascent: Ascent,
    index: int,
    signals: list[Floats],
    skew: Skew,
    caution: float,
    rng: np.random.Generator,
    mapper: Mapper,
) -> Ascent | None:
    """The best climb from these signals for a class, if it gains `caution` times the doubt."""
    if not signals:
        return None
    clear = ascent.draw.share > CLEAR
    wholes = (_with_class(ascent, index, signal) for signal in signals)
    trials = [ascent, *(ascent.restarted(rng, signal=whole) for whole in wholes)]
    run_all(trials, 4 if clear else 24, mapper)
    if clear:
        values = [trial.draw.merit for trial in trials]
        values[0] += caution * math.sqrt(ascent.draw.sums.copies)
    elif skew is None:
        gains = [leads(trial, ascent, ascent.tiles, rng, mapper) for trial in trials[1:]]
        values = [0, *(float(gain.sum() - np.linalg.norm(gain)) for gain in gains)]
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
    """The energy that lies just outside the copies' boxes, over that inside, at its worst."""
    return max(_spill(ascent, index, mapper) for index in range(ascent.classes))


def _spill(ascent: Ascent, index: int, mapper: Mapper) -> float:
    around, margin, chance = _surroundings(ascent, index, mapper)
    inside = np.sum(stacked(ascent.smoothed)[index] ** 2)
    rim = around[tuple(slice(reach - 1, 1 - reach or None) for reach in margin)] ** 2 - 2 * chance
    return float((rim.sum() - rim[1:-1, 1:-1].sum()) / (inside + 1e-300))


def _surroundings(ascent: Ascent, index: int, mapper: Mapper) -> tuple[Floats, Size, float]:
    """The mean residual around a class's copies, its margin, and its square from noise alone."""
    margin = tuple(extent // 2 + 1 for extent in ascent.setting.variants.size)
    count = 1 if ascent.draw.classes[index].share > CLEAR else 8
    draws = [ascent.look(mapper, margin=margin).sums for _ in range(count)]
    around = np.sum([stacked(sums.surroundings)[index] for sums in draws], axis=0)
    around /= max(sum(sums.counts[index] for sums in draws), 1)
    edge = np.concatenate((around[[0, -1]].ravel(), around[:, [0, -1]].ravel()))
    return around, margin, 2 * float(np.median(edge**2))


def _promising_windows(ascent: Ascent, index: int, mapper: Mapper) -> list[Floats]:
    """The windows with the most energy, once the signal is continued by what lies around it."""
    signal, share = stacked(ascent.smoothed)[index], ascent.draw.classes[index].share
    around, margin, chance = _surroundings(ascent, index, mapper)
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
