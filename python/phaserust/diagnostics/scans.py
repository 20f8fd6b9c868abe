"""Learning by confusion (van Nieuwenburg, Liu and Huber, 2017)."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone

from .._base.checks import Array, Reals, child_seed, require_memory, resolve_seed, row_batches, thread_count
from .._base.progress import progress_bar
from .._base.threads import limit_threads
from .._base.workers import cluster_workers, spread
from ..data.snapshots import Snapshots
from ..models import Space
from ..networks import CNN, MLP, Network
from ..networks.encoding import Encoding, Shown
from .curves import Curve, Training
from .folds import Folds

#: The input of a classifier that wants the samples untouched, in their lattice shape.
RAW = "configurations"
#: With so many samples for each weight, training samples score as held-out ones do.
_SAMPLES_PER_WEIGHT = 20
#: A fold shows the scale of its network if it has this many samples at each value.
_SAMPLES_FOR_SCALE = 5


def confusion(
    data: Snapshots,
    network: Any = None,
    features: str | None = None,
    *,
    separate: bool | None = None,
    seed: int | None = 0,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Curve:
    """Train networks to tell samples below each guess from those above, and test them on held-out chains.

    The accuracy peaks where the samples change fastest. Data sets that are small, or have few
    chains, are cross-validated.

    Parameters
    ----------
    data : Dataset or Snapshots
    network : classifier, optional
        Any object with ``fit(X, y)`` and ``predict(X)``; it is copied, not changed. The default is the
        pooled `CNN`, or on a graph an `MLP` with 16 units.
    features : {"spins", "angles", "vorticity", "configurations"}, optional
        What the network sees; by default its own attribute `features`, if it has one. Your own
        classifier gets flat rows, but with "configurations" the samples as they are, in their lattice shape.
    separate : bool, optional
        Train one network for each guess, as the original method does. By default `CNN` and `MLP` are
        trained with a head for each guess (Arnold, Schäfer and Lörch, arXiv:2311.09128), and
        other classifiers separately.
    seed : int
        Picks the held-out chains, and seeds a network that has no `random_state`.
    n_jobs : int
        Processes for separate networks. Under a joblib back end such as Dask, they go to the cluster.
    progress : bool, optional
    """
    with limit_threads(n_jobs):
        return confusion_scan(Folds(data, resolve_seed(seed)), network, features, separate, progress)


def roomy_network(kernel_size: int) -> CNN:
    """From a random start, a product of four spins takes this many kernels and steps to learn."""
    return CNN(32, kernel_size, 32, n_steps=3000)


def default_network(space: Space) -> Network:
    if space.lattice.kind == "graph" or min(space.cells) <= 2:
        return MLP(n_hidden=16)
    # These sizes learn the plaquettes of gauge theories in two and three dimensions to within a point.
    return CNN(32, n_steps=2000) if space.channels else CNN()


def confusion_scan(
    folds: Folds, network: Any, features: str | None, separate: bool | None, progress: bool | None
) -> Curve:
    data = folds.data
    network = default_network(data.geometry) if network is None else network
    if not (hasattr(network, "fit") and hasattr(network, "predict")) or isinstance(network, type):
        raise TypeError(
            f"network must be a classifier with fit and predict, such as phaserust.CNN(), not {network!r}"
        )
    features = features or own_features(network)
    if isinstance(network, Network):
        network = clone(network).set_params(
            model=network.model or data.model or data.space, features=features
        )
        samples, name = data.configurations, network.encoding_of(data.geometry.shape).features
    elif separate is False:
        raise ValueError("separate=False needs a phaserust network, which can have a head for each guess")
    elif features == RAW:
        samples, name = data.configurations, RAW
    else:
        encoding = Encoding.of(data.geometry, features, data.geometry.shape)
        samples, name = _encoded(encoding, data.configurations), encoding.features
    copies = [
        _seeded(network, child_seed(child_seed(folds.seed, 1), fold)) for fold in range(len(folds.splits))
    ]
    if separate or not isinstance(network, Network):
        return _curve(str(name), folds, _train_separately(folds, copies, samples, progress), [])
    shown = network.shown(samples)
    networks, logits = _train_with_heads(folds, copies, shown, progress)
    return _curve(str(name), folds, logits, networks, shown)


def own_features(network: Any) -> str | None:
    """The input that a network asks for. Another library may mean something else by the attribute."""
    features = getattr(network, "features", None)
    return (
        features if isinstance(features, str) and (isinstance(network, Network) or features == RAW) else None
    )


def _seeded(network: Any, seed: int) -> Any:
    copy = clone(network, safe=False)
    if hasattr(copy, "get_params") and hasattr(copy, "set_params"):
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy


def _train_with_heads(
    folds: Folds, networks: list[Network], shown: Shown, progress: bool | None
) -> tuple[list[Network], list[Array]]:
    """Each fold's network, and its ``[tested sample, guess]`` logits."""
    has_bar = False if cluster_workers() else progress
    tasks = [
        partial(
            _all_guesses, network.set_params(progress=has_bar), shown, folds.labels(train), train, folds.rows
        )
        for network, (train, _) in zip(networks, folds.splits, strict=True)
    ]
    results = spread(tasks) if cluster_workers() else [task() for task in tasks]
    return [network for network, _ in results], [logits for _, logits in results]


