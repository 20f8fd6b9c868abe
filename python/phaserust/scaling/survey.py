"""Compares two small sizes over a wide range of temperatures, to see between which a transition lies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.checks import Array, Reals
from ..stats.estimates import Estimate
from ..stats.reweighting import jackknife_estimate
from .sources import Source

_POINTS = 6
#: Where one end is not on its own side, the range is widened so often by this factor.
_WIDENINGS, _WIDER = 3, 2.0
_MOST_HALVINGS = 5


class Survey(NamedTuple):
    sizes: tuple[int, int]
    temperatures: Reals
    #: A quantity of the smaller and of the larger size.
    small: Estimate[Reals]
    large: Estimate[Reals]

    @property
    def extent(self) -> str:
        return f"between T = {self.temperatures[0]:.3g} and {self.temperatures[-1]:.3g}"


def survey(source: Source, name: str, is_cold: Callable[[Survey], Array]) -> tuple[Survey, int | None]:
    """A quantity of two sizes, and the place of the hottest temperature that is cold, if any is."""
    # The smallest pair that differs enough is the cheapest.
    smallest = source.sizes[0]
    pair = smallest, next((size for size in source.sizes if size >= 2 * smallest), source.sizes[-1])

    def look(temperatures: Reals) -> tuple[Survey, int | None]:
        small, large = (source.survey(size, temperatures) for size in pair)
        shared = np.union1d(small.temperatures, large.temperatures)
        shared = shared[small.covers(shared) & large.covers(shared)]
        if not len(shared):
            raise ValueError(f"the sizes {pair[0]} and {pair[1]} cover no common T; sample both at the same")
        found = Survey(pair, shared, *(jackknife_estimate(own(shared)[name]) for own in (small, large)))
        cold = np.flatnonzero(is_cold(found))
        return found, int(cold[-1]) if len(cold) else None

    found, cold = look(np.geomspace(*source.bounds, _POINTS))
    for _ in range(_WIDENINGS):
        steps = _WIDER ** (np.arange(1, 4) / 3)
        if cold is None:
            found, cold = look(found.temperatures[0] / steps)
        elif cold == len(found.temperatures) - 1:
            found, cold = look(found.temperatures[-1] * steps)
    for _ in range(_MOST_HALVINGS):
        # Close to a first-order transition, only a narrow range below it reaches equilibrium.
        stuck = [own for own in source.unsettled if own < found.temperatures[0]]
        if cold is not None or not stuck:
            break
        found, cold = look(np.array([(max(stuck) + found.temperatures[0]) / 2]))
    for _ in range(_MOST_HALVINGS):
        if cold is None or cold == len(found.temperatures) - 1:
            break
        low, high = found.temperatures[cold : cold + 2]
        if high - low < 2 * source.survey(pair[1], np.empty(0)).width(low):
            break
        found, cold = look(np.array([(low + high) / 2]))
    return found, cold
