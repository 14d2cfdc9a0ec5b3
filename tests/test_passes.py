"""The passes against their definitions. test_execution.py runs these on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cases
import reference
from onepath import _core, mtd
from onepath._traces import Trace
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise
from onepath.mtd.passes import Passes
from onepath.mtd.recording import Recording
from onepath.mtd.residuals import complete_information, score


def core(data):
    return _core.Recording(((data, None),))


def marginals(data, signal, activity, sigma, phi=()):
    return _core.marginals(core(data), (signal, activity, sigma, 0, np.array(phi)), 0, len(data))


@pytest.mark.parametrize(("size", "length"), [(1, 8), (2, 2), (3, 14), (5, 21)])
@pytest.mark.parametrize("sigma", [0.02, 0.7, 5])
def test_white_noise_matches_enumeration(size, length, sigma):
    signal, simulation = cases.recording(size, size=size, length=length, sigma=sigma, activity=0.3)
    expected, posterior, _ = reference.enumerate_posterior(simulation.data, signal, 0.3, sigma)
    value = mtd.log_likelihood(simulation.data, signal, activity=0.3, sigma=sigma)
    assert value == pytest.approx(expected, abs=1e-5 * length)
    assert_allclose(marginals(simulation.data, signal, 0.3, sigma), posterior, atol=1e-3)


@pytest.mark.parametrize("phi", [(), (0.5,), (0.6, -0.3), (0.5, -0.3, 0.1), (0.2, 0.1, -0.2, 0.3)])
@pytest.mark.parametrize("missing", [[], [9], [6, 7, 12]])
def test_coloured_noise_and_missing_samples_match_enumeration(phi, missing):
    signal, simulation = cases.recording(1, size=4, length=20, sigma=0.7, activity=0.4)
    data = simulation.data
    data[missing] = np.nan
    expected, posterior, overlaps = reference.enumerate_posterior(data, signal, 0.4, 0.7, phi)
    sums = _core.posterior_sums(core(data), (signal, 0.4, 0.7, 0, np.array(phi)))
    assert sums[1][0] == pytest.approx(expected, abs=1e-5 * len(data))
    assert_allclose(marginals(data, signal, 0.4, 0.7, phi), posterior, atol=1e-5)
    assert_allclose(sums[4][0], overlaps, atol=1e-5)


@pytest.mark.parametrize(
    ("size", "activity", "sigma"),
    [(10, 0.05, s) for s in (0.03, 0.06, 0.1, 0.5, 3)]  # scores up to 5,000
    + [(128, 0.01, 0.2), (37, 0.001, 1), (10, 0.9, 3), (200, 0.05, 10), (1, 0.2, 1)],
)
def test_long_recordings_match_the_serial_recursion(size, activity, sigma):
    signal, simulation = cases.recording(
        2, size=size, length=50_001, sigma=sigma, activity=activity
    )
    data = simulation.data
    data[[100, 20_000]] = np.nan
    data[30_000] += 300 * sigma
    expected, posterior = reference.recurse_posterior(data, signal, activity, sigma)
    value = mtd.log_likelihood(data, signal, activity=activity, sigma=sigma)
    assert value == pytest.approx(expected, abs=1e-5 * len(data))
    assert_allclose(marginals(data, signal, activity, sigma), posterior, atol=1e-3)


def masked_problem(order, memory):
    signal, simulation = cases.recording(3, size=9, length=6000, activity=0.1)
    rng = np.random.default_rng(order)
    data = np.where(rng.random(6000) < 0.03, np.nan, simulation.data)
    model = Model(signal + 0.1, 0.1, 0.08, Noise(rng.uniform(-0.3, 0.3, order), 1.1))
    return Passes(Recording((Trace(data[:2500]), Trace(data[2500:])), 17), memory, 1), model


@pytest.mark.parametrize(("order", "memory"), [(0, 0), (0, 4), (2, 2), (3, 8), (8, 8)])
def test_sums_match_their_definitions(order, memory):
    passes, model = masked_problem(order, memory)
    axis = passes.recording.core
    design, observed = reference.lagged(axis.read(0, axis.length) - model.baseline, order, memory)
    design *= observed[:, None]
    sums = passes.expect(model)
    assert_allclose(sums.products, design.T @ design, atol=1e-6)
    if order == memory:
        posterior = _core.marginals(axis, model.for_core(), 0, axis.length).astype(float)
        padded = np.pad(design, ((0, model.size + order), (0, 0)))
        cross = [posterior @ padded[j : j + axis.length] for j in range(model.size + order)]
        assert_allclose(sums.cross, np.transpose(cross), atol=0.05)
    assert_allclose(passes.expect(model, blocks=7).cross.sum(axis=0), sums.cross, atol=0.05)


@pytest.mark.parametrize(("order", "memory"), [(0, 0), (1, 4), (8, 8)])
def test_the_score_is_the_gradient_of_the_likelihood(order, memory):
    passes, model = masked_problem(order, memory)
    sums = passes.expect(model)
    steps = 2e-3 * np.eye(len(model.vector()))
    values = np.array(
        [[passes.expect(model.moved(s * d)).log_likelihood for s in steps] for d in (1, -1)]
    )
    assert_allclose(score(sums, model), (values[0] - values[1]) / 4e-3, atol=0.3)


@pytest.mark.parametrize("order", [0, 3, 8])
def test_complete_information_is_the_slope_of_the_score_with_the_posterior_held(order):
    passes, model = masked_problem(order, order)
    sums = passes.expect(model)
    steps = np.eye(len(model.vector()))[: model.size]
    slopes = np.array([score(sums, model) - score(sums, model.moved(step)) for step in steps])
    assert_allclose(complete_information(sums, model)[:-1], slopes[:, : model.size + 1], atol=1e-6)


@pytest.mark.parametrize(
    "kind", ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("stride", [1, 3, -1])
def test_every_sample_type_is_read_as_numpy_reads_it(kind, order, stride):
    raw = np.random.default_rng(0).bytes(8000)
    data = np.frombuffer(raw, "u1") > 127 if kind == "b1" else np.frombuffer(raw, order + kind)
    data = data[::stride]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(core(data).read(0, len(data)), data.astype(float))