def _train_separately(
    folds: Folds, networks: list[Any], samples: Array, progress: bool | None
) -> list[Array]:
    """For each fold, the ``[tested sample, guess]`` logits of a classifier for each guess."""
    labels = folds.values[folds.data.point]
    tasks = [
        partial(_one_guess, network, samples, labels > guess, train, folds.rows)
        for network, (train, _) in zip(networks, folds.splits, strict=True)
        for guess in folds.guesses
    ]
    results, wave = list[Array](), 4 * (cluster_workers() or thread_count(-1))
    with progress_bar("Training a network for each guess", len(tasks), progress) as report:
        for first in range(0, len(tasks), wave):
            report(first)
            results += spread(tasks[first : first + wave])
    columns = len(folds.guesses)
    return [np.stack(results[first : first + columns], axis=1) for first in range(0, len(results), columns)]


def _curve(
    name: str, folds: Folds, logits: list[Array], networks: list[Network], shown: Shown | None = None
) -> Curve:
    """Each sample is judged by the classifier that did not train on it. The rest shows their scatter."""
    trainings = [Training(((own > 0) == folds.truth).mean(axis=0), _estimate(folds, own)) for own in logits]
    ends = np.cumsum([len(test) for _, test in folds.splits])
    held_out = [
        own[end - len(test) : end] for own, end, (_, test) in zip(logits, ends, folds.splits, strict=True)
    ]
    means = [own.mean(axis=1, dtype=np.float64) for own in held_out]
    log_ratio = np.concatenate(means)
    if min(map(len, means)) >= _SAMPLES_FOR_SCALE * len(folds.values):
        # Each fold's network has its own scale, which would look like scatter between samples.
        log_ratio = np.concatenate(
            [(s - s.mean()) / (s.std() or 1) * log_ratio.std() + log_ratio.mean() for s in means]
        )
    weights = sum(layer.size for layer in networks[0].coefs_) if networks else np.inf
    use_all = len(folds.rows) < len(folds.data) and _SAMPLES_PER_WEIGHT * weights < len(folds.data)
    score_of_all = partial(_estimates_of_all, folds, networks, shown) if use_all and shown else None
    joined = np.concatenate(held_out)
    return Curve(
        name, folds, joined > 0, _estimate(folds, joined), networks, score_of_all, trainings, log_ratio, shown
    )


def _estimate(folds: Folds, logits: Array) -> Reals:
    """The mean of the parameter, given each sample, as a share of the range.

    Its sensitivity comes nearer to the Fisher information than that of the logits, and varies less
    between trainings.
    """
    widths = np.diff(np.r_[folds.values[0], folds.values[folds.values.searchsorted(folds.guesses)]])
    return np.asarray(expit(logits) @ (widths / widths.sum()))


def _estimates_of_all(folds: Folds, networks: list[Network], shown: Shown) -> list[Array]:
    """For every sample: that of all networks together, and then that of each."""
    parts = map(shown.part, row_batches(len(shown.samples), len(folds.guesses)))
    each = np.hstack([[_estimate(folds, network.logits_of(part)) for network in networks] for part in parts])
    return [np.mean(each, axis=0), *each]


def _encoded(encoding: Encoding, configurations: Array) -> Array:
    """Flat rows for a classifier that knows nothing of spins."""
    width = encoding.inputs(encoding.prepare(configurations[:1])).size
    require_memory(
        8 * width * len(configurations),
        "encoding the data for this classifier",
        "use fewer samples, or phaserust.CNN",
    )
    rows = np.empty((len(configurations), width), np.float32)
    for batch in row_batches(len(rows), width):
        rows[batch] = encoding.inputs(encoding.prepare(configurations[batch])).reshape(-1, width)
    return rows


def _all_guesses(
    network: Network, shown: Shown, labels: Array, train: Array, test: Array
) -> tuple[Network, Array]:
    network.fit_rows(shown, train, labels)
    return network, network.logits_of(shown, test)


def _one_guess(network: Any, samples: Array, above: Array, train: Array, test: Array) -> Array:
    """The logit of each test sample, or as near to one as the classifier can give."""
    if above[train].all() or not above[train].any():
        return np.full(len(test), 1 if above[train[0]] else -1, np.float32)
    trained = clone(network, safe=False)
    trained.fit(samples[train], above[train].astype(int))
    if hasattr(trained, "decision_function"):
        return np.asarray(trained.decision_function(samples[test]), np.float32).reshape(len(test))
    if hasattr(trained, "predict_proba"):
        chance = np.asarray(trained.predict_proba(samples[test]), np.float64)[:, -1]
    else:
        chance = np.asarray(trained.predict(samples[test]), np.float64).reshape(len(test))
    return np.asarray(logit(np.clip(chance, 1e-6, 1 - 1e-6)), np.float32)
