"""A whole diagnosis in one figure."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .configurations import configuration
from .curves import confusion_curves
from .discoveries import draw_orbit
from .style import as_text, mark_temperature, own_figure, parameter_label, series

if TYPE_CHECKING:
    from ..diagnostics import Diagnosis

#: The order parameter is averaged over this many samples at each value.
_SAMPLES_EACH = 200


def _draw_order(result: "Diagnosis", ax: Axes) -> None:
    assert result.order is not None
    data = result.curves[result.features].folds.data
    means = [
        result.order(data.configurations[rows[:: math.ceil(len(rows) / _SAMPLES_EACH)]]).mean()
        for rows in data.rows_by_point
    ]
    ax.plot(data.axes[data.parameter], means, linewidth=1.2, **series(0))
    ax.set(xlabel=parameter_label(data.parameter), ylabel="order parameter", ylim=(0, None))
    ax.set_title(f"order: {result.order.name}", fontsize="medium", wrap=True)


def summary_figure(result: "Diagnosis", figure: Figure | None = None) -> Figure:
    """Samples along the scan, and below them the formula's leading term, the order and the transition."""
    figure, data, transition = own_figure(figure, 9.6, 4.9), result.data, result.transition
    upper, lower = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 1.7))[:, 0]
    points = np.unique(np.linspace(0, len(data.rows_by_point) - 1, 6).round().astype(int)).tolist()
    for ax, point in zip(upper.subplots(1, len(points)), points, strict=True):
        configuration(data, data.configurations[data.rows_by_point[point][0]], ax).set(xlabel="", ylabel="")
        ax.set_title(as_text(f"{data.parameter} = {data.axes[data.parameter][point]:.3g}"), fontsize="medium")
    *others, last = lower.subplots(1, 1 + bool(result.formula) + bool(result.order), squeeze=False)[0]
    if formula := result.formula:
        draw_orbit(others[0], formula.space, formula.orbits[0])
        more = " and more" if len(formula.orbits) > 1 else ""
        others[0].set_title(f"formula: {formula.names[0].replace('_', ' ')}{more}", fontsize="medium")
    if result.order:
        _draw_order(result, others[-1])
    confusion_curves(result.curves[result.features], ax=last).legend().remove()
    if transition:
        mark_temperature(last, transition.value, "transition")
    title = f"transition: {transition}" if transition else f"peak: {result.peak or 'none found'}"
    last.set_title(title, fontsize="medium")
    return figure
