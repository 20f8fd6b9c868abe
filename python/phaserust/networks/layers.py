"""The arithmetic of the CNN: convolution, ReLU, optional mean, one dense layer, and their gradients."""

import math
from typing import NamedTuple

import numpy as np

from .._base.checks import Array


class Batch(NamedTuple):
    """Unfolded patches.

    With `shares`, one set of patterns serves all samples, which hold them in these shares.
    """

    patches: Array
    shares: Array | None = None


class Layers:
    """All weights are views of one flat array, and so are their gradients."""

    def __init__(
        self,
        kernels: tuple[int, int],
        positions: int | None,
        hidden: int,
        outputs: int,
        dtype: type = np.float32,
    ) -> None:
        """`positions` is None with mean pooling."""
        self.pooled = positions is None
        dense = (1, hidden, kernels[0]) if positions is None else (kernels[0], hidden, positions)
        self.shapes = [kernels, dense, (hidden,), (outputs, hidden), (outputs,)]
        self.flat: Array = np.zeros(sum(map(math.prod, self.shapes)), dtype)
        self.weights = self.split(self.flat)
        #: See `centre_on`.
        self.centre: Array = np.zeros(kernels, dtype)

    def split(self, flat: Array) -> list[Array]:
        """Kernels (their biases last), hidden weights and biases, output weights and biases."""
        parts, start = [], 0
        for shape in self.shapes:
            parts.append(flat[start : start + math.prod(shape)].reshape(shape))
            start += math.prod(shape)
        return parts

    def features(self, batch: Batch) -> Array:
        """What the dense layer sees.

        It is ``[kernel, sample, position]``, or if pooled ``[0, sample, kernel]``. One small
        product for each kernel stays in the cache, and BLAS need not repack it.
        """
        kernels = self.weights[0]
        if batch.shares is not None:
            return self._pooled(self._means(batch))
        features = np.empty((len(kernels), *batch.patches.shape[::2]), batch.patches.dtype)
        np.matmul(kernels, batch.patches, out=features.swapaxes(0, 1))
        # NumPy's maximum is vectorised against an array, but not against a number.
        np.maximum(features, np.zeros_like(features[0]), out=features)
        if not self.pooled:
            return features
        means = features @ np.full(features.shape[-1], 1 / features.shape[-1], features.dtype)
        return np.asarray(means.T - (kernels * self.centre).sum(axis=1))[None]

    def _means(self, batch: Batch) -> Array:
        """``[sample, kernel, input]``: the mean of the patches that switch each kernel on, less the centre.

        relu(k·p) = k·p where it is on, so this one mean gives both a pooled feature and its gradient.
        """
        kernels = self.weights[0]
        on = (kernels @ batch.patches > 0).astype(kernels.dtype)
        if batch.shares is None:
            means = (batch.patches @ on.swapaxes(1, 2)).swapaxes(1, 2) / batch.patches.shape[-1]
        else:
            products = (on[:, None] * batch.patches).reshape(kernels.size, -1)
            means = (batch.shares @ products.T).reshape(-1, *kernels.shape)
        return np.asarray(means - self.centre)

    def _pooled(self, means: Array) -> Array:
        return np.asarray(np.einsum("nkd,kd->nk", means, self.weights[0])[None])

    def centre_on(self, batch: Batch | None) -> None:
        """Measures pooled features from their mean over the batch, or from zero. The output stays the same.

        They vary little about a large mean. A step of a kernel would otherwise move the samples all together
        by more than they differ, and training would take five times as long.
        """
        if self.pooled:
            kernels, hidden_weights, hidden_biases, _, _ = self.weights
            shift = -self.centre if batch is None else self._means(batch).mean(axis=0)
            self.centre += shift
            hidden_biases += hidden_weights[0] @ (kernels * shift).sum(axis=1)

    def activations(self, features: Array) -> Array:
        _, weights, biases, _, _ = self.weights
        return np.asarray((features @ weights.swapaxes(1, 2)).sum(axis=0) + biases)

    def logits(self, activations: Array) -> Array:
        *_, weights, biases = self.weights
        return np.asarray(np.maximum(activations, 0) @ weights.T + biases)

    def gradient(self, batch: Batch, targets: Array, exclusive: bool, out: Array) -> None:
        """Of the mean cross-entropy: over `exclusive` classes, or summed over independent heads."""
        _, hidden_weights, _, output_weights, _ = self.weights
        to_kernels, to_hidden, to_hidden_biases, to_output, to_output_biases = self.split(out)
        means = self._means(batch) if self.pooled else None
        features = self.features(batch) if means is None else self._pooled(means)
        activations = self.activations(features)
        errors = (probabilities(self.logits(activations), exclusive) - targets) / len(targets)
        to_output[:], to_output_biases[:] = errors.T @ np.maximum(activations, 0), errors.sum(axis=0)
        errors = errors @ output_weights * (activations > 0)
        np.matmul(errors.T, features, out=to_hidden)
        to_hidden_biases[:] = errors.sum(axis=0)
        if means is not None:
            to_kernels[:] = np.einsum("nk,nkd->kd", errors @ hidden_weights[0], means)
            return
        on = features > 0
        errors = np.matmul(errors, hidden_weights, out=features)
        errors *= on
        to_kernels[:] = (batch.patches @ errors.transpose(1, 2, 0)).sum(axis=0).T


def probabilities(logits: Array, exclusive: bool) -> Array:
    if not exclusive:
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Adam:
    """Adam (Kingma and Ba, 2015), in place on a flat array."""

    def __init__(self, weights: Array) -> None:
        self.weights, self.steps = weights, 0
        self.gradient, self.mean, self.square, self.scratch = np.zeros((4, len(weights)), weights.dtype)

    def step(self, rate: float, rates: Array, alpha: float) -> None:
        """Each weight moves at `rate` times its own of `rates`, under the L2 penalty `alpha`.

        The running sums lack their factors 1 - β, which are applied with the rate.
        """
        self.steps += 1
        if alpha:
            self.gradient += np.multiply(self.weights, alpha, out=self.scratch)
        self.mean *= 0.9
        self.mean += self.gradient
        self.square *= 0.99
        self.square += np.square(self.gradient, out=self.scratch)
        if self.steps % 100 == 1:
            # Keeps the sums of dead units from decaying into slow subnormal numbers.
            self.square += 1e-14
            self.mean[np.abs(self.mean) < 1e-20] = 0
        np.divide(self.mean, np.sqrt(self.square, out=self.scratch), out=self.scratch)
        self.scratch *= rate * (0.1 / (1 - 0.9**self.steps) * math.sqrt((1 - 0.99**self.steps) / 0.01))
        self.scratch *= rates
        self.weights -= self.scratch
