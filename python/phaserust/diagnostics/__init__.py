"""Where a network puts the transition, what it learned, and whether its answer is the transition."""

from .curves import Curve
from .detection import detectors
from .diagnosis import diagnose
from .ranking import Match
from .results import Diagnosis
from .scans import confusion
from .signals import Signal
from .thresholds import threshold_curve

__all__ = ["Curve", "Diagnosis", "Match", "Signal", "confusion", "detectors", "diagnose", "threshold_curve"]
