"""Langevin dynamics, autocorrelation times and the comparison of dynamics."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, special, stats
from truth import FALSE_ALARM, OpenChain, assert_mean, assert_within, histogram_p_value, stationarity_p_value

import phaserust as pr
from phaserust.langevin import Custom, DoubleWell, Gaussian, simulate

WELL_SQUARE = 1.041797
J3 = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 1.5]])


class Wells:
    """Independent double wells, by quadrature. A cell is a quarter of each one's distribution."""

    def __init__(self, temperature, shape=()):
        self.shape, self.grid = shape, np.linspace(-5, 5, 200_001)
        weights = np.exp(-(self.grid**4 / 4 - self.grid**2 / 2) / temperature)
        self.cumulative = (np.cumsum(weights) - weights / 2) / weights.sum()
        self.chances = np.full(4 ** int(np.prod(shape)), 0.25 ** np.prod(shape))

    def draw(self, count, rng):
        return np.interp(rng.random((count, *self.shape)), self.cumulative, self.grid)

    def cells(self, x):
        quarters = np.minimum(4 * np.interp(x, self.grid, self.cumulative), 3).astype(int).reshape(len(x), -1)
        return quarters @ 4 ** np.arange(quarters.shape[1])


class Normal:
    def __init__(self, energy, temperature):
        self.mean, self.root = (
            -np.linalg.solve(energy.J, energy.h),
            np.linalg.cholesky(energy.J / temperature),
        )
        self.chances = np.full(64, 1 / 64)

    def draw(self, count, rng):
        return self.mean + rng.normal(size=(count, 3)) @ np.linalg.inv(self.root)

    def cells(self, x):
        return np.minimum(4 * stats.norm.cdf((x - self.mean) @ self.root), 3).astype(int) @ [1, 4, 16]


QUARTIC = Custom(lambda x: (x * x * (x * x / 4 - 0.5)).sum(axis=1), lambda x: x * (x * x - 1), 3)
CHAIN = pr.XY(pr.Lattice((4,), boundary="open"), J=[1.0, -0.7, 0.4])
GAUSSIAN = Gaussian(J3, [0.5, 0, -1])
SYSTEMS = {
    "well": (DoubleWell(), Wells),
    "gaussian": (GAUSSIAN, lambda temperature: Normal(GAUSSIAN, temperature)),
    "custom": (QUARTIC, lambda temperature: Wells(temperature, (3,))),
    "xy": (CHAIN, lambda temperature: OpenChain(CHAIN, temperature)),
}
CASES = [
    (name, force)
    for name in SYSTEMS
    for force in (None, "duplicate", "rotational", "exponential", "hmc")
    if (force != "exponential" or name == "xy") and (force, name) != ("rotational", "well")
]


@pytest.mark.parametrize(("name", "force"), CASES)
@settings(max_examples=5)
@given(
    gamma=st.floats(-10, 10),
    dt=st.floats(0.01, 0.3),
    temperature=st.floats(0.4, 2),
    order=st.permutations(range(4)),
)
def test_every_force_keeps_the_distribution_at_any_step(backend, name, force, gamma, dt, temperature, order):
    energy, exact = SYSTEMS[name]
    options = (
        {"integrator": "hmc", "force": None, "leapfrog_steps": 3}
        if force == "hmc"
        else {"force": force, "gamma": gamma}
    )
    if force == "rotational":
        options["permutation"] = [index for index in order if index < energy.shape[0]]

    def move(start):
        pairs = start.reshape(-1, 2 if force == "duplicate" else 1, *start.shape[1:])
        run = simulate(
            energy,
            temperature,
            dt=dt,
            steps=5,
            n_runs=len(pairs),
            start=pairs,
            every=5,
            seed=1,
            substeps=1,
            signs="random",
            **options,
        )
        return run.final.reshape(start.shape)

    assert stationarity_p_value(exact(temperature), move, 10_000) > FALSE_ALARM


