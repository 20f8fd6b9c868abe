"""Independent references, in plain NumPy, and the one harness for stationarity."""

import itertools

import numpy as np
import pytest
from scipy import stats

import phaserust as pr

#: The chance that one check fails although the code is right.
FALSE_ALARM = 1e-6


def slow(*values):
    """A case of a parametrised test that only `make test-slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def energy_of_terms(terms, spins, axes, periodic):
    """Straight from the definition: each term at each cell.

    Entries of an offset past the axes pick a channel.
    """
    spins, cells, total = np.asarray(spins, float), np.shape(spins)[1 : 1 + axes], 0.0
    for offsets, coupling in terms.items():
        steps = np.array([offset[:axes] for offset in offsets])
        for cell in np.ndindex(cells):
            places = cell + steps - (0 if periodic else steps.min(axis=0))
            if periodic or (places < cells).all():
                factors = [
                    spins[:, *place % cells, *offset[axes:]]
                    for place, offset in zip(places, offsets, strict=True)
                ]
                total = total - coupling * np.prod(factors, axis=0)
    return total + np.zeros(len(spins))


def energy(model, spins):
    """The total energy of each configuration."""
    if hasattr(model, "terms"):
        shaped = np.reshape(spins, (-1, *model.shape))
        return energy_of_terms(model.terms, shaped, len(model.lattice.cells), model.lattice.periodic)
    flat = np.asarray(spins, float).reshape(len(spins), model.n_sites, -1)
    a, b = (flat[:, end] for end in model.lattice.edges.T)
    pairs = {
        "ising": lambda: a * b,
        "heisenberg": lambda: a * b,
        "potts": lambda: a == b,
        "clock": lambda: np.cos(2 * np.pi * (a - b) / model.q),
        "xy": lambda: np.cos(a - b),
    }[model.name]().sum(axis=2)
    return -(model.J * pairs).sum(axis=1) - model.h * flat.sum(axis=(1, 2))


def assert_within(found, expected, error, sigmas=5.0, floor=0.0):
    excess = np.abs(np.asarray(found) - expected) - sigmas * np.asarray(error) - floor
    assert (excess <= 0).all(), f"{found} is not {expected} within {sigmas} × {error}"


def assert_mean(values, expected):
    """For independent values."""
    assert_within(np.mean(values), expected, np.std(values) / np.sqrt(np.size(values)))


class Enumerated:
    """The Gibbs distribution of a small discrete model. A cell is a state."""

    def __init__(self, model, temperature, energy=energy):
        self.model = model
        self.values = np.array(
            getattr(model, "states", (-1, 1) if model.name == "ising" else range(model.q)), model.dtype
        )
        self.states = np.array(list(itertools.product(self.values, repeat=model.n_sites)))
        self.energies = energy(model, self.states)
        weights = np.exp((self.energies.min() - self.energies) / temperature)
        self.chances = weights / weights.sum()

    def draw(self, count, rng):
        return self.states[rng.choice(len(self.states), count, p=self.chances)]

    def cells(self, spins):
        digits = self.values.searchsorted(spins.reshape(len(spins), -1))
        return digits @ self.model.q ** np.arange(digits.shape[1])[::-1]


class OpenChain:
    """The bonds of an open chain of continuous spins are independent.

    A cell is a third of each one's distribution.
    """

    def __init__(self, model, temperature):
        self.model, self.strengths = model, np.broadcast_to(model.J, len(model.lattice.edges)) / temperature
        self.chances = np.full(3 ** len(self.strengths), 3.0 ** -len(self.strengths))

    def draw(self, count, rng):
        if self.model.name == "xy":
            turns = [rng.vonmises(np.pi * (k < 0), abs(k), count) for k in self.strengths]
            return np.cumsum([rng.uniform(0, 2 * np.pi, count), *turns], axis=0).T
        spins = [_unit(rng.normal(size=(count, 3)))]
        for k in self.strengths:
            cosine = np.log(np.exp(-k) + 2 * np.sinh(k) * rng.random((count, 1))) / k
            across = _unit(np.cross(spins[-1], rng.normal(size=(count, 3))))
            spins.append(cosine * spins[-1] + np.sqrt(1 - cosine**2) * across)
        return np.stack(spins, axis=1)

    def cells(self, spins):
        spins, k = spins.astype(float), self.strengths
        if self.model.name == "xy":
            turns = np.abs((np.diff(spins) - np.pi * (k < 0) + np.pi) % (2 * np.pi) - np.pi)
            thirds = (turns[..., None] > stats.vonmises.ppf([2 / 3, 5 / 6], np.abs(k)[:, None])).sum(axis=2)
        else:
            shares = (np.exp(k * (spins[:, 1:] * spins[:, :-1]).sum(axis=2)) - np.exp(-k)) / (2 * np.sinh(k))
            thirds = np.clip(3 * shares, 0, 2).astype(int)
        return thirds @ 3 ** np.arange(len(k))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def mover(model, temperature, update, steps, together=None):
    """Moves each start, in sets of `together` chains: the number decides which kernel runs."""

    def move(start, seed=0):
        ends = []
        for first in range(0, len(start), together or len(start)):
            own = start[first : first + (together or len(start))]
            chains = pr.Chains(
                model, temperature, len(own), start=own, seed=seed * len(start) + first, n_jobs=1
            )
            chains.advance(steps, update)
            ends.append(chains.configurations)
        return np.concatenate(ends)

    return move


def gibbs(model, temperature):
    return (Enumerated if model.q else OpenChain)(model, temperature)


def histogram_p_value(cells, chances):
    """Pearson's test. Cells of similar chances are pooled, until each pool expects thirty draws."""
    order = np.argsort(chances, kind="stable")
    expected, counts = len(cells) * chances[order], np.bincount(cells, minlength=len(chances))[order]
    totals, starts = np.r_[0, np.cumsum(expected)], [0]
    while (start := np.searchsorted(totals, totals[starts[-1]] + 30)) < len(expected):
        starts.append(start)
    if totals[-1] - totals[starts[-1]] < 30:
        starts.pop()
    if len(starts) == 1:
        return stats.binomtest(counts[-1], len(cells), min(chances.max(), 1)).pvalue
    return stats.chisquare(np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)).pvalue


def stationarity_p_value(distribution, move, count, seed=0):
    """Exact draws must still be exact draws after `move`, which must move some unless all are frozen."""
    start = distribution.draw(count, np.random.default_rng(seed))
    end = move(start)
    chances = distribution.chances
    is_frozen = 0 < count * chances[chances < 0.999 * chances.max()].sum() < 30
    # Angles come back within one turn, which is no move.
    if not is_frozen and np.allclose(np.exp(1j * end.ravel()), np.exp(1j * start.ravel()), atol=1e-4):
        return 0.0
    return histogram_p_value(distribution.cells(end), chances)


def balance_p_value(distribution, move, groups=40, count=2000):
    """Under detailed balance, as many chains go from one cell to another as back.

    Chains that move together may share their order of sites, so errors come from separate groups.
    """
    size, flows = len(distribution.chances), []
    for group in range(groups):
        start = distribution.draw(count, np.random.default_rng(group))
        pairs = distribution.cells(start.astype(distribution.model.dtype)) * size + distribution.cells(
            move(start, group)
        )
        flows.append(np.bincount(pairs, minlength=size**2).reshape(size, size))
    flows = np.array(flows)
    busy = np.triu(np.median(flows + flows.transpose(0, 2, 1), axis=0) > 10, 1)
    assert busy.any()
    return stats.ttest_1samp((flows - flows.transpose(0, 2, 1))[:, busy], 0).pvalue.min() * busy.sum()
