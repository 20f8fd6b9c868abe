from . import boltzmann, exact, inspection, langevin, plots
from ._base.backend import backends, current_backend, use_backend
from ._core import __version__
from .comparison import Comparison, compare_dynamics
from .data.dataset import Dataset
from .data.snapshots import Snapshots
from .data.storage import load
from .data.thermodynamics import Statistics
from .diagnostics import Curve, Diagnosis, confusion, detectors, diagnose, threshold_curve
from .discovery import (
    Formula,
    Inference,
    Order,
    PhaseDiagram,
    find_formula,
    find_order,
    infer_model,
    phase_diagram,
)
from .models import (
    J1J2,
    XY,
    BaxterWu,
    BlumeCapel,
    Clock,
    GaugeIsing,
    Hamiltonian,
    Heisenberg,
    Ising,
    Lattice,
    Model,
    Potts,
    glass_couplings,
    shell_couplings,
    vorticity,
)
from .networks import CNN, MLP, TrainingError
from .readers import read, read_sizes
from .sampling import Chains, EquilibrationError, Update, measure, quench, sample, sample_to_file, scan
from .scaling import Collapse, Transition, collapse, locate_transition, network_scaling
from .stats.autocorrelation import autocorrelation_time
from .stats.estimates import Estimate

__all__ = [
    "CNN",
    "J1J2",
    "MLP",
    "XY",
    "BaxterWu",
    "BlumeCapel",
    "Chains",
    "Clock",
    "Collapse",
    "Comparison",
    "Curve",
    "Dataset",
    "Diagnosis",
    "EquilibrationError",
    "Estimate",
    "Formula",
    "GaugeIsing",
    "Hamiltonian",
    "Heisenberg",
    "Inference",
    "Ising",
    "Lattice",
    "Model",
    "Order",
    "PhaseDiagram",
    "Potts",
    "Snapshots",
    "Statistics",
    "TrainingError",
    "Transition",
    "Update",
    "__version__",
    "autocorrelation_time",
    "backends",
    "boltzmann",
    "collapse",
    "compare_dynamics",
    "confusion",
    "current_backend",
    "detectors",
    "diagnose",
    "exact",
    "find_formula",
    "find_order",
    "glass_couplings",
    "infer_model",
    "inspection",
    "langevin",
    "load",
    "locate_transition",
    "measure",
    "network_scaling",
    "phase_diagram",
    "plots",
    "quench",
    "read",
    "read_sizes",
    "sample",
    "sample_to_file",
    "scan",
    "shell_couplings",
    "threshold_curve",
    "use_backend",
    "vorticity",
]
