"""Peaks that stand out from the noise, and from both ends of the range."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from .._base.checks import Reals
from ..stats.estimates import Estimate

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
    curve, kept = replicates[0], []
    tops, properties = find_peaks(curve, prominence=0)
    for top, prominence, left, right in zip(tops, *properties.values(), strict=True):
        drops = replicates[:, [top]] - replicates[:, [left, right]]
        clarity = (drops[0] / np.maximum(drops[1:].std(axis=0), 1e-9 * abs(curve[top]) + 1e-300)).min()
        if clarity >= SIGNIFICANCE and prominence >= least_share * curve[top]:
            kept.append((top, prominence, float(clarity), left, right))
    # A peak ends at the valley before the next one, which would otherwise pull its centroid.
    valleys = [first[0] + curve[first[0] : second[0]].argmin() for first, second in pairwise(kept)]
    ends, found = [0, *valleys, len(curve) - 1], []
    for (top, prominence, clarity, left, right), (low, high) in zip(kept, pairwise(ends), strict=False):
        found.append(
            (
                prominence,
                Peak(_position(positions, replicates, top, max(left, low), min(right, high)), clarity),
            )
        )
    return [peak for _, peak in sorted(found, key=lambda entry: -entry[0])]


def _position(positions: Reals, replicates: Reals, top: int, left: int, right: int) -> Estimate[float]:
    span = slice(left, right + 1)
    local, steps = replicates[:, span], np.gradient(positions)[span]
    depth = _CAP * (replicates[0, top] - max(local[0, 0], local[0, -1]))
    weights = np.maximum(local - (local.max(axis=1, keepdims=True) - depth), 0) ** 2 * steps
    centroids = weights @ positions[span] / weights.sum(axis=1)
    # The grid limits the position as well as the noise does.
    return Estimate(
        float(centroids[0]), float(np.hypot(centroids[1:].std(), steps[top - left] / np.sqrt(12)))
    )
