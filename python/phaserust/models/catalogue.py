"""Ready-made Hamiltonians, and every model by name."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.checks import real_number
from .base import Model
from .hamiltonian import Hamiltonian
from .lattice import Lattice
from .pairs import XY, Clock, Heisenberg, Ising, Potts

_Size = Lattice | int | Sequence[int]


class _ReadyMade(Hamiltonian):
    """A Hamiltonian that is known by a few parameters."""

    _parameters: dict[str, float]

    def _keep(self, **parameters: float) -> list[float]:
        self.__dict__["_parameters"] = {name: real_number(name, value) for name, value in parameters.items()}
        self.__dict__.update(self._parameters)
        return list(self._parameters.values())

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._parameters)

    __repr__, __str__, _parameter_text = Model.__repr__, Model.__str__, Model._parameter_text

    def _require_multiple(self, period: int, pattern: str) -> None:
        for side in self.lattice.cells:
            if self.lattice.periodic and side % period:
                below = side - side % period
                fitting = f"{below} or {below + period}" if below else period
                raise ValueError(
                    f"size {side} frustrates the {pattern} of the {type(self).__name__} model; "
                    f"use a multiple of {period}, such as {fitting}"
                )

    def _require_axes(self, lattice: _Size, kinds: tuple[str, ...], axes: range) -> Lattice:
        lattice = lattice if isinstance(lattice, Lattice) else Lattice(lattice, kinds[0])
        if lattice.kind not in kinds or len(lattice.cells) not in axes:
            raise ValueError(
                f"the {type(self).__name__} model needs a {kinds[0]} lattice with "
                f"{' or '.join(map(str, axes))} axes, not the {lattice}"
            )
        return lattice


class BlumeCapel(_ReadyMade):
    """H = −J Σ sᵢsⱼ + D Σ sᵢ² − h Σ sᵢ, with spins −1, 0 and 1, on any regular lattice.

    Examples
    --------
    >>> float(BlumeCapel(8, D=0.5).observable("energy", np.ones((8, 8))))
    -1.5
    """

    name = "blume_capel"

    def __init__(self, lattice: _Size, D: float = 0.0, J: float = 1.0, h: float = 0.0) -> None:
        D, J, h = self._keep(D=D, J=J, h=h)
        plain = Ising(lattice).geometry
        if plain.lattice.kind == "graph":
            raise ValueError("the BlumeCapel model needs a regular lattice, not a graph")
        sites = [(*[0] * len(plain.cells), site) for site in range(plain.per_cell)]
        terms = dict.fromkeys(plain.lattice.bonds, J) | {(site, site): -D for site in sites}
        terms |= {(site,): h for site in sites if h}
        super().__init__(
            plain.lattice, {plain.offsets_of(product): J for product, J in terms.items()}, (-1, 0, 1)
        )
        if J < 0 and self.lattice.kind == "hypercubic":
            self._require_multiple(2, "staggered ground state")


class BaxterWu(_ReadyMade):
    """H = −J Σ sᵢsⱼsₖ over all triangles of the triangular lattice. Periodic sides are multiples of three."""

    name, period = "baxter_wu", 3

    def __init__(self, size: _Size, J: float = 1.0) -> None:
        (J,) = self._keep(J=J)
        given = self._require_axes(size, ("triangular", "hypercubic"), range(2, 3))
        lattice = Lattice(given.cells, "triangular", given.boundary)
        super().__init__(lattice, {((0, 0), (0, 1), (1, 1)): J, ((0, 0), (1, 0), (1, 1)): J})
        self._require_multiple(self.period, "three sublattices")


class GaugeIsing(_ReadyMade):
    """Wegner's Z₂ gauge theory, H = −J Σ Π s over the four links of each plaquette, on two to four axes.

    Channel a of a site is the link that leaves it along axis a. The observable ``"plaquette"`` is the
    mean product, and the energy is per link.
    """

    name = "gauge"

    def __init__(self, lattice: _Size, J: float = 1.0) -> None:
        (J,) = self._keep(J=J)
        lattice = self._require_axes(lattice, ("hypercubic",), range(2, 5))
        axes = len(lattice.cells)
        origin, steps = [0] * axes, np.eye(axes, dtype=int).tolist()
        plaquettes = [
            ((*origin, a), (*origin, b), (*steps[a], b), (*steps[b], a))
            for b in range(axes)
            for a in range(b)
        ]
        super().__init__(lattice, dict.fromkeys(plaquettes, J), channels=axes)


class J1J2(_ReadyMade):
    """H = −J₁ Σ sᵢsⱼ − J₂ Σ sᵢsₖ, over the nearest and the diagonal bonds of the square lattice.

    Below J₂ = −|J₁|/2 its ground states are stripes, which need even sides.
    """

    name = "j1j2"

    def __init__(self, size: _Size, J2: float = -0.5, J1: float = 1.0) -> None:
        J2, J1 = self._keep(J2=J2, J1=J1)
        terms = {((0, 0), (0, 1)): J1, ((0, 0), (1, 0)): J1, ((0, 0), (1, 1)): J2, ((0, 0), (1, -1)): J2}
        super().__init__(self._require_axes(size, ("hypercubic",), range(2, 3)), terms)
        if -abs(J1) / 2 > J2:
            self._require_multiple(2, "stripes")
        elif J1 < 0:
            self._require_multiple(2, "staggered ground state")


#: The models that a name and a few numbers describe.
MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (Ising, XY, Potts, Clock, Heisenberg, BlumeCapel, BaxterWu, GaugeIsing, J1J2)
}


def model_class(name: str) -> type[Model] | None:
    """The model with this name or class name, in any letter case and with any hyphens."""
    spellings = {spelling: model for model in MODELS.values() for spelling in (model.name, model.__name__)}
    plain = {_letters(spelling): model for spelling, model in spellings.items()}
    return plain.get(_letters(name))


def _letters(name: str) -> str:
    return name.lower().translate(str.maketrans("", "", "-_– "))


def named_model(name: str, lattice: Lattice, **parameters: Any) -> Model:
    kind: Any = model_class(name)
    if kind is None:
        raise ValueError(f"model must be one of {', '.join(map(repr, MODELS))}, not {name!r}")
    allowed = list(inspect.signature(kind).parameters)[1:]
    if "J" in parameters and "J1" in allowed:
        parameters["J1"] = parameters.pop("J")
    if unknown := [key for key in parameters if key not in allowed]:
        raise ValueError(f"the {kind.__name__} model takes {' and '.join(allowed)}, not {unknown[0]}")
    if "q" in allowed and "q" not in parameters:
        raise ValueError(f"the {kind.__name__} model needs q, its number of states")
    model: Model = kind(lattice, **parameters)
    return model
