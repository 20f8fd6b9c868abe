"""Transition temperatures that are on record."""

import math

from ..models import Model

_SQUARE = 2 / math.log(1 + math.sqrt(2))
#: By model, kind of lattice and number of axes, at J = 1.
_KNOWN = {
    ("ising", "hypercubic", 2): _SQUARE,
    ("ising", "triangular", 2): 4 / math.log(3),
    ("ising", "honeycomb", 2): 2 / math.log(2 + math.sqrt(3)),
    ("ising", "kagome", 2): 4 / math.log(3 + 2 * math.sqrt(3)),
    ("ising", "hypercubic", 3): 4.5115233,
    ("xy", "hypercubic", 2): 0.893,
    ("xy", "hypercubic", 3): 2.2018441,
    ("baxter_wu", "triangular", 2): _SQUARE,
    ("gauge", "hypercubic", 3): 1 / 0.7614133,
}
#: A lattice whose sides differ by more than this factor is a strip or a film, and no piece of the bulk.
MOST_ELONGATED = 3


def known_transition(model: Model) -> float | None:
    """The exact or best published transition temperature of the infinite lattice, where it is on record.

    It is there to compare with. No estimate or verdict uses it.
    """
    lattice, couplings = model.lattice, set((model.products or {}).values())
    if len(couplings) != 1 or min(couplings) <= 0 or model.parameters.get("h") or lattice.shells > 1:
        return None
    if max(lattice.cells) > MOST_ELONGATED * min(lattice.cells):
        return None
    potts = {("potts", "hypercubic", 2): 1 / math.log(1 + math.sqrt(max(model.q, 1)))}
    known = (_KNOWN | potts).get((model.name, lattice.kind, len(lattice.cells)))
    return None if known is None else known * couplings.pop()
