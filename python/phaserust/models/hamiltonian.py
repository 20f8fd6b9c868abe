"""Any sum of translated products of few-valued spins."""

import itertools
import math
import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Array, Reals, finite_array, real_number, require_memory, whole_number
from .base import Model
from .flips import find_flips
from .lattice import Lattice
from .pairs import LEAST_MEAN_FIELD_SHARE
from .periodic import lowest_periodic
from .spins import SIGNS, Numbers, SpinGroup
from .symmetry import Symmetry
from .terms import Product, canonical, placements, regular_colours

MOST_TERMS = 256
MOST_FACTORS = 16
MOST_STATES = 16
MOST_CHANNELS = 64
#: Far beyond any lattice that fits in memory.
_FARTHEST = 2**20
#: Bytes in the core's tables, for each pair of factors of each product on the lattice.
_PAIR_BYTES = 40


class _Parts(NamedTuple):
    """A Hamiltonian as the core takes it. Bonds and a uniform field have kernels of their own."""

    edges: Array
    couplings: Reals
    field: float
    others: list[tuple[float, list[int], Array]]


class Hamiltonian(Model):
    """H = −Σ_terms J Σ_x Π s(x + offset), for spins with a few values.

    Parameters
    ----------
    lattice : Lattice or int
        It gives the shape and the boundary; its own bonds play no part. An int L means L×L and periodic.
        On an open lattice, products that would leave it are left out.
    terms : dict
        From a tuple of offsets to the coupling J. An offset has an entry for each axis of a
        configuration. An offset that is repeated raises that spin to a power.
    states : sequence of float
        The values of a spin. They are stored as int8 if they are whole numbers, and otherwise as float32.
    channels : int, optional
        Spins at each site, for a basis or for links. The last entry of an offset is then the channel.

    Attributes
    ----------
    terms : mapping
        With translations of one term merged.
    states : tuple
        Rising.

    Examples
    --------
    >>> bonds = {((0, 0), (0, 1)): 1, ((0, 0), (1, 0)): 1}
    >>> model = Hamiltonian(8, {**bonds, ((0, 0), (0, 0)): -0.5}, states=(-1, 0, 1))
    >>> float(model.observable("energy", np.ones((8, 8)))), model.observables[-2:]
    (-1.5, ('nearest_bonds', 'squared_spin'))
    """

    name = "hamiltonian"
    spins: Numbers
    _products: dict[Product, float]

    def __init__(
        self,
        lattice: Lattice | int | Sequence[int],
        terms: Mapping[Any, float],
        states: ArrayLike = (-1, 1),
        channels: int | None = None,
    ) -> None:
        lattice = lattice if isinstance(lattice, Lattice) else Lattice(lattice)
        if lattice.kind == "graph":
            raise ValueError("lattice must be a regular one: a graph has no offsets; on a graph, use Ising")
        if not isinstance(terms, Mapping):
            raise TypeError(f"terms must be a dict from tuples of offsets to couplings, not {terms!r}")
        if not 0 < len(terms) <= MOST_TERMS:
            raise ValueError(f"terms must hold 1 to {MOST_TERMS} terms, not {len(terms)}")
        if channels is not None:
            channels = whole_number("channels", channels, most=MOST_CHANNELS)
        first = next(iter(terms))
        if channels == 1 and isinstance(first, tuple) and first and np.size(first[0]) == len(lattice.shape):
            channels = None
        self.__dict__.update(lattice=lattice, spins=_spins(states), channels=channels)
        products: dict[Product, float] = {}
        for offsets, coupling in terms.items():
            product = self._product(offsets)
            products[product] = products.get(product, 0.0) + real_number(
                f"the coupling of the term {offsets}", coupling
            )
        pairs = math.prod(lattice.cells) * sum(len(product) ** 2 for product in products)
        require_memory(_PAIR_BYTES * pairs, f"these terms on the {lattice}", "use a smaller lattice")
        if pairs >= 2**32:
            raise ValueError(
                f"these terms on the {lattice} have over 2^32 pairs of factors; use a smaller lattice"
            )
        self.__dict__["_products"] = products

    def _product(self, offsets: Any) -> Product:
        axes, inner = len(self.lattice.cells), self.shape[len(self.lattice.cells) :]
        if not isinstance(offsets, tuple) or not 0 < len(offsets) <= MOST_FACTORS:
            raise ValueError(f"the term {offsets!r} must be a tuple of 1 to {MOST_FACTORS} offsets")
        places = []
        for given in offsets:
            offset = (given,) if isinstance(given, numbers.Number) else given
            if not isinstance(offset, tuple) or len(offset) != len(self.shape):
                last = ", the last of them the channel" if inner else ""
                raise ValueError(
                    f"the term {offsets} must be a tuple of offsets with "
                    f"{len(self.shape)} entries each{last}, but holds {given!r}"
                )
            entries = [
                whole_number(f"each entry of the term {offsets}", entry, -_FARTHEST, _FARTHEST)
                for entry in offset
            ]
            for entry, count in zip(entries[axes:], inner, strict=True):
                if not 0 <= entry < count:
                    raise ValueError(
                        f"the term {offsets} names channel {entry}, but the channels are 0 to {count - 1}"
                    )
            places.append((*entries[:axes], int(np.ravel_multi_index(entries[axes:], inner)) if inner else 0))
        return canonical(places)

    @property
    def products(self) -> dict[Product, float]:
        return self._products

    @property
    def terms(self) -> Mapping[Product, float]:
        return MappingProxyType(
            {self.geometry.offsets_of(product): J for product, J in self._products.items()}
        )

    @property
    def states(self) -> tuple[float, ...]:
        return self.spins.states

    @property
    def parameters(self) -> dict[str, Any]:
        return {"terms": dict(self.terms), "states": self.states, "channels": self.channels}

    def _identity(self) -> tuple[object, ...]:
        return type(self), self.lattice, frozenset(self._products.items()), self.spins, self.channels

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.lattice!r}, "
            f"{', '.join(f'{k}={v!r}' for k, v in self.parameters.items())})"
        )

    def _parameter_text(self) -> str:
        return ", ".join(
            f"{name.replace('_', ' ')}: {self._products[group[0]]:.4g}"
            for name, group in self.term_groups.items()
        )

    def __str__(self) -> str:
        return f"Hamiltonian ({self._parameter_text()}) on the {self.lattice}"

    def placed(self, product: Product) -> tuple[list[int], Array]:
        return placements(product, self.lattice.cells, self.geometry.per_cell, self.lattice.periodic)

    @cached_property
    def term_groups(self) -> dict[str, list[Product]]:
        groups: dict[tuple[object, ...], list[Product]] = {}
        for product, coupling in self._products.items():
            powers, sites = self.placed(product)
            if len(sites):
                groups.setdefault(
                    (self.geometry.name_of(product), coupling, tuple(sorted(powers))), []
                ).append(product)
        totals, seen, named = Counter(key[0] for key in groups), Counter[object](), {}
        for (name, *_), members in groups.items():
            seen[name] += 1
            named[f"{name}" if totals[name] == 1 else f"{name}_{seen[name]}"] = members
        return named

    @cached_property
    def _parts(self) -> _Parts:
        edges, couplings, fields, others = [np.empty((0, 2), np.uint32)], [np.empty(0)], [], []
        for product, coupling in self._products.items():
            powers, sites = self.placed(product)
            if powers == [1, 1]:
                if coupling:
                    edges.append(sites)
                    couplings.append(np.full(len(sites), coupling))
            elif len(product) == 1:
                fields.append((coupling, powers, sites))
            elif len(sites) and (coupling or max(powers) > 1):
                # A power keeps the core from holding the spins as bits, even if it is only measured.
                others.append((coupling, powers, sites))
        strengths = {field[0] for field in fields}
        if len(strengths) == 1 and len(fields) == self.geometry.per_cell:
            return _Parts(np.concatenate(edges), np.concatenate(couplings), strengths.pop(), others)
        return _Parts(
            np.concatenate(edges), np.concatenate(couplings), 0.0, others + [one for one in fields if one[0]]
        )

    @property
    def _is_ising(self) -> bool:
        return self.spins == SIGNS and not self._parts.others

    def _system(self, symmetries: tuple[list[Array], list[Array], list[int]]) -> _core.System:
        edges, couplings, field, others = self._parts
        kind = "ising" if self._is_ising else "integer" if self.dtype == np.int8 else "fractional"
        colours = (
            regular_colours(tuple(self._interactions), self.lattice.cells, self.geometry.per_cell)
            if others
            else None
        )
        bonds = _core.Lattice(self.n_sites, edges, colours)
        return _core.System(
            (kind, self.states), bonds, couplings if len(edges) else np.zeros(1), field, others, symmetries
        )

    @property
    def _spin_symmetry(self) -> Symmetry:
        if self._is_ising:
            return Symmetry(SpinGroup(mirror=not self._parts.field))
        if not self.spins.is_symmetric:
            return Symmetry()
        acting = tuple(product for product, coupling in self._products.items() if coupling)
        return Symmetry(
            flips=find_flips(acting, self.lattice.cells, self.geometry.per_cell, self.lattice.periodic)
        )

    @cached_property
    def _satisfying_signs(self) -> Array | None:
        return self._plain_system.satisfying_signs() if self._is_ising else None

    @cached_property
    def _interactions(self) -> dict[Product, float]:
        return {product: J for product, J in self._products.items() if J and len(set(product)) > 1}

    def _largest(self, product: Product, sign: float) -> float:
        """The most that `sign` times a product can be."""
        ranges = [
            (min(own), max(own))
            for own in ([state**power for state in self.states] for power in Counter(product).values())
        ]
        return float(max(sign * math.prod(corner) for corner in itertools.product(*ranges)))

    @cached_property
    def is_frustrated(self) -> bool:
        if self._is_ising or not self._interactions:
            return self._is_ising and self._satisfying_signs is None
        bound = -sum(self._largest(product, J) for product, J in self._interactions.items())
        return not math.isclose(lowest_periodic(self._interactions, self.geometry)[1], bound, rel_tol=1e-9)

    @property
    def is_hard_to_mix(self) -> bool:
        # Beyond the Ising model, nothing rules out a first-order transition.
        return self.is_frustrated or not self._is_ising

    @property
    def may_break_lattice_symmetry(self) -> bool:
        return self.is_hard_to_mix

    @cached_property
    def cold_start(self) -> Array:
        if self._satisfying_signs is not None:
            return self._satisfying_signs.reshape(self.shape)
        return lowest_periodic(self._products, self.geometry)[0]

    def ordered(self) -> Array:
        return np.full(self.shape, self.states[-1], self.dtype)

    @property
    def has_field(self) -> bool:
        return not self.spins.is_symmetric or any(
            J and len(product) % 2 for product, J in self._products.items()
        )

    @cached_property
    def is_antiferromagnet(self) -> bool:
        edges, couplings = self._parts[:2]
        if self.channels is not None or self.lattice.sublattice is None or not len(edges):
            return False
        across = self.lattice.sublattice.ravel()[edges].prod(axis=1) < 0
        return bool(across.any() and (couplings[across] < 0).all())

    @property
    def energy_scale(self) -> float:
        return max(
            abs(J) * max(map(abs, self.states)) ** len(product) for product, J in self._products.items()
        )

    @property
    def hot_temperature(self) -> float:
        # A product of k spins orders less readily than k - 1 bonds do. Counting it as 1 + k/2 ends of
        # bonds stays above the known transitions of the Baxter–Wu model and of gauge theories.
        ends = {
            product: (1 + len(set(product)) / 2) / self.geometry.per_cell for product in self._interactions
        }
        longest = max(map(abs, self.states))
        mean_field = sum(
            ends[product] * abs(J) * longest ** len(product) for product, J in self._interactions.items()
        )
        return float(mean_field * max(LEAST_MEAN_FIELD_SHARE, 1 - 1 / max(sum(ends.values()), 1)))


def _spins(states: ArrayLike) -> Numbers:
    values = finite_array("states", states)
    if values.ndim != 1 or not 2 <= len(values) <= MOST_STATES:
        raise ValueError(f"states must be a list of 2 to {MOST_STATES} numbers, not {states!r}")
    if len(np.unique(values.astype(np.float32))) < len(values):
        raise ValueError(f"states must all differ, but one of {states!r} is repeated")
    return Numbers(tuple(np.sort(values + 0.0).tolist()))
