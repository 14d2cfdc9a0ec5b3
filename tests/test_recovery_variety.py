"""Laws of gaps, amplitudes, classes, and a size that is off."""

import dataclasses

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import cases
import onepath as op
import variety
from onepath.mtd.rhythm import Rhythm

LENGTH = 2**18


def test_the_papers_model_is_left_as_it_is(easy):
    fit = easy[2]
    assert (fit.gap_law.learned, fit.amplitude_cv, fit.window) == (False, 0, (0, 8))
    assert (fit.drift_sd, fit.hum_sd, fit.warnings) == (0, 0, ())
    assert_allclose(
        fit.intervals(10), [*[0] * 8, *fit.activity * (1 - fit.activity) ** np.arange(3)]
    )


@pytest.mark.parametrize("law", ["near-periodic", "refractory", "bursts"])
def test_the_law_of_gaps_is_learned(law):
    (truth,), data, positions, *_ = variety.recording(0, length=LENGTH, sigma=0.7, gaps=law)
    fit = op.recover(data, 10)
    assert cases.error(fit.signal, truth) < 0.03
    assert fit.copies == pytest.approx(len(positions), rel=0.02)
    seen = np.bincount(np.diff(positions), minlength=400)[:400] / len(positions)
    assert np.abs(np.cumsum(fit.intervals(399) - seen)).max() < 0.04
    assert "intervals" in repr(fit)
    assert not op.recover(data, 10, gaps="geometric").gap_law.learned


def test_a_rhythm_finds_copies_that_geometric_gaps_lose():
    (truth,), data, positions, *_ = variety.recording(
        1, length=LENGTH, sigma=1.2, gaps="near-periodic"
    )
    found = [
        op.recover(data, 10, start=truth, gaps=gaps).locate(data).positions
        for gaps in ("auto", "geometric")
    ]
    learned, geometric = (np.isin(positions, each).mean() for each in found)
    assert learned > geometric + 0.2


def test_the_score_of_a_rhythm_is_the_gradient_of_its_likelihood():
    law = Rhythm.gaps(40, 3)[0].shares
    counts = np.random.default_rng(0).uniform(0, 50, len(law.values))
    slopes = [
        counts @ np.log(law.moved(step).values / law.moved(-step).values)
        for step in 1e-5 * np.eye(2)
    ]
    assert_allclose(law.score(counts), np.divide(slopes, 2e-5), rtol=1e-5)
    assert law.values.sum() == pytest.approx(1)


@pytest.mark.parametrize(("variation", "sigma"), [(0.5, 1), (0.5, 0.2), (0.8, 0.5)])
def test_varying_amplitudes(variation, sigma):
    ratios = []
    for seed in range(3):
        (truth,), data, positions, *_ = variety.recording(
            seed, length=LENGTH, sigma=sigma, variation=variation
        )
        fit = op.recover(data, 10)
        oracle = variety.oracle(data, 10, positions)
        ratios.append(variety.shape_error(fit.signal, truth) / variety.shape_error(oracle, truth))
        assert fit.amplitude_cv == pytest.approx(variation, rel=0.2)
        assert fit.copies == pytest.approx(len(positions), rel=0.2)
    assert np.median(ratios) < 1.5


@pytest.mark.parametrize(("ratio", "share"), [(3, 0.5), (4, 0.15)])
def test_large_copies_do_not_hide_small_ones(ratio, share):
    rng = np.random.default_rng(8)
    shapes = 1.5 * cases.waveform(rng, 30, smooth=True) * np.array([[1], [ratio]])
    clean, positions, *_ = cases.train(
        rng, shapes, LENGTH, cases.geometric(rng, 0.005), shares=(1 - share, share)
    )
    data = clean + rng.standard_normal(LENGTH)
    fit = op.recover(data, 30)
    assert len(fit.locate(data)) == pytest.approx(len(positions), rel=0.03)
    assert fit.warnings == ()


def test_a_second_waveform_is_pointed_out():
    rng = np.random.default_rng(9)
    shapes = np.array([4 * cases.waveform(rng, 20), 2 * cases.waveform(rng, 20)])
    clean, *_ = cases.train(rng, shapes, LENGTH, cases.geometric(rng, 0.005))
    fit = op.recover(clean + rng.standard_normal(LENGTH), 20)
    assert any("classes=2" in warning for warning in fit.warnings)


@pytest.fixture(scope="module")
def varied():
    """Two classes with a rhythm and varying amplitudes."""
    shapes, data, *copies = variety.recording(
        2, size=16, length=LENGTH, sigma=0.25, gaps="refractory", shares=(0.7, 0.3), variation=0.2
    )
    return shapes, data, *copies, op.recover(data, 16, classes=2, rate=2000, units=r"$\muV$")


def test_each_copy_gets_its_class_and_amplitude(varied):
    shapes, data, positions, labels, amplitudes, fit = varied
    assert_allclose(fit.signal, shapes, atol=0.05)
    assert_allclose(fit.shares, np.bincount(labels) / len(labels), atol=0.002)
    found = fit.locate(data)
    assert_array_equal(found.positions, positions)
    assert_array_equal(found.label, labels)
    assert np.std(found.amplitude - amplitudes) == pytest.approx(0.25 / 4, rel=0.1)
    assert_array_equal(found.centres - positions, np.abs(fit.signal).argmax(axis=1)[labels])
    assert_allclose(found.peak, found.amplitude * fit.signal[labels, found.centres - positions])


