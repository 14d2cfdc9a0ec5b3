"""The formats that instruments write: WFDB, ABF, EDF, WAV and raw binary."""

import struct
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import wfdb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

import cases
import onepath as op
from lab_files import COUNTS, abf1, edf, lead, patch, wfdb_record

real = pytest.mark.skipif(not cases.DATA.exists(), reason="the real recordings are not here")
CELL = cases.DATA / "patch-clamp" / "171116sh_0020.abf"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def described(signals):
    return signals.rate, signals.units, signals.channels


def is_mapped(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return isinstance(array, np.memmap) and array.mode == "r"


@pytest.mark.parametrize("name", ["r", "r.hea", "r.dat"])
def test_wfdb_is_scaled_and_invalid_samples_are_missing(name):
    counts = COUNTS[:, :2].copy()
    counts[5, 1] = -32768
    wfdb_record("r", counts, [lead("I", "200(100)/mV"), lead("II", "50/mV")])
    signals = op.read(name)
    assert described(signals) == (250, ("mV", "mV"), ("I", "II"))
    expected = (np.where(counts == -32768, np.nan, counts) - [100, 0]) / [200, 50]
    assert_allclose(signals.sweeps, [expected])
    assert_allclose(op.read(name, column=["ii", 0]).sweeps, [expected[:, ::-1]])


def test_wfdb_as_its_library_writes_it():
    values = COUNTS[:, :2] / 1000
    wfdb.wrsamp("r", 360, ["mV", "mmHg"], ["II", "ABP"], p_signal=values, fmt=["212", "212"])
    with pytest.raises(ValueError, match=r"from 0 \(II, mV\), 1 \(ABP, mmHg\), or all"):
        op.read("r")
    assert_allclose(op.read("r", column="ALL").sweeps, [values], atol=1e-3)


def test_a_fast_wfdb_channel_keeps_every_sample():
    wfdb_record("r", COUNTS, [lead("fast", form="16x2"), lead("slow")])
    fast = op.read("r", column="fast")
    assert fast.rate == 500
    assert_allclose(fast.sweeps, [COUNTS[:, :2].ravel() / 200])
    for column in (None, "all"):
        with pytest.raises(ValueError, match=r"fast, mV, 500 Hz.*slow, mV, 250 Hz"):
            op.read("r", column=column)


def test_wfdb_segments_keep_their_places_and_gains():
    wfdb_record("a", COUNTS[:, :1], [lead("II")])
    wfdb_record("b", COUNTS[:, 1:], [lead("V"), lead("II", "100/mV")])
    Path("all.hea").write_text(f"all 2 250 0\n~ {lead('II', form='0')}\n~ {lead('V', form='0')}\n")
    Path("r.hea").write_text("r/4 2 250 1250\nall 0\na 600\n~ 50\nb 600\n")
    expected = np.r_[COUNTS[:, 0] / 200, np.full(50, np.nan), COUNTS[:, 2] / 100]
    assert_allclose(op.read("r", column="II").sweeps, [expected])
    assert described(op.read("r")) == (250, ("mV", "mV"), ("II", "V"))
    patch("b.hea", b"100/mV", b"100/uV")
    with pytest.raises(ValueError, match="units mV and uV"):
        op.read("r", column="II")
    assert op.read("r", column="V").units == ("mV",)


def test_wfdb_segments_of_one_layout():
    wfdb_record("a", COUNTS[:, :1], [lead("II")])
    wfdb_record("b", COUNTS[:, 1:2], [lead("II", "100/mV")])
    Path("r.hea").write_text("r/2 1 250 1200\na 600\nb 600\n")
    assert_allclose(op.read("r").sweeps, [np.r_[COUNTS[:, 0] / 200, COUNTS[:, 1] / 100]])
    patch("b.hea", b"100/mV", b"100/uV")
    with pytest.raises(ValueError, match="units mV and uV"):
        op.read("r")


def test_wfdb_headers_that_are_unusual():
    wfdb_record("r", COUNTS[:, :1], [lead("II")])
    patch("r.hea", b" 250 600", b" 250")
    Path("r.dat").rename("r.mat")
    patch("r.hea", b"r.dat", b"r.mat")
    assert_allclose(op.read("r.mat").sweeps, [COUNTS[:, 0] / 200])
    Path("r.mat").unlink()
    with pytest.raises(FileNotFoundError, match=r"r\.mat"):
        op.read("r")


@real
def test_a_real_ecg():
    signals = op.read(cases.DATA / "ecg" / "100")
    assert described(signals) == (360, ("mV", "mV"), ("MLII", "V5"))
    assert_allclose(signals.sweeps[0], (np.load(cases.DATA / "ecg/100_signal.npy") - 1024) / 200)


@pytest.mark.parametrize(("mode", "sweeps"), [(5, 3), (3, 1)], ids=["episodic", "gap-free"])
def test_abf(mode, sweeps):
    abf1("a.ABF", COUNTS[:, :2], [("Im", "pA"), ("Vm", "µV")], sweeps=3, mode=mode, rate=30_000)
    with pytest.raises(ValueError, match=r"0 \(Im, pA\), 1 \(Vm, µV\)"):
        op.read("a.ABF")
    signals = op.read("a.ABF", column="vm")
    assert described(signals) == (30_000, ("µV",), ("Vm",))
    assert_allclose(signals.sweeps, COUNTS[:, 1].reshape(sweeps, -1) / 10, rtol=1e-6)
    both = op.read("a.ABF", column="all").sweeps
    assert_allclose(both, COUNTS[:, :2].reshape(sweeps, -1, 2) / 10, rtol=1e-6)


def test_abf_sweeps_that_cannot_be_parted_are_refused():
    abf1("a.abf", COUNTS[:, 0], [("Im", "pA")], sweeps=3, mode=1)
    with pytest.raises(ValueError, match="save it as ABF 2"):
        op.read("a.abf")


def test_reading_abf_leaves_numpy_as_it_was():
    abf1("a.abf", COUNTS[:, 0], [("Im", "pA")])
    script = "import numpy, onepath; onepath.read('a.abf'); print(numpy.arange(9))"
    assert b"..." not in subprocess.check_output([sys.executable, "-c", script])


@real
def test_a_real_cell_and_sweeps_of_varying_length():
    with np.printoptions():
        import pyabf

    content = bytearray(CELL.read_bytes())
    synch_array = 512 * struct.unpack_from("<I", content, 316)[0]
    for sweep, length in enumerate([150_000, 250_000]):
        struct.pack_into("<i", content, synch_array + 8 * sweep + 4, length)
    Path("varying.abf").write_bytes(content)
    for path, first in ((CELL, 200_000), ("varying.abf", 150_000)):
        signals, abf = op.read(path), pyabf.ABF(path)
        assert (signals.rate, signals.units, len(signals.sweeps)) == (20_000, ("pA",), 7)
        assert len(signals.sweeps[0]) == first
        for number, sweep in enumerate(signals.sweeps):
            abf.setSweep(number)
            assert_array_equal(sweep, abf.sweepY)


@pytest.mark.parametrize("name", ["a.edf", "a.EDF", "a.bdf"])
def test_edf(name):
    edf(name)
    signals = op.read(name, column=["fp2", "Fp1"])
    assert described(signals) == (100, ("uV", "uV"), ("Fp2", "Fp1"))
    assert_allclose(signals.sweeps, [COUNTS[:, [1, 0]] / 10], atol=1e-9)
    assert op.read(name, column=2).rate == 25
    with pytest.raises(ValueError, match=r"3 channels.*2 \(Resp, uV, 25 Hz\), or all"):
        op.read(name)
    with pytest.raises(ValueError, match="must share a rate"):
        op.read(name, column="all")


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_a_gap_in_edf_starts_a_sweep(name):
    edf(name)
    for old, new in [(b"DF+C", b"DF+D"), (b"+4\x14", b"+8\x14"), (b"+5\x14", b"+9\x14")]:
        patch(name, old, new)
    before, after = op.read(name, column=0).sweeps
    assert (len(before), len(after)) == (400, 200)
    assert_allclose(after, COUNTS[400:, 0] / 10, atol=1e-9)


@pytest.mark.parametrize("unit", ["µV      ".encode("latin-1"), "µV     ".encode()])
def test_edf_headers_that_are_unusual(unit):
    edf("a.edf")
    patch("a.edf", b"uV      ", unit)
    patch("a.edf", b"6       1       ", b"-1      1       ")
    assert op.read("a.edf", column=0).units == ("µV",)
    patch("a.edf", b"-200    ", b"200     ")
    with pytest.raises(ValueError, match="no scale"):
        op.read("a.edf", column=0)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_integer_wav(width):
    counts = COUNTS[:, :2].astype("<i4") // 16
    stored = (counts + 128 * (width == 1)).reshape(-1, 1).view(np.uint8)[:, :width]
    with wave.open("a.WAV", "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        file.writeframes(stored.tobytes())
    signals = op.read("a.WAV")
    assert described(signals) == (8000, (f"{8 * width}-bit counts",) * 2, ("", ""))
    assert_array_equal(signals.sweeps, [counts])
    assert is_mapped(op.read("a.WAV", column=1).sweeps[0]) == (width in (2, 4))
    Path("a.WAV").write_bytes(Path("a.WAV").read_bytes()[:-240])
    with pytest.raises(ValueError, match="cannot be read as WAV"):
        op.read("a.WAV")


def test_float_wav_with_a_chunk_of_notes():
    values = np.float32(COUNTS[:, 0] / 2048)
    wavfile.write("a.wav", 44_100, values)
    patch("a.wav", b"fact", b"bext")
    signals = op.read("a.wav", rate=10)
    assert described(signals) == (10, ("full scale",), ("",))
    assert_array_equal(signals.sweeps, [values])


@pytest.mark.parametrize(
    ("dtype", "stored"),
    [("int16", "<i2"), (" Float32", "<f4"), (">int16", ">i2"), (">i8", ">i8"), (np.int32, "<i4")],
)
@pytest.mark.parametrize(("column", "index"), [(None, np.s_[:]), (1, 1), ([0, 2], np.s_[::2])])
def test_raw_is_mapped(dtype, stored, column, index):
    COUNTS.astype(stored).tofile("a.dat")
    [sweep] = op.read("a.dat", dtype=dtype, channels=3, column=column).sweeps
    assert_array_equal(sweep, COUNTS[:, index])
    assert is_mapped(sweep)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --dtype"),
        ({"channels": 3}, "needs --dtype"),
        ({"dtype": "int16", "channels": 7}, "3,600 bytes do not divide into frames of 7 × 2"),
        ({"dtype": "int16", "channels": 3, "column": 3}, "from 0 to 2"),
        ({"dtype": "int16", "channels": 3, "column": [1, 1]}, "chosen twice"),
        ({"dtype": "int16", "key": "x"}, "--key names an array"),
        *(({"dtype": name}, "its width") for name in ("float", "int", "i8", "complex64", "")),
    ],
)
def test_what_is_unclear_about_raw_is_named(options, message):
    COUNTS.tofile("a.bin")
    with pytest.raises(ValueError, match=message):
        op.read("a.bin", **options)
