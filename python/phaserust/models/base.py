"""What all models share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Array, Reals, as_bytes, choice, row_batches, thread_count
from .flips import flip_sets
from .lattice import Immutable, Lattice
from .probes import EnergyProbe, Probe
from .space import Space
from .spins import Spins
from .symmetry import Symmetry, keeping
from .terms import Product

#: Sites in all the tables of rotations and reflections that the core is given: 64 MB.
_MOST_PERMUTED = 2**24


class Model(Immutable, ABC):
    """A kind of spin on a lattice, with its couplings. Models are immutable and picklable.

    Attributes
    ----------
    lattice : Lattice
    shape : tuple of int
        Of one configuration.
    n_sites : int
        The number of spins. Quantities "per site" are divided by it.
    """

    name: ClassVar[str]
    #: Whatever its couplings, the sides of the model must be multiples of this.
    period: ClassVar[int] = 1
    #: The updates that ``update="auto"`` combines, of those that fit the couplings.
    default_updates: ClassVar[dict[str, int]] = {"wolff": 1, "metropolis": 1}

    lattice: Lattice
    spins: Spins
    channels: int | None = None

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments after the lattice."""

    @property
    @abstractmethod
    def products(self) -> dict[Product, float] | None:
        """The coupling of each translated term, or None if the couplings differ from place to place."""

    @abstractmethod
    def _system(self, symmetries: tuple[list[Array], list[Array], list[int]]) -> _core.System:
        """The model as the core takes it."""

    @property
    @abstractmethod
    def _spin_symmetry(self) -> Symmetry:
        """What can be done to the spins, without moving them."""

    @property
    @abstractmethod
    def is_frustrated(self) -> bool:
        """Whether no known configuration satisfies all the interactions."""

    @property
    @abstractmethod
    def cold_start(self) -> Array:
        """The configuration of the lowest energy that is known."""

    @property
    @abstractmethod
    def hot_temperature(self) -> float:
        """A temperature above any ordering, from mean-field theory."""

    @property
    @abstractmethod
    def has_field(self) -> bool:
        """Whether the mean magnetisation can differ from zero."""

    @property
    @abstractmethod
    def energy_scale(self) -> float:
        """The strongest coupling."""

    @abstractmethod
    def ordered(self) -> Array:
        """The configuration with all spins equal."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.lattice, *self.parameters.values())

    @property
    def fingerprint(self) -> bytes:
        """Equal only for equal models, and the same in every process."""
        arrays = [
            np.asarray(value).tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
            for value in self.parameters.values()
        ]
        edges = self.lattice.edges.tobytes() if self.lattice.kind == "graph" else b""
        return b" ".join([f"{self.name} {self.lattice!r}".encode(), edges, *arrays])

    def _parameter_text(self) -> str:
        items = self.parameters.items()
        return ", ".join(f"{k}=<one for each bond>" if np.ndim(v) else f"{k}={v:g}" for k, v in items)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.lattice!r}, {self._parameter_text()})"

    def __str__(self) -> str:
        return f"{type(self).__name__} model ({self._parameter_text()}) on the {self.lattice}"

    def on(self, lattice: Lattice) -> Self:
        """The same model on another lattice of the same kind."""
        return type(self)(lattice, *self.parameters.values())  # type: ignore[call-arg]

    def resized(self, cells: int | Sequence[int]) -> Self:
        """The same model on a lattice with other sides. An int sets every side."""
        if self.products is None:
            raise ValueError("a model on a graph, or whose J differs from place to place, has no other sizes")
        return self.on(self.lattice.resized(cells))

    @cached_property
    def geometry(self) -> Space:
        """The `space` without its symmetry, which takes time to find."""
        return Space(self.lattice, self.spins, self.channels)

    @cached_property
    def space(self) -> Space:
        symmetry, plain = self._spin_symmetry, self.geometry
        if self.products is not None:
            operations = keeping(self.products, plain.cells, plain.per_cell, self.lattice.periodic)
            symmetry = symmetry._replace(operations=operations, translations=self.lattice.periodic)
        return replace(plain, symmetry=symmetry)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.geometry.shape

    @property
    def n_sites(self) -> int:
        return self.geometry.n_sites

    @property
    def dtype(self) -> type[np.generic]:
        return self.spins.dtype

    @property
    def q(self) -> int:
        """The states of one spin, or zero if it is continuous."""
        return len(self.spins.states)

    @property
    def configuration_bytes(self) -> int:
        return self.geometry.configuration_bytes

    @property
    def is_hard_to_mix(self) -> bool:
        """Whether chains may get stuck, as they do with frustration or at a first-order transition."""
        return self.is_frustrated

    @property
    def has_many_valleys(self) -> bool:
        """Whether a cold chain is likely to need tempering."""
        return self.is_frustrated

    @property
    def may_break_lattice_symmetry(self) -> bool:
        """Whether ordered states may differ by more than a symmetry of the spins alone."""
        return self.is_frustrated

    @property
    def is_antiferromagnet(self) -> bool:
        """Whether the couplings favour the staggered pattern of the lattice."""
        return False

    @cached_property
    def _plain_system(self) -> _core.System:
        return self._system(([], [], []))

    @cached_property
    def native(self) -> _core.System:
        if not self.may_break_lattice_symmetry:
            return self._plain_system
        space, symmetry = self.space, self.space.symmetry
        flips = flip_sets(symmetry.flips, (*space.cells, space.per_cell), self.lattice.periodic)
        permutations = [operation.targets(space.cells) for operation in self.sampled_operations]
        return self._system((flips, permutations, list(space.cells) if symmetry.translations else []))

    @property
    def sampled_operations(self) -> tuple[Any, ...]:
        """The rotations and reflections that are applied to samples."""
        operations = self.space.symmetry.operations
        return operations if 1 < len(operations) <= _MOST_PERMUTED / self.n_sites else ()

    def validate(self, configurations: ArrayLike, name: str = "configurations") -> Array:
        """Configurations in the model's dtype, C-ordered, with shape ``(..., *shape)``.

        They may come flat, in any layout and any numeric dtype. Valid input is not copied.
        """
        return self.geometry.validate(configurations, name)

    @property
    def term_groups(self) -> dict[str, list[Product]]:
        """The groups of terms that are observables, by name."""
        return {}

    @cached_property
    def observables(self) -> tuple[str, ...]:
        """The names that `observable` takes."""
        plain, lattice = self.channels is None, self.lattice
        optional = {
            "staggered_magnetization": plain and lattice.sublattice is not None,
            "vortex_density": self.geometry.has_vortices,
            "winding_wall": plain
            and np.dtype(self.dtype).itemsize == 1
            and lattice.periodic
            and len(lattice.cells) > 1,
        }
        fitting = (name for name, fits in optional.items() if fits)
        return ("energy", "magnetization", "signed_magnetization", *fitting, *self.term_groups)

    def observable(self, name: str, configurations: ArrayLike) -> Array:
        """One value for each configuration, per site.

        Parameters
        ----------
        name : str
            ``"energy"``; ``"magnetization"``, the length \\|m\\|; ``"signed_magnetization"``, its
            component along the first state or axis; ``"staggered_magnetization"``;
            ``"vortex_density"``, the mean of \\|vorticity\\|; ``"winding_wall"``, which says whether
            domains of two different states both wind round the lattice; or, for a `Hamiltonian`, the
            mean product of a group of terms.
        configurations : array of shape ``(..., *shape)``, or flat rows
        """
        choice("name", name, self.observables)
        spins = self.validate(configurations)
        return self.observe(name, spins.reshape(-1, *self.shape)).reshape(spins.shape[: -len(self.shape)])

    def observe(self, name: str, spins: Array) -> Array:
        """As `observable`, for an ``(n, *shape)`` array that is known to be valid."""
        if name == "vortex_density":
            return self.geometry.vortex_density(spins)
        if name == "winding_wall":
            if self.is_antiferromagnet and self.spins.group == (True, False, False):
                # The domains of an antiferromagnet are those of its staggered spins.
                spins = spins * self.lattice.sublattice
            crossings = self.lattice.bond_crossings @ (2**15) ** np.arange(len(self.lattice.cells))
            return self.lattice.native.winding_wall(crossings, as_bytes(spins), thread_count(-1))
        probe, scale = self.probe_for(name)
        return probe.observe(spins)[:, probe.columns[name]] * scale

    def probe_for(self, name: str) -> tuple[Probe, float]:
        """A probe with a column for this observable, and the factor that the column needs."""
        if name == "signed_magnetization":
            return self._basic_probe, self.signed_scale
        if name == "energy":
            return self._energy_probe, 1.0
        return self._basic_probe if name == "magnetization" else self._full_probe, 1.0

    def overlap(self, first: ArrayLike, second: ArrayLike) -> Reals:
        """The replica overlap, the mean over sites of sᵢ·sᵢ′, of each pair of configurations."""
        a, b = self.validate(first, "first"), self.validate(second, "second")
        if a.shape != b.shape:
            raise ValueError(f"first and second must have the same shape, not {a.shape} and {b.shape}")
        leading = a.shape[: -len(self.shape)]
        a, b = a.reshape(-1, *self.shape), b.reshape(-1, *self.shape)
        overlaps = np.empty(len(a))
        for batch in row_batches(len(a), self.n_sites * max(self.q, 1)):
            products = np.multiply(
                self.spins.vectors(a[batch]), self.spins.vectors(b[batch]), dtype=np.float32
            )
            overlaps[batch] = products.reshape(len(products), -1).sum(axis=1, dtype=np.float64) / self.n_sites
        return overlaps.reshape(leading)

    @property
    def signed_scale(self) -> float:
        """Brings the core's first component of the magnetisation to one in the ordered state."""
        return 1.0

    @property
    def random_pair(self) -> float:
        """The mean pair term of two unrelated spins."""
        return 0.0

    @cached_property
    def probe(self) -> Probe:
        """What must settle before a chain counts as being in equilibrium."""
        return Probe(self, staggered=self.is_antiferromagnet, orbits=self.may_break_lattice_symmetry)

    @cached_property
    def _energy_probe(self) -> Probe:
        return EnergyProbe(self)

    @cached_property
    def _basic_probe(self) -> Probe:
        return Probe(self)

    @cached_property
    def _full_probe(self) -> Probe:
        return Probe(self, staggered="staggered_magnetization" in self.observables, groups=True)


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise TypeError(f"model must be a model such as phaserust.Ising(32), not {model!r}")
    return model
