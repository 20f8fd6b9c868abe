"""Other detectors of a transition, on the same held-out samples as the confusion scan."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._base.checks import Array, child_seed, resolve_seed, row_batches
from ..data.dataset import Dataset
from ..networks import CNN
from ..networks.encoding import Encoding
from .curves import Curve, Signal, Smoother
from .folds import Folds
from .scans import confusion_scan


def detectors(data: Dataset, seed: int | None = 0, progress: bool | None = None) -> dict[str, Curve | Signal]:
    """Four ways to look for a transition in one data set. Each result has `peaks` and `peak`.

    ``"confusion"``
        As from `confusion`.
    ``"energy_histogram"``
        The best classifier there can be in equilibrium, from histograms of the energy, with no training.
    ``"pca"``
        How fast the length of the leading principal components falls with temperature.
    ``"prediction"``
        The derivative of the temperature that a regression predicts (Schäfer and Lörch, 2019).
    """
    curve = confusion_scan(Folds(data, resolve_seed(seed)), None, None, None, -1, progress)
    return {"confusion": curve, **other_detectors(curve)}


def other_detectors(curve: Curve) -> dict[str, Curve | Signal]:
    found: dict[str, Curve | Signal] = {
        "energy_histogram": energy_histogram(curve.folds),
        "pca": principal_components(curve.folds),
    }
    if curve.networks:
        found["prediction"] = prediction(curve)
    return found


def energy_histogram(folds: Folds) -> Curve:
    energy = folds.data.observable("energy")

    def decide(train: Array, test: Array) -> Array:
        edges = np.unique(
            np.quantile(energy[train], np.linspace(0, 1, 2 * int(len(train) ** 0.5))[1:], method="lower")
        )
        bins = np.searchsorted(edges[:-1], energy)
        votes = [np.bincount(bins[train], 2.0 * hot - 1, len(edges)) for hot in folds.labels(train).T]
        return np.asarray((np.stack(votes, axis=1) > 0)[bins[test]])

    return Curve("energy histogram", folds, folds.predict(decide), energy[folds.rows])


def principal_components(folds: Folds) -> Signal:
    """Wang (2016). The components need no labels, so they come from a subsample of all the data."""
    data = folds.data
    encoding = Encoding.of(data.model, "spins", data.model.shape)
    width = encoding.inputs(data.configurations[:1]).size
    rng = np.random.default_rng(child_seed(folds.seed, 2))
    rows = rng.permutation(len(data))[: int(np.clip(2**23 // width, 50, 4000))]
    inputs = encoding.inputs(data.configurations[rows], rng).reshape(len(rows), -1)
    if np.ptp(inputs, axis=0).max() == 0:
        return Smoother(folds).derivative(np.zeros(len(folds.rows)))
    analysis = PCA(
        min(16, width, len(rows)), svd_solver="randomized", random_state=child_seed(folds.seed, 3)
    ).fit(inputs)
    # Symmetry makes the leading components come as a set, with equal variance.
    leading = analysis.components_[analysis.explained_variance_ > analysis.explained_variance_[0] / 2]
    projections = [
        encoding.inputs(data.configurations[folds.rows[batch]]).reshape(-1, width) @ leading.T
        for batch in row_batches(len(folds.rows), width)
    ]
    return Smoother(folds).derivative(
        -np.linalg.norm(np.concatenate(projections), axis=1) / np.sqrt(data.model.lattice.n_sites)
    )


def prediction(curve: Curve) -> Signal:
    """A linear regression on the first layer of each fold's network.

    A regression that could resolve every temperature would have the slope one everywhere; a weak
    one changes fastest where the samples do.
    """
    data, predicted = curve.folds.data, []
    for network, (train, test) in zip(curve.networks, curve.folds.splits, strict=True):
        train = np.random.default_rng(child_seed(curve.folds.seed, 4)).permutation(train)[:5000]
        seen, unseen = (network.activations(data.configurations[rows]) for rows in (train, test))
        if not isinstance(network, CNN):
            seen, unseen = np.abs(seen), np.abs(unseen)
        regression = make_pipeline(StandardScaler(), Ridge(alpha=0.1 * len(train))).fit(
            seen, data.temperature[train]
        )
        predicted.append(regression.predict(unseen))
    return Smoother(curve.folds).derivative(np.concatenate(predicted))
