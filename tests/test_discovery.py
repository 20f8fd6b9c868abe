"""The formula, the order, the Hamiltonian and the phase diagram, from snapshots alone."""

import re

import numpy as np
import pytest
from truth import assert_within, slow

import phaserust as pr

BONDS = {((0, 0), (0, 1)), ((0, 0), (1, 0))}
DIAGONALS = {((0, 0), (1, 1)), ((0, 0), (1, -1))}
#: The model, its range of temperatures, the terms that lead (None for all), and the order.
CASES = {
    "ising": (pr.Ising(12), (1.5, 3.5), BONDS, "uniform"),
    "antiferromagnet": (pr.Ising(12, -1), (1.5, 3.5), BONDS, "staggered"),
    "j1j2": (pr.J1J2(12, -1), (1.4, 3.2), DIAGONALS, "stripes"),
    "baxter_wu": (pr.BaxterWu(12), (1.8, 3.0), None, "three sublattices"),
    "gauge": (pr.GaugeIsing(12), (0.5, 3.0), None, None),
    "cubic_gauge": (pr.GaugeIsing((6, 6, 6)), (1.0, 1.8), None, None),
    "xy": (pr.XY(12), (0.4, 1.6), BONDS, "uniform"),
    "blume_capel": (pr.BlumeCapel(12, D=0.5), (1.0, 2.4), BONDS, "uniform"),
}


def unknown(model, between, seed, count=350):
    """Only arrays pass from the sampler to the analysis."""
    data = pr.sample(model, np.linspace(*between, 20), count, seed=seed)
    lattice = pr.Lattice(model.lattice.cells) if model.channels else None
    return pr.Snapshots(data.configurations, {"T": data.temperature}, lattice)


def true_terms(model):
    return dict(model.terms) if hasattr(model, "terms") else dict.fromkeys(BONDS, model.J)


def is_found(name, seed):
    model, between, leading, order = CASES[name]
    data, terms = unknown(model, between, seed), true_terms(model)
    formula, found, inferred = pr.find_formula(data), pr.find_order(data), pr.infer_model(data)
    leading = leading or set(terms)
    couplings = inferred.couplings
    return {
        "formula": set(list(formula.terms)[: len(leading)]) == leading and set(formula.terms) <= set(terms),
        "order": (found and found.name) == order,
        "terms": set(couplings) == set(terms),
        "couplings": all(
            abs(own.value - terms.get(term, 0)) < min(4 * own.error, 0.03 * abs(terms.get(term, 0)))
            for term, own in couplings.items()
        ),
        "fits": inferred.fits,
    }


@pytest.mark.parametrize("name", CASES)
def test_the_formula_the_order_and_the_hamiltonian(name):
    # Each check may miss once in a hundred, so a second seed may stand in.
    assert all(is_found(name, 100).values()) or all(is_found(name, 101).values())


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_they_are_found_for_nine_seeds_in_ten(name):
    runs = [is_found(name, seed) for seed in range(200, 210)]
    assert all(sum(bool(run[check]) for run in runs) >= 9 for check in runs[0]), runs


def test_a_formula_and_an_order_apply_to_other_sizes():
    data, rows = unknown(pr.J1J2(8, -1), (1.4, 3.2), 0, 100), np.tile([[1], [-1]], (10, 20))
    order, formula = pr.find_order(data), pr.find_formula(data)
    assert sorted(order.wavevectors.tolist()) == [[0, 0.5], [0.5, 0]]
    assert order([rows, rows.T, rows**2]) == pytest.approx([1, 1, 0], abs=1e-5)
    assert formula([rows]) == pytest.approx(-2)


def test_a_formula_across_a_gap_between_frozen_and_noisy_samples():
    grid = np.r_[np.linspace(0.2, 0.8, 12), np.linspace(3, 9, 12)]
    formula = pr.find_formula(pr.sample(pr.Ising((150,)), grid, 200, seed=0).without_model())
    assert list(formula.terms) == [((0,), (1,))]
    assert formula.coefficients[0].error < 0.1


@pytest.fixture(scope="module")
def ferromagnet():
    return unknown(pr.Ising(12), (1.5, 3.5), 1, 200)


@pytest.mark.parametrize("seed", range(4))
def test_noisy_real_values_keep_their_bonds_and_a_formula_says_what_its_spins_are(ferromagnet, seed):
    noise = np.random.default_rng(seed).normal(5, 0.2, ferromagnet.configurations.shape)
    formula = pr.find_formula(pr.Snapshots(ferromagnet.configurations + noise, ferromagnet.parameters))
    assert set(list(formula.terms)[:2]) == BONDS
    assert re.search(r"s = \(value − [45]\.\d+\)/1\.0", str(formula))


def test_tails_that_end_near_pi_are_no_angles():
    values = np.clip(np.random.default_rng(0).normal(0, 0.75, (2000, 12, 12)), -np.pi, np.pi)
    assert not pr.Snapshots(values, {"g": 1}).geometry.spins.planar


def test_order_is_found_in_awkward_data(ferromagnet):
    spins, parameters = ferromagnet.configurations, ferromagnet.parameters
    upright = spins * np.where(spins.sum(axis=(1, 2), keepdims=True) < 0, -1, 1)
    assert pr.find_order(pr.Dataset(pr.Ising(12), upright, parameters["T"])).name == "uniform"
    checkerboard, rng = (-1) ** np.indices((12, 12)).sum(axis=0), np.random.default_rng(0)
    with_holes = np.where(rng.random(spins.shape) < 0.03, 0, 1 + (spins * checkerboard > 0))
    assert pr.find_order(pr.Snapshots(with_holes, parameters)).name == "staggered"
    species = np.stack([spins, rng.choice([-1, 1], spins.shape)], axis=-1)
    assert pr.find_order(pr.Snapshots(species, parameters, pr.Lattice(12))).name == "the same in each cell"
    odd = pr.sample(pr.Ising(pr.Lattice(9, boundary="open"), -1), np.linspace(1, 3.2, 8), 100, seed=1)
    assert pr.find_order(odd).name == "staggered"
    twice = pr.scan(
        lambda g: pr.Ising(12, abs(g) + 0.01), {"g": np.linspace(-1, 1, 11), "T": 1.5}, 100, seed=0
    )
    assert (pr.find_order(twice).side, len(pr.find_order(twice).stretches)) == ("apart", 2)


