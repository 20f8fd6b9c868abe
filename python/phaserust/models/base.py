"""What all models share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import (
    Array,
    Reals,
    as_bytes,
    choice,
    finite_array,
    numeric_array,
    read_only,
    require_memory,
    row_batches,
    thread_count,
)
from .lattice import Immutable, Lattice
from .probes import Probe
from .vortices import vorticity


class Model(Immutable, ABC):
    """A kind of spin on a lattice, with its couplings. Models are immutable and picklable.

    Attributes
    ----------
    lattice : Lattice
    J : float or ndarray
        One coupling, or one for each of ``lattice.edges``.
    shape : tuple of int
        Of one configuration.
    """

    name: ClassVar[str]
    dtype: ClassVar[type[np.generic]]
    #: What a spin may be, in words.
    allowed: ClassVar[str]
    #: The updates that ``update="auto"`` combines, of those that fit the couplings.
    default_updates: ClassVar[tuple[str, ...]] = ("wolff", "metropolis")
    #: The trailing axes of a configuration that belong to one spin.
    spin_shape: ClassVar[tuple[int, ...]] = ()
    #: Whether the spins are angles in a plane.
    planar: ClassVar[bool] = False

    lattice: Lattice
    J: float | Reals
    h: float = 0.0
    #: The states of one spin, or zero if it is continuous.
    q: int = 0

    def __init__(self, lattice: Lattice | int | Sequence[int], J: ArrayLike = 1.0) -> None:
        lattice = lattice if isinstance(lattice, Lattice) else Lattice(lattice)
        couplings = finite_array("J", J)
        if couplings.ndim and couplings.shape != (len(lattice.edges),):
            raise ValueError(
                f"J must be one number or one for each of the {len(lattice.edges)} bonds in lattice.edges, "
                f"not of shape {couplings.shape}"
            )
        self.__dict__.update(lattice=lattice, J=read_only(couplings) if couplings.ndim else float(couplings))

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments after the lattice."""
        return {"J": self.J}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.lattice, *self.parameters.values())

    def _parameter_text(self) -> str:
        items = self.parameters.items()
        return ", ".join(f"{k}=<one for each bond>" if np.ndim(v) else f"{k}={v:g}" for k, v in items)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.lattice!r}, {self._parameter_text()})"

    def __str__(self) -> str:
        return f"{type(self).__name__} model ({self._parameter_text()}) on the {self.lattice}"

    def resized(self, cells: int | Sequence[int]) -> Self:
        """The same model on a lattice with other sides. An int sets every side."""
        if np.ndim(self.J) or self.lattice.kind == "graph":
            raise ValueError("a model with a J for each bond, or on a graph, has no other sizes")
        return type(self)(self.lattice.resized(cells), **self.parameters)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lattice.shape + self.spin_shape

    @property
    def configuration_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @cached_property
    def native(self) -> _core.System:
        return _core.System(self.name, self.q, self.lattice.native, np.atleast_1d(self.J), self.h)

    @abstractmethod
    def aligned(self, signs: Array) -> Array | None:
        """Spins that point one way where `signs` is +1 and the opposite way elsewhere, if they can."""

    @abstractmethod
    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        """The spins in the model's own form, and a mask of the invalid ones if there may be any."""

    @abstractmethod
    def vectors(self, configurations: Array) -> Array:
        """Valid spins as unit vectors along a new or existing last axis."""

    def ordered(self) -> Array:
        """The configuration with all spins equal."""
        return np.asarray(self.aligned(np.ones(self.lattice.shape, np.int8)))

    @cached_property
    def ground_state(self) -> Array | None:
        """A configuration that satisfies every bond and the field, or None if the model is frustrated."""
        signs = self.native.satisfying_signs()
        return None if signs is None else self.aligned(signs.reshape(self.lattice.shape))

    @property
    def is_hard_to_mix(self) -> bool:
        """Whether frustration or a first-order transition is to be expected."""
        return self.ground_state is None

    @property
    def is_antiferromagnet(self) -> bool:
        """Whether the couplings favour the staggered pattern of the lattice."""
        return bool(np.mean(self.J) < 0) and self.lattice.sublattice is not None

    @property
    def hot_temperature(self) -> float:
        """A temperature safely above any ordering: three quarters of the mean-field value."""
        strength = 2 * np.mean(np.abs(self.J)) * len(self.lattice.edges) / self.lattice.n_sites
        return float(0.75 * strength / (2 if self.planar else self.vectors(self.ordered()).shape[-1]))

    def validate(self, configurations: ArrayLike, name: str = "configurations") -> Array:
        """Configurations in the model's dtype, C-ordered, with shape ``(..., *shape)``.

        They may come flat, in any layout and any numeric dtype. Valid input is not copied.
        """
        array, size = numeric_array(name, configurations), math.prod(self.shape)
        if array.shape[-len(self.shape) :] == self.shape:
            leading = array.shape[: -len(self.shape)]
        elif array.shape[-1:] == (size,) and array.ndim <= 2:
            leading = array.shape[:-1]
        else:
            raise ValueError(
                f"{name} of shape {array.shape} do not fit the {self.lattice}: "
                f"each must have the shape {self.shape}, or be a row of {size} values"
            )
        rows = array.reshape(-1, *self.shape)
        valid = rows if rows.dtype == self.dtype and rows.flags.c_contiguous and rows.flags.aligned else None
        for batch in row_batches(len(rows), size):
            part = rows[batch]
            with np.errstate(invalid="ignore", over="ignore"):
                converted, invalid = self.convert(part)
            if invalid is not None and invalid.any():
                row, *site = place = np.argwhere(invalid)[0].tolist()
                raise ValueError(
                    f"{name} must hold {self.allowed.format(last=self.q - 1)}, "
                    f"but number {batch.start + row} "
                    f"has {part[tuple(place)]} at site {tuple(site)}"
                )
            if valid is None or (valid is rows and converted is not part):
                require_memory(len(rows) * self.configuration_bytes, f"converting {name}", "pass fewer")
                valid = np.empty(rows.shape, self.dtype) if valid is None else rows.copy()
            if valid is not rows:
                valid[batch] = converted
        return (rows.astype(self.dtype) if valid is None else valid).reshape(*leading, *self.shape)

    @property
    def observables(self) -> tuple[str, ...]:
        """The names that `observable` takes."""
        optional = {
            "staggered_magnetization": self.lattice.sublattice is not None,
            "vortex_density": self.planar and self.lattice.is_square,
            "winding_wall": self.q > 0 and self.lattice.periodic and len(self.lattice.cells) > 1,
        }
        return (
            "energy",
            "magnetization",
            "signed_magnetization",
            *(k for k, fits in optional.items() if fits),
        )

    def observable(self, name: str, configurations: ArrayLike) -> Array:
        """One value for each configuration, per site.

        Parameters
        ----------
        name : str
            ``"energy"``; ``"magnetization"``, the length \\|m\\|; ``"signed_magnetization"``, its
            component along the first state or axis; ``"staggered_magnetization"``;
            ``"vortex_density"``, the mean of \\|vorticity\\|; or ``"winding_wall"``, which says whether
            domains of two different states both wind round the lattice.
        configurations : array of shape (..., *shape), or flat rows
        """
        choice("name", name, self.observables)
        spins = self.validate(configurations)
        return self.observe(name, spins.reshape(-1, *self.shape)).reshape(spins.shape[: -len(self.shape)])

    def observe(self, name: str, spins: Array) -> Array:
        """As `observable`, for an ``(n, *shape)`` array that is known to be valid."""
        if name == "vortex_density":
            density = np.empty(len(spins))
            for batch in row_batches(len(spins), self.lattice.n_sites):
                windings = self.vorticity(spins[batch]).reshape(batch.stop - batch.start, -1)
                density[batch] = np.abs(windings).sum(axis=1, dtype=np.int32) / windings.shape[1]
            return density
        if name == "winding_wall":
            if self.name == "ising" and self.is_antiferromagnet:
                spins = spins * self.lattice.sublattice
            crossings = self.lattice.bond_crossings @ (2**15) ** np.arange(len(self.lattice.cells))
            return self.lattice.native.winding_wall(crossings, as_bytes(spins), thread_count(-1))
        probe = self._staggered_probe if name == "staggered_magnetization" else self.probe
        values = probe.observe(spins)[:, probe.columns[name]]
        return values * (self.signed_scale if name == "signed_magnetization" else 1.0)

    def angles(self, spins: Array) -> Array:
        """Valid planar spins in radians."""
        raise ValueError(f"the {type(self).__name__} model has no angles")

    def vorticity(self, spins: Array) -> Array:
        """The winding number of each plaquette, for valid planar spins on the square lattice."""
        return vorticity(self.angles(spins), self.lattice.boundary)

    def overlap(self, first: ArrayLike, second: ArrayLike) -> Reals:
        """The replica overlap, the mean over sites of sᵢ·sᵢ′, of each pair of configurations."""
        a, b = self.validate(first, "first"), self.validate(second, "second")
        if a.shape != b.shape:
            raise ValueError(f"first and second must have the same shape, not {a.shape} and {b.shape}")
        leading = a.shape[: -len(self.shape)]
        a, b = a.reshape(-1, *self.shape), b.reshape(-1, *self.shape)
        overlaps = np.empty(len(a))
        for batch in row_batches(len(a), self.lattice.n_sites * max(self.q, 1)):
            products = (self.vectors(a[batch]) * self.vectors(b[batch])).reshape(batch.stop - batch.start, -1)
            overlaps[batch] = products.sum(axis=1, dtype=np.float64) / self.lattice.n_sites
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
        return Probe(self, staggered=self.is_antiferromagnet)

    @cached_property
    def _staggered_probe(self) -> Probe:
        return Probe(self, staggered=True)


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise TypeError(f"model must be a model such as phaserust.Ising(32), not {model!r}")
    return model
