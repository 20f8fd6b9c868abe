"""`locate_transition` on models, at small sizes, against known transitions."""

import itertools
import json

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.sparse.linalg import eigsh

import phaserust as pr
from phaserust.scaling import locate_transition, search_transition
from phaserust.scaling.binder import _is_ordered
from phaserust.scaling.survey import Survey

SQUARE = 2 / np.log(1 + np.sqrt(2))
QUICK = {"n_samples": 5000, "seed": 1}


def potts(q):
    return 1 / np.log(1 + np.sqrt(q))


def agrees(estimate, truth, largest_error, errors=4):
    """Four errors, since among dozens of comparisons three would be exceeded every few seeds."""
    return abs(estimate.value - truth) < errors * estimate.error and estimate.error < largest_error


def is_labelled(figure):
    figure.draw_without_rendering()
    return all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)


@pytest.mark.parametrize("J", [1.7, -1.0, 1e-21])
def test_the_square_ising_model_scales_with_its_coupling(J):
    found = locate_transition(lambda size: pr.Ising(size, J), (8, 16, 32), n_samples=20_000, seed=1)
    assert agrees(found, abs(J) * SQUARE, abs(J) * 0.008)
    assert agrees(found.nu, 1, 0.1)
    assert agrees(found.exponents["beta/nu"], 1 / 8, 0.02)
    assert agrees(found.exponents["gamma/nu"], 7 / 4, 0.06)
    assert (found.kind, found.order) == ("continuous", "uniform" if J > 0 else "staggered")
    assert agrees(found.crossings[16, 32], abs(J) * SQUARE, abs(J) * 0.01)


def test_a_result_can_be_stored_and_drawn():
    found = locate_transition(pr.Ising(4), (8, 16), **QUICK)
    assert found.error == pytest.approx(np.hypot(found.statistical_error, found.drift))
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["sizes"] == [8, 16]
    stats = found.statistics[16]
    exact = pr.exact.kaufman((16, 16), stats.temperatures)["energy"]
    assert (np.abs(stats["energy"].value - exact) < 4 * stats["energy"].error).all()
    assert found.quantity in stats
    assert is_labelled(found.plot())


@pytest.mark.parametrize(
    ("make", "sizes", "truth", "order"),
    [
        (lambda size: pr.J1J2(size, -1), (8, 16, 24), 2.082, "stripes"),
        (pr.BaxterWu, (6, 12, 18), SQUARE, "three sublattices"),
        (pr.Ising(pr.Lattice(8, boundary="open")), (8, 16, 32), SQUARE, "uniform"),
        (lambda size: pr.GaugeIsing((size,) * 3), (4, 6, 8), 1 / 0.7614133, None),
    ],
    ids=["stripes", "baxter_wu", "open", "gauge"],
)
def test_any_order_or_none(make, sizes, truth, order):
    found = locate_transition(make, sizes, **QUICK)
    assert agrees(found, truth, 0.015 * truth)
    assert found.order == order
    assert found.kind != "first_order"
    assert is_labelled(found.plot())


def test_the_callers_own_order_parameter():
    def stripes(spins):
        signs = (-1) ** np.arange(spins.shape[1])
        return np.stack([spins.mean(axis=1) @ signs, spins.mean(axis=2) @ signs], axis=1) / len(signs)

    found = locate_transition(lambda size: pr.J1J2(size, -1), (8, 16, 24), order=stripes, **QUICK)
    assert agrees(found, 2.082, 0.015 * 2.082)


@pytest.mark.slow
def test_a_first_order_transition_has_its_latent_heat():
    found = locate_transition(lambda size: pr.Potts(size, 10), (8, 12, 16), n_samples=1000, seed=1)
    assert found.kind == "first_order"
    assert agrees(found, potts(10), 0.002)
    assert agrees(found.latent_heat, 0.696049, 0.05)
    assert is_labelled(found.plot())


def test_a_strong_first_order_transition_shows_on_tiny_lattices():
    found = locate_transition(lambda size: pr.Potts(size, 20), (4, 6, 8), n_samples=500, seed=1)
    assert found.kind == "first_order"
    assert agrees(found, potts(20), 0.02)
    assert is_labelled(found.plot())


def test_a_weak_first_order_transition_is_undecided():
    found = locate_transition(lambda size: pr.Potts(size, 6), (8, 12, 16), **QUICK)
    assert found.kind == "undecided"
    assert "Sizes of 32 and 64" in found.evidence


def test_the_recovery_from_a_dip_of_the_cumulant_is_no_order():
    """Measured on the six-state Potts model, whose transition lies at 0.808."""
    small, large = (
        pr.Estimate(np.array(values), np.full(4, 0.03))
        for values in ([6.66, 3.68, 0.25, 0.77], [7.98, 4.78, 0.80, 0.87])
    )
    found = Survey((8, 16), np.array([0.617, 0.769, 0.958, 1.193]), small, large)
    assert _is_ordered(found).tolist() == [True, True, False, False]


