"""Relaxation under Langevin dynamics, and comparisons of dynamics."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import COLOURS, label, own_axes, panels

if TYPE_CHECKING:
    from ..comparison import Comparison
    from ..langevin import Run


def relaxation(runs: "Mapping[str, Run]", observable: str = "x", ax: Axes | None = None) -> Axes:
    """The mean of an observable over time, with its error. A second replica is dashed."""
    ax = own_axes(ax)
    for index, (name, run) in enumerate(runs.items()):
        mean, colour = run.mean(observable), COLOURS[index % len(COLOURS)]
        for replica, (value, error) in enumerate(zip(mean.value.T, mean.error.T, strict=True)):
            which = f", replica {replica + 1}" if mean.value.shape[1] > 1 else ""
            ax.plot(
                run.time,
                value,
                "--" if replica else "-",
                color=colour,
                linewidth=1.3,
                label=label(name) + which,
            )
            ax.fill_between(run.time, value - error, value + error, color=colour, alpha=0.2, linewidth=0)
    ax.set(xlabel="time t", ylabel=f"mean {label(observable)}")
    ax.legend(fontsize="small")
    return ax


def mean_path(runs: "Mapping[str, Run]", observable: str = "x", ax: Axes | None = None) -> Axes:
    """The path of the means of two replicas, from its start (●)."""
    ax = own_axes(ax)
    for index, (name, run) in enumerate(runs.items()):
        first, second = run.mean(observable).value.T[[0, -1]]
        ax.plot(
            first,
            second,
            color=COLOURS[index % len(COLOURS)],
            marker="o",
            markevery=[0],
            linewidth=1.3,
            label=label(name),
        )
    ax.set(xlabel=f"mean {label(observable)} of replica 1", ylabel=f"mean {label(observable)} of replica 2")
    ax.legend(fontsize="small")
    return ax


def comparison_figure(comparison: "Comparison", figure: Figure | None = None) -> Figure:
    """A panel for each measure of a comparison, with a row for each method."""
    measures = comparison.measures
    figure, axes = panels(figure, len(measures), 3, (3.9, 1.3 + 0.32 * len(comparison)))
    places = np.arange(len(comparison))
    for ax, (title, values) in zip(axes, measures.items(), strict=True):
        ax.errorbar(values.value, places, xerr=values.error, fmt="o", color=COLOURS[0])
        wide = np.nanmax(values.value) > 30 * np.nanmin(values.value)
        ax.set(**({"xscale": "log"} if wide else {"xlim": (0, 1.15 * np.nanmax(values.value))}))
        ax.set(xlabel=title, ylim=(len(places) - 0.5, -0.5))
        ax.set_yticks(places, list(map(label, comparison)) if ax is axes[0] else [""] * len(places))
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        ax.grid(alpha=0.3)
    return figure
