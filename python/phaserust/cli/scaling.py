"""``phaserust collapse``."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from . import options as opt
from .output import Output, then_print

if TYPE_CHECKING:
    from .._base.checks import Reals

_FILES = ("collapse.json", "collapse.pdf")
_MEANINGS = ("size", "parameter", "value", "error")


def collapse(
    table: Annotated[
        str,
        Argument(metavar="FILE", help="A text table with a row for each size and value of the parameter."),
    ],
    columns: Annotated[
        str | None,
        Option(help="The size, the parameter, the value and its error, by name or number, as in L,T,U,4."),
    ] = None,
    out: opt.Folder = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Fit the critical point and the exponent nu to curves that cross, such as Binder cumulants."""
    import phaserust as pr

    from .._base.files import write_text
    from ..plots.style import Blank

    output = Output(out, "collapse", _FILES, overwrite)
    names, values = _read_columns(table, columns)
    fit, meanings = pr.collapse(*values), dict(zip(_MEANINGS, names, strict=True))
    text = json.dumps(fit.to_dict() | {"columns": meanings})
    understood = ", ".join(f"{name} as the {meaning}" for meaning, name in meanings.items())
    with then_print(text if as_json else f"Read {understood}.\n{fit}"):
        numbers, figure = (output.create() / name for name in _FILES)
        write_text(numbers, text + "\n")
        pr.plots.save(pr.plots.collapse_figure(fit, Blank()), figure)
    output.announce(*_FILES)


def _read_columns(path: str, columns: str | None) -> "tuple[list[str], Reals]":
    """The names and the values of the four columns."""
    import numpy as np

    from ..readers.formats import open_file

    source, *others = open_file(path)
    if others or not source.is_text:
        raise ValueError(f"{path} must be one text table")
    width = next(iter(source.arrays.values())).shape[1]
    numbers = [str(number + 1) for number in range(width)]
    # A table may start with an index that has no name.
    names = [f"column {number}" for number in numbers[: len(numbers) - len(source.header)]] + source.header
    advice = f"name the size, the parameter, the value and the error with --columns, from {', '.join(names)}"
    wanted = numbers if columns is None else [name.strip() for name in columns.split(",")]
    if len(wanted) != len(_MEANINGS) or not set(wanted) <= {*names, *numbers}:
        raise ValueError(f"{path} has {len(numbers)} columns; {advice}")
    places = [(names if name in names else numbers).index(name) for name in wanted]
    table = np.hstack([[source.column(key, place) for place in places] for key in source.arrays], dtype=float)
    sizes, _, values, errors = table
    if columns is None and ((sizes != sizes.round()).any() or np.median(errors) > np.ptp(values) / 2):
        raise ValueError(f"the columns of {path} do not look like size, parameter, value and error; {advice}")
    return [names[place] for place in places], table
