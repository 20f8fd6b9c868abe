"""Options that several commands share, and what they stand for."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from .._base.checks import Reals
    from ..models import Model

ModelName = Annotated[str, Argument(metavar="MODEL", help="ising, xy, potts, clock or heisenberg.")]
Size = Annotated[
    str | None, Option(help="The side, or sides as in 16x32. By default 32; 12 if cubic; 128 for a chain.")
]
LatticeName = Annotated[
    str | None, Option(help="chain, square (the default), cubic, triangular or honeycomb.")
]
Boundary = Annotated[str | None, Option(help="periodic (the default) or open.")]
Coupling = Annotated[float | None, Option("--coupling", "--J", "-J", help="J; 1 by default.")]
Field = Annotated[float | None, Option("--field", "--h", help="The field h of the Ising model.")]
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
Samples = Annotated[int | None, Option(help="Samples at each temperature.")]
UpdateNames = Annotated[str, Option(help="auto, an update, or several with commas between them.")]
Checkpoint = Annotated[str | None, Option(help="A folder from which a killed run goes on.")]
Seed = Annotated[int | None, Option(help="By default one is drawn, and reported.")]
Jobs = Annotated[int, Option(help="Threads; -1 means all.")]
Folder = Annotated[
    str | None, Option(metavar="DIR", help="Where to write. By default a new folder in results/.")
]
Overwrite = Annotated[bool, Option("--overwrite", "--force", help="Replace earlier output.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]

_SIDES = {1: 128, 2: 32, 3: 12}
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
        and values[2]
        and 0 <= (steps := (values[1] - values[0]) / values[2]) < _MOST_TEMPERATURES
    ):
        return _rounded(values[0] + values[2] * np.arange(int(steps + 1e-6) + 1))
    if ":" in text or len(values) == 0:
        raise ValueError(
            f"{name} must be a list as in 1.5,2,2.5, "
            f"or first:last:step as in 1:5:0.1 with at most {_MOST_TEMPERATURES:,} values, not {text!r}"
        )
    return values


def _rounded(grid: "Reals") -> "Reals":
    """Without the rounding errors of its steps, in any units."""
    import numpy as np

    decimals = 12 - math.floor(math.log10(np.abs(grid).max() or 1))
    return np.array([round(value, decimals) for value in grid.tolist()])


def sides(size: str) -> list[int]:
    parts = size.lower().replace("×", "x").replace(",", "x").split("x")
    if not all(part.strip().isdecimal() for part in parts):
        raise ValueError(f"size must be a side as in 32, or sides as in 16x32, not {size!r}")
    return list(map(int, parts))


def make_model(
    name: str, size: str | None, lattice: str | None, boundary: str | None, **parameters: float | None
) -> "Model":
    from .._base.checks import choice
    from ..models import named_model
    from ..models.lattice import LATTICES, Lattice

    choice("lattice", lattice, (None, *LATTICES))
    kind, axes = LATTICES[lattice or "square"]
    cells = sides(size) if size else [_SIDES[axes]]
    if lattice and len(cells) not in (1, axes):
        raise ValueError(f"size must have one side or {axes} for the {lattice} lattice, not {size!r}")
    return named_model(
        name,
        Lattice(cells * axes if len(cells) == 1 else cells, kind, boundary or "periodic"),
        **given(**parameters),
    )


def temperature_grid(model: "Model", text: str | None) -> "Reals":
    import numpy as np

    from ..scaling.helicity import applies

    if text is not None:
        return numbers("temperatures", text)
    # For the square Ising and XY models these are the grids of Suchsland and Wessel.
    shares = np.linspace(2 / 15, 16 / 15, 29) if applies(model) else np.linspace(1 / 3, 5 / 3, 41)
    return _rounded(shares * (model.hot_temperature or 1))


def samples_each(samples: int | None, temperatures: "Reals") -> int:
    """By default, about 50,000 in all."""
    return min(5000, max(200, math.ceil(50_000 / len(temperatures)))) if samples is None else samples


def schedule(update: str) -> str | list[str]:
    return update if "," not in update else [name.strip() for name in update.split(",")]
