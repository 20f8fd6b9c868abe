"""Exact results to check against. All are per site, with each bond counted once."""

from .ising import kaufman, onsager
from .known import known_transition
from .states import enumeration

__all__ = ["enumeration", "kaufman", "known_transition", "onsager"]
