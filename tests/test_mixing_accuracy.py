"""The default estimator, and the decisions drawn from it, on processes whose β is known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

import cases
import onepath as op
from mixing_accuracy import MARGINALS
from onepath import mixing


def markov_chain(matrix, n, rng):
    cumulative, states = matrix.cumsum(axis=1), [0]
    for draw in rng.random(n + 99):
        states.append(cumulative[states[-1]].searchsorted(draw))
    return np.array(states[100:])


def holds(result, truth):
    return (result.lower <= truth) & (truth <= result.upper)


@pytest.mark.parametrize("phi", [-0.7, 0.5, 0.95])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_gaussian_chains_of_unequal_length(phi, missing):
    lags, held, errors = np.array([1, 3, 10]), [], []
    for rng in map(np.random.default_rng, range(20)):
        chains = [cases.autoregressive(rng, n, phi) for n in (2000, 7000, 11_000)]
        result = op.beta_mixing(
            [np.where(rng.random(len(x)) < missing, np.nan, x) for x in chains], lags
        )
        held.append(holds(result, mixing.gaussian_beta(phi**lags)))
        errors.append(result.beta - mixing.gaussian_beta(phi**lags))
    assert np.mean(held) >= 0.9
    assert np.sqrt(np.mean(np.square(errors))) < 0.015


@pytest.mark.parametrize("name", MARGINALS)
def test_independent_data(name):
    results = [
        op.beta_mixing(MARGINALS[name](np.random.default_rng(s), 2500), 20) for s in range(20)
    ]
    assert np.mean([result.beta for result in results]) < 0.6 / 50


@pytest.mark.parametrize(("states", "concentration"), [(3, 1), (30, 0.3), (150, 1), (1000, 0.005)])
@pytest.mark.parametrize("categorical", [True, None])
def test_labels_whether_declared_or_not(states, concentration, categorical):
    rng = np.random.default_rng(1)
    matrix = rng.dirichlet(np.full(states, concentration), states)
    result = op.beta_mixing(markov_chain(matrix, 100_000, rng), 1, categorical=categorical)
    assert holds(result, mixing.chain_beta(matrix, 1))
    assert result.beta == pytest.approx(mixing.chain_beta(matrix, 1), abs=0.02)


def test_too_many_labels_for_the_sample():
    rng = np.random.default_rng(2)
    result = op.beta_mixing(
        markov_chain(rng.dirichlet(np.ones(200), 200), 1000, rng), 5, categorical=True
    )
    assert "too many" in result.warnings[-1]
    assert result.mixing_time(0.1).upper is None
    assert result.effective_size() < 100


def test_repeated_values():
    rng = np.random.default_rng(3)
    fresh = np.maximum.accumulate(np.arange(30_000) * (rng.random(30_000) < 0.4))
    result = op.beta_mixing(rng.standard_normal(30_000)[fresh], 6)
    assert result.beta == pytest.approx(0.6**result.lags, abs=0.015)


@pytest.mark.parametrize(
    ("offsets", "truth"), [([0, 50], 0.5), ([0, 0, 50, 0], 0.375), ([0, 50, 99], 2 / 3)]
)
@pytest.mark.parametrize("draws", [1000, 30_000])
def test_chains_stuck_apart(offsets, truth, draws):
    x = np.random.default_rng(4).standard_normal((len(offsets), draws)) + np.c_[offsets]
    result = op.beta_mixing(x, 10)
    assert holds(result, truth).all()
    assert result.beta == pytest.approx(truth, abs=0.02)
    assert "chains disagree" in result.warnings[0]
    assert result.effective_size() < 10


def test_a_chaotic_map_has_fine_dependence_without_correlation():
    x = [0.3]
    for _ in range(50_000):
        x.append(3.99 * x[-1] * (1 - x[-1]))
    assert (op.beta_mixing(x, [1, 5]).lower > [0.9, 0.4]).all()


@pytest.mark.parametrize("shape", [np.cumsum, lambda e: e + np.linspace(0, 3, len(e))])
def test_drift_is_reported(shape):
    assert (
        "drifts"
        in op.beta_mixing(shape(np.random.default_rng(5).standard_normal(2000))).warnings[0]
    )


@pytest.mark.parametrize("lags", [60, 8, [1, 2, 4, 8, 16, 32, 64]])
def test_decisions(lags):
    truth = mixing.gaussian_beta(0.85 ** np.arange(1, 300))
    result = op.beta_mixing(cases.autoregressive(np.random.default_rng(6), 200_000, 0.85), lags)
    time = result.mixing_time(0.12)
    assert time.lower <= np.argmax(truth <= 0.12) + 1 <= time.upper
    assert result.effective_size() == pytest.approx(200_000 / (1 + 4 * truth.sum()), rel=0.15)
    assert result.autocorrelation_size() == pytest.approx(200_000 * 0.15 / 1.85, rel=0.15)
    assert result.decay().gamma == pytest.approx(-np.log(0.85), rel=0.3)
    assert not result.warnings


@pytest.mark.parametrize(("season", "phi"), [(7, 0.98), (12, 0.9)])
def test_a_seasonal_series(season, phi):
    noise = np.random.default_rng(8).standard_normal(100_000)
    result = op.beta_mixing(lfilter([1], [1, *[0] * (season - 1), -phi], noise))
    peaks = mixing.gaussian_beta(phi ** np.arange(1, 2000))
    assert result.mixing_time(0.1).status == "not reached"
    assert result.effective_size() == pytest.approx(100_000 / (1 + 4 * peaks.sum()), rel=0.8)
    assert (result.decay()(result.lags) > result.beta - 0.02).all()


@pytest.mark.parametrize("categorical", [False, True])
def test_the_effective_size_bounds_the_variance_of_rare_long_episodes(categorical):
    series = [cases.autoregressive(np.random.default_rng(s), 20_000, 0.99) > 2 for s in range(60)]
    sizes = [op.beta_mixing(x, categorical=categorical).effective_size() for x in series]
    assert np.median(sizes) < 1.5 / (4 * np.var(np.mean(series, axis=1)))


def test_the_effective_size_needs_lag_1_but_not_many_lags():
    x = cases.autoregressive(np.random.default_rng(9), 10_000, 0.2)
    assert np.isnan(op.beta_mixing(x, [10, 50]).effective_size())
    assert op.beta_mixing(x, 2).effective_size() == pytest.approx(
        op.beta_mixing(x).effective_size(), rel=0.2
    )


def test_a_mixing_time_that_cannot_be_given_says_why():
    x = cases.autoregressive(np.random.default_rng(7), 5000, 0.9)
    assert op.beta_mixing(x, 5).mixing_time(0.1).status == "not reached"
    assert op.beta_mixing(x, 200).mixing_time(0.001).status == "below what this sample resolves"


def test_independent_data_counts_in_full():
    sizes = [
        op.beta_mixing(np.random.default_rng(s).random(3000)).effective_size() for s in range(40)
    ]
    assert np.mean(np.equal(sizes, 3000)) >= 0.85


def test_the_interval_for_a_mean():
    for seed in range(20):
        x = cases.autoregressive(np.random.default_rng(seed), 20_000, 0.8)
        result = op.beta_mixing(x)
        interval = result.mean_interval(x > 1)
        assert interval.lower < ndtr(-1) < interval.upper < interval.lower + 0.12
    wide = result.mean_interval(10 * (x > 1) - 3, bounds=(-3, 7))
    assert wide.upper == pytest.approx(10 * interval.upper - 3)
    with pytest.raises(ValueError, match="outside the bounds"):
        result.mean_interval(x)


def test_real_chains(chain_files):
    from onepath.io.draws import read_draws

    draws = read_draws(sorted(chain_files.glob("mix_output.*.csv")), ["mu.1"], None)
    stuck = op.beta_mixing(draws.variables["mu.1"])
    assert stuck.beta == pytest.approx(0.5, abs=0.05)
    assert stuck.warnings

    with np.load(chain_files / "double_well_discrete.npz") as well:
        exact = mixing.chain_beta(well["P"], 10 * np.arange(1, 51))
        for categorical in (None, True):
            assert holds(op.beta_mixing(well["dtraj"], categorical=categorical), exact).all()
