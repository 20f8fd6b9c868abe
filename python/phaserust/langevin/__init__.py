"""Overdamped Langevin dynamics, with forces that break detailed balance (Ohzeki and Ichiki, 2015).

dx = (−∇E + γF) dt + √(2T) dW, where F leaves the Gibbs distribution stationary.
"""

from .energies import Custom, DoubleWell, Energy, Gaussian
from .runs import Run
from .simulation import simulate

__all__ = ["Custom", "DoubleWell", "Energy", "Gaussian", "Run", "simulate"]
