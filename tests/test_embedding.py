"""The C++ examples, which ``make examples`` builds, give the bits that Python gives."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import onepath as op
from onepath import _core

BUILT = Path(__file__).parents[1] / "build" / "examples"
pytestmark = pytest.mark.skipif(not BUILT.exists(), reason="the C++ examples are not built")


def output_of(example):
    text = subprocess.run([BUILT / example], check=True, capture_output=True, text=True).stdout
    return [list(map(float, line.split())) for line in text.splitlines()]


def simulated(signal, length, seed, dtype):
    data, signal = np.empty(length, dtype), np.array(signal, float)
    starts = _core.geometric_positions(length, len(signal), 0.05, seed)
    _core.render(data, signal, starts, 1.0, seed, 1)
    return data


def test_beta():
    lags, *columns = np.transpose(output_of("estimate_beta"))
    found = op.beta_mixing(simulated([3] * 6, 100_000, 1, float), lags.astype(int))
    np.testing.assert_array_equal(columns, [found.beta, found.lower, found.upper])


def test_the_waveform_and_its_likelihood():
    signal, (activity, value) = output_of("refine_waveform")
    truth = [2, -1, 1, 3, -2]
    np.testing.assert_allclose(signal, truth, atol=0.05)
    data = simulated(truth, 200_000, 2, np.float32)
    assert op.mtd.log_likelihood(data, signal, activity=activity, sigma=1) == value
