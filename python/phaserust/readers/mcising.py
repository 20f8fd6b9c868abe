"""The model that a file of the mcising package states."""

import json
from typing import Any

import numpy as np

from .._base.checks import choice
from ..models import Ising, Model, shell_couplings
from ..models.lattice import LATTICES, Lattice
from .sources import Source

# mcising shifts every other row of these lattices, which makes another torus than our sheared one.
# So they are read as graphs. For each shell: (rows, columns from an even row, from an odd row, sublattices).
_SHIFTED_ROWS = {
    "triangular": [
        [(0, 1, 1, 0, 0), (1, -1, 0, 0, 0), (1, 0, 1, 0, 0)],
        [(2, 0, 0, 0, 0), (1, -2, -1, 0, 0), (1, 1, 2, 0, 0)],
        [(0, 2, 2, 0, 0), (2, -1, -1, 0, 0), (2, 1, 1, 0, 0)],
    ],
    "honeycomb": [
        [(0, 0, 0, 0, 1), (1, 0, -1, 0, 1), (-1, 0, -1, 0, 1)],
        [(*step, side, side) for step in ((2, 0, 0), (1, 0, -1), (1, 1, 0)) for side in (0, 1)],
        [(2, 0, 0, 0, 1), (-2, 0, 0, 0, 1), (0, -1, -1, 0, 1)],
    ],
}


def stated_model(source: Source) -> Model | None:
    if ("metadata", "config_json") not in source.arrays:
        return None
    # A checkpoint keeps the state to go on from, which is no sample.
    source.arrays.pop(("sim_state", "spins"), None)
    stated = json.loads(source.arrays["metadata", "config_json"].item())["lattice"]
    kind, side = stated.get("lattice_type", "square"), stated["size"]
    couplings = np.trim_zeros([stated.get(name, 0.0) for name in ("j1", "j2", "j3")], "b") or [0.0]
    choice("its lattice", kind, LATTICES)
    if kind not in _SHIFTED_ROWS:
        lattice = Lattice([side] * LATTICES[kind][1], shells=len(couplings))
        bonds: Any = shell_couplings(lattice, *couplings)
    else:
        sites = np.arange(side**2 * (1 + (kind == "honeycomb"))).reshape(side, side, -1)
        row, column = np.indices((side, side))
        edges, bonds = [], []
        for coupling, shell in zip(couplings, _SHIFTED_ROWS[kind], strict=False):
            for down, even, odd, first, second in shell:
                ends = sites[(row + down) % side, (column + np.where(row % 2, odd, even)) % side, second]
                edges.append(np.c_[sites[..., first].ravel(), ends.ravel()])
                bonds += [coupling] * side**2
        lattice = Lattice.from_edges(np.concatenate(edges))
    return Ising(lattice, bonds if len(couplings) > 1 else couplings[0], stated.get("h", 0.0))
