"""How well samples are sorted by each guess, with errors and peaks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import Array, Reals
from ..networks.encoding import Shown
from ..stats.estimates import jsonable
from .folds import Folds
from .peaks import SIGNIFICANCE, Peak, significant_peaks
from .signals import Peaked, Signal, Smoother, sharpest_sensitivity

#: Standard errors for a peak that the sensitivity confirms. That test already keeps chance out.
_FAINT = 2.0


class Training(NamedTuple):
    """What one fold's classifier makes of the tested samples of all folds."""

    accuracy: Reals
    score: Array


class Curve(Peaked):
    """How well held-out samples are sorted into below and above each guess.

    Attributes
    ----------
    guesses : ndarray
        Midway between neighbouring values of the parameter.
    parameter : str
    accuracy, error : ndarray
        The share of samples that are sorted rightly.
    balanced_accuracy, balanced_error : ndarray
        The mean of that share over the two classes.
    peaks : list of Estimate
        Those that stand out from the noise and from the ends of the range, strongest first. A faint
        one counts where `sensitivity` has a clear one. On an uneven grid, or with unequal counts, they
        are the peaks of `sensitivity`: a wide gap is easy to classify across, and would make a false
        peak in the accuracy. An error holds the noise of the samples, the step of the grid and the
        scatter between trainings. A peak in a wide gap is put at its middle, with half its width as
        the error.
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
        score_of_all: Callable[[], Sequence[Array]] | None = None,
        trainings: Sequence[Training] = (),
        log_ratio: Array | None = None,
        shown: Shown | None = None,
    ) -> None:
        self.name, self.guesses, self.networks = name, folds.guesses, networks or []
        self.folds, self.decisions, self.score = folds, decisions, score
        self.parameter, self._score_of_all, self._trainings = folds.parameter, score_of_all, trainings
        #: All samples, as the networks see them.
        self.shown = shown
        self._log_ratio = score if log_ratio is None else log_ratio
        correct = decisions == folds.truth
        self.replicates = folds.mean_replicates(correct)
        self.accuracy, self.error = self.replicates[0], self.replicates[1:].std(axis=0)
        hot = folds.truth.mean(axis=0, dtype=np.float32)
        balanced = folds.mean_replicates(correct / (2 * np.where(folds.truth, hot, 1 - hot)))
        self.balanced_accuracy, self.balanced_error = balanced[0], balanced[1:].std(axis=0)
        #: The accuracy of always guessing the larger class.
        self.baseline: Reals = np.maximum(hot, 1 - hot).astype(np.float64)
        if folds.is_even:
            accuracies = np.array([training.accuracy for training in trainings])
            search = partial(significant_peaks, self.guesses, self.replicates, trainings=accuracies)
            self.found = search() or list(filter(self._is_confirmed, search(significance=_FAINT)))
        else:
            self.found = self.sensitivity.found

    def _is_confirmed(self, faint: Peak) -> bool:
        """Whether the sensitivity, which is less noisy, has a clear peak within the error of this one."""
        own = faint.position
        return any(
            abs(own.value - clear.value) < np.hypot(own.error, clear.error)
            for clear in self.sensitivity.peaks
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
        """(d⟨s⟩/dλ)²/var(s) of the classifier's score s, where λ is the parameter, or ln T for a model.

        A network's score is its estimate of the parameter. Unlike the accuracy, it does not depend on the
        grid.
        """
        if not self.is_informative:
            # Whatever shape the score has then is noise, or a slight overfit.
            return replace(Smoother(self.folds).sensitivity(self.score), found=[])
        if self._score_of_all:
            score, *others = self._score_of_all()
            return sharpest_sensitivity(self.folds.whole, score, others)
        return sharpest_sensitivity(self.folds, self.score, [training.score for training in self._trainings])

    @cached_property
    def log_ratio_slope(self) -> Signal:
        """The slope of a network's ln R, averaged over the guesses. R is the ratio of its outputs."""
        return Smoother(self.folds).derivative(self._log_ratio)

    @property
    def is_informative(self) -> bool:
        """Whether the classifier beats guessing the larger class, over all guesses together."""
        gains = (self.replicates - self.baseline).mean(axis=1)
        # A classifier that always guesses has no scatter, and gains only rounding error.
        return bool(gains[0] > SIGNIFICANCE * gains[1:].std() + 1e-6)
