"""The fully connected network, on scikit-learn's `MLPClassifier`."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from .._base.checks import Array, real_number, whole_number
from ..models import Model, Space
from .base import Network, shuffled_batches
from .encoding import Encoding, Shown

_BATCH = 200


class MLP(Network):
    """One hidden layer of logistic units, trained by Adam on batches of 200.

    Parameters
    ----------
    n_hidden : int
    model : Model, or the `space` of `Snapshots`, optional
        Supplies the encoding, and the symmetries that are applied afresh to every batch.
        Without one, the inputs are used as they are.
    features : {"spins", "angles", "vorticity"}, optional
        What the network sees of each configuration. The default, "spins", gives planar spins as
        (cos, sin); vortices and antivortices get an input each.
    alpha : float
        The L2 penalty.
    learning_rate : float
        It falls tenfold for the last quarter of the steps.
    n_steps : int, optional
        Batches to train on. By default 40 epochs' worth, but from 1,500 to 8,000.
    symmetries : bool
        Turn this off if the classes are not symmetric, such as the sign of m.
    random_state : int, optional
    progress : bool, optional

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        As in `MLPClassifier`.

    Examples
    --------
    >>> import phaserust as pr
    >>> train, test = pr.sample(pr.Ising(8), [1.0, 5.0], 500, seed=0).split()
    >>> network = MLP(model=train.model, random_state=0).fit(train.configurations, train.temperature > 2.269)
    >>> network.score(test.configurations, test.temperature > 2.269) > 0.97
    True
    """

    def __init__(
        self,
        n_hidden: int = 4,
        *,
        model: Model | Space | None = None,
        features: str | None = None,
        alpha: float = 0.1,
        learning_rate: float = 3e-3,
        n_steps: int | None = None,
        symmetries: bool = True,
        random_state: Any = None,
        progress: bool | None = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.model = model
        self.features = features
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.symmetries = symmetries
        self.random_state = random_state
        self.progress = progress

    def encoding_of(self, shape: tuple[int, ...]) -> Encoding:
        features = self.features or ("spins" if self.model else None)
        return Encoding.of(self.model, features, shape, separate_signs=True)

    def _within_reach(self) -> tuple[str, ...]:
        reach = {"vorticity": ("vortex_density",), "spins": ("magnetization", "staggered_magnetization")}
        return reach.get(self.encoding_.features or "", ())

    def _train(
        self,
        shown: Shown,
        rows: Array,
        targets: Array,
        rng: np.random.Generator,
        report: Callable[[float], None],
    ) -> None:
        steps = (
            int(np.clip(40 * len(rows) / _BATCH, 1500, 8000))
            if self.n_steps is None
            else whole_number("n_steps", self.n_steps)
        )
        labels, prepared = targets, shown.prepared
        if not self.multilabel_:
            labels = targets.argmax(axis=1) if self.exclusive_ else targets[:, 0].astype(int)
        inner = MLPClassifier(
            (whole_number("n_hidden", self.n_hidden),),
            activation="logistic",
            alpha=real_number("alpha", self.alpha),
            batch_size=_BATCH,
            learning_rate_init=real_number("learning_rate", self.learning_rate, positive=True),
            max_iter=1,
            shuffle=False,
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        width = self.encoding_.inputs(prepared[:1]).size
        per_call = int(np.clip(2**22 // (width * _BATCH), 1, min(50, max(1, steps // 8))))
        inputs = np.empty((per_call, _BATCH, width), np.float32)
        batches, calls = shuffled_batches(len(rows), per_call * _BATCH, rng), math.ceil(steps / per_call)
        with warnings.catch_warnings(), config_context(assume_finite=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            # scikit-learn turns Ctrl-C into this warning, and returns a half-trained network.
            warnings.filterwarnings("error", "Training interrupted")
            for call in range(calls):
                picks, slows = next(batches).copy(), call > 0 and call == calls * 3 // 4
                if slows and not self.multilabel_:
                    picks[: len(self.classes_)] = np.unique(labels, return_index=True)[1]
                for batch, own in zip(inputs, rows[picks].reshape(per_call, _BATCH), strict=True):
                    turned = (
                        self.encoding_.augmented(prepared[own], rng) if self.symmetries else prepared[own]
                    )
                    batch[:] = self.encoding_.inputs(turned).reshape(_BATCH, -1)
                try:
                    if slows:
                        # Only `fit` takes up a new rate, and it must be shown every class.
                        inner.set_params(warm_start=True, learning_rate_init=self.learning_rate / 10)
                        inner.fit(inputs.reshape(-1, width), labels[picks]).set_params(warm_start=False)
                    else:
                        inner.partial_fit(
                            inputs.reshape(-1, width), labels[picks], classes=np.arange(len(self.classes_))
                        )
                except UserWarning as warning:
                    if "Training interrupted" not in str(warning):
                        raise
                    raise KeyboardInterrupt from None
                report((call + 1) / calls)
        self.coefs_, self.intercepts_ = inner.coefs_, inner.intercepts_

    def _activations(self, shown: Shown) -> Array:
        encoding, prepared = shown.encoding, shown.prepared
        inputs = encoding.inputs(prepared).reshape(len(prepared), -1).astype(encoding.precision, copy=False)
        return np.asarray(inputs @ self.coefs_[0] + self.intercepts_[0])

    def _logits(self, activations: Array) -> Array:
        return np.asarray(expit(activations) @ self.coefs_[1] + self.intercepts_[1])
