"""What a configuration is: a kind of spin on a lattice, with or without a model."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, numeric_array, require_memory, row_batches
from .lattice import Lattice
from .spins import Spins
from .symmetry import Symmetry
from .terms import Product, shape_name
from .vortices import vorticity, windings


@dataclass(frozen=True)
class Space:
    """Spins of one kind on a lattice. With `channels`, each site holds so many of them."""

    lattice: Lattice
    spins: Spins
    channels: int | None = None
    symmetry: Symmetry = field(default=Symmetry(), repr=False)

    @property
    def site_shape(self) -> tuple[int, ...]:
        """Of an array with one entry for each spin."""
        return self.lattice.shape if self.channels is None else (*self.lattice.shape, self.channels)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one configuration."""
        return self.site_shape + self.spins.shape

    @property
    def cells(self) -> tuple[int, ...]:
        return self.lattice.cells

    @property
    def n_sites(self) -> int:
        """The number of spins."""
        return math.prod(self.site_shape)

    @property
    def per_cell(self) -> int:
        return math.prod(self.site_shape[len(self.cells) :])

    @property
    def configuration_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.spins.dtype).itemsize

    @property
    def has_vortices(self) -> bool:
        return self.spins.planar and self.lattice.is_square and self.channels is None

    def resized(self, cells: tuple[int, ...]) -> Self:
        return replace(self, lattice=self.lattice.resized(cells))

    def vorticity(self, spins: Array) -> Array:
        """The winding number of each plaquette of valid spins."""
        if self.spins.states:
            # In units of the states, opposite directions differ by exactly half a turn.
            return windings(spins, len(self.spins.states), self.lattice.periodic)
        return vorticity(spins, self.lattice.boundary)

    def vortex_density(self, spins: Array) -> Array:
        density = np.empty(len(spins))
        for batch in row_batches(len(spins), self.n_sites):
            charges = self.vorticity(spins[batch]).reshape(batch.stop - batch.start, -1)
            density[batch] = np.abs(charges).sum(axis=1, dtype=np.int32) / charges.shape[1]
        return density

    @property
    def has_links(self) -> bool:
        """As many channels as axes are taken for links."""
        return self.per_cell == self.channels == len(self.cells) > 1

    @property
    def bases(self) -> list[Array]:
        """Where in a cell its spins may lie. Links may be in the order of the axes, or in that of x, y, z."""
        halves = np.eye(len(self.cells)) / 2
        return (
            [halves, halves[::-1]]
            if self.has_links
            else [np.repeat(self.lattice.basis, self.channels or 1, axis=0)]
        )

    def positions(self, product: Product) -> Array:
        """Where in space each different place of a product lies, in the basis that makes it most compact."""
        places = np.array(list(dict.fromkeys(product)))
        options = [
            (places[:, :-1] + basis[places[:, -1]]) @ self.lattice.cell_vectors for basis in self.bases
        ]
        return np.asarray(min(options, key=lambda points: points.var(axis=0).sum()))

    def name_of(self, product: Product) -> str:
        """Such as "nearest_bonds" or "plaquette"."""
        return shape_name(product, self.positions(product))

    def offsets_of(self, product: Product) -> Product:
        """A product as users write it, with an entry for each axis of a configuration."""
        inner = self.site_shape[len(self.cells) :]
        return tuple(
            (*place[:-1], *map(int, np.unravel_index(place[-1], inner) if inner else ())) for place in product
        )

    def validate(self, configurations: ArrayLike, name: str = "configurations") -> Array:
        """Configurations in the spins' dtype, C-ordered, with shape ``(..., *shape)``.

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
        valid = (
            rows
            if rows.dtype == self.spins.dtype and rows.flags.c_contiguous and rows.flags.aligned
            else None
        )
        for batch in row_batches(len(rows), size):
            part = rows[batch]
            with np.errstate(invalid="ignore", over="ignore"):
                converted, invalid = self.spins.convert(part)
            if invalid is not None and invalid.any():
                row, *site = place = np.argwhere(invalid)[0].tolist()
                raise ValueError(
                    f"{name} must hold {self.spins.allowed}, "
                    f"but number {batch.start + row} "
                    f"has {part[tuple(place)]} at site {tuple(site)}"
                )
            if valid is None or (valid is rows and converted is not part):
                require_memory(len(rows) * self.configuration_bytes, f"converting {name}", "pass fewer")
                valid = np.empty(rows.shape, self.spins.dtype) if valid is None else rows.copy()
            if valid is not rows:
                valid[batch] = converted
        return (rows.astype(self.spins.dtype) if valid is None else valid).reshape(*leading, *self.shape)