def test_the_denoised_trace(varied):
    shapes, data, positions, labels, amplitudes, fit = varied
    clean = np.zeros(LENGTH)
    clean[positions[:, None] + np.arange(16)] = shapes[labels] * amplitudes[:, None]
    assert np.std(fit.denoise(data) - clean) < 0.25 / 6
    valid = np.arange(5000) % 1000 > 0
    first, second = fit.denoise([data[:5000], data[:5000]], valid=valid)
    assert_array_equal(np.isnan(first), ~valid)
    assert_allclose(first, second, atol=0.01)


def test_all_that_was_learned_is_saved_and_drawn(varied, tmp_path):
    fit = varied[-1]
    fit.save(tmp_path / "fit.npz")
    np.testing.assert_equal(
        dataclasses.asdict(op.load(tmp_path / "fit.npz")), dataclasses.asdict(fit)
    )
    figure = fit.plot().figure
    figure.savefig(tmp_path / "fit.png")
    assert [ax.get_xlabel().split()[0] for ax in figure.axes] == ["time", "interval", "amplitude"]
    assert r"$\muV$" in figure.axes[0].get_ylabel()
    pyplot.close(figure)


@pytest.mark.parametrize("shares", [(1,), (0.9, 0.1), (0.5, 0.3, 0.2)])
def test_no_more_classes_than_the_data_holds(shares):
    shapes, data, _, labels, _ = variety.recording(
        3, size=16, length=LENGTH, sigma=0.8, shares=shares
    )
    fit = op.recover(data, 16, classes=4)
    assert_allclose(fit.shares, np.bincount(labels) / len(labels), atol=0.01)
    assert max(map(cases.error, fit.signal, shapes)) < 0.1
    assert f"only {len(shares)} of the 4" in fit.warnings[0]


def test_classes_of_opposite_signs():
    rng = np.random.default_rng(4)
    shapes = cases.waveform(rng, 12) * np.array([[1], [-1]])
    clean, *_ = cases.train(rng, shapes, LENGTH, cases.geometric(rng, 0.02))
    fit = op.recover(clean + rng.standard_normal(LENGTH), 12, classes=2)
    assert fit.detected
    assert max(min(cases.error(each, shape) for each in fit.signal) for shape in shapes) < 0.06


@pytest.mark.parametrize("kind", cases.NOISES)
def test_classes_are_not_found_in_noise(kind):
    assert not op.recover(
        cases.NOISES[kind](np.random.default_rng(0), 2**16), 12, classes=2
    ).detected


def test_a_start_for_each_class(varied):
    shapes, data, *_ = varied
    assert_allclose(
        op.recover(data, 16, classes=2, start=np.sign(shapes)).signal, shapes, atol=0.05
    )


@pytest.mark.parametrize(("size", "smooth"), [(10, False), (40, True)])
@pytest.mark.parametrize("coverage", [0.05, 0.35])
def test_twice_the_size_costs_little(size, smooth, coverage):
    truth, simulation = cases.recording(5, size=size, smooth=smooth, coverage=coverage, sigma=0.7)
    right, long = (op.recover(simulation.data, each) for each in (size, 2 * size))
    assert (
        variety.whole_error(long.signal, truth)
        < 1.5 * variety.whole_error(right.signal, truth) + 0.005
    )
    assert long.copies == pytest.approx(right.copies, rel=0.02)
    assert len(long.locate(simulation.data)) == pytest.approx(
        len(right.locate(simulation.data)), rel=0.02
    )


@pytest.mark.parametrize("law", ["near-periodic", "bursts"])
def test_a_size_that_holds_two_copies(law):
    (truth,), data, positions, *_ = variety.recording(
        10, size=30, length=LENGTH, sigma=0.7, gaps=law
    )
    fit = op.recover(data, 90 if law == "near-periodic" else 60)
    assert variety.whole_error(fit.signal, truth) < 0.04
    assert fit.copies == pytest.approx(len(positions), rel=0.02)


@pytest.mark.parametrize("sigma", [0.01, 0.3, 1])
def test_too_short_a_size_gets_the_central_part_and_a_size_to_try(sigma):
    truth = 3 * np.hanning(62)[1:-1]
    data = op.mtd.simulate(truth, LENGTH, coverage=0.15, sigma=sigma, rng=6).data
    fit = op.recover(data, 24)
    assert np.linalg.norm(fit.signal - truth[18:42]) < 0.15 * np.linalg.norm(truth[18:42])
    (advice,) = (warning for warning in fit.warnings if "Try size" in warning)
    assert 45 <= int(advice.split("=")[1].rstrip(".")) <= 90
    assert len(fit.locate(data)) == pytest.approx(0.15 * LENGTH / 60, rel=0.1)


@pytest.mark.parametrize("sigma", [0.1, 1])
def test_copies_that_overlap_often_get_a_warning(sigma):
    rng = np.random.default_rng(7)
    pulses = np.convolve(rng.poisson(0.02, LENGTH), 2 * cases.waveform(rng, 20), "same")
    fit = op.recover(pulses + sigma * rng.standard_normal(LENGTH), 20)
    assert any("overlap" in warning for warning in fit.warnings)
