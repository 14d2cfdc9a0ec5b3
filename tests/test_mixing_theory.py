"""Exact values of β, and the paper's spacings and bounds."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import onepath as op
from onepath import mixing


def test_gaussian_beta():
    rho = [0, 0.03125, 0.125, -0.5, 0.8, 0.99, 1]
    beta = [
        0,
        0.0099558208893,
        0.0402379988345,
        0.1846084633327,
        0.3855555789410,
        0.8015100873448,
        1,
    ]
    assert_allclose(mixing.gaussian_beta(rho), beta, rtol=0, atol=1e-11)
    small = np.geomspace(1e-9, 1e-3, 13)
    assert_allclose(mixing.gaussian_beta(small), small / np.pi, rtol=1e-5)
    assert (np.diff(mixing.gaussian_beta(1 - np.geomspace(1, 1e-15, 200))) > 0).all()
    with pytest.raises(ValueError, match="between"):
        mixing.gaussian_beta(1.1)


def test_chain_beta():
    matrix = np.random.default_rng(0).dirichlet(np.full(6, 0.2), 6)
    stationary = np.linalg.matrix_power(matrix, 4096)[0]
    joints = [stationary[:, None] * np.linalg.matrix_power(matrix, m) for m in (7, 1, 2)]
    expected = [np.abs(joint - np.outer(stationary, stationary)).sum() / 2 for joint in joints]
    assert_allclose(mixing.chain_beta(matrix, [7, 1, 2]), expected, atol=1e-12)
    assert_allclose(mixing.chain_beta([[0, 1], [1, 0]], 3), 0.5)
    assert_allclose(mixing.chain_beta([[0.9, 0.1], [0.1, 0.9]], [300]), 0.8**300 / 2, rtol=1e-9)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(np.eye(2), "closed classes"), ([[1, 1], [1, 1]], "add up"), ([1], "square")],
)
def test_chain_beta_refuses(matrix, message):
    with pytest.raises(ValueError, match=message):
        mixing.chain_beta(matrix, 1)


@pytest.mark.parametrize(
    ("n", "spacing", "pairs"), [(10**3, 76, 6), (10**4, 109, 44), (10**5, 142, 349)]
)
def test_the_spacing_for_an_autoregression(n, spacing, pairs):
    assert mixing.ar_spacing(n, 0.9) == spacing
    assert op.beta_mixing(np.arange(n) % 3, 1, method="counts", spacing=spacing).pairs == [pairs]


def test_theorem_5_as_written():
    theorem, n, gamma = mixing.FiniteStates(2, eta=1, gamma=math.log(2)), 10**6, math.log(2)
    logarithm = math.log(gamma * n**1.5 / (2 * math.sqrt(2)))
    assert theorem.spacing(n) == int(logarithm / gamma)
    assert theorem.expected_error(n).value == pytest.approx(
        math.sqrt(32 / n) / gamma * (2 + logarithm)
    )
    tail = 4 * math.sqrt(2 / n) / (2 * logarithm) + 16 * math.exp(
        -gamma * n / 100 / (768 * math.log(n))
    )
    assert theorem.tail_probability(n, 0.1).value == pytest.approx(tail)
    assert round(theorem.sample_size(0.1), -6) == 4 * 10**6


def test_theorem_6_as_written():
    theorem, n = mixing.FiniteStates(3, eta=2, gamma=0.5, all_lags=True), 10**12
    scale = 36 * math.sqrt(2) * math.log2(3 * n)
    assert theorem.spacing(n) == int(2 * math.log(n**1.5 / scale))
    expected = 2 * scale / math.sqrt(n) * (math.exp(0.5) + math.log(n**1.5 / scale))
    assert theorem.expected_error(n).value == pytest.approx(expected)
    assert not theorem.tail_probability(n, 0.1).vacuous
    assert not theorem.expected_error(100).applies


def test_the_bandwidth_of_condition_2_balances_bias_and_noise():
    theorem = mixing.SmoothDensity(2.5, norm=3, eta=1, gamma=0.5)
    bias = 3 * (2 + 2 / np.pi) / 2  # Λ Σ E|u|^i E|u|^j / 2!, for the Gaussian kernel
    squares = integrate.dblquad(
        lambda u, v: np.exp(-u * u - v * v) * (1 + u * u + v * v) / (2 * np.pi) ** 2, -7, 7, -7, 7
    )[0]
    spread, h = math.sqrt(math.sqrt(2) * 3 * squares), theorem.bandwidth(1000)
    assert bias * h**2 == pytest.approx(spread / (h * math.sqrt(1000)), rel=1e-5)
    constant = 3 * spread ** (2 / 3) * bias ** (1 / 3)
    assert theorem.spacing(10**9) == int(2 * math.log(0.5 / (8 * constant) * 1e12))
    assert theorem.likely_error(10**9).confidence == pytest.approx(
        1 - (8 * constant + 2) / 1000, rel=1e-5
    )

    x = stats.norm.rvs(size=1001, random_state=0)
    by_rule, by_value = (op.beta_mixing(x, 1, method="kde", bandwidth=b) for b in (theorem, h))
    assert by_rule.beta == by_value.beta


@pytest.mark.parametrize(
    "theorem",
    [
        mixing.FiniteStates(5, eta=1, gamma=0.01),
        mixing.FiniteStates(2, eta=1, gamma=2, all_lags=True),
        mixing.SmoothDensity(1.5, norm=1, eta=1, gamma=0.1),
        mixing.SmoothDensity(6, norm=10, eta=1, gamma=1),
    ],
)
def test_the_sample_size_is_where_the_bound_reaches_the_error(theorem):
    n = theorem.sample_size(0.05)
    assert theorem.expected_error(n).value <= 0.05 < theorem.expected_error(int(0.99 * n)).value
    assert theorem.expected_error(50).vacuous
