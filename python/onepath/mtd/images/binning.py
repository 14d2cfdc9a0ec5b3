"""Smaller micrographs, by cropping their Fourier transforms."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from onepath._arguments import check_fits, thread_count, whole_number
from onepath._traces import trace_of
from onepath.mtd.images.blemishes import Pixels
from onepath.mtd.images.tiles import Units, tile_of


def binned(image: ArrayLike, factor: int, *, threads: int | None = None) -> Pixels:
    """The image with pixels `factor` times as wide, free of aliasing.

    Pixel (i, j) lies at (factor · i, factor · j) of the original. Dead and hot pixels are kept from
    spreading, and a pixel that is mostly made of such or of missing ones becomes NaN.

    >>> import numpy as np
    >>> from onepath import mtd
    >>> mtd.binned(np.random.default_rng(0).random((100, 64)), 4).shape
    (25, 16)
    """
    view, factor = trace_of(image, ndim=2), whole_number("factor", factor, least=1)
    check_fits((factor, factor), view.samples.shape)
    rows, columns = np.floor_divide(view.samples.shape, factor)
    whole = np.s_[: rows * factor, : columns * factor]
    tile = tile_of(view, Units((4 * factor,) * 2), clip=False, flatten=False)
    if tile is None:  # constant, or all missing
        return view.as_floats()[whole][::factor, ::factor].astype(np.float32)
    pixels, level = tile.pixels, tile.level
    view.release()
    pixels, missing = pixels[whole], np.isnan(pixels[whole])
    pixels[missing] = 0

    with fft.set_workers(thread_count(threads)):
        spectrum = fft.rfft(pixels, norm="forward")[:, : columns // 2 + 1]
        spectrum = fft.fft(spectrum, axis=0, norm="forward")[
            np.fft.fftfreq(rows, 1 / rows).round().astype(int)
        ]
        small: Pixels = fft.irfft2(spectrum, (rows, columns), norm="forward") + np.float32(level)
    if missing.any():
        small[missing.reshape(rows, factor, columns, factor).mean(axis=(1, 3)) >= 0.5] = np.nan
    return small
