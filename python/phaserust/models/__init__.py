"""Lattices, kinds of spin, models and their observables."""

from .base import Model, require_model
from .catalogue import J1J2, MODELS, BaxterWu, BlumeCapel, GaugeIsing, model_class, named_model
from .couplings import glass_couplings, shell_couplings
from .hamiltonian import Hamiltonian
from .lattice import Lattice
from .pairs import XY, Clock, Heisenberg, Ising, PairModel, Potts
from .space import Space
from .vortices import vorticity

__all__ = [
    "J1J2",
    "MODELS",
    "XY",
    "BaxterWu",
    "BlumeCapel",
    "Clock",
    "GaugeIsing",
    "Hamiltonian",
    "Heisenberg",
    "Ising",
    "Lattice",
    "Model",
    "PairModel",
    "Potts",
    "Space",
    "glass_couplings",
    "model_class",
    "named_model",
    "require_model",
    "shell_couplings",
    "vorticity",
]
