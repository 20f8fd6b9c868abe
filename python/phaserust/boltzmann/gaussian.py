"""Learning J and h of E = xᵀJx/2 + hᵀx."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.checks import Reals, finite_array, whole_number
from ..langevin import Gaussian
from .learner import SAMPLED, Machine


class _Gaussians:
    """θ is J, row by row, and then h, in coordinates that are `centre`d and `scale`d."""

    temperature = 1.0
    centre: Reals
    scale: Reals

    def __init__(self, X: Reals, first: Gaussian | None, standardise: bool) -> None:
        self.size = size = X.shape[1]
        if (
            len(X) <= size
            or np.ptp(X, axis=0).min() == 0
            or np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(X.T)))[0] < 1e-12
        ):
            raise ValueError(
                f"X must vary in all of its {size} directions, with more samples than that, "
                "or no J fits it best"
            )
        self.centre, self.scale = (
            (X.mean(axis=0), X.std(axis=0)) if standardise else (np.zeros(size), np.ones(size))
        )
        self.data = (X - self.centre) / self.scale
        self.start = _joined(np.eye(size), np.zeros(size))
        if first is not None:
            self.start = _joined(
                first.J * np.outer(self.scale, self.scale), (first.h + first.J @ self.centre) * self.scale
            )
        self.mean, self.second = self.data.mean(axis=0), self.data.T @ self.data / len(X)

    def split(self, theta: Reals) -> tuple[Reals, Reals]:
        return theta[..., : -self.size].reshape(*theta.shape[:-1], self.size, self.size), theta[
            ..., -self.size :
        ]

    def in_given_units(self, theta: Reals) -> tuple[Reals, Reals]:
        J, h = self.split(theta)
        J = J / np.outer(self.scale, self.scale)
        return J, h / self.scale - J @ self.centre

    def energy(self, theta: Reals) -> Gaussian:
        return Gaussian(*self.split(theta))

    def mean_derivative(self, theta: Reals, states: Reals) -> Reals:
        return _joined(states.T @ states / (2 * len(states)), states.mean(axis=0))

    def direct_gradient(self, theta: Reals, method: str) -> Reals:
        J, h = self.split(theta)
        if method == "exact":
            covariance = np.linalg.inv(J)
            mean = -covariance @ h
            return _joined((covariance + np.outer(mean, mean) - self.second) / 2, mean - self.mean)
        # Given the others, xᵢ is normal with precision Jᵢᵢ, and lies rᵢ = (Jx + h)ᵢ/Jᵢᵢ from its mean.
        precision = np.diag(J)
        residual = (J @ self.mean + h) / precision
        cross = (J @ self.second + np.outer(h, self.mean)) / precision[:, None]
        squares = ((cross * J).sum(axis=1) + residual * h) / precision
        return _joined(np.diag(1 / precision + squares) / 2 - cross, -residual)

    def natural(self, theta: Reals, gradient: Reals) -> Reals:
        (J, h), (by_J, by_h) = self.split(theta), self.split(gradient)
        mean = -np.linalg.solve(J, h)
        change = J @ (2 * by_J - np.outer(mean, by_h) - np.outer(by_h, mean)) @ J
        return _joined(change, J @ by_h - change @ mean)

    def reach(self, theta: Reals, step: Reals) -> float:
        """No step halves J in any direction, so it stays positive definite."""
        (J, h), (change, shift) = self.split(theta), self.split(step)
        root = np.linalg.inv(np.linalg.cholesky(J))
        moved = root @ (shift - change @ root.T @ root @ h)
        return float(
            max(
                2 * np.abs(np.linalg.eigvalsh(root @ change @ root.T)).max(),
                np.sqrt(moved @ moved / self.size),
            )
        )

    def log_likelihood(self, theta: Reals) -> float:
        J, h = self.split(theta)
        return float(
            -(J * self.second).sum() / 2 - h @ self.mean - _log_partition(J, h) - np.log(self.scale).sum()
        )


def _joined(J: Reals, h: Reals) -> Reals:
    return np.concatenate([((J + J.T) / 2).ravel(), h])


def _log_partition(J: Reals, h: Reals) -> float:
    return float(len(h) * np.log(2 * np.pi) - np.linalg.slogdet(J)[1] + h @ np.linalg.solve(J, h)) / 2


def _rows(X: ArrayLike) -> Reals:
    rows = finite_array("X", X)
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise ValueError(f"X must have the shape (n_samples, n_features), not {rows.shape}")
    return rows.reshape(len(rows), -1)


class GaussianMachine(Machine):
    """Learn P(x) ∝ exp(−xᵀJx/2 − hᵀx) in any dimension. J stays positive definite.

    Parameters
    ----------
    method : {"cd", "pcd", "mcmc", "exact", "pseudo_likelihood"}
        How the model's average is found. "cd" is contrastive divergence: Langevin dynamics from the
        data for the time `k`. "pcd" goes on from where the last iteration ended, and "mcmc" runs
        from the data for 20 times as long. The last two methods need no sampling.
    k : float
    gamma : float
        If it is not zero, points are paired at random and driven by the duplicate force.
    dt : float
    learning_rate : float, optional
        A number gives plain gradient ascent. The default standardises each feature and follows the
        natural gradient, so it needs no tuning. Either way, a step that is too long is shortened.
    max_iter : int
    batch_size : int
        The data points in a batch of a sampled method. A noisy gradient biases the fit, so an iteration
        averages as many batches as give 200 points, and 60 for each parameter per coordinate.
    J_init, h_init : float or array, optional
        The start. By default J is the identity and h is zero, after any standardising.
    random_state : int, optional
    n_jobs, progress
        As for `phaserust.sample`.

    Attributes
    ----------
    J_ : ndarray of shape (d, d)
    h_ : ndarray of shape (d,)
        Once a sampled method only jitters, these are means over its last iterations.
    converged_ : bool
        If it is False, `fit` has warned.
    history_ : dict
        "log_likelihood", "J" and "h", at the start and after each iteration.

    Examples
    --------
    >>> X = np.random.default_rng(0).multivariate_normal([1, 0], [[1, 0.5], [0.5, 1]], size=2000)
    >>> machine = GaussianMachine(method="cd", gamma=5.0, random_state=0).fit(X)
    >>> np.allclose(machine.J_, np.linalg.inv(np.cov(X.T)), atol=0.03)
    True
    """

    methods = (*SAMPLED, "exact", "pseudo_likelihood")

    def __init__(
        self,
        method: str = "cd",
        *,
        k: float = 1.0,
        gamma: float = 0.0,
        dt: float = 0.01,
        learning_rate: float | None = None,
        max_iter: int = 400,
        batch_size: int = 1000,
        J_init: ArrayLike | None = None,
        h_init: ArrayLike | None = None,
        random_state: Any = None,
        n_jobs: int = -1,
        progress: bool | None = None,
    ) -> None:
        self.method, self.k, self.gamma, self.dt = method, k, gamma, dt
        self.learning_rate, self.max_iter, self.batch_size = learning_rate, max_iter, batch_size
        self.J_init, self.h_init = J_init, h_init
        self.random_state, self.n_jobs, self.progress = random_state, n_jobs, progress

    def _family(self, X: ArrayLike) -> _Gaussians:
        rows, first = _rows(X), None
        if self.J_init is not None or self.h_init is not None:
            field = finite_array("h_init", 0.0 if self.h_init is None else self.h_init)
            first = Gaussian(
                1.0 if self.J_init is None else self.J_init,
                field if field.ndim else np.full(rows.shape[1], field),
            )
            if first.size != rows.shape[1]:
                raise ValueError(
                    f"J_init and h_init must fit the {rows.shape[1]} features of X, not {first.size}"
                )
        return _Gaussians(rows, first, standardise=self.learning_rate is None)

    def _keep(self, family: _Gaussians, theta: Reals, path: Reals) -> dict[str, Reals]:
        self.J_, self.h_ = family.in_given_units(theta)
        J, h = family.in_given_units(path)
        return {"log_likelihood": np.array([family.log_likelihood(point) for point in path]), "J": J, "h": h}

    def score_samples(self, X: ArrayLike) -> Reals:
        """The exact log-likelihood of each sample."""
        check_is_fitted(self)
        rows = _rows(X)
        if rows.shape[1] != len(self.h_):
            raise ValueError(f"X must have the {len(self.h_)} features that were fitted, not {rows.shape[1]}")
        offsets = rows + np.linalg.solve(self.J_, self.h_)
        return np.asarray(
            -((offsets @ self.J_) * offsets).sum(axis=1) / 2 - _log_partition(self.J_, 0 * self.h_)
        )

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Reals:
        """Exact, independent draws from the fitted distribution, of shape ``(n_samples, d)``."""
        check_is_fitted(self)
        noise = self._generator(random_state).normal(
            size=(len(self.h_), whole_number("n_samples", n_samples))
        )
        return np.asarray(
            np.linalg.solve(np.linalg.cholesky(self.J_).T, noise).T - np.linalg.solve(self.J_, self.h_)
        )
