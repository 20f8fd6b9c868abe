"""Snapshots of anything, along any parameter, and scans that make them."""

import re
from functools import reduce

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from truth import assert_within, slow

import phaserust as pr
from phaserust import inspection

THERMAL_WORDS = re.compile("temperature|energy|specific.heat|heat capacity|hotter|colder", re.IGNORECASE)


def ground_state_snapshots(sites, fields, count, rng):
    """Of the ring H = −Σ ZZ − g Σ X, by exact diagonalisation, measured along Z."""
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    states = np.arange(2**sites)
    spins = 1 - 2 * (states[:, None] >> np.arange(sites) & 1)
    bonds = sparse.diags_array((spins * np.roll(spins, 1, 1)).sum(axis=1).astype(float))
    flips = reduce(
        lambda a, b: a + b,
        (sparse.eye_array(2**sites, format="csr")[states ^ 1 << site] for site in range(sites)),
    )
    drawn = []
    for field in fields:
        chances = eigsh(-bonds - field * flips, 1, which="SA", v0=np.ones(2**sites))[1][:, 0] ** 2
        drawn.append(spins[rng.choice(states, count, p=chances / chances.sum())])
    return pr.Snapshots(np.concatenate(drawn), {"g": np.repeat(fields, count)})


@pytest.fixture(scope="module")
def ring():
    return ground_state_snapshots(12, np.linspace(0.2, 1.8, 17), 1200, np.random.default_rng(0))


def test_the_quantum_ring_peaks_near_its_critical_field_and_is_told_nothing_thermal(ring, tmp_path):
    result = pr.diagnose(ring)
    assert result.peak.value == pytest.approx(1, abs=0.15)
    assert (result.order.name, result.order.side) == ("uniform", "below")
    assert "g = " in result.verdict
    result.save_report(tmp_path / "report.html")
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not THERMAL_WORDS.search(page)
    assert set(result.detectors) == {"confusion", "pca", "prediction"}
    assert result.plot().axes[0].get_xlabel() == "guess g*"
    assert inspection.activations(result.curves["spins"].networks[0], ring[::20]).r_squared.max() > 0.5


def test_the_antiferromagnet_in_a_field():
    data = pr.scan(lambda h: pr.Ising(32, -1, h), {"h": np.linspace(0, 4.5, 31), "T": 1.5}, 300, seed=1)
    assert pr.confusion(data).peak.value == pytest.approx(2.7, abs=0.15)


def test_a_field_through_zero_is_not_blinded_by_spin_flips():
    data = pr.scan(lambda h: pr.Ising(16, 1, h), {"h": np.linspace(-0.1, 0.1, 21), "T": 2}, 200, seed=1)
    peak = pr.confusion(data).peak
    assert not data.space.symmetry.spins.mirror
    assert_within(peak.value, 0, peak.error, sigmas=3)
    assert peak.error < 0.01


@pytest.mark.parametrize(
    ("model", "flip", "operations"),
    [
        (pr.Ising(8), True, 8),
        (pr.Hamiltonian(8, {((0, 0), (0, 1)): 1, ((0, 0), (1, 0)): 0.5}), True, 4),
        (pr.BaxterWu(9), False, 4),
        (pr.GaugeIsing(8), True, 2),
        (pr.Hamiltonian(8, {((0, 0), (0, 1), (1, 0)): 1}), False, 2),
    ],
    ids=str,
)
def test_symmetries_are_those_that_the_data_have(model, flip, operations):
    symmetry = pr.sample(model, [1.8, 2.2, 2.6, 3.0], 800, seed=1).without_model().space.symmetry
    assert (symmetry.spins.mirror, len(symmetry.operations), symmetry.translations) == (
        flip,
        operations,
        True,
    )


@pytest.mark.parametrize("seed", [0, 1, *(slow(seed) for seed in range(2, 20))])
def test_shuffled_parameters_give_no_peak(ring, seed):
    part = ring[::4]
    labels = np.random.default_rng(seed).permutation(part.parameters["g"])
    result = pr.diagnose(pr.Snapshots(part.configurations, {"g": labels}), seed=seed)
    assert (result.peak, result.formula, result.learned) == (None, None, None)


