"""The code in the README, the manual, the examples and the docstrings runs."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import phaserust as pr
from phaserust.cli import app
from phaserust.sampling.updates import UPDATES, fits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(pr.__path__, "phaserust.")]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                assert not app(shlex.split(line)[1:], standalone_mode=False)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_docstrings_hold():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 30


def test_the_reference_is_complete_and_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert all(
        item.__doc__ and not item.__doc__.startswith(f"{item.__name__}(")
        for _, item in script["public_names"]()
    )
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run `make reference`"


def test_the_table_of_updates_is_true():
    models = [pr.Ising(3), pr.Potts(3, 3), pr.Clock(3, 3), pr.XY(3), pr.Heisenberg(3)]
    rows = re.findall(
        r'^\| `"(\w+)"` \|(.*)', (ROOT / "docs" / "sampling.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    stated = {name: [bool(cell.strip()) for cell in cells.split("|")[:5]] for name, cells in rows}
    assert stated == {name: [fits(model, name) for model in models] for name in UPDATES}


def test_the_stub_matches_the_extension():
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "phaserust._core", "--mypy-config-file", "pyproject.toml"],
        cwd=ROOT,
        check=True,
    )
