"""Times onepath and its peers: ``python bench/recordings_speed.py [SECTION ...]``."""

import os
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import cases
import onepath as op
import peers
import physiology
import variety
from cases import row
from timing import in_fresh_processes, seconds, timed, with_memory


def _fits():
    record, clamp = physiology.Ecg(), physiology.PatchClamp()
    both = np.array([record.lead, physiology.Ecg(1).lead])
    return {
        "record 100": (record.lead, 128, {}),
        "record 100, noise of 1 R peak": (record.noisy(1, 0), 128, {}),
        "record 100, both leads": (both, 128, {"channel_axis": 0}),
        "record 119, two classes": (physiology.EctopicEcg().lead, 200, {"classes": 2}),
        "patch clamp": (clamp.sweeps, 400, {"valid": clamp.valid}),
    }


def _fit(name):
    data, size, options = _fits()[name]
    flat = np.ravel(data).astype(float)
    baseline = seconds(partial(np.correlate, flat, flat[:size]))
    fit, one, grown = with_memory(partial(op.recover, data, size, threads=1, **options))
    _, two = timed(op.recover, data, size, threads=2, **options)
    _, located = timed(fit.locate, data, valid=options.get("valid"), threads=1)
    cells = (f"{value:.3g}" for value in (one, one / baseline, one / two, located, grown))
    return f"| {name} | {' | '.join(cells)} |"


def fits(_):
    row("fit; seconds; time / np.correlate; speed-up on two; seconds to locate; more MB")
    in_fresh_processes(_fit, _fits())


def beats(_):
    record = physiology.Ecg()

    def ours(data):
        return op.recover(data, 128, threads=1).locate(data, threads=1).centres

    row("detector; false + missed: clean; noise of 0.5 R peak, 3 seeds; seconds")
    for name, detect in {"onepath": ours, **peers.beat_detectors(record.RATE)}.items():
        millivolts = (
            (record.noisy(*case) - 1024) / 200 for case in ((0, 0), (0.5, 0), (0.5, 1), (0.5, 2))
        )
        found, taken = zip(*(timed(detect, data) for data in millivolts), strict=True)
        # A detector may lag the R peak, which a user could correct.
        lag = int(
            np.median(
                np.asarray(found[0])[physiology.nearest(np.asarray(found[0]), record.beats)]
                - record.beats
            )
        )
        clean, *noisy = (record.mistakes(np.asarray(each) - lag) for each in found)
        row(name, clean, noisy, np.median(taken))


def _contests():
    """The data, the size, the number of copies, and the error of a waveform of any scale."""
    for size, smooth, length in ((10, False, 2**20), (64, True, 2**19)):
        for sigma in (0.1, 1, 2, 3):
            truth, simulation = cases.recording(
                0, size=size, smooth=smooth, length=length, sigma=sigma, coverage=0.345
            )
            error = partial(variety.unscaled_error, truth=truth)
            yield (
                f"L = {size}, σ = {sigma}",
                simulation.data,
                size,
                len(simulation.positions),
                error,
            )
    if not cases.DATA.exists():
        return
    record, ectopic, clamp = physiology.Ecg(), physiology.EctopicEcg(), physiology.PatchClamp()
    for level in (0, 0.5, 1.5):
        error = partial(physiology.unscaled_error, reference=record.mean_beat)
        yield f"record 100, {level} R", record.noisy(level, 0), 128, len(record.beats), error
    error = partial(physiology.unscaled_error, reference=ectopic.mean_beats[0])
    yield (
        "record 119, normal beat",
        ectopic.lead.astype(float),
        200,
        np.sum(ectopic.labels == 0),
        error,
    )
    joined = np.concatenate([sweep[9000:] for sweep in clamp.sweeps], dtype=float)
    error = partial(physiology.unscaled_error, reference=clamp.mean_event)
    yield "patch clamp", joined, 400, sum(map(len, clamp.events)), error


def waveforms(_):
    tools = {
        "onepath": lambda data, size, _: op.recover(data, size, threads=1).signal,
        "pick and average": peers.pick_and_average,
        "STUMPY": peers.stumpy_motif,
        "alphacsc": peers.alphacsc_atoms,
    }
    for tool in tools.values():  # compiles them
        tool(cases.recording(0, length=4096)[1].data, 10, 100)
    row("recording", *tools)
    for name, data, size, copies, error in _contests():
        results = [
            timed(tool, data, size, copies, clock=time.process_time) for tool in tools.values()
        ]
        scored = ((np.atleast_2d(found), taken) for found, taken in results)
        row(
            name,
            *(
                f"{min(map(error, found)):.3f} in {taken / len(found):.2g} s"
                for found, taken in scored
            ),
        )


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        cases.run_sections([*[fits, beats] * cases.DATA.exists(), waveforms])
