"""Finite-size scaling: where the transition of the infinite lattice is."""

from .data_collapse import Collapse, collapse
from .inferred import scale_inferred
from .network import network_scaling
from .search import locate_transition, search_transition
from .transition import Transition

__all__ = [
    "Collapse",
    "Transition",
    "collapse",
    "locate_transition",
    "network_scaling",
    "scale_inferred",
    "search_transition",
]
