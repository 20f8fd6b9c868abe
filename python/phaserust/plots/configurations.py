"""Pictures of configurations."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._base.checks import Array
from ..data.snapshots import Snapshots
from ..models import Model, Space
from ..models.spins import Colouring
from .style import COLOURS, as_text, own_axes, panels

#: For two or three states, from dark to light, so that they differ in grey print too.
_FEW_COLOURS = {1: ["#F0E442"], 2: [COLOURS[0], "#F0E442"], 3: [COLOURS[0], "#999999", "#F0E442"]}
_MOST_TICKS = 8
#: The samples of a chain are drawn in rows, up to this many.
_MOST_ROWS = 64
_MOST_MARKED_SITES = 128**2


def as_image(values: Array) -> Array:
    """A matrix to draw: a row for one axis, and the middle slice of three or more."""
    while values.ndim > 2:
        values = values[len(values) // 2]
    return np.atleast_2d(values)


def _colour_map(colouring: Colouring) -> Colormap:
    count = len(colouring.labels)
    if colouring.colours or count > len(COLOURS):
        return colormaps[colouring.colours or "viridis"]
    return ListedColormap(_FEW_COLOURS.get(count, COLOURS[:count]))


def _show(ax: Axes, image: Array, colouring: Colouring) -> None:
    low, high = colouring.limits
    ax.imshow(
        image,
        _colour_map(colouring),
        vmin=low,
        vmax=high,
        origin="lower",
        interpolation="nearest",
        aspect="auto",
    )
    ax.set(xticks=[], yticks=[])


def configuration(model: Model | Space | Snapshots, spins: ArrayLike, ax: Axes | None = None) -> Axes:
    """One configuration of a model, or of a data set. The spins of a cell are drawn side by side.

    Planar spins on the square lattice get their vortices (+) and antivortices (○) marked.
    """
    space = model if isinstance(model, Space) else model.geometry
    ax, valid = own_axes(ax), space.validate(spins).reshape(space.shape)
    colouring = space.spins.colouring(valid)
    image = as_image(colouring.values.reshape(*space.cells[:-1], -1))
    _show(ax, image, colouring)
    ax.set_box_aspect(0.25 if len(image) == 1 else np.clip(space.cells[-2] / space.cells[-1], 0.25, 4))
    if space.has_vortices and space.n_sites <= _MOST_MARKED_SITES:
        windings, size = space.vorticity(valid[None])[0], min(40, 18_000 / space.n_sites + 3)
        for sign, marker, name in ((1, "P", "vortex"), (-1, "o", "antivortex")):
            rows, columns = np.nonzero(windings == sign)
            face = "white" if sign > 0 else "black"
            edge = "black" if sign > 0 else "white"
            ax.scatter(
                columns + 0.5,
                rows + 0.5,
                size,
                marker=marker,
                c=face,
                edgecolors=edge,
                linewidths=0.4,
                label=name,
                clip_on=False,
            )
        ax.set(xlim=(-0.5, image.shape[1] - 0.5), ylim=(-0.5, image.shape[0] - 0.5))
    ax.set(xlabel="site" if len(image) == 1 else "x", ylabel="" if len(image) == 1 else "y")
    return ax


def configurations_figure(data: Snapshots, count: int = 5, figure: Figure | None = None) -> Figure:
    """One sample at each of a few points, from the start of the scan to its end. A chain shows several."""
    points, space = data.rows_by_point, data.geometry
    chosen = np.unique(np.linspace(0, len(points) - 1, count).round().astype(int)).tolist()
    figure, axes = panels(figure, len(chosen), count, (2.2, 2.9), margin=0.9)
    for ax, point in zip(axes, chosen, strict=True):
        samples = data.configurations[points[point][:_MOST_ROWS]]
        colouring = space.spins.colouring(samples)
        if len(space.cells) == 1 and len(samples) > 1:
            _show(ax, colouring.values.reshape(len(samples), -1), colouring)
            ax.set(xlabel="site", ylabel="sample", box_aspect=1)
        else:
            configuration(space, samples[0], ax)
        ax.set_title(as_text(data.describe_point(point)), fontsize="medium")
    bar = figure.colorbar(axes[0].images[0], ax=axes, label=colouring.meaning, shrink=0.6, pad=0.01)
    if colouring.labels:
        ticks = range(0, len(colouring.labels), math.ceil(len(colouring.labels) / _MOST_TICKS))
        bar.set_ticks(list(ticks), labels=[f"{colouring.labels[tick]:g}" for tick in ticks])
    handles, names = axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, names, loc="outside lower center", ncols=2, frameon=False, markerscale=1.8)
    return figure
