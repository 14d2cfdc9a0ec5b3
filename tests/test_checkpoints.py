"""A fit that is killed goes on from its checkpoint."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cases
import onepath as op
from onepath import _core
from onepath.mtd.checkpoints import LEAST_LENGTH

KILLED = """
import os, signal, numpy as np, onepath as op
def kill_once_passes_are_kept(*_):
    if len(op.load("fit.npz").keys) >= 3:
        os.kill(os.getpid(), signal.SIGKILL)
op.recover("data.npy", 10, checkpoint="fit.npz", progress=kill_once_passes_are_kept)
"""


@pytest.fixture(scope="module")
def long():
    data = cases.recording(0, length=LEAST_LENGTH + 1)[1].data
    return data, op.recover(data, 10)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_killed_fit_resumes_to_the_same_bits(long, monkeypatch):
    data, expected = long
    np.save("data.npy", data)
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == -9
    fit = op.recover(data, 10, checkpoint="fit.npz")
    assert_array_equal([fit.signal, fit.stderr], [expected.signal, expected.stderr])

    lengths, original = [], _core.posterior_sums

    def counted(channels, *arguments, **options):
        lengths.append(channels[0].length)
        return original(channels, *arguments, **options)

    monkeypatch.setattr(_core, "posterior_sums", counted)
    assert_array_equal(op.recover(data, 10, checkpoint="fit.npz").signal, expected.signal)
    assert max(lengths) < LEAST_LENGTH


def test_a_checkpoint_of_something_else_is_refused(easy):
    data = easy[1].data
    op.recover(data, 8, checkpoint="fit.npz")
    changed = data + (np.arange(len(data)) == 777) * 1e-3
    for other, options in ((changed, {}), (data, {"noise": "white"}), (data, {"rng": 1})):
        with pytest.raises(ValueError, match="other data or options"):
            op.recover(other, 8, checkpoint="fit.npz", **options)
    easy[2].save("result.npz")
    with pytest.raises(ValueError, match="not a checkpoint"):
        op.recover(data, 8, checkpoint="result.npz")
    with pytest.raises(ValueError, match="is for traces"):
        op.recover(data, 8, checkpoint="new.npz", method="moments")


def test_a_full_disk_leaves_the_last_checkpoint(long, tmp_path, monkeypatch):
    data, expected = long
    original = np.savez

    def fills_up(file, **arrays):
        if len(arrays["values"]) > 300:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        original(file, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fills_up)
        with pytest.raises(OSError, match=r"No space left.*fit\.npz"):
            op.recover(data, 10, checkpoint="fit.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.npz"]
    assert_array_equal(op.recover(data, 10, checkpoint="fit.npz").signal, expected.signal)
