"""Threads for work that releases the GIL. None outlives its block, so fork() is safe."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeAlias

#: The built-in ``map``, or that of a pool of threads.
Mapper: TypeAlias = Callable[..., Iterable[Any]]


@contextmanager
def thread_map(threads: int) -> Iterator[Mapper]:
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
