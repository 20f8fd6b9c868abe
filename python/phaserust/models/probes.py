"""Tells the core what to measure on a model, and names the columns that come back."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, as_bytes, thread_count
from .terms import Product, placements
from .vortices import THREADED_SITES

if TYPE_CHECKING:
    from .base import Model

#: Beyond this many, the distances of the correlation function are spread geometrically.
_MOST_DISTANCES = 65
#: Each slab is summed apart, which on a longer axis would outweigh the rest of a measurement.
_MOST_SLABS = 4096


def _sites(indices: Array) -> Array:
    return np.ascontiguousarray(indices, dtype=np.uint32)


def _distances(farthest: int) -> Array:
    if farthest < _MOST_DISTANCES:
        return np.arange(farthest + 1)
    return np.unique([0, *np.geomspace(1, farthest, _MOST_DISTANCES - 1).round().astype(int)])


def _joined(model: "Model", products: list[Product]) -> tuple[list[int], Array]:
    """The powers that some products share, rising, and the sites of them all."""
    space = model.geometry
    placed = [
        placements(product, space.cells, space.per_cell, model.lattice.periodic) for product in products
    ]
    return sorted(placed[0][0]), _sites(
        np.concatenate([sites[:, np.argsort(powers, kind="stable")] for powers, sites in placed])
    )


def _orbits(model: "Model") -> dict[str, list[Product]]:
    """The terms, in sets that the sampled symmetries exchange. One set alone would only repeat the energy."""
    acting = [product for product, coupling in (model.products or {}).items() if coupling]
    orbits = {frozenset([one, *(move.image(one) for move in model.sampled_operations)]) for one in acting}
    present = sorted(sorted(orbit) for orbit in orbits if len(_joined(model, list(orbit))[1]))
    return {f"orbit {index}": orbit for index, orbit in enumerate(present)} if len(present) > 1 else {}


class Probe:
    """The energy and the magnetisation, and on request more. `columns` gives the place of each by name.

    Parameters
    ----------
    staggered, helicity : bool
        Add the staggered magnetisation, or the terms of the helicity modulus.
    pairs_per_site : int
        Add the vortex density, the longest wave, and the correlation function over about so many pairs.
    groups : bool
        Add each group of a Hamiltonian's terms.
    orbits : bool
        Add each set of terms that the sampled symmetries exchange. They tell ordered states apart.
    """

    def __init__(
        self,
        model: "Model",
        staggered: bool = False,
        helicity: bool = False,
        pairs_per_site: int = 0,
        groups: bool = False,
        orbits: bool = False,
    ) -> None:
        self._arguments = (model, staggered, helicity, pairs_per_site, groups, orbits)
        self.model, self.staggered, self.pairs_per_site = model, staggered, pairs_per_site
        lattice = model.lattice
        full = pairs_per_site > 0 and lattice.kind != "graph"
        self.has_waves = full and lattice.periodic and lattice.cells[-1] <= _MOST_SLABS
        self.has_vortices = full and model.geometry.has_vortices
        self.n_twists = 0
        if helicity and model.spins.planar and lattice.periodic:
            # Equal sides give equal stiffness in all directions, and their mean has a smaller error.
            uniform = len(set((model.products or {}).values())) == 1
            isotropic = uniform and lattice.kind == "hypercubic" and len(set(lattice.cells)) == 1
            self.n_twists = len(lattice.cells) if isotropic else 1
        farthest = (lattice.cells[-1] if lattice.periodic else lattice.cells[-1] - 1) // 2
        #: In cells along the last axis.
        self.distances = _distances(farthest) if full else np.empty(0, int)
        self.groups = model.term_groups if groups else {}
        self.orbits = _orbits(model) if orbits else {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Probe, self._arguments

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.native.names())}

    @cached_property
    def watched(self) -> list[str]:
        """The columns that must settle and decorrelate. Symmetries must not change them."""
        model, names = self.model, ["energy"]
        flips = model.space.symmetry.flips if model.may_break_lattice_symmetry else ()
        if all(
            all(flip.periods) and len(flip.places) == math.prod(flip.periods) * model.geometry.per_cell
            for flip in flips
        ):
            names += ["magnetization", "staggered_magnetization"] if self.staggered else ["magnetization"]
            # Without a field the sign of m is a symmetry, and may stay put for ever without harm.
            names += ["signed_magnetization"] if model.has_field else []
        return names + list(self.orbits)

    def observe(self, spins: Array) -> Reals:
        """A row of `columns` for each valid configuration."""
        threads = thread_count(-1) if spins.size > THREADED_SITES else 1
        return self.native.observe(as_bytes(spins), threads).reshape(len(spins), len(self.columns))

    @cached_property
    def native(self) -> _core.Probe:
        pairs = [
            (f"correlation {r}", sites)
            for r, sites in zip(self.distances, self._correlation_pairs(), strict=True)
        ]
        products = []
        for name, members in (self.groups | self.orbits).items():
            powers, sites = _joined(self.model, members)
            if powers == [1, 1]:
                pairs.append((name, sites))
            else:
                products.append((name, (1.0, powers, sites)))
        return _core.Probe(
            self.model.native, *self._modes(), self._twists(), self._plaquettes(), pairs, products
        )

    def _modes(self) -> tuple[list[Array], list[tuple[str, list[float]]]]:
        """Groups of sites by slab and sublattice, and the weight of each in each mode."""
        lattice = self.model.lattice
        slabs = lattice.cells[-1] if self.has_waves else 1
        slab = np.arange(self.model.n_sites) // self.model.geometry.per_cell % slabs
        odd = np.ravel(lattice.sublattice) < 0 if self.staggered and lattice.sublattice is not None else False
        keys = 2 * slab + odd
        order = np.argsort(keys.astype(np.int16), kind="stable")
        counts = np.bincount(keys)
        used = np.flatnonzero(counts)
        signs, phases = 1.0 - 2 * (used % 2), 2 * np.pi * (used // 2) / slabs
        modes: dict[str, Array] = {"magnetization": np.ones(len(used))}
        if self.staggered:
            modes["staggered_magnetization"] = signs
        if self.has_waves:
            modes |= {"cos": signs * np.cos(phases), "sin": signs * np.sin(phases)}
        return np.split(_sites(order), np.cumsum(counts[used])[:-1]), [
            (name, mode.tolist()) for name, mode in modes.items()
        ]

    def _twists(self) -> list[tuple[Array, Reals, Reals]]:
        lattice, twists = self.model.lattice, []
        for axis in range(self.n_twists):
            # Lengths are scaled to a volume of one for each site, as the modulus is per volume.
            volume = abs(np.linalg.det(lattice.cell_vectors)) * np.prod(lattice.cells) / lattice.n_sites
            lengths = lattice.bond_vectors[:, axis] / np.sqrt(volume)
            along = np.abs(lengths) > 1e-9
            current = (self.model.parameters["J"] * lengths)[along]
            twists.append((_sites(lattice.edges[along]), current * lengths[along], current))
        return twists

    def _plaquettes(self) -> Array:
        if not self.has_vortices:
            return _sites(np.empty((0, 4)))
        lattice = self.model.lattice
        sites = np.arange(lattice.n_sites).reshape(lattice.shape)
        corners = np.stack(
            [np.roll(sites, (-y, -x), (0, 1)) for y, x in ((0, 0), (0, 1), (1, 1), (1, 0))], -1
        )
        return _sites(corners if lattice.periodic else corners[:-1, :-1])

    def _correlation_pairs(self) -> list[Array]:
        """Pairs that start from evenly spread slabs or, on an open lattice, from the middle one."""
        if not len(self.distances):
            return []
        lattice = self.model.lattice
        side = lattice.cells[-1]
        sites = np.moveaxis(np.arange(self.model.n_sites).reshape(*lattice.cells, -1), -2, 0)
        count = min(side, math.ceil(self.pairs_per_site * side / len(self.distances)))
        origins = np.arange(count) * side // count if lattice.periodic else np.array([side // 2])
        return [_sites(np.stack([sites[origins], sites[(origins + r) % side]], -1)) for r in self.distances]


class EnergyProbe(Probe):
    """Spares the sums over sites."""

    def __reduce__(self) -> tuple[Any, ...]:
        return EnergyProbe, (self.model,)

    def _modes(self) -> tuple[list[Array], list[tuple[str, list[float]]]]:
        return [], []