@pytest.mark.parametrize("kept", [slice(None), [0, 2, 4, 6, 7, 8, 9, 10, 12, 14, 16]], ids=["even", "uneven"])
@pytest.mark.parametrize(("scale", "shift"), [(1, -1), (1e-9, 0), (50, 1e4), (-2, 0)])
def test_the_peak_moves_with_the_parameter(ring, kept, scale, shift):
    data = ring[np.isin(ring.point, np.arange(17)[kept])]
    moved = pr.Snapshots(data.configurations, {"x": scale * data.parameters["g"] + shift})
    before, after = (pr.threshold_curve(one, "neighbour_correlation").peak for one in (data, moved))
    assert (after.value - shift) / scale == pytest.approx(
        before.value, abs=1e-6 if scale > 0 else 3 * before.error
    )


@pytest.mark.parametrize(("low", "high"), [(0.5, 1.5), (0.7, 1.6), (0.4, 1.3)])
def test_a_transition_in_a_gap_is_placed_there(ring, low, high):
    g = ring.parameters["g"].round(6)
    peak = pr.confusion(ring[(g <= low) | (g >= high)]).peak
    assert low <= peak.value <= high
    assert (high - low) / 2 - 1e-9 <= peak.error < 0.75 * (high - low)


def test_a_gap_elsewhere_does_not_draw_the_peak(ising_data):
    data = ising_data[(ising_data.temperature < 3.1) | (ising_data.temperature > 4.5)]
    assert pr.threshold_curve(data.without_model(), "neighbour_correlation").peak.value == pytest.approx(
        2.3, abs=0.15
    )


class OwnNetwork:
    """Only fit and predict, and it asks for the lattice shape."""

    features = "configurations"

    def bonds(self, X):
        return (X * np.roll(X, 1, 1) + X * np.roll(X, 1, 2)).mean(axis=(1, 2))

    def fit(self, X, y):
        self.level = np.quantile(self.bonds(X), y.mean())

    def predict(self, X):
        return self.bonds(X) < self.level


def test_a_users_own_network(ising_data):
    network = OwnNetwork()
    result = pr.diagnose(ising_data[::2], network, n_jobs=1)
    assert result.peak.value == pytest.approx(2.3, abs=0.15)
    assert result.learned == "energy"
    assert not hasattr(network, "level")


@parametrize_with_checks([pr.MLP(n_steps=150, learning_rate=0.05), pr.CNN(n_steps=100)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_scan_of_two_parameters_has_the_exact_energies_also_when_streamed(tmp_path):
    grid = {"J": [-0.5, 0.7, 1.0], "T": [2.0, 3.0]}
    data = pr.scan(lambda J: pr.Ising(4, J), grid, 3000, seed=1, n_jobs=1)
    for J in grid["J"]:
        for T in grid["T"]:
            energies = pr.Ising(4, J).observable("energy", data.at(J=J, T=T).configurations)
            assert_within(energies.mean(), pr.exact.kaufman(4, T, J=abs(J))["energy"], energies.std() / 48)
    for _ in range(2):
        pr.scan(
            lambda J: pr.Ising(4, J),
            grid,
            3000,
            seed=1,
            checkpoint=tmp_path / "parts",
            out=tmp_path / "scan.h5",
        )
        assert np.array_equal(pr.load(tmp_path / "scan.h5").configurations, data.configurations)
    train, test = data.split()
    assert not set(train.chain) & set(test.chain)
    with pytest.raises(ValueError, match="phase_diagram"):
        pr.diagnose(data)


def test_a_parameters_name_stays_text(ring, tmp_path):
    name = "<i>$x_{$</i>"
    data = pr.Snapshots(ring.configurations[::8], {name: ring.parameters["g"][::8]})
    result = pr.diagnose(data)
    result.save_report(tmp_path / "report.html")
    for page in (
        (tmp_path / "report.html").read_text(encoding="utf-8"),
        result._repr_html_(),
        data._repr_html_(),
    ):
        assert "<i>" not in page
        assert "&lt;i&gt;" in page


SPINS = np.random.default_rng(0).integers(0, 2, (40, 4, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.Snapshots(SPINS, {"g": [1, 2]}), r"parameters\['g'\]"),
        (lambda: pr.Snapshots(SPINS, {"g": np.full(40, np.nan)}), r"parameters\['g'\]"),
        (lambda: pr.Snapshots(SPINS, {"a": 1, "b": 1, "c": 1}), "parameters must be one or two"),
        (lambda: pr.diagnose(pr.Snapshots(SPINS, {"g": np.arange(40) % 3})), "four values of g"),
        (lambda: pr.Snapshots(0 * SPINS, {"g": 1}), "configurations are constant"),
        (lambda: pr.Snapshots(SPINS, {"g": 1}, pr.Lattice(5)), "lattice"),
        (lambda: pr.Snapshots(SPINS, {"g": 1}).observable("energy"), "phaserust.Dataset"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
