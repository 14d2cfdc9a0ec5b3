"""What ``recover`` makes of awkward and of bad input."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cases
import onepath as op


def read_only(data):
    return np.frombuffer(data.tobytes())


@pytest.mark.parametrize(
    "form",
    [
        lambda z: np.round(z / np.abs(z).max() * 32767).astype(np.int16),
        lambda z: np.round(z * 20 + 128).astype(np.uint8),
        lambda z: z.astype(np.float16),
        lambda z: z.astype(">f4"),
        lambda z: z.astype(np.longdouble),
        lambda z: np.c_[z, z, z][:, 1],
        lambda z: z[::-1].copy()[::-1],
        lambda z: z.tolist(),
        read_only,
    ],
)
def test_any_form_gives_the_answer_of_a_clean_copy(easy, form):
    data = form(easy[1].data)
    assert_array_equal(op.recover(data, 8).signal, op.recover(np.array(data, float), 8).signal)


@pytest.mark.parametrize(
    ("gain", "offset"), [(1e-12, 0), (1, 1e6), (1e200, 0), (1e-200, 0), (-1, 0)]
)
def test_units_change_nothing(easy, gain, offset):
    _, simulation, fit = easy
    other = op.recover(gain * simulation.data + offset, 8)
    assert_allclose(other.signal / gain, fit.signal, atol=0.1 * fit.stderr.min())
    assert_allclose(other.stderr / abs(gain), fit.stderr, rtol=0.01)
    assert (other.baseline - offset) / gain == pytest.approx(fit.baseline, abs=1e-3)
    assert other.detected


@pytest.mark.parametrize(("size", "smooth"), [(1, False), (10, False), (64, True)])
def test_noise_free_data(size, smooth):
    truth, simulation = cases.recording(
        1, size=size, length=50_000, sigma=0, smooth=smooth, coverage=0.3
    )
    fit = op.recover(simulation.data, size)
    assert fit.detected == (size > 1)  # single spikes are white noise with a skewed law
    if size > 1:
        assert cases.error(fit.signal, truth) < 1e-5
        assert fit.copies == pytest.approx(len(simulation.positions), abs=0.5)
        assert fit.stderr.max() < 1e-3


def test_nan_valid_and_masked_arrays_agree(easy):
    truth, simulation, _ = easy
    valid = np.random.default_rng(0).random(60_000) > 0.1
    valid[5_000:30_000] = False
    spoilt = np.where(valid, simulation.data, np.inf)
    fit = op.recover(np.where(valid, simulation.data, np.nan), 8)
    assert cases.error(fit.signal, truth) < 0.04
    assert (fit.samples, fit.missing) == (valid.sum(), (~valid).sum())
    assert_array_equal(op.recover(spoilt, 8, valid=valid).signal, fit.signal)
    assert_array_equal(op.recover(np.ma.masked_invalid(spoilt), 8).signal, fit.signal)


@pytest.mark.parametrize("pieces", [3, 2000])
def test_separate_recordings(easy, pieces):
    truth, simulation, _ = easy
    fit = op.recover(np.array_split(simulation.data, pieces), 8)
    assert fit.detected
    assert cases.error(fit.signal, truth) < 0.03
    assert fit.copies == pytest.approx(len(simulation.positions), rel=0.03)


@pytest.mark.parametrize("value", [-300, -9999, 1e300])
def test_a_stray_value_is_left_out(easy, value):
    truth, simulation, _ = easy
    fit = op.recover(np.where(np.arange(60_000) == 5000, value, simulation.data), 8)
    assert fit.detected
    assert cases.error(fit.signal, truth) < 0.03
    assert "left out" in fit.warnings[0]


def test_known_values_are_held(easy):
    truth, simulation, _ = easy
    fit = op.recover(
        simulation.data, 8, sigma=np.float32(0.5), activity=0.05, baseline=0, noise="white"
    )
    assert (fit.noise_sd, fit.activity, fit.baseline, len(fit.noise_ar)) == (0.5, 0.05, 0, 0)
    assert type(fit.innovation_sd) is float
    assert fit.innovation_sd == pytest.approx(0.5)
    assert cases.error(fit.signal, truth) < 0.03
    assert len(op.recover(simulation.data, 8, noise=3).noise_ar) == 3
    assert "sigma was fixed" in op.recover(simulation.data, 8, sigma=2).warnings[-1]


def test_a_start_is_refined_in_place(easy):
    truth, simulation, _ = easy
    fit = op.recover(simulation.data, 8, start=np.sign(truth))
    assert_allclose(fit.signal, truth, atol=0.06)


@pytest.mark.parametrize(
    ("length", "size"), [(2, 1), (2, 2), (10, 10), (30, 10), (200, 10), (999, 500)]
)
def test_too_little_data_gets_a_result_that_says_so(length, size):
    fit = op.recover(np.random.default_rng(0).standard_normal(length), size)
    assert not fit.detected
    assert "too short" in fit.warnings[0]
    assert np.isfinite([fit.signal, fit.stderr]).all()


@pytest.mark.parametrize("shape", [lambda t: t, lambda t: t % 2, lambda t: t > 900, np.sin])
@pytest.mark.parametrize("options", [{}, {"baseline": 1e3}, {"sigma": 1e-9}, {"noise": 0}])
def test_data_without_noise_or_copies_gets_a_finite_result(shape, options):
    fit = op.recover(shape(np.arange(3000)), 5, **options)
    assert np.isfinite([fit.signal, fit.stderr]).all()


def test_large_input_is_not_copied():
    data = (100 * cases.recording(0, length=2**23, sigma=0.5)[1].data).astype(np.int16)
    tracemalloc.start()
    op.recover(data, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes


NOISE = np.random.default_rng(0).standard_normal(5000)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "empty"),
        (np.full(99, 3.0), {}, "constant"),
        (np.full(99, np.nan), {}, "no usable sample"),
        (NOISE * 1j, {}, "complex"),
        (np.append(NOISE, np.inf), {}, "infinite"),
        (np.array(["1"] * 99), {}, "must hold numbers"),
        (NOISE.reshape(-1, 2), {}, r"shape \(2500, 2\); pass one column"),
        (3.0, {}, "must be 1-D"),
        (NOISE[:5], {}, "size 10 does not fit in 5"),
        (NOISE, {"size": 0}, "size must be at least 1"),
        (NOISE, {"size": 2.5}, "size must be a whole number"),
        (NOISE, {"size": 4097}, "past the limit"),
        (NOISE, {"valid": np.ones(5000)}, "boolean"),
        (NOISE, {"valid": np.ones(9, bool)}, "valid has shape"),
        ([NOISE] * 3, {"valid": [NOISE > 0] * 2}, "2 masks for 3"),
        (NOISE, {"noise": "pink"}, "noise must be"),
        (NOISE, {"noise": 11}, "at most 10"),
        (NOISE, {"noise": 1, "valid": np.arange(5000) % 2 == 0}, "too few consecutive"),
        (NOISE, {"sigma": 0}, "sigma must be positive"),
        (NOISE, {"activity": 1}, "strictly between"),
        (NOISE, {"start": [1, 2]}, "start must have 10"),
        (NOISE, {"method": "magic"}, "method must be"),
        (NOISE, {"threads": 0}, "threads must be at least 1"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        op.recover(data, **{"size": 10} | options)


def test_log_likelihood_refuses_infinite_data():
    with pytest.raises(ValueError, match="infinite"):
        op.mtd.log_likelihood(np.append(NOISE, np.inf), [1, 2], activity=0.1, sigma=1)
