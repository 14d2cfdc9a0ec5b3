"""What is no class: a dot, or another class but for a shift, a turn or a positive factor."""

import math
from functools import lru_cache
from itertools import permutations

import numpy as np
from scipy import fft, ndimage

from onepath._arguments import Floats, Size
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.variants import Variants, default_angles, stacked

#: The share of its energy by which a class must differ: a correlation of 0.98.
_LEAST_DIFFERENCE = 0.04
#: Half a pixel each way leaves even the roughest shape this correlation with itself.
_LEAST_ROUGH_MATCH = 0.35


def is_a_dot(signal: Floats) -> bool:
    """Skewed or spiky noise is made of such."""
    return bool(signal.size > 4 and np.max(signal**2) > 0.7 * np.sum(signal**2))


def has_duplicates(ascent: Ascent) -> bool:
    signals, turning = stacked(ascent.smoothed), ascent.setting.variants.count > 1
    errors = [
        np.sum(1 / (draw.information + 1 / prior))
        for draw, prior in zip(ascent.draw.classes, stacked(ascent.prior), strict=True)
    ]
    for one, other in permutations(range(len(signals)), 2):
        left, factor = unexplained(signals[one], signals[other], turning=turning)
        # One pixel may be an outlier of the noise, and some of the rest is the fit's own error.
        difference = np.sum(left**2) - np.max(left**2) * (left.size > 4)
        difference -= 1.5 * (errors[one] + min(factor, 1) ** 2 * errors[other])
        if difference < _LEAST_DIFFERENCE * np.sum(signals[one] ** 2):
            return True
    return False


def unexplained(target: Floats, shape: Floats, *, turning: bool) -> tuple[Floats, float]:
    """What the best placing of `shape` leaves of `target`, and its factor."""
    from scipy import optimize  # slow to import

    middle = (np.array(shape.shape) - 1) / 2

    def fitted(pose: Floats) -> tuple[Floats, float]:
        cos, sin = math.cos(pose[2] * turning), math.sin(pose[2] * turning)
        matrix = np.array([[cos, sin], [-sin, cos]])
        offset = middle - matrix @ (middle + pose[:2])
        placed = ndimage.affine_transform(shape, matrix, offset, mode="grid-constant")
        factor = max(float(np.vdot(placed, target) / (np.vdot(placed, placed) + 1e-300)), 0)
        return target - factor * placed, factor

    pose, match = _rough_pose(target, shape, turning)
    if match > _LEAST_ROUGH_MATCH:
        norm = np.linalg.norm(target)
        pose += (
            optimize.leastsq(
                lambda move: np.append(fitted(pose + move - 1)[0] / norm, 1e-3 * (move - 1)),
                np.ones(3),
                maxfev=32,
                ftol=1e-3,
                full_output=True,
            )[0]
            - 1
        )
    return fitted(pose)


def _rough_pose(target: Floats, shape: Floats, turning: bool) -> tuple[Floats, float]:
    """The best shift by whole pixels, of up to half the box, the angle, and their correlation."""
    variants, circle = _turns(shape.shape, turning), [2 * extent for extent in shape.shape]
    forms = variants.of(shape)
    shifts = [np.arange(-(extent // 2), extent // 2 + 1) for extent in shape.shape]

    def products(fixed: Floats, moving: Floats) -> Floats:
        spectra = fft.rfft2(fixed, circle) * fft.rfft2(moving, circle).conj()
        return np.asarray(fft.irfft2(spectra, circle)[:, shifts[0][:, None], shifts[1]])

    energies = products(np.ones(shape.shape), forms**2).clip(min=np.sum(shape**2) / 4)
    matches = products(target, forms) / np.sqrt(energies * np.sum(target**2) + 1e-300)
    turn, down, across = np.unravel_index(matches.argmax(), matches.shape)
    pose = np.array([shifts[0][down], shifts[1][across], math.radians(variants.angles[turn])])
    return pose, float(matches.max())


@lru_cache(maxsize=1)
def _turns(size: Size, turning: bool) -> Variants:
    return Variants(size, default_angles(size) if turning else 1)
