"""Regions of a grid: basins between ridges, and the tidying of stray points."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from .._base.checks import Array, Reals

#: A ridge parts two basins if it is this many times as high as the bottom of the shallower one.
_RIDGE_HEIGHT = 3.0
#: A region holds at least this share of the points, and this many.
_LEAST_SHARE, _FEWEST_POINTS = 0.02, 3


def neighbours(point: tuple[int, ...], shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    row, column = point
    for other in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
        if 0 <= other[0] < shape[0] and 0 <= other[1] < shape[1]:
            yield other


def fewest_points(present: Array) -> float:
    return float(max(_FEWEST_POINTS, _LEAST_SHARE * present.sum()))


def basins(heights: Reals, inside: Array, fewest: float) -> Array:
    """Numbers the basins of a watershed, and gives -1 outside.

    The level rises. Where two basins meet they merge, unless the shallower one is deep and large enough.
    """
    labels, bottoms = np.full(heights.shape, -1), list[float]()
    for point in sorted(map(tuple, np.argwhere(inside).tolist()), key=heights.__getitem__):
        beside = sorted(
            (other for other in neighbours(point, heights.shape) if labels[other] >= 0),
            key=heights.__getitem__,
        )
        if not beside:
            labels[point] = len(bottoms)
            bottoms.append(heights[point])
            continue
        deepest, *others = sorted({labels[other] for other in beside})
        for label in others:
            if heights[point] < _RIDGE_HEIGHT * bottoms[label] or (labels == label).sum() < fewest:
                labels[labels == label] = deepest
        labels[point] = labels[beside[0]]
    return labels


def without_strays(labels: Array, fewest: float) -> Array:
    """Gives each point of a tiny region the label of the nearest large one. Holes, at -1, stay."""
    sizes = np.bincount(labels.ravel() + 1)[labels + 1]
    sound = (labels >= 0) & (sizes >= min(fewest, sizes[labels >= 0].max()))
    nearest = ndimage.distance_transform_edt(~sound, return_distances=False, return_indices=True)
    return np.asarray(np.where(labels >= 0, labels[tuple(nearest)], -1))
