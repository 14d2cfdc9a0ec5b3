"""Clocks and memory gauges for the speed benchmarks."""

import resource
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def seconds(call, repeat=7):
    return min(timeit.repeat(call, number=1, repeat=repeat))


def with_memory(call):
    """The result, the seconds taken, and the MB by which the process's peak memory grew."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, timeit.default_timer()
    result = call()
    taken = timeit.default_timer() - start
    return result, taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def in_fresh_processes(function, arguments):
    """Prints function(argument) for each, so that each peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print(*pool.map(function, arguments), sep="\n")
