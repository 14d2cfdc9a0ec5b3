"""``recover`` with several classes of image, against the averages at the true positions."""

import csv
from dataclasses import replace

import mrcfile
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial

import cases
import onepath as op
import pictures
from onepath.io.particles import write_image, write_positions
from onepath.mtd.images.evidence import Evidence
from onepath.mtd.images.likeness import unexplained
from onepath.mtd.images.recovery import recover_image
from onepath.mtd.images.tiles import Units, tile_of
from onepath.mtd.images.variants import Variants
from onepath.mtd.progress import Progress
from onepath.mtd.recording import traces_of

RNG = np.random.default_rng(0)
FIRST, SECOND, THIRD = (pictures.motif(RNG) for _ in range(3))
SIMILAR = pictures.similar(RNG, FIRST, 0.9)
SMOOTH = [pictures.smooth_motif(RNG) for _ in range(2)]
FEWER = "The data holds only {} of the {} classes that were asked for."


def check_against_the_oracle(fit, shapes, mixture, most=1.2):
    image, anchors, labels, _ = mixture
    assert fit.signal.shape == fit.stderr.shape == fit.template.shape == np.shape(shapes)
    own, errors = pictures.matched(fit.signal, shapes)
    for label, shape in enumerate(shapes):
        oracle = pictures.windows(image, anchors[labels == label], shape.shape).mean(axis=0)
        assert errors[label] < most * cases.error(oracle, shape)
    assert fit.shares[own] == pytest.approx(np.bincount(labels) / len(labels), abs=0.04)
    assert fit.shares.sum() == pytest.approx(1)
    assert (np.diff(fit.shares) <= 0).all()
    claimed = np.linalg.norm(fit.stderr[own], axis=(1, 2)) / np.linalg.norm(shapes, axis=(1, 2))
    assert claimed / errors == pytest.approx(1, abs=0.4)


@pytest.fixture(scope="module")
def pair():
    mixture = pictures.mixture(0, [FIRST, SECOND], (0.3, 0.7), side=300, sigma=0.5)
    return mixture, op.recover(mixture[0], (8, 8), classes=2, pixel_size=1.5)


@pytest.mark.parametrize(
    ("shapes", "shares", "options"),
    [
        pytest.param([FIRST, SECOND], (0.8, 0.2), {"sigma": 0.3}, id="unequal"),
        pytest.param([FIRST, -FIRST], (0.5, 0.5), {}, id="opposite"),
        pytest.param([FIRST, SIMILAR], (0.5, 0.5), {"sigma": 0.7}, id="similar"),
        pytest.param([FIRST, SECOND, THIRD], (0.5, 0.3, 0.2), {}, id="three"),
        pytest.param([FIRST, 10 * SECOND], (0.85, 0.15), {}, id="rare and bright"),
        pytest.param([FIRST, SECOND], (0.8, 0.2), {"noise": "coloured", "sigma": 2}, id="coloured"),
    ],
)
def test_classes_come_near_the_oracle(shapes, shares, options):
    mixture = pictures.mixture(0, shapes, shares, side=350, **options)
    fit = op.recover(mixture[0], (8, 8), classes=len(shapes))
    assert (fit.detected, fit.warnings) == (True, ())
    check_against_the_oracle(fit, shapes, mixture)


def test_faint_classes():
    # The places and classes of faint copies are in doubt, which the oracle is spared.
    mixture = pictures.mixture(0, [FIRST, SECOND], (0.5, 0.5), side=600, sigma=2)
    fit = op.recover(mixture[0], (8, 8), classes=2)
    check_against_the_oracle(fit, [FIRST, SECOND], mixture, most=1.5)


def test_turning_classes_in_coloured_noise():
    image, anchors, labels, angles = pictures.mixture(
        0, SMOOTH, (0.6, 0.4), side=350, noise="coloured", turning=True
    )
    fit = op.recover(image, (12, 12), classes=2, rotations=24)
    own, errors = pictures.matched(fit.signal, SMOOTH, pictures.error_after_rotation)
    found = fit.locate(image)
    distance, match = spatial.KDTree(anchors).query(found.positions)
    assert ((distance <= 1) & (found.label == own[labels[match]])).sum() > 0.95 * len(anchors)
    for label, shape in enumerate(SMOOTH):
        chosen = labels == label
        oracle = pictures.turning_oracle(image, anchors[chosen], angles[chosen], shape.shape)
        assert errors[label] < 1.5 * cases.error(oracle, shape)
        turns = (found.angle - angles[match])[found.label == own[label]]
        assert abs(np.exp(1j * np.radians(turns)).mean()) > 0.9


def test_more_classes_than_there_are(pair):
    mixture, _ = pair
    fit = op.recover(mixture[0], (8, 8), classes=4)
    assert fit.warnings == (FEWER.format(2, 4),)
    check_against_the_oracle(fit, [FIRST, SECOND], mixture)


@pytest.mark.parametrize("noise", ["white", "coloured", "heavy-tailed", "Poisson"])
def test_noise_makes_no_class(noise):
    image = pictures.mixture(0, [FIRST], (1,), side=300, noise=noise)[0]
    fit = op.recover(image, (8, 8), classes=2)
    assert (fit.signal.shape, list(fit.shares)) == ((1, 8, 8), [1])
    assert fit.warnings[0] == FEWER.format(1, 2)
    assert not fit.locate(image).label.any()


