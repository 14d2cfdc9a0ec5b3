"""``recover`` on images: accuracy, the verdict, awkward data and locating."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import ndimage, spatial

import cases
import onepath as op
import pictures
from onepath import mtd
from onepath.mtd.images import search


def quick(seed=0, **options):
    truth = pictures.motif(np.random.default_rng(seed + 100), options.pop("size", (5, 5)))
    return pictures.micrograph(seed, truth, **{"side": 250} | options)


def against_the_oracle(fit, truth, image, anchors):
    oracle = pictures.windows(image, anchors, truth.shape).mean(axis=0)
    return cases.error(fit.signal, truth) / cases.error(oracle, truth)


@pytest.fixture(scope="module")
def clear():
    truth, image, anchors = quick(size=(6, 9), sigma=0.5)
    return truth, image, anchors, op.recover(image, (6, 9))


def test_near_the_oracle_with_honest_errors():
    ratios, covered = [], []
    for seed in range(8):
        truth, image, anchors = quick(seed)
        fit = op.recover(image, (5, 5))
        assert (fit.detected, fit.warnings, len(fit.noise_ar)) == (True, (), 0)
        assert [fit.copies / len(anchors), fit.noise_sd, fit.baseline + 1] == pytest.approx(
            [1, 1, 1], abs=0.06
        )
        ratios.append(against_the_oracle(fit, truth, image, anchors))
        covered += list(np.abs(fit.signal - truth) < 1.96 * fit.stderr)
    assert np.median(ratios) < 1.2
    assert 0.88 < np.mean(covered) < 1


@pytest.mark.parametrize(
    "options",
    [
        {"placement": "in sequence"},
        {"placement": "well apart"},
        {"placement": "jittered lattice"},
        {"coverage": 0.03, "side": 500},
        {"coverage": 0.65},
        {"coverage": 0.01, "side": 500, "sigma": 0.01},
        {"noise": "coloured", "sigma": 2},
        {"noise": "heavy-tailed", "sigma": 1.5},
        {"noise": "heavy-tailed", "sigma": 0.1, "coverage": 0.02, "side": 500},
        {"size": (28, 30), "side": 600},
        {"size": (1, 24), "sigma": 0.5},
    ],
    ids=str,
)
def test_other_placements_noises_and_sizes(options):
    truth, image, anchors = quick(**{"size": (8, 8)} | options)
    fit = op.recover(image, truth.shape)
    assert fit.detected
    assert against_the_oracle(fit, truth, image, anchors) < 1.3


def test_an_image_without_noise():
    truth, image, _ = quick(sigma=0)
    assert cases.error(op.recover(image, (5, 5)).signal, truth) < 1e-3


@pytest.mark.parametrize("sigma", [0, 0.03, 0.3])
def test_smooth_and_crowded_copies_are_not_taken_for_noise(sigma):
    blob = 3 * np.exp(-((np.indices((8, 8)) - 3.5) ** 2).sum(axis=0) / 8)
    image = pictures.micrograph(0, blob, side=300, sigma=sigma, coverage=0.5)[1]
    assert cases.error(op.recover(image, (8, 8)).signal, blob) < 0.001 + sigma / 20


@pytest.mark.parametrize("kind", pictures.NOISES)
def test_noise_alone_is_not_detected(kind):
    fit = op.recover(pictures.NOISES[kind](np.random.default_rng(0), (160, 160)), (5, 5))
    assert not fit.detected
    assert "No image was detected" in fit.warnings[0]


def test_turning_copies_are_recovered_and_located():
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(np.pad(rng.standard_normal((5, 5)), 3), 0.9)
    truth /= np.sqrt(np.mean(truth**2))
    anchors = pictures.PLACEMENTS["hard-core"](rng, (300, 300), truth.shape, 0.3)
    angles = rng.uniform(0, 360, len(anchors))
    copies = np.array([pictures.turned(truth, angle) for angle in angles])
    image = pictures.with_copies(rng.standard_normal((300, 300)), anchors, copies)
    fit = op.recover(image, (11, 11), rotations=True)
    oracle = pictures.turning_oracle(image, anchors, angles, truth.shape)
    assert pictures.error_after_rotation(fit.signal, truth) < 1.5 * cases.error(oracle, truth)
    found = fit.locate(image)
    distance, match = spatial.KDTree(anchors).query(found.positions)
    assert (distance <= 1).sum() > 0.95 * len(anchors)
    assert abs(np.exp(1j * np.radians(found.angle - angles[match])).mean()) > 0.9


def test_turning_copies_in_coloured_noise():
    truth = pictures.smooth_motif(np.random.default_rng(5))
    image, anchors, _, angles = pictures.mixture(
        0, [truth], (1,), side=350, noise="coloured", turning=True
    )
    fit = op.recover(image, truth.shape, rotations=24)
    oracle = pictures.turning_oracle(image, anchors, angles, truth.shape)
    assert fit.copies == pytest.approx(len(anchors), rel=0.1)
    assert pictures.error_after_rotation(fit.signal, truth) < 1.5 * cases.error(oracle, truth)


def test_locating_across_regions_and_images(clear):
    truth, _, _, fit = clear
    simulation = mtd.simulate(truth, (900, 800), coverage=0.2, sigma=0.5, rng=5)
    found = fit.locate([simulation.data[:50], simulation.data + 70])
    second = found.recording == 1
    np.testing.assert_array_equal(found.positions[second], simulation.positions)
    assert (found.centres == found.positions + np.array([3, 4])).all()
    assert [np.median(found.probability), found.amplitude.mean()] == pytest.approx([1, 1], abs=0.02)
    assert found.angle is None
    assert len(fit.locate(np.random.default_rng(0).normal(0, 0.5, (99, 99)))) == 0


def test_units_layout_and_threads_change_nothing(clear):
    _, image, _, fit = clear
    for threads in (1, 3):
        assert (op.recover(image, (6, 9), threads=threads).signal == fit.signal).all()
    awkward = np.asfortranarray((1e6 + 1e-3 * image).astype(">f8"))
    moved = op.recover(awkward, (6, 9))
    assert np.abs(1e3 * moved.signal - fit.signal).max() < fit.stderr.mean() / 3
    assert moved.baseline == pytest.approx(1e6 + 1e-3 * fit.baseline, abs=1e-5)


def spoiled(image, rng):
    """Ways in which a detector or an export spoils a micrograph."""
    hot, border, scattered = image + 50, image + 50, image.copy()
    hot.flat[rng.choice(image.size, 150)] = 65535
    hot[20:240:30, 77:79] = 9999
    border[:40], border[:, -25:], border[:, 100] = 0, 0, 0
    scattered[rng.random(image.shape) < 0.1] = np.nan
    return {
        "hot pixels": hot,
        "dead border": border,
        "coarse with a dead border": np.where(border == 0, 0, np.rint(2 * image) / 2 + 50),
        "dust": image + np.pad(np.full((35, 35), 300), (50, 165)),
        "blemish": np.where(np.pad(np.ones((3, 3)), (50, 197)), 5000, image),
        "scattered NaN": scattered,
        "mask": np.ma.masked_array(
            np.where(border == 0, rng.normal(0, 99, image.shape), image), border == 0
        ),
        "gradient": image + np.linspace(-3, 3, len(image)) ** 2,
        "sizes and levels": [
            image[:90, :200] + 9,
            image[90:] - 4,
            image[:3, :3],
            np.zeros((40, 40)),
        ],
        "stack": image.reshape(5, 50, -1),
        "int8": np.rint(4 * image).astype(np.int8) / 4,
    }


@pytest.mark.parametrize("kind", spoiled(np.zeros((250, 250)), np.random.default_rng(0)))
def test_spoiled_images(clear, kind):
    truth, image, _, clean = clear
    fit = op.recover(spoiled(image, np.random.default_rng(0))[kind], (6, 9))
    assert fit.detected
    assert cases.error(fit.signal, truth) < 1.5 * cases.error(clean.signal, truth)


def test_hot_pixels_and_a_dead_border_alone_are_not_detected():
    rng = np.random.default_rng(0)
    images = spoiled(pictures.blurred_noise(rng, (250, 250)), rng)
    for kind in ("hot pixels", "dead border"):
        fit = op.recover(images[kind], (5, 5))
        assert not fit.detected
        assert "dead, hot" in fit.warnings[-1]


def test_an_image_that_is_half_dead(clear):
    truth, image, _, clean = clear
    fit = op.recover(np.triu(image + 100), (6, 9))
    assert [fit.baseline, fit.noise_sd] == pytest.approx([100, 0.5], abs=0.03)
    assert cases.error(fit.signal, truth) < 2 * cases.error(clean.signal, truth)


def test_a_wrong_size_or_gain_gets_a_warning(clear):
    _, image, _, fit = clear
    assert fit.warnings == ()
    assert "Raise size" in op.recover(image, (4, 6)).warnings[0]
    assert "differ in gain" in op.recover([image, 3 * image], (6, 9)).warnings[-1]
    blob = 3 * np.exp(-((np.indices((8, 8)) - 3.5) ** 2).sum(axis=0) / 8)
    assert (
        "Lower size" in op.recover(pictures.micrograph(0, blob, side=300)[1], (16, 16)).warnings[0]
    )


def test_batches_give_the_fit_of_the_whole(monkeypatch):
    truth, image, _ = quick(side=1100, sigma=0.7)
    whole = op.recover(image, (5, 5))
    monkeypatch.setattr(search, "_BATCH", 400_000)
    batched = op.recover(image, (5, 5))
    assert np.abs(batched.signal - whole.signal).max() < whole.stderr.mean()
    assert batched.stderr.mean() == pytest.approx(whole.stderr.mean(), rel=0.1)
    assert (batched.samples, batched.signal.shape) == (image.size, truth.shape)


def test_known_values_and_a_start(clear):
    truth, image, _, _ = clear
    start = truth / 3 + 0.2 * pictures.motif(np.random.default_rng(0), truth.shape)
    fit = op.recover(
        image, (6, 9), start=start, sigma=0.5, baseline=0, activity=0.02, noise="white"
    )
    assert (fit.noise_sd, fit.baseline, fit.activity, fit.detected) == (0.5, 0, 0.02, True)
    assert np.abs(fit.signal - truth).max() < 4.5 * fit.stderr.mean()


def test_moments_from_data_and_from_a_saved_accumulator(tmp_path):
    truth, image, anchors = quick(side=600, size=(4, 6))
    fit = op.recover(image, (4, 6), method="moments")
    assert fit.detected
    assert fit.coverage == pytest.approx(0.3, abs=0.03)
    assert against_the_oracle(fit, truth, image, anchors) < 2
    mtd.autocorrelations(image, (4, 6)).save(tmp_path / "sums.npz")
    for other in (op.load(tmp_path / "sums.npz"), image + np.linspace(0, 9, 600)):
        again = op.recover(other, (4, 6), method="moments")
        assert np.abs(again.signal - fit.signal).max() < fit.stderr.mean()
    assert cases.error(op.recover(image, (4, 6), method="patch-moments").signal, truth) < 0.1
    assert mtd.subsample(image, (4, 6)).activity == pytest.approx(fit.activity, rel=0.2)


def test_the_result_prints_plots_and_saves(clear, tmp_path):
    *_, fit = clear
    assert repr(fit).startswith("Image of 6 × 9 pixels: detected")
    assert (fit.plot().images[0].get_array() == fit.signal).all()
    pyplot.close("all")
    fit.save(tmp_path / "fit.npz")
    loaded = op.load(tmp_path / "fit.npz")
    assert (loaded.options, repr(loaded)) == (fit.options, repr(fit))


def test_binning_keeps_slow_waves_and_drops_fast_ones():
    rows, columns = np.indices((122, 91))
    slow = 9 + np.cos(2 * np.pi * (rows / 40 + columns / 30))
    small = mtd.binned(slow + np.cos(2 * np.pi * rows * 0.4), 3)
    np.testing.assert_allclose(small, slow[:120:3, :90:3], atol=1e-4)
    image = quick(sigma=0.3)[1]
    np.testing.assert_allclose(mtd.binned(image, 1), image, atol=1e-5)


NOISE = np.random.default_rng(0).standard_normal((60, 60))


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (60, 60), (31, 2)])
def test_degenerate_sizes_give_a_result(size):
    fit = op.recover(NOISE, size)
    assert not fit.detected
    assert np.isfinite(fit.signal).all()


@pytest.mark.parametrize(
    ("data", "size", "options", "message"),
    [
        (NOISE, (61, 5), {}, "61 × 5 does not fit in 60 × 60"),
        (NOISE, 5, {}, r"size=\(rows, columns\)"),
        (NOISE[0], (5, 5), {}, "must be 2-D"),
        (np.tile(NOISE, (3, 3)), (129, 5), {}, "limit of 128"),
        (np.dstack([NOISE] * 3), (3, 3), {}, "colour"),
        (NOISE * np.nan, (5, 5), {}, "no usable"),
        (NOISE * 0 + 3, (5, 5), {}, "constant"),
        (np.where(NOISE > 3, np.inf, NOISE), (5, 5), {}, "infinite"),
        (NOISE + 0j, (5, 5), {}, "complex"),
        (NOISE, (5, 6), {"rotations": True}, "square"),
        (NOISE, (5, 5), {"rotations": 1}, "at least 2"),
        (NOISE, (5, 5), {"rotations": True, "method": "moments"}, "likelihood"),
        (NOISE, (5, 5), {"noise": 4}, "at most 3"),
        (NOISE, (5, 5), {"rate": 10}, "pixel_size for images"),
        (NOISE, (5, 5), {"start": np.ones((4, 4))}, "5 × 5"),
        (NOISE, (30, 30), {"method": "moments"}, "likelihood"),
    ],
)
def test_bad_input_is_named(data, size, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        op.recover(data, size, **options)
