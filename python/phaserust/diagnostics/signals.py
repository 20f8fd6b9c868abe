"""Smooth quantities along a parameter, whose peaks mark where the samples change fastest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import block_diag

from .._base.checks import Array, Reals
from ..stats.estimates import Estimate
from .folds import Folds
from .peaks import Peak, significant_peaks

#: The width of the smoothing, as a share of the range, and at least as a share of the local step.
BLUR, _LEAST_WIDTH = 0.05, 0.6
#: A peak is smoothed less while its height keeps this relative error, down to this share of the range.
_SHARP_ERROR, _LEAST_BLUR = 0.08, 0.01
#: Where the variance at one value has a larger relative error than this, its neighbours help.
_NOISY_VARIANCE = 0.1
#: A bump smaller than this share of a signal's height can come from the smoothing alone.
_LEAST_BUMP = 0.1
#: A step is a gap if it is this many times as long as those beside it, and longer than the smoothing.
_GAP = 2.5


class Peaked:
    found: list[Peak]

    @property
    def peaks(self) -> list[Estimate[float]]:
        """The peaks that stand out from the noise and from the ends of the range, strongest first."""
        return [peak.position for peak in self.found]

    @property
    def peak(self) -> Estimate[float] | None:
        """The strongest peak, or None."""
        return self.found[0].position if self.found else None


@dataclass
class Signal(Peaked):
    """A quantity along the parameter whose peaks mark where the samples change fastest.

    Attributes
    ----------
    positions, value, error : ndarray
        `positions` are the values of the parameter, and the middle of any wide gap between them.
        For thermal data they are also called `temperatures`.
    parameter : str
    peaks : list of Estimate
    peak : Estimate or None
    """

    positions: Reals
    value: Reals
    error: Reals
    found: list[Peak] = field(repr=False)
    parameter: str = "T"

    @property
    def temperatures(self) -> Reals:
        return self.positions


def _local_lines(values: Reals, width: float) -> tuple[Reals, Reals, Reals]:
    """The matrices that give the Gaussian-weighted mean, the slope and the height of a line at each value."""
    spacing, offsets = np.gradient(values), values - values[:, None]
    widths = np.maximum(width, _LEAST_WIDTH * spacing)
    # Weighting by the spacing keeps a crowded stretch of the grid from pulling the line.
    weights = np.exp(-0.5 * (offsets / widths[:, None]) ** 2) * spacing / spacing.max() + 1e-300
    mean = weights / weights.sum(axis=1, keepdims=True)
    centre = (mean * offsets).sum(axis=1, keepdims=True)
    slope = mean * (offsets - centre) / (mean * (offsets - centre) ** 2).sum(axis=1, keepdims=True)
    return mean, slope, mean - centre * slope


class Smoother:
    """Local lines through the means at the values of a parameter. None reaches across a wide gap."""

    def __init__(self, folds: Folds, blur: float = BLUR) -> None:
        self.folds, values = folds, folds.values
        steps, span = np.diff(values), float(np.ptp(values))
        # The index of the first value after each gap.
        cuts = 2 + np.flatnonzero(
            steps[1:-1] > np.maximum(_GAP * np.maximum(steps[:-2], steps[2:]), BLUR * span)
        )
        stretches = (_local_lines(stretch, blur * span) for stretch in np.split(values, cuts))
        self.mean, slope, self.line = (block_diag(*blocks) for blocks in zip(*stretches, strict=True))
        # Each gap gets a position of its own, with the mean slope across it.
        before, after = np.eye(len(values))[cuts - 1], np.eye(len(values))[cuts]
        self.positions = np.insert(values, cuts, values[cuts] - steps[cuts - 1] / 2)
        self.slope = np.insert(slope, cuts, (after - before) / steps[cuts - 1, None], axis=0)
        self.gaps = (cuts + np.arange(len(cuts))).tolist()

    def _signal(self, replicates: Reals, trainings: Reals | None = None) -> Signal:
        peaks = significant_peaks(self.positions, replicates, _LEAST_BUMP, trainings, self.gaps)
        return Signal(self.positions, replicates[0], replicates[1:].std(axis=0), peaks, self.folds.parameter)

    def derivative(self, score: Array) -> Signal:
        """The slope of the mean of a score of each tested sample."""
        means = self.folds.value_replicates(score.astype(np.float64) - score[0], self.line)
        return self._signal(means @ self.slope.T)

    def sensitivity(self, score: Array, trainings: Sequence[Array] = ()) -> Signal:
        """The slope of ⟨s⟩, squared, over var(s): a lower bound on the Fisher information.

        For a model the slope is that in ln T, so the energy gives the heat capacity. `trainings` are
        the scores that each of several networks gives to the same samples.
        """
        return self._signal(
            self._sensitivity(score), np.array([self._sensitivity(own)[0] for own in trainings])
        )

    def _sensitivity(self, score: Array) -> Reals:
        folds, score = self.folds, score.astype(np.float64) - score[0]
        means = folds.value_replicates(score, self.line)
        centres = means[0] if folds.is_replicated else self.line @ means[0]
        unbiased = folds.counts / (folds.counts - 1) if folds.is_replicated else np.ones(len(centres))
        squares = (score - centres[folds.index]) ** 2 * unbiased[folds.index]
        variances = folds.value_replicates(squares, self.line)
        is_noisy = variances[1:].std(axis=0) >= _NOISY_VARIANCE * variances[0]
        variances = np.where(is_noisy | (not folds.is_replicated), variances @ self.mean.T, variances)
        # Frozen samples have no scatter to divide by, and a replicate may undershoot.
        variances = np.maximum(variances, np.maximum(0.2 * variances[0], 1e-3 * variances[0].mean() + 1e-100))
        # Each step is measured in its own scatter before smoothing, or a peak would lean to the quieter side.
        steps = np.diff(means) / np.sqrt((variances[:, 1:] + variances[:, :-1]) / 2)
        slopes = np.cumsum(steps, axis=1) @ self.slope[:, 1:].T
        return np.asarray((slopes * (self.positions if folds.data.model else 1)) ** 2)


def sharpest_sensitivity(folds: Folds, score: Array, trainings: Sequence[Array]) -> Signal:
    """With as little smoothing as the noise allows, since it pulls a lopsided peak to one side."""
    blur, signal = BLUR, Smoother(folds).sensitivity(score, trainings)
    finest = max(_LEAST_BLUR, _LEAST_WIDTH * np.diff(folds.values).min() / np.ptp(folds.values))
    while signal.found and (blur := blur / 2) >= finest:
        sharper = Smoother(folds, blur).sensitivity(score, trainings)
        top = sharper.value.argmax()
        if len(sharper.found) != len(signal.found) or sharper.error[top] > _SHARP_ERROR * sharper.value[top]:
            break
        signal = sharper
    return signal
