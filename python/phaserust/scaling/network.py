"""Finite-size scaling of a supervised network (Carrasquilla and Melko, 2017).

A network that was trained far from the transition puts its threshold anywhere between the phases, and
elsewhere for each size. Its mean outputs then cross in the wrong place: for the Ising model, trained
below 2.0 and above 2.6, at 2.31 instead of 2.269. An `MLP` offers a way round that. Its first layer is
linear in the order parameter that it learned, and the moments of that layer do not depend on the threshold.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from .._base.checks import Array, Reals, child_seed, real_number, resolve_seed, row_batches
from ..data.snapshots import Snapshots
from ..stats.estimates import Estimate
from .data_collapse import collapse_table
from .points import MOST_POINTS, collapsed_transition, point_means, steadied, table_of
from .snapshots import sets_by_size
from .transition import Curve, NotLocatedError, Transition

if TYPE_CHECKING:
    from ..networks import MLP

#: Networks for each size. Their scatter is part of the error.
_TRAININGS = 3
#: The default network. With a weak penalty its outputs reach zero and one, even on small lattices.
_DEFAULT = {"n_hidden": 8, "alpha": 0.01, "n_steps": 1000}
#: The components of an order, and its wavevectors, are about equally strong. Others have less than half.
_STRONG = 0.5


class _Trained(NamedTuple):
    """What the networks of one size make of the samples that they never saw."""

    unseen: Snapshots
    #: By name, ``[replicate, point, training]``.
    means: dict[str, Reals]


def network_scaling(
    sets: Iterable[Snapshots], below: float, above: float, network: Any = None, *, seed: int | None = 0
) -> Transition:
    """Train a network far from the transition, and collapse what it gives for several sizes.

    For an `MLP`, the moments of its first layer are collapsed. For any other network it is the mean output,
    and the error then includes the doubt about the network's threshold, which is far larger.

    Parameters
    ----------
    sets : list of Snapshots or Dataset
        One for each size.
    below, above : float
        The network learns to tell the samples up to `below` from those from `above` on. Only the samples
        between the two, which it never saw, are collapsed.
    network : classifier, optional
        Any with scikit-learn's ``predict_proba``; copies are trained for each size. By default an `MLP`.
    seed : int, optional
        For the trainings.
    """
    below, above, seed = real_number("below", below), real_number("above", above), resolve_seed(seed)
    if not below < above:
        raise ValueError(f"below must be less than above, not {below:g} and {above:g}")
    by_size = sets_by_size(sets)
    trained = {
        size: _train(data, below, above, network, child_seed(seed, size)) for size, data in by_size.items()
    }
    if "moment_ratio" in trained[max(trained)].means:
        with suppress(NotLocatedError):
            return _collapsed(trained, "moment_ratio")
    found = _collapsed(trained, "network_output")
    # The threshold can lie anywhere in the range over which the largest size is rounded.
    x, quantities = found.curves[max(trained)]
    steepest = np.abs(np.diff(quantities["network_output"].value) / np.diff(x)).max()
    drift = float(np.hypot(found.drift, 1 / (4 * steepest)))
    return replace(found, error=float(np.hypot(found.statistical_error, drift)), drift=drift)


def _collapsed(trained: dict[int, _Trained], quantity: str) -> Transition:
    name, curves = trained[max(trained)].unseen.parameter, {}
    for size, (unseen, means) in trained.items():
        points = {key: steadied(own.mean(axis=2), np.bincount(unseen.point)) for key, own in means.items()}
        curves[size] = Curve(unseen.axes[name], points)
    fitted = [own.means[quantity] for own in trained.values()]
    found = collapse_table(table_of(curves, quantity), name)
    transition = collapsed_transition(
        found, [own.mean(axis=2) for own in fitted], quantity=quantity, curves=curves, parameter=name
    )
    # How far each training alone would have moved the critical value and 1/ν.
    moves = found.fit.response[:2] @ np.concatenate([own[0] for own in fitted])[found.used]
    training = moves.std(axis=1, ddof=1) / np.sqrt(_TRAININGS)
    statistical, nu = float(np.hypot(transition.statistical_error, training[0])), transition.nu
    assert nu is not None
    return replace(
        transition,
        error=float(np.hypot(statistical, transition.drift)),
        statistical_error=statistical,
        nu=Estimate(nu.value, float(np.hypot(nu.error, training[1] * nu.value**2))),
        evidence="A network does not tell the kind; locate_transition on the same data sets tests it.",
    )


def _train(data: Snapshots, below: float, above: float, network: Any, seed: int) -> _Trained:
    from sklearn.base import clone

    from ..networks import MLP

    # Rounding must not decide whether a value at the end of a range is trained on.
    values, slack = data.parameters[data.parameter], 1e-9 * (above - below)
    low, high = values <= below + slack, values >= above - slack
    seen = low | high
    ranges = {f"up to {below:g}": low, f"from {above:g} on": high, f"between {below:g} and {above:g}": ~seen}
    for where, rows in ranges.items():
        if not rows.any():
            raise ValueError(
                f"the {data.lattice} has no samples with {data.parameter} {where}; "
                "add some, or move below and above"
            )
    flat, unseen = data.configurations.reshape(len(data), -1), data[~seen].binned(MOST_POINTS)
    outputs, squares = [], []
    for training in range(_TRAININGS):
        own = clone(MLP().set_params(**_DEFAULT) if network is None else network)
        settings = {"model": data.model or data.space, "random_state": child_seed(seed, training) % 2**32}
        own.set_params(**{key: value for key, value in settings.items() if key in own.get_params()})
        own.fit(flat[seen], high[seen])
        outputs.append(own.predict_proba(flat[~seen])[:, 1])
        if isinstance(own, MLP):
            squares.append(_learned_order(own, data, low, high)[~seen])
    means = {"network_output": point_means(unseen, np.column_stack(outputs))}
    if squares:
        table = np.column_stack(squares)
        means["moment_ratio"] = point_means(unseen, table) ** 2 / point_means(unseen, table**2)
    return _Trained(unseen, means)


def _learned_order(network: "MLP", data: Snapshots, low: Array, high: Array) -> Reals:
    """For each sample, the square of the order parameter that the first layer holds."""
    layer = (network.activations(data.configurations) - network.intercepts_[0]).astype(float)
    # It is those mixtures of the units that grow most towards one training range, and are steady there.
    sides = [_growing(layer[low], layer[high]), _growing(layer[high], layer[low])]
    weights = network.coefs_[0] @ min(sides, key=lambda side: side[1])[0]
    # Training leaves noise at all other wavevectors, and more of it on small lattices.
    cells, encoding = data.lattice.cells, network.encoding_
    axes, channels = tuple(range(1, 1 + len(cells))), len(weights) // np.prod(encoding.grid)
    waves = np.fft.fftn(weights.reshape(channels, *cells, -1), axes=axes)
    power = (np.abs(waves) ** 2).sum(axis=(0, -1), keepdims=True)
    weights = np.fft.ifftn(waves * (power > _STRONG * power.max()), axes=axes).real.reshape(weights.shape)
    squares = np.empty(len(data))
    for batch in row_batches(len(data), len(weights)):
        inputs = encoding.inputs(encoding.prepare(data.configurations[batch]))
        squares[batch] = ((inputs.reshape(len(inputs), -1) @ weights) ** 2).sum(axis=1)
    return squares


def _growing(first: Reals, second: Reals) -> tuple[Reals, float]:
    """The mixtures of units that grow most towards the second samples, and their relative scatter there."""
    before, after = (own.T @ own / len(own) for own in (first, second))
    gains, mixtures = eigh(after, before + 1e-9 * np.trace(before) * np.eye(len(before)))
    mixtures = mixtures[:, gains > _STRONG * gains[-1]]
    squares = ((second @ mixtures) ** 2).sum(axis=1)
    return mixtures, float(squares.std() / squares.mean())
