"""The files that ``onepath recover`` reads for an image."""

from pathlib import Path
from typing import Any

import numpy as np

from onepath import mtd
from onepath.io.images import read_images


def read_micrographs(
    files: tuple[Path, ...],
    key: str | None,
    binning: int,
    start: Path | None,
    options: dict[str, Any],
) -> tuple[list[Any], list[str]]:
    """The images and their names. Sets the options that come from files."""
    images, names, pixel_sizes = [], [], []
    for file in files:
        found = read_images(file, key=key)
        pixel_sizes += [found.pixel_size] if found.pixel_size else []
        for number, image in enumerate(found.images, 1):
            images.append(
                image if binning == 1 else mtd.binned(image, binning, threads=options["threads"])
            )
            names.append(str(file) if len(found.images) == 1 else f"{number:06}@{file}")
    if options["pixel_size"] is None and pixel_sizes:
        if max(pixel_sizes) > 1.01 * min(pixel_sizes):
            raise ValueError(
                f"the files' pixel sizes run from {min(pixel_sizes):g} to {max(pixel_sizes):g} Å; "
                "if the headers are wrong, give --pixel-size"
            )
        options["pixel_size"] = pixel_sizes[0]
    if options["pixel_size"] is not None:
        options["pixel_size"] *= binning
    starts = read_images(start).images if start else [None]
    if len(starts) > 1:
        raise ValueError(f"--start takes one image, but {start} has {len(starts)}")
    options["start"] = starts[0]
    if binning > 1 and all(min(np.subtract(image.shape, options["size"])) < 0 for image in images):
        raise ValueError(
            f"after --bin {binning} no image is as large as --size, which counts binned pixels"
        )
    return images, names
