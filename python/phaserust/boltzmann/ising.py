"""Learning the couplings and fields of binary spins on any graph."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._base.checks import Array, Reals, choice, numeric_array, real_number, require_memory, row_batches
from ..models import Ising, Lattice
from ..sampling import Chains, sample
from ..stats.pseudo_likelihood import maximise
from .learner import SAMPLED, Fisher, Machine

#: With more than this share of all pairs joined, a dense product is the faster.
_DENSE = 0.02
#: The information on each parameter is taken from this many samples, but from no fewer than the second in
#: all.
_SAMPLES_PER_PARAMETER, _FEWEST_SAMPLES = 5, 5000


def _signs(X: ArrayLike, sites: int | None) -> Array:
    """``[sample, site]`` of −1 and +1."""
    values = numeric_array("X", X)
    if values.ndim < 2 or values.size == 0 or (sites is not None and values[0].size != sites):
        expected = "at least one spin" if sites is None else f"{sites} spins"
        raise ValueError(f"X must hold a row of {expected} for each sample, not shape {values.shape}")
    up = values == 1
    if not ((up | (values == 0)).all() or (up | (values == -1)).all()):
        raise ValueError("X must hold only −1 and +1, or only 0 and 1")
    return np.where(up, np.int8(1), np.int8(-1)).reshape(len(values), -1)


class _Graph:
    """θ holds J/T for each edge, and then h/T for each site. It is also a design for `maximise`."""

    temperature = 1.0

    def __init__(self, edges: Array, spins: Array) -> None:
        self.edges, self.data, self.sites = edges, spins, spins.shape[1]
        self.start = np.zeros(len(edges) + self.sites)
        self.is_dense = len(edges) > _DENSE * self.sites**2 / 2

    @cached_property
    def _spins(self) -> Array:
        """``[site, sample]``."""
        return self.data.T.astype(np.float32, order="C")

    def matrix(self, theta: Array) -> sparse.csr_array:
        half = sparse.csr_array((theta[: len(self.edges)], self.edges.T), (self.sites, self.sites))
        return half + half.T

    def _sums(self, first: Array, second: Array) -> Reals:
        """For each edge, the sum over samples of `first` at one end times `second` at the other, both ways
        round.
        """
        a, b = self.edges.T
        if self.is_dense:
            products = first @ second.T
            return np.asarray(products[a, b] + products[b, a], np.float64)
        parts = (
            np.einsum("en,en->e", first[a[own]], second[b[own]])
            + np.einsum("en,en->e", first[b[own]], second[a[own]])
            for own in row_batches(len(a), first.shape[1])
        )
        return np.concatenate([np.empty(0), *parts])

    def gains(self, parameters: Reals) -> Array:
        """The gain in log-probability from flipping each spin."""
        couplings = self.matrix(-2 * parameters.astype(np.float32))
        fields = (couplings.toarray() if self.is_dense else couplings) @ self._spins
        fields -= 2 * parameters[len(self.edges) :, None].astype(np.float32)
        fields *= self._spins
        return np.asarray(fields.reshape(1, -1))

    def gradient(self, chances: Array) -> Reals:
        weighted = chances.reshape(self._spins.shape) * self._spins
        return -2 * np.concatenate([self._sums(weighted, self._spins), weighted.sum(axis=1)])

    def mean_derivative(self, theta: Reals, states: Array) -> Reals:
        spins = states.T.astype(np.float32, order="C")
        return -np.concatenate([self._sums(spins, spins) / 2, spins.sum(axis=1)]) / len(states)

    @cached_property
    def _fisher(self) -> Fisher:
        count = max(_FEWEST_SAMPLES, _SAMPLES_PER_PARAMETER * len(self.start))
        spins = self.data[:: math.ceil(len(self.data) / count)]
        require_memory(20 * len(spins) * len(self.start), "this method", 'use method="pseudo_likelihood"')
        a, b = self.edges.T
        terms = np.hstack([spins[:, a] * spins[:, b], spins])
        if (terms == terms[0]).all(axis=0).any():
            raise ValueError(
                "X holds a spin or a bond that never changes, so the likelihood has no maximum; "
                'use method="pseudo_likelihood", whose alpha keeps the answer finite'
            )
        return Fisher(terms, self.sites)

    def natural(self, theta: Reals, gradient: Reals) -> Reals:
        return self._fisher.natural(gradient)

    def reach(self, theta: Reals, step: Reals) -> float:
        return self._fisher.reach(step)


def _with_ghost(edges: Array, sites: int, theta: Reals) -> Ising:
    """Fields that differ from site to site are bonds to one further spin, which the others are measured
    against.
    """
    ghost = np.column_stack([np.arange(sites), np.full(sites, sites)])
    return Ising(Lattice.from_edges(np.vstack([edges, ghost]), sites + 1), theta)


def _without_ghost(spins: Array) -> Array:
    return np.asarray(spins[:, :-1] * spins[:, -1:])


class IsingMachine(Machine):
    """Learn J and h of H = −Σ Jᵢⱼ sᵢsⱼ − Σ hᵢ sᵢ from binary samples: the fully visible Boltzmann machine.

    The first sum counts each pair once. Samples hold −1 and +1, or 0 and 1, which stand for those.

    Parameters
    ----------
    lattice : Lattice or int, optional
        The pairs that may be coupled, as from `Lattice.from_edges`. By default, all.
    temperature : float
        Of the samples, which fix only J/T and h/T.
    method : {"pseudo_likelihood", "cd", "pcd", "mcmc"}
        The first needs no sampling, and is the quickest.
    alpha : float
        Pseudo-likelihood adds this times half the sum of (J/T)² and (h/T)² to its loss over all
        samples, which matters only where few samples decide a parameter. The default is the penalty of
        scikit-learn's logistic regression, spin by spin.
    k : int
        The sweeps in each iteration of a method that samples.
    update : str
        What those sweeps are, such as "heat_bath", "metropolis" or "skewed".
    learning_rate, max_iter, batch_size, random_state, n_jobs, progress
        As for `GaussianMachine`. Pseudo-likelihood needs none of the first four.

    Attributes
    ----------
    J_ : ndarray of shape (sites, sites)
        Symmetric, with zeros on the diagonal.
    h_ : ndarray of shape (sites,)
    converged_ : bool
    history_ : dict
        "J", for each edge, and "h", at the start and after each iteration of a method that samples.

    Examples
    --------
    >>> X = sample(Ising((5,), J=0.5), 1.0, n_samples=20_000, seed=0).configurations
    >>> IsingMachine().fit(X).J_[0].round(1) + 0
    array([0. , 0.5, 0. , 0. , 0.5])
    """

    methods = ("pseudo_likelihood", *SAMPLED)

    def __init__(
        self,
        lattice: Lattice | int | Sequence[int] | None = None,
        temperature: float = 1.0,
        *,
        method: str = "pseudo_likelihood",
        alpha: float = 8.0,
        k: int = 2,
        update: str = "heat_bath",
        learning_rate: float | None = None,
        max_iter: int = 150,
        batch_size: int = 1000,
        random_state: Any = None,
        n_jobs: int = -1,
        progress: bool | None = None,
    ) -> None:
        self.lattice, self.temperature, self.method, self.alpha = lattice, temperature, method, alpha
        self.k, self.update, self.learning_rate = k, update, learning_rate
        self.max_iter, self.batch_size = max_iter, batch_size
        self.random_state, self.n_jobs, self.progress = random_state, n_jobs, progress

    def _family(self, X: ArrayLike) -> Any:
        real_number("temperature", self.temperature, positive=True)
        lattice = None if self.lattice is None else Ising(self.lattice).lattice
        spins = _signs(X, lattice.n_sites if lattice else None)
        if len(spins) < 2:
            raise ValueError("X must hold at least two configurations")
        # L-BFGS keeps some thirty copies of the parameters.
        pairs = len(lattice.edges) if lattice else spins.shape[1] ** 2 // 2
        require_memory(
            20 * spins.size + 300 * pairs + 8 * spins.shape[1] ** 2,
            "learning from X",
            "use fewer spins or samples",
        )
        if lattice is None:
            return _Graph(np.transpose(np.triu_indices(spins.shape[1], 1)), spins)
        return _Graph(np.unique(np.sort(lattice.edges), axis=0), spins)

    def _fit(self, X: ArrayLike) -> None:
        choice("method", self.method, self.methods)
        if self.method in SAMPLED:
            super()._fit(X)
            return
        graph = self._family(X)
        theta = maximise(graph, graph.start, real_number("alpha", self.alpha, positive=True))[0]
        self.converged_, self.n_iter_, self.n_features_in_ = True, 1, graph.sites
        self.history_ = self._keep(graph, theta, np.array([graph.start, theta]))

    def _moved(
        self, family: _Graph, theta: Reals, states: Array, time: float, rng: np.random.Generator
    ) -> Array:
        ghosts = rng.choice(np.array([-1, 1], np.int8), (len(states), 1))
        model = _with_ghost(family.edges, family.sites, theta)
        chains = Chains(
            model,
            1.0,
            len(states),
            np.hstack([states * ghosts, ghosts]),
            int(rng.integers(2**63)),
            self.n_jobs,
        )
        chains.advance(math.ceil(time), self.update)
        return _without_ghost(chains.configurations)

    def _keep(self, family: _Graph, theta: Reals, path: Reals) -> dict[str, Reals]:
        self._edges, self._theta, bonds = family.edges, theta, len(family.edges)
        self.J_, self.h_ = self.temperature * family.matrix(theta).toarray(), self.temperature * theta[bonds:]
        return {"J": self.temperature * path[:, :bonds], "h": self.temperature * path[:, bonds:]}

    def score_samples(self, X: ArrayLike) -> Reals:
        """The log-pseudo-likelihood of each sample, since the likelihood itself needs Z."""
        check_is_fitted(self)
        gains = _Graph(self._edges, _signs(X, len(self.h_))).gains(self._theta).reshape(len(self.h_), -1)
        return np.asarray(-np.logaddexp(0, gains).sum(axis=0, dtype=np.float64))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Equilibrium samples of the fitted model, as rows of −1 and +1."""
        check_is_fitted(self)
        seed, model = (
            int(self._generator(random_state).integers(2**63)),
            _with_ghost(self._edges, len(self.h_), self._theta),
        )
        return _without_ghost(
            sample(
                model, 1.0, n_samples, seed=seed, n_jobs=self.n_jobs, progress=self.progress
            ).configurations
        )
