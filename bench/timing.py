"""Clocks and memory gauges for the speed benchmarks."""

import resource
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np


def seconds(call, repeat=7):
    return min(timeit.repeat(call, number=1, repeat=repeat))


def in_turns(baseline, call, rounds=7):
    """The best times of the baseline, and of one and two threads, taken in turns."""
    calls = (baseline, partial(call, threads=1), partial(call, threads=2))
    return np.min([[seconds(each, 1) for each in calls] for _ in range(rounds)], axis=0)


def timed(call, *arguments, clock=timeit.default_timer, **options):
    """The result, and the seconds taken."""
    start = clock()
    return call(*arguments, **options), clock() - start


def with_memory(call):
    """The result, the seconds taken, and the MB by which the process's peak memory grew."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result, taken = timed(call)
    return result, taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def in_fresh_processes(function, arguments):
    """Prints function(argument) for each, so that each peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print(*pool.map(function, arguments), sep="\n")
