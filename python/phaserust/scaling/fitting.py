"""Linear fits over all sizes, in which the doubt about corrections to scaling becomes part of the error.

A correction is a L^−ω + b L^−(ω+1). Neither ω nor the scale of a and b is known, so the fit is done for
a grid of both, and the results are averaged by how well each explains the data (Bayesian model averaging).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, softmax

from .._base.checks import Array, Reals
from ..stats.estimates import Estimate
from ..stats.reweighting import jackknife_estimate

#: The usual classes have ω near 0.8, and the planar Ising model has 1.75.
_OMEGAS = np.geomspace(0.5, 2, 8)
#: At the smallest size L, a correction of relative size 1/L is expected, give or take a factor of two.
#: With 0.6/L, two errors covered T_c of the three-state Potts model up to L = 24 in only 88% of runs.
_USUAL_SCALE, _SCALE_SPREAD = 1.0, 0.7
_SCALE_STEPS = np.linspace(-4, 5, 19)


class Goodness(NamedTuple):
    """How well a fit describes its data."""

    chi_squared: float
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        """The chance of so large a χ² if the form is right. NaN if nothing is left to test it."""
        return float(chdtrc(self.degrees_of_freedom, self.chi_squared)) if self.degrees_of_freedom else np.nan

    def __str__(self) -> str:
        return f"χ² = {self.chi_squared:.1f} for {self.degrees_of_freedom} degrees of freedom"


def joint_goodness(*parts: Goodness) -> Goodness:
    return Goodness(sum(part.chi_squared for part in parts), sum(part.degrees_of_freedom for part in parts))


class Fit(NamedTuple):
    values: Reals
    #: With the doubt about the corrections.
    errors: Reals
    #: ``[parameter, point]``: how each value follows each point.
    response: Reals
    goodness: Goodness

    def estimate(self, index: int) -> Estimate[float]:
        return Estimate(float(self.values[index]), float(self.errors[index]))

    def split_error(self, index: int, noise: Reals) -> tuple[float, float]:
        """The statistical error that independent points with this noise give, and the rest."""
        statistical = float(np.linalg.norm(self.response[index] * noise))
        return statistical, float(np.sqrt(max(self.errors[index] ** 2 - statistical**2, 0)))


class Candidates:
    """Fits ``points ≈ design @ values`` once for each form of the ``[form, point, term]`` corrections.

    The amplitude of each term is taken to be 0 ± 1.
    """

    def __init__(self, design: Reals, points: Estimate[Reals], corrections: Reals) -> None:
        (count, free), (forms, _, extra) = design.shape, corrections.shape
        weights = 1 / points.error
        # The prior of each amplitude is one more point of the fit.
        matrix = np.zeros((forms, count + extra, free + extra))
        matrix[:, :count, :free] = design * weights[:, None]
        matrix[:, :count, free:] = corrections * weights[:, None]
        matrix[:, count:, free:] = np.eye(extra)
        target = np.r_[points.value * weights, np.zeros(extra)]
        q, r = np.linalg.qr(matrix)
        root, projected = np.linalg.inv(r)[:, :free], target @ q
        self._values, self._variances = np.einsum("cij,cj->ci", root, projected), (root**2).sum(axis=2)
        self._responses = root @ q[:, :count].swapaxes(1, 2) * weights
        self._misfits = ((target - np.einsum("cij,cj->ci", q, projected)) ** 2).sum(axis=1)
        self._freedom = count - free
        #: How well each form explains the points.
        self.log_evidence = -self._misfits / 2 - np.log(np.abs(np.diagonal(r, axis1=1, axis2=2))).sum(axis=1)

    def averaged(self, log_chances: Reals) -> Fit:
        chances = softmax(log_chances)
        mean = chances @ self._values
        variance = chances @ (self._variances + (self._values - mean) ** 2)
        goodness = Goodness(float(chances @ self._misfits), self._freedom)
        # A form that does not fit gets errors to match.
        variance *= max(1.0, goodness.chi_squared / max(goodness.degrees_of_freedom, 1))
        return Fit(mean, np.sqrt(variance), np.tensordot(chances, self._responses, 1), goodness)


def fit_with_corrections(
    design: Reals, points: Estimate[Reals], sizes: Reals, units: Reals, omegas: Reals = _OMEGAS
) -> Fit:
    """Fits ``points ≈ design @ values``, with a correction in each column of `units`.

    A unit is the change of each point that a correction of relative size one would make.
    """
    smallest = sizes.min()
    # [omega, point, correction]
    decay = (sizes / smallest)[:, None] ** -omegas[:, None, None] / smallest * units.reshape(len(design), -1)
    corrections = np.concatenate([decay, decay * (smallest / sizes)[:, None]], axis=2)
    scales = _USUAL_SCALE * np.exp(_SCALE_SPREAD * _SCALE_STEPS)
    forms = Candidates(design, points, np.concatenate(np.multiply.outer(scales, corrections)))
    return forms.averaged(forms.log_evidence - np.repeat(_SCALE_STEPS**2 / 2, len(omegas)))


def last_exponent(sizes: Reals, points: Estimate[Reals]) -> Estimate[float]:
    """The power of L by which positive points grow over about the last doubling of the size."""
    first = half_size(sizes)
    span, relative = np.log(sizes[-1] / sizes[first]), points.error / points.value
    return Estimate(
        float(np.log(points.value[-1] / points.value[first]) / span),
        float(np.hypot(relative[-1], relative[first]) / span),
    )


def half_size(sizes: Array) -> int:
    """The place of the size that is nearest to half the largest."""
    return int(np.abs(np.log(2 * sizes[:-1] / sizes[-1])).argmin())


def by_size(replicates: list[Reals]) -> Estimate[Reals]:
    """From the jackknife replicates of one number for each size."""
    estimates = [jackknife_estimate(own) for own in replicates]
    return Estimate(np.array([one.value for one in estimates]), np.array([one.error for one in estimates]))


def reciprocal(estimate: Estimate[float]) -> Estimate[float]:
    return Estimate(1 / estimate.value, estimate.error / estimate.value**2)


def pair_estimates(
    sizes: list[int], places: Estimate[Reals], shifts: Reals
) -> dict[tuple[int, int], Estimate[float]]:
    """For each two neighbouring sizes, the limit of places that lie a multiple of `shifts` from it."""
    estimates = {}
    for index, pair in enumerate(pairwise(sizes)):
        own = slice(index, index + 2)
        weights = np.array([-shifts[index + 1], shifts[index]]) / (shifts[index] - shifts[index + 1])
        error = np.linalg.norm(weights * places.error[own])
        estimates[pair] = Estimate(float(weights @ places.value[own]), float(error))
    return estimates
