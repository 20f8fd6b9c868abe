"""Energies of continuous coordinates."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Reals, finite_array, numeric_array, read_only, whole_number
from ..models import XY

# Beyond this, a fourth power overflows in single precision, perhaps in code that NumPy does not watch.
_FAR = 1e9


class Energy(ABC):
    """An energy and its gradient, for a batch of states at a time.

    Attributes
    ----------
    shape : tuple of int
        Of one state.
    """

    shape: tuple[int, ...] = ()

    @abstractmethod
    def potential(self, strict: bool = True) -> _core.Potential:
        """The core's view. Unless it is `strict`, an undefined energy counts as an infinite one."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def observables(self) -> tuple[str, ...]:
        """The names that a run can record. "x" is the first coordinate."""
        return ("x", "energy")

    def observe(self, name: str, positions: Reals, energies: Reals) -> Reals:
        return energies if name == "energy" else positions.reshape(*energies.shape, -1)[..., 0]

    def random_states(self, leading: tuple[int, ...], rng: np.random.Generator) -> Reals:
        return rng.normal(size=leading + self.shape)

    def check(self, states: Reals) -> None:  # noqa: B027
        """Raises if the energy cannot be trusted near these states."""

    def evaluate(self, states: ArrayLike, strict: bool = True) -> tuple[Reals, Reals]:
        """The energy and the gradient of each of ``(..., *shape)`` states."""
        positions = finite_array("states", states)
        leading = positions.shape[: positions.ndim - len(self.shape)]
        if positions.shape != leading + self.shape or positions.size == 0:
            raise ValueError(f"states must have the shape (..., *{self.shape}), not {positions.shape}")
        energies, gradients = np.empty(leading), np.empty_like(positions)
        self.potential(strict).evaluate(positions.reshape(-1), energies.reshape(-1), gradients.reshape(-1))
        return energies, gradients


class DoubleWell(Energy):
    """E = x⁴/4 − x²/2, of one number x."""

    def potential(self, strict: bool = True) -> _core.Potential:
        return _core.Potential.double_well()

    def __repr__(self) -> str:
        return "DoubleWell()"


class Gaussian(Energy):
    """E = xᵀJx/2 + hᵀx.

    Parameters
    ----------
    J : float or array of shape (d, d)
        Symmetric and positive definite. A number, or d of them, fill the diagonal.
    h : float or array of shape (d,)
        If both are numbers, so is a state.

    Examples
    --------
    >>> Gaussian(np.eye(2), [1.0, 0.0]).evaluate([[2.0, 2.0]])
    (array([6.]), array([[3., 2.]]))
    """

    def __init__(self, J: ArrayLike = 1.0, h: ArrayLike = 0.0) -> None:
        matrix, field = finite_array("J", J), finite_array("h", h)
        self.shape = matrix.shape[:1] or field.shape[:1]
        if (
            self.size == 0
            or matrix.shape not in ((), self.shape, self.shape * 2)
            or field.shape not in ((), self.shape)
        ):
            raise ValueError(
                "J must be a square matrix and h have one entry for each row, "
                f"not shapes {matrix.shape} and {field.shape}"
            )
        matrix = matrix if matrix.ndim == 2 else matrix * np.eye(self.size)
        if np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
            raise ValueError("J must be symmetric; the energy depends only on (J + J.T) / 2, so pass that")
        self.J, self.h = read_only((matrix + matrix.T) / 2), read_only(field * np.ones(self.size))
        spectrum = np.linalg.eigvalsh(self.J)
        if spectrum[0] <= 1e-15 * self.size * spectrum[-1]:
            raise ValueError(
                "J must be positive definite, or there is no Gibbs distribution, "
                f"but it has the eigenvalue {spectrum[0]:.3g}"
            )

    def potential(self, strict: bool = True) -> _core.Potential:
        return _core.Potential.gaussian(self.J.reshape(-1), self.h)

    def __repr__(self) -> str:
        return f"<Gaussian of {self.size} coordinate(s)>"


class Rotors(Energy):
    """The XY model, with its angles as the coordinates."""

    def __init__(self, model: XY) -> None:
        self.model, self.shape = model, model.shape

    def potential(self, strict: bool = True) -> _core.Potential:
        return _core.Potential.rotors(self.model.native)

    @property
    def observables(self) -> tuple[str, ...]:
        return self.model.observables

    def observe(self, name: str, positions: Reals, energies: Reals) -> Reals:
        return (
            energies / self.size
            if name == "energy"
            else self.model.observable(name, positions.astype(np.float32))
        )

    def random_states(self, leading: tuple[int, ...], rng: np.random.Generator) -> Reals:
        return rng.uniform(0, 2 * np.pi, leading + self.shape)

    def check(self, states: Reals) -> None:
        if (np.abs(states) == 1).all() and np.ptp(states.reshape(-1, self.size), axis=1).any():
            raise ValueError("start holds only ±1, as Ising spins do; np.arccos turns them into angles")

    def __repr__(self) -> str:
        return repr(self.model)


