"""The likelihood fit of traces: from checked arguments to a search, and on to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from onepath import _core
from onepath._arguments import Floats, Path
from onepath._traces import Trace
from onepath.mtd.alignment import likeness
from onepath.mtd.artefacts import KnownCopies, cell_ranges
from onepath.mtd.checkpoints import Journal, digest
from onepath.mtd.leftovers import lively_rest
from onepath.mtd.model import Known
from onepath.mtd.objective import Estimate
from onepath.mtd.options import Options
from onepath.mtd.orders import affordable_order, highest_order
from onepath.mtd.passes import Passes
from onepath.mtd.preparation import Channel, Cleaning, UnusableChannelError, prepared, usable_part
from onepath.mtd.progress import Progress
from onepath.mtd.recording import Recording
from onepath.mtd.report import report
from onepath.mtd.result import Recovery
from onepath.mtd.search import Outcome, Search
from onepath.mtd.sizes import FAR_TOO_SHORT, has_broad_bumps

#: Each step of a fit solves a dense system with an unknown for each value of the signal.
MAX_VALUES, MAX_CHANNELS = 4096, 64
#: Stricter than the verdict, since a second size is a second test.
_SURELY_DETECTED = 1e-4
_MOST_LIKENESS = 0.85


def recover_waveform(
    channels: Sequence[list[Trace]],
    options: Options,
    template: Floats | None,
    rng: np.random.Generator,
    progress: Progress,
    threads: int,
    checkpoint: Path | None,
) -> Recovery:
    """`channels` has the traces of each, and `template` is (classes, channels, size)."""
    (size,) = options.shape
    _check_limits(size, len(channels), options.classes)
    journal = None
    if checkpoint is not None:
        journal = Journal(
            checkpoint, _identity(channels, (options, template, rng.bit_generator.state), threads)
        )
    fitter = _Fitter(
        channels,
        options,
        [Cleaning.of(options)] * len(channels),
        template,
        rng,
        progress,
        threads,
        journal,
    )
    outcome, used = fitter.fit()
    if not outcome.verdict.detected and any(
        channel.artefacts.may_be_copies for channel in outcome.channels
    ):
        fitter = replace(
            fitter, cleanings=[replace(each, artefacts=False) for each in fitter.cleanings]
        )
        outcome, used = fitter.fit()

    others = _others(fitter, outcome) if outcome.verdict.detected and template is None else None
    if outcome.verdict.detected and options.clean and options.classes == 1:
        real = others if others and _are_artefacts(outcome.plain, others.estimate) else outcome
        sparing = replace(fitter, cleanings=_sparing(real.estimate, used, fitter.cleanings))
        if real is others or _has_rare_giants(outcome, sparing):
            fitter, (outcome, used), others = sparing, sparing.fit(), None

    longer = min(3 * size, MAX_VALUES // (len(channels) * options.classes))
    movable = template is None and options.activity is None and longer > size
    if movable and _is_far_too_short(outcome, rng):
        whole, _ = replace(fitter, options=replace(options, size=longer)).fit()
        gain = whole.estimate.gain - outcome.estimate.gain
        if whole.verdict.pvalue < _SURELY_DETECTED and (gain > 0 or not outcome.verdict.detected):
            outcome, others = whole, None
    given = sum(len(trace.samples) for trace in channels[0])
    result = report(replace(outcome, others=others is not None), options, used, given)
    if journal:
        journal.write()
    return result


@dataclass(frozen=True, eq=False)
class _Fitter:
    channels: Sequence[list[Trace]]
    options: Options
    cleanings: list[Cleaning]
    template: Floats | None
    rng: np.random.Generator
    progress: Progress
    threads: int
    journal: Journal | None

    def fit(self) -> tuple[Outcome, NDArray[np.bool_]]:
        """The outcome, and which channels it has."""
        options, order, usable = self.options, self.options.noise_order, self.usable()
        channels = list(usable.values())
        passes = Passes(
            usable_part(channels), 0, self.threads, self.progress.count_pass, self.journal
        )
        memory = affordable_order(passes, *options.shape) if order is None else order
        passes = passes.with_memory(memory)
        if passes.observed < (2 * memory + 2) * len(channels):
            raise ValueError(
                f"too few consecutive usable samples for a noise model of order {memory}"
            )
        (offsets, scales), baseline, sigma = passes.recording.units, options.baseline, options.sigma
        search = Search(
            channels,
            passes,
            options,
            Known(None if baseline is None else (baseline - offsets) / scales, options.activity),
            sigma=None if sigma is None else sigma / scales,
            template=None
            if self.template is None
            else self.template[:, list(usable)] / scales[:, None],
            rng=self.rng,
            progress=self.progress,
        )
        return search.run(), np.isin(np.arange(len(self.channels)), list(usable))

    def usable(self) -> dict[int, Channel]:
        """Without the channels that are dead for most of the time that others are alive."""
        (size,), order, usable = self.options.shape, self.options.noise_order, {}
        gap = size + (highest_order(size) if order is None else order)
        for index, (traces, cleaning) in enumerate(zip(self.channels, self.cleanings, strict=True)):
            try:
                usable[index] = prepared(traces, gap, size, cleaning, self.threads)
            except UnusableChannelError:
                if not usable and index == len(self.channels) - 1:
                    raise
        alive = {index: channel.background.weights.sum() for index, channel in usable.items()}
        return {index: usable[index] for index in usable if 2 * alive[index] >= max(alive.values())}


def _identity(channels: Sequence[list[Trace]], settings: tuple[object, ...], threads: int) -> str:
    recordings = [Recording(tuple(traces)) for traces in channels]
    scans = (cell_ranges(recording, 1 << 14, threads) for recording in recordings)
    # The scans do not see the order within a cell.
    samples = (
        trace.thinned(recordings[0].samples >> 12 | 1) for traces in channels for trace in traces
    )
    return digest(chain(settings, [_core.version, recordings[0].lengths], scans, samples))


def _others(fitter: _Fitter, outcome: Outcome) -> Outcome | None:
    """A plain fit to what lies between the copies, if that holds another waveform.

    Varying amplitudes could pass it off as small copies, so the fit without them is asked.
    """
    first = outcome.estimate if fitter.options.classes > 1 else outcome.plain
    if (rest := lively_rest(first)) is None:
        return None
    _, scales = outcome.estimate.problem.passes.recording.units
    options = replace(
        fitter.options,
        classes=1,
        gaps="geometric",
        amplitudes="fixed",
        baseline=None,
        activity=None,
        sigma=None,
    )
    channels = [[Trace(row)] for row in rest * scales[:, None]]
    found, used = replace(
        fitter, channels=channels, options=options, cleanings=[Cleaning.of(options)] * len(rest)
    ).fit()
    if found.verdict.pvalue >= _SURELY_DETECTED or not used.all():
        return None
    (shape,) = found.estimate.model.signal / found.estimate.noise_sd[:, None]
    known = first.model.signal / first.noise_sd[:, None]
    return found if all(likeness(shape, each) < _MOST_LIKENESS for each in known) else None


def _are_artefacts(first: Estimate, others: Estimate) -> bool:
    """Whether the first copies are far larger and far rarer than the others."""
    rates = [each.sums.copies / each.sums.length for each in (first, others)]
    return bool(4 * rates[0] < rates[1] and (_peaks(first) > 3 * _peaks(others)).any())


def _has_rare_giants(outcome: Outcome, sparing: _Fitter) -> bool:
    """Whether excursions that were spared for being alike are few, and unlike the waveform."""
    if not any(channel.artefacts.may_be_more for channel in outcome.channels):
        return False
    before, after = (
        np.count_nonzero(np.diff(np.any([each.artefacts.cells for each in channels], axis=0))) / 2
        for channels in (outcome.channels, sparing.usable().values())
    )
    return bool(0 < after - before < outcome.estimate.sums.copies / 4)


def _sparing(
    estimate: Estimate, used: NDArray[np.bool_], cleanings: list[Cleaning]
) -> list[Cleaning]:
    """Cleanings that take all that is far beyond the estimate's copies for artefacts."""
    cleanings = list(cleanings)
    for index, shapes, peak in zip(
        np.flatnonzero(used), estimate.model.signal.swapaxes(0, 1), _peaks(estimate), strict=True
    ):
        peak *= 1 + 4 * estimate.model.amplitudes.variation
        cleanings[index] = replace(
            cleanings[index], artefacts=True, copies=KnownCopies(shapes, peak)
        )
    return cleanings


