"""Turns the outcome of a search into a result in the user's units."""

from collections.abc import Iterator

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.information import block_scores, standard_errors
from onepath.mtd.objective import Estimate
from onepath.mtd.options import Options
from onepath.mtd.passes import Passes
from onepath.mtd.result import Recovery
from onepath.mtd.search import Outcome
from onepath.mtd.verdict import Verdict

#: In noise variances: how far the plain average must lie from the fit to be preferred.
_DISAGREEMENT = 10


def report(outcome: Outcome, options: Options, *, given: int, artefacts: int) -> Recovery:
    """`given` counts the samples that were passed in, usable or not."""
    estimate = outcome.estimate
    model, sums, passes = estimate.model, estimate.sums, estimate.problem.passes
    recording, scale = passes.recording, passes.recording.scale
    usable = passes.with_memory(0).observed
    coverage = float(sums.cross[-1].mean() * model.size / sums.observed)
    noise_sd = scale * estimate.noise_sd if options.sigma is None else options.sigma
    scores = block_scores(estimate, rows=max(256, 8 * len(estimate.gradient)))
    signal, baseline, stderr = model.signal, model.baseline, standard_errors(estimate, scores)
    if (average := _plain_average(estimate, coverage)) is not None:
        signal, baseline, stderr = average
    return Recovery(
        signal=scale * signal,
        stderr=scale * stderr,
        detected=outcome.verdict.detected,
        pvalue=outcome.verdict.pvalue,
        copies=coverage * recording.samples / model.size,
        coverage=coverage,
        activity=model.activity,
        baseline=recording.offset + scale * baseline
        if options.baseline is None
        else options.baseline,
        noise_sd=noise_sd,
        noise_ar=model.noise.phi,
        innovation_sd=scale * model.noise.sigma,
        template=scale * model.signal,
        log_likelihood=float(sums.log_likelihood - sums.observed * np.log(scale)),
        samples=usable,
        missing=given - usable,
        warnings=(
            *_doubts_on_fit(outcome, scores, options.sigma),
            *_doubts_on_data(passes, artefacts),
        ),
        options=options,
    )


def _plain_average(estimate: Estimate, coverage: float) -> tuple[Floats, float, Floats] | None:
    """The mean of the data at the copies, with its baseline and errors, where it beats the fit.

    In strongly coloured noise, the fit pulls the ends of a waveform that is longer than its window
    to zero, since a step there would be dear. The average has no such bias.
    """
    model, sums, passes = estimate.model, estimate.sums, estimate.problem.passes
    counts = sums.cross[-1, : model.size]
    if model.noise.order == 0 or counts.min() < 2:
        return None
    average = sums.cross[0, : model.size] / counts
    unpenalised = model.signal + np.linalg.solve(
        estimate.information[:-1, :-1], estimate.score[: model.size]
    )
    if counts.mean() * np.var(average - unpenalised) < _DISAGREEMENT * estimate.noise_sd**2:
        return None

    baseline = model.baseline
    refit_baseline = estimate.problem.known.baseline is None and coverage < 0.9
    if refit_baseline:
        baseline = (passes.mean - coverage * (average.mean() + baseline)) / (1 - coverage)
    blocks = passes.expect(model, blocks=int(np.clip(counts.min() // 4, 2, 64)))
    totals, weights = blocks.cross[:, 0, : model.size], blocks.cross[:, -1, : model.size]
    deviations = (totals - weights * average) / counts
    if refit_baseline:
        # Slow drift moves the copies and the samples between them together.
        between = blocks.products[:, 0, -1] - totals.sum(axis=1)
        between -= (blocks.observed - weights.sum(axis=1)) * (baseline - model.baseline)
        deviations -= between[:, None] / ((1 - coverage) * sums.observed)
    stderr = np.sqrt(len(deviations) * deviations.var(axis=0, ddof=1))
    return average + model.baseline - baseline, baseline, stderr


def not_detected(verdict: Verdict, kind: str = "waveform") -> Iterator[str]:
    yield f"No {kind} was detected: the one shown may have been fitted to noise."
    if verdict.periodic:
        yield "The data has strictly periodic parts. They were taken for hum, not for copies."


def _doubts_on_data(passes: Passes, artefacts: int) -> Iterator[str]:
    if artefacts:
        yield f"{artefacts} short stretch(es) with values far beyond all others were left out."
    usable = passes.with_memory(0).observed
    if usable < 0.6 * passes.recording.samples and passes.with_memory(1).observed < usable / 10:
        yield "Few usable samples are neighbours, so parts of the waveform may be misaligned."


def _misled_by_noise(estimate: Estimate, scores: Floats) -> bool:
    """Whether outliers were taken for the waveform, or the noise is wild enough to distort it."""
    model = estimate.model
    if model.size > 2 and (model.signal**2).max() > 0.8 * model.signal @ model.signal:
        return estimate.sums.information_share > 0.2
    spread = (scores[:, model.size + 2] ** 2).sum() / (2 * estimate.sums.observed)
    whitened = model.whitened_signal / model.noise.sigma
    unmistakable = whitened @ whitened - (whitened**2).max() > 100
    return bool(spread > 2 and not unmistakable)


def _likeness(first: Floats, second: Floats) -> float:
    """The correlation at the best shift."""
    norms = np.linalg.norm(first) * np.linalg.norm(second) + 1e-300
    return float(np.correlate(first, second, "full").max() / norms)


def _doubts_on_fit(outcome: Outcome, scores: Floats, sigma: float | None) -> Iterator[str]:
    verdict, estimate = outcome.verdict, outcome.estimate
    noise_sd = estimate.noise_sd * estimate.problem.passes.recording.scale
    if verdict.too_little:
        yield "The recording is too short to test the waveform; that takes about 60 times its size."
    elif not verdict.detected:
        yield from not_detected(verdict)
    elif _likeness(outcome.tested, estimate.model.signal) < 0.6:
        yield "Half of the data gave another waveform than all of it. Look for artefacts."
    elif not outcome.converged:
        yield "The fit did not converge, so the waveform may be less accurate than stderr says."
    if not verdict.too_little and _misled_by_noise(estimate, scores):
        yield (
            "The noise seems skewed, spiky or of changing loudness, which can distort a waveform. "
            "Mask the loud stretches, or clip the outliers."
        )
    yield from sigma_doubts(sigma, noise_sd)


def sigma_doubts(sigma: float | None, noise_sd: float) -> Iterator[str]:
    if sigma is not None and abs(noise_sd / sigma - 1) > 0.1:
        yield f"sigma was fixed at {sigma:.3g}, but the fit leaves noise of {noise_sd:.3g}."
