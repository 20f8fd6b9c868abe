"""Scaling of the caller's own data: snapshots, tables and networks."""

import json

import numpy as np
import pytest
from scipy import ndimage
from sklearn.ensemble import ExtraTreesClassifier
from test_scaling import SQUARE, agrees, is_labelled, potts

import phaserust as pr
from phaserust.discovery import infer_model
from phaserust.scaling import collapse, locate_transition, network_scaling, scale_inferred, search_transition


def spans(occupied):
    within_sample = np.zeros((3, 3, 3), bool)
    within_sample[1] = ndimage.generate_binary_structure(2, 1)
    clusters = ndimage.label(occupied > 0, within_sample)[0]
    return (np.isin(clusters[:, -1], clusters[:, 0]) & (clusters[:, -1] > 0)).any(axis=1)


def percolation(sizes, each, seed, low=0.5, high=0.7):
    rng, p = np.random.default_rng(seed), np.repeat(np.linspace(low, high, 21), each)
    return [
        pr.Snapshots(rng.random((len(p), size, size), np.float32) < p[:, None, None], {"p": p})
        for size in sizes
    ]


def ising_sets(sizes, temperatures, each, seed=0, **options):
    return [
        pr.sample(pr.Ising(size), temperatures, each, seed=100 * seed + size, **options) for size in sizes
    ]


@pytest.fixture(scope="module")
def sets():
    return ising_sets((8, 16, 24), np.linspace(1.8, 2.8, 21), 1000)


def test_data_sets_of_a_model_are_reweighted(sets):
    found = locate_transition(sets)
    assert agrees(found, SQUARE, 0.012)
    assert agrees(found.nu, 1, 0.15)
    assert found.quantity == "binder"


def test_snapshots_are_scaled_along_any_parameter(sets):
    found, finding = search_transition(
        [pr.Snapshots(data.configurations, {"g": -1 / data.temperature}, chain=data.chain) for data in sets]
    )
    assert agrees(found, -1 / SQUARE, 0.003)
    assert agrees(found.exponents["beta/nu"], 1 / 8, 0.06)
    assert "g = " in finding.evidence
    assert not any(word in finding.evidence + found.evidence for word in ("T =", "temperature", "energy"))
    assert is_labelled(found.plot())


def test_percolation_with_spanning_as_the_order():
    found = locate_transition(percolation((12, 24, 48), 300, seed=1), order=spans)
    assert agrees(found, 0.592746, 0.005)
    assert agrees(found.nu, 4 / 3, 0.25)


def test_independent_sites_show_no_transition_by_themselves():
    found, finding = search_transition(percolation((8, 12, 16), 50, seed=1))
    assert found is None
    assert not finding.answer


@pytest.mark.slow
def test_the_fisher_information_places_a_transition_with_no_order():
    temperatures = np.linspace(1.2, 1.7, 21)
    gauge = [pr.sample(pr.GaugeIsing((size,) * 3), temperatures, 4000, seed=size) for size in (4, 6, 8)]
    found = locate_transition([data.without_model() for data in gauge])
    assert found.quantity == "fisher_information"
    assert agrees(found, 1 / 0.7614133, 0.05)


@pytest.mark.parametrize("has_model", [True, False])
@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda sets: sets[:1], "at least two different sizes"),
        (lambda sets: [sets[0].at(1.8, 2.1), sets[1].at(2.4, 2.8)], "do not overlap"),
        (lambda sets: [data.at(1.8, 2.15) for data in sets], "do not cross .* add higher"),
    ],
)
def test_bad_data_say_what_to_add(sets, choose, message, has_model):
    with pytest.raises(ValueError, match=message):
        locate_transition([data if has_model else data.without_model() for data in choose(sets)])


def test_data_that_end_before_the_transition_do_not_deny_it():
    found, finding = search_transition(ising_sets((8, 16), np.linspace(3, 5, 8), 100))
    assert (found, finding.answer) == (None, None)
    assert "edge" in finding.evidence


