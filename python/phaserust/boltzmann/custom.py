"""Learning the parameters of the user's own energy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.checks import Reals, finite_array, whole_number
from ..langevin import Custom
from .learner import LONG, Fisher, Machine

type _Function = Callable[[Reals, Reals], ArrayLike]
#: Training points that are kept for `sample` to start from, however small the batches are.
_FEWEST_STARTS = 1000


def _bound(machine: EnergyMachine, parameters: Reals, shape: tuple[int, ...]) -> Custom:
    return Custom(lambda x: machine.energy(x, parameters), lambda x: machine.gradient(x, parameters), shape)


class _Energies:
    temperature = 1.0

    def __init__(self, machine: EnergyMachine, X: ArrayLike) -> None:
        self.machine, self.data = machine, finite_array("X", X)
        if self.data.ndim == 0 or len(self.data) < 2:
            raise ValueError(f"X must hold at least two states, not the shape {self.data.shape}")
        parameters = finite_array("parameters", machine.parameters)
        self.start, self.parameter_shape = parameters.reshape(-1), parameters.shape
        self._latest: tuple[Reals, Fisher] | None = None

    def energy(self, theta: Reals) -> Custom:
        return _bound(self.machine, theta.reshape(self.parameter_shape), self.data.shape[1:])

    def _derivatives(self, theta: Reals, states: Reals) -> Reals:
        """``[state, parameter]``, by central differences, which cost little beside the sampling."""
        shifts = np.diag(1e-5 * np.maximum(np.abs(theta), 1e-2))
        sides: Any = [
            [
                self.machine.energy(states, (theta + side * shift).reshape(self.parameter_shape))
                for shift in shifts
            ]
            for side in (1, -1)
        ]
        ahead, behind = finite_array("energy", sides).reshape(2, len(theta), len(states))
        return np.asarray((ahead - behind).T / (2 * np.diag(shifts)))

    def mean_derivative(self, theta: Reals, states: Reals) -> Reals:
        return np.asarray(self._derivatives(theta, states).mean(axis=0))

    def direct_gradient(self, theta: Reals, method: str) -> Reals:
        raise ValueError(f"method {method!r} needs formulas that an energy of your own does not have")

    def _fisher(self, theta: Reals) -> Fisher:
        """Kept for the latest θ, since an iteration needs it for both the direction and the length of
        its step.
        """
        if self._latest is None or self._latest[0] is not theta:
            some = self.data[:: math.ceil(len(self.data) / 5000)]
            self._latest = theta, Fisher(self._derivatives(theta, some), self.data[0].size)
        return self._latest[1]

    def natural(self, theta: Reals, gradient: Reals) -> Reals:
        return self._fisher(theta).natural(gradient)

    def reach(self, theta: Reals, step: Reals) -> float:
        # The data say nothing of the far tails, where a long step could make the energy unbounded.
        return 2 * self._fisher(theta).reach(step)


class EnergyMachine(Machine):
    """Learn the parameters θ of your own P(x) ∝ exp(−E(x, θ)).

    Parameters
    ----------
    energy, gradient : callable
        From ``(n, *shape)`` states and the parameters to ``(n,)`` energies, and to their gradients in x.
    parameters : array
        The start. The energy must confine x there.
    method : {"cd", "pcd", "mcmc"}
    k, gamma, dt, learning_rate, max_iter, batch_size, random_state, progress
        As for `GaussianMachine`.

    Attributes
    ----------
    parameters_ : ndarray
    converged_ : bool
    history_ : dict
        "parameters", at the start and after each iteration.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(3.0, 1.0, size=2000)
    >>> machine = EnergyMachine(lambda x, a: (x - a) ** 2 / 2, lambda x, a: x - a, [0.0], random_state=0)
    >>> machine.fit(X).parameters_.round(1)
    array([3.])
    """

    # The user's functions run on the calling thread.
    n_jobs = 1

    def __init__(
        self,
        energy: _Function,
        gradient: _Function,
        parameters: ArrayLike,
        *,
        method: str = "cd",
        k: float = 1.0,
        gamma: float = 0.0,
        dt: float = 0.01,
        learning_rate: float | None = None,
        max_iter: int = 150,
        batch_size: int = 1000,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.energy, self.gradient, self.parameters = energy, gradient, parameters
        self.method, self.k, self.gamma, self.dt = method, k, gamma, dt
        self.learning_rate, self.max_iter, self.batch_size = learning_rate, max_iter, batch_size
        self.random_state, self.progress = random_state, progress

    def _family(self, X: ArrayLike) -> _Energies:
        return _Energies(self, X)

    def _keep(self, family: _Energies, theta: Reals, path: Reals) -> dict[str, Reals]:
        self.parameters_ = theta.reshape(family.parameter_shape)
        self.starts_ = family.data[
            :: math.ceil(len(family.data) / max(self.batch_size, _FEWEST_STARTS))
        ].copy()
        return {"parameters": path.reshape(-1, *family.parameter_shape)}

    def score_samples(self, X: ArrayLike) -> Reals:
        """Hyvärinen's score ∇²E − (∇E)²/2 of each state.

        It needs no Z, and the true energy has the highest mean.
        """
        check_is_fitted(self)
        energy, states = _bound(self, self.parameters_, self.starts_.shape[1:]), finite_array("X", X)
        scores = -(energy.evaluate(states)[1].reshape(len(states), -1) ** 2).sum(axis=1) / 2
        for index, step in enumerate(1e-4 * (self.starts_.std(axis=0).reshape(-1) + 1e-6)):
            shift = np.eye(1, energy.size, index).reshape(energy.shape) * step
            change = energy.evaluate(states + shift)[1] - energy.evaluate(states - shift)[1]
            scores += change.reshape(len(states), -1)[:, index] / (2 * step)
        return np.asarray(scores)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Reals:
        """States after Langevin dynamics from training points for the time 20 `k`, which must outlast
        the slowest mode.
        """
        check_is_fitted(self)
        rng, count = self._generator(random_state), whole_number("n_samples", n_samples)
        starts = self.starts_[rng.integers(len(self.starts_), size=count + count % 2)]
        return self._evolve(
            _bound(self, self.parameters_, starts.shape[1:]), 1.0, starts, LONG * self.k, rng
        )[:count]
