"""A transition with an order parameter, from where the Binder cumulants of all sizes cross.

Each size is taken at the temperature where its cumulant has one common value, close to that of the
crossing. The exponents then do not depend on the estimate of T_c (Hasenbusch, 2010).
"""

from itertools import pairwise

import numpy as np

from .._base.checks import Array
from ..stats.findings import Finding
from .critical import Measured, fit_critical
from .fitting import by_size, half_size, joint_goodness, pair_estimates, reciprocal
from .kinds import SURE, kind_from_slopes
from .observer import order_name
from .sources import Source
from .survey import Survey, survey
from .transition import NotLocatedError, Outcome, Transition, listed
from .valley import largest_barrier

#: With long-range order, 2/3 − U falls as L^−d. Small lattices without it, such as those of the planar
#: Heisenberg model, gain with up to about half this power of L.
_LEAST_GAIN = 0.7
#: Beyond these log-odds the samples are frozen, and say nothing.
_FROZEN = 14.0
#: Curves that do not cross, as with open boundaries, are taken this far above the log-odds of disorder.
_ABOVE_DISORDER = 1.0
#: Within this change of the log-odds, reweighting loses little precision.
_LEVEL_STEP = 0.3
_CROSSING = "the crossing of the Binder cumulants"


def _is_ordered(found: Survey) -> Array:
    gain, least = found.large - found.small, _LEAST_GAIN * np.log(found.sizes[1] / found.sizes[0])
    ordered = (gain.value > SURE * gain.error) & (gain.value > least) & (found.small.value < _FROZEN)
    # Above a first-order transition the cumulant dips, and the larger size is the first to recover.
    # A coarse grid may miss the larger size's dip, but the smaller is then still rising out of its own.
    hotter = np.fmax.accumulate((found.small.value - SURE * found.small.error)[::-1])[::-1]
    ordered &= found.small.value + SURE * found.small.error >= hotter
    crossed = np.cumsum((gain.value < -SURE * gain.error) & (np.cumsum(ordered) > 0)) > 0
    return np.asarray(ordered & ~crossed)


def locate(source: Source) -> Outcome:
    found, cold = survey(source, "log_odds", _is_ordered)
    order, (small, large) = order_name(source.order), found.sizes
    if cold is None and not source.can_sample:
        raise NotLocatedError(
            f"the Binder cumulants of the sizes {small} and {large} do not cross {found.extent}, as the "
            "larger is nowhere clearly better ordered; add lower temperatures, or more samples"
        )
    if cold is None and source.unsettled:
        return None, Finding(
            None,
            f"The sizes {small} and {large} show no long-range order {found.extent}, but did not reach "
            f"equilibrium at T = {max(source.unsettled):.3g}. A transition may lie there; "
            "smaller sizes, and a narrow range round it, may show it.",
        )
    if cold is None:
        return None, Finding(
            False,
            f"Nowhere {found.extent} does the Binder cumulant of the order ({order}) approach 2/3 "
            f"from size {small} to {large}, as it would with long-range order.",
        )
    if cold == len(found.temperatures) - 1:
        raise NotLocatedError(
            f"size {large} is still better ordered than size {small} at T = {found.temperatures[-1]:.4g}, "
            "so the Binder cumulants do not cross inside the data; add higher temperatures"
        )
    level, guess = _rough_crossing(source, found, cold)
    # When more precision is asked for, the samples go where the last fit needed them.
    level = level if source.level is None else source.level
    near, levels = dict[int, float](), dict[int, float]()
    for size in source.sizes:
        if not source.affordable(size):
            break
        near[size] = guess = source.reach(size, "log_odds", level, guess, _CROSSING)
        source.deepen(size, guess)
        levels[size] = level
        if source.level is None:
            level = _better_level(source, near, level)
    for size in near:
        near[size] = source.reach(size, "log_odds", level, near[size], _CROSSING)
        is_far = abs(levels[size] - level) > _LEVEL_STEP
        source.deepen(size, near[size], aim="moved level" if is_far else "")
    source.level = level
    return _fit(source, near, level)


