"""Colours, labels and layouts that all plots share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.files import PathLike, atomic

#: Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^Dv<>PX*h"
SIGNED = "RdBu_r"
PRINT_DPI = 200
#: In inches; those of journals are about 3.4.
_COLUMN_WIDTH = 4.5

_LABELS = {
    "energy": "energy per site",
    "magnetization": "magnetisation |m|",
    "signed_magnetization": "magnetisation m",
    "staggered_magnetization": "staggered magnetisation",
    "vortex_density": "vortex density",
    "specific_heat": "specific heat",
    "binder": "Binder cumulant",
    "staggered_binder": "staggered Binder cumulant",
    "staggered_susceptibility": "staggered susceptibility",
    "helicity_modulus": "helicity modulus",
    "correlation_length": "correlation length",
    "energy_histogram": "energy histogram",
    "neighbour_correlation": "correlation of neighbours",
    "pca": "PCA",
}


def as_text(name: str) -> str:
    """Matplotlib would read dollars as mathematics, and hide a leading underscore."""
    text = name.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label(name: str) -> str:
    """A built-in name in words. Users' names stay as they are."""
    return as_text(_LABELS.get(name, name))


def series(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 3.5,
    }


def parameter_label(name: str) -> str:
    return "temperature T" if name == "T" else as_text(name)


class Blank(Figure):
    """A figure outside pyplot that, unlike a user's, takes the size that suits what is drawn on it."""


def own_figure(figure: Figure | None, width: float, height: float) -> Figure:
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height))
    elif isinstance(figure, Blank):
        figure.set_size_inches(width, height)
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("constrained")
    return figure


def own_axes(ax: Axes | None) -> Axes:
    return own_figure(None, 6.4, 4.2).add_subplot() if ax is None else ax


def panels(
    figure: Figure | None, count: int, columns: int, size: Sequence[float], margin: float = 0.0
) -> tuple[Figure, list[Axes]]:
    """So many panels of about this size in inches. In a user's figure they are arranged to be largest."""
    columns, is_sized = min(columns, count), figure is not None and not isinstance(figure, Blank)
    figure = own_figure(figure, size[0] * columns + margin, size[1] * math.ceil(count / columns))
    if is_sized:
        width, height = figure.get_size_inches() / size
        columns = max(range(1, count + 1), key=lambda n: min(width / n, height / math.ceil(count / n)))
    return figure, [
        figure.add_subplot(math.ceil(count / columns), columns, index + 1) for index in range(count)
    ]


def is_narrow(ax: Axes) -> bool:
    """Whether the panel is no wider than a journal's column, so that a legend must take one column."""
    figure, place = ax.get_figure(root=True), ax.get_subplotspec()
    assert figure is not None
    return bool(figure.get_figwidth() / (place.get_gridspec().ncols if place else 1) < _COLUMN_WIDTH)


def legend_below(ax: Axes) -> None:
    # The offset is in font sizes, so that the legend clears the axis label in a panel of any height.
    ax.legend(
        fontsize="x-small" if is_narrow(ax) else "small",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=5.2 if is_narrow(ax) else 4.4,
        ncols=1 if is_narrow(ax) else 2,
        frameon=False,
    )


def set_title(figure: Figure, text: str) -> None:
    figure.suptitle(as_text(text), fontsize="medium", wrap=True)


def mark_temperature(ax: Axes, temperature: float | None, name: str, style: str = "--") -> None:
    if temperature is not None:
        ax.axvline(temperature, color="0.35", linestyle=style, linewidth=1, label=name)


def save(drawing: Figure | Axes, path: PathLike) -> None:
    """Write a plot in the format that the suffix names.

    An earlier file is replaced only by a whole new one.
    """
    figure = drawing.figure if isinstance(drawing, Axes) else drawing
    assert isinstance(figure, Figure)
    # Journals refuse the default Type 3 fonts, and take TrueType.
    with atomic(path) as partial, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=PRINT_DPI)
