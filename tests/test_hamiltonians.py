"""Any discrete Hamiltonian, and the ready-made ones."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from truth import (
    FALSE_ALARM,
    Enumerated,
    assert_mean,
    assert_within,
    energy,
    energy_of_terms,
    mover,
    slow,
    stationarity_p_value,
)

import phaserust as pr
from phaserust.sampling.updates import UPDATES, fits

BONDS = {((0, 0), (0, 1)): 1, ((0, 0), (1, 0)): 1}
STATES = [(-1, 1), (-1, 1), (0, 1), (-1, 0, 1), (-1.5, -0.5, 0.5, 1.5), (-1, 0, 2)]


@st.composite
def hamiltonians(draw, two_states=False, bonds=False):
    """A model and the terms as they were given. The lattices are so small that terms wrap onto themselves."""
    states = (-1, 1) if two_states else draw(st.sampled_from(STATES[3:5] + STATES[:1] if bonds else STATES))
    shapes = [((2,), None), ((3,), None), ((2, 2), None), ((2,), 2)]
    shapes += [((5,), None), ((3, 3), None), ((2, 2), 2), ((2, 2, 2), None)] if len(states) == 2 else []
    cells, channels = draw(st.sampled_from(shapes))
    entries = [st.integers(-1, 2)] * len(cells) + ([st.integers(0, channels - 1)] if channels else [])
    products = st.lists(st.tuples(*entries), min_size=2 if bonds else 1, max_size=2 if bonds else 4).map(
        tuple
    )
    couplings = st.sampled_from([1.0, -1.0, 0.5]) | st.floats(-0.8, 0.8).map(lambda J: round(J, 3))
    terms = draw(st.dictionaries(products, couplings, min_size=1, max_size=3))
    lattice = pr.Lattice(cells, boundary=draw(st.sampled_from(["periodic", "periodic", "open"])))
    return pr.Hamiltonian(lattice, terms, states, channels), terms


def exact(model, terms, temperature):
    def as_given(model, states):
        shaped = states.reshape(-1, *model.shape)
        return energy_of_terms(terms, shaped, len(model.lattice.cells), model.lattice.periodic)

    return Enumerated(model, temperature, as_given)


def hot_enough(model, terms, temperature):
    """A frozen distribution would test nothing."""
    return temperature * max(1, np.ptp(exact(model, terms, 1e9).energies) / 12)


@pytest.mark.parametrize("update", [name for name in UPDATES if name != "overrelaxation"])
@settings(max_examples=12)
@given(data=st.data(), temperature=st.floats(1.5, 4), together=st.sampled_from([None, None, 1, 7]))
def test_every_update_is_stationary(backend, update, data, temperature, together):
    model, terms = data.draw(hamiltonians(update == "skewed", update in ("wolff", "swendsen_wang")))
    assume(fits(model, update))
    temperature = hot_enough(model, terms, temperature)
    count = 20_000 if together is None else 600 * together
    move = mover(model, temperature, update, 3, together)
    assert stationarity_p_value(exact(model, terms, temperature), move, count) > FALSE_ALARM


@settings(max_examples=40)
@given(drawn=hamiltonians())
def test_energies_enumeration_and_copies(drawn):
    model, terms = drawn
    truth = exact(model, terms, 2.0)
    found = model.observable("energy", truth.states) * model.n_sites
    assert found == pytest.approx(truth.energies, abs=1e-4)
    assert pr.exact.enumeration(model, 2.0)["energy"][0] * model.n_sites == pytest.approx(
        truth.chances @ truth.energies, abs=1e-4
    )
    assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize("tempering", [None, True])
@settings(max_examples=15)
@given(drawn=hamiltonians(), temperature=st.floats(1, 3))
def test_samples_follow_the_gibbs_distribution_under_the_symmetries_that_were_worked_out(
    tempering, drawn, temperature
):
    model, terms = drawn
    temperature = hot_enough(model, terms, temperature)
    data = pr.sample(model, temperature, 6000, tempering=tempering, seed=0)
    truth = exact(model, terms, temperature)
    spins, means = data.configurations.reshape(len(data), -1), truth.chances @ truth.states
    spread = np.sqrt(truth.chances @ (truth.states - means) ** 2)
    # Successive samples may be correlated by up to 0.13.
    assert_within(spins.mean(axis=0), means, spread * np.sqrt(1.3 / len(data)))
    energies = truth.energies[truth.cells(spins)]
    assert_within(
        energies.mean(), truth.chances @ truth.energies, energies.std() * np.sqrt(1.3 / len(data)), floor=1e-9
    )


def test_ising_as_a_hamiltonian_has_kaufmans_values():
    stats = pr.measure(pr.Hamiltonian(16, BONDS), [2.0, 2.269, 3.0], 20_000, seed=0)
    for name, truth in pr.exact.kaufman(16, stats.temperatures).items():
        assert_within(stats[name].value, truth, stats[name].error)


@pytest.mark.parametrize("side", [3, 16])
def test_planar_gauge_theory_has_the_exact_plaquette(side):
    data, t, n = pr.sample(pr.GaugeIsing(side), 1.2, 8000, seed=0), np.tanh(1 / 1.2), side**2
    # On a torus, the plaquettes are free but for their product.
    assert_mean(data.observable("plaquette"), (t + t ** (n - 1)) / (1 + t**n))


@pytest.mark.parametrize(
    "model",
    [
        pr.BlumeCapel(24, D=0.7),
        pr.BaxterWu(33),
        pr.GaugeIsing((5, 6, 7)),
        pr.J1J2((34, 40), -0.7),
        pr.Ising(pr.Lattice(15, "kagome")),
    ],
    ids=str,
)
def test_one_large_chain_agrees_with_many(model):
    one, many, series = pr.Chains(model, 3.0, seed=0), pr.Chains(model, 3.0, 300, seed=1), []
    many.advance(150, "heat_bath")
    for _ in range(150):
        one.advance(30)
        series.append(one.observable("energy")[0])
    others = energy(model, many.configurations) / model.n_sites
    assert_within(np.mean(series[5:]), others.mean(), others.std() * np.sqrt(1 / 145 + 1 / 300))


def test_ready_made_models_have_their_ground_states():
    rows, columns = np.indices((6, 6))
    for model, spins, lowest in [
        (pr.BlumeCapel(6, D=3), np.zeros((6, 6)), 0),
        (pr.BaxterWu(6), np.where((rows + columns) % 3, -1, 1), -2),
        (pr.J1J2(6, -1), (-1) ** rows, -2),
        (pr.GaugeIsing((3, 3, 3)), np.ones((3, 3, 3, 3)), -1),
    ]:
        assert model.observable("energy", spins) == pytest.approx(lowest)
    assert pr.J1J2(6, -1).resized(8) == pr.J1J2(8, -1)
    assert np.bincount(pr.Lattice(4, "kagome").edges.ravel()).tolist() == [4] * 48


def test_each_group_of_terms_is_an_observable():
    data = pr.quench(pr.J1J2(6, -0.7), 2.0, 20, seed=0)
    spins = data.configurations
    diagonal = (spins * np.roll(spins, (1, 1), (1, 2)) + spins * np.roll(spins, (1, -1), (1, 2))).mean(
        axis=(1, 2)
    ) / 2
    assert data.observable("diagonal_bonds") == pytest.approx(diagonal)


@pytest.mark.parametrize("lattice", [12, slow((6, 6, 6))], ids=str)
def test_the_default_network_learns_the_plaquette(lattice):
    grid = np.linspace(0.5, 3, 12) if lattice == 12 else np.linspace(1, 1.8, 20)
    data = pr.sample(pr.GaugeIsing(lattice), grid, 1700 if lattice == 12 else 350, seed=11)
    assert pr.confusion(data).accuracy.mean() > pr.threshold_curve(data, "plaquette").accuracy.mean() - 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.Hamiltonian(4, {((0,), (1,)): 1}), r"term \(\(0,\), \(1,\)\).*2 entries"),
        (lambda: pr.Hamiltonian(4, {((0, 0, 2),): 1}, channels=2), "names channel 2"),
        (lambda: pr.Hamiltonian(4, {}), "terms must hold"),
        (lambda: pr.Hamiltonian(4, {(): 1}), r"term \(\)"),
        (lambda: pr.Hamiltonian(4, {((0, 0),): np.inf}), r"term \(\(0, 0\),\)"),
        (lambda: pr.Hamiltonian(4, BONDS, states=(1, 1, 0)), "states"),
        (lambda: pr.Hamiltonian(4, {((0, 0), (0, k)): 1 for k in range(300)}), "256"),
        (lambda: pr.Hamiltonian(4, {((0, 0),) * 17: 1}), "16 offsets"),
        (lambda: pr.BaxterWu(16), "15 or 18"),
        (lambda: pr.J1J2(7, -1), "6 or 8"),
        (lambda: pr.sample(pr.BaxterWu(6), 2, 10, "wolff"), "joins spins along bonds"),
        (lambda: pr.sample(pr.BlumeCapel(6), 2, 10, "wolff"), "does not sample"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("update", ["metropolis", "random_metropolis", "wolff", "swendsen_wang"])
@pytest.mark.parametrize(
    "terms",
    [
        {**BONDS, ((0, 0), (0, 0)): -0.8},
        {((0, 0), (0, 1)): -1, ((0, 0), (1, 0)): 1, ((0, 0),): 0.4},
        {((0, 0), (0, 1)): 1, ((0, 0), (0, 0), (1, 0), (1, 0)): 0.7},
    ],
    ids=["blume_capel", "field", "biquadratic"],
)
def test_spins_with_vacancies_are_stationary_on_bits(backend, terms, update):
    model = pr.Hamiltonian((2, 3), terms, (-1, 0, 1))
    assert model.native.bundle_width(20_000, [pr.Update(update)]) == 256 or update == "swendsen_wang"
    move = mover(model, 1.5, update, 3, None)
    assert stationarity_p_value(exact(model, terms, 1.5), move, 40_000) > FALSE_ALARM
