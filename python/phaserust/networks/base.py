"""What the networks share: targets, prediction, and the refusal to pass off a failed training."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from .._base.checks import Array, row_batches
from .._base.progress import progress_bar
from .._base.threads import one_blas_thread
from ..models import Model, Space
from .encoding import Encoding, Shown
from .layers import probabilities
from .thresholds import optimal_thresholds

_ATTEMPTS = 3
_CHECKED_SAMPLES = 1000
#: A network has failed if it keeps this share of the errors of guessing, while a threshold keeps under the
#: second.
_LEARNED, _SEPARATED = 0.75, 0.4
#: With a smaller share or number of samples in the rarer class, guessing is too good to compare with.
_LOPSIDED, _FEWEST_MINORITY = 0.1, 20


class TrainingError(RuntimeError):
    """A network stayed no better than guessing, on data that a simple threshold separates."""


class Network(ClassifierMixin, BaseEstimator):
    """A classifier with one hidden layer. `y` holds classes, or a 0/1 column for each head."""

    model: Model | Space | None
    features: str | None
    random_state: Any
    progress: bool | None

    def encoding_of(self, shape: tuple[int, ...]) -> Encoding:
        """How samples of this shape would be shown to the network."""
        raise NotImplementedError

    def _train(
        self,
        shown: Shown,
        rows: Array,
        targets: Array,
        rng: np.random.Generator,
        report: Callable[[float], None],
    ) -> None:
        raise NotImplementedError

    def _activations(self, shown: Shown) -> Array:
        raise NotImplementedError

    def _logits(self, activations: Array) -> Array:
        raise NotImplementedError

    def _within_reach(self) -> tuple[str, ...]:
        """The observables that this kind of network can represent."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on samples of shape ``(n, *shape)`` or flat rows.

        A failed training is repeated, then refused.
        """
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        samples = _samples(X)
        return self.fit_rows(self.shown(samples), np.arange(len(samples)), y)

    def shown(self, samples: Array) -> Shown:
        return Shown(self.encoding_of(samples.shape[1:]), samples)

    @one_blas_thread
    def fit_rows(self, shown: Shown, rows: Array, y: ArrayLike) -> Self:
        """As ``fit(samples[rows], y)``, without copying the samples."""
        self.encoding_, samples = shown.encoding, shown.samples
        prepared, targets = shown.prepared, self._targets(y)
        if len(prepared) != len(samples) or len(rows) != len(targets):
            raise ValueError(
                "y must have one entry for each of the "
                f"{len(rows) * len(prepared) // len(samples)} samples in X, not {len(targets)}"
            )
        self.n_features_in_ = samples[0].size
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        checked = rng.permutation(len(rows))[: min(_CHECKED_SAMPLES, 2**25 // samples[0].size + 100)]
        with progress_bar(f"Training {type(self).__name__}", 1, self.progress) as report:
            for _ in range(_ATTEMPTS):
                self._train(shown, rows, targets, rng, report)
                if not (failure := self._failure(shown, rows[checked], targets[checked] > 0)):
                    return self
        del self.classes_
        raise TrainingError(f"{type(self).__name__} failed to train in {_ATTEMPTS} attempts: {failure}")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_") and hasattr(self, "coefs_")

    def _targets(self, y: ArrayLike) -> Array:
        labels = np.asarray(y)
        labels = column_or_1d(labels, warn=True) if labels.shape[1:] == (1,) else labels
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError("y must be finite, but holds NaN or infinity")
        self.multilabel_ = labels.ndim == 2
        if self.multilabel_:
            if not ((labels == 0) | (labels == 1)).all():
                raise ValueError("y with a column for each head must hold only 0 and 1")
            self.classes_, self.exclusive_, self._label_type = np.arange(labels.shape[1]), False, labels.dtype
            return labels.astype(bool)
        check_classification_targets(labels)
        classes, index = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y must hold at least two classes, but holds only one class, {classes.tolist()}"
            )
        self.classes_, self.exclusive_ = classes, len(classes) > 2
        return np.asarray(index[:, None] == np.arange(len(classes)))[:, int(not self.exclusive_) :]

    def _failure(self, shown: Shown, rows: Array, truth: Array) -> str | None:
        logits = self.logits_of(shown, rows)
        if not np.isfinite(logits).all():
            return "its weights are not finite; lower learning_rate"
        decisions = logits == logits.max(axis=1, keepdims=True) if self.exclusive_ else logits > 0
        error, guessing = (
            (decisions != truth).mean(),
            np.minimum(truth.mean(axis=0), 1 - truth.mean(axis=0)).mean(),
        )
        if error < _LEARNED * guessing or guessing < max(_LOPSIDED, _FEWEST_MINORITY / len(truth)):
            return None
        if isinstance(self.model, Space):
            return None
        samples = shown.samples[rows]
        if self.model is None:
            simple = {"the mean input": np.abs(samples.reshape(len(samples), -1).mean(axis=1))}
        else:
            simple = {
                name: self.model.observable(name, samples)
                for name in self._within_reach()
                if name in self.model.observables
            }
        for name, values in simple.items():
            signs, thresholds = optimal_thresholds(values, truth)
            if (best := ((signs * values[:, None] > thresholds) != truth).mean()) < _SEPARATED * guessing:
                return (
                    f"it errs on {error:.0%} of its training samples, and guessing on {guessing:.0%}, "
                    "but a threshold "
                    f"on {name} on only {best:.0%}; try other settings of learning_rate, alpha or n_hidden"
                )
        return None

    def activations(self, X: ArrayLike) -> Array:
        """``(n, n_hidden)``: what each hidden unit receives, before its nonlinearity."""
        check_is_fitted(self)
        samples = _samples(X)
        encoding = self.encoding_for(samples)
        if encoding.space is None and samples[0].size != math.prod(encoding.grid):
            raise ValueError(
                f"X has {samples[0].size} features, "
                f"but {type(self).__name__} is expecting {self.n_features_in_} features as input"
            )
        return self.activations_of(Shown(encoding, samples))

    @one_blas_thread
    def activations_of(self, shown: Shown, rows: Array | None = None) -> Array:
        """Of these rows, or of all."""
        batches = row_batches(len(shown.samples if rows is None else rows), shown.samples[0].size, 2**21)
        parts = (shown.part(batch if rows is None else rows[batch]) for batch in batches)
        return np.concatenate(list(map(self._activations, parts)))

    def encoding_for(self, samples: Array) -> Encoding:
        return self.encoding_

    def _outputs(self, X: ArrayLike) -> Array:
        return self._logits(self.activations(X))

    def decision_function(self, X: ArrayLike) -> Array:
        """The logits. With two classes this is ln R, the logarithm of the ratio of their probabilities."""
        logits = self._outputs(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    @one_blas_thread
    def logits_of(self, shown: Shown, rows: Array | None = None) -> Array:
        """``[sample, head]``."""
        return self._logits(self.activations_of(shown, rows))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, or of each head's one."""
        chances = probabilities(self._outputs(X).astype(np.float64), self.exclusive_)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class, or 0 or 1 for each head."""
        logits = self._outputs(X)
        if self.multilabel_:
            return (logits > 0).astype(int if self._label_type.kind == "b" else self._label_type)
        return np.asarray(
            self.classes_[logits.argmax(axis=1) if self.exclusive_ else (logits[:, 0] > 0).astype(int)]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.input_tags.three_d_array = True
        return tags


def _samples(X: ArrayLike) -> Array:
    return np.asarray(check_array(X, allow_nd=True, input_name="X"))


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Endless batches of row numbers, epoch after epoch."""
    waiting = np.empty(0, np.intp)
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(count)])
        yield waiting[:size]
        waiting = waiting[size:]