@pytest.mark.parametrize("reverses", [True, False])
def test_leaving_out_the_reversal_fails(reverses):
    exact = Wells(1.0)
    state, signs = exact.draw(400_000, np.random.default_rng(0)).reshape(-1, 2), "random"
    for seed in range(10):
        run = simulate(
            DoubleWell(),
            gamma=8,
            dt=0.1,
            steps=1,
            n_runs=len(state),
            start=state,
            seed=seed,
            substeps=1,
            signs=signs,
        )
        state, signs = run.final, run.signs if reverses else 1
    # The sign of x₁x₂ and the size of each: the error treats the replicas unlike, and the cells
    # must not mix them.
    cells = exact.cells(state[:, 0]) * 4 + exact.cells(state[:, 1])
    assert (histogram_p_value(cells, np.full(16, 1 / 16)) > FALSE_ALARM) == reverses


@pytest.mark.parametrize("gamma", [0, 3])
@pytest.mark.parametrize(
    ("name", "force"), [("well", "duplicate"), ("gaussian", "rotational"), ("xy", "exponential")]
)
def test_the_probability_current_is_zero_only_without_the_force(name, force, gamma):
    energy, exact = SYSTEMS[name]
    start = exact(1.0).draw(40_000, np.random.default_rng(0))
    start = start.reshape(-1, 1 + (force == "duplicate"), *start.shape[1:])
    before, after = simulate(
        energy, 1.0, force, gamma, steps=5, n_runs=len(start), start=start, every=5, seed=0
    ).positions.reshape(2, len(start), -1)
    flow = (
        np.sin(after - before)[:, 0]
        if name == "xy"
        else before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    )
    assert (abs(flow.mean()) < 5 * flow.std() / np.sqrt(len(flow))) == (gamma == 0)


@pytest.mark.parametrize("gamma", [0, 1, 5, 10])
def test_known_averages_with_defaults(gamma):
    def averages(energy, temperature, observable, runs):
        run = simulate(
            energy,
            temperature,
            "duplicate",
            gamma,
            steps=3000,
            n_runs=runs,
            every=20,
            seed=2,
            observables={"o": observable},
        )
        return run.observable("o")[60:].mean(axis=(0, 2))

    assert_mean(averages(Gaussian(2.0), 1.0, np.square, 2000), 0.5)
    assert_mean(averages(DoubleWell(), 1.0, np.square, 2000), WELL_SQUARE)
    assert_mean(averages(pr.XY(10), 0.5, "energy", 32), -1.73245)


@pytest.mark.parametrize(
    ("gamma", "time", "means"),
    [
        (0, 1.233, (0.5045, 0.5045)),
        (1, 0.684, (0.6149, 0.1223)),
        (2, 0.352, (0.4329, -0.1906)),
        (5, 0.157, (-0.0065, -0.0771)),
        (10, 0.0996, (0.0033, -0.0058)),
    ],
)
def test_the_double_well_follows_the_exact_dynamics(gamma, time, means):
    found = simulate(
        DoubleWell(), 1.0, "duplicate", gamma, steps=100, n_runs=50_000, start=1.0, every=100, seed=3
    ).mean()
    assert_within(found.value[1], means, found.error[1])
    x = simulate(DoubleWell(), 1.0, "duplicate", gamma, steps=21_000, n_runs=500, every=3, seed=3).positions[
        300:, :, 0
    ]
    assert 0.03 * pr.autocorrelation_time(x).value == pytest.approx(time, rel=0.1)


@pytest.mark.parametrize("integrator", ["exact", "euler"])
def test_a_long_dt_or_a_permutation_keeps_the_physical_time(integrator):
    order, start, skew = [2, 0, 1], np.array([2.0, -1.0, 1.0]), np.zeros((3, 3))
    skew[order, np.roll(order, 1)], skew[order, np.roll(order, -1)] = 1, -1
    run = simulate(
        Gaussian(J3),
        0.2,
        "rotational",
        2.0,
        0.25,
        4,
        5000,
        start,
        seed=0,
        permutation=order,
        integrator=integrator,
        substeps=None if integrator == "exact" else 200,
    )
    expected = [linalg.expm((2 * skew - np.eye(3)) @ J3 * time) @ start for time in run.time]
    assert run.positions.mean(axis=(1, 2)) == pytest.approx(np.array(expected), abs=0.08)