def _peaks(estimate: Estimate) -> Floats:
    """In each channel, in the data's units."""
    _, scales = estimate.problem.passes.recording.units
    return np.asarray(
        np.abs(estimate.model.signal).max(axis=(0, 2)) * scales * estimate.model.amplitudes.mean
    )


def _is_far_too_short(outcome: Outcome, rng: np.random.Generator) -> bool:
    """Then the waveform is fitted whole, and its central part is reported."""
    estimate = outcome.estimate
    # The verdict can see the bumps through a signal that has all but faded away.
    if outcome.verdict.detected and estimate.gain > 2 * estimate.prior.freedom + 1:
        return outcome.overflow[0] > FAR_TOO_SHORT
    coloured = estimate.model.noise.order > 0 and not outcome.verdict.too_little
    return coloured and has_broad_bumps(estimate.problem.passes, estimate.model.size, rng)


def _check_limits(size: int, channels: int, classes: int) -> None:
    if channels > MAX_CHANNELS:
        raise ValueError(
            f"there are {channels} channels, past the limit of {MAX_CHANNELS}; "
            "is channel_axis the axis of time?"
        )
    if (values := size * channels * classes) > MAX_VALUES:
        what = "size" + " × channels" * (channels > 1) + " × classes" * (classes > 1)
        raise ValueError(f"{what} is {values}, past the limit of {MAX_VALUES}; downsample the data")
