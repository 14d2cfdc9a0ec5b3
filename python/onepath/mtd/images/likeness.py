"""What is no class: a dot, a part of another class, or one shifted, turned or scaled."""

import math
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from onepath._arguments import Floats, Size
from onepath.mtd.images.ascent import Ascent
from onepath.mtd.images.copies import Copies
from onepath.mtd.images.moves import MOST_SPILL, spill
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
    # Two windows on a shape that is larger than the box agree only where they overlap.
    cut_off = not turning and spill(ascent, map) > MOST_SPILL
    for one, other in permutations(range(len(signals)), 2):
        left, factor, overlap = unexplained(signals[one], signals[other], turning=turning)
        energy = signals[one] ** 2
        if cut_off and energy[overlap].sum() > energy.sum() / 4:
            left, energy = left[overlap], energy[overlap]
        # One pixel may be an outlier of the noise, and some of the rest is the fit's own error.
        difference = np.sum(left**2) - np.max(left**2) * (left.size > 4)
        error = (errors[one] + min(factor, 1) ** 2 * errors[other]) * left.size / overlap.size
        if difference - 1.5 * error < _LEAST_DIFFERENCE * energy.sum():
            return True
    return False


def are_parts_of_one(draws: list[Copies]) -> bool:
    """Whether most copies of a class touch one of another class, and always in the same way."""
    from scipy import spatial  # slow to import

    size, classes = draws[0].filters.variants.size, len(draws[0].filters.model.shares)
    contacts = []
    for draw in draws:
        tree = spatial.KDTree(draw.anchors / np.add(size, 0.5))
        pairs = tree.query_pairs(1, p=np.inf, output_type="ndarray")
        one, other = np.concatenate((pairs, pairs[:, ::-1])).T
        offsets = draw.anchors[other] - draw.anchors[one]
        contacts.append(np.column_stack((draw.labels[one], draw.labels[other], offsets)))
    kinds, counts = np.unique(np.concatenate(contacts), axis=0, return_counts=True)
    totals = np.bincount(np.concatenate([draw.labels for draw in draws]), minlength=classes)
    return bool(np.any((kinds[:, 0] != kinds[:, 1]) & (2 * counts > totals[kinds[:, 0]])))


def unexplained(
    target: Floats, shape: Floats, *, turning: bool
) -> tuple[Floats, float, NDArray[np.bool_]]:
    """What the best placing of `shape` leaves of `target`, its factor, and where its box lies."""
    from scipy import optimize  # slow to import

    middle, norm = (np.array(shape.shape) - 1) / 2, np.linalg.norm(target)

    def placed(image: Floats, pose: Floats) -> Floats:
        cos, sin = math.cos(pose[2] * turning), math.sin(pose[2] * turning)
        matrix = np.array([[cos, sin], [-sin, cos]])
        offset = middle - matrix @ (middle + pose[:2])
        return np.asarray(ndimage.affine_transform(image, matrix, offset, mode="grid-constant"))

    def fitted(pose: Floats) -> tuple[Floats, float]:
        form = placed(shape, pose)
        factor = max(float(np.vdot(form, target) / (np.vdot(form, form) + 1e-300)), 0)
        return target - factor * form, factor

    def misfit(move: Floats) -> Floats:
        """The move counts from 1, since the solver's differences are relative to it."""
        return np.append(fitted(pose + move - 1)[0] / norm, 1e-3 * (move - 1))

    pose, match = _rough_pose(target, shape, turning)
    if match > _LEAST_ROUGH_MATCH:
        pose += optimize.leastsq(misfit, np.ones(3), maxfev=32, ftol=1e-3, full_output=True)[0] - 1
    return *fitted(pose), placed(np.ones(shape.shape), pose) > 0.5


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
