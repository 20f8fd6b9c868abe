"""Couplings that differ from bond to bond."""

import numpy as np

from .._base.checks import Reals, finite_array, real_number, resolve_seed
from .lattice import Lattice


def shell_couplings(lattice: Lattice, *couplings: float) -> Reals:
    """One J for each bond, from J₁ for nearest neighbours, J₂ for the next nearest, and J₃.

    Examples
    --------
    >>> from phaserust import Ising
    >>> lattice = Lattice((8, 8), shells=2)
    >>> model = Ising(lattice, J=shell_couplings(lattice, 1.0, -0.25))
    >>> float(model.observable("energy", np.ones((8, 8))))
    -1.5
    """
    if len(couplings) != lattice.shells:
        raise ValueError(
            f"couplings must be one for each of the lattice's {lattice.shells} shells, not {len(couplings)}; "
            f"make the lattice with shells={len(couplings)}"
        )
    return np.asarray(finite_array("couplings", couplings)[lattice.bond_shells])


def glass_couplings(lattice: Lattice, p: float = 0.5, seed: int | None = None) -> Reals:
    """The bonds of a ±J glass: each is -1 with probability `p`, and otherwise +1."""
    if not 0 <= real_number("p", p) <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p}")
    return np.where(np.random.default_rng(resolve_seed(seed)).random(len(lattice.edges)) < p, -1.0, 1.0)
