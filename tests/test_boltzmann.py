"""Boltzmann learning against maximum likelihood in closed form."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from truth import assert_mean, assert_within, slow

import phaserust as pr
from phaserust.boltzmann import EnergyMachine, GaussianMachine, IsingMachine, XYMachine


def normal_data(J, size, count=1000):
    rng = np.random.default_rng(size)
    mixing = rng.normal(size=(size, size)) * 0.15 * (size > 1)
    covariance = np.linalg.inv(J * np.eye(size) + mixing @ mixing.T)
    return rng.multivariate_normal(-covariance @ np.ones(size), covariance, count)


def assert_most_likely(machine, X, share):
    J = np.linalg.inv(np.atleast_2d(np.cov(X.T, ddof=0)))
    assert machine.converged_
    assert np.linalg.norm(machine.J_ - J) < share * np.linalg.norm(J)
    assert np.linalg.norm(machine.h_ + J @ X.mean(axis=0)) < 1.5 * share * np.linalg.norm(J @ X.mean(axis=0))
    assert np.linalg.eigvalsh(machine.history_["J"]).min() > 0


@pytest.mark.parametrize(("J", "size"), [(1, 1), (2, 1), (1, 10)])
@pytest.mark.parametrize("options", [{}, slow({"learning_rate": 0.1, "max_iter": 1500})], ids=str)
def test_accelerated_cd_converges_to_maximum_likelihood(J, size, options):
    X = normal_data(J, size)
    assert_most_likely(GaussianMachine("cd", gamma=5, random_state=0, n_jobs=1, **options).fit(X), X, 0.02)


@pytest.mark.parametrize(
    ("method", "gamma"),
    [("exact", 0), ("pseudo_likelihood", 0), ("cd", 0), ("pcd", 0), ("pcd", 2), ("mcmc", 0), slow("mcmc", 1)],
)
def test_every_method_in_awkward_units(method, gamma):
    X = normal_data(1, 3) * [100, 1, 0.01]
    machine = GaussianMachine(
        method, gamma=gamma, max_iter=200, J_init=np.diag([3e-5, 3, 1e4]), random_state=0, n_jobs=1
    ).fit(X)
    assert_most_likely(machine, X, 0.03 if method in ("cd", "pcd", "mcmc") else 1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_force_is_ahead_after_ten_iterations():
    def reached(gamma, seed):
        X = np.random.default_rng(seed).normal(-1, 1, (1000, 1))
        return (
            GaussianMachine(gamma=gamma, learning_rate=0.1, max_iter=10, J_init=0.7, random_state=seed)
            .fit(X)
            .score(X)
        )

    assert sum(reached(5, seed) > reached(0, seed) for seed in range(50)) >= 45


def test_a_rate_that_is_too_high_keeps_j_positive_and_warns():
    with pytest.warns(ConvergenceWarning, match="learning_rate=None"):
        machine = GaussianMachine(learning_rate=50, max_iter=100, random_state=0).fit(normal_data(1, 2))
    assert np.linalg.eigvalsh(machine.history_["J"]).min() > 0


def test_it_is_a_scikit_learn_density_estimator():
    X = normal_data(1, 2)
    machine = pickle.loads(pickle.dumps(clone(GaussianMachine("exact")).fit(X)))
    fitted = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, ddof=0))
    assert machine.score_samples(X) == pytest.approx(fitted.logpdf(X))
    assert machine.history_["log_likelihood"][-1] == pytest.approx(machine.score(X))
    assert_mean(fitted.logpdf(machine.sample(20_000, random_state=0)), -fitted.entropy())
    assert cross_val_score(machine, X).mean() == pytest.approx(machine.score(X), abs=0.05)
    with pytest.raises(ValueError, match="must vary"):
        machine.fit(X[:, [0, 0]])


@pytest.mark.parametrize(
    "options",
    [{}, slow({"gamma": 1, "max_iter": 80}), {"method": "pseudo_likelihood", "max_iter": 60}],
    ids=str,
)
def test_a_uniform_xy_coupling(options):
    X = pr.sample(pr.XY(8), 1.2, 5000, seed=0).configurations
    machine = XYMachine(8, 1.2, random_state=0, **options).fit(X)
    assert machine.J_ == pytest.approx(1, rel=0.05)
    assert machine.sample(3).shape == (3, 8, 8)


def test_a_coupling_for_each_bond():
    lattice = pr.Lattice(4)
    J = np.random.default_rng(0).uniform(-1, 1, len(lattice.edges))
    X = pr.sample(pr.XY(lattice, J), 1.0, 10_000, seed=0).configurations
    machine = XYMachine(lattice, per_bond=True, random_state=0).fit(X)
    # Each J has an error of about √(2/n), or a little more.
    assert machine.J_ == pytest.approx(J, abs=0.1)
    assert machine.score(X) > XYMachine(lattice, method="pseudo_likelihood", max_iter=40).fit(X).score(X)


def test_the_parameters_of_a_users_energy():
    X = pr.langevin.simulate(pr.langevin.DoubleWell(), steps=1000, n_runs=20_000, every=1000, seed=0).final[
        :, 0
    ]
    machine = EnergyMachine(
        lambda x, a: x * x * (a[0] * x * x + a[1]),
        lambda x, a: x * (4 * a[0] * x * x + 2 * a[1]),
        [1.0, 0.0],
        gamma=1,
        random_state=0,
    )
    assert machine.fit(X).parameters_ == pytest.approx([0.25, -0.5], rel=0.15)
    a, b = machine.parameters_
    assert machine.score_samples(X) == pytest.approx(
        12 * a * X**2 + 2 * b - (4 * a * X**3 + 2 * b * X) ** 2 / 2, abs=1e-4
    )
    assert (machine.sample(5001) ** 2).mean() == pytest.approx(1.0418, abs=0.08)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("method", "batch_size", "count", "size"),
    [("cd", 1, 2000, 2), ("cd", 10, 2000, 8), ("cd", 1000, 15, 2), ("pcd", 3, 2000, 2), ("mcmc", 10, 500, 2)],
)
def test_small_batches_and_small_data_leave_no_bias(method, batch_size, count, size):
    X = normal_data(1, size, count)
    machine = GaussianMachine(method, batch_size=batch_size, dt=0.05, n_jobs=1)
    traces = [np.trace(machine.set_params(random_state=seed).fit(X).J_) for seed in range(5)]
    ratios = traces / np.trace(np.linalg.inv(np.cov(X.T, ddof=0)))
    # The manual allows a bias of 1%.
    assert_within(ratios.mean(), 1, ratios.std(ddof=1) / np.sqrt(5), floor=0.01)


def test_small_batches_for_a_users_energy_and_for_xy():
    X = np.random.default_rng(0).normal(size=1000)
    machine = EnergyMachine(lambda x, a: a * x * x / 2, lambda x, a: a * x, [0.5], batch_size=2, dt=0.05)
    # Some 15,000 points enter the mean over the last iterations, for an error of about 1.3%.
    assert_within(machine.set_params(random_state=0).fit(X).parameters_, 1 / np.mean(X**2), 0.013)
    angles = np.c_[np.zeros(2000), np.random.default_rng(0).vonmises(0, 1.5, 2000)]
    pair = pr.Lattice((2,), boundary="open")
    best = stats.vonmises.fit(angles[:, 1], floc=0, fscale=1)[0]
    assert_within(XYMachine(pair, batch_size=2, random_state=0).fit(angles).J_ / best, 1, 0.013)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("model", [pr.Ising(4), pr.Potts(4, 2), pr.Clock(4, 6)], ids=str)
def test_discrete_spins_are_not_taken_for_angles(model, dtype):
    with pytest.raises(ValueError, match="whole numbers"):
        XYMachine(4).fit(pr.quench(model, 2.5, 50, sweeps=1).configurations.astype(dtype))


def binary_samples(count):
    """Five spins with random couplings and fields, drawn from their enumerated distribution."""
    rng, states = np.random.default_rng(0), 1 - 2 * (np.arange(32)[:, None] >> np.arange(5) & 1)
    upper, h = np.triu(rng.normal(0, 0.6, (5, 5)), 1), rng.normal(0, 0.6, 5)
    weights = np.exp((np.einsum("ni,ij,nj->n", states, upper, states) + states @ h) / 2)
    return states[rng.choice(32, count, p=weights / weights.sum())], upper + upper.T, h


@pytest.mark.parametrize(
    "options", [{}, {"method": "cd"}, {"method": "pcd"}, {"method": "cd", "update": "skewed"}], ids=str
)
def test_the_ising_machine_learns_couplings_and_fields(options):
    X, J, h = binary_samples(20_000)
    machine = IsingMachine(temperature=2.0, random_state=0, **options).fit(X > 0)
    # J/T has an error of about 1.5/√n, so this is five errors.
    assert machine.J_ == pytest.approx(J, abs=0.11)
    assert machine.h_ == pytest.approx(h, abs=0.11)
    assert machine.sample(20_000).mean(axis=0) == pytest.approx(X.mean(axis=0), abs=0.05)
    assert machine.score(X) > machine.score(-X)


def test_the_ising_machine_keeps_to_its_graph_and_refuses_other_spins():
    lattice = pr.Lattice(16)
    J = np.random.default_rng(0).normal(0, 0.3, len(lattice.edges))
    machine = IsingMachine(lattice).fit(pr.sample(pr.Ising(lattice, J), 1.0, 5000, seed=0).configurations)
    assert machine.J_[*lattice.edges.T] == pytest.approx(J, abs=0.12)
    assert np.count_nonzero(machine.J_) == 2 * len(J)
    with pytest.raises(ValueError, match="only −1 and"):
        IsingMachine().fit([[0, 1, 2], [1, 1, 0]])
