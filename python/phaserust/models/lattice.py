"""Lattices: sites, and the bonds between them."""

import itertools
import math
import numbers
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.checks import Array, Reals, choice, numeric_array, read_only, require_memory, whole_number
from .terms import Product, canonical

#: The kind of lattice and its number of axes, by the name that people use.
LATTICES = {
    "chain": ("hypercubic", 1),
    "square": ("hypercubic", 2),
    "cubic": ("hypercubic", 3),
    "triangular": ("triangular", 2),
    "honeycomb": ("honeycomb", 2),
    "kagome": ("kagome", 2),
}
_HALF_ROOT_3 = math.sqrt(3) / 2
# For each kind: the cell's vectors, one for each array axis, and its sites in units of those.
_PLANAR_CELLS = {
    "triangular": ([[-0.5, _HALF_ROOT_3], [1.0, 0.0]], [[0.0, 0.0]]),
    "honeycomb": ([[_HALF_ROOT_3, 1.5], [2 * _HALF_ROOT_3, 0.0]], [[0.0, 0.0], [1 / 3, 1 / 3]]),
    "kagome": ([[1.0, 2 * _HALF_ROOT_3], [2.0, 0.0]], [[0.0, 0.0], [0.0, 0.5], [0.5, 0.0]]),
}
# Bytes for each bond in the edge list and in the core's tables.
_BOND_BYTES = 100
# Three colours save a quarter of a sweep at 7×7. At 15×15 their irregular pattern slows XY spins down.
_TINY = 100


