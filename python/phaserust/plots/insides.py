"""The insides of a network, from the results of `phaserust.inspection`."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._base.checks import Array
from .configurations import as_image
from .style import COLOURS, MARKERS, SIGNED, label, own_axes, panels

if TYPE_CHECKING:
    from ..inspection import Activations, Correctness, Kernels, WeightMaps

_MOST_POINTS = 2500


def _thinned(count: int) -> slice:
    return slice(None, None, math.ceil(count / _MOST_POINTS))


def activations(found: "Activations", units: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """Hidden activations against an observable. The legend names up to eight units, the most linear first."""
    ax, rows = own_axes(ax), _thinned(len(found.observable))
    for place, unit in enumerate(np.argsort(-found.r_squared) if units is None else units):
        name = f"unit {unit + 1}, R² = {found.r_squared[unit]:.2f}" if place < len(COLOURS) else None
        style: dict[str, Any] = {"c": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}
        ax.scatter(
            found.observable[rows],
            found.values[rows, unit],
            5,
            linewidths=0,
            alpha=0.6,
            label=name,
            zorder=2 - place / 1e3,
            **style,
        )
    ax.set(xlabel=label(found.name), ylabel="hidden activation")
    ax.legend(fontsize="small", markerscale=2.5, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def partial_activations(
    parts: Mapping[str, Array], observable: ArrayLike, name: str = "energy", ax: Axes | None = None
) -> Axes:
    """One unit's activation, and its parts by the roles of the kernels, against an observable."""
    ax, against = own_axes(ax), np.asarray(observable)
    rows = _thinned(len(against))
    for index, (role, values) in enumerate(parts.items()):
        fit = np.corrcoef(against, values)[0, 1] ** 2 if np.ptp(values) and np.ptp(against) else 0
        ax.scatter(
            against[rows],
            values[rows],
            6,
            COLOURS[index],
            marker=MARKERS[index],
            linewidths=0,
            alpha=0.6,
            label=f"{role}, R² = {fit:.2f}",
        )
    ax.set(xlabel=label(name), ylabel="activation")
    ax.legend(fontsize="small", markerscale=2.5)
    return ax


def correctness(found: "Correctness", by_class: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Right and wrong samples in a plane.

    With names for the classes, each predicted class gets its own colours.
    """
    ax, kept = own_axes(ax), np.zeros(len(found.x), bool)
    kept[:: math.ceil(len(kept) / (4 * _MOST_POINTS))] = True
    groups = {"": kept}
    if by_class:
        groups = {
            f" as {label(name)}": kept & (found.predicted == value)
            for name, value in zip(by_class, np.unique(found.predicted), strict=False)
        }
    for index, (name, members) in enumerate(groups.items()):
        right, wrong = members & found.correct, members & ~found.correct
        ax.scatter(
            found.x[right],
            found.y[right],
            4,
            ("#56B4E9", "#999999")[index % 2],
            linewidths=0,
            alpha=0.6,
            label=f"right{name}",
        )
        ax.scatter(
            found.x[wrong],
            found.y[wrong],
            14,
            ("#D55E00", "#000000")[index % 2],
            marker="x+"[index % 2],
            linewidths=0.8,
            label=f"wrong{name}",
            zorder=3,
        )
    ax.set(xlabel=label(found.names[0]), ylabel=label(found.names[1]))
    ax.legend(fontsize="small", markerscale=1.8, title=f"{found.correct.mean():.1%} right")
    return ax


def maps_figure(
    maps: ArrayLike, titles: Sequence[str], meaning: str = "weight", figure: Figure | None = None
) -> Figure:
    """Arrays on the lattice, or kernels, on one scale of colours that is white at zero."""
    images = [as_image(values) for values in np.asarray(maps)]
    columns = 4 if len(images) <= 16 else 8
    figure, axes = panels(figure, len(images), columns, (2.0, 2.5), margin=0.9)
    small = images[0].size <= 16
    limit = float(np.quantile(np.abs(images), 1 if small else 0.995)) or 1
    for ax, image, title in zip(axes, images, titles, strict=True):
        ax.imshow(
            image,
            cmap=SIGNED,
            vmin=-limit,
            vmax=limit,
            origin="lower",
            interpolation="nearest",
            aspect="auto",
        )
        for (row, column), value in np.ndenumerate(image) if small else ():
            ax.text(
                column,
                row,
                f"{value:.2f}",
                ha="center",
                va="center",
                fontsize=7,
                color="white" if abs(value) > 0.6 * limit else "black",
            )
        ax.set(
            xticks=[],
            yticks=[],
            xlabel="x",
            ylabel="y",
            box_aspect=0.4 if len(image) == 1 < image.size else 1,
        )
        ax.set_title(title, fontsize="small")
    figure.colorbar(axes[0].images[0], ax=axes, label=meaning, shrink=0.8, pad=0.02)
    return figure


def weight_maps_figure(found: "WeightMaps", unit: int | None = None, figure: Figure | None = None) -> Figure:
    """Each hidden unit's first map, with its bias and mean output weight; or all the maps of one `unit`."""
    if unit is not None:
        figure = maps_figure(
            found.maps[unit],
            [f"kernel or channel {k + 1}" for k in range(found.maps.shape[1])],
            figure=figure,
        )
        figure.suptitle(
            f"unit {unit + 1}: bias {found.biases[unit]:.2f}, output {found.output_weights[unit].mean():.2f}",
            fontsize="medium",
        )
        return figure
    outputs = found.output_weights.mean(axis=1)
    titles = [
        f"unit {k + 1}\nbias {bias:.2f}, output {outputs[k]:.2f}" for k, bias in enumerate(found.biases)
    ]
    return maps_figure(found.maps[:, 0], titles, figure=figure)


def kernels_figure(found: "Kernels", figure: Figure | None = None) -> Figure:
    """Each kernel with its role and bias. Of several channels, the strongest is shown."""
    strongest = np.abs(found.weights).reshape(*found.weights.shape[:2], -1).sum(axis=2).argmax(axis=1)
    channels = [
        f", channel {channel + 1}" if found.weights.shape[1] > 1 else "" for channel in strongest.tolist()
    ]
    titles = [
        f"{k + 1}: {role}\nbias {found.biases[k]:.2f}{channels[k]}" for k, role in enumerate(found.roles)
    ]
    return maps_figure(found.weights[np.arange(len(strongest)), strongest], titles, figure=figure)
