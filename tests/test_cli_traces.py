"""``onepath recover`` on sweeps and channels, with times, units, events and denoised output."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

import cases
import onepath as op
from lab_files import abf1, lead, wfdb_record
from onepath.cli import main, spans

SHAPE = np.array([2.0, 6, -9, -4, -1])
STARTS = np.cumsum(np.random.default_rng(1).integers(10, 50, 150))


def sweep(seed, shapes=(SHAPE,)):
    """6,000 samples, with the shapes in turn at STARTS."""
    values = np.random.default_rng(seed).normal(0, 0.5, 6000)
    for n, start in enumerate(STARTS):
        values[start : start + 5] += shapes[n % len(shapes)]
    return values


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = np.rint(10 * np.r_[sweep(0), sweep(1)])
    abf1("cell.abf", counts, [("Im", "pA")], sweeps=2)
    abf1("nano.abf", counts, [("Im", "nA")])
    abf1("other.abf", counts, [("Vm", "pA")])
    abf1("slow.abf", counts, [("Im", "pA")], rate=5000)
    wfdb_record("ecg", 200 * np.c_[sweep(2, [SHAPE / 2]), sweep(3)], [lead("I"), lead("II")])
    np.save("bare.npy", sweep(4))


def run(line):
    return CliRunner().invoke(main, f"recover {line}", catch_exceptions=False)


def fitted(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def table(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return {name: [row[c] for row in rows] for c, name in enumerate(header)}


@pytest.mark.parametrize(
    "text", ["350ms", "0.35s", ".35 s", "0,35s", "350MS", "350000us", "3.5e5µs", "350000 μs"]
)
def test_times_as_they_are_typed(text):
    assert spans.samples(spans.size(text), 360, "--size") == 126


def test_ranges_as_they_are_typed():
    ranges = map(spans.sample_range, [":2", "4ms : 6ms", "0:1ms", "9:"])
    long, short = spans.masks_without(list(ranges), [11, 5], 1000)
    assert (np.flatnonzero(long).tolist(), short.tolist()) == ([2, 3, 6, 7, 8], long[:5].tolist())


def test_a_time_and_a_range_without_units():
    np.float32(sweep(0)).tofile("a.bin")
    fit = fitted("a.bin a.bin --dtype float32 --rate 1000 --size 5ms --exclude 5s: --exclude :7")
    assert (fit["options"]["size"], fit["samples"]) == (5, 2 * 4993)
    assert_allclose(fit["signal"], SHAPE, atol=0.2)


def test_rate_and_units_reach_the_plot():
    fit = fitted("cell.abf --size 500us --exclude 500ms: --plot fit.svg")
    assert (fit["options"]["rate"], fit["samples"]) == (10_000, 10_000)
    assert_allclose(fit["signal"], SHAPE, atol=0.2)
    assert all(label in Path("fit.svg").read_text() for label in ("time (ms)", "pA"))


def test_events():
    Path("cell.abf").rename("=cell.abf")
    fitted(f"=cell.abf --size 5 --exclude :{STARTS[10] - 2} --events events.csv")
    events, kept = table("events.csv"), np.tile(STARTS[10:], 2)
    assert ",".join(events) == (
        "file,sweep,position,centre,time (s),probability,amplitude,peak (pA),class"
    )
    assert (set(events["file"]), set(events["class"])) == ({"'=cell.abf"}, {"0"})
    assert events["sweep"] == ["0"] * 140 + ["1"] * 140
    assert_array_equal(np.int64(events["position"]), kept)
    assert_allclose(np.float64(events["time (s)"]), (kept + 2) / 10_000)
    assert_allclose(np.float64(events["peak (pA)"]), -9, atol=2)


def test_events_of_two_classes_with_no_rate():
    np.save("two.npy", sweep(0, [SHAPE, np.array([8, 3, 3, 5, 7])]))
    assert np.shape(fitted("two.npy --size 5 --classes 2 --events e.csv")["signal"]) == (2, 5)
    events = table("e.csv")
    assert "peak" in events
    assert "time (s)" not in events
    assert [len(set(events["class"][first::2])) for first in (0, 1)] == [1, 1]
    assert set(events["class"]) == {"0", "1"}


def test_channels_share_positions():
    fit = fitted("ecg --size 20ms --units uV,V --events e.csv --denoised clean.csv")
    assert_allclose(fit["signal"], [SHAPE / 2, SHAPE], atol=0.2)
    assert len(table("e.csv")["peak (V)"]) == len(STARTS)
    assert list(table("clean.csv")) == ["file", "sweep", "sample", "time (s)", "I (uV)", "II (V)"]


def test_denoised_is_the_same_in_every_format():
    for suffix in ("npy", "npz", "CSV"):
        fitted(f"cell.abf --size 5 --denoised clean.{suffix}")
    clean, archive = np.load("clean.npy"), op.read("clean.npz", key="sweep_*")
    assert clean.shape == (2, 6000)
    assert_allclose(clean[:, STARTS + 2], -9, atol=2)
    assert np.abs(clean[:, STARTS - 2]).max() < 0.2
    assert (archive.rate, archive.units) == (10_000, ("pA",))
    assert_array_equal(archive.sweeps, clean)
    assert_allclose(np.float64(table("clean.CSV")["Im (pA)"]), clean.ravel(), rtol=1e-6)


def test_rate_and_units_fill_in_for_a_file_that_lacks_them():
    fit = fitted("bare.npy cell.abf --size 5 --rate 50 --units pA --events e.csv")
    assert fit["options"]["rate"] == 50
    events = table("e.csv")
    origins = set(zip(events["file"], events["sweep"], strict=True))
    assert origins == {("bare.npy", "0"), ("cell.abf", "0"), ("cell.abf", "1")}


@pytest.mark.skipif(not cases.DATA.exists(), reason="the real recordings are not here")
def test_the_beats_of_a_real_ecg(ecg):
    fitted(f"{cases.DATA}/ecg/100.hea --column mlii --size 350ms --exclude 2min: --events e.csv")
    centres = np.int64(table("e.csv")["centre"])
    beats = ecg.beats[ecg.beats < 120 * 360]
    assert np.mean(np.abs(centres[:, None] - beats).min(axis=0) <= 5) > 0.95


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bare.npy --size 350ms", "give --rate"),
        ("bare.npy --size 5 --exclude 1s:2s", "give --rate"),
        ("bare.npy --size 5ms --rate 0", "rate must be positive"),
        ("cell.abf --size 10us", "less than a sample"),
        ("cell.abf --size 0.35", "a time such as 350ms"),
        ("cell.abf --size 1,500ms", "decimals or thousands"),
        ("cell.abf --size 5 --exclude 150:450ms", "one end only"),
        ("cell.abf --size 5 --exclude 150-450", "not a range"),
        ("cell.abf --size 5 --exclude 9:3", "must end after"),
        ("cell.abf --size 5 --exclude 1s:", "longest sweep has 6,000"),
        ("cell.abf --size 5 --exclude 0:", "leaves no sample"),
        ("cell.abf slow.abf --size 5", "rate: 10000 Hz against 5000 Hz"),
        ("cell.abf other.abf --size 5", "channels: Im against Vm"),
        ("cell.abf nano.abf --size 5 --units pA", "units: pA against nA"),
        ("bare.npy cell.abf --size 5 --rate 1", "give --units"),
        ("bare.npy ecg --size 5 --units mV", "differ in channels"),
        ("ecg --size 5 --units a,b,c", "one for each channel"),
        ("ecg --size 5 --column V5", "0 (I, mV), 1 (II, mV)"),
        ("a.wav --size 5 --dtype int16", "for raw binary"),
        ("absent.edf --size 5", "absent.edf: No such file"),
        ("cell.abf nano.abf --size 5 --events no/e.csv", "no folder"),
        ("cell.abf --size 5 --events e.csv --denoised e.csv", "two outputs"),
        ("bare.npy --size 5 --denoised bare.npy", "is an input"),
        ("bare.npy cell.abf --size 5 --denoised x.txt", "must end in"),
        ("a.wav b.wav --size 5 --denoised x.npy", "different lengths"),
        ("bare.npy --size 5x5 --events e.csv", "--events is for traces"),
    ],
)
def test_errors_take_one_line(line, message):
    wavfile.write("a.wav", 100, sweep(0))
    wavfile.write("b.wav", 100, sweep(0)[:999])
    result = run(line)
    assert result.exit_code != 0
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
