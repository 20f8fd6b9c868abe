"""A transition with an order parameter, from the crossings of Binder cumulants.

The fits are to ln(2/3 - U), which is nearly straight where U itself saturates.
"""

from itertools import pairwise

import numpy as np

from .._base.checks import Reals
from ..data.thermodynamics import Statistics
from ..stats.estimates import Estimate
from .survey import Fit, Survey, best_temperatures, summary
from .transition import Transition, drift

# The fitted window of each size, as a change in ln(2/3 - U) to either side.
_WINDOW = 0.6
# The weakest exponent of corrections to scaling that the drift allows for.
_CORRECTION = 0.8
# 1/ν tends to the dimension at a first-order transition. The four-state Potts model has 0.75 of it.
_FIRST_ORDER = 0.82


def quantity(stats: Statistics) -> str:
    return "staggered_binder" if "staggered_binder" in stats else "binder"


def disorder(stats: Statistics) -> Estimate[Reals]:
    """ln(2/3 - U). Where the samples are frozen it is very low, and known to no precision."""
    cumulant = stats[quantity(stats)]
    gap = np.maximum(2 / 3 - cumulant.value, 1e-7)
    return Estimate(np.log(gap), np.where(gap > 1e-6, np.maximum(cumulant.error / gap, 1e-4), 1e3))


def coldness(small: Statistics, large: Statistics) -> Reals:
    """In standard errors, how much better ordered the large lattice is than the small one."""
    first, second = disorder(small), disorder(large)
    return np.asarray((first.value - second.value) / np.hypot(first.error, second.error))


def _crossing(small: Fit, large: Fit) -> Reals:
    low = max(fit.centre - fit.reach for fit in (small, large))
    high = min(fit.centre + fit.reach for fit in (small, large))
    return best_temperatures(lambda t: np.abs(small(t) - large(t)), low, high)


def locate(survey: Survey, rough: float, steepness: float, n_samples: int) -> Transition | None:
    """From a `rough` crossing, and the slope of the largest size there.

    None if the curves do not cross after all.
    """
    sizes, largest = survey.sizes, survey.sizes[-1]
    growth = max(1.0, survey.dimension / 2)
    for _ in range(3):
        statistics, fits = {}, {}
        for size in sizes:
            reach = min(_WINDOW / steepness * (largest / size) ** growth, 0.2 * rough)
            temperatures = rough + reach * np.array([-1, -0.5, 0, 0.5, 1])
            # Small lattices are cheap, and their curves cross at a shallower angle.
            stats = statistics[size] = survey.measure(
                size, temperatures, int(n_samples * min(4, largest / size))
            )
            fits[size] = Fit(temperatures, disorder(stats), 2, survey.rng)
        crossings = np.stack([_crossing(fits[a], fits[b]) for a, b in pairwise(sizes)], axis=1)
        found = crossings[:, -1]
        slopes = np.array([np.abs(fits[size](found, derivative=1)) for size in sizes])
        well_placed = abs(found[0] - rough) < 0.8 * fits[largest].reach
        if well_placed and slopes[-1, 0] * fits[largest].reach < 3 * _WINDOW:
            break
        rough, steepness = float(found[0]), float(slopes[-1, 0])
    else:
        return None
    exponents = np.polyfit(np.log(sizes), np.log(slopes), 1)[0]
    if exponents[0] < 2 * exponents[1:].std():
        return None
    if len(sizes) > 2:
        shift = drift(crossings, sizes, max(exponents[0], 0.5) + _CORRECTION)
        last_pair = np.log(slopes[-1, 0] / slopes[-2, 0]) / np.log(largest / sizes[-2])
        exponent_shift = last_pair - exponents[0]
    else:
        # Two sizes cannot show a drift, so corrections of the usual size, 1/(2L), stand in for it.
        shift = float(0.5 / sizes[0] / abs(slopes[-1, 0] - slopes[0, 0]))
        exponent_shift = 1 / sizes[0]
    value, nu = summary(found), summary(1 / exponents)
    return Transition(
        value.value,
        float(np.hypot(value.error, shift)),
        "first_order" if exponents[0] > _FIRST_ORDER * survey.dimension else "continuous",
        value.error,
        shift,
        Estimate(nu.value, float(np.hypot(nu.error, exponent_shift * nu.value**2))),
        {pair: summary(column) for pair, column in zip(pairwise(sizes), crossings.T, strict=True)},
        statistics,
        quantity(statistics[largest]),
    )


def critical_window(transition: Transition, size: float) -> float:
    """How far from the transition a lattice of this size is rounded: ln(2/3 - U) changes by two there."""
    largest, stats = list(transition.statistics.items())[-1]
    slope = abs(np.polyfit(stats.temperatures, disorder(stats).value, 1)[0])
    assert transition.nu is not None
    return float(2 / slope * (largest / size) ** (1 / transition.nu.value))
