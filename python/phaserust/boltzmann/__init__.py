"""Boltzmann learning: maximum likelihood for energy-based models, as scikit-learn density estimators."""

from .custom import EnergyMachine
from .gaussian import GaussianMachine
from .ising import IsingMachine
from .xy import XYMachine

__all__ = ["EnergyMachine", "GaussianMachine", "IsingMachine", "XYMachine"]
