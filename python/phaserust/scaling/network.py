"""Finite-size scaling of a supervised network's output (Carrasquilla and Melko, 2017)."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.checks import Reals, child_seed, real_number, resolve_seed
from ..data.snapshots import Snapshots
from ..stats.estimates import Estimate
from .data_collapse import collapse_table
from .points import MOST_POINTS, collapsed_transition, point_means, steadied, table_of
from .snapshots import sets_by_size
from .transition import Curve, Transition

#: Networks for each size. Their scatter is part of the error.
_TRAININGS = 4


def network_scaling(
    sets: Iterable[Snapshots], below: float, above: float, network: Any = None, *, seed: int | None = 0
) -> Transition:
    """Train a network far from the transition, and collapse its mean output for several sizes.

    Parameters
    ----------
    sets : list of Snapshots or Dataset
        One for each size.
    below, above : float
        The network learns to tell the samples up to `below` from those from `above` on. Only the samples
        between the two, which it never saw, are collapsed.
    network : classifier, optional
        Any with scikit-learn's ``predict_proba``; a copy is trained for each size. By default an `MLP`.
    seed : int, optional
        For the trainings.
    """
    below, above, seed = real_number("below", below), real_number("above", above), resolve_seed(seed)
    if not below < above:
        raise ValueError(f"below must be less than above, not {below:g} and {above:g}")
    by_size = sets_by_size(sets)
    name = next(iter(by_size.values())).parameter
    curves, replicates, scatter = {}, [], []
    for size, data in by_size.items():
        unseen, outputs = _outputs(data, below, above, network, child_seed(seed, size))
        means = point_means(unseen, outputs)
        replicates.append(means.mean(axis=2))
        scatter.append(means[0].T)
        curves[size] = Curve(
            unseen.axes[name], {"network_output": steadied(replicates[-1], np.bincount(unseen.point))}
        )
    found = collapse_table(table_of(curves, "network_output"), name)
    transition = collapsed_transition(
        found, replicates, quantity="network_output", curves=curves, parameter=name
    )
    # How far each training alone would have moved the critical value and 1/ν.
    moves = np.concatenate(scatter, axis=1)[:, found.used] @ found.fit.response[:2].T
    training = moves.std(axis=0, ddof=1) / np.sqrt(_TRAININGS)
    statistical, nu = float(np.hypot(transition.statistical_error, training[0])), transition.nu
    assert nu is not None
    return replace(
        transition,
        error=float(np.hypot(statistical, transition.drift)),
        statistical_error=statistical,
        nu=Estimate(nu.value, float(np.hypot(nu.error, training[1] * nu.value**2))),
        evidence="A network's output does not tell the kind; locate_transition on the same data sets tests it.",
    )


def _outputs(data: Snapshots, below: float, above: float, network: Any, seed: int) -> tuple[Snapshots, Reals]:
    """The samples between the two ranges, and ``[sample, training]`` of their chance to belong to the upper."""
    from sklearn.base import clone

    from ..networks import MLP

    name = data.parameter
    # Rounding must not decide whether a value at the end of a range is trained on.
    values, slack = data.parameters[name], 1e-9 * (above - below)
    low, high = values <= below + slack, values >= above - slack
    ranges = {
        f"up to {below:g}": low,
        f"from {above:g} on": high,
        f"between {below:g} and {above:g}": ~(low | high),
    }
    for where, rows in ranges.items():
        if not rows.any():
            raise ValueError(
                f"the {data.lattice} has no samples with {name} {where}; add some, or move below and above"
            )
    train, unseen, outputs = data[low | high], data[~(low | high)].binned(MOST_POINTS), []
    for training in range(_TRAININGS):
        own = clone(MLP() if network is None else network)
        settings = {"model": data.model or data.space, "random_state": child_seed(seed, training) % 2**32}
        own.set_params(**{key: value for key, value in settings.items() if key in own.get_params()})
        own.fit(train.configurations.reshape(len(train), -1), high[low | high])
        outputs.append(own.predict_proba(unseen.configurations.reshape(len(unseen), -1))[:, 1])
    return unseen, np.column_stack(outputs)
