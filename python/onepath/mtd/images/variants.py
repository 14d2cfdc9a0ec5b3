"""The forms that a copy may take, each a linear image of the signal."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from onepath._arguments import Floats, Size

MOST_ANGLES = 360
#: Lanczos interpolation with this many lobes.
_LOBES = 3
_MOST_WEIGHTS = 1 << 25


def default_angles(size: Size) -> int:
    """Steps of about a pixel at the rim, for as long as the time allows."""
    return min(4 * math.ceil(math.pi * size[0] / 4), 64)


def check_angles(size: Size, count: int) -> None:
    if size[0] != size[1]:
        raise ValueError(f"rotations need a square size, not {size}")
    turned = count // math.gcd(count, 4)
    if count > MOST_ANGLES or turned * math.prod(size) * (2 * _LOBES) ** 2 > _MOST_WEIGHTS:
        raise ValueError(
            f"{count} angles are too many at size {size}; use fewer, or a multiple of 4"
        )


def stacked(signal: Floats) -> Floats:
    """With an axis of classes, even if there is only one."""
    return signal.reshape(-1, *signal.shape[-2:])


def unstacked(signals: Floats) -> Floats:
    return signals[0] if len(signals) == 1 else signals


@dataclass(frozen=True, eq=False)
class Variants:
    """`count` rotations of the disc in the box, or with a count of 1 the box as it is.

    An angle is counterclockwise, with row 0 at the top. A signal is one image, or a stack of two or
    more classes, whose forms then come class by class.
    """

    size: Size
    count: int = 1

    @property
    def angles(self) -> Floats:
        return np.linspace(0, 360, self.count, endpoint=False)

    @cached_property
    def support(self) -> Floats:
        """1 at the pixels that a copy has."""
        if self.count == 1:
            return np.ones(self.size)
        return np.asarray(np.hypot(*self._offsets) <= self.size[0] / 2 + 0.25, float)

    def of(self, signal: Floats) -> Floats:
        if signal.ndim == 3:
            return np.concatenate([self.of(each) for each in signal])
        if self.count == 1:
            return signal[None]
        first = (self._matrix @ signal.ravel()).reshape(-1, *self.size)
        return np.concatenate([np.rot90(first, turns, (1, 2)) for turns in self._quarters])

    def gathered(self, images: Floats) -> Floats:
        """The adjoint of `of`: each turned back, and all of a class added."""
        if len(images) > self.count:
            classes = np.split(images, len(images) // self.count)
            return np.array([self.gathered(each) for each in classes])
        if self.count == 1:
            return np.asarray(images[0])
        parts = zip(np.split(images, len(self._quarters)), self._quarters, strict=True)
        first = np.sum([np.rot90(part, -turns, (1, 2)) for part, turns in parts], axis=0)
        return np.asarray((first.ravel() @ self._matrix).reshape(self.size))

    def without_turning(self, changes: Floats, signal: Floats) -> Floats:
        """Changes to a signal, less their part that only turns it: the data cannot tell that."""
        if signal.ndim == 3:
            classes = zip(changes.swapaxes(0, 1), signal, strict=True)
            return np.stack([self.without_turning(*each) for each in classes], axis=1)
        forms = self.of(signal)
        turning = forms[1 % self.count] - forms[-1]
        return np.asarray(
            changes
            - np.multiply.outer(np.tensordot(changes, turning), turning)
            / (np.vdot(turning, turning) + 1e-300)
        )

    @property
    def _quarters(self) -> range:
        """Quarter turns are exact, and need no matrix."""
        return range(0, 4, 4 // math.gcd(self.count, 4))

    @property
    def _offsets(self) -> Floats:
        return np.asarray(np.indices(self.size) - (self.size[0] - 1) / 2, float)

    @cached_property
    def _matrix(self) -> Any:
        from scipy import sparse  # slow to import, and needed only here

        side, inside = self.size[0], self.support.ravel()
        rows, columns = self._offsets.reshape(2, -1)
        blocks = []
        for angle in np.radians(self.angles[: self.count // len(self._quarters)]):
            cos, sin = math.cos(angle), math.sin(angle)
            source = (
                np.stack((cos * rows + sin * columns, cos * columns - sin * rows)) + (side - 1) / 2
            )
            near = np.floor(source)[..., None].astype(int) + np.arange(1 - _LOBES, _LOBES + 1)
            weights = np.sinc(near - source[..., None]) * np.sinc(
                (near - source[..., None]) / _LOBES
            )
            weights *= ((near >= 0) & (near < side)) / weights.sum(axis=-1, keepdims=True)
            near = near.clip(0, side - 1)
            indices = (near[0][:, :, None] * side + near[1][:, None]).reshape(side**2, -1)
            values = (weights[0][:, :, None] * weights[1][:, None]).reshape(side**2, -1)
            values *= inside[:, None] * inside[indices] * (np.abs(values) > 1e-9)
            starts = np.arange(side**2 + 1) * indices.shape[1]
            blocks.append(
                sparse.csr_array((values.ravel(), indices.ravel(), starts), (side**2,) * 2)
            )
            blocks[-1].eliminate_zeros()
        return sparse.vstack(blocks, "csr")