def test_the_dip_above_a_first_order_transition_is_no_order():
    temperatures = np.linspace(0.68, 0.78, 11)
    found = locate_transition(
        [pr.sample(pr.Potts(size, 10), temperatures, 300, seed=size) for size in (6, 8, 12)]
    )
    assert agrees(found, potts(10), 0.02)
    assert found.kind != "continuous"


def table(rng, correction=0.0):
    sizes, x = np.repeat([8, 16, 32, 64], 25), np.tile(np.linspace(0.4, 0.6, 25), 4)
    y = np.tanh((x - 0.51) * sizes**0.75 + correction / sizes)
    return sizes, x, y + 0.01 * rng.normal(size=len(x)), np.full(len(x), 0.01)


@pytest.mark.parametrize("correction", [0.0, 0.5])
def test_the_errors_of_a_collapse_cover_the_truth(correction):
    rng = np.random.default_rng(0)
    fits = [collapse(*table(rng, correction)) for _ in range(30)]
    for estimates, truth in (([fit.critical for fit in fits], 0.51), ([fit.nu for fit in fits], 4 / 3)):
        values, errors = np.array([(one.value, one.error) for one in estimates]).T
        # With a true coverage of 95%, fewer than 25 of 30 happens once in 300 times.
        assert np.sum(np.abs(values - truth) < 2 * errors) >= 25
        assert np.median(errors) < 3 * values.std()
    assert json.dumps(fits[0].to_dict())
    assert is_labelled(fits[0].plot())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sizes, x, y, error: (sizes, x, y, 0 * error), "error must be positive"),
        (lambda sizes, x, y, error: (sizes, x[1:], y, error), "one entry for each point"),
        (lambda sizes, x, y, error: (0 * sizes + 8, x, y, error), "at least two different sizes"),
        (lambda sizes, x, y, error: (sizes, x + sizes, y, error), "do not overlap"),
        (lambda sizes, x, y, error: (sizes, x, y + sizes, error), "do not cross"),
    ],
)
def test_a_bad_table_says_what_to_add(change, message):
    with pytest.raises(ValueError, match=message):
        collapse(*change(*table(np.random.default_rng(0))))


def test_a_network_trained_far_away_finds_the_transition(sets):
    found = network_scaling(sets, below=2.0, above=2.6)
    assert agrees(found, SQUARE, 0.015)
    assert is_labelled(found.plot())
    with pytest.raises(ValueError, match=r"no samples with T up to 1\.5"):
        network_scaling(sets, below=1.5, above=2.6)


def test_any_other_classifier_gets_the_doubt_about_its_threshold(sets):
    found = network_scaling([data[::4] for data in sets], 2.0, 2.6, ExtraTreesClassifier(10))
    assert found.quantity == "network_output"
    assert agrees(found, SQUARE, 0.2)


@pytest.mark.slow
def test_baxter_wu_snapshots_of_one_size_give_the_transition():
    data = pr.sample(pr.BaxterWu(12), np.linspace(1.9, 2.9, 11), 400, seed=11).without_model()
    inference = infer_model(data)
    found, finding = scale_inferred(inference, (1.9, 2.9), seed=11)
    assert agrees(found, SQUARE, 0.015 * SQUARE)
    # T_c is proportional to the couplings, so it cannot be known much better than they are.
    assert found.error / found.value > 0.5 * inference.fit.errors.min()
    assert "inferred" in finding.evidence


@pytest.mark.slow
@pytest.mark.parametrize("has_model", [True, False])
def test_errors_allow_for_the_correlation_of_a_ladder(has_model):
    scores = []
    for seed in range(40):
        options = {"update": "metropolis", "tempering": True, "burn_in": 1000, "spacing": 1}
        ladders = ising_sets((8, 12, 16), np.linspace(2.0, 2.6, 25), 2000, seed, **options)
        found = search_transition([data if has_model else data.without_model() for data in ladders])[0]
        scores += [(found.value - SQUARE) / found.error] if found else []
    assert len(scores) >= 36
    assert np.mean(np.abs(scores) < 2) >= 0.85
