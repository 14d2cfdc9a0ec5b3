"""Real recordings. These are skipped where the data is absent."""

import numpy as np
import pytest

import onepath as op
import physiology

pytestmark = pytest.mark.usefixtures("ecg")


@pytest.mark.parametrize(("level", "bound"), [(0, 0.08), (1, 0.10), (1.5, 0.20)])
def test_the_heartbeat(ecg, level, bound):
    fits = [op.recover(ecg.noisy(level, seed), 128) for seed in range(5 if level else 1)]
    assert np.median([ecg.error(fit.signal) for fit in fits]) < bound
    assert sum(fit.detected for fit in fits) >= len(fits) - (level > 1)


@pytest.mark.parametrize("seconds", [30, 60, 180])
def test_a_short_clean_ecg_is_detected(ecg, seconds):
    for begin in range(0, 500_000, 100_000):
        assert op.recover(ecg.lead[begin : begin + 360 * seconds], 128).detected


@pytest.mark.parametrize(("level", "bound"), [(0, 0.995), (0.5, 0.97)])
def test_the_heartbeats_are_located(ecg, level, bound):
    data = ecg.noisy(level, 0)
    fit = op.recover(data, 128)
    assert ecg.f1(fit.locate(data).centres) >= bound
    assert np.searchsorted(np.cumsum(fit.intervals(999)), 0.5) == pytest.approx(
        np.median(np.diff(ecg.beats)), abs=3
    )


def test_two_leads_are_better_than_either():
    leads = [physiology.Ecg(lead) for lead in (0, 1)]
    data = [lead.noisy(1, [0, index]) for index, lead in enumerate(leads)]
    together = op.recover(np.transpose(data), 128, channel_axis=1).signal
    for lead, trace, signal in zip(leads, data, together, strict=True):
        assert lead.error(signal) < lead.error(op.recover(trace, 128).signal)


def test_ectopic_beats():
    record = physiology.EctopicEcg()
    fit = op.recover(record.lead, 200, classes=2)
    assert max(record.errors(fit.signal)) < 0.15
    assert fit.shares[1] == pytest.approx(record.labels.mean(), abs=0.03)
    assert record.in_right_class(fit.locate(record.lead)) >= 0.98


@pytest.mark.parametrize("first", [0, 1])
def test_synaptic_currents_from_even_and_odd_sweeps(first):
    record = physiology.PatchClamp()
    fit = op.recover(record.sweeps[first::2], 400, valid=record.valid)
    assert fit.detected
    assert record.correlation(fit.signal) >= 0.95
    assert record.share_found(fit.locate(record.sweeps, valid=record.valid)) >= 0.9
    large = np.flatnonzero(fit.signal < fit.signal.min() / 2)
    assert large[-1] - fit.signal.argmin() > 3 * (fit.signal.argmin() - large[0])
