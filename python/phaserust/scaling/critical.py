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
from .fitting import Candidates, Fit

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
#: How strongly the logarithm of each quantity feels u and the background, against the cumulant's log-odds.
_SLOPE, _LENGTH, _RESPONSE = (0.3, 1.0), (0.25, 0.3), (0.6, 1.0)


class CriticalFits(NamedTuple):
    """The first value of each fit is T_c, 1/ν, −β/ν and γ/ν."""

    place: Fit
    slope: Fit
    length: Fit
    response: Fit


def fit_critical(
    sizes: Reals,
    dimension: float,
    places: Estimate[Reals],
    slopes: Estimate[Reals],
    lengths: Estimate[Reals],
    responses: Estimate[Reals],
) -> CriticalFits:
    """From where each size has that cumulant, the slope of its log-odds, |m| and the susceptibility."""
    ratios = sizes / sizes[0]
    nearness = np.log(slopes.value[-1] / slopes.value[0]) / np.log(ratios[-1]) / dimension
    slowest = np.interp(nearness, _NEAR_FIRST_ORDER, (_USUAL_OMEGAS[0], _SLOWEST_OMEGA))
    grid = np.meshgrid(np.geomspace(slowest, _USUAL_OMEGAS[1], _OMEGA_STEPS), _DRIFT_STEPS, _BACKGROUND_STEPS)
    # [form, 1]
    omega, drift_step, background_step = (axis.reshape(-1, 1) for axis in grid)
    field = _USUAL_DRIFT * np.exp(drift_step) / sizes[0] / omega * ratios**-omega
    power = np.maximum(_BACKGROUND_POWER, omega + _BACKGROUND_GAP)
    background = _USUAL_BACKGROUND * np.exp(background_step) / sizes[0] * ratios**-power

    def power_law(points: Estimate[Reals], leading: Reals, strengths: tuple[float, float]) -> Candidates:
        logarithms = Estimate(np.log(points.value), points.error / points.value)
        design = np.column_stack([np.log(sizes), np.ones(len(sizes))])
        return Candidates(design, logarithms, np.stack([leading, background], axis=-1) * strengths)

    # At T_c, every size has the same cumulant, up to corrections.
    units = 1 / slopes.value[:, None]
    parts = (
        Candidates(
            np.hstack([np.ones_like(units), units]), places, np.stack([field, background], -1) * units
        ),
        # A slow field shifts 1/ν itself, and the slope gathers that shift over 1/ω in ln L.
        power_law(slopes, field / omega, _SLOPE),
        power_law(lengths, field, _LENGTH),
        power_law(responses, field, _RESPONSE),
    )
    # The least ω is the one that matters most, so the prior leans towards it.
    log_prior = -(drift_step**2 + background_step**2 + np.log(omega)).ravel() / 2
    log_chances = log_prior + sum(part.log_evidence for part in parts)
    return CriticalFits(*(part.averaged(log_chances) for part in parts))
