"""The symmetries of a model or of a data set. Sampling and training both take them from here."""

import itertools
import math
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from .._base.checks import Array
from .flips import Flip, flip_sets
from .spins import SpinGroup, Spins
from .terms import Product, canonical

#: With more sites in a cell, there are too many ways to exchange them to try each.
_MOST_EXCHANGED = 4


class PointOperation(NamedTuple):
    """A rotation or reflection: it takes site k of cell x to site ``sites[k]`` of cell ``matrix @ x``."""

    matrix: tuple[tuple[int, ...], ...]
    sites: tuple[int, ...]

    @property
    def keeps_boxes(self) -> bool:
        """Whether it only exchanges and reverses axes."""
        return all(sum(map(abs, row)) == 1 for row in self.matrix)

    def fits(self, cells: tuple[int, ...], periodic: bool) -> bool:
        mixed = np.argwhere(self.matrix)
        return (periodic or self.keeps_boxes) and all(cells[row] == cells[column] for row, column in mixed)

    def then(self, other: PointOperation) -> PointOperation:
        matrix = (np.array(other.matrix) @ self.matrix).tolist()
        return PointOperation(tuple(map(tuple, matrix)), tuple(other.sites[site] for site in self.sites))

    def image(self, product: Product) -> Product:
        return canonical(
            (*(int(math.sumprod(row, place[:-1])) for row in self.matrix), self.sites[place[-1]])
            for place in product
        )

    def targets(self, cells: tuple[int, ...]) -> Array:
        """Where each site goes."""
        return _targets(self, cells)


@lru_cache(maxsize=128)
def _targets(operation: PointOperation, cells: tuple[int, ...]) -> Array:
    matrix = np.array(operation.matrix)
    # A reversed axis starts at its last cell, which also suits an open lattice.
    moved = matrix @ np.indices(cells).reshape(len(cells), -1) + np.minimum(matrix, 0).sum(
        axis=1, keepdims=True
    )
    first = np.ravel_multi_index(tuple(moved), cells, mode="wrap") * len(operation.sites)
    return np.asarray(first[:, None] + operation.sites, np.uint32).ravel()


@cache
def point_operations(axes: int, per_cell: int = 1) -> tuple[PointOperation, ...]:
    """Those of the hypercubic lattice and, in a plane, of the triangular lattice with either diagonal."""
    matrices = [
        np.eye(axes, dtype=int)[list(order)] * signs
        for order in itertools.permutations(range(axes))
        for signs in itertools.product((1, -1), repeat=axes)
    ]
    if axes == 2:
        for sixth in np.array([[[1, -1], [1, 0]], [[1, 1], [-1, 0]]]):
            mirror = np.array([[0, 1], [1, 0]])
            matrices += [
                np.linalg.matrix_power(sixth, k) @ first
                for k in (1, 2, 4, 5)
                for first in (matrices[0], mirror)
            ]
    orders = (
        list(itertools.permutations(range(per_cell)))
        if per_cell <= _MOST_EXCHANGED
        else [tuple(range(per_cell))]
    )
    return tuple(
        PointOperation(tuple(map(tuple, matrix.tolist())), sites) for matrix in matrices for sites in orders
    )


def keeping(
    terms: Mapping[Product, float], cells: tuple[int, ...], per_cell: int, periodic: bool
) -> tuple[PointOperation, ...]:
    """The operations that fit the lattice, and take every term to one with the same coupling."""
    return tuple(
        operation
        for operation in point_operations(len(cells), per_cell)
        if all(terms.get(operation.image(product), 0) == coupling for product, coupling in terms.items())
        and operation.fits(cells, periodic)
    )


class Symmetry(NamedTuple):
    """Operations under which samples are as likely as before."""

    spins: SpinGroup = SpinGroup()
    operations: tuple[PointOperation, ...] = ()
    translations: bool = False
    flips: tuple[Flip, ...] = ()

    def moved(self, samples: Array, axes: int, rng: np.random.Generator, patches: bool = False) -> Array:
        """``(n, *cells, ...)`` samples under one random symmetry of the lattice.

        `patches` are pieces of a lattice, which do not wrap round.
        """
        cells = samples.shape[1 : 1 + axes]
        operations = [one for one in self.operations if one.keeps_boxes] if patches else self.operations
        if len(operations) > 1:
            targets = operations[rng.integers(len(operations))].targets(cells)
            samples = (
                samples.reshape(len(samples), len(targets), -1).take(targets, axis=1).reshape(samples.shape)
            )
        if self.translations and not patches:
            samples = np.roll(samples, rng.integers(cells), range(1, 1 + axes))
        return samples

    def turned(
        self, samples: Array, axes: int, kind: Spins, rng: np.random.Generator, patches: bool = False
    ) -> Array:
        """The samples under a random symmetry of the spins. `patches` all get the same."""
        if self.flips:
            box = (*samples.shape[1 : 1 + axes], int(np.prod(samples.shape[1 + axes :])))
            sites, owners, count = _joined_sets(self.flips, box, self.translations and not patches)
            reversals = np.bincount(
                sites[rng.integers(2, size=count, dtype=bool)[owners]], minlength=samples[0].size
            )
            samples = samples * (1 - 2 * (reversals % 2)).astype(np.int8).reshape(samples.shape[1:])
        return kind.transformed(samples, self.spins, rng, 1 if patches else len(samples))


@lru_cache(maxsize=8)
def _joined_sets(flips: tuple[Flip, ...], box: tuple[int, ...], periodic: bool) -> tuple[Array, Array, int]:
    """The sites of all sets, the set that each belongs to, and the number of sets."""
    sets = flip_sets(flips, box, periodic)
    return np.concatenate(sets), np.repeat(np.arange(len(sets)), list(map(len, sets))), len(sets)
