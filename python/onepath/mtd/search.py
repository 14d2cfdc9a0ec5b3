"""The course of a fit: search on half of the data, test on the other half, finish on all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.ascent import Ascent
from onepath.mtd.information import block_scores
from onepath.mtd.model import Known
from onepath.mtd.objective import Estimate, Problem
from onepath.mtd.orders import with_lowest_order, with_needed_order
from onepath.mtd.passes import Passes
from onepath.mtd.prior import Prior
from onepath.mtd.progress import Progress
from onepath.mtd.shifts import with_best_shift
from onepath.mtd.starts import from_template, starts
from onepath.mtd.verdict import CONCLUSIVE, Verdict, judge

_GROWTH = 8
#: The race between starts: how many go into each heat, and the passes that each gets there.
HEATS = ((None, 8), (3, 12), (2, 24))


@dataclass(frozen=True)
class Outcome:
    estimate: Estimate
    verdict: Verdict
    converged: bool
    tested: Floats  #: the signal as it was when the verdict was made


@dataclass(frozen=True, eq=False)
class Search:
    whole: Passes
    size: int
    known: Known
    sigma: float | None
    choose_order: bool
    template: Floats | None
    rng: np.random.Generator
    progress: Progress

    def run(self) -> Outcome:
        estimate, verdict, searched = self._find()
        tested = estimate.model.signal
        budget = 200 if verdict.detected else 30
        for level, passes in enumerate(self._growing_parts(searched)):
            self.progress.begin("refining", up_to=0.95)
            estimate = Problem(passes, self.known).at(estimate.model, estimate.prior)
            if level == 0:
                estimate = self._settle_choices(estimate, shift=verdict.detected)
            elif self.choose_order:
                estimate = with_needed_order(estimate)
            estimate = Ascent(estimate).run(passes=budget, tolerance=0.1)

        # Samples that were held back for a longer noise memory can now be used.
        passes = self.whole.with_memory(estimate.model.noise.order)
        estimate = Problem(passes, self.known).at(estimate.model, estimate.prior)
        estimate = estimate.with_learned_prior(block_scores(estimate, rows=128), local=True)
        ascent = Ascent(estimate, learn=False)
        estimate = ascent.run(passes=budget, tolerance=0.005)
        if self.sigma is not None:
            ascent = Ascent(_with_noise_sd(estimate, self.sigma), learn=False)
            estimate = ascent.run(passes=budget, tolerance=0.005)
        return Outcome(estimate, verdict, ascent.settled, tested)

    def _find(self) -> tuple[Estimate, Verdict, int]:
        """The best estimate from as little data as gives a clear verdict, and how much that was."""
        half = self.whole.recording.samples // 2
        best, verdict = None, Verdict()
        for samples in growing(max(1 << 16, 512 * self.size), half):
            self.progress.begin("searching", up_to=0.5)
            training, held_out = self._part(samples, 0), self._part(samples, 1)
            if training.observed < max(4 * self.size, 20 * training.memory):
                continue
            best = self._race(Problem(training, self.known), best)
            verdict = judge(training, held_out.recording, best.model, self.rng)
            if verdict.pvalue < CONCLUSIVE:
                break
        if best is None:
            best = self._race(Problem(self.whole, self.known), None)
        return best, verdict, samples

    def _race(self, problem: Problem, earlier: Estimate | None) -> Estimate:
        passes = problem.passes
        if self.template is None:
            models = list(starts(passes, self.size, self.rng))
        else:
            models = [from_template(passes, self.template, 0.1, white=w) for w in (True, False)]
        runners = [Ascent(problem.at(model, Prior.vague(self.size))) for model in models]
        if earlier is not None:
            runners.append(Ascent(problem.at(earlier.model, earlier.prior)))
        for places, budget in HEATS:
            runners = sorted(
                runners[:places], key=lambda r: -r.run(passes=budget, tolerance=0.3).merit
            )
        if self.template is not None:
            return runners[0].estimate
        return with_best_shift(runners[0].estimate, passes=18, tolerance=0.3)

    def _settle_choices(self, estimate: Estimate, *, shift: bool) -> Estimate:
        """Settle what is discrete: the noise order and the window's place."""
        estimate = Ascent(estimate).run(passes=40, tolerance=0.2)
        if self.choose_order:
            estimate = with_lowest_order(estimate, passes=40, tolerance=0.2)
        if shift and self.template is None:
            estimate = with_best_shift(estimate, passes=40, tolerance=0.2)
        return estimate

    def _growing_parts(self, searched: int) -> Iterator[Passes]:
        total = self.whole.recording.samples
        for samples in growing(max(2 * _GROWTH * searched, 1 << 20), total):
            yield self.whole if samples == total else self._part(samples, 0)

    def _part(self, samples: int, parity: int) -> Passes:
        """This many samples, from the even or the odd blocks along the whole recording."""
        recording = self.whole.recording
        count = int(np.clip(samples // max(64 * self.size, 4096), 2, 16))
        begins = [(2 * i + parity) * recording.samples // (2 * count) for i in range(count)]
        spans = ((begin, begin + samples // count) for begin in begins)
        return self.whole.over(recording.select(spans))


def _with_noise_sd(estimate: Estimate, sd: float) -> Estimate:
    """Fix the noise at the colour that was found, and at the given level."""
    noise, problem = estimate.model.noise, estimate.problem
    sigma = sd * noise.sigma / estimate.noise_sd if noise.order else sd
    fixed = replace(noise, sigma=max(sigma, problem.passes.noise_floor))
    problem = replace(problem, known=replace(problem.known, noise=fixed))
    return problem.at(estimate.model, estimate.prior)


def growing(first: int, last: int) -> Iterator[int]:
    while 2 * first <= last:
        yield first
        first *= _GROWTH
    yield last
