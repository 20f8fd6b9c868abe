"""Peaks that stand out from the noise, and from both ends of the range."""

from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from .._checks import Reals
from ..estimates import Estimate

#: Standard errors of prominence. Among some forty noisy points, less lets chance through.
SIGNIFICANCE = 4.0
# The position is the centroid of this top part of the peak, with its height squared: peaks are lopsided.
_CAP = 0.3


class Peak(NamedTuple):
    position: Estimate[float]
    #: Its prominence in standard errors.
    clarity: float


def significant_peaks(positions: Reals, replicates: Reals, least_share: float = 0.0) -> list[Peak]:
    """The peaks of ``replicates[0]``, most prominent first. The other rows are bootstrap copies of it.

    A peak must rise above the lowest point on either side, before any higher one, by `SIGNIFICANCE`
    errors and by `least_share` of its own height.
    """
    curve, found = replicates[0], []
    tops, properties = find_peaks(curve, prominence=0)
    for top, prominence, left, right in zip(tops, *properties.values(), strict=True):
        drops = replicates[:, [top]] - replicates[:, [left, right]]
        clarity = (drops[0] / np.maximum(drops[1:].std(axis=0), 1e-9 * abs(curve[top]) + 1e-300)).min()
        if clarity < SIGNIFICANCE or prominence < least_share * curve[top]:
            continue
        span = slice(left, right + 1)
        local, steps = replicates[:, span], np.gradient(positions)[span]
        weights = np.maximum(local - (local.max(axis=1, keepdims=True) - _CAP * prominence), 0) ** 2 * steps
        centroids = weights @ positions[span] / weights.sum(axis=1)
        # The grid limits the position as well as the noise does.
        error = np.hypot(centroids[1:].std(), steps[top - left] / np.sqrt(12))
        found.append((prominence, Peak(Estimate(float(centroids[0]), float(error)), float(clarity))))
    return [peak for _, peak in sorted(found, key=lambda entry: -entry[0])]
