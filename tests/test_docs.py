"""The examples in the docstrings, the README and docs/ run as shown."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import onepath
from onepath.cli import main

ROOT = Path(__file__).parents[1]


def test_docstrings():
    names = (module.name for module in pkgutil.walk_packages(onepath.__path__, "onepath."))
    results = [doctest.testmod(importlib.import_module(n)) for n in names if "__main__" not in n]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^onepath (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(main, shlex.split(command, comments=True))
            assert result.exit_code == 0, result.output
    pyplot.close("all")
    for link, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)", text):
        assert (page.parent / link).exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / link).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