def _rough_crossing(source: Source, found: Survey, cold: int) -> tuple[float, float]:
    """The log-odds and the temperature at which the two sizes of the survey meet."""
    small, large = (source.survey(size, np.empty(0)) for size in found.sizes)
    grid = np.concatenate([np.linspace(*ends, 24) for ends in pairwise(found.temperatures[cold:])])
    grid = grid[small.covers(grid) & large.covers(grid)]
    first, second = small(grid)["log_odds"][0], large(grid)["log_odds"][0]
    floor = min(found.large.value[-1] + _ABOVE_DISORDER, (found.large.value[-1] + second[0]) / 2)
    met = np.flatnonzero((second <= first) | (second <= floor))
    if not len(met) or (second > first).all():
        raise NotLocatedError(
            f"the Binder cumulants of the sizes {listed(found.sizes)} do not cross {found.extent}; "
            "add higher temperatures, or use sizes that differ more"
        )
    before = max(met[0] - 1, 0)
    return float(second[before : met[0] + 1].mean()), float(grid[before : met[0] + 1].mean())


def _better_level(source: Source, near: dict[int, float], level: float) -> float:
    """A step towards that at which the largest size so far crosses one of half its side."""
    sizes = list(near)
    if len(sizes) < 2:
        return level
    pair = [source.curves(size) for size in (sizes[half_size(np.array(sizes))], sizes[-1])]
    grid = pair[1].around(near[sizes[-1]])
    small, large = (curves(grid, errors=False)["log_odds"][0] for curves in pair)
    if (large > small).all():
        return level - _LEVEL_STEP if large[-1] - small[-1] < (large[0] - small[0]) / 2 else level
    return float(np.clip(large[np.abs(large - small).argmin()], level - _LEVEL_STEP, level + _LEVEL_STEP))


def _fit(source: Source, near: dict[int, float], level: float) -> Outcome:
    sizes, curves = np.array(list(near), float), [source.curves(size) for size in near]
    roots = [source.curves(size).root("log_odds", level, guess) for size, guess in near.items()]
    at_roots = list(zip(curves, roots, strict=True))
    averages = [own.at(root) for own, root in at_roots]
    measured = Measured(
        places=roots,
        slopes=[-own.slope("log_odds", root) for own, root in at_roots],
        order_slopes=[-own.slope("log_square", root) for own, root in at_roots],
        lengths=[own["magnetization"] for own in averages],
        responses=[own["susceptibility"] for own in averages],
    )
    places, slopes = by_size(roots), by_size(measured.slopes)
    growth = slopes[-1] - slopes[0]
    if (
        min(slopes.value.min(), by_size(measured.order_slopes).value.min()) <= 0
        or growth.value < 2 * growth.error
    ):
        raise NotLocatedError(
            f"the sizes {listed(near)} point to a transition near T = {places.value[-1]:.3g}, but their "
            "Binder cumulants do not grow steeper there; use sizes that differ more, or more samples"
        )
    critical, steepness, length, response = fit_critical(sizes, source.dimension, measured)
    barrier = largest_barrier(curves[-1], float(places.value[-1]))
    kind, evidence = kind_from_slopes(steepness.estimate(0), source.dimension, list(near), barrier)
    value = critical.estimate(0)
    transition = Transition(
        value.value,
        value.error,
        kind,
        *critical.split_error(0, places.error),
        nu=reciprocal(steepness.estimate(0)),
        exponents={"beta/nu": -length.estimate(0), "gamma/nu": response.estimate(0)},
        crossings=pair_estimates(list(near), places, 1 / slopes.value),
        quantity="binder",
        goodness=joint_goodness(*(fit.goodness for fit in (critical, steepness, length, response))),
        evidence=evidence,
        **source.described(near),
    )
    return transition, Finding(
        True,
        f"The Binder cumulants of the order ({transition.order}) at the sizes {listed(near)} "
        f"cross at T = {value}, and grow steeper with size.",
    )
