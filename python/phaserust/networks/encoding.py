"""From configurations to the numbers that a network sees, and the symmetries that it should ignore."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, choice, numeric_array, row_batches
from ..models import Model


def feature_names(model: Model) -> tuple[str, ...]:
    """What a network may be shown of this model, the usual one first."""
    names = ("angles", "spins") if model.name == "xy" else ("spins", "angles")[: 1 + model.planar]
    return names + ("vorticity",) * ("vortex_density" in model.observables)


@dataclass(frozen=True)
class Encoding:
    """Works in two steps, so that a data set stays compact: `prepare` once, `inputs` for each batch."""

    model: Model | None
    features: str | None
    #: The axes that a kernel slides along.
    grid: tuple[int, ...]
    #: Whether vortices and antivortices get a channel each, so that counting them is linear.
    separate_signs: bool = False

    @classmethod
    def of(
        cls, model: Model | None, features: str | None, shape: tuple[int, ...], separate_signs: bool = False
    ) -> Self:
        """Without a model, samples of this `shape` are used as they are; flat square ones as squares."""
        if model is None:
            if features is not None:
                raise ValueError(f"features={features!r} needs a model")
            side = math.isqrt(math.prod(shape))
            return cls(None, None, (side, side) if shape == (side * side,) and side > 2 else shape)
        if not isinstance(model, Model):
            raise TypeError(f"model must be a model such as phaserust.Ising(32), or None, not {model!r}")
        features = feature_names(model)[0] if features is None else features
        choice("features", features, feature_names(model))
        shrink = features == "vorticity" and not model.lattice.periodic
        return cls(model, features, tuple(side - shrink for side in model.lattice.cells), separate_signs)

    @property
    def periodic(self) -> bool:
        return self.model is None or self.model.lattice.periodic

    def fitted_to(self, shape: tuple[int, ...]) -> Self:
        """The same encoding for samples of another size, if `shape` is that of one."""
        if self.model is None:
            other = self.of(None, None, shape)
            return other if len(other.grid) == len(self.grid) else self
        axes, size = len(self.grid), math.prod(self.model.shape)
        if shape in (self.model.shape, (size,)):
            return self
        if len(shape) == 1 and axes > 1:
            side = round((shape[0] * math.prod(self.model.lattice.cells) / size) ** (1 / axes))
            shape = (side,) * axes + self.model.shape[axes:] if side > 1 else shape
        if len(shape) != len(self.model.shape):
            return self
        # The couplings play no part in the encoding, and those for each bond would not fit.
        model = type(self.model)(
            self.model.lattice.resized(shape[:axes]), **{**self.model.parameters, "J": 1.0}
        )
        return self.of(model, self.features, shape, self.separate_signs)

    def prepare(self, samples: ArrayLike) -> Array:
        """Checked spins or vorticities, of shape ``(n, *grid, ...)``."""
        if self.model is not None:
            spins = self.model.validate(samples, "X").reshape(-1, *self.model.shape)
            if self.features != "vorticity":
                return spins
            return self.model.vorticity(spins)
        array = numeric_array("X", samples)
        if array.shape[1:] not in (self.grid, (math.prod(self.grid),)):
            raise ValueError(
                f"X of shape {array.shape} does not fit the network, which takes samples of shape {self.grid}"
            )
        if not all(
            np.isfinite(array[batch]).all() for batch in row_batches(len(array), math.prod(self.grid))
        ):
            raise ValueError("X must be finite, but holds NaN or infinity")
        return array.reshape(-1, *self.grid)

    def alphabet(self, prepared: Array) -> range | None:
        """The values that an entry of prepared samples can take, if they are few."""
        if self.model is None:
            batches = (prepared[batch] for batch in row_batches(len(prepared), prepared[0].size))
            return (
                range(-1, 2) if all(((part == 0) | (np.abs(part) == 1)).all() for part in batches) else None
            )
        if self.features == "vorticity":
            return range(-1, 2)
        return (
            range(-1, 2, 2) if self.model.name == "ising" else range(self.model.q) if self.model.q else None
        )

    def inputs(self, prepared: Array, rng: np.random.Generator | None = None) -> Array:
        """``(n, channels, *grid)`` in single precision; with `rng`, under a random symmetry of the spins."""
        model, count, axes = self.model, len(prepared), len(self.grid)
        if model is None:
            values = prepared
        elif self.features == "vorticity" or model.name == "ising":
            values = prepared
            if rng is not None and model.h == 0:
                values = values * (
                    1 - 2 * rng.integers(2, size=(count, *[1] * (values.ndim - 1)), dtype=np.int8)
                )
            if self.separate_signs and self.features == "vorticity":
                values = np.stack([values > 0, values < 0], axis=-1)
        elif self.features == "angles":
            # The paper's φ/π, centred. A fresh rotation moves the branch cut.
            turns = model.angles(prepared) * np.float32(0.5 / np.pi)
            if rng is not None:
                offsets = rng.random((count, *[1] * (turns.ndim - 1)), np.float32)
                turns += np.floor(offsets * model.q) / model.q if model.q else offsets
                turns -= np.floor(turns + np.float32(1e-6 * bool(model.q)))
            values = 2 * turns - 1
        else:
            values = model.vectors(prepared)
            if rng is not None:
                values = (
                    values.reshape(-1, values.shape[-1]) @ _spin_symmetry(model, values.shape[-1], rng)
                ).reshape(values.shape)
        by_site = values.reshape(*prepared.shape[: 1 + axes], -1)
        return np.moveaxis(by_site, -1, 1).astype(np.float32, order="C", copy=False)

    def moved(self, prepared: Array, rng: np.random.Generator, shift: bool = True) -> Array:
        """The samples under one random symmetry of the lattice."""
        model = self.model
        if model is None or model.lattice.kind == "graph" or np.ndim(model.J):
            return prepared
        axes = list(range(1, 1 + len(self.grid)))
        if len(set(self.grid)) == 1:
            prepared = np.moveaxis(prepared, axes, rng.permutation(axes).tolist())
        if model.lattice.kind == "hypercubic":
            prepared = np.flip(prepared, tuple(axis for axis in axes if rng.random() < 0.5))
        elif model.lattice.kind == "triangular" and rng.random() < 0.5:
            prepared = np.flip(prepared, tuple(axes))
        return np.roll(prepared, rng.integers(self.grid), axes) if shift and self.periodic else prepared


def _spin_symmetry(model: Model, components: int, rng: np.random.Generator) -> Array:
    """A random orthogonal matrix that maps spins to spins and keeps the energy."""
    if model.name == "potts":
        return rng.permutation(np.eye(components, dtype=np.float32))
    if model.name == "clock":
        angle, sense = 2 * np.pi * rng.integers(model.q) / model.q, rng.choice([1, -1])
        return np.array(
            [[np.cos(angle), np.sin(angle)], [-sense * np.sin(angle), sense * np.cos(angle)]], np.float32
        )
    rotation, triangle = np.linalg.qr(rng.normal(size=(components, components)))
    return np.asarray(rotation * np.sign(np.diag(triangle)), np.float32)