class Custom(Energy):
    """Your own energy. Its functions are called once for all runs, on the calling thread.

    Parameters
    ----------
    energy : callable
        From states of shape ``(n, *shape)`` to ``(n,)`` energies. An infinite energy is a wall: a move
        that ends there is rejected.
    gradient : callable
        From the same to ``(n, *shape)``. It is checked against the energy at the start of a run.
    shape : int or tuple of int
        Of one state.

    Examples
    --------
    >>> quartic = Custom(lambda x: (x**4).sum(axis=1), lambda x: 4 * x**3, shape=3)
    >>> quartic.evaluate([[1.0, 0.0, -1.0]])[0]
    array([2.])
    """

    def __init__(
        self,
        energy: Callable[[Reals], ArrayLike],
        gradient: Callable[[Reals], ArrayLike],
        shape: int | Sequence[int] = (),
    ) -> None:
        if not (callable(energy) and callable(gradient)):
            raise TypeError("energy and gradient must be functions of a batch of states")
        self.energy, self.gradient = energy, gradient
        self.shape = tuple(whole_number("each side of shape", side) for side in np.ravel(shape).tolist())

    def potential(self, strict: bool = True) -> _core.Potential:
        return _core.Potential.callback(lambda flat: self._call(flat, strict), self.size)

    def _call(self, flat: Reals, strict: bool) -> tuple[Reals, Reals]:
        """Energies and flat gradients. Where no move may end, the energy is +∞."""
        rows, overflows = flat.reshape(-1, self.size), []
        diverged = np.zeros(len(rows), bool)
        if not np.isfinite(flat).all():
            # The user's functions never see a state that is not finite.
            diverged |= ~np.isfinite(rows).all(axis=1)
            rows = np.where(diverged[:, None], 0.0, rows)
        states = read_only(rows.reshape(-1, *self.shape))
        with np.errstate(all="ignore", over="call", call=lambda *_: overflows.append(True)):
            energies = _result("energy", self.energy, states, states.shape[:1])
            gradients = _result("gradient", self.gradient, states, states.shape)
        if diverged.any() or not (np.isfinite(energies).all() and np.isfinite(gradients).all()):
            by_row = gradients.reshape(rows.shape)
            if strict and not overflows:
                near = ~diverged & (np.abs(rows).max(axis=1) < _FAR)
                _require_defined(states[near], energies[near], by_row[near])
            energies[diverged | ~np.isfinite(energies) | ~np.isfinite(by_row).all(axis=1)] = np.inf
        return energies, gradients

    def check(self, states: Reals) -> None:
        """Compares slopes along random directions, off the start: a start is often a point of symmetry."""
        self.evaluate(states)
        rng = np.random.default_rng(0)
        chosen = states.reshape(-1, self.size)[rng.integers(states.size // self.size, size=16)]
        scale = np.maximum(np.abs(chosen), 1.0)
        points = chosen + scale * rng.normal(size=chosen.shape) * np.geomspace(1e-3, 0.3, 16)[:, None]
        directions = scale * rng.normal(size=chosen.shape)
        # No one step suits every scale and precision, so any may confirm the gradient.
        steps = np.geomspace(1e-2, 1e-9, 8)[:, None]
        moved = points + np.vstack([[0], steps, -steps])[..., None] * directions
        energies, gradients = self._call(moved.reshape(-1), strict=False)
        with np.errstate(all="ignore"):
            ahead, behind = energies.reshape(-1, len(points))[1:].reshape(2, len(steps), -1)
            terms = gradients.reshape(moved.shape)[0] * directions
            slopes, stated = (ahead - behind) / (2 * steps), terms.sum(axis=1)
            allowed = 2e-3 * np.abs(terms).sum(axis=1) / np.sqrt(self.size) + 1e-12 * np.abs(ahead[0])
            wrong = np.isfinite(slopes).any(axis=0) & ~(np.abs(slopes - stated) <= allowed).any(axis=0)
        if wrong.sum() > 2:
            point = int(np.flatnonzero(wrong)[-1])
            raise ValueError(
                f"gradient does not match energy: along one direction near x = {points[point]}, "
                "it gives the slope "
                f"{stated[point]:.6g}, but the energy has {slopes[3, point]:.6g}"
            )

    def __repr__(self) -> str:
        return f"<Custom energy of shape {self.shape}>"


def _result(
    name: str, function: Callable[[Reals], ArrayLike], states: Reals, shape: tuple[int, ...]
) -> Reals:
    values = numeric_array(f"the result of {name}", function(states))
    if values.shape[:1] != shape[:1] or values.size != math.prod(shape):
        raise ValueError(
            f"{name} must return the shape {shape} for states of shape {states.shape}, not {values.shape}"
        )
    return np.array(values, np.float64, order="C").reshape(-1)


def _require_defined(states: Reals, energies: Reals, gradients: Reals) -> None:
    """NaN at an ordinary state is a mistake in the function, and to reject it would hide that."""
    undefined = np.isnan(energies) | np.isneginf(energies)
    if undefined.any():
        raise ValueError(
            f"energy must be finite, or np.inf where x is forbidden, but is {energies[undefined][0]} "
            f"at x = {states[undefined][0]}"
        )
    undefined = np.isfinite(energies) & np.isnan(gradients).any(axis=1)
    if undefined.any():
        raise ValueError(
            f"gradient must be finite where the energy is, but is nan at x = {states[undefined][0]}"
        )


def as_energy(energy: object) -> Energy:
    if isinstance(energy, XY):
        return Rotors(energy)
    if not isinstance(energy, Energy):
        raise TypeError(
            f"energy must be DoubleWell(), Gaussian(J, h), Custom(...) or an XY model, not {energy!r}"
        )
    return energy
