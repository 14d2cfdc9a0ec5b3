"""``recover``: from the user's arguments to a search, and from its outcome to a result."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from onepath._arguments import (
    Floats,
    Path,
    Seed,
    Size,
    motif,
    shape_tuple,
    spelled,
    thread_count,
)
from onepath._blas import serial_blas
from onepath._traces import Data
from onepath.mtd.data_moments import moments_of
from onepath.mtd.images.recovery import recover_image
from onepath.mtd.moment_recovery import check_fit_is_affordable, recover_from_moments
from onepath.mtd.options import Options, checked_options
from onepath.mtd.progress import Progress
from onepath.mtd.recording import channels_of, check_size_fits, traces_of
from onepath.mtd.result import Recovery
from onepath.mtd.shift_moments import Autocorrelations
from onepath.mtd.tensors import MomentSource
from onepath.mtd.waveforms import recover_waveform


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
    channel_axis: int | None = None,
    gaps: Literal["auto", "learned", "geometric"] = "auto",
    amplitudes: Literal["auto", "learned", "fixed"] = "auto",
    clean: bool = True,
    rotations: bool | int = False,
    rate: float | None = None,
    pixel_size: float | None = None,
    units: str | Sequence[str] | None = None,
    checkpoint: Path | None = None,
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
        and masked entries are left out. It is read in place, so it may be a memory map, an
        HDF5, Zarr or Dask array, or the paths of files. Or
        moments, from ``mtd.autocorrelations``, ``mtd.moments`` or ``mtd.population_moments``.
    size
        The waveform's length, or the image's (rows, columns). Moments know theirs. In a trace,
        ends that turn out to be empty are dropped.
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
    classes
        The most shapes to look for. The result has fewer if the data holds fewer.
    channel_axis
        For traces that are 2-D arrays: the axis of channels that share the copies' positions.
    gaps, amplitudes
        For traces: whether to learn their law. ``"auto"`` does where held-out data prefers that.
    clean
        For traces: whether to take out drift, hum, artefacts and clipping.
    rotations
        For images: whether each copy has its own angle, or the number of angles to try.
    rate, pixel_size, units
        Samples a second, a pixel's side in ångströms, and the data's unit or one for each channel:
        for plots, event times and files.
    checkpoint
        For the likelihood of traces: a file in which a long fit keeps its progress. If it is there,
        the fit resumes, and gives the result that it would have given.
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
        method=method,
        order=order,
        sigma=sigma,
        activity=activity,
        noise=noise,
        baseline=baseline,
        rotations=rotations,
        rate=rate,
        pixel_size=pixel_size,
        classes=classes,
        channel_axis=channel_axis,
        gaps=gaps,
        amplitudes=amplitudes,
        clean=clean,
        units=units,
    )
    threads, generator = thread_count(threads), np.random.default_rng(rng)
    tracker, image = Progress(progress), len(extents) == 2
    if checkpoint is not None and (image or method != "likelihood"):
        raise ValueError(
            "checkpoint is for traces with method='likelihood'; moments can be saved as they grow"
        )
    if checkpoint is not None and rng is None:
        raise ValueError("a checkpoint needs a seed to resume from, so rng must not be None")
    if method != "likelihood":
        check_fit_is_affordable(extents)
    channels = []
    if isinstance(data, MomentSource):
        _check_source(data, extents, options, valid)
    else:
        channels = (
            [traces_of(data, valid, 2)] if image else channels_of(data, valid, options.channel_axis)
        )
        check_size_fits(extents, channels[0])
    count = max(len(channels), 1)
    if isinstance(options.units, tuple) and len(options.units) != count:
        raise ValueError(f"units has {len(options.units)} entries for {count} channel(s)")
    template = None if start is None else _checked_start(start, options, count)

    with serial_blas():
        if method == "likelihood" and image:
            return recover_image(channels[0], options, template, generator, tracker, threads)
        if method == "likelihood":
            return recover_waveform(
                channels, options, template, generator, tracker, threads, checkpoint
            )
        traces = channels[0] if channels else []
        template = None if template is None else template.reshape(extents)
        source = source or moments_of(traces, options, threads)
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


def _checked_start(start: ArrayLike, options: Options, channels: int) -> Floats:
    """As (classes, channels, *size), with an axis for channels in traces only."""
    values = np.asarray(start)
    each = (*[channels] * (options.channel_axis is not None), *options.shape)
    stacked = (
        options.classes > 1 and values.shape[1:] == each and 1 <= len(values) <= options.classes
    )
    if values.shape != each and not stacked:
        raise ValueError(
            f"start must have {spelled(each)} samples, but has {spelled(values.shape)}"
        )
    rows = motif("start", values.reshape(-1, math.prod(each)))
    if not rows.any(axis=1).all():
        raise ValueError("start must not be all zero")
    return rows.reshape(-1, *[channels] * (len(options.shape) == 1), *options.shape)
