"""What can be measured on snapshots without a model."""

import numpy as np

from .._base.checks import Array, Reals, row_batches
from ..models import Space
from ..models.spins import Numbers, RealValues


def plain_observables(space: Space) -> tuple[str, ...]:
    optional = {
        "mean": isinstance(space.spins, Numbers | RealValues),
        "magnetization": True,
        "staggered_magnetization": space.channels is None and space.lattice.sublattice is not None,
        "neighbour_correlation": True,
        "vortex_density": space.has_vortices,
    }
    return tuple(name for name, fits in optional.items() if fits)


def observe_plain(space: Space, name: str, spins: Array) -> Reals:
    """One value for each valid configuration."""
    if name == "vortex_density":
        return space.vortex_density(spins)
    values = np.empty(len(spins))
    for batch in row_batches(len(spins), space.n_sites * max(1, len(space.spins.states) // 2)):
        part = spins[batch]
        if name == "mean":
            values[batch] = part.reshape(len(part), -1).mean(axis=1, dtype=np.float64)
        else:
            values[batch] = _from_vectors(space, name, vectors_of(space, part))
    return values


def vectors_of(space: Space, spins: Array) -> Array:
    """``[sample, site, component]``.

    Numbers that change sign stay as they are; other states count as labels.
    """
    kind = space.spins
    signed = isinstance(kind, Numbers) and kind.is_symmetric and len(kind.states) > 2
    vectors = kind.vectors(spins) if signed else kind.inputs(spins)
    return vectors.reshape(len(spins), space.n_sites, -1).astype(np.float32, copy=False)


def _from_vectors(space: Space, name: str, vectors: Array) -> Array:
    lattice = space.lattice
    if name == "neighbour_correlation":
        if lattice.kind == "hypercubic" and lattice.periodic:
            grid = vectors.reshape(len(vectors), *lattice.shape, -1)
            moved = (
                np.roll(grid, 1, axis).reshape(vectors.shape) for axis in range(1, 1 + len(lattice.shape))
            )
            return np.asarray(
                np.mean([np.einsum("nsc,nsc->n", vectors, other) for other in moved], axis=0) / space.n_sites
            )
        by_site = vectors.reshape(len(vectors), lattice.n_sites, -1)
        first, second = (by_site.take(ends, axis=1) for ends in lattice.edges.T)
        return np.asarray(
            np.einsum("nsc,nsc->n", first, second) / (len(lattice.edges) * (space.channels or 1))
        )
    signs = np.ones(space.n_sites) if name == "magnetization" else np.ravel(lattice.sublattice)  # type: ignore[arg-type]
    return np.asarray(
        np.linalg.norm(np.einsum("nsc,s->nc", vectors, signs.astype(np.float32)), axis=1) / space.n_sites
    )
