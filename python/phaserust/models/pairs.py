"""The built-in models. Each bond counts once, and Boltzmann's constant is one."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, choice, real_number, whole_number
from .base import Model
from .lattice import Lattice
from .vortices import are_wrapped, windings, wrap_angles

_CONTINUOUS_UPDATES = ("wolff", "metropolis", "overrelaxation")


def _unit_vectors(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


class Ising(Model):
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

    name, dtype, allowed = "ising", np.int8, "Ising spins, +1 or -1"
    q = 2

    def __init__(self, lattice: Lattice | int | Sequence[int], J: ArrayLike = 1.0, h: float = 0.0) -> None:
        super().__init__(lattice, J)
        self.__dict__["h"] = real_number("h", h)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"J": self.J, "h": self.h}

    def aligned(self, signs: Array) -> Array:
        return signs

    def convert(self, spins: Array) -> tuple[Array, Array]:
        return spins, np.abs(spins) != 1

    def vectors(self, configurations: Array) -> Array:
        return configurations[..., None]


class XY(Model):
    """H = -Σ J cos(φᵢ - φⱼ), with float32 angles in [0, 2π). `lattice` and `J` are as for `Ising`."""

    name, dtype, allowed = "xy", np.float32, "finite angles in radians"
    default_updates = _CONTINUOUS_UPDATES
    planar = True

    def aligned(self, signs: Array) -> Array:
        return np.where(signs > 0, 0, np.pi).astype(np.float32)

    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        if are_wrapped(spins):
            return spins, None
        angles = wrap_angles(spins)
        return angles, np.isnan(angles)

    def angles(self, spins: Array) -> Array:
        return spins

    def vectors(self, configurations: Array) -> Array:
        return _unit_vectors(configurations)


class Heisenberg(Model):
    """H = -Σ J sᵢ·sⱼ, with float32 unit vectors along a last axis of 3.

    `lattice` and `J` are as for `Ising`.
    """

    name, dtype, allowed = "heisenberg", np.float32, "unit vectors"
    default_updates = _CONTINUOUS_UPDATES
    spin_shape = (3,)

    def aligned(self, signs: Array) -> Array:
        return signs[..., None] * np.array([1, 0, 0], np.float32)

    def convert(self, spins: Array) -> tuple[Array, Array | None]:
        single = spins.astype(np.float32, copy=False)
        lengths = np.sqrt(np.einsum("...c,...c->...", single, single))
        exact = np.abs(lengths - 1) < 1e-5
        if exact.all():
            return single, None
        # Text files hold few decimals, so lengths near one are mended.
        return single / np.where(exact, 1, lengths)[..., None], ~(np.abs(lengths - 1) < 0.02)

    def vectors(self, configurations: Array) -> Array:
        return configurations


class _QStates(Model):
    dtype, allowed = np.uint8, "whole numbers from 0 to {last}"

    def __init__(self, lattice: Lattice | int | Sequence[int], q: int, J: ArrayLike = 1.0) -> None:
        super().__init__(lattice, J)
        self.__dict__["q"] = whole_number("q", q, least=2, most=256)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"q": self.q, "J": self.J}

    def convert(self, spins: Array) -> tuple[Array, Array]:
        states = spins.astype(np.uint8, copy=False)
        return states, (states != spins) | (states > self.q - 1)


class Potts(_QStates):
    """H = -Σ J δ(sᵢ, sⱼ), with uint8 states from 0 to q - 1. `lattice` and `J` are as for `Ising`.

    With ρₐ the fraction of sites in state a, the magnetisation is m² = (q Σ ρₐ² - 1)/(q - 1).
    """

    name = "potts"
    # Metropolis proposes blindly among the q states, and decorrelates several times more slowly.
    default_updates = ("wolff", "suwa_todo")

    def aligned(self, signs: Array) -> Array:
        return (signs < 0).astype(np.uint8)

    def vectors(self, configurations: Array) -> Array:
        corners = (np.eye(self.q) - 1 / self.q) * self.signed_scale
        return np.asarray(corners.astype(np.float32)[configurations])

    @property
    def is_hard_to_mix(self) -> bool:
        most_continuous = (
            {1: self.q, 2: 4}.get(len(self.lattice.cells), 2) if self.lattice.kind != "graph" else 2
        )
        return self.q > most_continuous or super().is_hard_to_mix

    @property
    def hot_temperature(self) -> float:
        return super().hot_temperature * self.q / (1 + float(np.log(self.q)) * 1.5)

    @property
    def signed_scale(self) -> float:
        return float(np.sqrt(self.q / (self.q - 1)))

    @property
    def random_pair(self) -> float:
        return 1 / self.q


class Clock(_QStates):
    """H = -Σ J cos(φᵢ - φⱼ) with φ = 2πs/q, and uint8 states s. `lattice` and `J` are as for `Ising`."""

    name = "clock"
    planar = True

    def aligned(self, signs: Array) -> Array | None:
        if self.q % 2 and (signs < 0).any():
            return None
        return np.where(signs > 0, 0, self.q // 2).astype(np.uint8)

    def angles(self, spins: Array) -> Array:
        return spins * np.float32(2 * np.pi / self.q)

    def vorticity(self, spins: Array) -> Array:
        # In units of the states, opposite directions differ by exactly half a turn.
        return windings(spins, self.q, self.lattice.periodic)

    def vectors(self, configurations: Array) -> Array:
        return np.asarray(_unit_vectors(self.angles(np.arange(self.q, dtype=np.uint8)))[configurations])


MODELS: dict[str, type[Model]] = {model.name: model for model in (Ising, XY, Potts, Clock, Heisenberg)}


def named_model(name: str, lattice: Lattice, **parameters: Any) -> Model:
    choice("model", name.lower(), MODELS)
    kind = MODELS[name.lower()]
    allowed = list(inspect.signature(kind).parameters)[1:]
    if unknown := [key for key in parameters if key not in allowed]:
        raise ValueError(f"the {kind.__name__} model takes {' and '.join(allowed)}, not {unknown[0]}")
    if "q" in allowed and "q" not in parameters:
        raise ValueError(f"the {kind.__name__} model needs q, its number of states")
    return kind(lattice, **parameters)
