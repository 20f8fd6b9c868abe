"""The convolutional network, in NumPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import Array, choice, real_number, require_memory, row_batches, whole_number
from ..models import Model, PairModel, Space
from .base import Network, shuffled_batches
from .encoding import Encoding, Shown
from .layers import Adam, Batch, Layers
from .patches import MOST_PATTERNS, faces_of_links, histograms, patterns, unfold


class _Recipe(NamedTuple):
    """Training settings that were tuned together."""

    batch: int
    rate: float
    epochs: int
    steps: tuple[int, int]
    alpha: float
    hidden_bias: float
    #: The rates of the hidden and the output layer, relative to that of the kernels.
    hidden_rate: float
    output_rate: float


_FEW_STATES = _Recipe(256, 0.02, 8, (1000, 1200), 0.0, 0.5, 2.5, 12.0)
_POOLED = _Recipe(32, 0.015, 6, (2000, 5000), 0.0, 2.0, 3.0, 10.0)
_POOLED_ANGLES = _POOLED._replace(epochs=2, steps=(1000, 1400))
_DENSE = _Recipe(60, 0.003, 5, (600, 3000), 1e-4, 0.5, 1.0, 1.0)
# Raw angles kill hidden units unless these start well inside their active side.
_DENSE_ANGLES = _Recipe(32, 0.02, 8, (2500, 10_000), 0.0, 2.0, 1.0, 2.0)

#: The patterns are shown under this many random symmetries, which are then used again.
_VIEWS = 256
#: The mean of the pooled features is measured again after so many steps.
_CENTRED_EVERY = 25


class CNN(Network):
    """One convolution with ReLU, one dense ReLU layer, and a logistic output, trained by Adam.

    Kernels wrap round a periodic lattice and stay inside an open one, in one to four dimensions.

    Parameters
    ----------
    n_kernels, kernel_size, n_hidden : int
    pooling : {"mean", None}
        With "mean", each kernel's response is averaged over the lattice, so the network is
        translation invariant and applies to other lattice sizes. None gives each position its own
        weights, as Suchsland and Wessel do.
    model : Model, or the `space` of `Snapshots`, optional
        Supplies the encoding, and the symmetries that are applied afresh to every batch.
        Without one, the inputs are used as they are, on a periodic grid.
    features : {"spins", "angles", "vorticity"}, optional
        What the network sees. The default is raw "angles" for XY, and otherwise "spins".
    alpha, learning_rate : float, optional
        The L2 penalty, and the rate, which falls linearly to zero. The defaults suit the input.
    n_steps : int, optional
        Batches to train on; by default from 600 to 10,000, by the input and its size.
    symmetries : bool
        Turn this off if the classes are not symmetric, such as the sign of m.
    random_state : int, optional
    progress : bool, optional

    Attributes
    ----------
    kernels_ : ndarray
        A row for each kernel: its weights, place by place, and then its bias.
    coefs_, intercepts_ : list of ndarray
        Of the hidden and the output layer, as in `MLP`.

    Examples
    --------
    >>> import phaserust as pr
    >>> small = pr.sample(pr.Ising(8), [1.5, 4.0], 500, seed=0)
    >>> large = pr.sample(pr.Ising(20), [1.5, 4.0], 50, seed=1)
    >>> network = CNN(model=small.model, random_state=0).fit(small.configurations, small.temperature > 2.269)
    >>> network.score(large.configurations, large.temperature > 2.269)
    1.0
    """

    def __init__(
        self,
        n_kernels: int = 8,
        kernel_size: int = 2,
        n_hidden: int = 16,
        pooling: str | None = "mean",
        *,
        model: Model | Space | None = None,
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

    def encoding_of(self, shape: tuple[int, ...]) -> Encoding:
        choice("pooling", self.pooling, ("mean", None))
        encoding = Encoding.of(self.model, self.features, shape)
        if self.model is not None and self.model.lattice.kind == "graph":
            raise ValueError(
                "a CNN needs a regular lattice for its kernels to slide along; on a graph, use an MLP"
            )
        return self._fitting(encoding)

    def encoding_for(self, samples: Array) -> Encoding:
        encoding = self.encoding_.fitted_to(samples.shape[1:]) if self.layers_.pooled else self.encoding_
        return self._fitting(encoding)

    def _fitting(self, encoding: Encoding) -> Encoding:
        if whole_number("kernel_size", self.kernel_size) > min(encoding.grid):
            raise ValueError(
                f"kernel_size must be at most {min(encoding.grid)}, not {self.kernel_size}, "
                f"for samples of shape {encoding.grid}, with {math.prod(encoding.grid)} feature(s)"
            )
        return encoding

    def _within_reach(self) -> tuple[str, ...]:
        if self.encoding_.features == "vorticity":
            return ("vortex_density",)
        return ("energy",) if isinstance(self.model, PairModel) and np.ndim(self.model.J) == 0 else ()

    def _reader(self, shown: Shown) -> Callable[[Any, np.random.Generator | None], Batch]:
        """A function from rows, and a source of symmetries or None, to their batch."""
        encoding, prepared = shown.encoding, shown.prepared
        size, axes = self.kernel_size, len(encoding.grid)
        alphabet = encoding.alphabet(prepared) if self.pooling else None
        shape = (size,) * axes + prepared.shape[1 + axes :]
        if alphabet is None or len(alphabet) ** int(np.prod(shape)) > MOST_PATTERNS:

            def by_position(rows: Any, rng: np.random.Generator | None) -> Batch:
                samples = (
                    encoding.augmented(prepared[rows], rng, shift=not self.pooling) if rng else prepared[rows]
                )
                return Batch(unfold(encoding.inputs(samples), size, encoding.periodic))

            return by_position
        # A pooled network on few states sees only how often each patch occurs.
        if size not in shown.histograms:
            shown.histograms[size] = histograms(prepared, alphabet, axes, size, encoding.periodic)
        shares, kinds = shown.histograms[size], patterns(alphabet, shape)
        views: list[Array] = []

        def unfolded(patches: Array) -> Array:
            return unfold(encoding.inputs(patches), size, False)[..., 0].T

        unturned = unfolded(kinds)

        def by_pattern(rows: Any, rng: np.random.Generator | None) -> Batch:
            if rng is None:
                return Batch(unturned, shares[rows])
            if len(views) < _VIEWS:
                views.append(unfolded(encoding.augmented(kinds, rng, patches=True)))
                return Batch(views[-1], shares[rows])
            return Batch(views[rng.integers(_VIEWS)], shares[rows])

        return by_pattern

    def _train(
        self,
        shown: Shown,
        rows: Array,
        targets: Array,
        rng: np.random.Generator,
        report: Callable[[float], None],
    ) -> None:
        read, sites = self._reader(shown), shown.prepared[0].size
        sample = read(rng.permutation(rows)[: np.clip(2**19 // sites, 8, 512)], None)
        by_pattern = sample.shares is not None
        if self.encoding_.features == "angles":
            recipe = _POOLED_ANGLES if self.pooling else _DENSE_ANGLES
        else:
            recipe = _FEW_STATES if by_pattern else _POOLED if self.pooling else _DENSE
        # A large lattice averages over many patches by itself, so it needs fewer samples.
        shrink = 1 if by_pattern else min(1, 2048 / sites)
        size = max(8, int(recipe.batch * shrink))
        steps = int(np.clip(min(1, 4 * shrink) * recipe.epochs * len(rows) / recipe.batch, *recipe.steps))
        steps = steps if self.n_steps is None else whole_number("n_steps", self.n_steps)
        rate = (
            recipe.rate
            if self.learning_rate is None
            else real_number("learning_rate", self.learning_rate, positive=True)
        )
        alpha = recipe.alpha if self.alpha is None else real_number("alpha", self.alpha)
        if alpha < 0:
            raise ValueError(f"alpha must be zero or positive, not {alpha}")
        rates = self._initialise(sample, targets.shape[1], recipe, rng)
        layers = self.layers_
        adam, batches = Adam(layers.flat), shuffled_batches(len(rows), size, rng)
        with np.errstate(over="ignore", invalid="ignore"):
            for step in range(steps):
                picks = next(batches)
                batch = read(rows[picks], rng if self.symmetries else None)
                if step % _CENTRED_EVERY == 0:
                    layers.centre_on(batch)
                layers.gradient(batch, targets[picks], self.exclusive_, adam.gradient)
                adam.step(rate * min(1 - step / steps, (step + 1) / 100), rates, alpha)
                if step % 100 == 99:
                    report(step / steps)
            layers.centre_on(None)

    def _initialise(self, sample: Batch, outputs: int, recipe: _Recipe, rng: np.random.Generator) -> Array:
        """Draws weights that give each hidden unit a unit spread on the sample.

        Returns each weight's rate.
        """
        shape = (whole_number("n_kernels", self.n_kernels), sample.patches.shape[-2])
        positions, units = (
            None if self.pooling else sample.patches.shape[-1],
            whole_number("n_hidden", self.n_hidden),
        )
        require_memory(
            32 * shape[0] * sample.patches.shape[-1] * (units + 16), "this CNN", "lower n_kernels or n_hidden"
        )
        self.layers_ = layers = Layers(shape, positions, units, outputs)
        kernels, hidden, hidden_biases, output, _ = layers.weights
        kernels[:, :-1] = rng.normal(size=kernels[:, :-1].shape) / np.sqrt(shape[1] - 1)
        if self.encoding_.features == "angles" and self.kernel_size > 1:
            # Only differences of angles mean anything. A kernel that mixes several of them can stay stuck, so
            # each starts near that of a random pair. Half of them start out blind to small differences.
            ranks = kernels[:, :-1].argsort(axis=1).argsort(axis=1)
            kernels[:, :-1] = 0.2 * kernels[:, :-1] + 0.7 * (ranks == 0) - 0.7 * (ranks == 1)
            kernels[:, :-1] -= kernels[:, :-1].mean(axis=1, keepdims=True)
            kernels[::2, -1] = -np.abs(kernels[::2]).sum(axis=1) / 2
        space = self.encoding_.space
        if space and space.has_links and self.kernel_size > 1:
            # Gradients find a product of four links among 24 inputs only from a start on few of them.
            faces = np.resize(
                faces_of_links(space.bases, self.kernel_size),
                (shape[0], len(space.cells) * self.kernel_size ** len(space.cells)),
            )
            support = faces.repeat((shape[1] - 1) // faces.shape[1], axis=1)
            kernels[:, :-1] = np.sign(kernels[:, :-1]) * support / np.sqrt(support.sum(axis=1, keepdims=True))
            kernels[::3, -1] = -1
        hidden[:] = rng.normal(size=(len(hidden), units, 1 if positions else shape[0]))
        activations = layers.activations(layers.features(sample))
        spread = np.maximum(activations.std(axis=0), 1e-6)
        hidden /= spread[:, None]
        hidden_biases[:] = recipe.hidden_bias - activations.mean(axis=0) / spread
        output[:] = rng.normal(size=output.shape) * 0.1
        rates = np.ones_like(layers.flat)
        _, hidden_rates, hidden_bias_rates, output_rates, output_bias_rates = layers.split(rates)
        hidden_rates[:], hidden_bias_rates[:] = recipe.hidden_rate * np.abs(hidden).mean(), recipe.hidden_rate
        output_rates[:] = output_bias_rates[:] = recipe.output_rate
        return rates

    @property
    def kernels_(self) -> Array:
        return self.layers_.weights[0]

    @property
    def coefs_(self) -> list[Array]:
        hidden, output = self.layers_.weights[1::2]
        return [hidden.swapaxes(1, 2).reshape(-1, hidden.shape[1]), output.T]

    @property
    def intercepts_(self) -> list[Array]:
        return self.layers_.weights[2::2]

    def _activations(self, shown: Shown) -> Array:
        read, encoding, prepared = self._reader(shown), shown.encoding, shown.prepared
        shares = read(slice(1), None).shares
        batches = row_batches(len(prepared), prepared[0].size if shares is None else shares.size, 2**16)
        parts = []
        for patches, shares in (read(rows, None) for rows in batches):
            batch = Batch(patches.astype(encoding.precision, copy=False), shares)
            parts.append(self.layers_.activations(self.layers_.features(batch)))
        return np.concatenate(parts)

    def _logits(self, activations: Array) -> Array:
        return self.layers_.logits(activations)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Its mean over positions cannot tell the columns of a table apart.
        tags.classifier_tags.poor_score = self.pooling is not None
        return tags
