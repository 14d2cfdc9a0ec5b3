"""Autoregressive noise in an image: a pixel is predicted from half of the square around it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from onepath._arguments import Floats, Size
from onepath.mtd.noise import Noise, taps_of

HIGHEST_ORDER = 3
#: White noise this faint is assumed present, so that noise-free data has a likelihood.
FLOOR = 1e-3


def highest_order(size: Size) -> int:
    """Beyond this, copies would interact across more than one other."""
    return min(HIGHEST_ORDER, size[0] + 1, (size[1] + 1) // 2)


@dataclass(frozen=True, eq=False)
class ImageNoise:
    """`phi` follows ``taps_of(order, 2)``, and `sigma` is the deviation that it leaves."""

    phi: Floats
    sigma: float

    @classmethod
    def of(cls, images: Iterable[NDArray[Any]], order: int) -> "ImageNoise":
        """The least-squares fit to a sample of the pixels of centred images."""
        shape = (order + 1, 2 * order + 1)
        products, count = np.zeros((math.prod(shape),) * 2), 0
        for image in (image for image in images if min(np.subtract(image.shape, shape)) >= 0):
            step = max(math.isqrt(image.size // 20_000), 1)
            near = sliding_window_view(image, shape)[::step, ::step, ::-1, ::-1].reshape(
                -1, len(products)
            )
            near = near[np.isfinite(near.sum(axis=1))].astype(float)
            products, count = products + near.T @ near, count + len(near)
        products = products[order:, order:] / max(count, 1)
        found = Noise.fit(products + FLOOR**2 * np.eye(len(products)), len(products) - 1, FLOOR)
        return cls(found.phi[0], found.sigma.item())

    @property
    def order(self) -> int:
        return (math.isqrt(2 * len(self.phi) + 1) - 1) // 2

    @cached_property
    def whitener(self) -> Floats:
        """(p + 1) × (2p + 1), with the pixel itself at (0, p)."""
        return np.concatenate((np.zeros(self.order), [1], -self.phi)).reshape(self.order + 1, -1)

    def padded(self, order: int) -> "ImageNoise":
        phi = np.zeros(2 * order * (order + 1))
        phi[within(self.order, order)] = self.phi
        return ImageNoise(phi, self.sigma)

    def whiten(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Along the last two axes, and NaN where a pixel or one that predicts it is missing."""
        centred = np.pad(self.whitener, ((self.order, 0), (0, 0)))
        kernel = centred.reshape((1,) * (samples.ndim - 2) + centred.shape)
        return np.asarray(ndimage.convolve(samples, kernel, mode="constant", cval=np.nan))


def within(lower: int, order: int) -> NDArray[np.bool_]:
    """Which of an order's coefficients a lower order has too."""
    return np.asarray(np.abs(taps_of(order, 2)).max(axis=1, initial=0) <= lower)
