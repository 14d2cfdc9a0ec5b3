"""Simulated micrographs and measures of error, shared by the benchmarks and the tests."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, optimize

import cases
from onepath import mtd


def motif(rng, size=(8, 8)):
    values = rng.standard_normal(size)
    return values / np.sqrt(np.mean(values**2))


def _mrc(name):
    import mrcfile

    return mrcfile.read(cases.DATA / "images" / name).astype(float)


def ribosome(side=16):
    """A projection, binned, of rms 1."""
    full = ndimage.gaussian_filter(
        _mrc("clean70SRibosome_vol_65p.mrc").sum(axis=0), 0.4 * 65 / side
    )
    binned = ndimage.zoom(full, side / 65, grid_mode=True, mode="grid-constant")
    return binned / np.sqrt(np.mean(binned**2))


def microscope_noise(rng, shape):
    """Gaussian noise of deviation 1 with the radial spectrum of the real crops."""

    def radius(shape):
        return np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))

    crops = _mrc("sample.mrcs")
    power = (np.abs(fft.rfft2(crops - crops.mean(axis=(1, 2), keepdims=True))) ** 2).mean(axis=0)
    rings = np.rint(200 * radius((200, 200))).astype(int).ravel()
    profile = np.bincount(rings, power.ravel()) / np.bincount(rings)
    gain = np.sqrt(np.interp(200 * radius(shape), np.arange(1, len(profile)), profile[1:]))
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * gain, shape)
    return noise / noise.std()


def blurred_noise(rng, shape):
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), 1.5)
    return 0.97 * noise / noise.std() + 0.25 * rng.standard_normal(shape)


def _ramp(shape):
    return np.add.outer(np.linspace(0, 1, shape[0]), np.linspace(0, 1, shape[1]) ** 2)


NOISES = {
    "white": lambda rng, shape: rng.standard_normal(shape),
    "coloured": blurred_noise,
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / np.sqrt(3),
    "Poisson": lambda rng, shape: rng.poisson(1, shape),
    "gradient": lambda rng, shape: rng.poisson(2 + 20 * _ramp(shape)),
}


def _in_sequence(rng, shape, size, coverage, distance):
    blocked, found = np.zeros(np.subtract(shape, size) + 1, bool), []
    wanted = coverage * np.prod(shape) / np.prod(size)
    for index in rng.permutation(blocked.size):
        site = np.array(divmod(index, blocked.shape[1]))
        if not blocked.flat[index]:
            found.append(site)
            blocked[tuple(map(slice, np.maximum(site - distance + 1, 0), site + distance))] = True
            if len(found) >= wanted:
                break
    return np.array(found)


def _jittered(rng, shape, size, coverage):
    step = round(size[0] / np.sqrt(coverage))
    grid = step * np.indices(np.floor_divide(shape, step)).reshape(2, -1).T
    return grid + rng.integers(0, 3, grid.shape)


PLACEMENTS = {
    "hard-core": lambda rng, shape, size, coverage: (
        mtd.simulate(np.ones(size), shape, coverage=coverage, rng=rng, threads=1).positions
    ),
    "in sequence": lambda rng, shape, size, coverage: _in_sequence(
        rng, shape, size, coverage, np.array(size)
    ),
    "well apart": lambda rng, shape, size, _: _in_sequence(
        rng, shape, size, 0.12, 2 * np.array(size) - 1
    ),
    "jittered lattice": _jittered,
}


def with_copies(noise, anchors, copies):
    """`copies` is one image, or one for each anchor."""
    image = noise.astype(float)
    size = copies.shape[-2:]
    for anchor, copy in zip(anchors, np.broadcast_to(copies, (len(anchors), *size)), strict=True):
        image[tuple(map(slice, anchor, anchor + size))] += copy
    return image


def micrograph(
    seed, truth=None, *, side=1000, sigma=1.0, coverage=0.3, noise="white", placement="hard-core"
):
    """The motif, an image of it, and the anchors."""
    rng, shape = np.random.default_rng(seed), (side, side)
    truth = motif(rng) if truth is None else truth
    anchors = PLACEMENTS[placement](rng, shape, truth.shape, coverage)
    draw = microscope_noise if noise == "microscope" else NOISES[noise]
    return truth, with_copies(sigma * draw(rng, shape), anchors, truth), anchors


def mixture(
    seed, shapes, shares, *, side=500, sigma=1.0, coverage=0.3, noise="white", turning=False
):
    """An image of several shapes, and each copy's anchor, class and angle."""
    rng, shapes = np.random.default_rng(seed), np.asarray(shapes)
    anchors = PLACEMENTS["hard-core"](rng, (side, side), shapes.shape[1:], coverage)
    labels = rng.choice(len(shapes), len(anchors), p=shares)
    angles, copies = rng.uniform(0, 360, len(anchors)) * turning, shapes[labels]
    if turning:
        copies = np.array(list(map(turned, copies, angles)))
    drawn = NOISES[noise](rng, (side, side))
    return with_copies(sigma * (drawn - drawn.mean()), anchors, copies), anchors, labels, angles


def smooth_motif(rng, side=12):
    """Of rms 1, and fit for turning: smooth, and faint beyond the disc."""
    values = ndimage.gaussian_filter(np.pad(rng.standard_normal((side - 6,) * 2), 3), 0.9)
    return values / np.sqrt(np.mean(values**2))


def similar(rng, shape, correlation):
    other = motif(rng, shape.shape)
    other -= shape * np.vdot(shape, other) / np.vdot(shape, shape)
    return correlation * shape + np.sqrt((1 - correlation**2) / np.mean(other**2)) * other


def matched(estimates, truths, error=cases.error):
    """For each truth, the index of its own estimate and the error of that."""
    errors = np.array([[error(estimate, truth) for estimate in estimates] for truth in truths])
    rows, own = optimize.linear_sum_assignment(errors)
    return own, errors[rows, own]


def windows(image, anchors, size):
    return sliding_window_view(image, size)[tuple(anchors.T)]


def turned(image, angle, shift=(0, 0)):
    """By quintic splines, counterclockwise about the middle and then shifted."""
    cos, sin, middle = np.cos(np.radians(angle)), np.sin(np.radians(angle)), (len(image) - 1) / 2
    matrix = np.array([[cos, sin], [-sin, cos]])
    offset = middle - matrix @ np.add(shift, middle)
    return ndimage.affine_transform(image, matrix, offset, order=5, mode="grid-constant")


def error_after_rotation(estimate, truth):
    """At the best angle about the middle, with no shift."""

    def error(angle):
        return np.linalg.norm(turned(estimate, angle) - truth) / np.linalg.norm(truth)

    rough = min(range(0, 360, 5), key=error)
    return optimize.minimize_scalar(error, bounds=(rough - 5, rough + 5)).fun


def turning_ribosomes(seed, *, side=1000, size=16, sigma=1.0):
    """The projection, an image of it at random angles, the anchors and the angles."""
    rng = np.random.default_rng(seed)
    truth = ribosome(size)
    every = np.array([turned(truth, angle) for angle in range(360)])
    anchors = PLACEMENTS["hard-core"](rng, (side, side), truth.shape, 0.3)
    angles = rng.integers(0, 360, len(anchors))
    noise = sigma * rng.standard_normal((side, side))
    return truth, with_copies(noise, anchors, every[angles]), anchors, angles


def turning_oracle(image, anchors, angles, size):
    """The mean of the copies, each turned back by its true angle."""
    pairs = zip(windows(image, anchors, size), angles, strict=True)
    return np.mean([turned(window, -angle) for window, angle in pairs], axis=0)
