"""Ground states among the configurations that repeat a small cell."""

import itertools
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from .._base.checks import Array
from .space import Space
from .terms import Product, placements

#: The most fillings of a cell that are tried. That covers a 3×3 cell of two states, and 2×2×2 of two.
_MOST_FILLINGS = 4096


@lru_cache(maxsize=32)
def _means(
    products: tuple[Product, ...], states: tuple[float, ...], cell: tuple[int, ...], per_cell: int
) -> tuple[Array, Array]:
    """Every filling of a periodic cell, and the mean of each product in it."""
    fillings = np.array(list(itertools.product(states[::-1], repeat=int(np.prod(cell)) * per_cell)))
    placed = (placements(product, cell, per_cell, True) for product in products)
    return fillings, np.stack(
        [(fillings[:, sites] ** powers).prod(axis=2).mean(axis=1) for powers, sites in placed], axis=1
    )


def lowest_periodic(terms: Mapping[Product, float], space: Space) -> tuple[Array, float]:
    """The lowest configuration among those with a short period, and its energy for each cell."""
    states, cells = space.spins.states, space.cells
    best, lowest = np.full(space.shape, states[-1]), np.inf
    for period in itertools.count(1):
        if not terms or len(states) ** (period ** len(cells) * space.per_cell) > _MOST_FILLINGS:
            break
        if space.lattice.periodic and any(side % period for side in cells):
            continue
        cell = (period,) * len(cells)
        fillings, means = _means(tuple(terms), states, cell, space.per_cell)
        energies = -means @ list(terms.values())
        if energies.min() < lowest and not np.isclose(energies.min(), lowest, rtol=1e-9, atol=0):
            lowest, tile = energies.min(), fillings[energies.argmin()].reshape(*cell, -1)
            best = tile[np.ix_(*(np.arange(side) % period for side in cells))].reshape(space.shape)
    return best.astype(space.spins.dtype), float(lowest)
