"""`locate_transition` against known transitions."""

import numpy as np
import pytest

import phaserust as pr

SQUARE = 2 / np.log(1 + np.sqrt(2))
slow = pytest.mark.slow


def test_the_square_ising_model_scales_with_its_coupling():
    found = pr.locate_transition(lambda size: pr.Ising(size, J=1.7), seed=1)
    assert abs(found.value - 1.7 * SQUARE) < min(1.7 * 0.003, 3 * found.error)
    assert found.nu.value == pytest.approx(1, abs=max(0.05, 3 * found.nu.error))
    assert found.error > found.statistical_error
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in found.plot().axes)


@pytest.mark.parametrize(
    ("make", "sizes", "truth", "tolerance"),
    [
        (pr.XY, (8, 12, 16), 0.893, 0.025),
        (lambda size: pr.Ising(size, J=-1), (8, 16), SQUARE, 0.02),
        pytest.param(pr.XY, (16, 32, 64), 0.893, 0.01, marks=slow),
        pytest.param(lambda size: pr.Ising((size,) * 3), (8, 12, 16), 4.5115233, 0.01, marks=slow),
        pytest.param(lambda size: pr.XY((size,) * 3), (8, 12, 16), 2.2018441, 0.011, marks=slow),
        pytest.param(
            lambda size: pr.Ising(pr.Lattice(size, "triangular")),
            (16, 32, 64),
            4 / np.log(3),
            0.018,
            marks=slow,
        ),
        pytest.param(
            lambda size: pr.Ising(pr.Lattice(size, "honeycomb")),
            (16, 32, 64),
            2 / np.log(2 + 3**0.5),
            0.0075,
            marks=slow,
        ),
        pytest.param(lambda size: pr.Potts(size, 3), (16, 32, 64), 1 / np.log(1 + 3**0.5), 0.005, marks=slow),
    ],
)
def test_known_transitions(make, sizes, truth, tolerance):
    found = pr.locate_transition(make, sizes, seed=1)
    assert abs(found.value - truth) < min(tolerance, 3 * found.error)


@pytest.mark.parametrize(
    "make", [lambda size: pr.Ising((size,)), lambda size: pr.Ising(size, h=0.2)], ids=["chain", "field"]
)
def test_no_transition_is_none(make):
    assert pr.locate_transition(make, (8, 16, 32), between=(1.0, 4.0), seed=1) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": (16,)}, "at least two different sizes"),
        ({"between": (2.5, 2.5)}, "a lower and a higher"),
        ({"between": (2.8, 3.5)}, "misses the crossing, which lies below"),
        ({"between": (1.2, 1.9)}, "misses the crossing, which lies above"),
    ],
)
def test_bad_requests_say_what_to_change(options, message):
    with pytest.raises(ValueError, match=message):
        pr.locate_transition(pr.Ising, **{"sizes": (8, 16), **options}, seed=1)


@pytest.mark.parametrize("seed", range(4))
def test_an_open_lattice_has_its_transition_and_a_small_heisenberg_lattice_none(seed):
    found = pr.locate_transition(
        pr.Ising(pr.Lattice(8, boundary="open")), (8, 16), n_samples=10_000, seed=seed
    )
    assert abs(found.value - SQUARE) < 3 * found.error
    assert pr.locate_transition(pr.Heisenberg, (4, 8), (0.3, 1.3), seed=seed) is None
