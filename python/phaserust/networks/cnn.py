"""The convolutional network, in NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._checks import Array, choice, real_number, require_memory, row_batches, whole_number
from ..models import Model
from .base import Network, shuffled_batches
from .encoding import Encoding
from .layers import Adam, Batch, Layers
from .patches import MOST_PATTERNS, histograms, patterns, unfold

import os
H = eval(os.environ.get("H", "{}"))


class CNN(Network):
    """One convolution with ReLU, one dense ReLU layer, and a logistic output, trained by Adam.

    Kernels wrap round a periodic lattice and stay inside an open one, in one to four dimensions.
    """

    def __init__(
        self,
        n_kernels: int = 8,
        kernel_size: int = 2,
        n_hidden: int = 16,
        pooling: str | None = "mean",
        *,
        model: Model | None = None,
        features: str | None = None,
        alpha: float | None = None,
        learning_rate: float | None = None,
        n_steps: int | None = None,
        symmetries: bool = True,
        random_state: Any = None,
        progress: bool | None = False,
    ) -> None:
        self.n_kernels = n_kernels
        self.kernel_size = kernel_size
        self.n_hidden = n_hidden
        self.pooling = pooling
        self.model = model
        self.features = features
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.symmetries = symmetries
        self.random_state = random_state
        self.progress = progress

    def _encoding(self, shape: tuple[int, ...]) -> Encoding:
        choice("pooling", self.pooling, ("mean", None))
        encoding = Encoding.of(self.model, self.features, shape)
        if self.model is not None and self.model.lattice.kind == "graph":
            raise ValueError("a CNN needs a regular lattice for its kernels to slide along; on a graph, use an MLP")
        whole_number("kernel_size", self.kernel_size, most=min(encoding.grid))
        return encoding

    def encoding_for(self, samples: Array) -> Encoding:
        encoding = self.encoding_.fitted_to(samples.shape[1:]) if self.layers_.pooled else self.encoding_
        whole_number("kernel_size", self.kernel_size, most=min(encoding.grid))
        return encoding

    def _within_reach(self) -> tuple[str, ...]:
        if self.encoding_.features == "vorticity":
            return ("vortex_density",)
        return ("energy",) if self.model is not None and np.ndim(self.model.J) == 0 else ()

    def _reader(self, encoding: Encoding, prepared: Array) -> Callable[[Any, np.random.Generator | None], Batch]:
        """A function from rows, and a source of symmetries or None, to their batch."""
        size, axes = self.kernel_size, len(encoding.grid)
        alphabet = encoding.alphabet(prepared) if self.pooling else None
        shape = (size,) * axes + prepared.shape[1 + axes :]
        if alphabet is None or len(alphabet) ** int(np.prod(shape)) > MOST_PATTERNS:

            def by_position(rows: Any, rng: np.random.Generator | None) -> Batch:
                samples = encoding.moved(prepared[rows], rng, shift=not self.pooling) if rng else prepared[rows]
                return Batch(unfold(encoding.inputs(samples, rng), size, encoding.periodic))

            return by_position
        # A pooled network on few states sees only how often each patch occurs.
        shares, kinds = histograms(prepared, alphabet, axes, size, encoding.periodic), patterns(alphabet, shape)
        views: list[Array] = []

        def by_pattern(rows: Any, rng: np.random.Generator | None) -> Batch:
            if rng and len(views) == 256:
                return Batch(views[rng.integers(len(views))], shares[rows])
            # All patterns must undergo one symmetry, so they pass as a single long sample.
            moved = encoding.moved(kinds, rng, shift=False) if rng else kinds
            inputs = encoding.inputs(moved.reshape(1, -1, *shape[1:]), rng)[0]
            patches = np.moveaxis(inputs.reshape(len(inputs), len(kinds), *shape[:axes]), 0, 1)
            views.extend([unfold(patches, size, False)[..., 0].T] * bool(rng))
            return Batch(unfold(patches, size, False)[..., 0].T, shares[rows])

        return by_pattern

    def _train(self, prepared: Array, targets: Array, rng: np.random.Generator, report: Callable[[float], None]) -> None:
        read = self._reader(self.encoding_, prepared)
        sample = read(rng.permutation(len(prepared))[: max(32, min(512, 2**19 // prepared[0].size))], None)
        kind = "dense" if not self.pooling else "patterns" if sample.shares is not None else "positions"
        size, rate, steps, alpha = {"dense": (64, 0.003, 6000, 1e-4), "patterns": (256, 0.02, 4000, 0.0), "positions": (32, 0.02, 12000, 0.0)}[kind]
        size, rate, steps, alpha = H.get("size", size), H.get("rate", rate), H.get("steps", steps), H.get("alpha", alpha)
        shape = (whole_number("n_kernels", self.n_kernels), sample.patches.shape[-2])
        positions = None if self.pooling else sample.patches.shape[-1]
        self.layers_ = layers = Layers(shape, positions, whole_number("n_hidden", self.n_hidden), targets.shape[1])
        kernels, hidden, hidden_biases, output, output_biases = layers.split(layers.flat)
        kernels[:, :-1] = rng.normal(size=kernels[:, :-1].shape) / np.sqrt(shape[1] - 1)
        if H.get("zero", 0):
            kernels[:, :-1] -= kernels[:, :-1].mean(axis=1, keepdims=True)
            kernels[::2, -1] = -H.get("neg", 0) * np.abs(kernels[::2]).sum(axis=1) / 2
        hidden[:] = rng.normal(size=(len(hidden), shape[0])).repeat(positions or 1, axis=1)
        activations = layers.activations(layers.features(sample)[0])
        spread = np.maximum(activations.std(axis=0), 1e-6)
        hidden /= spread[:, None]
        hidden_biases[:] = H.get("bias", 0.5) - activations.mean(axis=0) / spread
        output[:] = rng.normal(size=output.shape) * H.get("out", 0.1)
        rates = np.ones_like(layers.flat)
        layers.split(rates)[0][:] = H.get("kr", 1)
        layers.split(rates)[1][:] = np.abs(hidden).mean() * H.get("hr", 1)
        layers.split(rates)[2][:] = H.get("br", 1)
        layers.split(rates)[3][:] = H.get("or", 1)
        layers.split(rates)[4][:] = H.get("or", 1)
        adam, batches = Adam(layers.flat), shuffled_batches(len(prepared), size, rng)
        for step in range(steps):
            rows = next(batches)
            layers.gradient(read(rows, rng if self.symmetries else None), targets[rows], self.exclusive_, adam.gradient)
            if alpha:
                adam.gradient += alpha * layers.flat
            adam.step(rates * np.float32(rate * min(1 - step / steps, (step + 1) / 100)))
        self.coefs_ = [hidden.T, output.T]

    def _activations(self, encoding: Encoding, prepared: Array) -> Array:
        read = self._reader(encoding, prepared)
        batches = row_batches(len(prepared), prepared[0].size, 2**16)
        return np.concatenate([self.layers_.activations(self.layers_.features(read(rows, None))[0]) for rows in batches])

    def _logits(self, activations: Array) -> Array:
        return self.layers_.logits(activations)