def test_a_hamiltonian_that_nobody_named():
    terms = {((0,), (1,)): 0.6, ((0,), (3,)): -0.4, ((0,), (1,), (2,)): 0.5, ((0,),): 0.2}
    found = pr.infer_model(unknown(pr.Hamiltonian((60,), terms), (1, 3), 0))
    assert set(found.couplings) == set(terms)
    for term, coupling in found.couplings.items():
        assert_within(coupling.value, terms[term], coupling.error)
    assert pr.sample(found.model.resized(100), 2.0, 5).configurations.shape == (5, 100)


@pytest.mark.parametrize("kind", ["noise", "shuffled"])
def test_nothing_is_found_where_nothing_changes(kind):
    rng, data = np.random.default_rng(0), unknown(pr.Ising(12), (1.5, 3.5), 0)
    spins = (
        rng.integers(0, 2, data.configurations.shape)
        if kind == "noise"
        else rng.permutation(data.configurations)
    )
    data = pr.Snapshots(spins, data.parameters)
    assert (pr.find_formula(data), pr.find_order(data)) == (None, None)
    assert kind == "noise" or pr.infer_model(data).fits is False


def test_a_short_quench_does_not_fit():
    assert pr.infer_model(pr.quench(pr.Ising(12), np.linspace(1.5, 3.5, 20), 350, 5, seed=0)).fits is False


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ising", "baxter_wu"])
def test_errors_cover_and_equilibrium_is_seldom_rejected(name):
    model, between, *_ = CASES[name]
    runs = [pr.infer_model(unknown(model, between, seed, 100), seed=seed) for seed in range(300, 400)]
    covered = np.mean([abs(run.coefficients[0].value - 1) < run.coefficients[0].error for run in runs])
    assert_within(covered, 0.683, np.sqrt(0.683 * 0.317 / 100), sigmas=3.5)
    assert sum(run.fits is False for run in runs) <= 2


def test_few_or_frozen_samples_are_undecided():
    few = pr.sample(pr.Ising(8), [2, 2.5, 3, 4], 5, seed=0)
    frozen = pr.sample(pr.Ising(8), [0.1, 0.15, 0.2, 0.25], 100, seed=0)
    for data in (few, frozen):
        assert pr.infer_model(data).fits is None
        assert "formula is undecided" in pr.diagnose(data.without_model(), pr.CNN(n_steps=20)).verdict
    for options in ({"window": 7}, {"window": 4, "max_sites": 8}, {"max_terms": 1000}):
        with pytest.raises(ValueError, match=next(iter(options))):
            pr.find_formula(frozen, **options)


def anisotropic(side, count, samples):
    def model(Jx, Jy):
        return pr.Hamiltonian(side, {((0, 0), (0, 1)): Jx, ((0, 0), (1, 0)): Jy})

    grid = np.linspace(-1.45, 1.45, count)
    return pr.scan(model, {"Jx": grid, "Jy": grid, "T": 1}, samples, seed=1)


@pytest.mark.parametrize("size", [(16, 12, 100), slow((20, 30, 200))], ids=str)
def test_the_anisotropic_ising_model_has_five_regions(size):
    diagram = pr.phase_diagram(anisotropic(*size))
    x, y = np.meshgrid(*diagram.axes.values(), indexing="ij")
    exact = np.where(np.sinh(2 * abs(x)) * np.sinh(2 * abs(y)) > 1, 1 + (x > 0) + 2 * (y > 0), 0)
    assert len(diagram.names) == 5
    assert sum(np.bincount(exact[diagram.labels == label]).max() for label in range(5)) >= 0.95 * x.size
    assert diagram.metric.shape == (*x.shape, 2, 2)


@pytest.fixture(scope="module")
def frustrated():
    grid = {"J2": np.linspace(-1.2, 0.2, 8), "T": np.linspace(1.0, 3.6, 14)}
    return pr.scan(lambda J2: pr.J1J2(16, J2), grid, 100, seed=1)


def test_the_frustrated_model_has_three_regions_and_holes_stay(frustrated, tmp_path):
    diagram = pr.phase_diagram(frustrated[frustrated.point != 30])
    assert sorted(name.split()[0] for name in diagram.names) == ["no", "stripes", "uniform"]
    stripes = diagram.axes["T"][diagram.labels[1] == diagram.labels[1, 0]]
    assert stripes.max() + 0.1 == pytest.approx(2.08, abs=0.15)
    assert np.argwhere(diagram.labels < 0).tolist() == [[2, 2]]
    assert np.isnan(diagram.metric[2, 2]).all()
    diagram.save_report(tmp_path / "report.html")
    assert "3 regions" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert diagram.to_xarray()["labels"].sel(J2=-1.2, T=1.0) == diagram.labels[0, 0]


def test_shuffled_data_have_one_region(frustrated):
    shuffled = np.random.default_rng(0).permutation(frustrated.configurations)
    assert len(pr.phase_diagram(pr.Snapshots(shuffled, frustrated.parameters)).names) == 1
