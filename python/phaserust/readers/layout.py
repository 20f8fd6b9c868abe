"""Which axes of an array are the lattice, and whether it wraps round."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._base.checks import Array, row_batches
from ..data.dataset import Dataset
from ..models.lattice import LATTICES


@dataclass(frozen=True)
class Layout:
    """What is known beforehand."""

    model: str
    #: Of an array with one entry for each site.
    sites: tuple[int, ...] | None
    lattice: str | None
    packed: bool

    @property
    def planar(self) -> bool:
        return self.model in ("xy", "clock")

    @property
    def basis(self) -> tuple[int, ...]:
        return (2,) * (self.lattice == "honeycomb")

    @property
    def spin(self) -> tuple[int, ...]:
        return (3,) * (self.model == "heisenberg")

    def _flat_shapes(self, width: int) -> list[tuple[int, ...]]:
        """The shapes that a row of this many numbers may have."""
        if self.sites is not None:
            return [self.sites + self.spin] * (math.prod(self.sites + self.spin) == width)
        tail = self.basis + self.spin
        sides = {
            axes: round((width / math.prod(tail)) ** (1 / axes))
            for axes in ([LATTICES[self.lattice][1]] if self.lattice else [2, 3])
        }
        return [
            (side,) * axes + tail
            for axes, side in sides.items()
            if side > 1 and side**axes * math.prod(tail) == width
        ]

    def row_fits(self, width: int) -> bool:
        if self.packed:
            return any(self._flat_shapes(8 * width - padding) for padding in range(8))
        return bool(
            self._flat_shapes(width) or (self.planar and width % 2 == 0 and self._flat_shapes(width // 2))
        )

    def is_one_matrix(self, table: Array, labelled: int) -> bool:
        """Whether a table is one configuration. `labelled` is how many labels came with it."""
        if table.ndim != 2 or labelled > 1 or not self._may_hold_matrices:
            return False
        if self.sites is not None:
            return table.shape == self.sites
        return len(table) == table.shape[1] and not self._rows_are_samples(table[None])

    def pooled(self, tables: list[Array]) -> Self:
        """Settles the lattice once for several files, since a hot or frozen one alone may not show it."""
        if (
            self.sites
            or self.packed
            or any(table.ndim != 2 or table.shape[1] != tables[0].shape[1] for table in tables)
        ):
            return self
        some = tables[:: -(-len(tables) * tables[0].size // 2**22)] if len(tables) > 16 else tables
        if (
            all(len(table) == table.shape[1] for table in tables)
            and self._may_hold_matrices
            and not self._rows_are_samples(np.stack(some))
        ):
            return replace(self, sites=tables[0].shape)
        if not self._flat_shapes(tables[0].shape[1]):
            return self
        rows = np.concatenate([thinned(table) for table in some])
        shape = self.arrange(self.oriented(rows, len(rows), False), len(rows)).shape
        return replace(self, sites=shape[1 : len(shape) - len(self.spin)])

    @property
    def _may_hold_matrices(self) -> bool:
        return not (self.packed or self.spin or self.basis) and self.lattice not in ("chain", "cubic")

    def oriented(self, array: Array, labelled: int, column_major: bool) -> Array:
        """With the samples first, one number for each planar spin, and no axes of length one."""
        if self.packed:
            array = self._unpacked(array)
        if self.planar:
            array = _angles_of_pairs(array)
        array = array.reshape([side for axis, side in enumerate(array.shape) if side > 1 or axis == 0])
        shape = array.shape
        if (
            array.ndim < 2
            or self.spin
            or self.basis
            or (self.sites and shape[-len(self.sites) :] == self.sites)
        ):
            return array
        # MATLAB and Julia put the samples last.
        if array.ndim == 2:
            by_count = labelled == shape[1] != shape[0] and not (
                shape[0] % labelled == 0 and self.row_fits(labelled)
            )
            by_fit = column_major and self.row_fits(shape[0]) and not self.row_fits(shape[1])
            by_bonds = labelled == shape[0] == shape[1] and self._rows_are_samples(array.T[None])
            return (
                array.T
                if by_count or by_fit or (by_bonds and not self._rows_are_samples(array[None]))
                else array
            )
        axes = next((axis for axis, side in enumerate(shape) if side != shape[0]), 0)
        if (
            axes in (2, 3)
            and (column_major or labelled in (*shape[axes:], math.prod(shape[axes:])))
            and shape[-1] != shape[-2]
        ):
            return array.transpose(*range(array.ndim - 1, axes - 1, -1), *range(axes))
        return array

    def arrange(self, array: Array, labelled: int) -> Array:
        """``(n, *shape)``, from an `oriented` array."""
        if self.is_one_matrix(array, labelled):
            return array[None]
        if self.sites is not None:
            shape = self.sites + self.spin
            if not any(
                math.prod(array.shape[axis:]) == math.prod(shape) for axis in range(array.ndim)
            ) and array.shape[-1] not in (array.size, shape[-1]):
                raise ValueError(
                    f"its array of shape {array.shape} does not fit configurations of shape {shape}"
                )
            if array.size % math.prod(shape):
                raise ValueError(
                    f"its {array.size:,} values are no whole number of configurations of shape {shape}"
                )
            return array.reshape(-1, *shape)
        tail = self.basis + self.spin
        if tail and array.shape[-len(tail) :] == tail and array.ndim > len(tail) + 1:
            grid = array.shape[: -len(tail)]
        elif tail or array.ndim <= 2 or (array.ndim == 3 and self._rows_are_samples(array)):
            return self._from_rows(array.reshape(-1, array.shape[-1]))
        else:
            grid = array.shape
        if len(grid) == 2:
            return self._from_rows(array.reshape(len(array), -1))
        axes = (
            LATTICES[self.lattice][1]
            if self.lattice
            else 2 + (len(grid) > 3 and self._has_third_axis(array, len(grid)))
        )
        return array.reshape(-1, *grid[-axes:], *tail)

    def _unpacked(self, array: Array) -> Array:
        if array.min() < 0 or array.max() > 255 or (array % 1).any():
            raise ValueError("packed bits must be whole numbers from 0 to 255")
        bits = np.unpackbits(array.astype(np.uint8, copy=False), axis=-1)
        if bits.ndim == 1 and self.sites is not None:
            return bits[: len(bits) - len(bits) % math.prod(self.sites)]
        # The last byte of each row is padded.
        widths = range(bits.shape[-1], bits.shape[-1] - 8, -1)
        side = self.sites[-1] if self.sites else bits.shape[-2] if bits.ndim > 2 else 0
        width = (
            side
            if side in widths and bits.ndim > 2
            else next((width for width in widths if self._flat_shapes(width)), widths[0])
        )
        return bits[..., :width]

    def _from_rows(self, rows: Array) -> Array:
        shapes = self._flat_shapes(rows.shape[1])
        if not shapes:
            hint = "; if they are packed bits, set packed" * bool(
                rows.dtype == np.uint8 and self.model == "ising" and rows.max() > 1
            )
            raise ValueError(
                f"its rows of {rows.shape[1]:,} values fit no {self.lattice or 'square or cubic'} lattice; "
                f"give the option shape or lattice{hint}"
            )
        if len(shapes) > 1:
            # 64 or 4,096 values may be a square or a cube, and in the right one all bonds join neighbours.
            own = thinned(rows)
            shuffled = np.random.default_rng(0).permuted(own.reshape(len(own), -1, *self.spin), axis=1)
            apart, noise = self._unlike(own, shuffled.reshape(own.shape))
            square, cube = (abs(self._bonds_unlike(own.reshape(-1, *shape)) - apart) for shape in shapes)
            shapes = shapes[int(cube > square + 2 * noise) :]
        return rows.reshape(-1, *shapes[0])

    def _bonds_unlike(self, spins: Array) -> float:
        return float(
            np.mean(
                [
                    self._unlike(spins, np.roll(spins, 1, axis))[0]
                    for axis in range(1, spins.ndim - len(self.spin))
                ]
            )
        )

    def _unlike(self, first: Array, second: Array) -> tuple[float, float]:
        """How unlike two arrays of spins are, and the error of that."""
        if self.model == "xy":
            unlike = 1 - np.cos(first - second)
        else:
            unlike = (first - second) ** 2 if self.spin else first != second
        return float(unlike.mean()), float(unlike.std() / math.sqrt(unlike.size))

    def _rows_are_samples(self, matrices: Array) -> bool:
        """Whether each row of a stack of matrices is a flat configuration, going by where its
        neighbours lie.
        """
        shapes = self._flat_shapes(matrices.shape[2])
        if not shapes or matrices.shape[2] < 9 or self.lattice == "chain":
            return bool(shapes) and self.lattice == "chain"
        own = thinned(matrices)
        (beside, noise), (along, _), (below, _) = (
            self._unlike(own, np.roll(own, *step)) for step in ((1, 2), (shapes[0][-1], 2), (1, 1))
        )
        return abs(along - beside) + 5 * noise < abs(below - beside)

    def _has_third_axis(self, array: Array, axes: int) -> bool:
        """Whether the axis before the last two of the grid is space, and not samples or temperatures."""
        own = thinned(array)
        (near, noise), (far, _) = (self._unlike(own, np.roll(own, 1, axis)) for axis in (axes - 1, axes - 3))
        same = abs(far - near) < 5 * noise + 0.05 * near
        return same and array.shape[axes - 3] > 1


def thinned(array: Array) -> Array:
    """At least eight of the rows, spread evenly, and about a quarter of a million numbers."""
    return array[:: max(1, min(array.size // 2**18, len(array) // 8))]


def _angles_of_pairs(array: Array) -> Array:
    """Angles, if the array holds (cos, sin) pairs along an axis, side by side in a row, or in its halves."""
    if array.dtype.kind == "c":
        return np.angle(array)
    views = [np.moveaxis(array, axis, 0) for axis in range(array.ndim)[::-1] if array.shape[axis] == 2]
    if array.shape[-1] % 2 == 0 and array.shape[-1] > 2:
        views += [
            np.moveaxis(array.reshape(*array.shape[:-1], *split), axis, 0)
            for split, axis in (((-1, 2), -1), ((2, -1), -2))
        ]
    for cos, sin in views if array.dtype.kind == "f" else ():
        if np.mean(np.abs(np.hypot(thinned(cos), thinned(sin)) - 1) < 0.02) > 0.99:
            angles = np.empty(cos.shape, np.float32)
            for batch in row_batches(len(cos), cos[0].size):
                if not (unit := np.abs(np.hypot(cos[batch], sin[batch]) - 1) < 0.02).all():
                    raise ValueError(
                        f"configuration {batch.start + np.argwhere(~unit)[0, 0]} holds a (cos, "
                        "sin) pair that is NaN or no unit vector"
                    )
                angles[batch] = np.arctan2(sin[batch], cos[batch])
            return angles
    return array


def looks_open(data: Dataset) -> bool:
    """Whether, along some axis, the spins across the boundary agree less than those across any other cut."""
    model, cells = data.model, data.model.lattice.cells
    if not model.lattice.periodic:
        return False
    vectors = model.vectors(data.configurations[:: -(-data.configurations.size // 2**21)])
    for axis in (axis for axis, side in enumerate(cells, 1) if side > 3):
        products = np.moveaxis(vectors * np.roll(vectors, -1, axis), axis, 1)
        cuts = products.reshape(*products.shape[:2], -1).mean(axis=2, dtype=np.float32)
        cuts *= np.sign(cuts.mean())
        inside, deficit = cuts[:, :-1].mean(axis=0), cuts[:, :-1].mean(axis=1) - cuts[:, -1]
        significant = len(cuts) > 9 and deficit.mean() > 5 * deficit.std() / math.sqrt(len(cuts))
        if significant and inside.min() - cuts[:, -1].mean() > np.ptp(inside):
            return True
    return False
