"""A transition without a local order, from a peak that grows with size."""

from typing import Any

import numpy as np

from .._base.checks import Reals
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from .fitting import by_size, fit_with_corrections, half_size, last_exponent, pair_estimates
from .kinds import SURE, kind_from_slopes
from .sources import NotCoveredError, Source
from .transition import Outcome, Transition, listed
from .valley import largest_barrier

#: A peak that diverges, even as ln L, gains as much in each doubling of the size as in the last.
#: One that gains less than this share of it is levelling off.
_LEAST_GAIN = 0.6
#: A peak is said not to grow only if a growth by this share would have shown.
_LEAST_SEEN = 0.2
#: A finite peak may still gain this share in a doubling. That of the square Ising model gains a fifth.
_SETTLING = 0.01
#: So many sizes are looked at before a peak that does not grow is given up.
_FEWEST_SIZES = 4


def locate(source: Source) -> Outcome:
    """From the specific heat."""
    guess, near, roots, tops = source.steepest, dict[int, float](), [], []
    for size in source.sizes:
        if not source.affordable(size):
            break
        guess, inside = source.follow(size, lambda averages: averages["specific_heat"], guess)
        source.deepen(size, guess)
        curves = source.curves(size)
        guess, side = curves.best(lambda averages: averages["specific_heat"], guess)
        near[size] = guess
        roots.append(curves.peak("specific_heat", guess))
        tops.append(curves.at(guess)["specific_heat"])
        growth = peak_growth("the specific heat", list(near), by_size(tops)) if len(near) > 1 else None
        if len(near) >= _FEWEST_SIZES and growth and _has_stopped(by_size(tops)):
            break
    assert growth is not None
    # A broad, flat peak has no place to speak of, but data that end before the peak say nothing.
    is_beyond = not (source.can_sample or source.bounds[0] < guess < source.bounds[1])
    if (side or is_beyond or not inside) and (growth.answer or not source.can_sample):
        raise NotCoveredError(
            f"no order was found, and the specific heat of size {max(near)} is highest at the edge of what "
            f"the samples cover, T = {guess:.4g}; add samples beyond it"
        )
    if not growth.answer:
        return None, growth
    return scale_peak(
        list(near),
        by_size(roots),
        by_size(tops),
        source.dimension,
        largest_barrier(curves, guess),
        growth,
        quantity="specific_heat",
        **source.described(near) | {"order": None},
    )


def _has_stopped(heights: Estimate[Reals]) -> bool:
    gain = heights[-1] - heights[-3]
    return bool(gain.value < 2 * gain.error)


def peak_growth(name: str, sizes: list[int], heights: Estimate[Reals]) -> Finding:
    """Whether a peak per site keeps growing with size."""
    half = half_size(np.array(sizes))
    gain = heights[-1] - heights[half]
    measured = (
        f"The peak of {name} is {heights[half]} at size {sizes[half]} and {heights[-1]} at size {sizes[-1]}"
    )
    is_level = gain.value < 2 * gain.error + _SETTLING * heights.value[half]
    if is_level and gain.value + 2 * gain.error < _LEAST_SEEN * heights.value[half]:
        return Finding(
            False, f"{measured}, so it does not grow. A transition that leaves it finite would not show."
        )
    decide = f"a size of {2 * sizes[-1]} would show whether it diverges."
    if gain.value < SURE * gain.error or len(sizes) < 3:
        return Finding(None, f"{measured}; more samples and {decide}")
    middle = max(half, 1)
    early, late = (
        Estimate(step.value / span, step.error / span)
        for step, span in (
            (heights[middle] - heights[0], np.log(sizes[middle] / sizes[0])),
            (heights[-1] - heights[middle], np.log(sizes[-1] / sizes[middle])),
        )
    )
    if late.value + late.error < _LEAST_GAIN * early.value:
        return Finding(None, f"{measured}, but its growth slows down; {decide}")
    return Finding(True, f"{measured}, and keeps growing.")


def scale_peak(
    sizes: list[int],
    places: Estimate[Reals],
    heights: Estimate[Reals],
    dimension: float,
    barrier: Estimate[float] | None,
    growth: Finding,
    **fields: Any,
) -> Outcome:
    """The limit of a peak's place, which moves as L^(−1/ν)."""
    lengths = np.array(sizes, float)
    # The singular part of the peak grows as L^(2/ν − d). A smooth background hides some of that growth,
    # so this 1/ν is rough, and how far the answer depends on it counts as doubt.
    rise = last_exponent(lengths, heights)
    exponent = Estimate((rise.value + dimension) / 2, rise.error / 2)
    shifts, steeper = (lengths ** -(exponent.value * factor) for factor in (1, 1.2))
    # The peak's distance from its limit sets the scale of the corrections.
    distance = np.ptp(places.value) / np.ptp(shifts)
    fit, other = (
        fit_with_corrections(np.column_stack([np.ones(len(sizes)), own]), places, lengths, distance * shifts)
        for own in (shifts, steeper)
    )
    statistical, drift = fit.split_error(0, places.error)
    drift = float(np.hypot(drift, fit.values[0] - other.values[0]))
    kind, evidence = kind_from_slopes(exponent, dimension, sizes, barrier, "The peak grows")
    transition = Transition(
        float(fit.values[0]),
        float(np.hypot(statistical, drift)),
        kind,
        statistical,
        drift,
        nu=None,
        crossings=pair_estimates(sizes, places, shifts),
        goodness=fit.goodness,
        evidence=evidence,
        **fields,
    )
    place = f"Over the sizes {listed(sizes)}, its place tends to {transition.parameter} = {transition}."
    return transition, Finding(True, f"{growth.evidence} {place}")
