"""Locating, printing, plotting, saving and loading."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import cases
import onepath as op


@pytest.fixture(scope="module")
def clear():
    """Copies that stand out, in a recording longer than a chunk of ``locate``."""
    truth, simulation = cases.recording(3, size=12, length=1_200_000, sigma=0.2)
    return simulation, op.recover(simulation.data, 12, start=truth, rate=1000)


def test_locate_finds_each_copy(clear):
    simulation, fit = clear
    found = fit.locate(simulation.data)
    assert_array_equal(found.positions, simulation.positions)
    assert_array_equal(found.centres - found.positions, np.abs(fit.signal).argmax())
    assert_allclose(found.times, found.centres / 1000)
    windows = simulation.data[found.positions[:, None] + np.arange(12)] - fit.baseline
    assert_allclose(found.amplitude, windows @ fit.signal / (fit.signal @ fit.signal), atol=1e-3)


def test_locate_in_other_recordings_at_another_level(clear):
    simulation, fit = clear
    found = fit.locate([simulation.data[:3000] + 50, simulation.data[3000:6000] + 50])
    expected = [p for p in simulation.positions if p < 6000 and p % 3000 <= 3000 - 12]
    assert_array_equal(found.positions + 3000 * found.recording, expected)


def test_locate_finds_nothing_where_nothing_is(clear):
    simulation, fit = clear
    assert len(fit.locate(np.zeros(500))) == 0
    positions = fit.locate(simulation.data[:4000], valid=np.arange(4000) < 2000).positions
    assert 0 < positions.max() < 2000


def test_probabilities_are_calibrated():
    truth, simulation = cases.recording(4, length=2**18)
    found = op.recover(simulation.data, 10, start=truth).locate(simulation.data, threshold=0.2)
    right = np.isin(found.positions, simulation.positions)
    for low in (0.2, 0.5, 0.8):
        band = (found.probability > low) & (found.probability <= low + 0.3)
        assert right[band].mean() == pytest.approx(found.probability[band].mean(), abs=0.05)


def test_repr_and_plot(clear):
    _, fit = clear
    assert repr(fit).startswith("Waveform of 12 samples: detected")
    ax = fit.plot()
    assert_array_equal(ax.lines[-1].get_xydata(), np.c_[np.arange(12), fit.signal])
    assert ax.get_xlabel() == "time (ms)"
    pyplot.close(ax.figure)


def test_a_saved_result_loads_whole(clear, tmp_path):
    _, fit = clear
    fit = dataclasses.replace(fit, warnings=("Ünusual.",))
    fit.save(tmp_path / "fit")
    np.testing.assert_equal(dataclasses.asdict(op.load(tmp_path / "fit")), dataclasses.asdict(fit))
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]


def test_format_1_keeps_opening():
    fit = op.load(Path(__file__).with_name("saved") / "recovery-1.npz")
    assert (fit.detected, fit.samples, fit.options.rate) == (True, 50_000, 100)
    assert_allclose(fit.signal, [2, -1, 1, 3], atol=0.05)
    assert_array_equal(fit.locate([0, 0, 0, 2, -1, 1, 3, 0, 0]).positions, [3])


def test_a_failed_save_leaves_the_old_file(clear, tmp_path, monkeypatch):
    def full_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "fit.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match=r"No space left.*fit\.npz"):
        clear[1].save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_other_files_are_refused(clear, tmp_path):
    path = tmp_path / "fit.npz"
    clear[1].save(path)
    whole, entries = path.read_bytes(), dict(np.load(path))
    for changes, message in [
        ({"format_version": 99}, "newer onepath"),
        ({"signal": np.zeros(3)}, "damaged"),
        ({"json": "{}"}, "damaged"),
        ({"signal": np.array([{}])}, "cannot be read"),
    ]:
        np.savez(path, **entries | changes)
        with pytest.raises(ValueError, match=message):
            op.load(path)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="cannot be read"):
        op.load(path)
    np.savez(path, data=[1])
    with pytest.raises(ValueError, match="not a result"):
        op.load(path)
