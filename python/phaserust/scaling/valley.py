"""The valley that two coexisting phases leave in the distribution of the energy."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.checks import Reals
from ..sampling.blocks import Bias
from ..stats.estimates import Estimate
from ..stats.reweighting import jackknife_estimate
from .curves import Curves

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
    """ln P(e) lies below its common tangent between two energies."""

    energies: Reals
    #: ``[replicate, energy]``: how far below. Its peak is the barrier (Lee and Kosterlitz, 1990).
    depths: Reals
    #: Where the two peaks are equally high.
    temperature: float

    @property
    def floor(self) -> float:
        return float(self.energies[self.depths[0].argmax()])

    @property
    def barrier(self) -> Reals:
        return np.asarray(self.depths[:, self.depths[0].argmax()])

    def bias(self, scale: float) -> Bias:
        """The extra weight that would fill a valley so many times as deep."""
        low, high = (float(f"{energy:.5g}") for energy in self.energies[[0, -1]])
        return (low, high), tuple((scale * self.depths[0]).round(2).tolist())


def _shares(curves: Curves, temperatures: float | Reals) -> Reals:
    """``[replicate, bin]``: the probability of each bin of energy."""
    reweighting = curves.reweighting
    betas = curves.model.n_sites / np.broadcast_to(temperatures, len(reweighting.sums))[:, None]
    return np.asarray(reweighting.weights(betas)[:, 0] * reweighting.sums[:, :, 0])


def energy_density(curves: Curves, temperature: float, tail: float = _TAIL) -> tuple[Reals, Reals]:
    """Evenly spaced energies, and ``[replicate, energy]`` of their smoothed probability density."""
    levels, shares = curves.reweighting.x, _shares(curves, temperature)
    first, last = np.searchsorted(np.cumsum(shares[0]), [tail, 1 - tail])
    spread = np.sqrt(shares[0] @ (levels - shares[0] @ levels) ** 2)
    gaps = np.diff(levels[first : last + 1])
    width = max(_SMOOTHING * spread, np.median(gaps) if len(gaps) else np.ptp(levels) or 1.0)
    energies = np.linspace(levels[first], levels[last], _GRID_POINTS)
    kernel = np.exp(-(((levels[:, None] - energies) / width) ** 2) / 2) / (np.sqrt(2 * np.pi) * width)
    return energies, np.maximum(shares @ kernel, np.finfo(float).tiny)


def find_valley(curves: Curves, temperature: float) -> Valley | None:
    """From the energies that occur at a temperature. A change of temperature only tilts ln P."""
    energies, density = energy_density(curves, temperature)
    logarithm, deepest = np.log(density), None
    corners, below = _upper_hull(logarithm[0]), np.cumsum(density[0]) / density[0].sum()
    for first, last in pairwise(corners):
        own = slice(first, last + 1)
        tangent = np.linspace(logarithm[:, first], logarithm[:, last], last + 1 - first, axis=1)
        depths = tangent - logarithm[:, own]
        is_central = _LEAST_PHASE < below[first + depths[0].argmax()] < 1 - _LEAST_PHASE
        if is_central and depths[0].max() > (_LEAST_DEPTH if deepest is None else deepest.barrier[0]):
            tilt = (logarithm[0, last] - logarithm[0, first]) / (energies[last] - energies[first])
            deepest = Valley(energies[own], depths, 1 / (1 / temperature + tilt / curves.model.n_sites))
    return deepest


def _upper_hull(values: Reals) -> list[int]:
    """The corners of the least concave function above evenly spaced values."""
    corners = [0]
    while (last := corners[-1]) < len(values) - 1:
        slopes = (values[last + 1 :] - values[last]) / np.arange(1, len(values) - last)
        corners.append(last + 1 + int(slopes.argmax()))
    return corners


def valley_near(curves: Curves, guess: float) -> Valley | None:
    """At the nearby peak of the specific heat, where two phases would both be present."""
    return find_valley(curves, curves.best(lambda averages: averages["specific_heat"], guess)[0])


def largest_barrier(curves: Curves, guess: float) -> Estimate[float]:
    """Zero if there is no valley."""
    valley = valley_near(curves, guess)
    if valley is None:
        return Estimate(0.0, 0.0)
    barrier = jackknife_estimate(valley.barrier)
    return Estimate(float(barrier.value), float(barrier.error))


def equal_weights(curves: Curves, valley: Valley) -> tuple[Reals, Reals]:
    """For each replicate, where both sides of a valley weigh the same, and their gap in energy there."""
    levels, sites = curves.reweighting.x, curves.model.n_sites
    temperatures = np.full(len(valley.depths), valley.temperature)
    sides = levels < valley.floor, levels >= valley.floor
    for _ in range(6):
        shares = _shares(curves, temperatures)
        low, high = (shares @ side for side in sides)
        gaps = shares @ (levels * sides[1]) / high - shares @ (levels * sides[0]) / low
        temperatures = 1 / (1 / temperatures + np.log(high / low) / (sites * gaps))
    return temperatures, gaps
