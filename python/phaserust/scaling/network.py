"""Finite-size scaling of a supervised network's output (Carrasquilla and Melko, 2017).

A network that was trained far from the transition puts its threshold anywhere between the phases, and
elsewhere for each size. The mean outputs then cross in the wrong place: for the Ising model, trained
below 2.0 and above 2.6, at 2.31 instead of 2.269. So what is collapsed is the moment ratio of the logit,
which depends on neither the threshold nor the scale of the output.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from .._base.checks import Array, Reals, child_seed, real_number, resolve_seed
from ..data.snapshots import Snapshots
from ..stats.estimates import Estimate
from ..stats.reweighting import jackknife_estimate
from .data_collapse import collapse_table
from .points import MOST_POINTS, collapsed_transition, point_means, steadied, table_of
from .snapshots import sets_by_size
from .transition import Curve, Transition

#: Networks for each size. Their scatter is part of the error.
_TRAININGS = 3
#: The share of a training range that lies beyond what counts as its extreme logit.
_EXTREME = 0.02


class _Trained(NamedTuple):
    #: The samples between the two training ranges, and ``[sample, training]`` of their logits.
    unseen: Snapshots
    logits: Reals
    #: For the lower and the upper range: the extreme logit of each training, and the standard deviation.
    extremes: tuple[Reals, Reals]
    spreads: tuple[float, float]


def network_scaling(
    sets: Iterable[Snapshots], below: float, above: float, network: Any = None, *, seed: int | None = 0
) -> Transition:
    """Train a network far from the transition, and collapse its output for several sizes.

    The logit, counted from its value in complete disorder, serves as the order parameter.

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
    trained = {size: _train(data, below, above, network, child_seed(seed, size)) for size, data in by_size.items()}
    # An order parameter fluctuates more in the disordered phase than in the ordered one.
    is_disordered_above = np.mean([np.log(own.spreads[1] / own.spreads[0]) for own in trained.values()]) > 0
    curves, replicates, scatter = {}, [], []
    for size, (unseen, logits, extremes, _) in trained.items():
        lengths = np.abs(logits - extremes[int(is_disordered_above)])
        ratios = point_means(unseen, lengths**2) ** 2 / point_means(unseen, lengths**4)
        replicates.append(ratios.mean(axis=2))
        scatter.append(ratios[0].T)
        quantities = {
            "network_output": jackknife_estimate(point_means(unseen, expit(logits)).mean(axis=2)),
            "moment_ratio": steadied(replicates[-1], np.bincount(unseen.point)),
        }
        curves[size] = Curve(unseen.axes[name], quantities)
    found = collapse_table(table_of(curves, "moment_ratio"), name)
    transition = collapsed_transition(
        found, replicates, quantity="moment_ratio", curves=curves, parameter=name, order="the network's logit"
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


def _train(data: Snapshots, below: float, above: float, network: Any, seed: int) -> _Trained:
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
    train, unseen = data[low | high], data[~(low | high)].binned(MOST_POINTS)
    is_high, flat, logits = high[low | high], data.configurations.reshape(len(data), -1), []
    for training in range(_TRAININGS):
        own = clone(MLP() if network is None else network)
        settings = {"model": data.model or data.space, "random_state": child_seed(seed, training) % 2**32}
        own.set_params(**{key: value for key, value in settings.items() if key in own.get_params()})
        own.fit(train.configurations.reshape(len(train), -1), is_high)
        logits.append(_logits(own, flat))
    table = np.column_stack(logits).astype(float)
    extremes = np.quantile(table[low], _EXTREME, axis=0), np.quantile(table[high], 1 - _EXTREME, axis=0)
    return _Trained(unseen, table[~(low | high)], extremes, (table[low].std(0).mean(), table[high].std(0).mean()))


def _logits(network: Any, samples: Array) -> Reals:
    if hasattr(network, "decision_function"):
        return np.ravel(network.decision_function(samples))
    logarithms = np.log(np.maximum(network.predict_proba(samples), np.finfo(float).tiny))
    return np.asarray(logarithms[:, 1] - logarithms[:, 0])
