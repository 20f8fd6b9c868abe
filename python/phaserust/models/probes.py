"""Tells the core what to measure on a model, and names the columns that come back."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, as_bytes, thread_count

if TYPE_CHECKING:
    from .base import Model

_MOST_DISTANCES = 65
_MOST_SLABS = 4096


def _sites(indices: Array) -> Array:
    return np.ascontiguousarray(indices, dtype=np.uint32)


class Probe:
    """The energy and the magnetisation and, on request, the terms of the helicity modulus.

    With `pairs_per_site` it adds the vortex density, the longest wave, and the correlation function,
    taken over about that many pairs for each site.
    """

    def __init__(
        self, model: "Model", staggered: bool, helicity: bool = False, pairs_per_site: int = 0
    ) -> None:
        self.model, self.staggered, self.helicity = model, staggered, helicity
        self.pairs_per_site = pairs_per_site
        lattice = model.lattice
        full = pairs_per_site > 0 and lattice.kind != "graph"
        self.has_waves = full and lattice.periodic and lattice.cells[-1] <= _MOST_SLABS
        self.has_vortices = full and "vortex_density" in model.observables
        # Equal sides give equal stiffness in all directions, and their mean has a smaller error.
        isotropic = lattice.kind == "hypercubic" and len(set(lattice.cells)) == 1 and np.ndim(model.J) == 0
        self.n_twists = (len(lattice.cells) if isotropic else 1) * (
            helicity and model.planar and lattice.periodic
        )
        farthest = (lattice.cells[-1] - (not lattice.periodic)) // 2
        spread = np.geomspace(1, max(1, farthest), _MOST_DISTANCES - 1).round().astype(int)
        every = np.arange(farthest + 1) if farthest < _MOST_DISTANCES else np.unique([0, *spread])
        #: In cells along the last axis.
        self.distances = every if full else every[:0]

        modes = ["magnetization"] + ["staggered_magnetization"] * staggered + ["cos", "sin"] * self.has_waves
        names = ["energy", "energy^2", "signed_magnetization"]
        names += [mode + power for mode in modes for power in ("", "^2", "^4")]
        names += [f"{term} {axis}" for axis in range(self.n_twists) for term in ("stiffness", "current^2")]
        names += ["vortex_density"] * self.has_vortices + [f"correlation {r}" for r in self.distances]
        self.columns = {name: column for column, name in enumerate(names)}
        # Without a field the sign of m is a symmetry, and may stay put for ever without harm.
        slow = ["energy", *modes[: 1 + staggered]] + ["signed_magnetization"] * (model.h != 0)
        #: The columns that must settle and decorrelate.
        self.watched = [self.columns[name] for name in slow]

    def __reduce__(self) -> tuple[Any, ...]:
        return Probe, (self.model, self.staggered, self.helicity, self.pairs_per_site)

    def observe(self, spins: Array) -> Reals:
        """A row of `columns` for each valid configuration."""
        threads = thread_count(-1) if spins.size > 2**18 else 1
        return self.native.observe(as_bytes(spins), threads).reshape(len(spins), len(self.columns))

    @cached_property
    def native(self) -> _core.Probe:
        groups, modes = self._modes()
        return _core.Probe(
            self.model.native, groups, modes, self._twists(), self._plaquettes(), self._correlation_pairs()
        )

    def _modes(self) -> tuple[list[Array], list[list[float]]]:
        """Groups of sites by slab and sublattice, and the weight of each in each mode."""
        lattice = self.model.lattice
        slabs = lattice.cells[-1] if self.has_waves else 1
        slab = np.arange(lattice.n_sites) // (lattice.n_sites // np.prod(lattice.cells)) % slabs
        odd = np.ravel(lattice.sublattice) < 0 if self.staggered and lattice.sublattice is not None else False
        keys = 2 * slab + odd
        order = np.argsort(keys.astype(np.int16), kind="stable")
        counts = np.bincount(keys)
        used = np.flatnonzero(counts)
        signs, phases = 1.0 - 2 * (used % 2), 2 * np.pi * (used // 2) / slabs
        modes = [np.ones(len(used))] + [signs] * self.staggered
        modes += [signs * np.cos(phases), signs * np.sin(phases)] * self.has_waves
        return np.split(_sites(order), np.cumsum(counts[used])[:-1]), [mode.tolist() for mode in modes]

    def _twists(self) -> list[tuple[Array, Reals, Reals]]:
        lattice, twists = self.model.lattice, []
        for axis in range(self.n_twists):
            # Lengths are scaled to a volume of one for each site, as the modulus is per volume.
            volume = abs(np.linalg.det(lattice.cell_vectors)) * np.prod(lattice.cells) / lattice.n_sites
            lengths = lattice.bond_vectors[:, axis] / np.sqrt(volume)
            along = np.abs(lengths) > 1e-9
            current = (self.model.J * lengths)[along]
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
        sites = np.moveaxis(np.arange(lattice.n_sites).reshape(*lattice.cells, -1), -2, 0)
        count = min(side, -(-self.pairs_per_site * side // len(self.distances)))
        origins = np.arange(count) * side // count if lattice.periodic else np.array([side // 2])
        return [_sites(np.stack([sites[origins], sites[(origins + r) % side]], -1)) for r in self.distances]