@pytest.mark.parametrize(
    "options", [{"dt": 0.04}, {"dt": 0.02, "gamma": 4}, {"dt": 0.2, "integrator": "hmc"}], ids=str
)
def test_a_long_run_that_is_spread_over_the_lanes_is_exact(backend, options):
    couplings = np.random.default_rng(0).uniform(0.5, 1.5, 260)
    chain = pr.XY(pr.Lattice((261,), boundary="open"), couplings)
    run = simulate(
        chain, 0.8, steps=12_000, n_runs=2, start="random", every=100, substeps=1, signs=-1, seed=0, **options
    )
    # The steps are so long that they would be biased, but for the rejections.
    assert 0.3 < run.acceptance < 0.97
    assert_mean(run.energies[20:], -couplings @ (special.i1(couplings / 0.8) / special.i0(couplings / 0.8)))


def test_euler_is_biased_and_raises_when_it_diverges():
    x = simulate(Gaussian(), gamma=10, steps=2000, n_runs=4000, every=2000, seed=0, integrator="euler").final
    assert_mean((x**2).mean(axis=1), 2 / (2 - 0.01 * 101))
    with pytest.raises(FloatingPointError, match="diverged"):
        simulate(DoubleWell(), gamma=10, start=1.0, seed=0, integrator="euler")


def test_recording_and_threads_do_not_change_a_run():
    options = {"temperature": 0.7, "gamma": 2, "steps": 23, "n_runs": 40, "start": "random", "seed": 5}
    full = simulate(pr.XY(4), **options, n_jobs=1)
    assert full.positions.shape == (24, 40, 2, 4, 4)
    assert 0 <= full.positions.min() <= full.positions.max() < 2 * np.pi
    assert full.observable("energy") == pytest.approx(pr.XY(4).observable("energy", full.positions), abs=1e-5)
    sparse = simulate(pr.XY(4), **options, every=5, observables=["energy"], average=True, n_jobs=2)
    assert sparse.positions is None
    assert np.array_equal(sparse.final, full.final)
    assert sparse.mean("energy").value == pytest.approx(full.observable("energy")[::5].mean(axis=1))
    data = pr.Dataset.concatenate([full.to_dataset(0.1), full.to_dataset(0.2)])
    assert (len(data), len(np.unique(data.chain))) == (80 * (14 + 4), 80)
    assert data.configurations[:14] == pytest.approx(full.positions[10:, 0, 0], abs=1e-6)


def test_a_custom_energy_is_called_in_batches_on_this_thread():
    calls = []

    def energy(x):
        calls.append((threading.get_ident(), len(x)))
        return x**2 / 2

    simulate(Custom(energy, lambda x: x), steps=10, n_runs=3000, substeps=1, n_jobs=2)
    assert calls[-10:] == [(threading.get_ident(), 3000)] * 10


def test_an_exception_in_a_users_function_arrives_unchanged():
    mine = ZeroDivisionError("mine")

    def gradient(x):
        if len(x) == 777 and np.ptp(x):
            raise mine
        return x

    with pytest.raises(ZeroDivisionError) as caught:
        simulate(Custom(lambda x: x**2 / 2, gradient), n_runs=777)
    assert caught.value is mine


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian([[1, 2], [2, 1]]), "positive definite"),
        (lambda: Gaussian([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: simulate(DoubleWell(), dt=0), "dt must be positive"),
        (lambda: simulate(DoubleWell(), force="exponential", gamma=1), "periodic coordinates"),
        (lambda: simulate(Gaussian(np.eye(2)), force="rotational", gamma=1), "three coordinates"),
        (lambda: simulate(GAUSSIAN, force="rotational", permutation=[0, 1, 1]), "permutation"),
        (lambda: simulate(DoubleWell(), start=np.ones(7)), "start must be"),
        (lambda: simulate(DoubleWell(), start=1e200), "finite"),
        (lambda: simulate(DoubleWell(), steps=10**12), "raise every"),
        (lambda: simulate(Custom(lambda x: x**2, lambda x: x)), "gradient does not match"),
        (lambda: simulate(Custom(lambda x: x**2, lambda x: 2.1 * x)), "gradient does not match"),
        (
            lambda: simulate(Custom(lambda x: np.where(x < 2, x**2 / 2, np.nan), lambda x: x)),
            "energy must be finite",
        ),
        (lambda: simulate(Custom(lambda x: (x**2).sum(), lambda x: 2 * x)), "must return the shape"),
        (lambda: pr.autocorrelation_time(np.ones(1000)), "constant"),
        (lambda: pr.autocorrelation_time([1, 2, 1]), "too short"),
        (lambda: pr.autocorrelation_time(np.arange(1000)), "too short"),
    ],
)
def test_bad_input_says_why(call, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        call()


@pytest.mark.parametrize("memory", [-0.5, 0, 0.5, 0.9, 0.99])
def test_autocorrelation_time_of_an_autoregression(memory):
    found = pr.autocorrelation_time(
        signal.lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=10**6))
    )
    assert_within(found.value, (1 + memory) / (1 - memory) / 2, found.error)
    assert found.error < 0.025 * found.value


