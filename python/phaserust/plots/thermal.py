"""Thermal averages."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from .style import COLOURS, label, panels, series, set_title

if TYPE_CHECKING:
    from ..data.thermodynamics import Statistics

_CURVE_POINTS = 200


def statistics_figure(stats: "Statistics", figure: Figure | None = None) -> Figure:
    """A panel for each thermal average. Where the samples cover the range, reweighting draws the line."""
    names = [name for name in stats if not name.endswith("_squared")]
    figure, axes = panels(figure, len(names), 3, (3.9, 2.9))
    order = np.argsort(stats.temperatures)
    fine = np.linspace(stats.temperatures.min(), stats.temperatures.max(), _CURVE_POINTS)
    covered = stats.covers(fine) if 0 < fine[0] < fine[-1] else np.zeros(len(fine), bool)
    smooth = stats.reweight(fine[covered]) if covered.any() else None
    for ax, name in zip(axes, names, strict=True):
        value, error = stats[name].value[order], stats[name].error[order]
        if name == "correlation_function":
            scale = ScalarMappable(Normalize(*stats.temperatures[order[[0, -1]]]), colormaps["viridis"])
            for temperature, row, errors in zip(stats.temperatures[order], value, error, strict=True):
                ax.errorbar(stats.distances, row, errors, color=scale.to_rgba(temperature), linewidth=1)
            figure.colorbar(scale, ax=ax, label="temperature T")
            ax.set(xlabel="distance r", ylabel="correlation function")
        else:
            has_curve = smooth is not None and name in smooth
            ax.errorbar(
                stats.temperatures[order],
                value,
                error,
                linestyle="none" if has_curve else ":",
                linewidth=1,
                **series(0),
            )
            if smooth is not None and has_curve:
                line = np.full(len(fine), np.nan)
                line[covered] = smooth[name].value
                ax.plot(fine, line, color=COLOURS[0], linewidth=1)
            ax.set(xlabel="temperature T", ylabel=label(name))
    set_title(figure, str(stats.model))
    return figure
