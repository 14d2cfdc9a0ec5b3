import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import cases
import onepath as op
from onepath.cli import main


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch, easy):
    monkeypatch.chdir(tmp_path)
    np.save("one.npy", easy[1].data)
    np.save("two.npy", np.c_[np.zeros(60_000), easy[1].data])
    np.savez("many.npz", a=easy[1].data, b=np.zeros(9))


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_demo():
    output = run("demo").stdout
    assert ": detected" in output
    assert float(output.split("truth by ")[1].split("%")[0]) < 10
    assert Path("demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("source", ["one.npy", "two.npy --column 1", "many.npz --key a"])
def test_recover_gives_what_python_gives(easy, source):
    result = run(f"recover {source} --size 8 --json -o fit.npz --plot fit.svg")
    fields = json.loads(result.stdout)
    assert fields.keys() == vars(easy[2]).keys()
    assert fields["signal"] == easy[2].signal.tolist() == op.load("fit.npz").signal.tolist()
    assert "<svg" in Path("fit.svg").read_text()
    assert result.stderr == ""


@pytest.mark.parametrize("name", ["sim.npz", "sim.npy", "sim.CSV"])
def test_simulate_then_recover(name):
    truth = json.loads(run(f"simulate -o {name} --size 6 --length 50000 --sigma 0.5 --json").stdout)
    fit = json.loads(run(f"recover {name} {name} --size 6 --json").stdout)
    assert fit["samples"] == 100_000
    assert cases.error(np.array(fit["signal"]), np.array(truth["signal"])) < 0.03


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recover absent.npy --size 8", "absent.npy: No such file"),
        ("recover . --size 8", "is a directory"),
        ("recover broken.npy --size 8", "cannot be read as .npy"),
        ("recover two.npy --size 8", "choose --column from 0 to 1"),
        ("recover two.npy --column 0 --size 8", "constant"),
        ("recover many.npz --size 8", "choose one with --key"),
        ("recover one.npy", "--size"),
        ("recover one.npy --size 99999", "does not fit"),
        ("recover one.npy --size 8 --noise pink", "noise must be"),
        ("recover many.npz --key a --size 8 -o many.npz", "is an input"),
        ("recover one.npy --size 8 --plot nowhere/fit.png", "no folder nowhere"),
        ("recover one.npy --size 8 --plot fit.doc", "must end in .png"),
        ("simulate -o x.npy --activity 2", "between 0 and 1"),
    ],
)
def test_errors_take_one_line(line, message):
    Path("broken.npy").write_bytes(Path("one.npy").read_bytes()[:999])
    result = run(line)
    assert result.exit_code != 0
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "onepath", "recover", "one.npy", "--size", "8"]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.set_blocking(ours, False)
    assert b"%|" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
