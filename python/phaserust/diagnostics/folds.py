"""Which samples train and which test, and how results on the test samples scatter."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from .._base.checks import Array, Reals, child_seed
from ..data.dataset import Dataset

_FOLDS = 5
_REPLICATES = 400
_MOST_GROUPS = 509
_MOST_GUESSES = 200
# One held-out fifth is enough only with this many samples, and this many groups at each temperature.
_ENOUGH_SAMPLES = 20_000
_ENOUGH_GROUPS = 30


class Folds:
    """Held-out chains for one data set. A small one is cross-validated, so that every sample is tested."""

    def __init__(self, data: Dataset, seed: int) -> None:
        if not isinstance(data, Dataset):
            raise TypeError(f"data must be a Dataset, not {type(data).__name__}")
        if len(data.temperatures) < 4:
            raise ValueError(
                f"data must have at least four temperatures for a scan, but has {len(data.temperatures)}"
            )
        if len(data) < 4 * _FOLDS:
            raise ValueError(
                f"data must have at least {4 * _FOLDS} samples to train and test on, but has {len(data)}"
            )
        self.data, self.seed = data, seed
        groups = min(len(np.unique(data.groups[rows])) for rows in data.rows_by_temperature)
        count = 1 if len(data) >= _ENOUGH_SAMPLES and groups >= _ENOUGH_GROUPS else _FOLDS
        masks = (data.hold_out(fold / _FOLDS, (fold + 1) / _FOLDS, seed) for fold in range(count))
        self.splits = [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks if test.any()]
        #: The tested rows, fold after fold, and the index of each one's temperature.
        self.rows = np.concatenate([test for _, test in self.splits])
        self.index = data.temperature_index[self.rows]
        self.counts = np.bincount(self.index, minlength=len(data.temperatures))
        midpoints = (data.temperatures[1:] + data.temperatures[:-1]) / 2
        self.guesses: Reals = midpoints[
            np.unique(np.linspace(0, len(midpoints) - 1, _MOST_GUESSES).round().astype(int))
        ]
        self.truth = self.labels(self.rows)

    @cached_property
    def whole(self) -> "Folds":
        """The same with every sample counted as tested, for scores that no training can have bent."""
        whole = Folds(self.data, self.seed)
        whole.rows, whole.index = np.arange(len(self.data)), self.data.temperature_index
        whole.counts = np.bincount(whole.index)
        return whole

    def labels(self, rows: Array) -> Array:
        """``[sample, guess]``: whether the sample is hotter than the guess."""
        return np.asarray(self.data.temperature[rows, None] > self.guesses)

    def predict(self, fit_and_predict: Callable[[Array, Array], Array]) -> Array:
        """Joins what a function of training and test rows gives on each fold."""
        return np.concatenate([fit_and_predict(train, test) for train, test in self.splits])

    @property
    def is_even(self) -> bool:
        """Whether every stretch of temperature holds as many samples as any other."""
        gaps, counts = np.diff(self.data.temperatures), np.bincount(self.data.temperature_index)
        return bool(gaps.max() < 1.15 * gaps.min() and counts.max() < 1.15 * counts.min())

    @cached_property
    def _by_temperature(self) -> sparse.csr_array:
        return _membership(self.index, len(self.counts))

    @cached_property
    def _groups(self) -> Array:
        return np.asarray(np.unique(self.data.groups[self.rows], return_inverse=True)[1] % _MOST_GROUPS)

    @cached_property
    def _multipliers(self) -> Reals:
        """``[replicate, group]`` of a wild bootstrap. The first replicate is the data itself."""
        shape = (_REPLICATES, self._groups.max() + 1)
        return np.vstack(
            [np.zeros(shape[1]), np.random.default_rng(child_seed(self.seed, 0)).normal(size=shape)]
        )

    @cached_property
    def _groups_at_temperature(self) -> Array:
        pairs = np.unique(self.index * _MOST_GROUPS + self._groups)
        return np.bincount(pairs // _MOST_GROUPS, minlength=len(self.counts))

    @property
    def is_replicated(self) -> bool:
        """Whether the scatter at each temperature can be told from its own samples."""
        return bool(self._groups_at_temperature.min() >= 4)

    def mean_replicates(self, values: Array) -> Reals:
        """``[replicate, column]`` of the mean over the tested samples."""
        found = np.empty((_REPLICATES + 1, values.shape[1]))
        for first in range(0, values.shape[1], 16):
            part = values[:, first : first + 16].astype(np.float64)
            if self.is_replicated:
                residuals = self._residuals(part, self._by_temperature @ part / self.counts[:, None])
            else:
                residuals = part - part.mean(axis=0)
            sums = _membership(self._groups, self._multipliers.shape[1]) @ residuals
            found[:, first : first + 16] = part.mean(axis=0) + self._multipliers @ sums / len(part)
        return found

    def temperature_replicates(self, values: Array, smooth: Reals) -> Reals:
        """``[replicate, temperature]`` of the mean at each temperature.

        Where a temperature has too few samples to show their scatter, it is taken about the means
        as the matrix `smooth` gives them.
        """
        means = self._by_temperature @ values / self.counts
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
        groups = self._groups_at_temperature[self.index, None]
        return np.asarray((values - means[self.index]) * np.sqrt(groups / (groups - 1)))


def _membership(labels: Array, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), (count, len(labels)))
