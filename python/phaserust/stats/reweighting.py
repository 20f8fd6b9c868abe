"""Multi-histogram reweighting (Ferrenberg and Swendsen, 1989), with jackknife errors.

State k draws samples with the weight exp(−βₖ x + biasₖ(x)). Together the states give the density of x,
and so averages at any β that they cover. Only sums over bins of x are needed, so memory does not grow
with the number of samples.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from .._base.checks import Array, Reals
from .estimates import Estimate, group_sums

#: Independent groups that are left out in turn. The errors are then right to a sixth.
GROUPS = 24
_MOST_BINS = 2048
MOST_STATES = 1000
#: A β is covered if its weights are worth this share of one state's samples, which from a single state
#: reaches 1.7 standard deviations of x, and if the highest x does not carry this much of the weight.
_LEAST_SHARE, _MOST_AT_THE_END = 0.05, 0.1
_FEWEST_EFFECTIVE = 10
_TOLERANCE, _MOST_STEPS = 1e-10, 200


class Split(NamedTuple):
    """A second column that samples are binned by, and the width of its bins."""

    column: int
    width: float

    def applied(self, bins: Array, columns: Reals) -> Array:
        """Numbers from zero for each pair of bins, in the order of the first."""
        own = np.round(columns[:, self.column] / self.width)
        return np.asarray(np.unique(bins * (np.ptp(own) + 1) + own, return_inverse=True)[1])


def histogram_rows(groups: Array, columns: Reals, width: float, split: Split | None = None) -> Reals:
    """``[row, (group, count, *sums)]`` from samples, over bins of the first column."""
    rows = np.column_stack([groups % GROUPS, np.ones(len(groups)), columns])
    bins = np.round(columns[:, 0] / width) if width else np.zeros(len(rows))
    return _merged(rows, split.applied(bins, columns) if split else bins)


def merged_rows(rows: Reals) -> Reals:
    """Fewer rows that hold the same."""
    return _merged(rows, _bins(rows[:, 2] / rows[:, 1])) if len(rows) else rows


def _merged(rows: Reals, bins: Array) -> Reals:
    index = ((bins - bins.min()) * GROUPS + rows[:, 0]).astype(np.int64)
    # Counting is several times faster than sorting, unless most of the cells are empty.
    if index.max() < len(rows):
        keys = np.arange(index.max() + 1)
    else:
        keys, index = np.unique(index, return_inverse=True)
    merged = np.column_stack([keys % GROUPS, *(np.bincount(index, column) for column in rows.T[1:])])
    return np.asarray(merged[merged[:, 1] > 0])


def _bins(values: Reals) -> Array:
    """Numbers from zero: one for each distinct value if those are few, and otherwise evenly spaced."""
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    distinct, index = np.unique(scaled.round(10), return_inverse=True)
    return (
        index
        if len(distinct) <= _MOST_BINS
        else np.unique((scaled * _MOST_BINS).round(), return_inverse=True)[1]
    )


def _log_sum(logarithms: Reals, axis: int) -> Reals:
    largest = logarithms.max(axis=axis, keepdims=True)
    return np.asarray(np.log(np.exp(logarithms - largest).sum(axis=axis)) + largest.squeeze(axis))


class Reweighting:
    """Averages at any β. Results have a first axis of replicates: all the data, and then each group left out.

    Parameters
    ----------
    rows : array
        As from `histogram_rows`. The first sum is that of x.
    betas : array of shape (states,)
    counts : array of shape (states, GROUPS)
        The samples of each state in each group.
    biases : list, optional
        For each state, a function from x to its bias, or None.
    split : Split, optional
        That of the rows. The biases are then functions of its column.
    """

    def __init__(
        self,
        rows: Reals,
        betas: Reals,
        counts: Array,
        biases: Sequence[Callable[[Reals], Reals] | None] = (),
        split: Split | None = None,
    ) -> None:
        bins, used = _bins(rows[:, 2] / rows[:, 1]), np.flatnonzero(counts.sum(axis=0))
        if split:
            bins = split.applied(bins, rows[:, 2:] / rows[:, 1:2])
        cells = bins * GROUPS + rows[:, 0].astype(int)
        by_group = np.stack(
            [np.bincount(cells, column, (bins.max() + 1) * GROUPS) for column in rows.T[1:]], axis=-1
        )
        by_group = by_group.reshape(-1, GROUPS, by_group.shape[-1]).swapaxes(0, 1)[
            used if len(used) > 1 else []
        ]
        total = group_sums(rows[:, 1:], bins)[0]
        #: ``[replicate, bin, (count, *sums)]``.
        self.sums = np.concatenate([total[None], total - by_group])
        #: The mean of x in each bin.
        self.x: Reals = total[:, 1] / total[:, 0]
        #: The same of what the biases depend on.
        self.levels: Reals = total[:, 1 + (split.column if split else 0)] / total[:, 0]
        self.betas, self._centre = betas, float(self.x.mean())
        self._fewest = counts.sum(axis=1).min()
        log_weights = -np.outer(betas, self.x - self._centre)
        for state, bias in enumerate(biases):
            log_weights[state] += 0 if bias is None else bias(self.levels)
        whole = counts.sum(axis=1)
        remaining = [whole, *(whole - counts[:, group] for group in used[: len(by_group)])]
        free = _free_energies(
            log_weights, total[:, 0], whole, _first_guess(log_weights, self.x, total[:, 0], betas, whole)
        )
        #: ``[replicate, bin]``: the logarithm of the number of samples that unit density would give.
        self.exposure = np.array(
            [
                _exposure(log_weights, own, _free_energies(log_weights, sums[:, 0], own, free))
                for sums, own in zip(self.sums, remaining, strict=True)
            ]
        )

    def without_errors(self) -> Self:
        """With only the first replicate, which is much quicker."""
        whole = copy.copy(self)
        whole.sums, whole.exposure = self.sums[:1], self.exposure[:1]
        return whole

    def weights(self, betas: Reals) -> Reals:
        """``[replicate, β, bin]``: the weight of one sample in each bin.

        `betas` may have a row for each replicate.
        """
        exponents = -np.asarray(betas)[..., None] * (self.x - self._centre) - self.exposure[:, None]
        exponents = np.where(self.sums[:, None, :, 0] > 0.5, exponents, -np.inf)
        weights = np.exp(exponents - exponents.max(axis=2, keepdims=True))
        return np.asarray(weights / (weights @ self.sums[:, :, :1]))

    def means(self, betas: Reals) -> Reals:
        """``[replicate, β, column]``."""
        batches = np.array_split(np.asarray(betas), 1 + np.shape(betas)[-1] // 64, axis=-1)
        return np.concatenate([self.weights(batch) @ self.sums[:, :, 1:] for batch in batches], axis=1)

    def effective_samples(self, betas: Reals) -> Reals:
        """Kish's number of equally weighted samples that are worth as much; zero where a β is not covered."""
        counts = self.sums[0, :, 0]
        exponents = -np.outer(betas, self.x - self._centre) - self.exposure[0]
        weights = np.exp(exponents - _log_sum(exponents + np.log(counts), axis=1)[:, None])
        effective = 1 / (weights**2 @ counts)
        nearest = self.betas[np.abs(np.subtract.outer(betas, self.betas)).argmin(axis=1)]
        # Samples that never left their lowest x say nothing of higher ones.
        open_ended = (betas < nearest) & (weights[:, -1] * counts[-1] > _MOST_AT_THE_END)
        enough = (effective >= max(_LEAST_SHARE * self._fewest, _FEWEST_EFFECTIVE)) & ~open_ended
        return np.asarray(np.where(enough | np.isclose(betas, nearest, rtol=1e-9, atol=0), effective, 0))


