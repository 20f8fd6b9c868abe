"""Scales the caller's own data sets of several sizes, along any parameter."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._base.checks import Reals
from ..data.dataset import Dataset
from ..data.snapshots import Snapshots
from ..discovery.order import Order, search_order
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from ..stats.reweighting import jackknife_estimate
from . import fisher
from .data_collapse import Collapse, collapse_table, exponent_at, require_overlap
from .family import require_period, sets_dimension
from .fitting import reciprocal
from .kinds import kind_from_slopes
from .observer import OrderFunction, order_lengths, order_name
from .points import MOST_POINTS, collapsed_transition, point_means, steadied, table_of
from .sources import GivenSets, NotCoveredError
from .thermal import analyse
from .transition import Curve, Outcome, listed


def sets_by_size(sets: Iterable[Snapshots] | Snapshots) -> dict[int, Snapshots]:
    """Rising. A size is the longest side of a lattice, and sets of one size are joined."""
    parts = [sets] if isinstance(sets, Snapshots) else list(sets)
    if not parts or not all(isinstance(part, Snapshots) for part in parts):
        raise TypeError("data must be a list of Snapshots or Dataset objects, one for each size")
    if len(names := {part.parameter for part in parts}) > 1:
        raise ValueError(f"the data sets must vary in the same parameter, not in {listed(sorted(names))}")
    if len({(part.lattice.kind, len(part.geometry.shape), part.lattice.periodic) for part in parts}) > 1:
        raise ValueError("the data sets must lie on the same kind of lattice, and differ only in its size")
    if len({type(part.model) for part in parts if part.model}) > 1:
        raise ValueError("the data sets must be of the same model, and differ only in its size")
    joined = {}
    for size in sorted({max(part.lattice.cells) for part in parts}):
        same = [part for part in parts if max(part.lattice.cells) == size]
        joined[size] = same[0] if len(same) == 1 else type(same[0]).concatenate(same)
    name = names.pop()
    require_overlap({size: data.axes[name] for size, data in joined.items()}, name)
    return joined


def scale_sets(
    given: Iterable[Snapshots] | Snapshots, between: tuple[float, float] | None, order: OrderFunction | None
) -> Outcome:
    sets = sets_by_size(given)
    if between is not None:
        sets = sets_by_size(data.at(*between) for data in sets.values())
    order = order or _shown_order(sets)
    if isinstance(order, Order):
        require_period({size: data.lattice.cells for size, data in sets.items()}, order.period)
    thermal = {size: data for size, data in sets.items() if isinstance(data, Dataset) and _can_reweight(data)}
    if len(thermal) == len(sets):
        source = GivenSets(thermal, order)
        try:
            return analyse(source)
        except NotCoveredError:
            # Where the temperatures lie too far apart to reweight, the points may still collapse.
            if order is None or source.twisted_axes:
                raise
    sets = {size: data.binned(MOST_POINTS) for size, data in sets.items()}
    return fisher.locate(sets) if order is None else _by_moments(sets, order)


def _can_reweight(data: Dataset) -> bool:
    in_equilibrium = data.settings.get("kind") != "quench" and data.temperatures[0] > 0
    return bool(in_equilibrium and len(data.temperatures) <= MOST_POINTS and len(np.unique(data.groups)) > 2)


def _shown_order(sets: dict[int, Snapshots]) -> Order | None:
    """Small sizes look ordered over the widest range, and large ones resolve the wavevector best."""
    return next(filter(None, (search_order(data)[0] for data in reversed(sets.values()))), None)


def _by_moments(sets: dict[int, Snapshots], order: OrderFunction) -> Outcome:
    """Collapses ⟨m²⟩²/⟨m⁴⟩, which for an order that is zero or one, such as spanning, is just its mean."""
    curves, ratios, name = {}, [], next(iter(sets.values())).parameter
    is_binary = True
    for size, data in sets.items():
        lengths = order_lengths(order, data.configurations)
        is_binary &= bool(np.isin(lengths, (0, 1)).all())
        first, second, fourth = point_means(data, lengths[:, None] ** np.array([1, 2, 4])).transpose(2, 0, 1)
        ratios.append(second**2 / np.where(fourth > 0, fourth, 1))
        quantities = {
            "moment_ratio": steadied(ratios[-1], np.bincount(data.point)),
            "magnetization": jackknife_estimate(first),
            "susceptibility": jackknife_estimate(data.geometry.n_sites * (second - first**2)),
        }
        curves[size] = Curve(data.axes[name], quantities)
    found = collapse_table(table_of(curves, "moment_ratio"), name)
    transition = collapsed_transition(
        found, ratios, quantity="moment_ratio", curves=curves, parameter=name, order=order_name(order)
    )
    assert transition.nu is not None
    kind, evidence = kind_from_slopes(reciprocal(transition.nu), sets_dimension(sets), list(sets), None)
    exponents = dict(transition.exponents)
    if not is_binary:
        length, response = (_exponent(found, curves, own) for own in ("magnetization", "susceptibility"))
        exponents = {"beta/nu": length and -length, "gamma/nu": response}
    return replace(transition, kind=kind, evidence=evidence, exponents=exponents), Finding(
        True,
        f"The moment ratios of the order ({transition.order}) at the sizes {listed(sets)} "
        f"cross at {name} = {transition}, and grow steeper with size.",
    )


def _exponent(found: Collapse, curves: dict[int, Curve], name: str) -> Estimate[float] | None:
    """The power of L with which a quantity scales at the transition. None where the samples are frozen."""
    points: Estimate[Reals] = table_of(curves, name).y[found.used]
    if not ((points.value > 0) & (points.error > 0)).all():
        return None
    best = exponent_at(found, found.critical.value, points)
    moved = exponent_at(found, found.critical.value + found.critical.error, points)
    return Estimate(best.value, float(np.hypot(best.error, moved.value - best.value)))
