"""``recover``: from the user's arguments to a search, and from its outcome to a result."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from onepath._arguments import (
    Floats,
    Seed,
    Size,
    motif,
    shape_tuple,
    spelled,
    thread_count,
)
from onepath._blas import serial_blas
from onepath._traces import Data, Trace
from onepath.mtd.data_moments import moments_of
from onepath.mtd.images.recovery import recover_image
from onepath.mtd.model import Known
from onepath.mtd.moment_recovery import check_fit_is_affordable, recover_from_moments
from onepath.mtd.options import Options, checked_options
from onepath.mtd.orders import HIGHEST_ORDER, affordable_order
from onepath.mtd.passes import Passes
from onepath.mtd.preparation import prepare
from onepath.mtd.progress import Progress
from onepath.mtd.recording import check_size_fits, traces_of
from onepath.mtd.report import report
from onepath.mtd.result import Recovery
from onepath.mtd.search import Search
from onepath.mtd.shift_moments import Autocorrelations
from onepath.mtd.tensors import MomentSource

#: Each step of a fit solves a dense system of this many unknowns.
MAX_SIZE = 4096


def recover(
    data: Data | MomentSource,
    size: int | Size | None = None,
    *,
    method: Literal["likelihood", "moments", "patch-moments"] | None = None,
    order: int = 3,
    valid: Data | None = None,
    sigma: float | None = None,
    activity: float | None = None,
    noise: Literal["auto", "white"] | int = "auto",
    baseline: float | None = None,
    start: ArrayLike | None = None,
    classes: int = 1,
    rotations: bool | int = False,
    rate: float | None = None,
    pixel_size: float | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> Recovery:
    """Find a waveform or an image that occurs many times, at unknown places, in a noisy recording.

    The waveform, the density of its copies, the baseline and the noise's level and colour are
    fitted together, by default by maximum likelihood. Check ``detected`` on the result: a fit
    returns some waveform from any data.

    Parameters
    ----------
    data
        A trace or an image of any real dtype, or a list of separate ones, or a stack of images. NaN
        and masked entries are left out. The data is read in place, so it may be a memory map. Or
        moments, from ``mtd.autocorrelations``, ``mtd.moments`` or ``mtd.population_moments``.
    size
        The waveform's length, or the image's (rows, columns). Copies must not overlap within it.
        Moments know theirs.
    method
        ``"likelihood"``, the default for data and the most accurate; ``"moments"``, from the
        autocorrelations of one pass; or ``"patch-moments"``, the paper's (42).
    order
        For ``"patch-moments"``: 3, or 2 to match the second moment alone.
    valid
        A boolean mask of the usable samples, or a list with one for each recording.
    sigma, activity, baseline
        Values to hold fixed: the noise's standard deviation, the chance that a copy starts at a
        free sample, and the level between copies.
    noise
        ``"white"``, the order of an autoregressive model, or ``"auto"`` to choose one: up to
        8 for traces, and 3 for images.
    start
        A rough signal of this `size`, above the baseline, to refine in place of a search.
    rotations
        For images: whether each copy has its own angle, or the number of angles to try.
    rate, pixel_size
        Samples a second, or a pixel's side in ångströms, for plots, event times and files.
    rng
        A seed or a generator. With the default, the same input gives the same answer.
    threads
        Default: the cores available. The result does not depend on it.
    progress
        Called after each pass, with the name of the stage and a guess at the share done.

    Examples
    --------
    >>> import onepath as op
    >>> data = op.mtd.simulate([2, -1, 1, 3], 200_000, activity=0.05, sigma=1, rng=1).data
    >>> fit = op.recover(data, size=4)
    >>> fit.detected, fit.signal.round(1)
    (True, array([ 2., -1.,  1.,  3.]))
    """
    source = data if isinstance(data, MomentSource) else None
    if source is None and size is None:
        raise TypeError("size is needed: the waveform's length, or the image's (rows, columns)")
    extents = source.size if source and size is None else shape_tuple("size", size)
    if method is None:
        by_shifts = isinstance(source, Autocorrelations)
        method = "likelihood" if source is None else "moments" if by_shifts else "patch-moments"
    options = checked_options(
        extents,
        method,
        order,
        sigma,
        activity,
        noise,
        baseline,
        rotations,
        rate,
        pixel_size,
        classes,
    )
    threads, generator = thread_count(threads), np.random.default_rng(rng)
    tracker = Progress(progress)
    template = None if start is None else motif("start", start)
    if template is not None and template.shape != extents:
        raise ValueError(
            f"start must have {spelled(extents)} samples, but has {spelled(template.shape)}"
        )
    if template is not None and not template.any():
        raise ValueError("start must not be all zero")

    if method != "likelihood":
        check_fit_is_affordable(extents)
    if isinstance(data, MomentSource):
        _check_source(data, extents, options, valid)
        with serial_blas():
            return recover_from_moments(data, options, template, generator, tracker)
    traces = traces_of(data, valid, len(extents))
    check_size_fits(extents, traces)
    with serial_blas():
        if method == "likelihood":
            by_likelihood = _recover_waveform if len(extents) == 1 else recover_image
            return by_likelihood(traces, options, template, generator, tracker, threads)
        source = moments_of(traces, options, threads)
        return recover_from_moments(source, options, template, generator, tracker, traces=traces)


def _check_source(source: MomentSource, size: Size, options: Options, valid: object) -> None:
    if options.method == "likelihood":
        raise ValueError("method='likelihood' needs the data itself, not its moments")
    if valid is not None:
        raise ValueError("valid is for data; give it where the moments are taken")
    if size != source.size:
        raise ValueError(f"size is {spelled(size)}, but the moments have {spelled(source.size)}")
    if source.order < options.order:
        raise ValueError(
            f"the fit needs order {options.order}, but the moments stop at {source.order}"
        )


def _recover_waveform(
    traces: list[Trace],
    options: Options,
    template: Floats | None,
    rng: np.random.Generator,
    tracker: Progress,
    threads: int,
) -> Recovery:
    (size,) = options.shape
    if size > MAX_SIZE:
        raise ValueError(f"size is {size}, past the limit of {MAX_SIZE}; downsample the data")
    order = options.noise_order
    gap = size + (HIGHEST_ORDER if order is None else order)
    recording, artefacts = prepare(traces, gap, threads)
    passes = Passes(recording, 0, threads, tracker.count_pass)
    memory = affordable_order(passes, size) if order is None else order
    passes = passes.with_memory(memory)
    if passes.observed < 2 * memory + 2:
        raise ValueError(f"too few consecutive usable samples for a noise model of order {memory}")

    offset, scale = recording.offset, recording.scale
    baseline, sigma = options.baseline, options.sigma
    search = Search(
        passes,
        size,
        Known(None if baseline is None else (baseline - offset) / scale, options.activity),
        sigma=None if sigma is None else sigma / scale,
        choose_order=order is None,
        template=None if template is None else template / scale,
        rng=rng,
        progress=tracker,
    )
    given = sum(len(trace.samples) for trace in traces)
    return report(search.run(), options, given=given, artefacts=artefacts)
