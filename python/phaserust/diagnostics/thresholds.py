"""The scan of a threshold on one observable."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, choice, finite_array, resolve_seed
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..networks.thresholds import optimal_thresholds
from .curves import Curve
from .folds import Folds


def values_of(data: Snapshots, observable: str | ArrayLike, name: str = "observable") -> Reals:
    if isinstance(observable, str):
        return data.observable(observable).astype(np.float64)
    values = finite_array(name, observable)
    if values.shape != (len(data),):
        raise ValueError(
            f"{name} must have one value for each of the {len(data)} samples, not shape {values.shape}"
        )
    return values


def threshold_curve(
    data: Snapshots, observable: str | ArrayLike, threshold: str = "optimal", seed: int | None = 0
) -> Curve:
    """Sort held-out samples into below and above each guess by a threshold on one observable.

    Parameters
    ----------
    data : Dataset or Snapshots
    observable : str or array
        A name, or one value for each sample.
    threshold : {"optimal", "mean"}
        The threshold that errs least on the training chains, or the observable's mean at the guess.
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


@one_blas_thread
def threshold_scan(name: str, folds: Folds, values: Reals, threshold: str = "optimal") -> Curve:
    def decide(train: Array, test: Array) -> Array:
        if threshold == "optimal":
            signs, levels = optimal_thresholds(values[train], folds.labels(train))
        else:
            present, index = np.unique(folds.values[folds.data.point[train]], return_inverse=True)
            means = np.bincount(index, values[train]) / np.bincount(index)
            signs = np.where((present - present.mean()) @ means < 0, -1.0, 1.0)
            levels = signs * np.interp(folds.guesses, present, means)
        return np.asarray(signs * values[test, None] > levels)

    return Curve(name, folds, folds.predict(decide), values[folds.rows], score_of_all=partial(list, [values]))
