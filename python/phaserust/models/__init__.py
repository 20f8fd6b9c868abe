"""Spin models: their configurations, energies and observables."""

from .base import Model, require_model
from .catalogue import MODELS, XY, Clock, Heisenberg, Ising, Potts, named_model
from .couplings import glass_couplings, shell_couplings
from .vortices import vorticity

__all__ = [
    "MODELS",
    "XY",
    "Clock",
    "Heisenberg",
    "Ising",
    "Model",
    "Potts",
    "glass_couplings",
    "named_model",
    "require_model",
    "shell_couplings",
    "vorticity",
]
