"""The placement law of either dimension, by its coverage."""

from onepath._arguments import Floats, Size
from onepath.mtd import gaps, lattice


def neighbours(coverage: float, size: Size) -> Floats:
    """The chance of an anchor at each displacement, up to 2 (size − 1), from another."""
    if len(size) == 1:
        return gaps.neighbours(gaps.activity_for(coverage, *size), *size)
    return lattice.neighbours(coverage, size)


def activity_for(coverage: float, size: Size) -> float:
    if len(size) == 1:
        return gaps.activity_for(coverage, *size)
    return (lattice.activity_for if coverage < 0.6 else lattice.rough_activity)(coverage, size)


def coverage_of(activity: float, size: Size) -> float:
    if len(size) == 1:
        return gaps.coverage_of(activity, *size)
    sites = tuple(511 * extent + 1 for extent in size)
    return max(len(lattice.hard_core(sites, size, activity, rng=0, threads=1)), 1) / 512**2
