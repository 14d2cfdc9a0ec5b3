"""Keeps BLAS on one thread while a fit runs.

A fit's matrices are small. BLAS threads would spin on the cores that the passes need, and would
make the result's last bits depend on the machine's core count.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# One entry per running fit. The limit is process-wide, so only the last to finish may lift it.
_running: list[None] = []
_limits: list[Any] = []


@cache
def _controller() -> Any:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    _running.append(None)
    _limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        _running.pop()
        while _limits and not _running:
            _limits.pop().restore_original_limits()
