"""From configurations to the numbers that a network sees, under the symmetries that it should ignore."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, choice, numeric_array, row_batches
from ..models import Model, Space
from ..models.spins import Numbers
from ..models.symmetry import Symmetry

#: The charge of a plaquette, and any small whole numbers that come without a model.
_CHARGES = Numbers((-1.0, 0.0, 1.0))


def feature_names(space: Space) -> tuple[str, ...]:
    """What a network may be shown, the usual input first."""
    return (*space.spins.features, "vorticity") if space.has_vortices else space.spins.features


def space_of(model: Model | Space | None) -> Space | None:
    if not isinstance(model, Model | Space | None):
        raise TypeError(
            "model must be a model such as phaserust.Ising(32), "
            f"the space of a data set, or None, not {model!r}"
        )
    return model.space if isinstance(model, Model) else model


@dataclass(frozen=True)
class Encoding:
    """Works in two steps, so that a data set stays compact: `prepare` once, `inputs` for each batch."""

    space: Space | None
    features: str | None
    #: The axes that a kernel slides along.
    grid: tuple[int, ...]
    #: Whether vortices and antivortices get a channel each, so that counting them is linear.
    separate_signs: bool = False

    @classmethod
    def of(
        cls,
        model: Model | Space | None,
        features: str | None,
        shape: tuple[int, ...],
        separate_signs: bool = False,
    ) -> Self:
        """Without a model, samples of this `shape` are used as they are; flat square ones as squares."""
        space = space_of(model)
        if space is None:
            if features is not None:
                raise ValueError(f"features={features!r} needs a model")
            side = math.isqrt(math.prod(shape))
            return cls(None, None, (side, side) if shape == (side * side,) and side > 2 else shape)
        features = feature_names(space)[0] if features is None else features
        choice("features", features, feature_names(space))
        shrink = features == "vorticity" and not space.lattice.periodic
        return cls(space, features, tuple(side - shrink for side in space.cells), separate_signs)

    @property
    def periodic(self) -> bool:
        return self.space is None or self.space.lattice.periodic

    @property
    def precision(self) -> type[np.floating]:
        """For predictions.

        scikit-learn expects those on plain tables not to depend on the order of the rows.
        """
        return np.float32 if self.space else np.float64

    def fitted_to(self, shape: tuple[int, ...]) -> Self:
        """The same encoding for samples of another size, if `shape` is that of one."""
        if self.space is None:
            other = self.of(None, None, shape)
            # A row of another length is more likely a mistake than a longer chain.
            return other if len(other.grid) == len(self.grid) > 1 else self
        axes, size = len(self.grid), math.prod(self.space.shape)
        if shape in (self.space.shape, (size,)):
            return self
        if len(shape) == 1 and len(self.space.shape) > 1:
            side = round((shape[0] * math.prod(self.space.cells) / size) ** (1 / axes))
            shape = (side,) * axes + self.space.shape[axes:] if side > 1 else shape
        if len(shape) != len(self.space.shape):
            return self
        # Only training uses the symmetries, and they need not hold at another size.
        return self.of(
            replace(self.space.resized(shape[:axes]), symmetry=Symmetry()),
            self.features,
            shape,
            self.separate_signs,
        )

    def prepare(self, samples: ArrayLike) -> Array:
        """Checked spins or vorticities, of shape ``(n, *grid, ...)``."""
        if self.space is not None:
            spins = self.space.validate(samples, "X").reshape(-1, *self.space.shape)
            return self.space.vorticity(spins) if self.features == "vorticity" else spins
        array = numeric_array("X", samples)
        if array.shape[1:] not in (self.grid, (math.prod(self.grid),)):
            raise ValueError(
                f"X of shape {array.shape} does not fit the network, which takes samples of shape {self.grid}"
            )
        return array.reshape(-1, *self.grid)

    def alphabet(self, prepared: Array) -> Array | None:
        """The values that an entry of prepared samples can take, rising, if they are few."""
        if self.space is None:
            batches = (prepared[batch] for batch in row_batches(len(prepared), prepared[0].size))
            return (
                _CHARGES.values
                if all(((part == 0) | (np.abs(part) == 1)).all() for part in batches)
                else None
            )
        kind = _CHARGES if self.features == "vorticity" else self.space.spins
        return np.array(kind.states, kind.dtype) if kind.states else None

    def augmented(
        self, prepared: Array, rng: np.random.Generator, shift: bool = True, patches: bool = False
    ) -> Array:
        """The samples under a random symmetry. Without `shift`, translations are left out.

        `patches` are small pieces of the lattice, which all get the same symmetry.
        """
        if self.space is None:
            return prepared
        symmetry, axes, kind = self.space.symmetry, len(self.grid), self.space.spins
        moving = symmetry if shift else symmetry._replace(translations=False)
        if self.features == "vorticity":
            # A reflection of the spins reverses every charge, and so does one of the lattice.
            if not symmetry.spins.mirror:
                return prepared
            symmetry, kind = Symmetry(_CHARGES.group), _CHARGES
        return symmetry.turned(moving.moved(prepared, axes, rng, patches), axes, kind, rng, patches)

    def inputs(self, prepared: Array) -> Array:
        """``(n, channels, *grid)`` in single precision."""
        values = prepared
        if self.features == "vorticity" and self.separate_signs:
            values = np.stack([prepared > 0, prepared < 0], axis=-1)
        elif self.space is not None and self.features == "angles":
            # The paper's φ/π, centred.
            values = self.space.spins.angles(prepared) * np.float32(1 / np.pi) - 1
        elif self.space is not None and self.features == "spins":
            values = self.space.spins.inputs(prepared)
        by_site = values.reshape(*prepared.shape[: 1 + len(self.grid)], -1)
        return np.moveaxis(by_site, -1, 1).astype(np.float32, order="C", copy=False)


@dataclass
class Shown:
    """Samples, and what has been worked out from them. Networks of one encoding can share it."""

    encoding: Encoding
    samples: Array
    #: By the size of the patches.
    histograms: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def prepared(self) -> Array:
        found = self.encoding.prepare(self.samples)
        is_view = found.shape == self.samples.shape and np.may_share_memory(found, self.samples)
        return self.samples if is_view else found

    def part(self, rows: Array | slice) -> Shown:
        """Some of the samples, with what is known of them already."""
        histograms = {size: shares[rows] for size, shares in self.histograms.items()}
        part = Shown(self.encoding, self.samples[rows], histograms)
        if "prepared" in vars(self):
            part.prepared = part.samples if self.prepared is self.samples else self.prepared[rows]
        return part
