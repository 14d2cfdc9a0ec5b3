"""The errors of patch moments: Figure 6 of the detection paper, and Theorem 4.2."""

from functools import partial

import numpy as np

from onepath import mtd
from onepath._arguments import Floats
from onepath.experiments.outcome import Claim, Curve, Panel, Reproduction, power_law
from onepath.experiments.trials import Trials, power
from onepath.mtd.tensors import MomentSource

_SIZE, _ACTIVITY, _ORDERS = 8, 0.3, (2, 3)


def against_noise(trials: Trials) -> Reproduction:
    signal, sigmas = trials.signal(_SIZE), np.array([0.01, 0.3, 1, 4, 8, 16, 32])
    counts = np.geomspace(300, trials.either(1e5, 1e4), trials.either(6, 3)).astype(int)

    def trial(sigma: float, rng: np.random.Generator) -> list[list[float]]:
        exact = mtd.population_moments(signal, activity=_ACTIVITY, sigma=sigma)
        patches = mtd.patches(_recording(signal, counts[-1], sigma, rng), _SIZE)
        return [_squared_errors(mtd.moments(patches[:n], threads=1), exact) for n in counts]

    rounds = trials.either(100, 20)
    errors = np.array([trials.run(rounds, partial(trial, sigma)).mean(axis=0) for sigma in sigmas])
    panels, claims, by_noise, loud = [], [], [], sigmas >= 4
    for i, order in enumerate(_ORDERS):
        rows = errors[..., i]
        curves = [Curve(f"σ = {s:g}", counts, rows[j], j) for j, s in enumerate(sigmas)]
        curves.append(power_law(counts, 4 * rows.max(), -1))
        panels.append(Panel(f"order {order}", "patches", "mean squared error", curves))
        constants = np.exp(np.log(rows * counts).mean(axis=1))
        by_noise.append(Curve(f"order {order}", sigmas, constants, i))
        by_noise.append(power_law(sigmas[loud], 4 * constants[loud][0], 2 * order))
        slope = sum(power(counts, row) for row in rows) / len(rows)
        claims.append(
            Claim.near(f"power of the patches, order {order}", -1, slope, trials.tolerance(0.05))
        )
        exponent = power(sigmas[loud], constants[loud])
        claims.append(
            Claim.near(f"power of σ from 4 to 32, order {order}", 2 * order, exponent, 0.2)
        )
    panels.append(Panel("against the noise", "σ", "patches × mean squared error", by_noise))
    return Reproduction(
        "Detection paper, Figure 6: errors of moments, L = 8, λ = 0.3", panels, claims
    )


def against_sampling(trials: Trials) -> Reproduction:
    signal, sigma = trials.signal(_SIZE), 0.5
    counts = np.geomspace(1000, trials.either(1e5, 1e4), trials.either(5, 3)).astype(int)
    exact = mtd.population_moments(signal, activity=_ACTIVITY, sigma=sigma)
    spacings = np.array([mtd.spacing(_SIZE, _ACTIVITY, count) for count in counts])
    names = (
        "all, dependent",
        "subsampled",
        "i.i.d.",
        "i.i.d., as many as subsampled",
        "all shifts",
    )

    def trial(rng: np.random.Generator) -> list[list[list[float]]]:
        data = _recording(signal, counts[-1], sigma, rng)
        dependent = mtd.patches(data, _SIZE)
        independent = mtd.sample_mra(
            signal, counts[-1], activity=_ACTIVITY, sigma=sigma, rng=rng, threads=1
        ).patches
        found = []
        for count, step in zip(counts, spacings, strict=True):
            sets = (rows[:count:m] for rows in (dependent, independent) for m in (1, step))
            sources: list[MomentSource] = [mtd.moments(rows, threads=1) for rows in sets]
            sources.append(mtd.autocorrelations(data[: count * _SIZE], _SIZE, threads=1))
            found.append([_squared_errors(source, exact) for source in sources])
        return found

    errors = trials.run(trials.either(200, 30), trial).mean(axis=0).transpose(2, 1, 0)
    panels, claims = [], []
    for order, rows in zip(_ORDERS, errors, strict=True):
        curves = [
            Curve(
                name,
                counts,
                rows[i],
                (0, 1, 0, 1, 2)[i],
                "compared" if "i.i.d." in name else "measured",
            )
            for i, name in enumerate(names)
        ]
        panels.append(Panel(f"order {order}", "patches recorded", "mean squared error", curves))
        dependent, subsampled, independent, as_many, shifts = rows
        growth = power(counts, dependent / independent)
        claims += [
            Claim.near(
                f"subsampled over as many i.i.d., order {order}",
                1,
                np.mean(subsampled / as_many),
                0.15,
            ),
            Claim.near(
                f"slope of dependent over i.i.d., order {order}", 0, growth, trials.tolerance(0.1)
            ),
            Claim.beyond_the_paper(
                f"dependent over i.i.d., order {order}", np.mean(dependent / independent)
            ),
            Claim.beyond_the_paper(
                f"all shifts over dependent, order {order}", np.mean(shifts / dependent)
            ),
        ]
    title = f"Theorem 4.2: L = 8, λ = 0.3, σ = 0.5, spacings from {spacings[0]} to {spacings[-1]}"
    return Reproduction(title, panels, claims)


def _recording(signal: Floats, count: int, sigma: float, rng: np.random.Generator) -> Floats:
    length = (count + 1) * _SIZE
    return np.asarray(
        mtd.simulate(signal, length, activity=_ACTIVITY, sigma=sigma, rng=rng, threads=1).data,
        float,
    )


def _squared_errors(found: MomentSource, exact: MomentSource) -> list[float]:
    return [((found.tensor(order) - exact.tensor(order)) ** 2).sum() for order in _ORDERS]
