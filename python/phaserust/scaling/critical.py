"""One fit of the transition and its exponents, from each size's quantities at a common Binder cumulant.

The leading correction to scaling comes from one field, u ∝ L^−ω, that all quantities share. The drift of the
cumulants' crossing measures it best, and so also bounds what it does to the exponents. A faster correction
comes from the smooth background.

The scales below were set on ten runs each of seven models with known exponents. The slow tests check them
on other seeds.
"""

from typing import NamedTuple

import numpy as np

from .._base.checks import Reals
from ..stats.estimates import Estimate
from .fitting import Candidates, Fit, by_size

#: The usual classes have ω near 0.8, and the planar Ising model has 1.75.
_USUAL_OMEGAS, _OMEGA_STEPS = (0.5, 2.0), 10
#: At a first-order transition, 1/ν equals the dimension d. On the way there, the correction slows down until
#: it is logarithmic. So as 1/(νd) rises over this range, the least ω falls to the next constant.
_NEAR_FIRST_ORDER, _SLOWEST_OMEGA = (0.55, 0.67), 0.1
#: Times the smallest size: the usual du/d ln L there, and the usual background, each to a factor e.
_USUAL_DRIFT, _USUAL_BACKGROUND = 1.5, 0.3
_DRIFT_STEPS, _BACKGROUND_STEPS = np.linspace(-3, 3, 13), np.linspace(-2, 2, 5)
#: The background falls as L^−2, or else this much faster than the leading correction.
_BACKGROUND_POWER, _BACKGROUND_GAP = 2.0, 0.5
#: How strongly the logarithm of a quantity feels u and the background, against the cumulant's log-odds.
_SLOPE, _LENGTH, _RESPONSE = (0.25, 1.0), (0.25, 0.3), (0.6, 1.0)
#: The slope of ln m² also holds a constant, which is about this share of it, times the smallest size.
_CONSTANT = 0.6


class Measured(NamedTuple):
    """For each size, the jackknife replicates of each quantity."""

    places: list[Reals]
    #: Minus the derivatives by T of the cumulant's log-odds and of ln m². Both grow as L^(1/ν).
    slopes: list[Reals]
    order_slopes: list[Reals]
    lengths: list[Reals]
    responses: list[Reals]


class CriticalFits(NamedTuple):
    """The first value of each fit is T_c, 1/ν, −β/ν and γ/ν."""

    place: Fit
    slope: Fit
    length: Fit
    response: Fit


class _Forms:
    """A grid of ω and of the sizes of the corrections. Its arrays are ``[form, size]``."""

    def __init__(self, sizes: Reals, nearness: float) -> None:
        slowest = np.interp(nearness, _NEAR_FIRST_ORDER, (_USUAL_OMEGAS[0], _SLOWEST_OMEGA))
        omegas, ratios = np.geomspace(slowest, _USUAL_OMEGAS[1], _OMEGA_STEPS), sizes / sizes[0]
        omega, drift, rest = (
            axis.reshape(-1, 1) for axis in np.meshgrid(omegas, _DRIFT_STEPS, _BACKGROUND_STEPS)
        )
        self.omega, self.field = omega, _USUAL_DRIFT * np.exp(drift) / sizes[0] / omega * ratios**-omega
        power = np.maximum(_BACKGROUND_POWER, omega + _BACKGROUND_GAP)
        self.background = _USUAL_BACKGROUND * np.exp(rest) / sizes[0] * ratios**-power
        # The smallest size alone would otherwise bend the slow terms.
        self._faster = self.background / ratios**2
        # The least ω is the one that matters most, so the prior leans towards it.
        self.log_prior = -(drift**2 + rest**2 + np.log(omega)).ravel() / 2

    def terms(self, leading: float | Reals, background: float) -> Reals:
        return np.stack([leading * self.field, background * self.background, background * self._faster], -1)


def fit_critical(sizes: Reals, dimension: float, measured: Measured) -> CriticalFits:
    slopes = by_size(measured.slopes).value
    rough = float(np.log(slopes[-1] / slopes[0]) / np.log(sizes[-1] / sizes[0]))
    forms, units = _Forms(sizes, rough / dimension), 1 / slopes[:, None]
    # At T_c, every size has the same cumulant, up to corrections.
    place = Candidates(
        np.hstack([np.ones_like(units), units]), by_size(measured.places), forms.terms(1, 1) * units
    )
    design = np.column_stack([np.log(sizes), np.ones(len(sizes))])
    length = Candidates(design, _logarithms(measured.lengths), forms.terms(*_LENGTH))
    response = Candidates(design, _logarithms(measured.responses), forms.terms(*_RESPONSE))
    log_chances = forms.log_prior + place.log_evidence + length.log_evidence + response.log_evidence
    # The form of the slopes is the least sure, so it has no say in the other fits.
    slope = _both_slopes(sizes, measured, forms, rough)
    return CriticalFits(
        place.averaged(log_chances),
        slope.averaged(log_chances + slope.log_evidence),
        length.averaged(log_chances),
        response.averaged(log_chances),
    )


def _logarithms(replicates: list[Reals]) -> Estimate[Reals]:
    points = by_size(replicates)
    return Estimate(np.log(points.value), points.error / points.value)


def _both_slopes(sizes: Reals, measured: Measured, forms: _Forms, exponent: float) -> Candidates:
    """That of ln m² has a third of the noise, and larger corrections."""
    first, second = _logarithms(measured.slopes), _logarithms(measured.order_slopes)
    pairs = zip(measured.slopes, measured.order_slopes, strict=True)
    correlation = np.mean([np.corrcoef(one[1:], other[1:])[0, 1] for one, other in pairs])
    gain = (correlation * first.error / second.error)[:, None]

    def stacked(one: Reals, other: Reals) -> Reals:
        """Rows for both slopes, the first without what it shares with the second."""
        return np.concatenate([one - gain * other, other], axis=-2)

    # A slow field shifts 1/ν itself, and both slopes gather that shift over 1/ω in ln L.
    shared = forms.terms(_SLOPE[0] / forms.omega, _SLOPE[1])
    own = forms.terms(1, 1)
    own[..., 2] = _CONSTANT / sizes[0] * (sizes / sizes[0]) ** -exponent
    ones, zeros = np.ones(len(sizes)), np.zeros(len(sizes))
    return Candidates(
        stacked(np.column_stack([np.log(sizes), ones, zeros]), np.column_stack([np.log(sizes), zeros, ones])),
        Estimate(
            stacked(first.value[:, None], second.value[:, None]).ravel(),
            np.r_[first.error * np.sqrt(1 - correlation**2), second.error],
        ),
        stacked(np.dstack([shared, 0 * own]), np.dstack([shared * [1, 0, 0], own])),
    )
