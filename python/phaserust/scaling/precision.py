"""Adds samples and sizes until the error is as small as was asked for."""

import math
import sys
from typing import NamedTuple

from .simulation import SHARE_POWER, Simulation
from .thermal import analyse
from .transition import Outcome, Transition

#: The most by which the work grows before the fit is looked at again, and a margin for the error's own noise.
_LARGEST_STEP, _MARGIN = 6.0, 1.3
#: A short first search gives the estimate of the time within a second or two.
FIRST_EFFORT = 1 / _LARGEST_STEP
#: Larger sizes join on the way, so the time grows by about this much more than the samples do.
_DEARER = 2.0
#: A drift of this many statistical errors no longer falls with more samples.
_HOPELESS = 4.0
#: The ratio of a further size to the largest so far.
_SIZE_STEP = 1.45


class Goal(NamedTuple):
    precision: float
    #: In seconds of processor time.
    time_limit: float
    #: Whether to print the estimates of the time.
    tell: bool

    def reach(self, simulation: Simulation, outcome: Outcome) -> Outcome:
        while (found := outcome[0]) is not None and found.error > self.precision:
            factor = _MARGIN * (found.error / self.precision) ** 2
            self._announce(simulation, found, _DEARER * factor * simulation.seconds_spent())
            if simulation.effort < 1 or not _add_size(simulation, found):
                simulation.effort *= min(factor, _LARGEST_STEP)
            outcome = analyse(simulation)
        return outcome

    def _announce(self, simulation: Simulation, found: Transition, seconds: float) -> None:
        """Says how long it will take, or refuses."""
        cost = f"about {_duration(seconds)} of processor time"
        if seconds > self.time_limit:
            raise ValueError(
                f"precision = {self.precision:g} would take {cost}, which is more than time_limit = "
                f"{self.time_limit:g} s. So far T = {found}; ask for less, or raise time_limit"
            )
        if simulation.family.given and found.drift > max(self.precision, _HOPELESS * found.statistical_error):
            raise ValueError(
                f"precision = {self.precision:g} is beyond these sizes, whose corrections to scaling leave "
                f"T = {found}; add larger sizes, or leave sizes out"
            )
        if self.tell:
            print(f"T = {found} so far. An error of {self.precision:g} takes {cost}.", file=sys.stderr)


def _add_size(simulation: Simulation, found: Transition) -> bool:
    """More samples do little against corrections to scaling, so where those dominate, a larger size joins."""
    if simulation.family.given or found.drift < found.statistical_error:
        return False
    largest = simulation.sizes[-1]
    size = simulation.family.fitting(_SIZE_STEP * largest, simulation.period)
    if size is None or size <= largest:
        return False
    simulation.sizes = [*simulation.sizes, size]
    # This keeps the samples that the smaller sizes are owed.
    simulation.effort *= (size / largest) ** SHARE_POWER
    return True


def _duration(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    for unit, length in units.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{math.ceil(seconds)} seconds"
