"""Curves over temperature, with their errors and peaks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base.checks import Array, Reals
from ..stats.estimates import Estimate, jsonable
from .folds import Folds
from .peaks import Peak, significant_peaks

# A bump smaller than this share of a signal's height can come from the smoothing alone.
_LEAST_BUMP = 0.1


class _Peaked:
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
class Signal(_Peaked):
    """A quantity over temperature whose peaks mark where the samples change fastest.

    Attributes
    ----------
    temperatures, value, error : ndarray
    peaks : list of Estimate
    peak : Estimate or None
    """

    temperatures: Reals
    value: Reals
    error: Reals
    found: list[Peak] = field(repr=False)


class Smoother:
    """Gaussian-weighted local lines through values at the temperatures of a data set."""

    def __init__(self, folds: Folds) -> None:
        self.folds, self.temperatures = folds, folds.data.temperatures
        spacing = np.gradient(self.temperatures)
        width = np.maximum(0.05 * np.ptp(self.temperatures), 0.6 * spacing)
        offsets = self.temperatures - self.temperatures[:, None]
        # Weighting by the spacing keeps a crowded stretch of the grid from pulling the line.
        weights = np.exp(-0.5 * (offsets / width[:, None]) ** 2) * spacing + 1e-300
        self.mean = weights / weights.sum(axis=1, keepdims=True)
        centre = (self.mean * offsets).sum(axis=1, keepdims=True)
        self.slope = (
            self.mean * (offsets - centre) / (self.mean * (offsets - centre) ** 2).sum(axis=1, keepdims=True)
        )
        self.line = self.mean - centre * self.slope

    def _signal(self, replicates: Reals) -> Signal:
        peaks = significant_peaks(self.temperatures, replicates, _LEAST_BUMP)
        return Signal(self.temperatures, replicates[0], replicates[1:].std(axis=0), peaks)

    def derivative(self, score: Array) -> Signal:
        """d⟨s⟩/dT, for a score of each tested sample."""
        return self._signal(
            self.folds.temperature_replicates(score.astype(np.float64) - score[0], self.line) @ self.slope.T
        )

    def sensitivity(self, score: Array) -> Signal:
        """(d⟨s⟩/d ln T)²/var(s). For the energy it is the heat capacity; no score can exceed that."""
        folds, score = self.folds, score.astype(np.float64) - score[0]
        means = folds.temperature_replicates(score, self.line)
        centres = means[0] if folds.is_replicated else self.line @ means[0]
        unbiased = folds.counts / (folds.counts - 1) if folds.is_replicated else np.ones(len(centres))
        squares = (score - centres[folds.index]) ** 2 * unbiased[folds.index]
        variances = folds.temperature_replicates(squares, self.line) @ self.mean.T
        # Frozen samples have no scatter to divide by, and a replicate may undershoot.
        floor = np.maximum(0.2 * variances[0], 1e-3 * variances[0].mean() + 1e-100)
        return self._signal((self.temperatures * (means @ self.slope.T)) ** 2 / np.maximum(variances, floor))


class Curve(_Peaked):
    """How well held-out samples are sorted into colder and hotter than each guess T*.

    Attributes
    ----------
    guesses : ndarray
        The T*, midway between neighbouring temperatures.
    accuracy, error : ndarray
        The share of samples that are sorted rightly.
    balanced_accuracy, balanced_error : ndarray
        The mean of that share over the two classes.
    peaks : list of Estimate
        Those that stand out from the noise and from the ends of the range, strongest first. On an
        uneven grid, or with unequal counts, they are the peaks of `sensitivity`: a wide gap is easy
        to classify across, and would make a false peak in the accuracy.
    peak : Estimate or None
    networks : list
        The trained networks of a confusion scan in one training, one for each fold.
    """

    def __init__(
        self,
        name: str,
        folds: Folds,
        decisions: Array,
        score: Array,
        networks: list[Any] | None = None,
        score_of_all: Callable[[], Array] | None = None,
    ) -> None:
        self.name, self.guesses, self.networks = name, folds.guesses, networks or []
        self.folds, self.decisions, self.score = folds, decisions, score
        self._score_of_all = score_of_all
        correct = decisions == folds.truth
        self.replicates = folds.mean_replicates(correct)
        self.accuracy, self.error = self.replicates[0], self.replicates[1:].std(axis=0)
        hot = folds.truth.mean(axis=0, dtype=np.float32)
        balanced = folds.mean_replicates(correct / (2 * np.where(folds.truth, hot, 1 - hot)))
        self.balanced_accuracy, self.balanced_error = balanced[0], balanced[1:].std(axis=0)
        #: The accuracy of always guessing the larger class.
        self.baseline: Reals = np.maximum(hot, 1 - hot).astype(np.float64)
        self.found = (
            significant_peaks(self.guesses, self.replicates) if folds.is_even else self.sensitivity.found
        )

    def __repr__(self) -> str:
        return f"<Curve of {self.name} over {len(self.guesses)} guesses; peak: {self.peak}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        arrays = ("guesses", "accuracy", "error", "balanced_accuracy", "balanced_error")
        return {
            **{name: jsonable(getattr(self, name)) for name in arrays},
            "peaks": [peak.to_dict() for peak in self.peaks],
        }

    @cached_property
    def sensitivity(self) -> Signal:
        """(d⟨s⟩/d ln T)²/var(s) of the classifier's score s.

        Unlike the accuracy, it does not depend on the grid.
        """
        if not self.is_informative:
            # Whatever shape the score has then is noise, or a slight overfit.
            return replace(Smoother(self.folds).sensitivity(self.score), found=[])
        if self._score_of_all:
            return Smoother(self.folds.whole).sensitivity(self._score_of_all())
        return Smoother(self.folds).sensitivity(self.score)

    @cached_property
    def log_ratio_slope(self) -> Signal:
        """∂ln R/∂T of a network, averaged over T*, where R is the ratio of its two outputs."""
        return Smoother(self.folds).derivative(self.score)

    @property
    def is_informative(self) -> bool:
        """Whether the classifier beats guessing the larger class, over all T* together."""
        gains = (self.replicates - self.baseline).mean(axis=1)
        # A classifier that always guesses has no scatter, and gains only rounding error.
        return bool(gains[0] > 4 * gains[1:].std() + 1e-6)
