"""The temperatures of a tempering ladder."""

import math

import numpy as np

from .._base.checks import Reals
from ..models import Model
from .request import EquilibrationError

LONGEST_LADDER = 1024
#: The step in ln T, times √N. Where the specific heat is one, two swaps in five then succeed.
_STEP = 1.2
_WIDEST_STEP = 0.3


def _step(model: Model) -> float:
    return min(_WIDEST_STEP, _STEP / math.sqrt(model.n_sites))


def rung_count(model: Model, temperatures: Reals) -> float:
    return math.log(max(model.hot_temperature, temperatures.max()) / temperatures.min()) / _step(model)


def ladder(model: Model, temperatures: Reals, members: list[int]) -> tuple[list[float], list[int]]:
    """The members' temperatures, with helping rungs up to a hot end, and the member at each rung."""
    anchors = sorted((float(temperatures[place]), place) for place in members)
    if rung_count(model, temperatures[members]) > LONGEST_LADDER:
        raise EquilibrationError(
            f"tempering down to T = {anchors[0][0]:g} would need over {LONGEST_LADDER} temperatures; "
            "use a smaller lattice or a higher temperature, or set tempering=False with burn_in and spacing"
        )
    if model.hot_temperature > anchors[-1][0]:
        anchors.append((model.hot_temperature, -1))
    rungs = anchors[:1]
    for high, place in anchors[1:]:
        steps = max(1, math.ceil(math.log(high / rungs[-1][0]) / _step(model)))
        helpers = np.geomspace(rungs[-1][0], high, steps + 1)[1:-1]
        rungs += [*((float(temperature), -1) for temperature in helpers), (high, place)]
    return [temperature for temperature, _ in rungs], [place for _, place in rungs]
