"""Models whose spins interact in pairs, along the bonds of a lattice or graph."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Array, Reals, finite_array, read_only, real_number, whole_number
from .base import Model
from .lattice import Lattice
from .periodic import lowest_periodic
from .spins import SIGNS, Angles, Directions, Labels, SpinGroup, UnitVectors
from .symmetry import Symmetry
from .terms import Product

#: Only Metropolis changes the energy of spin waves. Three sweeps for each cluster take a third less time
#: for a sample than one does, and four gain nothing more.
_CONTINUOUS_UPDATES = {"wolff": 1, "metropolis": 3, "overrelaxation": 3}
#: Mean-field theory less the reaction of a spin on itself (Bethe) still lies above the transition.
#: That takes off the share 1/z, but never more than on the square lattice.
LEAST_MEAN_FIELD_SHARE = 0.75


class PairModel(Model):
    """A model with one coupling `J`, or one for each of ``lattice.edges``."""

    J: float | Reals
    h: float = 0.0

    def __init__(self, lattice: Lattice | int | Sequence[int], J: ArrayLike = 1.0) -> None:
        lattice = lattice if isinstance(lattice, Lattice) else Lattice(lattice)
        couplings = finite_array("J", J)
        if couplings.ndim and couplings.shape != (len(lattice.edges),):
            raise ValueError(
                f"J must be one number or one for each of the {len(lattice.edges)} bonds in lattice.edges, "
                f"not of shape {couplings.shape}"
            )
        self.__dict__.update(lattice=lattice, J=read_only(couplings) if couplings.ndim else float(couplings))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"J": self.J}

    @cached_property
    def products(self) -> dict[Product, float] | None:
        if self.lattice.kind == "graph":
            return None
        if np.ndim(self.J) == 0:
            return dict.fromkeys(self.lattice.bonds, float(self.J))
        couplings, types = np.asarray(self.J), self.lattice.bond_types
        by_type = np.zeros(len(self.lattice.bonds))
        by_type[types] = couplings
        return (
            dict(zip(self.lattice.bonds, by_type.tolist(), strict=True))
            if (by_type[types] == couplings).all()
            else None
        )

    def on(self, lattice: Lattice) -> Self:
        parameters = self.parameters
        if np.ndim(self.J) and self.products is not None:
            parameters["J"] = np.array(list(self.products.values()))[lattice.bond_types]
        return type(self)(lattice, **parameters)

    def _system(self, symmetries: tuple[list[Array], list[Array], list[int]]) -> _core.System:
        spins = (self.name, self.spins.states)
        return _core.System(spins, self.lattice.native, np.atleast_1d(self.J), self.h, [], symmetries)

    @property
    def _spin_symmetry(self) -> Symmetry:
        return Symmetry(SpinGroup() if self.h else self.spins.group)

    def aligned(self, signs: Array) -> Array | None:
        """Spins that point one way where `signs` is +1 and the opposite way elsewhere, if they can."""
        raise NotImplementedError

    def ordered(self) -> Array:
        return np.asarray(self.aligned(np.ones(self.lattice.shape, np.int8)))

    @cached_property
    def ground_state(self) -> Array | None:
        """A configuration that satisfies every bond and the field, or None if the model is frustrated."""
        signs = self._plain_system.satisfying_signs()
        return None if signs is None else self.aligned(signs.reshape(self.lattice.shape))

    @property
    def is_frustrated(self) -> bool:
        return self.ground_state is None

    @property
    def has_many_valleys(self) -> bool:
        # A field frustrates an antiferromagnet, but leaves it only the valleys that a symmetry exchanges.
        return self.is_frustrated and not (np.ndim(self.J) == 0 and self.is_antiferromagnet)

    @property
    def cold_start(self) -> Array:
        return self.ordered() if self.ground_state is None else self.ground_state

    @property
    def has_field(self) -> bool:
        return self.h != 0

    @property
    def energy_scale(self) -> float:
        return max(float(np.abs(self.J).max()), abs(self.h))

    @cached_property
    def is_antiferromagnet(self) -> bool:
        return bool(np.mean(self.J) < 0) and self.lattice.sublattice is not None

    @property
    def _neighbours(self) -> float:
        return 2 * len(self.lattice.edges) / self.lattice.n_sites

    @property
    def hot_temperature(self) -> float:
        components = self.spins.vectors(self.ordered().reshape(-1, *self.spins.shape)[:1]).shape[-1]
        mean_field = float(np.mean(np.abs(self.J))) * self._neighbours / (1 if self.q == 2 else components)
        return mean_field * max(LEAST_MEAN_FIELD_SHARE, 1 - 1 / max(self._neighbours, 1))


class Ising(PairModel):
    """H = -Σ J sᵢsⱼ - h Σ sᵢ, with int8 spins ±1.

    Parameters
    ----------
    lattice : Lattice or int
        An int L means the periodic L×L square lattice.
    J : float or array
        One coupling, or one for each of ``lattice.edges``.
    h : float

    Examples
    --------
    >>> Ising(4, h=1.0).observable("energy", np.ones((1, 4, 4)))
    array([-3.])
    """

    name, spins = "ising", SIGNS

    def __init__(self, lattice: Lattice | int | Sequence[int], J: ArrayLike = 1.0, h: float = 0.0) -> None:
        super().__init__(lattice, J)
        self.__dict__["h"] = real_number("h", h)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"J": self.J, "h": self.h}

    def aligned(self, signs: Array) -> Array:
        return signs

    @cached_property
    def cold_start(self) -> Array:
        if self.ground_state is not None or self.products is None:
            return super().cold_start
        origin = [0] * len(self.lattice.cells)
        fields: dict[Product, float] = {((*origin, site),): self.h for site in range(self.geometry.per_cell)}
        return lowest_periodic({**self.products, **fields}, self.geometry)[0]


class XY(PairModel):
    """H = -Σ J cos(φᵢ - φⱼ), with float32 angles in [0, 2π). `lattice` and `J` are as for `Ising`."""

    name, spins, default_updates = "xy", Angles(), _CONTINUOUS_UPDATES

    def aligned(self, signs: Array) -> Array:
        return np.where(signs > 0, 0, np.pi).astype(np.float32)


class Heisenberg(PairModel):
    """H = -Σ J sᵢ·sⱼ, with float32 unit vectors along a last axis of 3.

    `lattice` and `J` are as for `Ising`.
    """

    name, spins, default_updates = "heisenberg", UnitVectors(), _CONTINUOUS_UPDATES

    def aligned(self, signs: Array) -> Array:
        return signs[..., None] * np.array([1, 0, 0], np.float32)


class _QStates(PairModel):
    _kind: type[Labels | Directions]

    def __init__(self, lattice: Lattice | int | Sequence[int], q: int, J: ArrayLike = 1.0) -> None:
        super().__init__(lattice, J)
        self.__dict__["spins"] = self._kind(whole_number("q", q, least=2, most=256))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"q": self.q, "J": self.J}


class Potts(_QStates):
    """H = -Σ J δ(sᵢ, sⱼ), with uint8 states from 0 to q - 1. `lattice` and `J` are as for `Ising`.

    With ρₐ the fraction of sites in state a, the magnetisation is m² = (q Σ ρₐ² - 1)/(q - 1).
    """

    name, _kind = "potts", Labels

    def aligned(self, signs: Array) -> Array:
        return (signs < 0).astype(np.uint8)

    @property
    def is_hard_to_mix(self) -> bool:
        # The transition is of first order beyond four states in a plane, and beyond two elsewhere.
        axes = 3 if self.lattice.kind == "graph" else len(self.lattice.cells)
        return self.q > {1: self.q, 2: 4}.get(axes, 2) or self.is_frustrated

    @property
    def hot_temperature(self) -> float:
        # The mean-field transition (Wu, 1982).
        share = 1 / 2 if self.q == 2 else (self.q - 2) / (2 * (self.q - 1) * np.log(self.q - 1))
        return float(np.mean(np.abs(self.J)) * self._neighbours * share)

    @property
    def signed_scale(self) -> float:
        return float(np.sqrt(self.q / (self.q - 1)))

    @property
    def random_pair(self) -> float:
        return 1 / self.q


class Clock(_QStates):
    """H = -Σ J cos(φᵢ - φⱼ) with φ = 2πs/q, and uint8 states s. `lattice` and `J` are as for `Ising`."""

    name, _kind = "clock", Directions

    def aligned(self, signs: Array) -> Array | None:
        if self.q % 2 and (signs < 0).any():
            return None
        return np.where(signs > 0, 0, self.q // 2).astype(np.uint8)

    @property
    def is_hard_to_mix(self) -> bool:
        # Three directions are the three-state Potts model, whose transition is of first order in space.
        return (
            self.q == 3 and (len(self.lattice.cells) > 2 or self.lattice.kind == "graph")
        ) or self.is_frustrated

    @property
    def hot_temperature(self) -> float:
        return (
            1.5 * Potts(self.lattice, 3, self.J).hot_temperature if self.q == 3 else super().hot_temperature
        )
