"""The recordings in a file whose path was given in place of data."""

import pathlib
from typing import Any

from onepath._arguments import Path
from onepath.io.images import read_images
from onepath.io.traces import read


def recordings_in(path: Path, ndim: int) -> list[Any]:
    return list(read_images(pathlib.Path(path)).images if ndim == 2 else read(path).sweeps)
