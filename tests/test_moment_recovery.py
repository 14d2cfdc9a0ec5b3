"""Recovery from moments, the planner, and the papers' experiments."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import optimize

import cases
import onepath as op
from onepath import experiments, mtd
from onepath.cli import main
from onepath.mtd.moment_recovery import MomentProblem
from onepath.mtd.options import Options


@pytest.mark.parametrize(("size", "activity"), [(3, 0.5), (10, 0.3), (21, 0.02)])
def test_exact_moments_give_the_signal_and_all_else(size, activity):
    truth = np.random.default_rng(size).standard_normal(size)
    exact = mtd.population_moments(truth, activity=activity, sigma=2)
    fit = op.recover(exact, activity=activity, sigma=2, baseline=0)
    np.testing.assert_allclose(fit.signal, truth, atol=1e-6)
    assert (fit.detected, fit.warnings, fit.options.method) == (True, (), "patch-moments")
    blind = op.recover(exact, method="moments", noise="white")
    np.testing.assert_allclose(blind.signal, truth, atol=1e-5)
    assert [blind.activity, blind.noise_sd, blind.baseline] == pytest.approx(
        [activity, 2, 0], abs=1e-5
    )


def test_the_second_moment_alone_is_fitted_and_not_believed():
    truth = np.random.default_rng(0).standard_normal(12)
    exact = mtd.population_moments(truth, activity=0.3)
    fit = op.recover(exact, order=2, activity=0.3, sigma=0, baseline=0)
    fitted = mtd.population_moments(fit.signal, activity=0.3)
    np.testing.assert_allclose(fitted.tensor(2), exact.tensor(2), atol=1e-3)
    assert cases.error(fit.signal, truth) > 0.3
    assert not fit.detected
    assert "do not determine" in fit.warnings[0]


def test_patch_moments_minimise_the_papers_objective():
    truth, simulation = cases.recording(0, size=5, length=100_000, activity=0.2)
    found = mtd.moments(mtd.patches(simulation.data, 5))

    norms = [(found._averages(0, 1).tensor(k) ** 2).sum() for k in (2, 3)]

    def objective(signal):
        model = mtd.population_moments(signal, activity=0.2)
        misfits = [((model.tensor(k) - found.tensor(k, sigma=1)) ** 2).sum() for k in (2, 3)]
        return misfits[0] / norms[0] + 3 * misfits[1] / norms[1]

    fit = op.recover(found, activity=0.2, sigma=1, baseline=0)
    np.testing.assert_allclose(
        fit.signal, optimize.minimize(objective, truth, tol=1e-10).x, atol=1e-5
    )


@pytest.mark.parametrize("noise_order", [0, 2])
@pytest.mark.parametrize("known", [(None, None), (1.0, 0.1)])
@pytest.mark.parametrize("method", ["moments", "patch-moments"])
def test_the_misfit_has_its_gradient(method, known, noise_order):
    data = cases.recording(0, size=9, length=9000)[1].data
    options = Options(9, method, known[0], None, "auto", known[1], None)
    misfit = MomentProblem(mtd.autocorrelations(data, 9), options).misfit
    object.__setattr__(misfit, "noise_order", noise_order)
    point = np.random.default_rng(0).standard_normal(10) / 2
    numerical = optimize.approx_fprime(point, lambda p: misfit(p)[0], 1e-7)
    np.testing.assert_allclose(misfit(point)[1], numerical, atol=1e-4 * np.abs(numerical).max())


@pytest.mark.parametrize(("method", "bound"), [("moments", 0.03), ("patch-moments", 0.05)])
def test_blind_fits_are_accurate_and_their_intervals_cover(method, bound):
    errors, covered = [], []
    for seed in range(12):
        truth, simulation = cases.recording(seed, size=7, length=2**18)
        fit = op.recover(5e-9 * simulation.data + 1e-6, 7, method=method)
        assert fit.detected
        assert [fit.baseline - 1e-6, fit.noise_sd] == pytest.approx([0, 5e-9], abs=2e-10)
        errors.append(cases.error(fit.signal / 5e-9, truth))
        covered += list(np.abs(fit.signal - 5e-9 * truth) < 1.96 * fit.stderr)
    assert np.median(errors) < bound
    assert 0.85 < np.mean(covered) < 1


def test_coloured_noise_does_not_mislead_the_moments():
    truth, simulation = cases.recording(1, sigma=0)
    data = simulation.data + cases.autoregressive(np.random.default_rng(0), 2**20, 0.7)
    fit = op.recover(data, 10, method="moments")
    assert cases.error(fit.signal, truth) < 0.05
    assert fit.noise_ar[0] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("kind", ["white", "Poisson", "drifting", "mains hum"])
def test_noise_alone_is_not_detected(kind):
    noise = cases.NOISES[kind](np.random.default_rng(0), 2**17)
    assert not op.recover(noise, 6, method="moments").detected


@pytest.mark.parametrize("method", ["moments", "patch-moments"])
def test_recordings_may_have_different_baselines(method):
    truth, simulation = cases.recording(0, size=5, length=300_000, sigma=0.5)
    sweeps = simulation.data.reshape(100, -1) + 10 * np.random.default_rng(0).random((100, 1))
    assert cases.error(op.recover(list(sweeps), 5, method=method).signal, truth) < 0.05


def test_a_saved_accumulator_gives_the_fit_of_the_data(tmp_path):
    _, simulation = cases.recording(0, size=6, length=2**17, sigma=0.3)
    mtd.autocorrelations(simulation.data, 6).save(tmp_path / "sums.npz")
    fit = op.recover(op.load(tmp_path / "sums.npz"))
    assert (fit.signal == op.recover(simulation.data, 6, method="moments").signal).all()
    fit.save(tmp_path / "fit.npz")
    found = op.load(tmp_path / "fit.npz").locate(simulation.data)
    assert np.isin(found.positions, simulation.positions).mean() > 0.98


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.arange(9999.0), {"size": 900, "method": "moments"}, "405,450 moments.*likelihood"),
        (np.arange(99.0), {"size": 4, "order": 2}, "order must be 3"),
        (np.arange(99.0), {"method": "moments"}, "size is needed"),
        (np.ones(99), {"size": 4, "method": "moments"}, "constant"),
        (np.arange(99.0), {"size": 4, "method": "patch-moments", "noise": 2}, "white"),
        (np.arange(99.0), {"size": 5, "method": "moments", "noise": 5}, "at most 1"),
        (np.arange(99.0) * 1e-120, {"size": 5, "method": "moments"}, "rescale"),
        (mtd.population_moments([1, 2], activity=0, sigma=1), {}, "noise alone"),
        (mtd.moments(np.eye(4)), {"size": 5}, "the moments have 4"),
        (mtd.moments(np.eye(4), 2), {}, "stop at 2"),
        (mtd.moments(np.eye(4)), {"method": "likelihood"}, "the data itself"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        op.recover(data, **options)


@pytest.mark.parametrize("method", ["likelihood", "moments"])
def test_the_planned_length_gives_the_wanted_error(method):
    truth = cases.waveform(np.random.default_rng(0), 7)
    plan = mtd.plan(truth, sigma=1.5, error=0.05, coverage=0.3, method=method)
    recordings = (
        mtd.simulate(truth, plan.length, coverage=0.3, sigma=1.5, rng=i) for i in range(15)
    )
    errors = [cases.error(op.recover(r.data, 7, method=method).signal, truth) for r in recordings]
    assert 0.05 / 1.5 < np.median(errors) < 0.05 * 1.5


def test_the_quick_experiments_agree_with_the_papers(tmp_path):
    result = CliRunner().invoke(main, ["reproduce", "--quick", "--json", "-o", str(tmp_path)])
    claims = json.loads(result.stdout)
    assert list(claims) == list(experiments.EXPERIMENTS)
    for name, found in claims.items():
        assert {claim["holds"] for claim in found} - {None} == {True}, found
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        with (tmp_path / f"{name}.csv").open(encoding="utf-8-sig") as file:
            assert all(np.isfinite(float(row["y"])) for row in csv.DictReader(file))
