"""Peaks that stand out from the noise, and from both ends of the range."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from .._base.checks import Reals
from ..stats.estimates import Estimate

#: Standard errors of prominence. Among some forty noisy points, less lets chance through.
SIGNIFICANCE = 4.0
#: A gap is one place that is known beforehand, so the same chance takes fewer.
_GAP_SIGNIFICANCE = 2.5
# The position is the centroid of this top part of the peak, with its height squared: peaks are lopsided.
_CAP = 0.3


class Peak(NamedTuple):
    position: Estimate[float]
    #: Its prominence in standard errors.
    clarity: float
    #: The ends of the gap in the samples that it lies in, if it does.
    gap: tuple[float, float] | None = None


def significant_peaks(
    positions: Reals,
    replicates: Reals,
    least_share: float = 0.0,
    trainings: Reals | None = None,
    gaps: Sequence[int] = (),
    significance: float = SIGNIFICANCE,
) -> list[Peak]:
    """The peaks of ``replicates[0]``, most prominent first. The other rows are bootstrap copies of it.

    A peak must rise above the lowest point on either side, before any higher one, by `significance`
    errors and by `least_share` of its own height. `trainings` holds the curve of each network on the
    same samples. `gaps` are the indices of positions that stand for a wide gap in the samples.
    """
    curve, kept = replicates[0], []
    tops, properties = find_peaks(curve, prominence=0)
    for top, prominence, left, right in zip(tops, *properties.values(), strict=True):
        # A rise up to the edge of a gap shows as much as the noisier rate across it.
        edges = [top - 1, top + 1] if top in gaps else [top, top]
        drops = replicates[:, [[top, top], edges]] - replicates[:, None, [left, right]]
        noise = np.maximum(drops[1:].std(axis=0), 1e-9 * abs(curve[top]) + 1e-300)
        clarity = (drops[0] / noise).max(axis=0).min()
        if (
            clarity >= (_GAP_SIGNIFICANCE if top in gaps else significance)
            and prominence >= least_share * curve[top]
        ):
            kept.append((top, prominence, float(clarity), left, right))
    # A peak ends at the valley before the next one, which would otherwise pull its centroid.
    valleys = [first[0] + curve[first[0] : second[0]].argmin() for first, second in pairwise(kept)]
    ends, found = [0, *valleys, len(curve) - 1], dict[object, tuple[float, Peak]]()
    for (top, prominence, clarity, left, right), (low, high) in zip(kept, pairwise(ends), strict=False):
        depth = _CAP * (curve[top] - max(curve[max(left, low)], curve[min(right, high)]))
        # A curve that is still near its top at the edge of a gap may have its real top anywhere inside.
        beside = (
            gap
            for gap in gaps
            if curve[min(top, gap + 1) : max(top + 1, gap)].min(initial=np.inf) > curve[top] - depth
        )
        if (gap := next(beside, None)) is not None:
            first, last = float(positions[min(gap - 1, top)]), float(positions[max(gap + 1, top)])
            peak = Peak(
                Estimate((first + last) / 2, (last - first) / 2),
                clarity,
                tuple(positions[[gap - 1, gap + 1]].tolist()),
            )
        else:
            first = max(left, low, *(gap + 1 for gap in gaps if gap < top))
            span = slice(first, min(right, high, *(gap - 1 for gap in gaps if gap > top)) + 1)
            peak = Peak(_position(positions, replicates, trainings, top, span, depth), clarity)
        # Both edges of a gap stand for the same peak.
        key = peak.gap or top
        found[key] = max(found.get(key, (prominence, peak)), (prominence, peak), key=lambda entry: entry[0])
    return [peak for _, peak in sorted(found.values(), key=lambda entry: -entry[0])]


def _position(
    positions: Reals, replicates: Reals, trainings: Reals | None, top: int, span: slice, depth: float
) -> Estimate[float]:
    steps = np.gradient(positions[span])

    def centroids(curves: Reals) -> Reals:
        local = curves[:, span]
        weights = np.maximum(local - (local.max(axis=1, keepdims=True) - depth), 0) ** 2 * steps
        return np.asarray(weights @ positions[span] / weights.sum(axis=1))

    found = centroids(replicates)
    # The grid limits the position as well as the noise does.
    variance = found[1:].var() + steps[top - span.start] ** 2 / 12
    if trainings is not None and len(trainings) > 1:
        # The trainings share most of their samples, so their errors are not taken to average out.
        variance += centroids(trainings).var(ddof=1)
    return Estimate(float(found[0]), float(np.sqrt(variance)))
