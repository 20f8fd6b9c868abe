"""The default search against exact and published transitions, and the honesty of its errors."""

from functools import partial

import numpy as np
import pytest
import test_scaling
from test_scaling import SQUARE, potts
from test_scaling_data import ising_sets, percolation, spans

import phaserust as pr
from phaserust.scaling import locate_transition, network_scaling

pytestmark = pytest.mark.slow
SEED = 57
agrees = partial(test_scaling.agrees, errors=3)


def cubic(size):
    return pr.Ising((size,) * 3)


def test_square_ising():
    found = locate_transition(pr.Ising, seed=SEED)
    assert agrees(found, SQUARE, 0.0004)
    assert agrees(found.nu, 1, 0.015)
    assert agrees(found.exponents["beta/nu"], 1 / 8, 0.003)
    assert agrees(found.exponents["gamma/nu"], 7 / 4, 0.01)


def test_cubic_ising_to_a_given_precision():
    found = locate_transition(cubic, precision=3e-4, seed=SEED)
    assert agrees(found, 4.5115233, 3e-4)
    assert agrees(found.nu, 0.62991, 0.005)


@pytest.mark.parametrize(
    ("make", "truth", "share", "kinds"),
    [
        (lambda size: pr.J1J2(size, -1), pr.Estimate(2.082, 0.001), 0.002, {"continuous"}),
        (pr.BlumeCapel, pr.Estimate(1.694, 0.0005), 0.002, {"continuous"}),
        (pr.Ising(pr.Lattice(4, "kagome")), 4 / np.log(3 + 2 * np.sqrt(3)), 0.002, {"continuous"}),
        (lambda size: pr.GaugeIsing((size,) * 3), 1 / 0.7614133, 0.005, {"continuous"}),
        (pr.Ising(pr.Lattice(6, "triangular"), -1, 3.0), pr.Estimate(1.34, 0.02), 0.02, {"continuous"}),
        (pr.XY, 0.893, 0.003, {"kosterlitz_thouless"}),
        (pr.Potts(4, 5), potts(5), 0.001, {"first_order", "undecided"}),
        (pr.Potts(4, 6), potts(6), 0.001, {"first_order", "undecided"}),
        (pr.Potts((4, 4, 4), 3), 1 / 0.550565, 0.001, {"first_order", "undecided"}),
    ],
    ids=[
        "j1j2",
        "blume_capel",
        "kagome",
        "gauge",
        "triangular",
        "xy",
        "potts5",
        "potts6",
        "cubic_potts",
    ],
)
def test_known_transitions(make, truth, share, kinds):
    found = locate_transition(make, seed=SEED)
    assert agrees(found - truth, 0, share * found.value)
    assert found.kind in kinds


@pytest.mark.parametrize(
    ("make", "place", "nu", "kinds"),
    [
        (pr.Potts(4, 3), potts(3), 5 / 6, {"continuous"}),
        (pr.Potts(4, 4), potts(4), 2 / 3, {"continuous", "undecided"}),
        (pr.BaxterWu, SQUARE, 2 / 3, {"continuous", "undecided"}),
    ],
    ids=["potts3", "potts4", "baxter_wu"],
)
def test_errors_allow_for_slow_corrections(make, place, nu, kinds):
    found = locate_transition(make, seed=SEED)
    assert agrees(found, place, 0.002 * place)
    assert agrees(found.nu, nu, 0.1)
    assert found.kind in kinds


@pytest.mark.parametrize(
    ("D", "kinds"),
    [
        (1.8, {"continuous"}),
        (1.96, {"continuous", "undecided"}),
        (1.97, {"first_order", "undecided"}),
        (1.98, {"first_order"}),
        (1.99, {"first_order"}),
    ],
)
def test_blume_capel_turns_first_order_beyond_its_tricritical_point(D, kinds):
    """Published values of that point lie near D = 1.966."""
    assert locate_transition(lambda size: pr.BlumeCapel(size, D), seed=SEED).kind in kinds


@pytest.mark.parametrize(("q", "latent_heat"), [(8, 0.486358), (10, 0.696049)])
def test_first_order_potts(q, latent_heat):
    found = locate_transition(pr.Potts(4, q), seed=SEED)
    assert found.kind == "first_order"
    assert agrees(found, potts(q), 0.0005)
    assert agrees(found.latent_heat, latent_heat, 0.05 * latent_heat)


def test_the_six_state_clock_model_has_two_transitions():
    found = locate_transition(pr.Clock(4, 6), seed=SEED)
    assert found.kind == "kosterlitz_thouless"
    assert (found.lower.value, found.value) == pytest.approx((0.70, 0.90), rel=0.03)


@pytest.mark.parametrize("model", [pr.GaugeIsing(4), pr.Heisenberg(4), pr.Ising((4,)), pr.Ising(4, h=0.05)])
def test_no_transition_is_claimed(model):
    assert locate_transition(model, seed=SEED) is None


def test_percolation():
    assert agrees(locate_transition(percolation((16, 32, 64), 1000, SEED), order=spans), 0.592746, 0.002)


def test_network_scaling():
    sets = ising_sets((10, 20, 30, 40), np.linspace(1.6, 3.0, 29), 500, SEED)
    assert agrees(network_scaling(sets, below=2.0, above=2.6), SQUARE, 0.01)


@pytest.mark.parametrize(
    ("make", "sizes", "truth"),
    [
        (pr.Ising, (8, 16, 24), SQUARE),
        (pr.Potts(4, 3), (8, 16, 24), potts(3)),
        (cubic, (4, 8, 12), 4.5115233),
    ],
    ids=["ising", "potts", "cubic"],
)
def test_errors_cover_the_truth_and_are_not_padded(make, sizes, truth):
    found = [locate_transition(make, sizes, n_samples=3000, seed=seed) for seed in range(1000, 1100)]
    values, errors = np.array([(one.value, one.error) for one in found]).T
    assert np.mean(np.abs(values - truth) < 2 * errors) >= 0.9
    assert np.median(errors) <= 2 * values.std()
