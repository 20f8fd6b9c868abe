"""Which samples a search looks at, and how they are split to confirm what it finds."""

from typing import NamedTuple

import numpy as np

from .._base.checks import Array
from ..data.snapshots import Snapshots
from .correlators import component_count

#: With fewer independent groups, no score can reach the significance that a search over many terms needs.
FEWEST_GROUPS = 16


class Selection(NamedTuple):
    rows: Array
    #: For each row, a number from zero that is equal for samples that are not independent.
    groups: Array
    #: For each row, whether it is in the half of the chains that only confirms.
    confirms: Array

    def half(self, confirming: bool) -> Array:
        return np.flatnonzero(self.confirms == confirming)


def select(data: Snapshots, most_spins: int, fewest: int, seed: int) -> Selection:
    """About so many spins, but at least `fewest` samples, spread evenly over the data."""
    count, rng = (
        max(fewest, most_spins // (data.geometry.n_sites * component_count(data.space))),
        np.random.default_rng(seed),
    )
    rows = np.arange(len(data)) if count >= len(data) else np.sort(rng.permutation(len(data))[:count])
    _, first, groups = np.unique(data.groups[rows], return_index=True, return_inverse=True)
    # Groups are dealt in turn, point by point, so that both halves cover the whole scan.
    order = np.lexsort((rng.random(len(first)), data.point[rows[first]]))
    return Selection(rows, groups, (np.argsort(order) % 2 == 1)[groups])
