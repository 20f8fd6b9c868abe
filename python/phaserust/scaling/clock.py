"""The lower transition of a clock model, where its q directions pin the spins."""

from dataclasses import replace

import numpy as np

from ..stats.estimates import Estimate
from .fitting import by_size, half_size, last_exponent
from .sources import NotCoveredError, Source
from .transition import Transition

#: As at the upper transition, η has a correction, here a factor 1 + 1/(2 (ln L + C)). A few sizes cannot
#: measure this C, so the answer is given for the middle one of these, and its range counts as doubt.
_CONSTANTS = np.array([0.0, 1.5, 6.0])
_MOST_STEPS = 10
#: Two transitions that are closer than this share of T, as with five states, disturb each other on small
#: lattices. Half their distance then counts as doubt about the upper one.
_CLOSE = 0.1


def with_lower_transition(source: Source, upper: Transition) -> Transition:
    lower = _lower_transition(source, upper.value)
    if lower is None or upper.value - lower.value > _CLOSE * upper.value:
        return replace(upper, lower=lower)
    drift = float(np.hypot(upper.drift, (upper.value - lower.value) / 2))
    return replace(upper, lower=lower, drift=drift, error=float(np.hypot(upper.statistical_error, drift)))


def _lower_transition(source: Source, upper: float) -> Estimate[float] | None:
    """Where m² falls as L^−η with η = 4/q² (José et al., 1977). None if the samples do not get there."""
    sizes = [source.sizes[half_size(np.array(source.sizes))], source.sizes[-1]]
    lengths, q = np.array(sizes, float), source.model(sizes[0]).q
    levels = 4 / q**2 * (1 + 1 / (2 * (np.log(lengths).mean() + _CONSTANTS)))

    def eta(temperature: float) -> Estimate[float]:
        for size in sizes:
            if not (source.curves(size).covers(temperature)[0] or source.explore(size, temperature)):
                raise NotCoveredError
        squares = [source.curves(size).at(temperature)["magnetization_squared"] for size in sizes]
        return -last_exponent(lengths, by_size(squares))

    def crossing(low: float, high: float, level: float, steps: int) -> float:
        for _ in range(steps):
            middle = (low + high) / 2
            low, high = (middle, high) if eta(middle).value < level else (low, middle)
        return (low + high) / 2

    try:
        # η is 1/4 at the upper transition, and falls at least as fast as T.
        rough = crossing(upper * 12 / q**2, upper, levels[1], 6)
        for size in sizes:
            source.deepen(size, rough, aim="lower")
        reach = 2 * source.curves(sizes[-1]).width(rough)
        noise = eta(rough).error
        highest, value, lowest, noisy = (
            crossing(rough - reach, rough + reach, level, _MOST_STEPS)
            for level in (*levels, levels[1] + noise)
        )
    except NotCoveredError:
        return None
    return Estimate(value, float(np.hypot(noisy - value, (highest - lowest) / 2)))
