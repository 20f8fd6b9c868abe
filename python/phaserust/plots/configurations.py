"""Pictures of configurations."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._base.checks import Array
from ..models import Model
from .style import COLOURS, own_axes, panels

if TYPE_CHECKING:
    from ..data.dataset import Dataset

_MOST_MARKED_SITES = 128**2


def as_image(values: Array) -> Array:
    """A matrix to draw: a row for one axis, and the middle slice of three or more."""
    while values.ndim > 2:
        values = values[len(values) // 2]
    return np.atleast_2d(values)


def configuration(model: Model, spins: ArrayLike, ax: Axes | None = None) -> Axes:
    """One configuration.

    Planar spins on the square lattice get their vortices (+) and antivortices (○) marked.
    """
    ax, valid = own_axes(ax), model.validate(spins).reshape(model.shape)
    if model.planar:
        values, colours, limits = model.angles(valid), colormaps["twilight"], (0.0, 2 * np.pi)
    elif model.spin_shape:
        values, colours, limits = valid[..., -1], colormaps["cividis"], (-1.0, 1.0)
    elif model.name == "ising":
        values, colours, limits = valid, ListedColormap([COLOURS[0], "#F0E442"]), (-2.0, 2.0)
    else:
        values, limits = valid, (-0.5, model.q - 0.5)
        colours = ListedColormap(COLOURS[: model.q]) if model.q <= len(COLOURS) else colormaps["viridis"]
    image = as_image(values.reshape(len(values), -1) if model.lattice.kind == "honeycomb" else values)
    ax.imshow(
        image,
        cmap=colours,
        vmin=limits[0],
        vmax=limits[1],
        origin="lower",
        interpolation="nearest",
        aspect="auto",
    )
    ax.set_box_aspect(
        0.25 if len(image) == 1 else np.clip(model.lattice.cells[-2] / model.lattice.cells[-1], 0.25, 4)
    )
    if "vortex_density" in model.observables and model.lattice.n_sites <= _MOST_MARKED_SITES:
        windings, size = model.vorticity(valid), min(40, 18_000 / model.lattice.n_sites + 3)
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
    ax.set(
        xticks=[], yticks=[], xlabel="site" if len(image) == 1 else "x", ylabel="" if len(image) == 1 else "y"
    )
    return ax


def configurations_figure(data: "Dataset", count: int = 5, figure: Figure | None = None) -> Figure:
    """One sample at each of a few temperatures, from the coldest to the hottest."""
    chosen = np.unique(np.linspace(0, len(data.temperatures) - 1, count).round().astype(int))
    figure, axes = panels(figure, len(chosen), count, (2.2, 2.9), margin=0.9)
    for ax, index in zip(axes, chosen, strict=True):
        configuration(data.model, data.configurations[data.rows_by_temperature[index][0]], ax)
        ax.set_title(f"T = {data.temperatures[index]:.4g}")
    model = data.model
    meaning = {"ising": "spin", "potts": "state", "heisenberg": "z component"}.get(model.name, "angle")
    ticks = {"spin": [-1, 1], "state": list(range(0, model.q, -(-model.q // 8) or 1))}.get(meaning)
    figure.colorbar(axes[0].images[0], ax=axes, label=meaning, ticks=ticks, shrink=0.6, pad=0.01)
    handles, names = axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, names, loc="outside lower center", ncols=2, frameon=False, markerscale=1.8)
    return figure
