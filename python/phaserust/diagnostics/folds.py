"""Which samples train and which test, and how results on the test samples scatter."""

import copy
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._base.checks import Array, Reals, child_seed
from ..data.parameters import FEWEST_VALUES
from ..data.snapshots import Snapshots

_FOLDS = 5
_REPLICATES = 400
#: Beyond this many, groups share a random multiplier. A prime keeps regular labels from falling together.
_MOST_GROUPS = 509
_MOST_GUESSES = 200
#: More values of the parameter are binned, since smoothing takes their number squared.
_MOST_VALUES = 400
#: One held-out fifth is enough only with this many samples, and this many groups at each value.
_ENOUGH_SAMPLES, _ENOUGH_GROUPS = 20_000, 30
#: That fifth is shared among this many trainings, whose scatter counts in the error of a peak.
_FEWEST_TRAININGS = 3
#: Steps or counts that differ by less than this factor make no false peak in the accuracy.
_EVEN = 1.15


class Folds:
    """Held-out chains for one data set. A small one is cross-validated, so that every sample is tested."""

    def __init__(self, data: Snapshots, seed: int) -> None:
        if not isinstance(data, Snapshots):
            raise TypeError(f"data must be a Dataset or Snapshots, not {type(data).__name__}")
        self.parameter, self.seed = data.parameter, seed
        if (count := len(data.axes[self.parameter])) < FEWEST_VALUES:
            values = "temperatures" if data.model else f"values of {self.parameter}"
            raise ValueError(f"data must have at least four {values} for a scan, but has {count}")
        if len(data) < 4 * _FOLDS:
            raise ValueError(
                f"data must have at least {4 * _FOLDS} samples to train and test on, but has {len(data)}"
            )
        self.data = data = data.binned(_MOST_VALUES) if count > _MOST_VALUES else data
        #: The distinct values of the parameter.
        self.values = data.axes[self.parameter]
        groups = min(len(np.unique(data.groups[rows])) for rows in data.rows_by_point)
        if len(data) >= _ENOUGH_SAMPLES and groups >= _ENOUGH_GROUPS:
            edges = np.linspace(0, 1 / _FOLDS, _FEWEST_TRAININGS + 1)
        else:
            edges = np.linspace(0, 1, _FOLDS + 1)
        masks = (data.hold_out(start, stop, seed) for start, stop in pairwise(edges))
        self.splits = [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks if test.any()]
        self._test(np.concatenate([test for _, test in self.splits]))
        midpoints = (self.values[1:] + self.values[:-1]) / 2
        self.guesses: Reals = midpoints[
            np.unique(np.linspace(0, len(midpoints) - 1, _MOST_GUESSES).round().astype(int))
        ]
        self.truth = self.labels(self.rows)

    def _test(self, rows: Array) -> None:
        #: The tested rows, fold after fold, and the index of each one's value.
        self.rows, self.index = rows, self.data.point[rows]
        self.counts = np.bincount(self.index, minlength=len(self.values))
        self._by_value = _membership(self.index, len(self.counts))
        self._groups = np.unique(self.data.groups[rows], return_inverse=True)[1] % _MOST_GROUPS
        pairs = np.unique(self.index * _MOST_GROUPS + self._groups)
        self._groups_at_value = np.bincount(pairs // _MOST_GROUPS, minlength=len(self.counts))
        shape = (_REPLICATES, self._groups.max() + 1)
        #: ``[replicate, group]`` of a wild bootstrap. The first replicate is the data itself.
        self._multipliers = np.vstack(
            [np.zeros(shape[1]), np.random.default_rng(child_seed(self.seed, 0)).normal(size=shape)]
        )

    @cached_property
    def whole(self) -> Folds:
        """The same with every sample counted as tested, for scores that no training can have bent."""
        whole = copy.copy(self)
        whole._test(np.arange(len(self.data)))
        return whole

    def labels(self, rows: Array) -> Array:
        """``[sample, guess]``: whether the sample lies above the guess."""
        return np.asarray(self.values[self.data.point[rows], None] > self.guesses)

    def predict(self, fit_and_predict: Callable[[Array, Array], Array]) -> Array:
        """Joins what a function of training and test rows gives on each fold."""
        return np.concatenate([fit_and_predict(train, test) for train, test in self.splits])

    @property
    def is_even(self) -> bool:
        """Whether every stretch of the parameter holds as many samples as any other."""
        steps, counts = np.diff(self.values), np.bincount(self.data.point)
        return bool(steps.max() < _EVEN * steps.min() and counts.max() < _EVEN * counts.min())

    @property
    def is_replicated(self) -> bool:
        """Whether the scatter at each value can be told from its own samples."""
        return bool(self._groups_at_value.min() >= 4)

    def mean_replicates(self, values: Array) -> Reals:
        """``[replicate, column]`` of the mean over the tested samples."""
        found = np.empty((_REPLICATES + 1, values.shape[1]))
        for first in range(0, values.shape[1], 16):
            part = values[:, first : first + 16].astype(np.float64)
            if self.is_replicated:
                residuals = self._residuals(part, self._by_value @ part / self.counts[:, None])
            else:
                residuals = part - part.mean(axis=0)
            sums = _membership(self._groups, self._multipliers.shape[1]) @ residuals
            found[:, first : first + 16] = part.mean(axis=0) + self._multipliers @ sums / len(part)
        return found

    def value_replicates(self, values: Array, smooth: Reals) -> Reals:
        """``[replicate, value]`` of the mean at each value.

        Where a value has too few samples to show their scatter, it is taken about the means
        as the matrix `smooth` gives them.
        """
        means = self._by_value @ values / self.counts
        if self.is_replicated:
            residuals = self._residuals(values[:, None], means[:, None])[:, 0]
        else:
            residuals = (values - (smooth @ means)[self.index]) / np.sqrt(
                np.maximum(1 - np.diag(smooth), 0.1)
            )[self.index]
        sums = sparse.coo_array(
            (residuals, (self._groups, self.index)), (self._multipliers.shape[1], len(means))
        )
        return np.asarray(means + self._multipliers @ sums.tocsr() / self.counts)

    def _residuals(self, values: Reals, means: Reals) -> Reals:
        groups = self._groups_at_value[self.index, None]
        return np.asarray((values - means[self.index]) * np.sqrt(groups / (groups - 1)))


def _membership(labels: Array, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), (count, len(labels)))
