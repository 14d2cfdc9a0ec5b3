"""``recover``: from the user's arguments to a search, and from its outcome to a result."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from onepath import _core
from onepath._arguments import (
    Seed,
    finite_number,
    positive_number,
    thread_count,
    waveform,
    whole_number,
)
from onepath._blas import serial_blas
from onepath._traces import Data
from onepath.mtd.model import Known
from onepath.mtd.options import Options
from onepath.mtd.orders import HIGHEST_ORDER, affordable_order
from onepath.mtd.passes import Passes
from onepath.mtd.preparation import prepare
from onepath.mtd.progress import Progress
from onepath.mtd.recording import check_size_fits, traces_of
from onepath.mtd.report import report
from onepath.mtd.result import Recovery
from onepath.mtd.search import Search

#: Each step of a fit solves a dense system of this many unknowns.
MAX_SIZE = 4096


def recover(
    data: Data,
    size: int,
    *,
    method: Literal["likelihood"] = "likelihood",
    valid: Data | None = None,
    sigma: float | None = None,
    activity: float | None = None,
    noise: Literal["auto", "white"] | int = "auto",
    baseline: float | None = None,
    start: ArrayLike | None = None,
    rate: float | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> Recovery:
    """Find a waveform that occurs many times, at unknown places, in a noisy recording.

    The waveform, the density of its copies, the baseline and the noise's level and colour are
    fitted together, by the exact likelihood. Check ``detected`` on the result: a fit returns some
    waveform from any data.

    Parameters
    ----------
    data
        A 1-D array of any real dtype, or a list of them for separate recordings. NaN and masked
        entries are left out. The data is read in place, so it may be a memory map.
    size
        The waveform's length in samples. Copies must not overlap within it.
    method
        ``"likelihood"``.
    valid
        A boolean mask of the usable samples, or a list with one for each recording.
    sigma, activity, baseline
        Values to hold fixed: the noise's standard deviation, the chance that a copy starts at a
        free sample, and the level between copies.
    noise
        ``"white"``, the order of an autoregressive model, or ``"auto"`` to choose one up to 8.
    start
        A rough waveform of length `size`, above the baseline, to refine in place of a search.
    rate
        Samples a second, for plots and event times.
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
    options = _checked_options(size, method, sigma, activity, noise, baseline, rate)
    size, threads = options.size, thread_count(threads)
    template = None if start is None else waveform("start", start)
    if template is not None and len(template) != size:
        raise ValueError(f"start must have {size} samples, but has {len(template)}")
    if template is not None and not template.any():
        raise ValueError("start must not be all zero")
    traces = traces_of(data, valid)
    check_size_fits(size, traces)
    if size > MAX_SIZE:
        raise ValueError(f"size is {size}, past the limit of {MAX_SIZE}; downsample the data")

    order = options.noise_order
    gap = size + (HIGHEST_ORDER if order is None else order)
    recording, artefacts = prepare(traces, gap, threads)
    tracker = Progress(progress)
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
        rng=np.random.default_rng(rng),
        progress=tracker,
    )
    with serial_blas():
        given = sum(len(trace.samples) for trace in traces)
        return report(search.run(), options, given=given, artefacts=artefacts)


def _checked_options(
    size: int,
    method: str,
    sigma: float | None,
    activity: float | None,
    noise: str | int,
    baseline: float | None,
    rate: float | None,
) -> Options:
    size = whole_number("size", size, least=1)
    if method != "likelihood":
        raise ValueError(f"method must be 'likelihood', not {method!r}")
    if not isinstance(noise, str):
        noise, highest = whole_number("noise", noise, least=0), min(size, _core.max_noise_order)
        if noise > highest:
            raise ValueError(f"with size {size}, the noise order can be at most {highest}")
    elif noise not in ("auto", "white"):
        raise ValueError(f"noise must be 'auto', 'white' or an order, not {noise!r}")
    return Options(
        size=size,
        method=method,
        sigma=None if sigma is None else positive_number("sigma", sigma),
        activity=None if activity is None else positive_number("activity", activity, below=1),
        noise=noise,
        baseline=None if baseline is None else finite_number("baseline", baseline),
        rate=None if rate is None else positive_number("rate", rate),
    )
