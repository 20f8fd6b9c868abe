"""Kinds of spin. Each is described once: its values, its vectors, its symmetries and its colours."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.checks import Array
from .vortices import TURN, are_wrapped, wrap_angles

#: Text files hold few decimals, so a vector whose length is this close to one is scaled to one.
_LENGTH_TOLERANCE = 0.02


class SpinGroup(NamedTuple):
    """Which operations on all spins at once are symmetries."""

    #: Reversing the sign of numbers, or reflecting directions.
    mirror: bool = False
    #: Rotating directions, or shifting states round a circle.
    rotations: bool = False
    #: Any exchange of states.
    permutations: bool = False


class Colouring(NamedTuple):
    """How to draw spins: one number for each, and what it means."""

    values: Array
    meaning: str
    #: A Matplotlib colour map, or None for one colour for each of `labels`.
    colours: str | None
    limits: tuple[float, float]
    labels: tuple[float, ...] = ()


class Spins(ABC):
    """A kind of spin."""

    #: The trailing axes of a configuration that belong to one spin.
    shape: ClassVar[tuple[int, ...]] = ()
    #: Whether a spin has an angle in a plane.
    planar: ClassVar[bool] = False
    #: What a network may be shown, the usual input first.
    features: ClassVar[tuple[str, ...]] = ("spins",)
    #: Every operation that a bond between two such spins is blind to.
    group: ClassVar[SpinGroup]

    @property
    @abstractmethod
    def dtype(self) -> type[np.generic]: ...

    @property
    @abstractmethod
    def allowed(self) -> str:
        """What a spin may be, in words."""

    @property
    def states(self) -> tuple[float, ...]:
        """The stored values, rising. Empty if they are continuous."""
        return ()

    @abstractmethod
    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        """The spins in their stored form, and a mask of the invalid ones if there may be any."""

    @abstractmethod
    def vectors(self, spins: Array) -> Array:
        """Valid spins as vectors along a new or existing last axis.

        The mean of their product is the overlap.
        """

    def inputs(self, spins: Array) -> Array:
        """As `vectors`, in the form that a network learns from best."""
        return self.vectors(spins)

    def angles(self, spins: Array) -> Array:
        """Valid planar spins in radians."""
        raise ValueError(f"{self.allowed} have no angles")

    @abstractmethod
    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        """Samples under a random member of the group: one for all, or where it is cheap one of `draws`."""

    @abstractmethod
    def colouring(self, spins: Array) -> Colouring: ...


def _by_sample(values: Array, spins: Array) -> Array:
    return values.reshape(-1, *[1] * (spins.ndim - 1))


def _unit_vectors(angles: Array) -> Array:
    # Each component lies in one piece, which is how most callers go on to read them.
    return np.moveaxis(np.stack([np.cos(angles), np.sin(angles)]), 0, -1)


def _simplex(count: int) -> Array:
    """Unit vectors at equal angles to each other."""
    return np.asarray((np.eye(count) - 1 / count) * np.sqrt(count / (count - 1)), np.float32)


class Discrete(Spins):
    """Spins with a few states."""

    @cached_property
    def values(self) -> Array:
        return np.array(self.states, self.dtype)

    def indices(self, spins: Array) -> Array:
        """The place of each valid spin among the states."""
        return spins

    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        order = np.arange(len(self.states))
        if group.permutations:
            order = rng.permutation(order)
        if group.rotations:
            order = np.roll(order, rng.integers(len(order)))
        if group.mirror and rng.random() < 0.5:
            order = order[::-1]
        return np.asarray(self.values[order][self.indices(spins)]) if any(group) else spins

    def colouring(self, spins: Array) -> Colouring:
        return Colouring(self.indices(spins), "state", None, (-0.5, len(self.states) - 0.5), self.states)


@dataclass(frozen=True)
class Numbers(Discrete):
    """Spins that are one of a few numbers, such as ±1."""

    numbers: tuple[float, ...]
    group = SpinGroup(mirror=True)

    @property
    def states(self) -> tuple[float, ...]:
        return self.numbers

    @cached_property
    def dtype(self) -> type[np.generic]:
        whole = all(float(state).is_integer() and abs(state) < 128 for state in self.numbers)
        return np.int8 if whole else np.float32

    @property
    def allowed(self) -> str:
        if self == SIGNS:
            return "Ising spins, +1 or -1"
        return f"one of the states {', '.join(f'{state:g}' for state in self.numbers)}"

    @property
    def is_symmetric(self) -> bool:
        """Whether the negative of each state is a state."""
        return self.numbers == tuple(-state for state in reversed(self.numbers))

    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        if self == SIGNS:
            # Valid bytes are recognised without a mask, which would take longer than measuring them does.
            are_small = spins.dtype == np.int8 and spins.min(initial=0) >= -1 and spins.max(initial=0) <= 1
            return spins, None if are_small and np.count_nonzero(spins) == spins.size else np.abs(spins) != 1
        stored = spins.astype(np.float32, copy=False) if self.dtype == np.float32 else spins
        return stored, np.asarray(np.logical_and.reduce([stored != value for value in self.values.tolist()]))

    def indices(self, spins: Array) -> Array:
        places = (spins > self.values[0]).view(np.uint8)
        for value in self.values[1:-1]:
            places += spins > value
        return np.asarray(places)

    def vectors(self, spins: Array) -> Array:
        return spins[..., None]

    def inputs(self, spins: Array) -> Array:
        if self == SIGNS:
            return spins[..., None]
        corners = _simplex(len(self.numbers)) if len(self.numbers) > 2 else np.array([[-1], [1]], np.int8)
        return np.asarray(corners[self.indices(spins)])

    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        if group == Numbers.group and self.is_symmetric:
            return np.asarray(spins * _by_sample(1 - 2 * rng.integers(2, size=draws, dtype=np.int8), spins))
        return super().transformed(spins, group, rng)

    def colouring(self, spins: Array) -> Colouring:
        return super().colouring(spins)._replace(meaning="spin")


SIGNS = Numbers((-1.0, 1.0))


@dataclass(frozen=True)
class _Numbered(Discrete):
    q: int

    @property
    def states(self) -> tuple[float, ...]:
        return tuple(range(self.q))

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint8

    @property
    def allowed(self) -> str:
        return f"whole numbers from 0 to {self.q - 1}"

    def convert(self, spins: Array) -> tuple[Array, Array]:
        states = spins.astype(np.uint8, copy=False)
        return states, (states != spins) | (states > self.q - 1)


class Labels(_Numbered):
    """States that are only equal or different, as in the Potts model."""

    group = SpinGroup(permutations=True)

    def vectors(self, spins: Array) -> Array:
        return np.asarray(_simplex(self.q)[spins])


class Directions(_Numbered):
    """Evenly spaced directions in a plane, as in the clock model."""

    planar, features, group = True, ("spins", "angles"), SpinGroup(mirror=True, rotations=True)

    def angles(self, spins: Array) -> Array:
        return spins * np.float32(2 * np.pi / self.q)

    def vectors(self, spins: Array) -> Array:
        return np.asarray(_unit_vectors(self.angles(self.values))[spins])

    def colouring(self, spins: Array) -> Colouring:
        return Angles().colouring(self.angles(spins))


@dataclass(frozen=True)
class _Continuous(Spins):
    @property
    def dtype(self) -> type[np.generic]:
        return np.float32


class Angles(_Continuous):
    """Any direction in a plane, in radians within [0, 2π)."""

    planar, features, group = True, ("angles", "spins"), SpinGroup(mirror=True, rotations=True)

    @property
    def allowed(self) -> str:
        return "finite angles in radians"

    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        if are_wrapped(spins):
            return spins, None
        angles = wrap_angles(spins)
        return angles, np.isnan(angles)

    def angles(self, spins: Array) -> Array:
        return spins

    def vectors(self, spins: Array) -> Array:
        return _unit_vectors(spins)

    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        if not any(group):
            return spins
        turns = spins * ((-1 if group.mirror and rng.random() < 0.5 else 1) / TURN)
        if group.rotations:
            turns += _by_sample(rng.random(draws, np.float32), spins)
        turns -= np.floor(turns)
        return np.asarray(turns * np.nextafter(TURN, np.float32(0)))

    def colouring(self, spins: Array) -> Colouring:
        return Colouring(spins, "angle", "twilight", (0.0, 2 * np.pi))


class UnitVectors(_Continuous):
    """Any direction in space."""

    shape, group = (3,), SpinGroup(mirror=True, rotations=True)

    @property
    def allowed(self) -> str:
        return "unit vectors"

    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        single = spins.astype(np.float32, copy=False)
        lengths = np.sqrt(np.einsum("...c,...c->...", single, single))
        exact = np.abs(lengths - 1) < 1e-5
        if exact.all():
            return single, None
        return single / np.where(exact, 1, lengths)[..., None], ~(np.abs(lengths - 1) < _LENGTH_TOLERANCE)

    def vectors(self, spins: Array) -> Array:
        return spins

    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        matrix = np.eye(3)
        if group.rotations:
            matrix, triangle = np.linalg.qr(rng.normal(size=(3, 3)))
            matrix *= np.sign(np.diag(triangle))
            matrix *= np.linalg.det(matrix)
        if group.mirror and rng.random() < 0.5:
            matrix = -matrix
        return np.asarray(spins.reshape(-1, 3) @ matrix.astype(np.float32)).reshape(spins.shape)

    def colouring(self, spins: Array) -> Colouring:
        return Colouring(spins[..., -1], "z component", "cividis", (-1.0, 1.0))


@dataclass(frozen=True)
class RealValues(Spins):
    """Any real number. `centre` and `scale` bring the values of one data set near to one."""

    centre: float = 0.0
    scale: float = 1.0
    group = SpinGroup(mirror=True)

    @property
    def dtype(self) -> type[np.generic]:
        return np.float64

    @property
    def allowed(self) -> str:
        return "finite numbers"

    def convert(self, spins: Array) -> tuple[Array, Array]:
        return spins, ~np.isfinite(spins)

    def vectors(self, spins: Array) -> Array:
        return np.asarray((spins - self.centre) / self.scale, np.float32)[..., None]

    def transformed(self, spins: Array, group: SpinGroup, rng: np.random.Generator, draws: int = 1) -> Array:
        return spins * _by_sample(rng.choice([-1.0, 1.0], draws), spins) if group.mirror else spins

    def colouring(self, spins: Array) -> Colouring:
        return Colouring(
            spins, "value", "cividis", (self.centre - 2.5 * self.scale, self.centre + 2.5 * self.scale)
        )
