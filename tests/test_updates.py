"""Every update, on the compiled kernels of every back end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import i0, i1
from truth import (
    FALSE_ALARM,
    Enumerated,
    assert_mean,
    balance_p_value,
    energy,
    gibbs,
    histogram_p_value,
    mover,
    stationarity_p_value,
)

import phaserust as pr
from phaserust.sampling.updates import SWEEPS_APART, UPDATES, fits

EXAMPLES = {
    "ising": pr.Ising(3),
    "potts": pr.Potts(3, 3),
    "clock": pr.Clock(3, 3),
    "xy": pr.XY(3),
    "heisenberg": pr.Heisenberg(3),
}
PAIRS = [(name, update) for name, model in EXAMPLES.items() for update in UPDATES if fits(model, update)]
TRIANGLE = pr.Lattice((3,))
strengths = st.floats(0.3, 1.2) | st.floats(-1.2, -0.3)


@st.composite
def models(draw, name, update):
    small = [
        TRIANGLE,
        pr.Lattice((2, 2)),
        pr.Lattice((4,), boundary="open"),
        pr.Lattice.from_edges([[0, 1], [1, 2], [0, 2], [2, 3]]),
    ]
    larger = [
        pr.Lattice(3),
        pr.Lattice((2, 3), boundary="open"),
        pr.Lattice((2, 2, 2)),
        pr.Lattice(3, "triangular"),
        pr.Lattice(2, "honeycomb"),
    ]
    if name in ("xy", "heisenberg"):
        lattice = pr.Lattice((draw(st.integers(2, 5)),), boundary="open")
    else:
        lattice = draw(st.sampled_from(small + larger * (name == "ising")))
    bonds = len(lattice.edges)
    signs = st.lists(st.sampled_from([-1.0, 1.0]), min_size=bonds, max_size=bonds)
    J = np.array(draw(strengths | signs | st.lists(strengths, min_size=bonds, max_size=bonds)))
    if name == "potts" and update in ("wolff", "swendsen_wang"):
        J = np.abs(J)
    extra = (
        {"h": draw(st.just(0.0) | strengths)}
        if name == "ising"
        else {"q": draw(st.integers(2, 6))}
        if EXAMPLES[name].q
        else {}
    )
    return type(EXAMPLES[name])(lattice, J=J, **extra)


@pytest.mark.parametrize(("name", "update"), PAIRS)
@settings(max_examples=8)
@given(data=st.data(), temperature=st.floats(0.8, 4), steps=st.integers(1, 4))
def test_many_chains_stay_stationary(backend, name, update, data, temperature, steps):
    model = data.draw(models(name, update))
    assert (
        stationarity_p_value(gibbs(model, temperature), mover(model, temperature, update, steps), 20_000)
        > FALSE_ALARM
    )


@pytest.mark.parametrize(("name", "update"), PAIRS)
@settings(max_examples=4)
@given(data=st.data(), temperature=st.floats(0.8, 4), together=st.sampled_from([1, 2, 3, 9]))
def test_few_chains_stay_stationary(name, update, data, temperature, together):
    model = data.draw(models(name, update))
    move = mover(model, temperature, update, 5, together)
    assert stationarity_p_value(gibbs(model, temperature), move, 1500 * together) > FALSE_ALARM


@pytest.mark.parametrize(
    "model", [pr.Ising(3), pr.Potts(TRIANGLE, 3), pr.XY(pr.Lattice((4,), boundary="open"))], ids=str
)
def test_the_harness_catches_a_sampler_that_is_ten_per_cent_too_hot(model):
    assert stationarity_p_value(gibbs(model, 2.0), mover(model, 2.2, "metropolis", 10), 200_000) < FALSE_ALARM


@pytest.mark.parametrize("model", [pr.Ising(3), pr.XY(pr.Lattice((4,), boundary="open"))], ids=str)
def test_the_harness_catches_an_update_that_does_nothing(model):
    assert stationarity_p_value(gibbs(model, 2.0), mover(model, 2.0, "metropolis", 0), 2000) < FALSE_ALARM


@pytest.mark.parametrize("model", [pr.Ising(3), pr.Potts(TRIANGLE, 3), pr.Clock(TRIANGLE, 5)], ids=str)
def test_long_random_runs_share_an_order_of_sites_and_stay_stationary(model):
    move = mover(model, 2.0, "random_metropolis", SWEEPS_APART)
    assert stationarity_p_value(gibbs(model, 2.0), move, 20_000) > FALSE_ALARM


@pytest.mark.parametrize("update", ["random_metropolis", "metropolis", "wolff"])
def test_no_update_is_periodic_when_it_is_very_hot(update):
    model = pr.Ising(2)
    ends = mover(model, 1e9, update, 1500)(np.ones((4000, 2, 2)))
    assert histogram_p_value(Enumerated(model, 1e9).cells(ends), np.full(16, 1 / 16)) > FALSE_ALARM


@pytest.mark.parametrize(
    ("name", "update"),
    [
        pair
        for pair in PAIRS
        if pair[1] in ("random_metropolis", "symmetric_metropolis", "wolff", "swendsen_wang")
    ],
)
@settings(max_examples=3)
@given(J=st.floats(0.3, 1), temperature=st.floats(1.5, 3))
def test_detailed_balance(name, update, J, temperature):
    lattice = TRIANGLE if EXAMPLES[name].q else pr.Lattice((3,), boundary="open")
    model = type(EXAMPLES[name])(lattice, **{**EXAMPLES[name].parameters, "J": J})
    assert balance_p_value(gibbs(model, temperature), mover(model, temperature, update, 1)) > FALSE_ALARM


def test_suwa_todo_breaks_detailed_balance_even_on_one_spin():
    # Without a coupling the order of the sites cannot break it, as heat bath shows.
    model = pr.Potts(pr.Lattice.from_edges([[0, 1]]), 4, J=0.0)
    assert balance_p_value(gibbs(model, 1.0), mover(model, 1.0, "heat_bath", 1)) > FALSE_ALARM
    assert balance_p_value(gibbs(model, 1.0), mover(model, 1.0, "suwa_todo", 1)) < FALSE_ALARM


@pytest.mark.parametrize(("skew", "reversible"), [(0.0, True), (0.9, False)])
def test_skewed_chains_keep_their_direction(skew, reversible):
    """In a reversible chain, ⟨(m₂ − m₁)(m₁ − m₀)⟩ = −⟨m (1 − P)² m⟩ cannot be positive."""
    model = pr.Ising((16,))
    chains, path = pr.Chains(model, 1.5, 20_000, seed=1), []
    chains.advance(200, "heat_bath")
    for _ in range(3):
        chains.advance(1, pr.Update("skewed", skew=skew))
        path.append(chains.observable("signed_magnetization"))
    products = np.diff(path, axis=0).prod(axis=0)
    assert (products.mean() < 5 * products.std() / np.sqrt(len(products))) == reversible


@pytest.mark.parametrize(("name", "update"), PAIRS)
def test_every_back_end_and_thread_count_gives_the_same_chains(name, update):
    usual, found = pr.current_backend(), []
    try:
        for index, backend in enumerate(pr.backends()):
            pr.use_backend(backend)
            ends = []
            for side, count in ((5, 1100), (70, 1)):
                chains = pr.Chains(EXAMPLES[name].resized(side), 1.7, count, seed=3, n_jobs=1 + index % 2)
                chains.advance(3, update)
                ends.append(chains.configurations.tobytes())
            found.append(ends)
    finally:
        pr.use_backend(usual)
    assert all(ends == found[0] for ends in found)


@pytest.mark.parametrize("update", ["metropolis", "heat_bath", "wolff", "swendsen_wang"])
@pytest.mark.parametrize("shape", [(64, 64), (67, 45), (200, 130)])
def test_one_large_chain_has_the_exact_energy(shape, update):
    chain, energies = pr.Chains(pr.Ising(shape), 2.0, start="ordered", seed=2), []
    chain.advance(100, update)
    for _ in range(150):
        chain.advance(20 if "w" not in update else 10, update)
        energies.append(chain.observable("energy")[0])
    assert_mean(energies, pr.exact.kaufman(shape, 2.0)["energy"][0])


@pytest.mark.parametrize("update", ["wolff", ["wolff", "metropolis"]], ids=str)
@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("side", [15, 40])
def test_one_chain_has_the_exact_energy_where_large_and_small_clusters_alternate(side, is_shuffled, update):
    """Large clusters take another path than small ones, and so do sites with irregular neighbours."""
    sites = np.random.default_rng(0).permutation(side**2) if is_shuffled else np.arange(side**2)
    lattice = pr.Lattice.from_edges(sites[pr.Lattice(side).edges])
    # The mean cluster then holds about a sixteenth of the lattice.
    temperature = 2.27 + 9 / side
    chain, energies = pr.Chains(pr.Ising(lattice), temperature, seed=2), []
    chain.advance(1000, update)
    for _ in range(600):
        chain.advance(150, update)
        energies.append(chain.observable("energy")[0])
    assert_mean(energies, pr.exact.kaufman(side, temperature)["energy"][0])


@pytest.mark.parametrize("update", ["metropolis", "overrelaxation"])
@pytest.mark.parametrize("count", [1, 16])
def test_spins_keep_their_length_however_a_run_is_divided(count, update):
    whole, pieces = (pr.Chains(pr.Heisenberg(6), 1.0, count, seed=0) for _ in range(2))
    whole.advance(70_000, update)
    for _ in range(10_000):
        pieces.advance(7, update)
    assert np.array_equal(whole.configurations, pieces.configurations)
    assert np.linalg.norm(whole.configurations, axis=-1) == pytest.approx(1, abs=5e-6)


LONG = pr.Lattice((4099,), boundary="open")


@pytest.mark.parametrize("update", ["metropolis", "heat_bath"])
@pytest.mark.parametrize(
    ("model", "temperature", "exact"),
    [
        (pr.XY(LONG), 0.8, -i1(1.25) / i0(1.25)),
        (pr.Heisenberg(LONG), 0.5, 0.5 - 1 / np.tanh(2)),
        (pr.Potts(LONG, 5), 0.5, -(np.e**2) / (np.e**2 + 4)),
        (pr.Clock(LONG, 4), 1.0, -np.tanh(0.5)),
        # Two states of a Potts spin are an Ising model, and a clock of four is two.
        (pr.Potts((67, 45), 2), 1.5, pr.exact.kaufman((67, 45), 3.0)["energy"][0] / 2 - 1),
        (pr.Clock((64, 64), 4), 1.5, pr.exact.kaufman(64, 3.0)["energy"][0]),
    ],
    ids=str,
)
def test_one_large_chain_of_other_spins_fills_its_vectors_and_has_the_exact_energy(
    backend, model, temperature, exact, update
):
    chain, energies = pr.Chains(model, temperature, seed=2), []
    chain.advance(200, update)
    for _ in range(100):
        chain.advance(30, update)
        energies.append(chain.observable("energy")[0])
    assert_mean(energies, exact * (1 if model.lattice.periodic else 4098 / 4099))


@pytest.mark.parametrize(("model", "modes"), [(pr.XY(8), 63), (pr.Heisenberg(8), 126)], ids=str)
def test_rounding_leaves_the_coldest_spin_waves_their_energy(model, modes):
    """By equipartition. Single precision itself is 1% of this thermal energy."""
    stats = pr.measure(model, 1e-5, 20_000, seed=1, correlations=False)
    assert stats["energy"].value + 2 == pytest.approx(1e-5 / 2 * modes / 64, rel=0.02)


def test_overrelaxation_moves_the_spins_and_keeps_the_energy():
    for model in (pr.XY(5), pr.Heisenberg(5)):
        chains = pr.Chains(model, 1.0, 40, seed=0)
        before = chains.configurations
        chains.advance(3, "overrelaxation")
        assert np.abs(chains.configurations - before).mean() > 0.1
        assert energy(model, chains.configurations) == pytest.approx(energy(model, before), abs=1e-3)


@pytest.mark.parametrize("side", [3, 4])
@pytest.mark.parametrize("update", ["metropolis", "suwa_todo"])
def test_an_ordered_sweep_is_ergodic_from_every_start(side, update):
    model = pr.Ising(side)
    exact = Enumerated(model, 2.269)
    starts = np.repeat(exact.states, 2**16 // len(exact.states), axis=0)
    ends = mover(model, 2.269, update, 400)(starts)
    assert_mean(energy(model, ends), exact.chances @ exact.energies)


def test_alternating_rows_do_not_stay():
    rows = np.tile([[1], [-1]], (16, 32))
    chains = pr.Chains(pr.Ising(32), 3.0, 300, start=rows, seed=0)
    chains.advance(300)
    assert_mean(chains.observable("energy"), pr.exact.kaufman(32, 3.0)["energy"][0])


@pytest.mark.parametrize("count", [1, 300])
def test_an_ordered_start_melts_when_it_is_very_hot(count):
    chains = pr.Chains(pr.Ising(32), 1000.0, count, start="ordered", seed=0)
    chains.advance(100)
    assert chains.observable("magnetization").max() < 0.2


@pytest.mark.parametrize("q", [4, 6])
@pytest.mark.parametrize("update", ["wolff", "swendsen_wang"])
def test_clusters_reach_every_clock_state(q, update):
    model = pr.Clock(pr.Lattice((2, 2)), q)
    ends = mover(model, 1.5, update, 100)(np.zeros((20_000, 2, 2)))
    exact = Enumerated(model, 1.5)
    assert histogram_p_value(exact.cells(ends), exact.chances) > FALSE_ALARM


def test_chains_at_one_temperature_and_neighbouring_seeds_are_unrelated():
    ends = [mover(pr.Ising(8), 5.0, "metropolis", 20)(np.ones((600, 8, 8)), seed) for seed in (0, 1)]
    assert len(np.unique(np.concatenate(ends).reshape(1200, -1), axis=0)) == 1200
    assert_mean(pr.Ising(8).overlap(ends[0][::2], ends[0][1::2]), 0)


@pytest.mark.parametrize("update", ["metropolis", "random_metropolis", "heat_bath", "wolff"])
def test_the_energy_never_rises_at_zero_temperature(update):
    for model in (pr.Ising(7, h=0.1), pr.XY(5), pr.Potts(5, 3)):
        chains = pr.Chains(model, 0, 70, seed=0)
        before = chains.observable("energy")
        chains.advance(5, update)
        assert (chains.observable("energy") <= before + 1e-5).all()


@pytest.mark.parametrize(
    ("model", "update", "reason"),
    [
        (pr.Ising(4), "overrelaxation", "continuous spins"),
        (pr.XY(4), "suwa_todo", "discrete spins"),
        (pr.Potts(4, 3), "skewed", "Ising spins"),
        (pr.Potts(4, 3, J=-1), "wolff", "J ≥ 0"),
        (pr.Ising(4), "glauber", "update must be one of"),
    ],
)
def test_a_pair_that_does_not_fit_is_refused(model, update, reason):
    with pytest.raises(ValueError, match=reason):
        pr.Chains(model, 1.0).advance(1, update)
