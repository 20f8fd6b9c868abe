"""Means at each value of the parameter, for samples that cannot be reweighted."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.checks import Array, Reals
from ..data.snapshots import Snapshots
from ..data.thermodynamics import spread_evenly
from ..stats.estimates import Estimate
from ..stats.reweighting import GROUPS, jackknife_estimate
from .data_collapse import Collapse, Table
from .fitting import Fit
from .transition import Curve, Transition

#: More values than this, as when each sample has its own, are put into bins.
MOST_POINTS = 100


def point_means(data: Snapshots, table: Reals) -> Reals:
    """``[replicate, point, column]``: the means of all samples, and then with each group left out.

    A tempering ladder is one group at all its points, so the replicates keep its correlation.
    """
    count = len(data.rows_by_point)
    cells = spread_evenly(data.groups, data.point) * count + data.point
    columns = [np.ones(len(table)), *table.T]
    sums = np.stack([np.bincount(cells, own, GROUPS * count) for own in columns], -1).reshape(
        GROUPS, count, -1
    )
    sums = sums[sums[:, :, 0].any(axis=1)]
    if (np.count_nonzero(sums[:, :, 0], axis=0) < 3).any():
        raise ValueError(
            f"error bars need at least three independent samples at each value of {data.parameter}, "
            f"but the {data.lattice} has fewer; add samples or chains"
        )
    sums = sums.sum(axis=0) - np.concatenate([np.zeros_like(sums[:1]), sums])
    return np.asarray(sums[..., 1:] / sums[..., :1])


def steadied(replicates: Reals, counts: Array) -> Estimate[Reals]:
    """Points between zero and one, with errors that can weight a fit.

    An error from few groups is noisy, and one from samples that all agree is zero. So each is averaged with
    its neighbours', and is at least what one more sample could change.
    """
    found = jackknife_estimate(replicates)
    padded = np.pad(found.error**2, 1, mode="edge")
    smoothed = np.sqrt((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4)
    return Estimate(found.value, np.maximum(smoothed, 1 / counts))


def table_of(curves: dict[int, Curve], name: str) -> Table:
    points = [curve.quantities[name] for curve in curves.values()]
    return Table(
        np.concatenate([np.full(len(curve.x), float(size)) for size, curve in curves.items()]),
        np.concatenate([curve.x for curve in curves.values()]),
        Estimate(
            np.concatenate([own.value for own in points]), np.concatenate([own.error for own in points])
        ),
    )


def errors_of(found: Collapse, fit: Fit, index: int, replicates: list[Reals]) -> tuple[float, float]:
    """The statistical error of a fitted value, from each size's ``[replicate, point]``, and its drift.

    The fit took the points to be independent. These replicates hold whatever correlation they have.
    """
    response = np.zeros(len(found.used))
    response[found.used] = fit.response[index]
    by_size = np.split(response, np.cumsum([own.shape[1] for own in replicates])[:-1])
    errors = [jackknife_estimate(own @ part).error for own, part in zip(replicates, by_size, strict=True)]
    independent, drift = fit.split_error(index, found.y.error[found.used])
    return max(float(np.linalg.norm(errors)), independent), drift


def collapsed_transition(found: Collapse, replicates: list[Reals], **fields: Any) -> Transition:
    """Its kind is left undecided, with no evidence."""
    statistical, drift = errors_of(found, found.fit, 0, replicates)
    exponent_error = float(np.hypot(*errors_of(found, found.fit, 1, replicates)))
    return Transition(
        found.critical.value,
        float(np.hypot(statistical, drift)),
        "undecided",
        statistical,
        drift,
        nu=replace(found.nu, error=exponent_error * found.nu.value**2),
        crossings=_crossings(found),
        statistics={},
        goodness=found.goodness,
        evidence="",
        **fields,
    )


def _crossings(found: Collapse) -> dict[tuple[int, int], Estimate[float]]:
    """Of straight lines through the points of neighbouring sizes that lie nearest to the transition."""
    table, lines = Table(found.sizes, found.x - found.critical.value, found.y), {}
    for size in np.unique(found.sizes):
        curve = table.curve(size)
        near = curve.rows(np.argsort(np.abs(curve.x))[:3])
        gain = np.linalg.pinv(np.column_stack([near.x, np.ones(len(near.x))]) / near.y.error[:, None])
        lines[int(size)] = (*gain @ (near.y.value / near.y.error), np.linalg.norm(gain[1]))
    crossings = {}
    for small, large in zip(lines, list(lines)[1:], strict=False):
        slope, height, _ = np.subtract(lines[large], lines[small])
        if slope:
            error = np.hypot(lines[small][2], lines[large][2]) / abs(slope)
            crossings[small, large] = Estimate(float(found.critical.value - height / slope), float(error))
    return crossings
