"""A transition in snapshots with no model and no order, from the peak of the Fisher information."""

import numpy as np

from .._base.checks import Reals
from ..data.snapshots import Snapshots
from ..discovery.formula import find_formula
from ..stats.findings import Finding
from ..stats.reweighting import jackknife_estimate
from .family import sets_dimension
from .fitting import by_size
from .peaks import peak_growth, scale_peak
from .points import point_means
from .transition import Curve, NotLocatedError, Outcome

#: The parabola that places a peak goes through the points above this share of its height.
_TOP = 0.7


def locate(sets: dict[int, Snapshots]) -> Outcome:
    largest = sets[max(sets)]
    name, formula = largest.parameter, find_formula(largest)
    if formula is None:
        return None, Finding(
            None,
            f"No order and no local correlator was found to change with {name}. "
            "An order parameter of your own, given as order=, may still show a transition.",
        )
    curves, peaks = {}, []
    for size, data in sets.items():
        score, values = formula(data.configurations), data.axes[name]
        score -= score.mean()
        mean, square = point_means(data, np.column_stack([score, score**2])).transpose(2, 0, 1)
        variance = square - mean**2
        # By Cramér and Rao, this is a lower bound, which the best score reaches.
        spread = np.maximum((variance[:, 1:] + variance[:, :-1]) / 2, 1e-12 * score.var())
        information = (np.diff(mean) / np.diff(values)) ** 2 / spread / data.geometry.n_sites
        middles = (values[1:] + values[:-1]) / 2
        curves[size] = Curve(middles, {"fisher_information": jackknife_estimate(information)})
        if not 0 < information[0].argmax() < len(middles) - 1:
            raise NotLocatedError(
                f"no order was found, and the Fisher information of size {size} is highest at the edge of the "
                f"range, {name} = {middles[information[0].argmax()]:.4g}; add values beyond it, or give order="
            )
        peaks.append(_peak(middles, information))
    places, heights = (by_size(list(own)) for own in zip(*peaks, strict=True))
    growth = peak_growth("the Fisher information per site", list(sets), heights)
    if not growth.answer:
        return None, growth
    fields = {"quantity": "fisher_information", "curves": curves, "statistics": {}, "parameter": name}
    return scale_peak(list(sets), places, heights, sets_dimension(sets), None, growth, **fields)


def _peak(x: Reals, heights: Reals) -> tuple[Reals, Reals]:
    """The place and the height of each replicate's peak."""
    top = int(heights[0].argmax())
    high = np.flatnonzero(heights[0] > _TOP * heights[0, top])
    own = slice(min(high[0], top - 1), max(high[-1], top + 1) + 1)
    offsets = (x[own] - x[top]) / np.ptp(x[own])
    fine = np.linspace(offsets[0], offsets[-1], 2001)
    parabolas = np.vander(fine, 3) @ np.polyfit(offsets, heights[:, own].T, 2)
    return x[top] + fine[parabolas.argmax(axis=0)] * np.ptp(x[own]), parabolas.max(axis=0)
