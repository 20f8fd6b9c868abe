"""Formulas drawn on the lattice, and phase diagrams."""

import itertools
import textwrap
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from .._base.checks import Array
from ..models import Space
from ..models.terms import Product
from .configurations import configuration
from .style import COLOURS, as_text, own_figure, panels, parameter_label

if TYPE_CHECKING:
    from ..discovery import Formula, Inference, PhaseDiagram

#: Where a step along the third and the fourth axis is drawn.
_OBLIQUE = np.array([[0.45, 0.3], [-0.3, 0.4]])
#: The range of the metric that the colours span.
_METRIC_RANGE = 1e3
#: Lighter than `COLOURS`, so that a number can be read on them.
_REGION_COLOURS = ("#9ECAE9", "#F5B88A", "#8FD4BD", "#E6BCD6", "#F6EE9A", "#C9C9C9", "#C7B8EA", "#D8C3A5")


def _flat(points: Array) -> Array:
    """Positions in the plane of the page. The last axis runs to the right, as in a picture of a sample."""
    axes = points.shape[1]
    return np.asarray(points[:, ::-1] @ np.vstack([np.eye(2), _OBLIQUE])[:axes])


def _draw_product(ax: Axes, space: Space, product: Product, shift: float, colour: str) -> float:
    """Draws one product on a piece of the lattice from `shift` on, and returns where the next may start."""
    cells = np.array([place[:-1] for place in product])
    box = itertools.product(
        *(range(low, high + 1) for low, high in zip(cells.min(axis=0), cells.max(axis=0), strict=True))
    )
    around = np.array(list(box)) @ space.lattice.cell_vectors
    marked, around = _flat(space.positions(product)), _flat(around)
    corner = np.vstack([marked, around]).min(axis=0) - [shift, 0]
    marked, around = marked - corner, around - corner
    ax.scatter(around[:, 0], around[:, 1], 14, "0.75", linewidths=0)
    offsets = marked - marked.mean(axis=0)
    outline = marked[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    ax.add_patch(Polygon(outline, facecolor=(colour, 0.2), edgecolor=colour, linewidth=2))
    ax.scatter(marked[:, 0], marked[:, 1], 70, colour, zorder=3)
    for point, power in zip(marked, Counter(product).values(), strict=True):
        if power > 1:
            ax.annotate(str(power), point, (5, 5), textcoords="offset points", fontsize="small")
    return float(np.vstack([marked, around])[:, 0].max()) + 0.8


def draw_orbit(ax: Axes, space: Space, orbit: list[Product], colour: str = COLOURS[0]) -> None:
    """The products that share a coefficient, side by side."""
    shift = 0.0
    for product in orbit:
        shift = _draw_product(ax, space, product, shift, colour)
    ax.set_aspect("equal", "datalim")
    ax.margins(0.25)
    ax.set_axis_off()


def formula_figure(found: "Formula | Inference", figure: Figure | None = None) -> Figure:
    """Each set of terms of a formula or an inferred Hamiltonian, with its coefficient.

    The large dots are the spins of one product, and a small number is a power.
    """
    if not found.orbits:
        raise ValueError("no term was found, so there is nothing to draw")
    figure, axes = panels(figure, len(found.orbits), 3, (3.2, 1.9))
    for ax, orbit, coefficient in zip(axes, found.orbits, found.coefficients, strict=True):
        draw_orbit(ax, found.space, orbit, COLOURS[coefficient.value < 0])
        name = found.space.name_of(orbit[0]).replace("_", " ")
        ax.set_title(f"{name}: {coefficient}", fontsize="medium")
    return figure


def diagram_figure(diagram: "PhaseDiagram", figure: Figure | None = None) -> Figure:
    """The regions beside the Fisher metric, and below them a sample of each region."""
    figure, count = own_figure(figure, 8.4, 5.8), len(diagram.names)
    upper, lower = figure.subfigures(2, 1, squeeze=False, height_ratios=(2, 1))[:, 0]
    (first, across), (second, up) = diagram.axes.items()
    regions, metric = upper.subplots(1, 2, sharey=True)
    colours = ListedColormap([_REGION_COLOURS[label % len(_REGION_COLOURS)] for label in range(count)])
    labels = np.ma.masked_less(diagram.labels, 0)
    regions.pcolormesh(across, up, labels.T, cmap=colours, vmin=-0.5, vmax=count - 0.5, rasterized=True)
    for label, (row, column) in enumerate(diagram.centres):
        regions.text(across[row], up[column], str(label), ha="center", va="center", fontweight="bold")
    heights = np.ma.masked_invalid(diagram.heights)
    top = float(heights.max()) or 1.0
    scale = LogNorm(max(float(heights.min()), top / _METRIC_RANGE), top, clip=True)
    mesh = metric.pcolormesh(across, up, heights.T, norm=scale, cmap="cividis", rasterized=True)
    upper.colorbar(mesh, ax=metric, label="trace, for one step of the grid")
    regions.set(xlabel=parameter_label(first), ylabel=parameter_label(second), title="regions")
    metric.set(xlabel=parameter_label(first), title="Fisher metric")
    for label, ax in enumerate(lower.subplots(1, count, squeeze=False)[0]):
        configuration(diagram.data, diagram.examples[label], ax).set(xlabel="", ylabel="")
        name = textwrap.fill(
            f"{label}: {diagram.names[label]}", max(12, round(13 * figure.get_figwidth() / count))
        )
        ax.set_title(as_text(name), fontsize="small")
    return figure
