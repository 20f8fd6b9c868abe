"""The valley that two coexisting phases leave in the distribution of the energy, or of |m|."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.checks import Reals
from ..sampling.blocks import Bias
from ..stats.estimates import Estimate
from ..stats.reweighting import jackknife_estimate
from .curves import Averages, Curves

#: P(E) is smoothed over this share of the standard deviation of E, and over at least the gap between levels.
_SMOOTHING = 0.1
#: The share of the samples at either end that is too thin to show a peak.
_TAIL = 0.005
_GRID_POINTS = 65
#: A shallower dent in ln P is within what the uneven levels of a small lattice leave.
_LEAST_DEPTH = 0.05
#: Each side of a valley holds this share of the samples. A dent further out is noise in a tail.
_LEAST_PHASE = 0.1


class Valley(NamedTuple):
    """ln P(e) lies below its common tangent between two energies. With `by_order`, read |m| for e."""

    levels: Reals
    #: ``[replicate, level]``: how far below. Its peak is the barrier (Lee and Kosterlitz, 1990).
    depths: Reals
    #: Where the two phases are about equally likely.
    temperature: float
    #: Between their energies per site.
    gap: float
    by_order: bool

    @property
    def floor(self) -> float:
        return float(self.levels[self.depths[0].argmax()])

    @property
    def barrier(self) -> Reals:
        return np.asarray(self.depths[:, self.depths[0].argmax()])

    def bias(self, scale: float) -> Bias:
        """The extra weight that would fill a valley so many times as deep."""
        low, high = (float(f"{level:.5g}") for level in self.levels[[0, -1]])
        return Bias((low, high), tuple((scale * self.depths[0]).round(2).tolist()), self.by_order)


def _shares(curves: Curves, temperatures: float | Reals) -> Reals:
    """``[replicate, bin]``: the probability of each bin of energy."""
    reweighting = curves.reweighting
    betas = curves.model.n_sites / np.broadcast_to(temperatures, len(reweighting.sums))[:, None]
    return np.asarray(reweighting.weights(betas)[:, 0] * reweighting.sums[:, :, 0])


def smoothed_density(curves: Curves, temperature: float, tail: float = _TAIL) -> tuple[Reals, Reals]:
    """Evenly spaced levels, and ``[replicate, level]`` of their smoothed probability density."""
    rising = np.argsort(curves.reweighting.levels, kind="stable")
    levels, shares = curves.reweighting.levels[rising], _shares(curves, temperature)[:, rising]
    first, last = np.searchsorted(np.cumsum(shares[0]), [tail, 1 - tail])
    spread = np.sqrt(shares[0] @ (levels - shares[0] @ levels) ** 2)
    gaps = np.diff(levels[first : last + 1])
    width = max(_SMOOTHING * spread, np.median(gaps) if len(gaps) else np.ptp(levels) or 1.0)
    grid = np.linspace(levels[first], levels[last], _GRID_POINTS)
    kernel = np.exp(-(((levels[:, None] - grid) / width) ** 2) / 2) / (np.sqrt(2 * np.pi) * width)
    return grid, np.maximum(shares @ kernel, np.finfo(float).tiny)


def find_valley(curves: Curves, temperature: float) -> Valley | None:
    """From the levels that occur at a temperature. A change of temperature mostly tilts ln P."""
    levels, density = smoothed_density(curves, temperature)
    logarithm, deepest = np.log(density), None
    corners, below = _upper_hull(logarithm[0]), np.cumsum(density[0]) / density[0].sum()
    for first, last in pairwise(corners):
        own = slice(first, last + 1)
        tangent = np.linspace(logarithm[:, first], logarithm[:, last], last + 1 - first, axis=1)
        depths = tangent - logarithm[:, own]
        is_central = _LEAST_PHASE < below[first + depths[0].argmax()] < 1 - _LEAST_PHASE
        if is_central and depths[0].max() > (_LEAST_DEPTH if deepest is None else deepest.barrier[0]):
            gap, rise = levels[last] - levels[first], logarithm[0, last] - logarithm[0, first]
            even = 1 / (1 / temperature + rise / (gap * curves.model.n_sites))
            deepest = Valley(levels[own], depths, even, gap, curves.by_order)
    if deepest and curves.by_order:
        places, gaps = equal_weights(curves, deepest._replace(temperature=temperature))
        is_found = 0 < places[0] < np.inf
        return deepest._replace(temperature=float(places[0]), gap=float(gaps[0])) if is_found else None
    return deepest


def _upper_hull(values: Reals) -> list[int]:
    """The corners of the least concave function above evenly spaced values."""
    corners = [0]
    while (last := corners[-1]) < len(values) - 1:
        slopes = (values[last + 1 :] - values[last]) / np.arange(1, len(values) - last)
        corners.append(last + 1 + int(slopes.argmax()))
    return corners


def fluctuation(by_order: bool) -> Callable[[Averages], Reals]:
    """What peaks where two phases are both present."""
    return lambda averages: averages["susceptibility" if by_order else "specific_heat"]


def valley_near(curves: Curves, guess: float) -> Valley | None:
    return find_valley(curves, curves.best(fluctuation(curves.by_order), guess)[0])


def largest_barrier(curves: Curves, guess: float) -> Estimate[float]:
    """Zero if there is no valley, or if its sides weigh the same only beyond what the samples cover."""
    valley = valley_near(curves, guess)
    if valley is None or not curves.covers(valley.temperature)[0]:
        return Estimate(0.0, 0.0)
    barrier = jackknife_estimate(valley.barrier)
    return Estimate(float(barrier.value), float(barrier.error))


def equal_weights(curves: Curves, valley: Valley) -> tuple[Reals, Reals]:
    """For each replicate, where both sides of a valley weigh the same, and their gap in energy there."""
    levels, energies, sites = curves.reweighting.levels, curves.reweighting.x, curves.model.n_sites
    temperatures = np.full(len(valley.depths), valley.temperature)
    sides = levels < valley.floor, levels >= valley.floor
    for _ in range(6):
        shares = _shares(curves, temperatures)
        low, high = (shares @ side for side in sides)
        gaps = shares @ (energies * sides[1]) / high - shares @ (energies * sides[0]) / low
        temperatures = 1 / (1 / temperatures + np.log(high / low) / (sites * gaps))
    return temperatures, np.abs(gaps)
