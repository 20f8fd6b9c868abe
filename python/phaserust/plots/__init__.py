"""Plots. A function for one panel takes and returns an `Axes`; one for several takes and returns a `Figure`.

Without one, each makes its own through pyplot.
"""

from .configurations import configuration, configurations_figure
from .curves import confusion_curves, detectors, diagnosis_figure, signals
from .discoveries import diagram_figure, formula_figure
from .dynamics import comparison_figure, mean_path, relaxation
from .insides import (
    activations,
    correctness,
    kernels_figure,
    maps_figure,
    partial_activations,
    weight_maps_figure,
)
from .scaling import collapse_figure, transition_figure
from .style import COLOURS, save
from .summary import summary_figure
from .thermal import statistics_figure

__all__ = [
    "COLOURS",
    "activations",
    "collapse_figure",
    "comparison_figure",
    "configuration",
    "configurations_figure",
    "confusion_curves",
    "correctness",
    "detectors",
    "diagnosis_figure",
    "diagram_figure",
    "formula_figure",
    "kernels_figure",
    "maps_figure",
    "mean_path",
    "partial_activations",
    "relaxation",
    "save",
    "signals",
    "statistics_figure",
    "summary_figure",
    "transition_figure",
    "weight_maps_figure",
]
