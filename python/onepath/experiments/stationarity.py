"""Figure 4 of the detection paper, and its counterpart for images."""

from functools import partial

import numpy as np

from onepath import mtd
from onepath._arguments import Floats, Integers, core_seed
from onepath.experiments.outcome import Claim, Curve, Panel, Reproduction, power_law
from onepath.experiments.trials import Trials, power
from onepath.mtd.patch_law import element_field
from onepath.mtd.simulation import draw_positions
from onepath.mtd.subsampling import anchor_dependence


def in_one_dimension(trials: Trials) -> Reproduction:
    size, counts = 8, np.geomspace(1000, trials.either(1e6, 3e4), trials.either(7, 4)).astype(int)
    signal = trials.signal(size)
    every = mtd.decode(np.moveaxis(np.indices((size, size + 1)), 0, -1), signal).reshape(-1, size)

    def trial(activity: float, rng: np.random.Generator) -> list[tuple[float, float]]:
        length = size * (counts[-1] + 1)
        positions = draw_positions((length,), (size,), activity, core_seed(rng), 1)
        labels = mtd.encode(positions, length, size) @ (size + 1, 1)
        law = mtd.stationary(size, activity).ravel()
        return [_discrepancies(labels[:count], law, every) for count in counts]

    rounds = trials.either(200, 50)
    means = {a: trials.run(rounds, partial(trial, a)).mean(axis=0) for a in (0.05, 0.2, 0.5, 0.8)}
    title = "Detection paper, Figure 4: convergence to the stationary law, L = 8"
    return Reproduction(title, *_convergence(counts, means, trials))


def in_two_dimensions(trials: Trials) -> Reproduction:
    size, sides = (2, 2), np.geomspace(32, trials.either(224, 128), trials.either(5, 3)).astype(int)
    signal, threshold = trials.signal(*size), mtd.uniqueness_threshold(size)
    digits = 3 ** np.arange(8)  # each of an element's coordinates is 0, 1 or 2
    every = mtd.decode((np.arange(3**8)[:, None] // digits % 3).reshape(-1, 4, 2), signal)

    def labels_of(activity: float, rng: np.random.Generator) -> Integers:
        return element_field(size, activity, sides[-1], rng, 1).reshape(sides[-1], -1, 8) @ digits

    means = {}
    for activity in (0.2, 0.45, 1.5):
        # The law has no closed form, so each field is held against the mean of all the others.
        fields = trials.run(trials.either(400, 100), partial(labels_of, activity)).astype(np.int64)
        total = np.bincount(fields.ravel(), minlength=len(every))
        found = []
        for field in fields:
            law = (total - np.bincount(field.ravel(), minlength=len(every))) / (
                fields.size - field.size
            )
            found.append(
                [_discrepancies(field[:n, :n].ravel(), law, every.reshape(-1, 4)) for n in sides]
            )
        means[activity] = np.mean(found, axis=0)
    panels, claims = _convergence(sides**2, means, trials)

    curves = []
    for i, activity in enumerate((*means, 4)):
        dependence = anchor_dependence(
            size, activity, side=trials.either(1500, 400), rng=trials.rng, threads=trials.threads
        )
        sure, decay = dependence.lower > 0, dependence.decay()
        lags = dependence.lags[sure]
        curves.append(Curve(f"λ = {activity}", lags, dependence.beta[sure], i))
        curves.append(Curve(f"fit for λ = {activity}", lags, decay(lags), i, "reference"))
        what = f"rate of decay per patch, λ = {activity}"
        proven = Claim(what, "positive", decay.gamma, decay.gamma > 0)
        claims.append(proven if activity < threshold else Claim.beyond_the_paper(what, decay.gamma))
    title = f"decay, proven below λ = {threshold:.2f}"
    panels.append(Panel(title, "distance in patches", "β between anchors", curves, "y"))
    return Reproduction("Figure 4 for images, L = 2, and Theorem 6.2", panels, claims)


def _discrepancies(labels: Integers, law: Floats, clean: Floats) -> tuple[float, float]:
    """(39), and the squared error of the second moment. `clean` has the patch of each label."""
    excess = np.bincount(labels, minlength=len(law)) / len(labels) - law
    return np.abs(excess).sum() / 2, ((clean.T * excess @ clean) ** 2).sum()


def _convergence(
    counts: Integers, means: dict[float, Floats], trials: Trials
) -> tuple[list[Panel], list[Claim]]:
    panels, claims = [], []
    for column, (name, exponent) in enumerate(
        (("total variation", -0.5), ("second moment's MSE", -1))
    ):
        curves = [
            Curve(f"λ = {a}", counts, m[:, column], i) for i, (a, m) in enumerate(means.items())
        ]
        highest = max(mean[0, column] for mean in means.values())
        panels.append(
            Panel(name, "patches", name, [*curves, power_law(counts, 1.5 * highest, exponent)])
        )
        claims += [
            Claim.near(
                f"slope of the {name}, {curve.label}",
                exponent,
                power(counts, curve.y),
                trials.tolerance(0.05),
            )
            for curve in curves
        ]
    return panels, claims
