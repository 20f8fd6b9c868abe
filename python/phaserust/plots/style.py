"""Colours, labels and layouts that all plots share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.files import PathLike, atomic

#: Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^Dv<>PX*h"
SIGNED = "RdBu_r"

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
    "pca": "PCA",
}


def label(name: str) -> str:
    """A name in words. Matplotlib would read dollars as mathematics, and hide a leading underscore."""
    text = _LABELS.get(name, name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def series(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 3.5,
    }


def own_figure(figure: Figure | None, width: float, height: float) -> Figure:
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_size_inches(width, height)
    figure.set_layout_engine("constrained")
    return figure


def own_axes(ax: Axes | None) -> Axes:
    return own_figure(None, 6.4, 4.2).add_subplot() if ax is None else ax


def panels(
    figure: Figure | None, count: int, columns: int, size: Sequence[float], margin: float = 0.0
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = own_figure(figure, size[0] * columns + margin, size[1] * rows)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def mark_temperature(ax: Axes, temperature: float | None, name: str, style: str = "--") -> None:
    if temperature is not None:
        ax.axvline(temperature, color="0.35", linestyle=style, linewidth=1, label=name)


def save(drawing: Figure | Axes, path: PathLike) -> None:
    """Write a plot in the format that the suffix names.

    An earlier file is replaced only by a whole new one.
    """
    figure = drawing.figure if isinstance(drawing, Axes) else drawing
    assert isinstance(figure, Figure)
    with atomic(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=130)