def test_the_xy_model_and_its_bilayer():
    single = locate_transition(pr.XY, (8, 12, 16), **QUICK)
    assert agrees(single, 0.893, 0.01)
    assert is_labelled(single.plot())
    double = locate_transition(lambda size: pr.XY((2, size, size)), (8, 12, 16), **QUICK)
    # Two layers that were locked together would act as one with twice the coupling.
    assert 1.3 * single.value < double.value < 2 * single.value
    assert single.kind == double.kind == "kosterlitz_thouless"


@pytest.mark.parametrize(
    "make",
    [
        lambda size: pr.Ising((size,)),
        lambda size: pr.Ising((4, size)),
        lambda size: pr.XY((4, size)),
        lambda size: pr.Ising(size, h=0.2),
        lambda size: pr.Ising(size, h=0.01),
        pr.GaugeIsing,
        pr.Heisenberg,
    ],
    ids=["chain", "strip", "xy_strip", "field", "weak_field", "gauge", "heisenberg"],
)
def test_no_transition_is_claimed_where_there_is_none(make):
    found, finding = search_transition(make, (6, 8, 12, 16), **QUICK)
    assert found is None
    assert finding.answer is not True
    assert any(letter.isdigit() for letter in finding.evidence)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": (16,)}, "at least two different sizes"),
        ({"between": (2.5, 2.5)}, "a lower and a higher"),
        ({"between": (2.8, 3.5)}, "misses the crossing, which lies below"),
        ({"between": (1.2, 1.9)}, "misses the crossing, which lies above"),
        ({"precision": 1e-7}, "would take about .* more than time_limit"),
        ({"precision": -1}, "precision"),
        ({"order": lambda spins: spins.mean()}, "one finite number or vector for each"),
        ({"model": lambda size: pr.Ising(size, -1), "sizes": (8, 15)}, "multiples of 2"),
    ],
)
def test_bad_requests_say_what_to_change(options, message):
    with pytest.raises(ValueError, match=message):
        locate_transition(**{"model": pr.Ising, "sizes": (8, 16), **QUICK, **options})


def test_a_precision_is_reached_and_announced(capsys):
    found = locate_transition(pr.Ising, (8, 16, 32), precision=0.002, n_samples=1000, seed=1, progress=True)
    assert agrees(found, SQUARE, 0.002)
    assert "of processor time" in capsys.readouterr().err


def test_threads_and_checkpoints_do_not_change_the_result(tmp_path, monkeypatch):
    settings = {"sizes": (8, 16), "n_samples": 20_000, "seed": 1}
    plain = locate_transition(pr.Ising, n_jobs=1, **settings)
    assert locate_transition(pr.Ising, n_jobs=2, checkpoint=tmp_path, **settings) == plain
    # With nothing left to sample with, the result must come from the checkpoint.
    monkeypatch.setattr("phaserust.sampling.runner.execute", None)
    monkeypatch.setattr("phaserust.sampling.runner.partial", lambda *_, **__: None)
    assert locate_transition(pr.Ising, checkpoint=tmp_path, **settings) == plain


@pytest.mark.slow
def test_a_cluster_gives_the_same_result():
    distributed, joblib = pytest.importorskip("distributed"), pytest.importorskip("joblib")
    settings = {"model": pr.J1J2(4, -1), "sizes": (8, 16), "n_samples": 1000, "seed": 1}
    plain = locate_transition(**settings)
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert locate_transition(**settings) == plain


def coexistence_on_a_strip(D, width):
    """Where the Blume–Capel transfer matrix has three nearly equal eigenvalues: up, down and empty."""
    rows = np.array(list(itertools.product((-1, 0, 1), repeat=width)))
    own = (rows * np.roll(rows, 1, axis=1) - D * rows**2).sum(axis=1) / 2

    def gap(temperature):
        values = eigsh(np.exp((rows @ rows.T + own + own[:, None]) / temperature), 3, which="LA")[0]
        return np.log(values.max() / values.min())

    return minimize_scalar(gap, bounds=(0.45, 0.65), options={"xatol": 1e-3}).x


def test_phases_of_nearly_equal_energy_are_told_apart_by_their_order():
    found = locate_transition(lambda size: pr.BlumeCapel(size, 1.98), (8, 12, 16), n_samples=1000, seed=1)
    assert (found.kind, found.quantity) == ("first_order", "magnetization")
    # The strips approach their limit about geometrically.
    a, b, c = (coexistence_on_a_strip(1.98, width) for width in (5, 6, 7))
    assert found.value == pytest.approx(c + (c - b) ** 2 / (2 * b - a - c), abs=0.005 + 4 * found.error)
    assert is_labelled(found.plot())


def test_a_dent_at_the_edge_of_the_samples_is_no_second_peak():
    """The specific heat of a bilayer peaks above the temperatures that its transition is sampled at."""
    found = pr.locate_transition(lambda size: pr.XY((2, size, size)), (8, 16, 32), seed=1)
    assert found.kind == "kosterlitz_thouless"
