"""The code in the README, the manual, the examples and the docstrings runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

import phaserust as pr
from phaserust.sampling.updates import UPDATES, fits

ROOT = Path(__file__).parent.parent
MANUAL = runpy.run_path(str(ROOT / "docs" / "pages.py"))
MODULES = [module.name for module in pkgutil.walk_packages(pr.__path__, "phaserust.")]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.manual
@pytest.mark.parametrize("page", MANUAL["PAGES"], ids=lambda page: page.name)
def test_a_page_runs_and_makes_its_figures_and_its_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    MANUAL["run"](page)
    assert all(Path(name).exists() for name in MANUAL["figures"](page))


def test_the_tutorial_runs_in_a_real_kernel(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<img" in data.get("text/html", "") for data in shown) >= 3
    assert (tmp_path / "transition.pdf").exists()


@pytest.mark.manual
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.manual
def test_the_docstrings_hold():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 30


def test_the_reference_lists_every_public_name():
    modules = [pr, *(item for name in pr.__all__ if inspect.ismodule(item := getattr(pr, name)))]
    public = {
        f"{module.__name__}.{name}"
        for module in modules
        for name in module.__all__
        if callable(getattr(module, name))
    }
    assert (
        set(re.findall(r":: (\S+)", (ROOT / "docs" / "reference.rst").read_text(encoding="utf-8"))) == public
    )


def test_the_table_of_updates_is_true():
    models = [pr.Ising(3), pr.Potts(3, 3), pr.Clock(3, 3), pr.XY(3), pr.Heisenberg(3)]
    rows = re.findall(
        r'^\| `"(\w+)"` \|(.*)', (ROOT / "docs" / "sampling.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    stated = {name: [bool(cell.strip()) for cell in cells.split("|")[:5]] for name, cells in rows}
    assert stated == {name: [fits(model, name) for model in models] for name in UPDATES}
