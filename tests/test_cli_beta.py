import csv
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import cases
import onepath as op
from onepath.cli import main

X = np.round(cases.autoregressive(np.random.default_rng(0), 1200, 0.6), 5).reshape(2, -1)
BASES = np.array(list("ACGT"))[np.digitize(X, [-0.7, 0, 0.7])]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("wrong.npy", X.T)
    np.savez("x.npz", x=X, other=np.eye(2))
    xr.Dataset({"x": (("chain", "draw"), X)}).to_netcdf(
        "x.nc", group="posterior", engine="h5netcdf"
    )
    for number, (chain, bases) in enumerate(zip(X, BASES, strict=True)):
        settings = (
            "# stan_version_major = 2\n#  num_warmup = 5\n#  save_warmup = true\n#  thin = 2\n"
        )
        draws = "".join(f"-1.5,{x},7\n" for x in chain)
        write(
            f"stan{number}.csv",
            f"{settings}lp__,x,k\n",
            "-9,99,7\n" * 3,
            "# Adaptation terminated\n",
            draws,
        )
        write(
            f"r{number}.csv", '"","day","x"\n', *(f'"{i}",d{i},{x}\n' for i, x in enumerate(chain))
        )
        write(f"plain{number}.txt", *bases[:70], "\n", *bases[70:])
        write(f"words{number}.csv", "state\n", *(f"{base} side\n" for base in bases))
    write("spaced.txt", " ".join(BASES[0]))
    write("marked.csv", "\n".join(["y", *map(str, X[0]), "?", *map(str, X[1])]))
    np.savetxt("wide.txt", X)
    write("long.csv", "chain;draw;x\n", *(f"{c};{d};{x}\n" for (c, d), x in np.ndenumerate(X)))
    write("x.fasta", ">one\n", *BASES[0], "\n\n>two\n", "".join(BASES[1]).lower(), "\nNN\n")


def write(name, *parts):
    Path(name).write_text("".join(parts))


def run(line):
    return CliRunner().invoke(main, f"beta {line}", catch_exceptions=False)


@pytest.mark.parametrize(
    ("source", "data"),
    [
        ("x.npy", X),
        ("x.npz --key x", X),
        ("x.nc", X),
        ("stan0.csv stan1.csv --column x", X),
        ("r0.csv r1.csv", X),
        ("long.csv", X),
        ("wrong.npy --column 1", X[1]),
        ("x.fasta", BASES),
        ("plain0.txt plain1.txt", BASES),
        ("words0.csv words1.csv", BASES),
        ("spaced.txt", BASES[0]),
        ("marked.csv --missing ?", np.r_[X[0], np.nan, X[1]]),
        ("words0.csv --missing 'A side'", np.where(BASES == "A", "", BASES)[0]),
        (f"x.npy --missing {X[0, 0]}", np.where(X[0, 0] == X, np.nan, X)),
    ],
)
def test_every_format_gives_what_python_gives(source, data):
    fields, expected = (
        json.loads(run(f"{source} --lags 1,4 --json").stdout),
        op.beta_mixing(data, [1, 4]),
    )
    assert fields.keys() > vars(expected).keys()
    assert (fields["beta"], fields["samples"]) == (expected.beta.tolist(), expected.samples)


def test_outputs():
    assert "effective size" in run("x.npy --method kde --spacing 2 -o b.npz --plot b.png").stdout
    assert op.load("b.npz").method == "kde"
    run("x.npy --lags 3 -o b.csv")
    assert (
        np.loadtxt("b.csv", delimiter=",", skiprows=1)[:, 1].tolist()
        == op.beta_mixing(X, 3).beta.tolist()
    )


def test_stan_diagnostics_only_when_asked_for():
    result = run("stan0.csv stan1.csv --json")
    assert [row["name"] for row in json.loads(result.stdout)] == ["x", "k"]
    assert "Dropped 3 warm-up draws" in result.stderr
    assert json.loads(run("stan0.csv --column lp__ --json").stdout)["name"] == "lp__"


def test_a_summary_survives_a_bad_column_and_keeps_names_as_text():
    rows = [f"{a},{b if i != 9 else 'oops'}\n" for i, (a, b) in enumerate(X.T)]
    write("t.csv", "=1+$x^$,bad\n", *rows)
    assert "data row 10 has 'oops'" in run("t.csv -o out.csv --plot out.svg").stdout
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["'=1+$x^$", "bad"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wrong.npy", "more chains than draws"),
        ("x.npy --lags 600", "beyond the data"),
        ("x.npy --lags many", "give a count"),
        ("long.csv --column y", "no variable 'y'"),
        ("stan0.csv r0.csv", "differ in their columns"),
        ("marked.csv r0.csv --missing ?", "differ in their columns"),
        ("wide.txt", "more columns than rows"),
        ("stan0.csv --lags 999", "beyond the data"),
        ("absent.nc", "No such file"),
        ("stan0.csv --method kde", "take one variable"),
        ("long.csv -o long.csv", "is an input"),
    ],
)
def test_errors(line, message):
    result = run(line)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]


def test_real_files(chain_files):
    def names(*files):
        rows = json.loads(
            run(" ".join(str(chain_files / file) for file in files) + " --json").stdout
        )
        return [row["name"] for row in rows] if isinstance(rows, list) else rows["name"]

    assert names("centered_eight.nc")[0] == "tau"
    assert names("SP500.csv") == "dat"
    assert names("fixed_param_sample.csv")[-1] == "N"
    assert names("NC_005816.fna") == "NC_005816"
    warm = run(
        f"{chain_files}/output_warmup1.csv {chain_files}/output_warmup2.csv --column y --json"
    )
    assert json.loads(warm.stdout)["samples"] == 200
