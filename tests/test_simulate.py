import numpy as np
import pytest
from scipy import stats

from onepath import mtd


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clean_data_is_the_signal_at_the_positions(dtype):
    signal = np.arange(1, 38)
    simulation = mtd.simulate(signal, 200_003, coverage=0.6, dtype=dtype, rng=0)
    expected = np.zeros(200_003, dtype)
    expected[simulation.positions[:, None] + np.arange(37)] = signal
    np.testing.assert_array_equal(simulation.data, expected, strict=True)
    assert (expected != 0).mean() == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(("claimed", "fits"), [(0.2, True), (0.205, False)])
def test_gaps_are_geometric(claimed, fits):
    gaps = np.diff(mtd.simulate(np.ones(3), 2_000_000, activity=0.2, rng=1).positions) - 3
    law = np.append(stats.geom.pmf(np.arange(1, 31), claimed), stats.geom.sf(30, claimed))
    assert (stats.chisquare(np.bincount(gaps.clip(max=30)), law * len(gaps)).pvalue > 1e-3) == fits


def test_noise_is_white_and_gaussian():
    noise = mtd.simulate([1], 2**21, activity=0, sigma=3, rng=2).data / 3
    assert stats.kstest(noise, "norm").pvalue > 1e-3
    assert stats.binomtest(int((abs(noise) > 4).sum()), 2**21, 2 * stats.norm.sf(4)).pvalue > 1e-3
    for series in (noise, noise**2):
        spectrum = np.abs(np.fft.rfft(stats.zscore(series))) ** 2
        correlations = np.fft.irfft(spectrum)[1 : 2**20] / np.sqrt(2**21)
        assert np.abs(correlations).max() < 6.5


def test_the_seed_alone_decides():
    def draw(**options):
        return mtd.simulate([1, -1], 300_000, activity=0.1, sigma=1, **options).data

    assert (draw(rng=5, threads=1) == draw(rng=np.random.default_rng(5), threads=4)).all()
    assert (draw(rng=5) != draw(rng=6)).mean() > 0.999


@pytest.mark.parametrize(
    ("signal", "shape", "options", "message"),
    [
        ([1, 2], 1, {"activity": 0.1}, "does not fit"),
        ([1, 2], 9, {}, "either activity or coverage"),
        ([1, 2], 9, {"activity": 0.1, "coverage": 0.1}, "either activity or coverage"),
        ([1, 2], 9, {"coverage": 1.1}, "coverage must lie between"),
        ([1, 2], 9, {"activity": 0.1, "sigma": -1}, "sigma must not be negative"),
        ([1, 2], 9, {"activity": 0.1, "dtype": int}, "float32 or float64"),
        ([1, 2], 9.5, {"activity": 0.1}, "whole number"),
        ([1, np.nan], 9, {"activity": 0.1}, "finite"),
        ([], 9, {"activity": 0.1}, "not empty"),
    ],
)
def test_bad_arguments(signal, shape, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mtd.simulate(signal, shape, **options)
