"""Gradient ascent on the log-likelihood, for any family of energies.

The gradient is the mean of ∂E/∂θ under the model, less its mean over the data. The methods differ
only in how they estimate the first.
"""

import math
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from .._base.checks import Array, Reals, choice, real_number, require_memory, whole_number
from .._base.progress import progress_bar
from .._base.threads import limit_threads
from ..langevin import Energy, simulate

SAMPLED = ("mcmc", "cd", "pcd")
#: The time for which "mcmc" integrates, in units of `k`.
LONG = 20
_NATURAL_RATE = 0.3
# Parameters that jitter have a biased mean: with n points in an iteration and p parameters for each
# coordinate, a Gaussian's J comes out high by about 0.5 p/n. These keep that under 1%.
_FEWEST_POINTS = 200
_POINTS_PER_PARAMETER = 60


class Family(Protocol):
    """Energies with a flat vector of parameters θ, together with the data that they are fitted to."""

    data: Reals
    start: Reals
    temperature: float

    def mean_derivative(self, theta: Reals, states: Reals) -> Reals:
        """The mean of ∂(E/T)/∂θ."""

    def direct_gradient(self, theta: Reals, method: str) -> Reals:
        """The gradient by a method that needs no sampling."""

    def natural(self, theta: Reals, gradient: Reals) -> Reals:
        """The gradient divided by the Fisher information."""

    def reach(self, theta: Reals, step: Reals) -> float:
        """The size of a step, where one is the most that is safe."""


class Fisher:
    """The information that the data hold on θ, from each sample's ∂(E/T)/∂θ."""

    def __init__(self, derivatives: Reals, coordinates: int) -> None:
        samples, parameters = derivatives.shape
        require_memory(32 * parameters**2, f"learning {parameters:,} parameters", "fit fewer")
        covariance = np.atleast_2d(np.cov(derivatives, rowvar=False))
        # Few samples understate the information in some directions, and steps there would be wild.
        ridge = (1e-6 + parameters / samples) * np.diag(covariance) + 1e-12
        self.matrix, self.coordinates = covariance + np.diag(ridge), coordinates
        self.inverse = np.linalg.inv(self.matrix)

    def natural(self, gradient: Reals) -> Reals:
        return np.asarray(self.inverse @ gradient)

    def reach(self, step: Reals) -> float:
        return 2 * math.sqrt(step @ self.matrix @ step / self.coordinates)


