"""Monte Carlo sampling of the lattice models."""

from .chains import Chains
from .datasets import quench, sample, sample_to_file
from .measurement import measure
from .request import EquilibrationError
from .scanning import scan
from .updates import Update

__all__ = ["Chains", "EquilibrationError", "Update", "measure", "quench", "sample", "sample_to_file", "scan"]
