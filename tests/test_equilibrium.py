"""Hard cases: a default run is in equilibrium, or it raises."""

import numpy as np
import pytest
from truth import assert_within

import phaserust as pr


def potts_transition(q):
    return 1 / np.log(1 + np.sqrt(q))


def test_no_supercooled_state_below_a_first_order_transition():
    model, temperature = pr.Potts(24, 10), 0.99 * potts_transition(10)
    energies = pr.sample(model, temperature, 500, seed=1).observable("energy")
    # The disordered phase lies above −1.1 and the ordered one near −1.7. Here the first weighs about e⁻⁵.
    assert (energies > -1.3).mean() < 0.06


def test_stripes_take_both_orientations():
    spins = pr.sample(pr.J1J2(16, -1), 1.2, 600, seed=1).configurations
    along_rows = (spins * np.roll(spins, 1, 2)).mean(axis=(1, 2)) > 0
    assert_within(along_rows.mean(), 0.5, 0.5 / np.sqrt(600))


def test_a_tempering_ladder_reaches_the_disordered_phase():
    ladder = pr.measure(pr.Potts(8, 20), 0.58, 200, tempering=True, seed=1).settings["ladder"]
    assert max(ladder["temperatures"]) > potts_transition(20)


def test_the_chains_of_a_short_quench_are_independent():
    runs = np.array(
        [pr.quench(pr.Ising(16), 1.0, 256, 2, seed=seed).observable("energy") for seed in range(150)]
    )
    ratio = runs.mean(axis=1).std(ddof=1) / (runs.std() / 16)
    assert_within(ratio, 1, 1 / np.sqrt(2 * 149))


def test_an_error_does_not_advise_what_is_in_use():
    with pytest.raises(pr.EquilibrationError) as caught:
        pr.sample(pr.Potts(32, 20), potts_transition(20), 100, tempering=True, budget=500, seed=0)
    assert "tempering=True" not in str(caught.value)
    assert 'update="auto"' not in str(caught.value)


def hard_case(kind, rng):
    """A model, a temperature, and whether an error is to be expected."""
    if kind == "potts":
        q, offset = int(rng.integers(5, 21)), rng.choice([-0.03, -0.01, 0, 0.01, 0.03])
        return (
            pr.Potts(int(rng.choice([8, 16, 24, 32])), q),
            potts_transition(q) * (1 + offset),
            q > 10 and offset == 0,
        )
    if kind == "j1j2":
        return pr.J1J2(int(rng.choice([8, 16, 32])), rng.uniform(-1.2, -0.4)), rng.uniform(0.7, 2.6), False
    lattice = pr.Lattice(int(rng.choice([6, 8, 12])))
    return (
        pr.Ising(lattice, pr.glass_couplings(lattice, seed=int(rng.integers(1000)))),
        rng.uniform(0.5, 1.5),
        False,
    )


def pure_phase(model, temperature, start, seed):
    chains = pr.Chains(model, temperature, 200, start, seed)
    chains.advance(3000)
    energies = chains.observable("energy")
    return energies.mean(), energies.std() / np.sqrt(200)


def from_pure_phases(model, temperature, seed):
    """Off the transition only the stable phase counts. At it they weigh q to 1 (Borgs and Kotecký, 1990)."""
    offset = temperature / potts_transition(model.q) - 1
    share = model.q / (model.q + 1) if abs(offset) < 0.005 else float(offset < 0)
    values, errors = np.transpose(
        [pure_phase(model, temperature, start, seed) for start in ("ordered", "random")]
    )
    return values @ [share, 1 - share], np.linalg.norm(errors * [share, 1 - share])


def references(usual, seed):
    """Energies with their errors. The first is that after thirty times the burn-in."""
    model, temperature, chosen = usual.model, usual.temperatures[0], usual.settings["chosen"][0]
    longer = {"burn_in": 30 * chosen["burn_in"], "spacing": chosen["spacing"]}
    tempering = bool(usual.settings["ladder"])
    data = pr.sample(model, temperature, 200, tempering=tempering, seed=seed, **longer)
    energy = data.statistics()["energy"]
    yield energy.value, energy.error
    # Such chains so seldom change phase that the phases can also be sampled apart.
    if chosen["burn_in"] > 50_000 and model.n_sites > 500:
        yield from_pure_phases(model, temperature, seed)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["potts", "j1j2", "glass"])
def test_a_default_run_agrees_with_thirty_times_the_burn_in_or_raises(kind):
    raised = 0
    for seed in range(20):
        model, temperature, excused = hard_case(kind, np.random.default_rng(seed))
        try:
            usual = pr.sample(model, temperature, 200, seed=seed)
        except pr.EquilibrationError:
            raised += not excused
            continue
        energy = usual.statistics()["energy"]
        for value, error in references(usual, seed + 100):
            assert_within(energy.value, value, np.hypot(energy.error, error), floor=1e-3)
    assert raised <= 2
