"""Find phase transitions with neural networks, and see what the networks really learned.

Names are imported when they are first used, so that sampling never loads scikit-learn or matplotlib.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import __version__

if TYPE_CHECKING:
    from . import boltzmann, exact, inspection, langevin, plots
    from ._base.backend import backends, current_backend, use_backend
    from .comparison import Comparison, compare_dynamics
    from .data.dataset import Dataset
    from .data.storage import load
    from .data.thermodynamics import Statistics
    from .diagnostics import Curve, Diagnosis, confusion, detectors, diagnose, threshold_curve
    from .models import (
        XY,
        Clock,
        Heisenberg,
        Ising,
        Model,
        Potts,
        glass_couplings,
        shell_couplings,
        vorticity,
    )
    from .models.lattice import Lattice
    from .networks import CNN, MLP, TrainingError
    from .readers import read
    from .sampling import Chains, EquilibrationError, Update, measure, quench, sample, sample_to_file
    from .scaling import Transition, locate_transition
    from .stats.autocorrelation import autocorrelation_time
    from .stats.estimates import Estimate

_HOMES = {
    "stats.autocorrelation": ["autocorrelation_time"],
    "_base.backend": ["backends", "current_backend", "use_backend"],
    "comparison": ["Comparison", "compare_dynamics"],
    "data.dataset": ["Dataset"],
    "diagnostics": ["Curve", "Diagnosis", "confusion", "detectors", "diagnose", "threshold_curve"],
    "stats.estimates": ["Estimate"],
    "models.lattice": ["Lattice"],
    "models": [
        "Clock",
        "Heisenberg",
        "Ising",
        "Model",
        "Potts",
        "XY",
        "glass_couplings",
        "shell_couplings",
        "vorticity",
    ],
    "networks": ["CNN", "MLP", "TrainingError"],
    "readers": ["read"],
    "sampling": ["Chains", "EquilibrationError", "Update", "measure", "quench", "sample", "sample_to_file"],
    "scaling": ["Transition", "locate_transition"],
    "data.storage": ["load"],
    "data.thermodynamics": ["Statistics"],
}
_SUBMODULES = ["boltzmann", "exact", "inspection", "langevin", "plots"]

__all__ = [
    "CNN",
    "MLP",
    "XY",
    "Chains",
    "Clock",
    "Comparison",
    "Curve",
    "Dataset",
    "Diagnosis",
    "EquilibrationError",
    "Estimate",
    "Heisenberg",
    "Ising",
    "Lattice",
    "Model",
    "Potts",
    "Statistics",
    "TrainingError",
    "Transition",
    "Update",
    "__version__",
    "autocorrelation_time",
    "backends",
    "boltzmann",
    "compare_dynamics",
    "confusion",
    "current_backend",
    "detectors",
    "diagnose",
    "exact",
    "glass_couplings",
    "inspection",
    "langevin",
    "load",
    "locate_transition",
    "measure",
    "plots",
    "quench",
    "read",
    "sample",
    "sample_to_file",
    "shell_couplings",
    "threshold_curve",
    "use_backend",
    "vorticity",
]

if "PHASERUST_BACKEND" in os.environ:
    _core.use_backend(os.environ["PHASERUST_BACKEND"])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    for module, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(importlib.import_module(f".{module}", __name__), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
