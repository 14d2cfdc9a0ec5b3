"""What moments determine: Figure 5 of the detection paper, and its Conjecture 7.1."""

from functools import partial
from typing import Any

import numpy as np

from onepath import mtd
from onepath._arguments import Floats
from onepath.experiments.outcome import Claim, Curve, Panel, Reproduction, power_law
from onepath.experiments.trials import Trials, power
from onepath.mtd.alignment import relative_error
from onepath.mtd.recovery import recover

_ACTIVITY = 0.3
_PAPER, _MOMENTS, _DEFAULT = "(42), given λ and σ", "moments, blind", "the default, blind"


def moment_orders(trials: Trials) -> Reproduction:
    signals = [trials.signal(size) for size in trials.either((12, 6, 9, 16, 24) * 4, (12, 9, 16))]
    known: dict[str, Any] = {"activity": _ACTIVITY, "sigma": 0.0, "baseline": 0.0}
    panels, errors, misfits = [], {}, []
    for order, name in ((3, "orders 2 and 3"), (2, "order 2 alone")):
        exact = [mtd.population_moments(signal, activity=_ACTIVITY) for signal in signals]
        found = [recover(moments, order=order, rng=trials.rng, **known).signal for moments in exact]
        errors[order] = list(map(relative_error, found, signals))
        if order == 2:
            for signal, moments in zip(found, exact, strict=True):
                fitted = mtd.population_moments(signal, activity=_ACTIVITY).tensor(2)
                misfits.append(np.linalg.norm(fitted - moments.tensor(2)) / np.linalg.norm(fitted))
        time = np.arange(len(signals[0]))
        curves = [
            Curve("truth", time, signals[0]),
            Curve("recovered", time, found[0], 3, "compared"),
        ]
        panels.append(Panel(name, "sample", "signal", curves, ""))
    worst, usual, misfit = max(errors[3]), float(np.median(errors[2])), float(max(misfits))
    claims = [
        Claim(f"order 3: largest error of {len(signals)} signals", "tiny", worst, worst < 1e-6),
        Claim("order 2: largest misfit of its moment", "small", misfit, misfit < 1e-3),
        Claim("order 2: median error", "substantial", usual, usual > 0.3),
    ]
    return Reproduction(
        "Detection paper, Figure 5: recovery from exact moments, λ = 0.3", panels, claims
    )


def sample_complexity(trials: Trials) -> Reproduction:
    signal, rounds = trials.signal(6), trials.either(12, 4)
    size, wanted = len(signal), 0.1

    def trial(sigma: float, length: int, names: list[str], rng: np.random.Generator) -> list[float]:
        data = mtd.simulate(
            signal, length, activity=_ACTIVITY, sigma=sigma, dtype=np.float32, rng=rng, threads=1
        ).data
        options: dict[str, dict[str, Any]] = {
            _PAPER: {
                "method": "patch-moments",
                "activity": _ACTIVITY,
                "sigma": sigma,
                "baseline": 0,
            },
            _MOMENTS: {"method": "moments"},
            _DEFAULT: {},
        }
        return [
            relative_error(recover(data, size, threads=1, **options[n]).signal, signal)
            for n in names
        ]

    def medians(sigma: float, length: int, names: list[str]) -> Floats:
        return np.asarray(
            np.median(trials.run(rounds, partial(trial, sigma, length, names)), axis=0)
        )

    names = [_PAPER, _MOMENTS, _DEFAULT]
    lengths = 2 ** np.array(trials.either((16, 18, 20, 22), (16, 19)))
    by_length = np.array([medians(1.5, length, names) for length in lengths]).T
    curves = [Curve(name, lengths, by_length[i], i) for i, name in enumerate(names)]
    curves.append(power_law(lengths, 1.5 * by_length.max(), -0.5))
    panels = [Panel("σ = 1.5", "samples", "median error", curves)]
    claims = [
        Claim.near(
            "(42): power of the length in its error",
            -0.5,
            power(lengths, by_length[0]),
            trials.tolerance(0.15),
        )
    ]

    # Each noise level gets a length at which the fits succeed; their errors fall as its root.
    sigmas = np.array(trials.either((1, 2, 3, 4.5, 6.5), (1, 2, 3)))
    plans = [
        mtd.plan(
            signal,
            sigma=s,
            error=wanted,
            activity=_ACTIVITY,
            method="moments",
            threads=trials.threads,
        )
        for s in sigmas
    ]
    lengths = np.array([max(2 * plan.length, 1 << 16) for plan in plans])
    needed = np.array(
        [n * (medians(s, n, names[:2]) / wanted) ** 2 for s, n in zip(sigmas, lengths, strict=True)]
    ).T
    curves = [Curve(name, sigmas, needed[i], i) for i, name in enumerate(names[:2])]
    levels, plan = (
        2.0 ** np.arange(9),
        partial(mtd.plan, signal, error=wanted, activity=_ACTIVITY, threads=trials.threads),
    )
    by_moments = [plan(sigma=level, method="moments").length for level in levels]
    curves.append(Curve("planned for moments", levels, by_moments, 1, "compared"))
    by_default = [plan(sigma=level).length for level in levels]
    curves.append(Curve("planned for the default", levels, by_default, 2, "compared"))
    curves.append(power_law(levels[3:], 10 * by_moments[3], 6))
    what = "power of σ from 64 to 256 in the planned length"
    claims.append(Claim.near(what, 6, power(levels[6:], by_moments[6:]), 0.3))
    what = f"(42): power of σ from 2 to {sigmas[-1]:g} in the length"
    claims.append(Claim.beyond_the_paper(what, power(sigmas[1:], needed[0, 1:])))
    panels.append(Panel("for an error of 0.1", "σ", "samples needed", curves))
    return Reproduction(
        "Conjecture 7.1: the length that recovery needs, L = 6, λ = 0.3", panels, claims
    )
