"""Small networks, as scikit-learn classifiers."""

from .base import Network, TrainingError
from .cnn import CNN
from .mlp import MLP

__all__ = ["CNN", "MLP", "Network", "TrainingError"]
