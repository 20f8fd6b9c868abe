"""A Kosterlitz–Thouless transition, from the helicity modulus and its logarithmic correction."""

from itertools import pairwise

import numpy as np

from .._base.checks import Reals
from ..data.thermodynamics import Statistics
from ..models import Model
from ..stats.estimates import Estimate
from .survey import Fit, Survey, best_temperatures, summary
from .transition import JUMP, LOGARITHM, Transition, drift

_LARGEST_C = 8.0


def applies(model: Model) -> bool:
    """Planar spins on a plane order only algebraically, unless they have four directions or fewer."""
    return model.planar and not 0 < model.q < 5 and len(model.lattice.cells) == 2


def stiffness(stats: Statistics) -> Estimate[Reals]:
    """Υ/T."""
    modulus = stats["helicity_modulus"]
    return Estimate(modulus.value / stats.temperatures, np.maximum(modulus.error / stats.temperatures, 1e-9))


def coldness(small: Statistics, large: Statistics) -> Reals:
    """In standard errors, how far the large lattice is above the universal jump."""
    ratio = stiffness(large)
    return np.asarray((ratio.value - JUMP) / ratio.error)


def _fitted(fits: dict[int, Fit], low: float, high: float) -> Reals:
    """The temperature at which one constant C serves all sizes best."""

    def misfit(temperature: Reals) -> Reals:
        measured = np.array([fit(temperature) - JUMP for fit in fits.values()])
        excess = np.maximum(measured, 1e-3)
        constants = LOGARITHM / excess - np.log(list(fits))[:, None, None]
        noise = np.array([fit(np.full(temperature.shape[1], fit.centre)).std() for fit in fits.values()])
        weights = (excess**2 / LOGARITHM / noise[:, None, None]) ** 2
        common = (weights * constants).sum(axis=0) / weights.sum(axis=0)
        # Where the curves pass through the jump itself, a huge C would fit them all, and mean nothing.
        expected = LOGARITHM / np.maximum(
            np.minimum(common, _LARGEST_C) + np.log(list(fits))[:, None, None], 1e-3
        )
        return np.asarray((((measured - expected) / noise[:, None, None]) ** 2).sum(axis=0))

    return best_temperatures(misfit, low, high)


def locate(survey: Survey, rough: float, size: int, n_samples: int) -> Transition | None:
    """`rough` is where one `size` falls to the jump, which is always somewhat too hot."""
    sizes, largest = survey.sizes, survey.sizes[-1]
    # The distance shrinks as 1/ln² L.
    centre, reach = rough * (1 - 0.45 / np.log(size) ** 2), rough * 0.4 / np.log(largest) ** 2
    for _ in range(4):
        temperatures = centre + reach * np.linspace(-1, 1, 4)
        statistics = {
            size: survey.measure(size, temperatures, int(n_samples * min(4, largest / size)))
            for size in sizes
        }
        fits = {
            size: Fit(temperatures, stiffness(stats), 2, survey.rng) for size, stats in statistics.items()
        }
        found = _fitted(fits, *temperatures[[0, -1]])
        if abs(found[0] - centre) < 0.8 * reach:
            break
        centre += 1.2 * (found[0] - centre)
    else:
        return None
    crossings = np.stack(
        [_fitted({size: fits[size] for size in pair}, *temperatures[[0, -1]]) for pair in pairwise(sizes)],
        axis=1,
    )
    # With two sizes, the next term of the expansion in 1/ln L stands in for the drift.
    shift = drift(crossings, sizes, 1.0) if len(sizes) > 2 else float(0.1 * found[0] / np.log(sizes[0]) ** 3)
    value = summary(found)
    return Transition(
        value.value,
        float(np.hypot(value.error, shift)),
        "kosterlitz_thouless",
        value.error,
        shift,
        None,
        {pair: summary(column) for pair, column in zip(pairwise(sizes), crossings.T, strict=True)},
        statistics,
        "helicity_modulus",
    )
