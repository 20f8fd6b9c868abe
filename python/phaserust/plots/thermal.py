"""Thermal averages, and finite-size scaling."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ..scaling.transition import JUMP, LOGARITHM, Transition
from .style import label, mark_temperature, panels, series

if TYPE_CHECKING:
    from ..data.thermodynamics import Statistics


def statistics_figure(stats: "Statistics", figure: Figure | None = None) -> Figure:
    """A panel for each thermal average."""
    names = [name for name in stats if not name.endswith("_squared")]
    figure, axes = panels(figure, len(names), 3, (3.9, 2.9))
    order = np.argsort(stats.temperatures)
    for ax, name in zip(axes, names, strict=True):
        value, error = stats[name].value[order], stats[name].error[order]
        if name == "correlation_function":
            scale = ScalarMappable(Normalize(*stats.temperatures[order[[0, -1]]]), colormaps["viridis"])
            for temperature, row, errors in zip(stats.temperatures[order], value, error, strict=True):
                ax.errorbar(stats.distances, row, errors, color=scale.to_rgba(temperature), linewidth=1)
            figure.colorbar(scale, ax=ax, label="temperature T")
            ax.set(xlabel="distance r", ylabel="correlation function")
        else:
            ax.errorbar(stats.temperatures[order], value, error, linewidth=1, **series(0))
            ax.set(xlabel="temperature T", ylabel=label(name))
    figure.suptitle(label(str(stats.model)), fontsize="medium")
    return figure


def transition_figure(transition: Transition, figure: Figure | None = None) -> Figure:
    """The fitted quantity for each size, and its collapse.

    For the helicity modulus, what collapses is the constant C of the logarithmic correction: at the
    transition it is the same for every size.
    """
    figure, (raw, collapsed) = panels(figure, 2, 2, (5.2, 3.9))
    for index, (size, stats) in enumerate(transition.statistics.items()):
        temperatures, found = stats.temperatures, stats[transition.quantity]
        style = {"label": f"L = {size}", "linewidth": 1, **series(index)}
        raw.errorbar(temperatures, found.value, found.error, **style)
        if transition.nu:
            scaled = (temperatures / transition.value - 1) * size ** (1 / transition.nu.value)
            collapsed.errorbar(
                scaled, found.value, found.error, **{**style, "linestyle": "none", "markersize": 6}
            )
        else:
            excess = np.where(
                found.value / temperatures > JUMP + 0.02, found.value / temperatures - JUMP, np.nan
            )
            collapsed.errorbar(
                temperatures,
                LOGARITHM / excess - np.log(size),
                LOGARITHM / excess**2 * found.error / temperatures,
                **style,
            )
    mark_temperature(raw, transition.value, f"transition, {transition}")
    raw.set(xlabel="temperature T", ylabel=label(transition.quantity))
    if transition.nu:
        collapsed.set(
            xlabel=r"$(T/T_c - 1)\,L^{1/\nu}$",
            ylabel=label(transition.quantity),
            title=f"ν = {transition.nu}",
        )
    else:
        mark_temperature(collapsed, transition.value, "transition")
        collapsed.set(xlabel="temperature T", ylabel=f"C in Υ/T = {JUMP:.4f} + {LOGARITHM:.4f}/(ln L + C)")
    for ax in (raw, collapsed):
        ax.legend(fontsize="small")
        ax.locator_params(axis="x", nbins=6)
    return figure