def test_autocorrelation_time_of_an_oscillation():
    x = simulate(Gaussian(), gamma=5, steps=200_000, n_runs=16, seed=1).positions[1000:, :, 0]
    assert 0.01 * pr.autocorrelation_time(x).value == pytest.approx(1 / 26, rel=0.1)


def test_the_force_wins_in_time_but_not_in_gradients():
    found = pr.compare_dynamics(Gaussian(), gammas=[3], seed=0)
    assert list(found) == ["MALA", "duplicate, γ = 3", "HMC"]
    for name, exact in (("MALA", 1), ("duplicate, γ = 3", 0.1)):
        assert_within(found[name].time.value, exact, found[name].time.error, floor=0.03 * exact)
    assert found["HMC"].per_gradient.value > found["duplicate, γ = 3"].per_gradient.value
    assert len(found.plot().axes) == 3


HALF_NORMAL = Custom(lambda x: np.where(x > 0, x**2 / 2, np.inf), lambda x: np.where(x > 0, x, np.nan))


@pytest.mark.parametrize(
    "options", [{}, {"substeps": 1}, {"gamma": 2}, {"integrator": "hmc", "leapfrog_steps": 3}], ids=str
)
def test_an_infinite_energy_is_a_wall(options):
    run = simulate(HALF_NORMAL, dt=0.2, steps=150, n_runs=500, start=1.0, seed=0, **options)
    assert run.positions.min() > 0
    assert_mean(run.positions[50:].mean(axis=(0, 2)), np.sqrt(2 / np.pi))


def test_a_diverging_trajectory_is_rejected():
    largest = []

    def energy(x):
        largest.append(np.abs(np.asarray_chkfinite(x)).max())
        return x**4 / 4 - x**2 / 2

    start = Wells(1.0).draw(4000, np.random.default_rng(0))
    well = Custom(energy, lambda x: x**3 - x)
    run = simulate(well, dt=0.7, steps=20, n_runs=4000, start=start, integrator="hmc", seed=0)
    assert max(largest) > 1e100 and run.acceptance > 0.3
    assert_mean(run.final**2, WELL_SQUARE)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"substeps": 1}, "leave substeps"),
        ({"substeps": 1, "gamma": 0.01}, "leave substeps"),
        ({"substeps": 1, "steps": 3}, "leave substeps"),
        ({"integrator": "hmc"}, "nearer equilibrium"),
    ],
    ids=str,
)
def test_a_run_that_accepts_nothing_raises(options, remedy):
    with pytest.raises(ValueError, match=f"accepted none.*{remedy}"):
        simulate(Gaussian(np.full(200, 9.0)), **{"dt": 1.0, "steps": 50, "n_runs": 16, **options})


def test_runs_that_stay_behind_raise():
    with pytest.raises(ValueError, match="25% of the runs"):
        simulate(DoubleWell(), dt=0.3, substeps=1, n_runs=4, start=[0, 0, 1, 30])


def test_ising_spins_are_no_start_for_angles():
    with pytest.raises(ValueError, match="Ising"):
        simulate(pr.XY(4), start=np.resize([1, -1, -1], (4, 4)))
