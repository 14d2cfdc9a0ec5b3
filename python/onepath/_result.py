"""What all results share: they are read-only, print as labelled rows, and can be saved."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from onepath._arguments import Path, Size, spelled


class Savable:
    def save(self, path: Path) -> None:
        """Write an ``.npz`` file at exactly `path`, which ``onepath.load`` opens."""
        from onepath.io.results import save

        save(self, path)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Savable):
    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                value.flags.writeable = False

    def _check_lengths(self, length: int | Size, *names: str) -> None:
        shape = length if isinstance(length, tuple) else (length,)
        if any(np.shape(getattr(self, name)) != shape for name in names):
            raise ValueError(f"{', '.join(names)} must each have {spelled(shape)} entries")


def labelled_rows(rows: Iterable[tuple[str, str]]) -> list[str]:
    rows = list(rows)
    width = max(len(label) for label, _ in rows)
    return [f"  {label:<{width}}  {text}" for label, text in rows]
