"""What changes along a scan, found from snapshots alone: the formula, the order and the Hamiltonian."""

from .diagram import PhaseDiagram, phase_diagram
from .formula import Formula, find_formula
from .inference import Inference, infer_model
from .order import Order, find_order

__all__ = [
    "Formula",
    "Inference",
    "Order",
    "PhaseDiagram",
    "find_formula",
    "find_order",
    "infer_model",
    "phase_diagram",
]
