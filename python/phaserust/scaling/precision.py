"""Adds samples and sizes until the error is as small as was asked for."""

import math
import sys

from .simulation import SHARE_POWER, Simulation
from .thermal import analyse
from .transition import Outcome, Transition

#: The most by which the work grows before the fit is looked at again, and a margin for the error's own noise.
_LARGEST_STEP, _MARGIN = 6.0, 1.3
#: A drift of this many statistical errors no longer falls with more samples.
_HOPELESS = 4.0
#: The ratio of a further size to the largest so far.
_SIZE_STEP = 1.45


def refine(
    simulation: Simulation, outcome: Outcome, precision: float, time_limit: float, tell: bool
) -> Outcome:
    while (found := outcome[0]) is not None and found.error > precision:
        factor = _MARGIN * (found.error / precision) ** 2
        seconds = factor * simulation.seconds_spent()
        cost = f"about {_duration(seconds)} of processor time"
        if seconds > time_limit:
            raise ValueError(
                f"precision = {precision:g} would take {cost}, which is more than time_limit = "
                f"{time_limit:g} s. So far T = {found}; ask for less, or raise time_limit"
            )
        if simulation.family.given and found.drift > max(precision, _HOPELESS * found.statistical_error):
            raise ValueError(
                f"precision = {precision:g} is beyond these sizes, whose corrections to scaling leave "
                f"T = {found}; add larger sizes, or leave sizes out"
            )
        if tell:
            print(f"T = {found} so far. An error of {precision:g} takes {cost}.", file=sys.stderr)
        if not _add_size(simulation, found):
            simulation.effort *= min(factor, _LARGEST_STEP)
        outcome = analyse(simulation)
    return outcome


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
