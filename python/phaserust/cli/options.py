"""Options that several commands share, and what they stand for."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from .._base.checks import Reals

MODEL_NAMES = "ising, xy, potts, clock, heisenberg, blume-capel, baxter-wu, gauge or j1j2"
ModelName = Annotated[str, Argument(metavar="MODEL", help=f"{MODEL_NAMES}.")]
Size = Annotated[
    str | None,
    Option(help="The side, or sides as in 16x32. By default about 32; 12 if cubic; 128 for a chain."),
]
LatticeName = Annotated[
    str | None, Option(help="chain, square (the default), cubic, triangular, honeycomb or kagome.")
]
Boundary = Annotated[str | None, Option(help="periodic (the default) or open.")]
Coupling = Annotated[str | None, Option("--coupling", "--J", "-J", help="J; 1 by default.")]
Field = Annotated[str | None, Option("--field", "--h", help="The field h.")]
Vacancy = Annotated[str | None, Option("--D", "-D", help="The crystal field D of the Blume-Capel model.")]
Diagonal = Annotated[str | None, Option("--J2", help="The diagonal coupling of the J1-J2 model.")]
States = Annotated[int | None, Option("--q", "-q", help="The states of a Potts or clock spin.")]
Temperatures = Annotated[
    str | None,
    Option(
        "--temperatures",
        "--temperature",
        "-T",
        help="As in 1.5,2,2.5 or first:last:step. By default a wide range that J sets.",
    ),
]
Samples = Annotated[int | None, Option(help="Samples at each point.")]
UpdateNames = Annotated[str, Option(help="auto, an update, or several with commas between them.")]
Checkpoint = Annotated[str | None, Option(help="A folder from which a killed run goes on.")]
Seed = Annotated[int | None, Option(help="By default one is drawn, and reported.")]
Jobs = Annotated[int, Option(help="Threads; -1 means all.")]
Folder = Annotated[
    str | None, Option(metavar="DIR", help="Where to write. By default a new folder in results/.")
]
Overwrite = Annotated[bool, Option("--overwrite", "--force", help="Replace earlier output.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]

_MOST_TEMPERATURES = 100_000


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def numbers(name: str, text: str) -> "Reals":
    """From a list, or from a range that includes its end."""
    import numpy as np

    try:
        values = np.array(text.replace(":", " ").replace(",", " ").split(), float)
    except ValueError:
        values = np.empty(0)
    if (
        ":" in text
        and len(values) == text.count(":") + 1 == 3
        and np.isfinite(values).all()
        and values[2]
        and 0 <= (steps := (values[1] - values[0]) / values[2]) < _MOST_TEMPERATURES
    ):
        return rounded(values[0] + values[2] * np.arange(int(steps + 1e-6) + 1))
    if ":" in text or len(values) == 0:
        raise ValueError(
            f"{name} must be a list as in 1.5,2,2.5, "
            f"or first:last:step as in 1:5:0.1 with at most {_MOST_TEMPERATURES:,} values, not {text!r}"
        )
    return values


def rounded(grid: "Reals") -> "Reals":
    """Without the rounding errors of its steps, in any units."""
    import numpy as np

    decimals = 12 - math.floor(math.log10(np.abs(grid).max() or 1))
    return np.array([round(value, decimals) for value in grid.tolist()])


def sides(size: str) -> list[int]:
    parts = size.lower().replace("×", "x").replace(",", "x").split("x")
    if not all(part.strip().isdecimal() for part in parts):
        raise ValueError(f"size must be a side as in 32, or sides as in 16x32, not {size!r}")
    return list(map(int, parts))


def single(**options: str | None) -> dict[str, Any]:
    """The couplings that were given, each of which must be one number."""
    found = {name: numbers(name, text) for name, text in given(**options).items()}
    if several := [name for name, values in found.items() if len(values) > 1]:
        raise ValueError(
            f"{several[0]} must be one number here; to scan it, use the command scan or diagnose"
        )
    return {name: float(values[0]) for name, values in found.items()}


def schedule(update: str) -> str | list[str]:
    return update if "," not in update else [name.strip() for name in update.split(",")]
