"""The recordings in a file whose path was given in place of data."""

import pathlib
from typing import Any

from onepath._arguments import Path
from onepath.io.images import read_images
from onepath.io.traces import read


def recordings_in(path: Path, ndim: int) -> list[Any]:
    path = pathlib.Path(path)
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder; pass its files, or open it with Zarr and pass the array"
        )
    return list(read_images(path).images if ndim == 2 else read(path).sweeps)
