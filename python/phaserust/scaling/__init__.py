"""Finite-size scaling: where the transition of the infinite lattice is."""

from .search import locate_transition, search_transition
from .transition import Transition

__all__ = ["Transition", "locate_transition", "search_transition"]
