"""Confusion curves, threshold curves and the other detectors."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import (
    COLOURS,
    as_text,
    label,
    legend_below,
    mark_temperature,
    own_axes,
    panels,
    parameter_label,
    series,
    set_title,
)

if TYPE_CHECKING:
    from ..diagnostics import Curve, Diagnosis, Signal


def confusion_curves(
    network: "Curve | None",
    thresholds: "Mapping[str, Curve] | None" = None,
    balanced: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The accuracy of a network over the guesses, beside that of thresholds on observables."""
    ax = own_axes(ax)
    for index, (name, curve) in enumerate((thresholds or {}).items()):
        accuracy, error = (
            (curve.balanced_accuracy, curve.balanced_error) if balanced else (curve.accuracy, curve.error)
        )
        ax.plot(
            curve.guesses, 100 * accuracy, label=f"threshold on {label(name)}", linewidth=1.2, **series(index)
        )
        ax.fill_between(
            curve.guesses,
            100 * (accuracy - error),
            100 * (accuracy + error),
            color=COLOURS[index % len(COLOURS)],
            alpha=0.2,
            linewidth=0,
        )
    if network is not None:
        accuracy, error = (
            (network.balanced_accuracy, network.balanced_error)
            if balanced
            else (network.accuracy, network.error)
        )
        ax.errorbar(
            network.guesses,
            100 * accuracy,
            100 * error,
            fmt="o",
            color="black",
            markerfacecolor="none",
            markersize=5,
            linewidth=1,
            label=f"network on {label(network.name)}",
        )
        if network.peak:
            peak = network.peak
            mark_temperature(ax, peak.value, f"network's peak, {peak}", ":")
            ax.axvspan(peak.value - peak.error, peak.value + peak.error, color="0.9", linewidth=0, zorder=0)
    drawn = [curve for curve in (network, *(thresholds or {}).values()) if curve is not None]
    ax.set(
        xlabel=f"guess {as_text(drawn[0].parameter)}*" if drawn else "guess",
        ylabel="held-out balanced accuracy (%)" if balanced else "held-out accuracy (%)",
    )
    ax.legend(fontsize="small")
    return ax


def signals(
    named: "Mapping[str, Signal]", ylabel: str = "signal", normalise: bool = False, ax: Axes | None = None
) -> Axes:
    """Quantities along the parameter with their errors, if asked each divided by its largest size."""
    ax = own_axes(ax)
    for index, (name, signal) in enumerate(named.items()):
        scale = (np.abs(signal.value).max() or 1) if normalise else 1
        peak = f", peak at {signal.peak.value:.3g}" if signal.peak else ", no peak"
        ax.errorbar(
            signal.positions,
            signal.value / scale,
            signal.error / scale,
            label=label(name) + peak,
            linewidth=1.2,
            **series(index),
        )
        ax.set_xlabel(parameter_label(signal.parameter))
    ax.set(ylabel=f"{ylabel}, relative to its maximum" if normalise else ylabel)
    ax.legend(fontsize="small")
    return ax


def detectors(found: "Mapping[str, Curve | Signal]", ax: Axes | None = None) -> Axes:
    """The results of `phaserust.detectors` on one scale, each from its lowest to its highest value."""
    from ..diagnostics import Curve

    ax = own_axes(ax)
    for index, (name, result) in enumerate(found.items()):
        x, y = (
            (result.guesses, result.accuracy)
            if isinstance(result, Curve)
            else (result.positions, result.value)
        )
        peak = f", peak at {result.peak.value:.3g}" if result.peak else ", no peak"
        span = np.ptp(y) or 1
        ax.errorbar(
            x,
            (y - y.min()) / span,
            result.error / span,
            label=label(name) + peak,
            linewidth=1.2,
            **series(index),
        )
        ax.set_xlabel(parameter_label(result.parameter))
    ax.set(ylabel="signal, scaled from 0 to 1")
    legend_below(ax)
    return ax


def diagnosis_figure(result: "Diagnosis", figure: Figure | None = None) -> Figure:
    """Each confusion curve of a diagnosis beside the threshold curves, with the transition if it was
    located.
    """
    figure, axes = panels(figure, len(result.curves), 2, (6.6, 5.0))
    for ax, curve in zip(axes, result.curves.values(), strict=True):
        if result.transition and curve.guesses[0] < result.transition.value < curve.guesses[-1]:
            mark_temperature(ax, result.transition.value, f"transition, {result.transition}")
        confusion_curves(curve, result.thresholds, ax=ax)
        legend_below(ax)
    set_title(figure, result.data.subject)
    return figure
