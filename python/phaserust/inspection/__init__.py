"""The insides of a trained network, as data. `phaserust.plots` draws each."""

from .insides import (
    Activations,
    Correctness,
    Kernels,
    WeightMaps,
    activations,
    correctness,
    kernel_response,
    kernels,
    partial_activations,
    weight_maps,
)

__all__ = [
    "Activations",
    "Correctness",
    "Kernels",
    "WeightMaps",
    "activations",
    "correctness",
    "kernel_response",
    "kernels",
    "partial_activations",
    "weight_maps",
]