class Machine(DensityMixin, BaseEstimator):
    """The learner that all machines share."""

    methods: ClassVar[tuple[str, ...]] = SAMPLED

    method: str
    k: float
    gamma: float
    dt: float
    learning_rate: float | None
    max_iter: int
    batch_size: int
    random_state: Any
    n_jobs: int
    progress: bool | None

    def _family(self, X: ArrayLike) -> Family:
        raise NotImplementedError

    def _keep(self, family: Any, theta: Reals, path: Reals) -> Mapping[str, Reals]:
        """Sets the fitted attributes, and returns the history."""
        raise NotImplementedError

    def score_samples(self, X: ArrayLike) -> Reals:
        raise NotImplementedError

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`. Higher is better."""
        return float(self.score_samples(X).mean())

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the parameters from states of shape ``(n, *shape)``."""
        with limit_threads(self.n_jobs):
            self._fit(X)
        if not self.converged_:
            longer = "max_iter or k" if self.method in SAMPLED else "max_iter"
            natural = "" if self.learning_rate is None else ", or set learning_rate=None"
            warnings.warn(
                f"{type(self).__name__} has not converged in {self.n_iter_} iterations; "
                f"raise {longer}{natural}",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _fit(self, X: ArrayLike) -> None:
        choice("method", self.method, self.methods)
        natural = self.learning_rate is None
        rate = _NATURAL_RATE if natural else real_number("learning_rate", self.learning_rate, positive=True)
        iterations, family = whole_number("max_iter", self.max_iter), self._family(X)
        require_memory(24 * iterations * family.start.size, "the history", "lower max_iter")
        rng, path = self._generator(), [family.start]
        particles, reaches = None, []
        with progress_bar(f"Fitting {type(self).__name__}", iterations, self.progress) as report:
            for iteration in range(iterations):
                theta = path[-1]
                if self.method in SAMPLED:
                    gradient, particles = self._sampled_gradient(family, theta, particles, rng)
                else:
                    gradient = family.direct_gradient(theta, self.method)
                step = rate * (family.natural(theta, gradient) if natural else gradient)
                reaches.append(family.reach(theta, step))
                path.append(theta + step / max(1.0, reaches[-1]))
                report(iteration + 1)
        theta, self.converged_ = _settled(np.array(path), np.array(reaches), noisy=self.method in SAMPLED)
        self.n_iter_, self.n_features_in_ = iterations, family.data[0].size
        self.history_ = dict(self._keep(family, theta, np.array(path)))

    def _generator(self, random_state: Any = None) -> np.random.Generator:
        state = check_random_state(self.random_state if random_state is None else random_state)
        return np.random.default_rng(state.randint(2**31))

    def _sampled_gradient(
        self, family: Family, theta: Reals, particles: Reals | None, rng: np.random.Generator
    ) -> tuple[Reals, Reals]:
        # Both replicas of a pair start at data points: any other start would move the fixed point.
        batch = family.data[self._rows(family, rng)]
        start = rng.permutation(particles) if self.method == "pcd" and particles is not None else batch
        time = real_number("k", self.k, positive=True) * (LONG if self.method == "mcmc" else 1)
        particles = self._moved(family, theta, start, time, rng)
        return family.mean_derivative(theta, particles) - family.mean_derivative(theta, batch), particles

    def _moved(
        self, family: Any, theta: Reals, states: Reals, time: float, rng: np.random.Generator
    ) -> Reals:
        """The states after so much of the machine's dynamics."""
        return self._evolve(family.energy(theta), family.temperature, states, time, rng)

    def _rows(self, family: Family, rng: np.random.Generator) -> Array:
        """An even number of rows: one batch, or as many as it takes for their noise to leave no bias."""
        available = len(family.data)
        size = min(whole_number("batch_size", self.batch_size), available)
        needed = max(_FEWEST_POINTS, _POINTS_PER_PARAMETER * family.start.size / family.data[0].size)
        count = size * math.ceil(needed / size)
        # No point is used again before all have been.
        passes, rest = divmod(count - count % 2, available)
        whole = [rng.permutation(available) for _ in range(passes)]
        return np.concatenate([*whole, rng.choice(available, rest, replace=False)])

    def _evolve(
        self, energy: Energy, temperature: float, states: Reals, time: float, rng: np.random.Generator
    ) -> Reals:
        """An even number of states after so much Langevin dynamics."""
        steps = math.ceil(time / real_number("dt", self.dt, positive=True) - 1e-9)
        force = "duplicate" if real_number("gamma", self.gamma) else None
        start = states.reshape(-1, 2 if force else 1, *energy.shape)
        seed = int(rng.integers(2**63))
        run = simulate(
            energy,
            temperature,
            force,
            self.gamma,
            time / steps,
            steps,
            len(start),
            start,
            steps,
            seed,
            n_jobs=self.n_jobs,
            progress=False,
        )
        return run.final.reshape(states.shape)


def _settled(path: Reals, reaches: Reals, noisy: bool) -> tuple[Reals, bool]:
    """The answer, and whether it has converged. A path that only jitters at its end is averaged there."""
    if not noisy:
        return path[-1], bool(reaches[-1] < 1e-4)
    for length in (len(path) // 2, len(path) // 4, len(path) // 8):
        if length >= 10 and np.median(reaches[-length:]) < 1:
            steps = np.diff(path[-length:], axis=0)
            wandered = (steps**2).sum()
            # A path that still drifts gets further than a random walk; one that overshoots swings
            # back and forth.
            if (steps.sum(axis=0) ** 2).sum() <= wandered / 4 and (
                steps[1:] * steps[:-1]
            ).sum() > -0.6 * wandered:
                return path[-length:].mean(axis=0), True
    return path[-1], False
