"""Products of spins at fixed offsets, which are translated over a lattice.

A place is the offset of a cell along each axis, and then the number of a site within the cell. A product
is its places in rising order, with a place repeated for each power, moved so that the first cell is zero.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from .._base.checks import Array, read_only

type Place = tuple[int, ...]
type Product = tuple[Place, ...]

#: For each site of a cell. With more, a greedy colouring does as well.
_MOST_COLOURS = 5


def canonical(places: Iterable[Sequence[int]]) -> Product:
    """The one spelling that all translations of a product share."""
    ordered = sorted(map(tuple, places))
    origin = (*ordered[0][:-1], 0)
    return tuple(
        tuple(entry - shift for entry, shift in zip(place, origin, strict=True)) for place in ordered
    )


@lru_cache(maxsize=64)
def placements(
    product: Product, cells: tuple[int, ...], per_cell: int, periodic: bool
) -> tuple[list[int], Array]:
    """The power of each different site of a product, and those sites for each of its translations.

    On a small periodic lattice, a product may wrap onto itself, which raises its powers. On an open
    one, translations that leave the lattice are dropped.
    """
    if periodic:
        product = tuple(
            (*(step % side for step, side in zip(place, cells, strict=False)), place[-1]) for place in product
        )
    powers = Counter(product)
    sites = np.arange(int(np.prod(cells)) * per_cell, dtype=np.uint32).reshape(*cells, per_cell)
    steps = np.array(list(powers))[:, :-1]
    # The origins from which every place lies inside.
    inside = tuple(
        slice(None) if periodic else slice(max(0, -low), max(0, side - high))
        for side, low, high in zip(cells, steps.min(axis=0), steps.max(axis=0), strict=True)
    )
    columns = [
        np.roll(sites[..., place[-1]], -step, range(len(cells)))[inside]
        for place, step in zip(powers, steps, strict=True)
    ]
    return list(powers.values()), read_only(np.stack(columns, axis=-1).reshape(-1, len(powers)))


@lru_cache(maxsize=8)
def regular_colours(products: tuple[Product, ...], cells: tuple[int, ...], per_cell: int) -> Array | None:
    """A colour for each site, linear in its cell, such that no product holds two sites of one colour."""
    pairs = (pair for product in products for pair in itertools.combinations(set(product), 2))
    steps = np.array([np.subtract(a, b)[:-1] for a, b in pairs if a[-1] == b[-1]], int).reshape(
        -1, len(cells)
    )
    for count in range(1, min(_MOST_COLOURS, 256 // per_cell) + 1):
        for slopes in itertools.product(range(count), repeat=len(cells)):
            if (steps @ slopes % count).all() and not (np.multiply(slopes, cells) % count).any():
                by_cell = np.tensordot(slopes, np.indices(cells), 1) % count
                return np.asarray(by_cell[..., None] + count * np.arange(per_cell), np.uint8).ravel()
    return None


def spelled(product: Product, show_site: bool) -> str:
    """A product as a formula, such as ``s(0,0) s(0,1)``."""
    factors = []
    for place, power in Counter(product).items():
        entries = ",".join(map(str, place if show_site else place[:-1]))
        factors.append(f"s({entries})" if power == 1 else f"s({entries})^{power}")
    return " ".join(factors)


def shape_name(product: Product, positions: Array) -> str:
    """What a physicist would call a product, given the position in space of each of its different places."""
    powers = set(Counter(product).values())
    gaps = np.linalg.norm(positions[:, None] - positions, axis=-1)[np.triu_indices(len(positions), 1)]
    squares = np.sort(gaps**2).round(6).tolist()
    if len(positions) == 1:
        return {1: "spin", 2: "squared_spin"}.get(len(product), f"spin_power_{len(product)}")
    if len(positions) == 2:
        bonds = {1: "nearest_bonds", 2: "diagonal_bonds"}.get(
            squares[0], "further_bonds" if squares[0] > 1 else "short_bonds"
        )
        return bonds if powers == {1} else f"{bonds}_with_powers"
    if powers != {1}:
        return "products_with_powers"
    if len(positions) == 3:
        return "triangles" if np.linalg.matrix_rank(positions - positions[0], tol=1e-6) == 2 else "triples"
    if len(positions) == 4 and np.allclose(squares, np.array([1, 1, 1, 1, 2, 2]) * squares[0]):
        return "plaquette"
    return f"products_of_{len(positions)}"
