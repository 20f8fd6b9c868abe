"""Lattices, models and their observables."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from truth import energy

import phaserust as pr

LATTICES = [
    pr.Lattice((3, 5)),
    pr.Lattice((4, 3, 2), boundary="open"),
    pr.Lattice(4, "triangular"),
    pr.Lattice((3, 4), "honeycomb"),
    pr.Lattice((9,)),
    pr.Lattice.from_edges([[0, 1], [1, 2], [0, 2], [2, 3]]),
]
KINDS = [
    lambda lattice, J: pr.Ising(lattice, J, 0.3),
    pr.XY,
    pr.Heisenberg,
    lambda lattice, J: pr.Potts(lattice, 5, J),
    lambda lattice, J: pr.Clock(lattice, 5, J),
]
sides = st.tuples(st.integers(2, 7), st.integers(2, 7))


def random_spins(model, count=20, seed=0):
    return pr.Chains(model, 1.0, count, seed=seed).configurations


@pytest.mark.parametrize("lattice", LATTICES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_the_energy_is_the_sum_over_bonds(backend, kind, lattice):
    for J in (-0.7, np.random.default_rng(0).normal(size=len(lattice.edges))):
        model = kind(lattice, J)
        spins = random_spins(model)
        assert model.observable("energy", spins) == pytest.approx(
            energy(model, spins) / lattice.n_sites, abs=1e-5
        )
        assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize(
    "lattice", [pr.Lattice((3, 5)), pr.Lattice((7, 301)), pr.Lattice(9, "kagome")], ids=str
)
@pytest.mark.parametrize("kind", KINDS)
def test_one_configuration_is_measured_as_one_of_many(backend, kind, lattice):
    for J in (-0.7, np.random.default_rng(0).normal(size=len(lattice.edges))):
        model = kind(lattice, J)
        spins = random_spins(model)
        assert model.observable("energy", spins[0]) == pytest.approx(
            energy(model, spins[:1])[0] / lattice.n_sites, abs=1e-5
        )
        for name in model.observables:
            assert model.observable(name, spins[0]) == pytest.approx(
                model.observable(name, spins)[0], abs=1e-5
            )


@pytest.mark.parametrize("lattice", [pr.Lattice((150, 131)), pr.Lattice(140, "triangular", "open")], ids=str)
def test_a_large_chain_measures_itself_as_its_configurations_do(backend, lattice):
    model = pr.Ising(lattice, pr.glass_couplings(lattice, 0.1, seed=0), h=0.1)
    options = {"update": "metropolis", "burn_in": 3, "spacing": 1, "seed": 0}
    stats, data = pr.measure(model, 2.0, 10, **options), pr.sample(model, 2.0, 10, **options)
    assert stats["energy"].value == pytest.approx(energy(model, data.configurations).mean() / lattice.n_sites)
    assert stats["signed_magnetization"].value == pytest.approx(data.configurations.mean())


def test_bonds_of_the_regular_lattices():
    spins = random_spins(pr.Ising((5, 6))).astype(float)

    def bonds(*shifts):
        return -sum((spins * np.roll(spins, shift, (1, 2))).mean(axis=(1, 2)) for shift in shifts)

    nearest = bonds((0, 1), (1, 0))
    assert pr.Ising((5, 6)).observable("energy", spins) == pytest.approx(nearest)
    assert pr.Ising(pr.Lattice((5, 6), "triangular")).observable("energy", spins) == pytest.approx(
        nearest + bonds((1, 1))
    )
    lattice = pr.Lattice((5, 6), shells=3)
    model = pr.Ising(lattice, pr.shell_couplings(lattice, 1, -0.5, 0.25))
    assert model.observable("energy", spins) == pytest.approx(
        nearest - 0.5 * bonds((1, 1), (1, -1)) + 0.25 * bonds((0, 2), (2, 0)), abs=1e-6
    )
    honeycomb = pr.Lattice(4, "honeycomb")
    assert honeycomb.shape == (4, 4, 2)
    assert (np.bincount(honeycomb.edges.ravel()) == 3).all()
    assert pr.Ising(4, h=1.0).observable("energy", np.ones((1, 4, 4))) == -3


@given(shape=sides, seed=st.integers(0, 100), angle=st.floats(0, 7))
def test_observables_keep_their_symmetries(shape, seed, angle):
    for model, turned in (
        (pr.Ising(shape), np.negative),
        (pr.XY(shape), lambda spins: angle - spins),
        (pr.Potts(shape, 4), lambda spins: (spins + 1) % 4),
    ):
        spins = random_spins(model, seed=seed)
        for name in {"energy", "magnetization", "vortex_density"} & set(model.observables):
            for image in (turned(spins), np.roll(spins, (1, seed), (1, 2)), spins[:, ::-1]):
                assert model.observable(name, image) == pytest.approx(model.observable(name, spins), abs=1e-5)


def test_magnetisations_and_overlap():
    spins = random_spins(pr.Ising(6))
    checkerboard = (-1) ** np.indices((6, 6)).sum(axis=0)
    assert pr.Ising(6).observable("signed_magnetization", spins) == pytest.approx(spins.mean(axis=(1, 2)))
    assert pr.Ising(6).observable("staggered_magnetization", spins) == pytest.approx(
        abs((spins * checkerboard).mean(axis=(1, 2)))
    )
    assert pr.Ising(6).overlap(spins, spins[::-1]) == pytest.approx((spins * spins[::-1]).mean(axis=(1, 2)))
    angles = random_spins(pr.XY(6))
    assert pr.XY(6).observable("magnetization", angles) == pytest.approx(
        abs(np.exp(1j * angles).mean(axis=(1, 2))), abs=1e-5
    )


@given(
    angles=sides.flatmap(
        lambda shape: arrays(
            float, shape, elements=st.sampled_from([0, np.pi, np.pi / 2]) | st.floats(-10, 10)
        )
    )
)
def test_net_vorticity_on_a_torus_is_zero(backend, angles):
    assert pr.vorticity(angles).sum() == 0


@pytest.mark.parametrize("shape", [(7, 37), (131, 70), (3, 5000)])
def test_vorticity_is_the_winding_of_each_plaquette(backend, shape):
    angles = random_spins(pr.XY(shape))
    along_x, along_y = (np.angle(np.exp(1j * (np.roll(angles, -1, axis) - angles))) for axis in (2, 1))
    windings = np.rint((along_x + np.roll(along_y, -1, 2) - np.roll(along_x, -1, 1) - along_y) / (2 * np.pi))
    assert np.array_equal(pr.vorticity(angles), windings)
    assert np.array_equal(pr.vorticity(angles, "open"), windings[:, :-1, :-1])
    assert pr.XY(shape).observable("vortex_density", angles) == pytest.approx(abs(windings).mean(axis=(1, 2)))


@pytest.mark.parametrize(
    "relaid",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, 1)[:, ::2],
        lambda x: x.astype(">f8"),
        lambda x: x.tolist(),
        lambda x: x.astype(np.longdouble),
    ],
)
def test_any_layout_or_dtype_gives_the_same_result(relaid):
    angles, spins = random_spins(pr.XY((4, 6))), random_spins(pr.Ising((4, 6)))
    assert np.array_equal(pr.vorticity(relaid(angles)), pr.vorticity(angles))
    for model, values in ((pr.XY((4, 6)), angles), (pr.Ising((4, 6)), spins)):
        assert np.array_equal(model.observable("energy", relaid(values)), model.observable("energy", values))
    assert np.array_equal(pr.Chains(pr.Ising((4, 6)), 1.0, 20, start=relaid(spins)).configurations, spins)


def test_winding_walls_against_labelling():
    def winds(mask):
        # A domain that winds reaches the rim from the middle copy; one that does not stays well inside.
        labels = ndimage.label(np.tile(mask, (9, 9)))[0]
        middle = labels[40:50, 40:50]
        rim = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
        return np.isin(middle[middle > 0], rim).any()

    data = pr.quench(pr.Ising(10), [0.5, 2.0], 150, sweeps=15, seed=0)
    expected = [winds(spins > 0) and winds(spins < 0) for spins in data.configurations]
    assert 20 < sum(expected) < 280
    assert data.observable("winding_wall").tolist() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.Lattice(()), "shape"),
        (lambda: pr.Lattice((0, 4)), "shape"),
        (lambda: pr.Lattice(2.5), "shape"),
        (lambda: pr.Lattice(4, "pyrochlore"), "kind must be one of"),
        (lambda: pr.Lattice(4, boundary="closed"), "boundary must be one of"),
        (lambda: pr.Ising(100_000), "shape .* needs .* memory"),
        (lambda: pr.Lattice.from_edges([[0, 0]]), "edges .* self-loop"),
        (lambda: pr.Lattice.from_edges([[0, -1]]), "edges must name sites"),
        (lambda: pr.Lattice.from_edges([[0, 5]], n_sites=3), "edges must name sites"),
        (lambda: pr.Potts(4, 1), "q must be at least 2"),
        (lambda: pr.Ising(4, J=np.ones(5)), "J must be one number or one for each of the 32 bonds"),
        (lambda: pr.Ising(4, h=np.nan), "h must be finite"),
        (lambda: pr.Ising(4).observable("energy", np.zeros((1, 4, 4))), r"\+1 or -1"),
        (lambda: pr.Potts(4, 3).observable("energy", np.full((1, 4, 4), 259)), "from 0 to 2"),
        (lambda: pr.XY(4).observable("energy", np.full((1, 4, 4), np.inf)), "finite angles"),
        (lambda: pr.Ising(4).observable("energy", np.ones((1, 5, 5))), "do not fit"),
        (lambda: pr.Ising(4).observable("entropy", np.ones((1, 4, 4))), "name must be one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        call()


def test_models_are_immutable():
    with pytest.raises(AttributeError):
        pr.Ising(4).J = 2.0
