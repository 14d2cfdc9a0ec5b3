"""The likelihood fit of traces: from checked arguments to a search, and on to its result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onepath._arguments import Floats
from onepath._traces import Trace
from onepath.mtd.model import Known
from onepath.mtd.options import Options
from onepath.mtd.orders import affordable_order, highest_order
from onepath.mtd.passes import Passes
from onepath.mtd.preparation import Channel, Cleaning, UnusableChannelError, prepared, usable_part
from onepath.mtd.progress import Progress
from onepath.mtd.report import report
from onepath.mtd.result import Recovery
from onepath.mtd.search import Outcome, Search
from onepath.mtd.sizes import FAR_TOO_SHORT, has_broad_bumps

#: Each step of a fit solves a dense system with an unknown for each value of the signal.
MAX_VALUES, MAX_CHANNELS = 4096, 64
#: Stricter than the verdict, since a second size is a second test.
_SURELY_DETECTED = 1e-4


def recover_waveform(
    channels: Sequence[list[Trace]],
    options: Options,
    template: Floats | None,
    rng: np.random.Generator,
    progress: Progress,
    threads: int,
) -> Recovery:
    """`channels` has the traces of each, and `template` is (classes, channels, size)."""
    (size,), order = options.shape, options.noise_order
    _check_limits(size, len(channels), options.classes)

    def attempt(size: int, cleaning: Cleaning) -> tuple[Outcome, list[int]]:
        gap = size + (highest_order(size) if order is None else order)
        usable = _usable(channels, gap, size, cleaning, threads)
        start = None if template is None else template[:, list(usable)]
        search = _search(
            list(usable.values()), replace(options, size=size), start, rng, progress, threads
        )
        return search.run(), list(usable)

    cleaning = Cleaning.of(options)
    outcome, used = attempt(size, cleaning)
    if not outcome.verdict.detected and any(channel.may_be_copies for channel in outcome.channels):
        cleaning = replace(cleaning, artefacts=False)
        outcome, used = attempt(size, cleaning)
    longer = min(3 * size, MAX_VALUES // (len(channels) * options.classes))
    if (
        template is None
        and options.activity is None
        and longer > size
        and _is_far_too_short(outcome, rng)
    ):
        whole, _ = attempt(longer, cleaning)
        gain = whole.estimate.gain - outcome.estimate.gain
        if whole.verdict.pvalue < _SURELY_DETECTED and (gain > 0 or not outcome.verdict.detected):
            outcome = whole
    given = sum(len(trace.samples) for trace in channels[0])
    return report(outcome, options, np.isin(np.arange(len(channels)), used), given)


def _is_far_too_short(outcome: Outcome, rng: np.random.Generator) -> bool:
    """Then the waveform is fitted whole, and its central part is reported."""
    if outcome.verdict.detected:
        return outcome.overflow[0] > FAR_TOO_SHORT
    estimate = outcome.estimate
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


def _usable(
    channels: Sequence[list[Trace]], gap: int, size: int, cleaning: Cleaning, threads: int
) -> dict[int, Channel]:
    usable = {}
    for index, traces in enumerate(channels):
        try:
            usable[index] = prepared(traces, gap, size, cleaning, threads)
        except UnusableChannelError:
            if not usable and index == len(channels) - 1:
                raise
    return usable


def _search(
    channels: list[Channel],
    options: Options,
    template: Floats | None,
    rng: np.random.Generator,
    progress: Progress,
    threads: int,
) -> Search:
    passes, order = (
        Passes(usable_part(channels), 0, threads, progress.count_pass),
        options.noise_order,
    )
    memory = affordable_order(passes, *options.shape) if order is None else order
    passes = passes.with_memory(memory)
    if passes.observed < (2 * memory + 2) * len(channels):
        raise ValueError(f"too few consecutive usable samples for a noise model of order {memory}")
    (offsets, scales), baseline, sigma = passes.recording.units, options.baseline, options.sigma
    return Search(
        channels,
        passes,
        options,
        Known(None if baseline is None else (baseline - offsets) / scales, options.activity),
        sigma=None if sigma is None else sigma / scales,
        template=None if template is None else template / scales[:, None],
        rng=rng,
        progress=progress,
    )