@pytest.mark.parametrize(
    ("shapes", "size", "options"),
    [
        pytest.param([FIRST, 1.7 * FIRST], (8, 8), {}, id="scaled"),
        pytest.param(
            [SMOOTH[0], pictures.turned(SMOOTH[0], 0, (0.5, 0.5))], (12, 12), {}, id="shifted"
        ),
        pytest.param(
            [SMOOTH[0], pictures.turned(SMOOTH[0], 45)], (12, 12), {"rotations": 4}, id="turned"
        ),
        pytest.param([FIRST, FIRST], (6, 6), {}, id="cut off"),
    ],
)
def test_a_duplicate_is_no_class(shapes, size, options):
    image = pictures.mixture(0, shapes, (0.5, 0.5), side=300, sigma=0.5)[0]
    assert len(op.recover(image, size, classes=2, **options).signal) == 1


def test_a_placing_explains_its_own_shape_and_not_the_opposite():
    target = 2 * pictures.turned(SMOOTH[0], 100, (0.4, -0.7))
    left, factor, _ = unexplained(target, SMOOTH[0], turning=True)
    assert np.linalg.norm(left) < 0.03 * np.linalg.norm(target)
    assert factor == pytest.approx(2, rel=0.02)
    assert np.linalg.norm(unexplained(-FIRST, FIRST, turning=False)[0]) > 0.8 * np.linalg.norm(
        FIRST
    )


@pytest.mark.parametrize("kind", [*pictures.NOISES, "varying loudness"])
def test_noise_does_not_pass_for_opposite_classes(kind):
    def varying(rng, shape):
        loudness = np.exp(5 * ndimage.gaussian_filter(rng.standard_normal(shape), 3))
        return loudness * rng.standard_normal(shape)

    rng, detected = np.random.default_rng(0), 0
    for shape in [FIRST, SMOOTH[0]] * 10:
        (image,) = traces_of(pictures.NOISES.get(kind, varying)(rng, (200, 200)), ndim=2)
        evidence = Evidence([tile_of(image, Units(shape.shape))], Variants(shape.shape), 3, rng)
        detected += evidence.verdict(np.array([shape, -shape]), rng).detected
    assert detected <= 1


def test_nothing_there_keeps_the_axis():
    fit = op.recover(np.random.default_rng(0).standard_normal((120, 120)), (5, 5), classes=3)
    assert (fit.detected, fit.signal.shape) == (False, (1, 5, 5))


@pytest.mark.parametrize(
    "start",
    [FIRST, [FIRST], [FIRST, SECOND], [SECOND, SECOND]],
    ids=["plain", "one", "both", "twice"],
)
def test_a_start_is_refined_and_completed(pair, start):
    mixture, searched = pair
    rng = np.random.default_rng(0)
    rough = 0.7 * np.array(start) + 0.2 * rng.standard_normal(np.shape(start))
    fit = recover_image(
        traces_of(mixture[0], ndim=2), searched.options, rough, rng, Progress(None), 1
    )
    check_against_the_oracle(fit, [FIRST, SECOND], mixture)


def test_threads_change_nothing(pair):
    (image, *_), fit = pair
    for threads in (1, 3):
        assert (op.recover(image, (8, 8), classes=2, threads=threads).signal == fit.signal).all()


def test_located_copies_have_their_labels(pair):
    (image, anchors, labels, _), fit = pair
    found = fit.locate(image)
    np.testing.assert_array_equal(found.positions, anchors)
    np.testing.assert_array_equal(found.label, 1 - labels)
    assert found.amplitude.mean() == pytest.approx(1, abs=0.02)
    assert len(fit.locate(np.random.default_rng(0).normal(0, 0.5, (99, 99))).label) == 0
    plain = op.recover(image, (8, 8)).locate(image)
    np.testing.assert_array_equal(plain.label, np.zeros(len(plain), int), strict=True)


def test_classes_in_image_files(pair, tmp_path):
    _, fit = pair
    for name in ("x.mrc", "x.png"):
        write_image(fit, tmp_path / name)
    with mrcfile.open(tmp_path / "x.mrc") as file:
        assert (file.is_image_stack(), file.voxel_size.x) == (True, 1.5)
        np.testing.assert_array_equal(file.data, fit.signal.astype(np.float32))
    with Image.open(tmp_path / "x.png") as file:
        shown = np.asarray(file) / 65535 * np.ptp(fit.signal) + fit.signal.min()
    np.testing.assert_allclose([shown[:, :8], shown[:, 9:]], fit.signal, atol=1e-3)


def test_classes_in_files_of_positions(pair, tmp_path):
    (image, *_), fit = pair
    found, star = fit.locate(image), tmp_path / "x.star"
    write_positions(found, ["a.mrc"], tmp_path / "x.csv", classes=True)
    rows = csv.DictReader((tmp_path / "x.csv").read_text().splitlines())
    assert [int(row["class"]) for row in rows] == list(found.label)
    write_positions(found, ["a.mrc"], star, classes=True)
    copies = star.read_text().split("_rlnClassNumber #5\n")[1].splitlines()
    assert [int(line.split()[4]) for line in copies] == list(found.label + 1)
    for classes in (False, True):
        write_positions(replace(found, label=0 * found.label), ["a.mrc"], star, classes=classes)
        assert ("rlnClassNumber" in star.read_text()) == classes
