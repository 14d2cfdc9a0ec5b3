"""Where the copies of a recovered waveform lie."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from onepath._arguments import Floats, Integers
from onepath._traces import Trace
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise
from onepath.mtd.passes import Passes
from onepath.mtd.recording import Recording, finite_range
from onepath.mtd.residuals import complete_information, score

if TYPE_CHECKING:
    from onepath.mtd.result import Recovery

_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class Locations:
    """Copies in order of position. Each field has one entry per copy.

    Attributes
    ----------
    positions, centres
        The index in its recording of the copy's first sample, and of its largest excursion. In an
        image, the (row, column) of its first pixel, and that plus ``size // 2``.
    probability
        That a copy starts at this position, give or take the width of the waveform's features.
    amplitude
        The least-squares multiple of the waveform there; 1 is the average copy.
    recording
        The copy's index in a list of recordings, else 0.
    times
        The centres in seconds, or None if the fit was given no rate.
    angle
        In degrees, counterclockwise with row 0 at the top, or None if the fit had no rotations.
    """

    positions: Integers
    centres: Integers
    probability: Floats
    amplitude: Floats
    recording: Integers
    times: Floats | None
    angle: Floats | None = None
    label: Integers | None = None

    def __len__(self) -> int:
        return len(self.positions)


def locate_in_traces(
    fit: "Recovery", traces: list[Trace], threshold: float, threads: int
) -> Locations:
    size, order = len(fit.signal), len(fit.noise_ar)
    lowest, highest = finite_range(traces, threads)
    scale = max(highest / 2 - lowest / 2, fit.innovation_sd)
    recording = Recording(tuple(traces), size + order, fit.baseline, scale)
    model = Model(
        fit.template / scale, 0, fit.activity, Noise(fit.noise_ar, fit.innovation_sd / scale)
    )
    passes = Passes(recording, order, threads)
    if fit.options.baseline is None:
        model = _with_own_baseline(model, passes)

    parts = [
        _copies_within(passes, model, begin, threshold)
        for begin in range(0, recording.core.length, _CHUNK)
    ]
    sites, probability, amplitude = (np.concatenate(field) for field in zip(*parts, strict=True))
    index = np.searchsorted(recording.starts, sites, "right") - 1
    positions = sites - recording.starts[index]
    inside = (index >= 0) & (positions + size <= recording.lengths[index])
    centres = positions[inside] + np.abs(fit.signal).argmax()
    times = None if fit.options.rate is None else centres / fit.options.rate
    return Locations(
        positions[inside], centres, probability[inside], amplitude[inside], index[inside], times
    )


def _with_own_baseline(model: Model, passes: Passes) -> Model:
    """Another recording may sit at another level: start from the likelier one, then refine it."""
    if passes.observed == 0:
        return model
    candidates = (model, replace(model, baseline=passes.mean))
    model = max(candidates, key=lambda candidate: float(passes.expect(candidate).log_likelihood))
    for _ in range(3):
        sums = passes.expect(model)
        information = complete_information(sums, model)[-1, -1] + passes.noise(0).sigma ** -2
        model = replace(
            model, baseline=model.baseline + score(sums, model)[model.size] / information
        )
    return model


def _copies_within(
    passes: Passes, model: Model, begin: int, threshold: float
) -> tuple[Integers, Floats, Floats]:
    """Sites, probabilities and amplitudes of the copies that start in one chunk of the axis."""
    recording, whitened = passes.recording, model.whitened_signal
    first = begin - 2 * model.size
    end = min(begin + _CHUNK, recording.core.length) + 2 * model.size
    marginals = passes.marginals(model, first, end)
    overlaps = np.correlate(whitened, whitened, "full")[len(whitened) - 1 :]
    sites, probability = _modes(marginals, tolerance_of(overlaps, model.size), threshold)
    own = (sites + first >= begin) & (sites + first < begin + _CHUNK)
    sites, probability = sites[own], probability[own]

    samples = recording.core.read(first, end + len(whitened)) - model.baseline
    windows = model.noise.whiten(samples)[sites[:, None] + np.arange(len(whitened))]
    peak_present = ~np.isnan(samples[sites + np.abs(model.signal).argmax()])
    seen = ~np.isnan(windows) @ whitened**2
    # Where most of a copy is missing, its probability is the prior's and not the data's.
    visible = (seen > whitened @ whitened / 2) | (peak_present & (seen > 0))
    amplitude = np.nan_to_num(windows[visible]) @ whitened / seen[visible]
    return sites[visible] + first, probability[visible], amplitude


def tolerance_of(overlaps: Floats, size: int) -> int:
    """The largest shift under which a signal still resembles itself, from its products at each."""
    return max(
        min(int(np.argmax(np.append(overlaps, -1) < overlaps[0] / 4)) - 1, (size - 1) // 4), 0
    )


def _modes(
    marginals: NDArray[np.float32], tolerance: int, threshold: float
) -> tuple[Integers, Floats]:
    """The likeliest of each run of sites that have more than `threshold` within `tolerance`."""
    width = 2 * tolerance + 1
    totals = np.cumsum(np.pad(marginals, (width // 2 + 1, width // 2)), dtype=np.float64)
    nearby = totals[width:] - totals[:-width]
    above = np.flatnonzero(nearby > threshold)
    if len(above) == 0:
        return above, nearby[above]
    opens = np.diff(above, prepend=-2) > (width > 1)
    run = np.cumsum(opens)
    sites = above[np.lexsort((-marginals[above], run))[opens]]
    return sites, np.minimum(np.maximum.reduceat(nearby[above], np.flatnonzero(opens)), 1)
