"""Local correlators of snapshots: a library of products, and their values.

Every correlator is a sum over components of a product over places. For spins that are numbers there is
one component. For labels, angles and vectors, a pair gives δ(s, s′), cos(φ − φ′) or s·s′.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from .._base.checks import Array, Reals, row_batches, whole_number
from ..models import Space
from ..models.spins import SIGNS, Directions, Discrete, Labels, Numbers, RealValues, Spins
from ..models.terms import Place, Product, canonical, spelled

#: The most products in a library. That holds the plaquettes of a cubic gauge theory.
MOST_PRODUCTS = 1600
#: What a caller may ask for.
_MOST_REQUESTED = 20_000
#: By the number of axes: the default side of the window.
_WINDOW = {1: 5, 2: 3, 3: 3, 4: 2}


def analysed_as(space: Space) -> Spins:
    """Two states count as ±1. More count as labels, or as directions, if the data have that symmetry."""
    kind, group = space.spins, space.symmetry.spins
    if not isinstance(kind, Numbers):
        return kind
    if len(kind.states) == 2:
        return SIGNS
    return (
        Labels(len(kind.states))
        if group.permutations
        else Directions(len(kind.states))
        if group.rotations
        else kind
    )


def as_analysed(space: Space, spins: Array) -> Array:
    kind = analysed_as(space)
    if kind == space.spins or not (isinstance(kind, Discrete) and isinstance(space.spins, Discrete)):
        return spins
    return np.asarray(kind.values[space.spins.indices(spins)])


def is_scalar(kind: Spins) -> bool:
    return isinstance(kind, Numbers | RealValues)


def components(kind: Spins, spins: Array) -> Array:
    """Along a last axis. Labels get one for each state."""
    if isinstance(kind, Labels):
        return np.asarray(spins[..., None] == kind.values).view(np.int8)
    vectors = kind.vectors(spins)
    # Products of larger whole numbers would overflow a byte.
    return (
        vectors
        if vectors.dtype == np.int8 and np.abs(kind.states).max() == 1
        else vectors.astype(np.float32, copy=False)
    )


def component_count(space: Space) -> int:
    kind = analysed_as(space)
    return len(kind.states) if isinstance(kind, Labels) else 1 if is_scalar(kind) else 2 + len(kind.shape)


def written(space: Space, product: Product) -> str:
    """A correlator as a formula."""
    kind, show_site = analysed_as(space), space.per_cell > 1
    if is_scalar(kind):
        return spelled(product, show_site)
    factors = [spelled((place,), show_site) for place in product]
    if isinstance(kind, Labels):
        return f"δ({', '.join([*factors, '0'][:2])})"
    if kind.planar:
        return f"cos({' − '.join(factors)})".replace("s(", "φ(").replace("coφ(", "cos(")
    return "·".join([*factors, "x̂"][:2])


def _subsets(box: Sequence[int], per_cell: int, sizes: Iterable[int]) -> set[Product]:
    places = list(itertools.product(*map(range, box), range(per_cell)))
    return {canonical(subset) for size in sizes for subset in itertools.combinations(places, size)}


def _boxes(cells: tuple[int, ...], side: int, axes: int) -> list[tuple[int, ...]]:
    """The boxes that are `side` cells long along so many of the axes."""
    chosen = itertools.combinations(range(len(cells)), min(axes, len(cells)))
    return [
        tuple(min(side, limit) if axis in long else 1 for axis, limit in enumerate(cells)) for long in chosen
    ]


@lru_cache(maxsize=16)
def _products(
    limits: tuple[int, ...], per_cell: int, window: int | None, most_sites: int, powers: int
) -> list[Product]:
    side = window or _WINDOW[len(limits)]
    # From the widest choice of windows for products of three or more, to the narrowest.
    choices = (
        [(side, len(limits))] if window else [(side, len(limits)), (2, len(limits)), (2, 2), (2, 1), (1, 1)]
    )
    found: set[Product] = set()
    for sizes, options in (
        (range(1, min(2, most_sites) + 1), choices),
        (range(3, most_sites + 1), choices[min(powers - 1, 1, len(choices) - 1) :]),
    ):
        for boxes in (_boxes(limits, *option) for option in options):
            count = sum(math.comb(math.prod(box) * per_cell, size) for box in boxes for size in sizes)
            if window and count > _MOST_REQUESTED:
                raise ValueError(
                    f"a window of {window} with up to {most_sites} sites holds {count:,} products, and the "
                    f"limit is {_MOST_REQUESTED:,}; lower window or max_sites"
                )
            # About half of all subsets are translations of others.
            if window or count < (2 if len(sizes) and sizes[0] > 2 else 4) * MOST_PRODUCTS:
                found |= {product for box in boxes for product in _subsets(box, per_cell, sizes)}
                break
    short = [
        product
        for product in found
        if len(product) == 1 or (len(product) == 2 and np.abs(product[1][:-1]).max() <= 1)
    ]
    for product in short:
        for exponents in itertools.product(range(1, powers + 1), repeat=len(product)):
            found.add(
                canonical(
                    place for place, power in zip(product, exponents, strict=True) for _ in range(power)
                )
            )
    return sorted(found, key=complexity)


def complexity(product: Product) -> tuple[int, float, Product]:
    """Fewer factors, and then a smaller extent, count as simpler."""
    return len(product), round(float(np.var([place[:-1] for place in product], axis=0).sum()), 9), product


def library(space: Space, window: int | None = None, max_sites: int = 4) -> list[list[Product]]:
    """The products in a window, simplest first, in sets that the symmetries exchange.

    Those whose mean a symmetry makes zero are left out.
    """
    if space.lattice.kind == "graph":
        return []
    kind, group, max_sites = (
        analysed_as(space),
        space.symmetry.spins,
        whole_number("max_sites", max_sites, most=8),
    )
    # On a ring, a longer step is a shorter one the other way round.
    limits = tuple((side + 1) // 2 if space.lattice.periodic else side for side in space.cells)
    if window is not None and whole_number("window", window) > max(limits):
        raise ValueError(f"window must be at most {max(limits)} on the {space.lattice}, not {window}")
    powers = 1 if not is_scalar(kind) else min(len(kind.states) - 1, 4) if kind.states else 2
    products = _products(
        limits, space.per_cell, window, max_sites if is_scalar(kind) else min(max_sites, 2), powers
    )
    if is_scalar(kind):
        even = group.mirror and (not isinstance(kind, Numbers) or kind.is_symmetric)
    else:
        even = group.rotations or group.permutations
    remaining, orbits = dict.fromkeys(product for product in products if not (even and len(product) % 2)), []
    for product in list(remaining):
        if product in remaining:
            images = {product, *(operation.image(product) for operation in space.symmetry.operations)}
            orbits.append(sorted(image for image in images if image in remaining))
            for image in orbits[-1]:
                del remaining[image]
    return orbits


class Patchwork:
    """Samples, laid out so that the spins at any offset from every cell are a view.

    Arrays are ``[component, site of the cell, *cells, sample]``. Beyond an open boundary they are zero.
    """

    def __init__(self, space: Space, spins: Array, products: Iterable[Product]) -> None:
        self.space, self.kind = space, analysed_as(space)
        extents = [np.ptp([place[:-1] for place in product], axis=0) for product in products]
        self.reach = np.max(extents, axis=0) if extents else np.zeros(len(space.cells), int)
        self.spins = as_analysed(space, spins)
        values = components(self.kind, self.spins).reshape(len(spins), *space.cells, space.per_cell, -1)
        margins = [(0, 0), (0, 0), *((step, step) for step in self.reach), (0, 0)]
        values = np.ascontiguousarray(np.moveaxis(values, (-1, -2, 0), (0, 1, -1)))
        self.padded = np.pad(values, margins, "wrap" if space.lattice.periodic else "constant")

    def at(self, place: Place, origin: Sequence[int] = (0, 0, 0, 0)) -> Array:
        """``[component, *cells, sample]``: the spins at a place, seen from another as the origin."""
        starts = (reach + step - shift for reach, step, shift in zip(self.reach, place, origin, strict=False))
        window = (slice(start, start + side) for start, side in zip(starts, self.space.cells, strict=True))
        index: tuple[slice | int, ...] = (slice(None), place[-1], *window)
        return self.padded[index]

    def multiplied(self, places: Sequence[Place], origin: Sequence[int] = (0, 0, 0, 0)) -> Array:
        product = self.at(places[0], origin)
        for index, place in enumerate(places[1:]):
            product = np.multiply(product, self.at(place, origin), out=product if index else None)
        return product

    def mean(self, product: Product) -> Array:
        """Over the translations that fit, for each sample."""
        values = self.multiplied(product)[: 1 if len(product) == 1 else None]
        extent = 0 if self.space.lattice.periodic else np.ptp([place[:-1] for place in product], axis=0)
        count = np.maximum(np.subtract(self.space.cells, extent), 1).prod()
        rows = values.reshape(-1, values.shape[-1])
        exact = (
            np.int16
            if rows.dtype == np.int8 and len(rows) < 2**15
            else np.float64
            if len(rows) > 2**12
            else np.float32
        )
        return np.asarray(rows.sum(axis=0, dtype=exact) / count)

    def fields(self, orbit: Iterable[Product]) -> dict[tuple[int, int], Array]:
        """By the site of the cell and its power: the sum of what multiplies that spin in the products."""
        fields: dict[tuple[int, int], Array] = {}
        for product in orbit:
            for place, power in Counter(product).items():
                if others := [other for other in product if other != place]:
                    part = self.multiplied(others, place)
                else:
                    part = np.zeros_like(self.at(place))
                    part[0] = 1
                key = place[-1], power
                # A byte holds the sum of the products of one term, but not that of a whole orbit.
                if key in fields:
                    fields[key] += part
                else:
                    fields[key] = part.astype(np.result_type(part, np.int16))
        return fields


def orbit_means(
    space: Space, configurations: Array, orbits: Sequence[Sequence[Product]], rows: Array | None = None
) -> Reals:
    """``[sample, orbit]``: the sum of the means of each orbit's products."""
    count = len(configurations if rows is None else rows)
    means, products = np.empty((count, len(orbits))), [product for orbit in orbits for product in orbit]
    # Small batches stay in the cache, but the samples are the innermost axis and must fill its vectors.
    for batch in row_batches(count, min(space.n_sites * component_count(space), 2**13), 2**19):
        patchwork = Patchwork(space, configurations[batch if rows is None else rows[batch]], products)
        for column, orbit in enumerate(orbits):
            means[batch, column] = sum(patchwork.mean(product) for product in orbit)
    return means


def fitted_to(space: Space, configurations: Array) -> tuple[Space, Array]:
    """The space at the size of these configurations, and the configurations as valid samples of it."""
    axes = len(space.cells)
    cells = configurations.shape[-len(space.shape) :][:axes]
    if (
        configurations.ndim >= len(space.shape)
        and configurations.shape[-1] != math.prod(space.shape)
        and cells != space.cells
    ):
        space = replace(space, lattice=space.lattice.resized(cells))
    return space, space.validate(configurations).reshape(-1, *space.shape)
