"""The simplest classifier: a threshold on one number."""

import numpy as np

from .._base.checks import Array, Reals


def optimal_thresholds(values: Array, truth: Array) -> tuple[Reals, Reals]:
    """For each column of `truth`, the sign and threshold with which ``sign * value > threshold`` errs
    least.
    """
    order = np.argsort(values, kind="stable")
    ranked = values[order].astype(np.float64)
    # A cut can fall only between two different values, or beyond all of them.
    cuts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])
    levels = np.r_[-np.inf, (ranked[cuts[1:-1]] + ranked[cuts[1:-1] - 1]) / 2, np.inf]
    signs, thresholds = np.empty((2, truth.shape[1]))
    for column, labels in enumerate(np.ascontiguousarray(truth[order].T)):
        below = np.r_[0, np.cumsum(labels)][cuts]
        errors = below + (len(ranked) - cuts) - (below[-1] - below)
        signs[column] = 1 if errors.min() <= len(ranked) - errors.max() else -1
        thresholds[column] = signs[column] * levels[np.argmin(signs[column] * errors)]
    return signs, thresholds
