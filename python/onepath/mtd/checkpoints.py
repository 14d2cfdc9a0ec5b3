"""A fit is deterministic, so the results of its long passes are all that it needs to resume."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from onepath._arguments import Floats, Path
from onepath._result import Savable

#: Shorter passes are quicker to repeat than to keep.
LEAST_LENGTH = 1 << 21
#: Writing takes at most about this share of the time.
_WRITING_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Checkpoint(Savable):
    identity: str  #: of the data and the options
    keys: tuple[str, ...]  #: of the passes, in order
    shapes: tuple[list[list[int]], ...]  #: of each one's results
    values: Floats

    def __post_init__(self) -> None:
        sizes = [math.prod(shape) for shapes in self.shapes for shape in shapes]
        if len(self.keys) != len(self.shapes) or self.values.shape != (sum(sizes),):
            raise ValueError("its passes and their results do not match")


def digest(parts: Iterable[object]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return total.hexdigest()


class Journal:
    """Replays the passes of an earlier run for as long as they are the ones asked for."""

    def __init__(self, path: Path, identity: str) -> None:
        self._path, self._identity = path, identity
        self._entries: list[tuple[str, list[Floats]]] = []
        self._next, self._due = 0, 0.0
        if os.path.lexists(path):
            self._entries = self._read()
        else:
            self.write()  # an unwritable path shows before the work starts

    def recall(self, key: str, compute: Callable[[], list[Floats]]) -> list[Floats]:
        if self._next == len(self._entries) or self._entries[self._next][0] != key:
            self._entries[self._next :] = [(key, compute())]
            if time.monotonic() >= self._due:
                self.write()
        self._next += 1
        return [array.copy() for array in self._entries[self._next - 1][1]]

    def write(self) -> None:
        start, results = time.monotonic(), [arrays for _, arrays in self._entries]
        Checkpoint(
            self._identity,
            tuple(key for key, _ in self._entries),
            tuple([list(array.shape) for array in arrays] for arrays in results),
            np.concatenate(
                [np.empty(0), *(array.ravel() for arrays in results for array in arrays)]
            ),
        ).save(self._path)
        self._due = start + (time.monotonic() - start) / _WRITING_SHARE

    def _read(self) -> list[tuple[str, list[Floats]]]:
        from onepath.io.results import load

        found = load(self._path)
        if not isinstance(found, Checkpoint):
            raise ValueError(f"{self._path} is not a checkpoint, and will not be overwritten")
        if found.identity != self._identity:
            raise ValueError(f"{self._path} is the checkpoint of other data or options; remove it")
        sizes = [math.prod(shape) for shapes in found.shapes for shape in shapes]
        arrays = iter(np.split(found.values, np.cumsum(sizes, dtype=int)))
        return [
            (key, [next(arrays).reshape(shape) for shape in shapes])
            for key, shapes in zip(found.keys, found.shapes, strict=True)
        ]
