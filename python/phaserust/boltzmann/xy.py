"""Learning the couplings of an XY model from its configurations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import i0e, i1e
from sklearn.utils.validation import check_is_fitted

from .._base.checks import Array, Reals, finite_array, numeric_array, real_number, require_memory
from ..langevin.energies import Rotors
from ..models import XY
from ..models.lattice import Lattice
from ..sampling import sample
from .learner import SAMPLED, Fisher, Machine


def _angles(model: XY, X: ArrayLike) -> Array:
    values = numeric_array("X", X)
    angles = model.validate(values, "X").reshape(-1, *model.shape)
    if values.any() and (values.dtype.kind != "f" or (values == values.round()).all()):
        raise ValueError(
            "X must hold angles in radians, but holds only whole numbers, as Ising, Potts or clock spins do; "
            "XYMachine would learn wrong couplings from those"
        )
    return angles


def _unit_spins(angles: Array) -> Array:
    """``[site, sample]``, as complex numbers."""
    flat = angles.reshape(len(angles), -1).T.astype(np.float32, order="C")
    return np.asarray(np.cos(flat) + 1j * np.sin(flat))


def _local_fields(model: XY, spins: Array, temperature: float) -> Array:
    """Σ J sⱼ/T over the neighbours of each site."""
    edges, sites = model.lattice.edges, model.lattice.n_sites
    bonds = sparse.csr_array((np.broadcast_to(model.J, len(edges)) / temperature, edges.T), (sites, sites))
    return np.asarray((bonds + bonds.T) @ spins)


class _Couplings:
    """θ is one J, or one for each bond."""

    def __init__(self, model: XY, X: ArrayLike, temperature: float) -> None:
        self.lattice, self.temperature, self.start = model.lattice, temperature, np.atleast_1d(model.J)
        self.data = _angles(model, X)
        if len(self.data) < 2:
            raise ValueError("X must hold at least two configurations")
        require_memory(
            40 * len(self.data) * len(self.lattice.edges), "learning from X", "use fewer configurations"
        )
        self.spins = _unit_spins(self.data)
        alignments = self._alignments(self.spins, self.spins)
        self.fisher = Fisher(alignments.T, self.lattice.n_sites)

    def _alignments(self, first: Array, second: Array) -> Reals:
        """``[parameter, sample]``: −∂(E/T)/∂θ, with the two ends of each bond taken from two sets of
        spins.
        """
        a, b = self.lattice.edges.T
        products = (first[a] * second[b].conj()).real / self.temperature
        return np.asarray(
            products if len(self.start) > 1 else products.sum(axis=0, keepdims=True), np.float64
        )

    def model(self, theta: Reals) -> XY:
        return XY(self.lattice, theta if len(theta) > 1 else theta[0])

    def energy(self, theta: Reals) -> Rotors:
        return Rotors(self.model(theta))

    def mean_derivative(self, theta: Reals, states: Reals) -> Reals:
        spins = _unit_spins(states)
        return np.asarray(-self._alignments(spins, spins).mean(axis=1))

    def direct_gradient(self, theta: Reals, method: str) -> Reals:
        # Given its neighbours, a spin has the mean I₁(κ)/I₀(κ) along its field of strength κ.
        fields = _local_fields(self.model(theta), self.spins, self.temperature)
        strength = np.abs(fields) + 1e-30
        surprise = self.spins - fields * (i1e(strength) / i0e(strength) / strength)
        return np.asarray(
            (self._alignments(surprise, self.spins) + self._alignments(self.spins, surprise)).mean(axis=1)
        )

    def natural(self, theta: Reals, gradient: Reals) -> Reals:
        return self.fisher.natural(gradient)

    def reach(self, theta: Reals, step: Reals) -> float:
        return self.fisher.reach(step)


class XYMachine(Machine):
    """Learn the couplings of an XY model from configurations at one temperature.

    Parameters
    ----------
    lattice : Lattice or int
    temperature : float
        Of the configurations, which fix only J/T.
    per_bond : bool
        Learn a J for each of ``lattice.edges`` instead of one for all.
    method : {"cd", "pcd", "mcmc", "pseudo_likelihood"}
    J_init : float or array
    k, gamma, dt, learning_rate, max_iter, batch_size, random_state, n_jobs, progress
        As for `GaussianMachine`.

    Attributes
    ----------
    J_ : float or ndarray
    model_ : XY
    converged_ : bool
    history_ : dict
        "J", at the start and after each iteration.

    Examples
    --------
    >>> X = sample(XY(4, J=1.5), 2.0, n_samples=4000, seed=0).configurations
    >>> round(XYMachine(4, temperature=2.0, random_state=0).fit(X).J_, 1)
    1.5
    """

    methods = (*SAMPLED, "pseudo_likelihood")

    def __init__(
        self,
        lattice: Lattice | int | Sequence[int],
        temperature: float = 1.0,
        *,
        per_bond: bool = False,
        method: str = "cd",
        k: float = 1.0,
        gamma: float = 0.0,
        dt: float = 0.01,
        learning_rate: float | None = None,
        max_iter: int = 150,
        batch_size: int = 1000,
        J_init: ArrayLike = 0.0,
        random_state: Any = None,
        n_jobs: int = -1,
        progress: bool | None = None,
    ) -> None:
        self.lattice, self.temperature, self.per_bond, self.J_init = lattice, temperature, per_bond, J_init
        self.method, self.k, self.gamma, self.dt = method, k, gamma, dt
        self.learning_rate, self.max_iter, self.batch_size = learning_rate, max_iter, batch_size
        self.random_state, self.n_jobs, self.progress = random_state, n_jobs, progress

    def _family(self, X: ArrayLike) -> _Couplings:
        first = XY(self.lattice, finite_array("J_init", self.J_init))
        if self.per_bond:
            first = XY(first.lattice, first.J * np.ones(len(first.lattice.edges)))
        elif np.ndim(first.J):
            raise ValueError("J_init must be one number, unless per_bond=True")
        return _Couplings(first, X, real_number("temperature", self.temperature, positive=True))

    def _keep(self, family: _Couplings, theta: Reals, path: Reals) -> dict[str, Reals]:
        self.model_ = family.model(theta)
        self.J_ = self.model_.J
        return {"J": path if self.per_bond else path[:, 0]}

    def score_samples(self, X: ArrayLike) -> Reals:
        """The log-pseudo-likelihood of each configuration, since the likelihood itself needs Z."""
        check_is_fitted(self)
        spins = _unit_spins(_angles(self.model_, X))
        fields = _local_fields(self.model_, spins, self.temperature)
        strength = np.abs(fields)
        return np.asarray(
            ((fields * spins.conj()).real - strength - np.log(2 * np.pi * i0e(strength))).sum(axis=0)
        )

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Equilibrium configurations of the fitted model."""
        check_is_fitted(self)
        seed = int(self._generator(random_state).integers(2**63))
        return sample(
            self.model_, self.temperature, n_samples, seed=seed, n_jobs=self.n_jobs, progress=self.progress
        ).configurations
