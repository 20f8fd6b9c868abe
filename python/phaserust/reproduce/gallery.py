"""Saves figures as they are drawn, with a table of the source's findings beside ours."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.files import write_text
from .._base.progress import progress_bar
from ..plots import save


class Exhibit(NamedTuple):
    drawing: Figure | Axes
    shows: str
    #: What the source found, and what this run measured.
    source: str
    ours: str


def axes() -> Axes:
    return Figure((7.2, 4.6), layout="constrained").add_subplot()


def draw(exhibits: Iterable[Exhibit], count: int, title: str, folder: Path) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    with progress_bar("Drawing figures", count, None) as report:
        report(0)
        for number, exhibit in enumerate(exhibits, 1):
            name = f"figure-{number:02}.png"
            save(exhibit.drawing, folder / name)
            rows.append(
                {
                    "figure": number,
                    "file": name,
                    "shows": exhibit.shows,
                    "source": exhibit.source,
                    "ours": exhibit.ours,
                }
            )
            report(number)
    cells = ([f"[{row['figure']}]({row['file']})", row["shows"], row["source"], row["ours"]] for row in rows)
    table = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]
    write_text(
        folder / "comparison.md",
        "\n".join(
            [f"# {title}", "", "| Figure | Shows | The source | This run |", "|---|---|---|---|", *table, ""]
        ),
    )
    return rows
