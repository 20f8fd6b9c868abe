"""Runs the code on a page of the manual. As a script, it draws the manual's figures afresh."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from phaserust.cli import app

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def run(page):
    """In the working folder. Blocks marked "python" or "sh" run; "py" and "console" are only shown."""
    names = {"__name__": "__main__"}
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                assert not app(shlex.split(line)[1:], standalone_mode=False)


def figures(page):
    """The names of the pictures that the page shows and its code must make. The index has no code."""
    shown = re.findall(r"\]\((?:docs/)?figures/([^)]+)\)", page.read_text(encoding="utf-8"))
    return [] if page.name == "index.md" else shown


if __name__ == "__main__":
    for page in filter(figures, PAGES):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run(page)
            for name in figures(page):
                shutil.copy(name, DOCS / "figures")
