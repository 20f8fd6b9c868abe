"""Activations, weights and kernels of a trained network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.checks import Array, Reals, finite_array, numeric_array, row_batches, whole_number
from ..data.plain_observables import observe_plain, plain_observables
from ..data.snapshots import Snapshots
from ..models import Model, Space
from ..networks import CNN, Network
from ..networks.layers import Batch
from ..networks.patches import unfold


class Activations(NamedTuple):
    """What each hidden unit receives, beside an observable."""

    #: ``(n, n_hidden)``.
    values: Array
    observable: Reals
    name: str
    #: Of a straight line, for each unit; zero for a unit that is constant.
    r_squared: Reals


class WeightMaps(NamedTuple):
    """The weights into and out of each hidden unit."""

    #: ``(n_hidden, maps, *grid)``, with a map for each input channel of an MLP or kernel of a CNN.
    maps: Array
    biases: Array
    #: ``(n_hidden, outputs)``. With two classes, positive weights vote for the second.
    output_weights: Array


class Kernels(NamedTuple):
    """The kernels of a CNN."""

    #: ``(n_kernels, channels, *window)``.
    weights: Array
    biases: Array
    #: "average", "difference" or "correction", for each.
    roles: list[str]


class Correctness(NamedTuple):
    """Which samples a network classifies rightly, with two quantities to place them by."""

    x: Reals
    y: Reals
    names: tuple[str, str]
    predicted: Array
    correct: Array


def _configurations(X: ArrayLike | Snapshots) -> ArrayLike:
    return X.configurations if isinstance(X, Snapshots) else X


def _quantity(
    network: Network, given: ArrayLike | Snapshots, quantity: str | ArrayLike, fallback: str
) -> tuple[Reals, str]:
    if isinstance(given, Snapshots) and isinstance(quantity, str):
        values = given.parameters[quantity] if quantity in given.parameters else given.observable(quantity)
        return values.astype(np.float64), quantity
    X = _configurations(given)
    if isinstance(quantity, str):
        if isinstance(network.model, Space) and quantity in plain_observables(network.model):
            return observe_plain(network.model, quantity, network.model.validate(X, "X")), quantity
        if not isinstance(network.model, Model):
            raise ValueError(
                f"the observable {quantity!r} needs a network with a model; pass its values instead"
            )
        return network.model.observable(quantity, X).astype(np.float64), quantity
    values = finite_array(fallback, quantity)
    if values.shape != np.shape(X)[:1]:
        raise ValueError(
            f"{fallback} must have one value for each of the {np.shape(X)[0]} samples, "
            f"not shape {values.shape}"
        )
    return values, fallback


def _convolutional(network: Network) -> CNN:
    if not isinstance(network, CNN):
        raise TypeError(f"network must be a CNN to have kernels, not {type(network).__name__}")
    check_is_fitted(network)
    return network


def activations(
    network: Network, X: ArrayLike | Snapshots, observable: str | ArrayLike | None = None
) -> Activations:
    """Each hidden unit's activation against an observable, given by name or by its values.

    The default is the energy, or without a model the neighbour correlation. With `Snapshots`, the name
    may also be that of a parameter.
    """
    if observable is None:
        model = X.model if isinstance(X, Snapshots) else network.model
        observable = "energy" if isinstance(model, Model) else "neighbour_correlation"
    values, (against, name) = (
        network.activations(_configurations(X)),
        _quantity(network, X, observable, "observable"),
    )
    centred, line = values - values.mean(axis=0, dtype=np.float64), against - against.mean()
    spread = (centred**2).sum(axis=0) * (line @ line)
    return Activations(values, against, name, (line @ centred) ** 2 / np.where(spread > 0, spread, np.inf))


def weight_maps(network: Network) -> WeightMaps:
    """The hidden units' weights, laid out on the lattice.

    Those of a pooled CNN are one number for each kernel.
    """
    check_is_fitted(network)
    weights, grid = network.coefs_[0].T, network.encoding_.grid
    if isinstance(network, CNN):
        shrink = 0 if network.encoding_.periodic else network.kernel_size - 1
        grid = tuple(1 if network.pooling else side - shrink for side in grid)
    return WeightMaps(weights.reshape(len(weights), -1, *grid), network.intercepts_[0], network.coefs_[1])


def kernels(network: Network) -> Kernels:
    """The kernels, each with its role.

    A kernel is an **average** if, summed over its window, its weights keep at least half of their
    total size. Otherwise it is a **difference**. On raw angles, a difference whose bias keeps it off
    until neighbours differ by half the range, which happens only across the branch cut, or an
    average whose bias keeps it off for most of the range, is a **correction**.
    """
    cnn = _convolutional(network)
    flat, biases = cnn.kernels_[:, :-1], cnn.kernels_[:, -1]
    window = (cnn.kernel_size,) * len(cnn.encoding_.grid)
    by_place = flat.reshape(len(flat), int(np.prod(window)), -1)
    size, kept = np.abs(flat).sum(axis=1), np.abs(by_place.sum(axis=1)).sum(axis=1)
    roles = np.where(kept >= size / 2, "average", "difference").astype(object)
    if cnn.encoding_.features == "angles":
        roles[biases < -size / 4] = "correction"
    return Kernels(np.moveaxis(by_place, -1, 1).reshape(len(flat), -1, *window), biases, roles.tolist())


def kernel_response(network: Network, configuration: ArrayLike) -> Array:
    """``(n_kernels, *grid)``: each kernel applied to one configuration, before the ReLU."""
    cnn, sample = _convolutional(network), numeric_array("configuration", configuration)[None]
    encoding = cnn.encoding_for(sample)
    patches = unfold(encoding.inputs(encoding.prepare(sample)), cnn.kernel_size, encoding.periodic)
    shrink = 0 if encoding.periodic else cnn.kernel_size - 1
    return np.asarray(cnn.kernels_ @ patches[0]).reshape(-1, *(side - shrink for side in encoding.grid))


def partial_activations(network: Network, X: ArrayLike | Snapshots, unit: int) -> dict[str, Array]:
    """One hidden unit's activation, split by the roles of the kernels.

    With its bias, they add up to ``"total"``.
    """
    cnn, samples = _convolutional(network), numeric_array("X", _configurations(X))
    unit = whole_number("unit", unit, least=0, most=cnn.n_hidden - 1)
    encoding, weights = cnn.encoding_for(samples), cnn.coefs_[0][:, unit].reshape(cnn.n_kernels, -1)
    parts = []
    for batch in row_batches(len(samples), samples[0].size, 2**16):
        patches = unfold(
            encoding.inputs(encoding.prepare(samples[batch])), cnn.kernel_size, encoding.periodic
        )
        features = cnn.layers_.features(Batch(patches))
        parts.append((features.swapaxes(0, 1).reshape(-1, *weights.shape) * weights).sum(axis=2))
    by_kernel, roles = np.concatenate(parts), np.array(kernels(cnn).roles)
    by_role = {str(role): by_kernel[:, roles == role].sum(axis=1) for role in np.unique(roles)}
    return {**by_role, "total": by_kernel.sum(axis=1) + cnn.intercepts_[0][unit]}


def correctness(
    network: Network, X: ArrayLike | Snapshots, labels: ArrayLike, x: str | ArrayLike, y: str | ArrayLike
) -> Correctness:
    """Which samples are classified rightly, in the plane of two observables, given by name or by value."""
    predicted = network.predict(_configurations(X))
    if np.shape(labels) != predicted.shape or predicted.ndim != 1:
        raise ValueError(
            f"labels must hold one class for each of the {len(predicted)} samples, "
            "for a network with one head"
        )
    (across, x_name), (up, y_name) = _quantity(network, X, x, "x"), _quantity(network, X, y, "y")
    return Correctness(across, up, (x_name, y_name), predicted, predicted == labels)
