"""Scans over the guess T*: by a threshold, and by confusion (van Nieuwenburg, Liu and Huber, 2017)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._base.checks import (
    Array,
    Reals,
    child_seed,
    choice,
    finite_array,
    require_memory,
    resolve_seed,
    row_batches,
    thread_count,
)
from .._base.progress import progress_bar
from .._base.workers import cluster_workers, spread
from ..data.dataset import Dataset
from ..networks import CNN, MLP, Network
from ..networks.encoding import Encoding
from ..networks.thresholds import optimal_thresholds
from .curves import Curve
from .folds import Folds


def values_of(data: Dataset, observable: str | ArrayLike, name: str = "observable") -> Reals:
    if isinstance(observable, str):
        return data.observable(observable).astype(np.float64)
    values = finite_array(name, observable)
    if values.shape != (len(data),):
        raise ValueError(
            f"{name} must have one value for each of the {len(data)} samples, not shape {values.shape}"
        )
    return values


def threshold_curve(
    data: Dataset, observable: str | ArrayLike, threshold: str = "optimal", seed: int | None = 0
) -> Curve:
    """Sort held-out samples into colder and hotter than each T* by a threshold on one observable.

    Parameters
    ----------
    data : Dataset
    observable : str or array
        A name, or one value for each sample.
    threshold : {"optimal", "mean"}
        The threshold that errs least on the training chains, or the observable's mean at T*.
    seed : int
        Picks the held-out chains. Curves with one seed are tested on the same samples.

    Examples
    --------
    >>> import phaserust as pr
    >>> data = pr.sample(pr.Ising(16), np.linspace(1.5, 3.5, 21), 1000, seed=0)
    >>> 2.1 < threshold_curve(data, "energy").peak.value < 2.4
    True
    """
    choice("threshold", threshold, ("optimal", "mean"))
    folds = Folds(data, resolve_seed(seed))
    name = observable if isinstance(observable, str) else "the observable"
    return threshold_scan(name, folds, values_of(data, observable), threshold)


def threshold_scan(name: str, folds: Folds, values: Reals, threshold: str = "optimal") -> Curve:
    data = folds.data

    def decide(train: Array, test: Array) -> Array:
        if threshold == "optimal":
            signs, levels = optimal_thresholds(values[train], folds.labels(train))
        else:
            present, index = np.unique(data.temperature[train], return_inverse=True)
            means = np.bincount(index, values[train]) / np.bincount(index)
            signs = np.where((present - present.mean()) @ means < 0, -1.0, 1.0)
            levels = signs * np.interp(folds.guesses, present, means)
        return np.asarray(signs * values[test, None] > levels)

    return Curve(name, folds, folds.predict(decide), values[folds.rows], score_of_all=values.view)


def confusion(
    data: Dataset,
    network: Any = None,
    features: str | None = None,
    *,
    separate: bool | None = None,
    seed: int | None = 0,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Curve:
    """Train networks to tell colder from hotter than each guess T*, and test them on held-out chains.

    The accuracy peaks where the samples change fastest. Data sets that are small, or have few
    chains, are cross-validated.

    Parameters
    ----------
    data : Dataset
    network : classifier, optional
        Any scikit-learn classifier; it is cloned, not changed. The default is the pooled `CNN`, or
        on a graph an `MLP` with 16 units.
    features : {"spins", "angles", "vorticity"}, optional
        What the network sees.
    separate : bool, optional
        Train one network for each T*, as the original method does. By default `CNN` and `MLP` are
        trained once with a head for each T* (Arnold, Schäfer and Lörch, arXiv:2311.09128), and
        other classifiers separately.
    seed : int
        Picks the held-out chains, and seeds a network that has no `random_state`.
    n_jobs : int
        Processes for separate networks. Under a joblib back end such as Dask, they go to the cluster.
    progress : bool, optional
    """
    return confusion_scan(Folds(data, resolve_seed(seed)), network, features, separate, n_jobs, progress)


def confusion_scan(
    folds: Folds,
    network: Any,
    features: str | None,
    separate: bool | None,
    n_jobs: int,
    progress: bool | None,
) -> Curve:
    data, threads = folds.data, thread_count(n_jobs)
    if network is None:
        slides = data.model.lattice.kind != "graph" and min(data.model.lattice.cells) > 2
        network = CNN() if slides else MLP(n_hidden=16)
    if not (hasattr(network, "fit") and hasattr(network, "predict")) or isinstance(network, type):
        raise TypeError(f"network must be a scikit-learn classifier such as phaserust.CNN(), not {network!r}")
    network = clone(network)
    unseeded = [
        name
        for name, value in network.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    network.set_params(**dict.fromkeys(unseeded, child_seed(folds.seed, 1)))
    if isinstance(network, Network):
        network.set_params(model=network.model or data.model, features=features or network.features)
        samples, name = data.configurations, network.encoding_of(data.model.shape).features
    elif separate is False:
        raise ValueError("separate=False needs a phaserust network, which can have a head for each guess")
    else:
        encoding = Encoding.of(data.model, features, data.model.shape)
        samples, name = _encoded(encoding, data.configurations), encoding.features

    networks = []
    if separate or not isinstance(network, Network):
        tasks = [
            partial(_one_guess, network, samples, data.temperature > guess, *split)
            for split in folds.splits
            for guess in folds.guesses
        ]
        results, wave = [], 4 * (cluster_workers() or threads)
        with progress_bar("Training a network for each guess", len(tasks), progress) as report:
            for first in range(0, len(tasks), wave):
                report(first)
                results += spread(tasks[first : first + wave], -1 if cluster_workers() else threads)
        columns = len(folds.guesses)
        logits = [
            np.stack(results[first : first + columns], axis=1) for first in range(0, len(results), columns)
        ]
    else:
        network.set_params(progress=progress if not cluster_workers() else False)
        shared = [
            partial(_all_guesses, network, samples, folds.labels(train), train, test)
            for train, test in folds.splits
        ]
        trained = spread(shared) if cluster_workers() else [task() for task in shared]
        networks, logits = map(list, zip(*trained, strict=True))
    # Each fold's network has its own scale, which would look like scatter between samples.
    scores = [part.mean(axis=1, dtype=np.float64) for part in logits]
    score = np.concatenate(scores)
    if min(map(len, scores)) >= 5 * len(data.temperatures):
        score = np.concatenate([(s - s.mean()) / (s.std() or 1) * score.std() + score.mean() for s in scores])
    # With so many samples for each weight, training samples score as held-out ones do, and are
    # worth four times as many.
    is_small = len(networks) == 1 and 20 * sum(weights.size for weights in networks[0].coefs_) < len(data)
    score_of_all = partial(_mean_logit, networks[0], samples) if is_small else None
    return Curve(
        str(name), folds, np.concatenate([part > 0 for part in logits]), score, networks, score_of_all
    )


def _mean_logit(network: Network, samples: Array) -> Array:
    batches = row_batches(len(samples), 1, 2**14)
    return np.concatenate([network.decision_function(samples[batch]).mean(axis=1) for batch in batches])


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
    network: Network, samples: Array, labels: Array, train: Array, test: Array
) -> tuple[Network, Array]:
    trained = clone(network).fit_rows(samples, train, labels)
    return trained, trained.decision_function(samples[test])


def _one_guess(network: Any, samples: Array, hot: Array, train: Array, test: Array) -> Array:
    """The logit of each test sample, or as near to one as the classifier can give."""
    if hot[train].all() or not hot[train].any():
        return np.full(len(test), 1.0 if hot[train[0]] else -1.0)
    trained = clone(network).fit(samples[train], hot[train])
    if hasattr(trained, "decision_function"):
        return np.asarray(trained.decision_function(samples[test]), np.float64)
    chance = (
        trained.predict_proba(samples[test])[:, 1]
        if hasattr(trained, "predict_proba")
        else trained.predict(samples[test])
    )
    chance = np.clip(np.asarray(chance, np.float64), 1e-6, 1 - 1e-6)
    return np.asarray(np.log(chance / (1 - chance)))
