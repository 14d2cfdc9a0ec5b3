"""Figures 1 and 2 of the mixing paper: β(1), β(3) and β(5) of an AR(1) process with φ = ½."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal

from onepath._arguments import Floats
from onepath.experiments.outcome import Claim, Curve, Panel, Reproduction
from onepath.experiments.trials import Trials
from onepath.mixing import ar_spacing, gaussian_beta
from onepath.mixing.estimation import beta_mixing

_PHI, _LAGS = 0.5, np.array([1, 3, 5])
_TRUTH = gaussian_beta(_PHI**_LAGS)
_SPACED, _ALL_PAIRS = "KDE, spacing (15)", "KDE, all pairs"
_GAUSSIAN, _DEFAULT = "from the autocorrelation", "the default, witness"


def gaussian_series(trials: Trials) -> Reproduction:
    panels, errors = _estimates(trials, np.asarray, [_SPACED, _GAUSSIAN, _DEFAULT])
    spaced, gaussian, default = np.sqrt((errors**2).mean(axis=(0, 3)))
    claims = [
        *(
            Claim.near(f"true β({lag})", printed, exact, printed / 500)
            for lag, printed, exact in zip(_LAGS, (0.1846, 0.0402, 0.00996), _TRUTH, strict=True)
        ),
        Claim(
            "KDE's RMSE, longest over shortest",
            "below 1",
            fall := spaced[-1] / spaced[0],
            bool(fall < 1),
        ),
        Claim(
            "autocorrelation's RMSE over KDE's",
            "below 1",
            gain := gaussian[-1] / spaced[-1],
            bool(gain < 1),
        ),
        Claim.beyond_the_paper("the default's RMSE over KDE's", default[-1] / spaced[-1]),
    ]
    return Reproduction("Mixing paper, Figure 1: a Gaussian AR(1) process", panels, claims)


def log_normal_series(trials: Trials) -> Reproduction:
    panels, errors = _estimates(trials, np.exp, [_SPACED, _ALL_PAIRS, _GAUSSIAN, _DEFAULT])
    spaced, all_pairs, _, default = np.sqrt((errors[:, :, -1] ** 2).mean(axis=(0, 2)))
    bias = errors[:, 2, -1, 0].mean()
    claims = [
        Claim(
            "autocorrelation's bias at lag 1", "noticeable", bias, bool(abs(bias) > _TRUTH[0] / 10)
        ),
        Claim(
            "KDE's RMSE, all pairs over spaced",
            "below 1",
            all_pairs / spaced,
            bool(all_pairs < spaced),
        ),
        Claim.beyond_the_paper("the default's RMSE over KDE's on all pairs", default / all_pairs),
    ]
    return Reproduction("Mixing paper, Figure 2: the exponential of that process", panels, claims)


def _estimates(
    trials: Trials, transform: Callable[[Floats], Floats], names: list[str]
) -> tuple[list[Panel], Floats]:
    """The panels, and the errors by (round, estimator, length, lag)."""
    lengths = np.geomspace(3000, trials.either(1e6, 1e5), trials.either(8, 3)).astype(int)

    def trial(rng: np.random.Generator) -> list[list[Floats]]:
        series = transform(signal.lfilter([1], [1, -_PHI], rng.standard_normal(lengths[-1] + 100)))
        return [
            [beta_mixing(series[-n:], _LAGS, threads=1, **_options(name, n)).beta for n in lengths]
            for name in names
        ]

    estimates, panels = trials.run(trials.either(20, 5), trial), []
    for name, values in zip(names, estimates.transpose(1, 3, 0, 2), strict=True):
        curves = []
        for i, (lag, rounds) in enumerate(zip(_LAGS, values, strict=True)):
            curves.append(
                Curve(f"β({lag})", lengths, rounds.mean(axis=0), i, spread=rounds.std(axis=0))
            )
            curves.append(
                Curve(f"true β({lag})", lengths[[0, -1]], [_TRUTH[i]] * 2, i, "reference")
            )
        panels.append(Panel(name, "samples", "estimate ± sd", curves, "x"))
    return panels, estimates - _TRUTH


def _options(name: str, length: int) -> dict[str, Any]:
    method = {_GAUSSIAN: "gaussian", _DEFAULT: "witness"}.get(name, "kde")
    return {"method": method, "spacing": ar_spacing(length, 0.9) if name == _SPACED else 0}
