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
#: In standard deviations of the score. A peak is about three of them wide, so this blurs it little.
_LEAST_STEP = 0.8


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
        steps = np.diff(mean) / np.sqrt(spread)
        middles, information = _information(values, steps)
        information /= data.geometry.n_sites
        curves[size] = Curve(middles, {"fisher_information": jackknife_estimate(information)})
        if not 0 < information[0].argmax() < len(middles) - 1:
            raise NotLocatedError(
                f"no order was found, and the Fisher information of size {size} is highest at the edge "
                f"of the range, {name} = {middles[information[0].argmax()]:.4g}; "
                "add values beyond it, or give an order parameter"
            )
        peaks.append(_peak(middles, information))
    places, heights = (by_size(list(own)) for own in zip(*peaks, strict=True))
    growth = peak_growth("the Fisher information per site", list(sets), heights)
    if not growth.answer:
        return None, growth
    fields = {"quantity": "fisher_information", "curves": curves, "statistics": {}, "parameter": name}
    return scale_peak(list(sets), places, heights, sets_dimension(sets), None, growth, **fields)


def _information(values: Reals, steps: Reals) -> tuple[Reals, Reals]:
    """Places, and ``[replicate, place]`` of the information, from the score's standardised steps."""
    lengths = np.cumsum(np.pad(steps, ((0, 0), (1, 0))), axis=1)
    # Between close values the step is mostly noise, so several are taken together.
    for stride in range(1, max(1, len(values) // 4) + 1):
        moved = lengths[:, stride:] - lengths[:, :-stride]
        if np.abs(moved[0]).max() > _LEAST_STEP:
            break
    return (values[stride:] + values[:-stride]) / 2, (moved / (values[stride:] - values[:-stride])) ** 2


def _peak(x: Reals, heights: Reals) -> tuple[Reals, Reals]:
    """The place and the height of each replicate's peak."""
    top = int(heights[0].argmax())
    high = np.flatnonzero(heights[0] > _TOP * heights[0, top]).tolist()
    own = slice(min(high[0], top - 1), max(high[-1], top + 1) + 1)
    offsets = (x[own] - x[top]) / np.ptp(x[own])
    fine = np.linspace(offsets[0], offsets[-1], 2001)
    parabolas = np.vander(fine, 3) @ np.polyfit(offsets, heights[:, own].T, 2)
    return x[top] + fine[parabolas.argmax(axis=0)] * np.ptp(x[own]), parabolas.max(axis=0)
