"""Small versions of the cases in bench/recovery_accuracy.py."""

import numpy as np
import pytest

import cases
import onepath as op
from onepath.mtd.alignment import best_shift


@pytest.mark.parametrize("sigma", [0.5, 1])
def test_near_the_oracle_with_honest_errors(sigma):
    errors, oracles, deviations = [], [], []
    for seed in range(16):
        truth, simulation = cases.recording(seed, length=2**17, sigma=sigma)
        fit = op.recover(simulation.data, 10)
        assert fit.detected
        errors.append(cases.error(fit.signal, truth))
        oracles.append(cases.error(cases.oracle(simulation, 10), truth))
        if best_shift(fit.signal, truth) == (0,):
            deviations.extend((fit.signal - truth) / fit.stderr)
    assert np.mean(errors) < 1.5 * np.mean(oracles)
    assert 0.8 < np.std(deviations) < 1.25


@pytest.mark.parametrize("seed", range(3))
def test_copies_that_cannot_be_seen(seed):
    truth, simulation = cases.recording(seed, sigma=2)
    fit = op.recover(simulation.data, 10)
    assert fit.detected
    assert cases.error(fit.signal, truth) < 0.08
    assert fit.copies == pytest.approx(len(simulation.positions), rel=0.15)
    assert fit.noise_sd == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("phi", [-0.5, 0.3, 0.9])
def test_coloured_noise_on_a_baseline(phi):
    truth, simulation = cases.recording(4, length=2**18, sigma=0)
    noise = cases.autoregressive(np.random.default_rng(5), 2**18, phi)
    fit = op.recover(1000 + simulation.data + noise, 10)
    assert cases.error(fit.signal, truth) < 0.05
    assert fit.noise_ar == pytest.approx([phi], abs=0.01)
    assert fit.baseline == pytest.approx(1000, abs=0.05)
    assert fit.noise_sd == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("size", "coverage"), [(5, 0.7), (12, 0.02), (37, 0.7), (200, 0.1)])
def test_the_right_optimum(size, coverage, smooth):
    truth, simulation = cases.recording(
        6, size=size, length=2**18, sigma=0.5, coverage=coverage, smooth=smooth
    )
    fit = op.recover(simulation.data, size)
    assert fit.detected
    assert cases.error(fit.signal, truth) < 0.15
    assert fit.copies == pytest.approx(len(simulation.positions), rel=0.1)


@pytest.mark.parametrize("kind", cases.NOISES)
def test_noise_alone_is_not_detected(kind):
    fits = [op.recover(cases.NOISES[kind](np.random.default_rng(s), 2**16), 12) for s in range(5)]
    assert not any(fit.detected for fit in fits)
    assert all("No waveform was detected" in fit.warnings[0] for fit in fits)


@pytest.mark.parametrize("kind", ["white", "heavy-tailed", "varying loudness"])
def test_noise_that_can_mislead_is_reported(kind):
    _, simulation = cases.recording(8, length=2**17, sigma=0)
    fit = op.recover(simulation.data + cases.NOISES[kind](np.random.default_rng(9), 2**17), 10)
    assert any("loudness" in warning for warning in fit.warnings) == (kind != "white")


def test_pulses_at_a_strict_period_are_not_taken_for_hum():
    rng = np.random.default_rng(7)
    truth = cases.waveform(rng, 16)
    fit = op.recover(np.tile(np.pad(truth, (0, 84)), 1000) + rng.standard_normal(100_000), 16)
    assert fit.detected
    assert cases.error(fit.signal, truth) < 0.08