class Immutable:
    """Compared, hashed and pickled through the arguments that `__reduce__` returns."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; make a new one")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _identity(self) -> tuple[object, ...]:
        arguments: Any = self.__reduce__()[1]
        return type(self), *(part.tobytes() if isinstance(part, np.ndarray) else part for part in arguments)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Immutable) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())


class _BondType(NamedTuple):
    shell: int
    offset: tuple[int, ...]
    sublattices: tuple[int, int]
    displacement: Reals


class Lattice(Immutable):
    """A regular lattice or, through `from_edges`, any graph.

    Parameters
    ----------
    shape : int or sequence of int
        Unit cells along each axis. An int L means (L, L).
    kind : {"hypercubic", "triangular", "honeycomb", "kagome"}
        The triangular lattice is the square one plus the diagonal (1, 1).
    boundary : {"periodic", "open"}
        A periodic side of length 2 joins its two sites by two bonds.
    shells : {1, 2, 3}
        How many of the shortest distances carry bonds; see `shell_couplings`.

    Attributes
    ----------
    shape : tuple of int
        Of an array with one entry for each site; (L, L, 2) on the honeycomb lattice, and (L, L, 3) on
        the kagome lattice.
    cells : tuple of int
        Unit cells along each axis.
    n_sites : int

    Examples
    --------
    >>> Lattice((3, 4), boundary="open").edges.shape
    (17, 2)
    """

    cells: tuple[int, ...]
    shape: tuple[int, ...]
    kind: str
    boundary: str
    shells: int
    n_sites: int

    def __init__(
        self,
        shape: int | Sequence[int],
        kind: str = "hypercubic",
        boundary: str = "periodic",
        shells: int = 1,
    ) -> None:
        choice("kind", kind, ("hypercubic", *_PLANAR_CELLS))
        choice("boundary", boundary, ("periodic", "open"))
        sides = (shape, shape) if isinstance(shape, numbers.Number) else shape
        if not isinstance(sides, Sequence | np.ndarray):
            raise TypeError(f"shape must be a whole number or a sequence of them, not {shape!r}")
        cells = tuple(whole_number("each side of shape", side) for side in sides)
        basis = len(_PLANAR_CELLS[kind][1]) if kind in _PLANAR_CELLS else 1
        if basis > 1 and cells[2:] == (basis,):
            cells = cells[:2]
        if not (1 <= len(cells) <= 4 if kind == "hypercubic" else len(cells) == 2):
            allowed = "1 to 4" if kind == "hypercubic" else "2"
            raise ValueError(f"shape must have {allowed} sides on a {kind} lattice, not {len(cells)}")
        array_shape = (*cells, basis) if basis > 1 else cells
        self.__dict__.update(
            cells=cells,
            shape=array_shape,
            kind=kind,
            boundary=boundary,
            shells=whole_number("shells", shells, most=3),
            n_sites=math.prod(array_shape),
        )
        self._check_size(math.prod(cells) * len(self._bond_types), f"shape {cells}")
        reach = np.abs([bond.offset for bond in self._bond_types]).max(axis=0)
        if self.periodic and (np.array(cells) <= reach).any():
            raise ValueError(
                f"each side of a periodic shape must be at least {reach.max() + 1}, or a site is its own "
                f"neighbour, but shape is {cells}; a chain has the shape (L,)"
            )

    @classmethod
    def from_edges(cls, edges: ArrayLike, n_sites: int | None = None) -> Self:
        """Any graph, from an ``(n_bonds, 2)`` array of sites numbered from 0.

        Without `n_sites`, every site up to the highest one must have a bond.
        """
        pairs = numeric_array("edges", edges)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
            raise ValueError(
                f"edges must have the shape (n_bonds, 2) with at least one bond, not {pairs.shape}"
            )
        count = 2**30 if n_sites is None else whole_number("n_sites", n_sites, most=2**30)
        named = (pairs >= 0) & (pairs < count) & (pairs == np.floor(pairs))
        if not named.all():
            raise ValueError(f"edges must name sites from 0 to {count - 1}, not {pairs[~named][0]}")
        pairs = np.array(pairs, dtype=np.int64, order="C")
        if (loops := pairs[pairs[:, 0] == pairs[:, 1]]).size:
            raise ValueError(f"edges must join two different sites, but one is a self-loop at {loops[0, 0]}")
        if n_sites is None:
            used = np.unique(pairs)
            count = len(used)
            if used[-1] >= count:
                raise ValueError(
                    f"edges name no bond of site {np.argmax(used != np.arange(count))}; "
                    "number the sites from 0 without gaps, or give n_sites to keep lone sites"
                )
        lattice = cls.__new__(cls)
        lattice.__dict__.update(
            cells=(count,), shape=(count,), kind="graph", boundary="open", shells=1, n_sites=count
        )
        lattice._check_size(len(pairs), "edges")
        lattice.__dict__["edges"] = read_only(pairs)
        return lattice

    def _check_size(self, bonds: int, what: str) -> None:
        require_memory(_BOND_BYTES * max(bonds, self.n_sites), f"a lattice with {what}", "use a smaller one")
        if max(bonds, self.n_sites) > 2**30:
            raise ValueError(f"a lattice may have 2^30 sites and bonds, but one with {what} has more")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.kind == "graph":
            return type(self).from_edges, (self.edges, self.n_sites)
        return type(self), (self.cells, self.kind, self.boundary, self.shells)

    def __repr__(self) -> str:
        if self.kind == "graph":
            return f"Lattice.from_edges(<{len(self.edges)} bonds>, n_sites={self.n_sites})"
        options = {"kind": "hypercubic", "boundary": "periodic", "shells": 1}
        changed = [
            f", {name}={getattr(self, name)!r}" for name in options if getattr(self, name) != options[name]
        ]
        return f"Lattice({self.cells}{''.join(changed)})"

    def __str__(self) -> str:
        if self.kind == "graph":
            return f"graph of {self.n_sites} sites"
        if len(self.cells) == 1:
            return f"{self.boundary} chain of {self.n_sites} sites"
        kind = {2: "square", 3: "cubic"}.get(len(self.cells)) if self.kind == "hypercubic" else None
        return f"{self.boundary} {'×'.join(map(str, self.cells))} {kind or self.kind} lattice"

    @property
    def periodic(self) -> bool:
        """Whether the lattice wraps round."""
        return self.boundary == "periodic"

    @property
    def is_square(self) -> bool:
        """Whether it is hypercubic with two axes, and so has plaquettes."""
        return self.kind == "hypercubic" and len(self.cells) == 2 and min(self.cells) > 1

    def resized(self, cells: int | Sequence[int]) -> Self:
        """The same kind of lattice with other sides. An int sets every side."""
        sides = (cells,) * len(self.cells) if isinstance(cells, int) else cells
        return type(self)(sides, self.kind, self.boundary, self.shells)

    def with_boundary(self, boundary: str) -> Self:
        """The same lattice, periodic or open."""
        return type(self)(self.cells, self.kind, boundary, self.shells)

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """The ``(n_bonds, 2)`` flat indices of each bond's sites, in the order that per-bond J takes.

        Bonds come direction by direction, the first axis first, and within a direction by their first site.
        """
        return read_only(np.concatenate([self._pairs(bond) for bond in self._bond_types]))

    @cached_property
    def sublattice(self) -> NDArray[np.int8] | None:
        """+1 or -1 for each site, alternating between nearest neighbours, if there is such a pattern."""
        if self.kind == "graph":
            return _core.System(
                ("ising", ()), self.native, np.array([-1.0]), 0.0, [], ([], [], [])
            ).satisfying_signs()
        if self.kind in ("triangular", "kagome"):
            return None
        coordinates = np.indices(self.shape, sparse=True)
        parity = coordinates[-1] if self.kind == "honeycomb" else sum(coordinates)
        return np.broadcast_to(1 - 2 * (parity % 2), self.shape).astype(np.int8, order="C")

    @cached_property
    def native(self) -> _core.Lattice:
        return _core.Lattice(self.n_sites, self.edges.astype(np.uint32), self._three_colours())

    def _three_colours(self) -> Array | None:
        """For a tiny torus with an odd side. The core would find four, and each costs a vector of work."""
        is_odd = self.kind == "hypercubic" and self.periodic and any(side % 2 for side in self.cells)
        if not is_odd or self.n_sites > _TINY:
            return None
        # A ring alternates between two colours, and ends on the third if it is odd.
        rings = [np.r_[np.arange(side - side % 2) % 2, [2] * (side % 2)] for side in self.cells]
        return np.asarray(np.sum(np.meshgrid(*rings, indexing="ij"), axis=0) % 3, np.uint8).ravel()

    @cached_property
    def cell_vectors(self) -> Reals:
        """The step in space along each axis of `cells`, with nearest neighbours one unit apart."""
        if self.kind in _PLANAR_CELLS:
            return np.array(_PLANAR_CELLS[self.kind][0])
        return np.eye(len(self.cells))[::-1]

    @property
    def basis(self) -> Reals:
        """The sites of a cell, in units of `cell_vectors`."""
        return np.array(
            _PLANAR_CELLS[self.kind][1] if self.kind in _PLANAR_CELLS else [[0.0] * len(self.cells)]
        )

    @cached_property
    def bonds(self) -> list[Product]:
        """Each type of bond as a product of two spins."""
        origin = [0] * len(self.cells)
        return [
            canonical([(*origin, bond.sublattices[0]), (*bond.offset, bond.sublattices[1])])
            for bond in self._bond_types
        ]

    @cached_property
    def bond_types(self) -> Array:
        """For each bond, its place in `bonds`."""
        return self._by_bond(list(range(len(self._bond_types))))

    @property
    def bond_shells(self) -> Array:
        """For each bond: 0 between nearest neighbours, 1 between the next nearest, and so on."""
        return self._by_bond([bond.shell for bond in self._bond_types])

    @property
    def bond_vectors(self) -> Reals:
        """For each bond, the step in space from its first site to its second."""
        return self._by_bond([bond.displacement for bond in self._bond_types])

    @property
    def bond_crossings(self) -> Array:
        """For each bond and axis, how often the bond leaves through the far side of the box."""
        first = np.stack(np.unravel_index(self.edges[:, 0], self.shape)[: len(self.cells)], axis=1)
        return np.asarray((first + self._by_bond([bond.offset for bond in self._bond_types])) // self.cells)

    def _by_bond(self, values: list[Any]) -> Array:
        if self.kind == "graph":
            raise ValueError("lattice must be a regular one: a graph has no geometry")
        return np.repeat(values, [len(self._pairs(bond)) for bond in self._bond_types], axis=0)

    @cached_property
    def _bond_types(self) -> list[_BondType]:
        basis = self.basis
        reach = self.shells if len(self.cells) == 1 else min(self.shells, 2)
        found = []
        for offset in itertools.product(range(reach, -reach - 1, -1), repeat=len(self.cells)):
            for start, end in itertools.product(range(len(basis)), repeat=2):
                # Of a bond and its reverse, keep the one that points forward.
                if (*offset, end) > (*[0] * len(offset), start):
                    step = (offset + basis[end] - basis[start]) @ self.cell_vectors
                    found.append((round(float(step @ step), 6), offset, (start, end), step))
        distances = sorted({entry[0] for entry in found})[: self.shells]
        return [
            _BondType(shell, *entry[1:])
            for shell, d in enumerate(distances)
            for entry in found
            if entry[0] == d
        ]

    def _pairs(self, bond: _BondType) -> Array:
        sites = np.arange(self.n_sites).reshape(*self.cells, -1)
        first, second = (sites[..., sublattice] for sublattice in bond.sublattices)
        second = np.roll(second, [-step for step in bond.offset], axis=tuple(range(len(self.cells))))
        if not self.periodic:
            inside = tuple(
                slice(max(0, -step), max(0, side - step))
                for side, step in zip(self.cells, bond.offset, strict=True)
            )
            first, second = first[inside], second[inside]
        return np.stack([first.ravel(), second.ravel()], axis=1)
