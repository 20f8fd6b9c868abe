"""How many steps, and how many seconds, any method takes to decorrelate."""

import math
import time
from contextlib import suppress
from typing import Protocol

import numpy as np

from .._base.checks import Reals
from ..stats.autocorrelation import autocorrelation_time
from ..stats.estimates import Estimate

RECORDS = 2048
_MOST_STEPS_PER_RECORD = 1024
# The ends of a series of n records lower τ by about τ/n, so this keeps that bias under 1%.
_LONGEST_TIME = RECORDS / 100
_LARGEST_ERROR = 0.06


class _Method(Protocol):
    #: Copies of the system that one step moves.
    copies: int

    def advance(self, steps: int) -> None: ...

    def series(self, every: int) -> Reals:
        """``[record, chain]``."""


def scaled(estimate: Estimate[float], factor: float, power: int = 1) -> Estimate[float]:
    value = factor * estimate.value**power
    return Estimate(value, value * estimate.error / estimate.value)


def steps_to_decorrelate(method: _Method, every: int = 1) -> Estimate[float] | None:
    """τ in steps, from series that span ever more of them. The shorter ones serve as burn-in."""
    method.advance(every * RECORDS // 4)
    best = None
    for spacing in every * 4 ** np.arange(round(math.log(_MOST_STEPS_PER_RECORD, 4)) + 1):
        series = method.series(int(spacing))
        if np.ptp(series) == 0:
            raise ValueError("observable is constant, so it has no autocorrelation time")
        with suppress(ValueError):
            found = autocorrelation_time(series)
            if found.error < _LARGEST_ERROR * found.value:
                best = scaled(found, float(spacing))
                if found.value < _LONGEST_TIME:
                    break
    return best


def samples_per_second(method: _Method, steps: Estimate[float]) -> Estimate[float]:
    count, taken = 4, 0.0
    while taken < 0.03:
        count, began = 2 * count, time.perf_counter()
        method.advance(count)
        taken = time.perf_counter() - began
    return scaled(steps, method.copies * count / taken / 2, -1)
