"""Confusion, its controls, the verdict and the report."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from truth import assert_within, slow

import phaserust as pr
from phaserust.diagnostics.peaks import significant_peaks

UNEVEN = [1.5, 1.75, 2.0, *np.linspace(2.1, 2.4, 7), 2.5, 2.6, 2.8, 3.0, 3.5]
PAPER = np.linspace(1, 5, 41)


def test_the_optimal_threshold_against_trying_every_one(ising_data):
    data = ising_data[::20]
    curve, energy = pr.threshold_curve(data, "energy"), data.observable("energy")
    for column, guess in enumerate(curve.guesses):
        hot, levels, right = data.temperature > guess, np.r_[-9, np.unique(energy)], []
        for train, test in curve.folds.splits:
            best = levels[((energy[train] > levels[:, None]) == hot[train]).mean(axis=1).argmax()]
            right += list((energy[test] > best) == hot[test])
        # Ties between thresholds may be broken either way.
        assert curve.accuracy[column] == pytest.approx(np.mean(right), abs=0.012)
    assert (pr.threshold_curve(data, "energy", "mean").accuracy <= curve.accuracy + 3 * curve.error).all()
    assert pr.threshold_curve(data, -energy).accuracy == pytest.approx(curve.accuracy, abs=0.012)


def test_the_papers_ising_job():
    data = pr.sample(pr.Ising(32), PAPER, 1220, seed=1)
    result = pr.diagnose(data, scaling=(12, 16, 24))
    assert result.peak.value == pytest.approx(2.269, abs=0.1)
    assert (result.learned, result.transition.kind) == ("energy", "continuous")
    assert result.relation in ("transition", "finite_size_shift")
    assert f"finds a continuous transition at T = {result.transition}" in result.verdict
    assert np.abs(result.curves["spins"].accuracy - result.thresholds["energy"].accuracy).max() < 0.005
    for found in result.detectors.values():
        assert found.peak.value == pytest.approx(2.3, abs=0.12)
    assert json.loads(json.dumps(result.to_dict()))["peak"]["value"] == result.peak.value


def test_on_quenched_data_the_network_beats_both_thresholds():
    result = pr.diagnose(pr.quench(pr.Ising(32), PAPER, 400, seed=1))
    curve, cold = result.curves["spins"], np.abs(result.curves["spins"].guesses - 1.6) < 0.2
    assert all(
        (curve.accuracy - other.accuracy > 3 * curve.error)[cold].all()
        for other in (result.thresholds["energy"], result.thresholds["magnetization"])
    )
    assert result.verdict.startswith("These samples are quenched")
    assert "specific-heat" not in result.verdict


def shuffled():
    data = pr.sample(pr.Ising(16), PAPER, 300, seed=1)
    return pr.Dataset(data.model, data.configurations, np.random.default_rng(0).permutation(data.temperature))


@pytest.mark.parametrize(
    "make",
    [
        shuffled,
        lambda: pr.sample(pr.Ising(32), PAPER[20:], 1220, seed=1),
        lambda: pr.sample(pr.Ising((1024,)), PAPER, 600, seed=1),
    ],
    ids=["shuffled", "hot", "chain"],
)
def test_controls_give_no_peak(make):
    result = pr.diagnose(make())
    assert result.peak is None
    assert (result.learned is None) == (make is shuffled)


@pytest.mark.parametrize("thinned", [False, True])
def test_an_uneven_grid_or_unequal_counts_give_one_peak(thinned):
    data = pr.sample(pr.Ising(32), UNEVEN, 1220, seed=1)
    if thinned:
        data = data[np.random.default_rng(0).random(len(data)) < np.where(data.point % 3, 1, 0.3)]
    (peak,) = pr.confusion(data).peaks
    assert 2.2 < peak.value < 2.4


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_a_network_that_only_guesses_has_no_peak_on_an_uneven_grid(seed):
    data = pr.sample(pr.Ising(8), UNEVEN, 3400, seed=seed)
    temperature = np.random.default_rng(seed).permutation(data.temperature)
    result = pr.diagnose(pr.Dataset(data.model, data.configurations, temperature, data.chain), seed=seed)
    assert (result.peak, result.learned) == (None, None)
    assert pr.threshold_curve(data, np.full(len(data), 0.1)).peak is None


def test_two_bumps_do_not_pull_each_other():
    grid = np.linspace(0, 10, 101)
    curve = np.exp(-((grid - 3.5) ** 2) / 2) + 1.05 * np.exp(-((grid - 6.5) ** 2) / 2)
    replicates = curve + np.vstack([0 * grid, np.random.default_rng(0).normal(size=(100, 101)) * 0.01])
    assert [peak.position.value for peak in significant_peaks(grid, replicates)] == pytest.approx(
        [6.47, 3.54], abs=0.05
    )


def test_the_sensitivity_of_the_energy_is_the_heat_capacity(ising_data):
    found = pr.threshold_curve(ising_data, "energy").sensitivity
    hot = found.temperatures.searchsorted([3.5, 3.9, 4.3])
    exact = 256 * pr.exact.kaufman(16, found.temperatures[hot])["specific_heat"]
    assert_within(found.value[hot], exact, found.error[hot], floor=0.05 * exact)


def test_any_classifier_gets_a_network_for_each_guess(ising_data):
    data = ising_data.at(1.6, 3.4)[::4]
    curve = pr.confusion(data, pr.CNN(n_steps=60), separate=True, n_jobs=1)
    assert curve.accuracy == pytest.approx(pr.threshold_curve(data, "energy").accuracy, abs=0.06)
    # A linear classifier cannot see past the symmetry of the spins.
    linear = pr.confusion(data[::2], LogisticRegression(C=1e-3), n_jobs=2)
    assert (linear.balanced_accuracy < 0.6).all()


def test_xy_follows_vortices_on_vorticity_and_energy_on_angles(xy_data):
    result = pr.diagnose(xy_data)
    assert (result.features, result.learned, result.rankings["angles"][0].name) == (
        "vorticity",
        "vortex_density",
        "energy",
    )
    assert 1.0 < result.peak.value < 1.3
    assert "One lattice size cannot tell" in result.verdict
    assert result.transition is None


def test_rivals_tie_and_an_unknown_quantity_fits_only_the_formula(ising_data):
    result = pr.diagnose(
        ising_data,
        observables={
            "bonds": lambda spins: (spins * np.roll(spins, 1, 1) + spins * np.roll(spins, 1, 2)).sum(
                axis=(1, 2)
            )
        },
    )
    assert "cannot be told apart" in result.verdict
    # Stripes that sharpen with the label change neither the energy nor the magnetisation on average.
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(1.0, 9), 500)
    rows = rng.choice([-1, 1], (len(labels), 12, 1)) * np.where(
        rng.random((len(labels), 12, 12)) < labels[:, None, None] / 20, -1, 1
    )
    sheared = np.stack([np.roll(rows[:, :, x], x, 1) for x in range(12)], axis=2)
    result = pr.diagnose(pr.Dataset(pr.Ising(12), sheared, labels))
    assert [match.name for match in result.rankings["spins"] if match.fits] == ["formula"]
    assert result.formula.names[0] == "diagonal_bonds"


def test_a_field_gives_a_crossover_and_a_chain_no_transition():
    result = pr.diagnose(pr.sample(pr.Ising(32, h=0.2), PAPER, 1220, seed=1), scaling=(8, 16, 32))
    assert (result.relation, result.transition) == ("crossover", None)
    assert 2.3 < result.peak.value < 2.9
    assert (
        pr.diagnose(pr.sample(pr.Ising((64,)), PAPER[::4], 200, seed=1), scaling=(16, 32)).transition is None
    )


def test_the_report_is_self_contained_and_keeps_names_as_text(ising_data, tmp_path):
    name = '<script>alert("$x^{$")</script>'
    data = ising_data[::4]
    result = pr.diagnose(data, observables={name: data.observable("energy") * 2})
    result.save_report(tmp_path / "report.html", title="<b>Mine</b>")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attrs: tags.append((tag, dict(attrs))),
        texts.append,
    )
    parser.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert all(attrs["src"].startswith("data:") for tag, attrs in tags if tag == "img")
    assert name in texts
    assert re.search(
        f"peaks at.*The formula.*The order.*Curves.*learned.*Seed.*{pr.__version__}",
        "".join(texts),
        re.DOTALL,
    )


def test_a_model_that_the_data_do_not_bear_out_is_not_used():
    stripes = pr.sample(pr.J1J2(12, -1), np.linspace(1.4, 3.2, 13), 300, seed=1)
    result = pr.diagnose(pr.Dataset(pr.Ising(12), stripes.configurations, stripes.temperature, stripes.chain))
    first, second, *_ = result.verdict.splitlines()
    assert (result.model_holds, result.inference.fits, result.order.name) == (False, True, "stripes")
    assert "do not bear out" in first
    assert "in equilibrium with" in second
    assert "specific-heat" not in result.verdict


def test_where_there_is_no_peak_the_verdict_says_why(ising_data):
    verdict = pr.diagnose(ising_data.at(2.6, 5)[::4]).verdict
    assert re.search(r"edge of the range, near T = 2\.[68]", verdict)
    assert "more samples would tell" in verdict
    assert "Of the other detectors" in verdict


def test_thousands_of_values_are_binned():
    rng = np.random.default_rng(0)
    field = rng.uniform(-1, 1, 8000)
    data = pr.Snapshots(
        rng.random((8000, 6, 6)) < 0.5 + 0.4 * np.tanh(8 * field)[:, None, None], {"x": field}
    )
    curve = pr.threshold_curve(data, "mean")
    assert len(curve.sensitivity.positions) <= 400
    assert_within(curve.peak.value, 0, curve.peak.error, floor=0.02)


@pytest.mark.slow
def test_the_error_of_a_peak_covers_the_scatter_between_trainings():
    data = pr.sample(pr.Ising(12), np.linspace(1.5, 3.5, 41), 150, seed=1)
    peaks = [pr.confusion(data, pr.MLP(), seed=seed).peak for seed in range(16)]
    values, errors = np.transpose([(peak.value, peak.error) for peak in peaks if peak])
    assert len(values) >= 8
    # A poor training gives an outlier, and must give it an error to match.
    assert np.sqrt(np.mean(((values - np.median(values)) / errors) ** 2)) < 1.4


def test_too_few_temperatures_are_refused(ising_data):
    with pytest.raises(ValueError, match="at least four temperatures"):
        pr.diagnose(ising_data.at(1, 1.4))
    with pytest.raises(ValueError, match="finite"):
        pr.threshold_curve(ising_data, np.full(len(ising_data), np.nan))


@pytest.mark.slow
def test_on_xy_the_peak_is_not_the_transition():
    result = pr.diagnose(pr.sample(pr.XY(32), np.linspace(0.2, 1.6, 29), 1725, seed=1), scaling=True)
    assert 1.0 < result.peak.value < 1.15
    assert result.transition.value == pytest.approx(0.893, abs=0.01)
    assert (result.learned, result.relation) == ("vortex_density", "specific_heat_peak")


@pytest.mark.slow
def test_the_clock_model_has_two_bumps_that_are_not_its_transitions():
    result = pr.diagnose(pr.sample(pr.Clock(32, 6), np.linspace(0.2, 1.6, 29), 1725, seed=1), scaling=True)
    assert sorted(bump.value for bump in result.curves["spins"].sensitivity.peaks) == pytest.approx(
        [0.63, 1.09], abs=0.07
    )
    assert result.verdict.count("They differ") == 2


def test_a_faint_peak_counts_where_the_sensitivity_has_a_clear_one():
    """The specific heat of this frustrated model peaks near its transitions at T = 0.51."""
    model = pr.XY(pr.Lattice(12, "triangular"), J=-1)
    peak = pr.confusion(pr.sample(model, np.linspace(0.3, 0.8, 16), 300, seed=2)).peak
    assert abs(peak.value - 0.51) < 2 * peak.error