def jackknife_estimate(replicates: Reals) -> Estimate[Reals]:
    """From a first axis of replicates, as `Reweighting` gives them."""
    if len(replicates) < 3:
        return Estimate(replicates[0], np.full_like(replicates[0], np.nan))
    with np.errstate(invalid="ignore"):
        return Estimate(replicates[0], np.sqrt((len(replicates) - 2) * replicates[1:].var(axis=0)))


def _exposure(log_weights: Reals, counts: Array, free: Reals) -> Reals:
    with np.errstate(divide="ignore"):
        return _log_sum(log_weights + (np.log(counts) + free)[:, None], axis=0)


def _first_guess(log_weights: Reals, x: Reals, histogram: Reals, betas: Reals, counts: Array) -> Reals:
    """Integrates ⟨x⟩ over β, with each state taken to hold its own quantile of all the samples."""
    order = np.argsort(-betas, kind="stable")
    middles = np.cumsum(counts[order]) - counts[order] / 2
    means = (x - x.mean())[np.searchsorted(np.cumsum(histogram), middles).clip(max=len(x) - 1)]
    free = np.empty(len(betas))
    free[order] = np.r_[0, np.cumsum(np.diff(betas[order]) * (means[1:] + means[:-1]) / 2)]
    return free


def _free_energies(log_weights: Reals, histogram: Reals, counts: Array, free: Reals) -> Reals:
    """Maximises the likelihood, which is concave, by Newton steps that are halved until they gain."""
    if len(counts) == 1:
        return free

    def loss(trial: Reals) -> float:
        return float(histogram @ _exposure(log_weights, counts, trial) - counts @ trial)

    present = loss(free)
    for _ in range(_MOST_STEPS):
        shares = counts[:, None] * np.exp(log_weights + free[:, None] - _exposure(log_weights, counts, free))
        expected = shares @ histogram
        # The ridge settles the common offset, and that between states which do not overlap.
        hessian = np.diag(expected + 1e-9 * counts.max()) - (shares * histogram) @ shares.T
        step = np.linalg.solve(hessian, counts - expected)
        if step @ (counts - expected) < _TOLERANCE * counts.sum():
            return np.asarray(free + step.clip(-1, 1))
        step /= max(1.0, np.abs(np.diff(step)).max() / 10)
        while (lower := loss(free + step)) > present and np.abs(step).max() > _TOLERANCE:
            step /= 2
        free, present = free + step, lower
    return free
