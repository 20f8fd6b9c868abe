"""Other detectors of a transition, on the same held-out samples as the confusion scan."""

from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._base.checks import Array, child_seed, resolve_seed, row_batches
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..networks import CNN
from ..networks.encoding import Encoding, Shown
from .curves import Curve
from .folds import Folds
from .scans import confusion_scan
from .signals import Signal, Smoother


def detectors(
    data: Snapshots, seed: int | None = 0, progress: bool | None = None
) -> dict[str, Curve | Signal]:
    """Several ways to look for a transition in one data set. Each result has `peaks` and `peak`.

    ``"confusion"``
        As from `confusion`.
    ``"energy_histogram"``
        The best classifier there can be in equilibrium, from histograms of the energy, with no training.
        It needs a model.
    ``"pca"``
        How fast the length of the leading principal components changes.
    ``"prediction"``
        The derivative of the parameter that a regression predicts (Schäfer and Lörch, 2019).
    """
    curve = confusion_scan(Folds(data, resolve_seed(seed)), None, None, None, progress)
    return {"confusion": curve, **other_detectors(curve)}


@one_blas_thread
def other_detectors(curve: Curve) -> dict[str, Curve | Signal]:
    found: dict[str, Curve | Signal] = {}
    if curve.folds.data.model:
        found["energy_histogram"] = energy_histogram(curve.folds)
    found["pca"] = principal_components(curve.folds)
    if curve.shown:
        found["prediction"] = prediction(curve, curve.shown)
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
    encoding = Encoding.of(data.space, "spins", data.space.shape)
    width = encoding.inputs(data.configurations[:1]).size
    rng = np.random.default_rng(child_seed(folds.seed, 2))
    rows = rng.permutation(len(data))[: int(np.clip(2**23 // width, 50, 4000))]
    inputs = encoding.inputs(encoding.augmented(data.configurations[rows], rng)).reshape(len(rows), -1)
    if np.ptp(inputs, axis=0).max() == 0:
        return Smoother(folds).derivative(np.zeros(len(folds.rows)))
    analysis = PCA(
        min(16, width, len(rows)),
        svd_solver="randomized",
        iterated_power=4,
        random_state=child_seed(folds.seed, 3),
    ).fit(inputs)
    # Symmetry makes the leading components come as a set, with equal variance.
    leading = analysis.components_[analysis.explained_variance_ > analysis.explained_variance_[0] / 2]
    projections = [
        encoding.inputs(data.configurations[folds.rows[batch]]).reshape(-1, width) @ leading.T
        for batch in row_batches(len(folds.rows), width)
    ]
    amplitudes = np.concatenate(projections) / np.sqrt(data.space.n_sites)
    # The sign of a single component counts unless a symmetry reverses it.
    signed = len(leading) == 1 and not data.space.symmetry.spins.mirror
    score = amplitudes[:, 0] if signed else np.linalg.norm(amplitudes, axis=1)
    rises = np.cov(folds.index, score)[0, 1] >= 0
    return Smoother(folds).derivative(score if rises else -score)


def prediction(curve: Curve, shown: Shown) -> Signal:
    """A linear regression on the first layer of each fold's network.

    A regression that could resolve every value would have the slope one everywhere; a weak
    one changes fastest where the samples do.
    """
    data, predicted = curve.folds.data, []
    for network, (train, test) in zip(curve.networks, curve.folds.splits, strict=True):
        train = np.random.default_rng(child_seed(curve.folds.seed, 4)).permutation(train)[:5000]
        seen, unseen = (network.activations_of(shown, rows) for rows in (train, test))
        if not isinstance(network, CNN):
            seen, unseen = np.abs(seen), np.abs(unseen)
        regression = make_pipeline(StandardScaler(), Ridge(alpha=0.1 * len(train))).fit(
            seen, curve.folds.values[data.point[train]]
        )
        predicted.append(regression.predict(unseen))
    signal = Smoother(curve.folds).derivative(np.concatenate(predicted))
    # If nothing was learned, what is left is the offset between the folds' regressions.
    return signal if curve.is_informative else replace(signal, found=[])
