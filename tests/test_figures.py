"""Figures for journals, and results in notebooks."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import phaserust as pr
from phaserust import plots


@pytest.fixture(scope="module")
def result():
    return pr.diagnose(pr.sample(pr.Ising(8), np.linspace(1.5, 3.5, 11), 300, seed=0))


def test_a_users_figure_keeps_its_size_and_a_pdf_embeds_truetype(result, tmp_path):
    figure = plots.diagnosis_figure(result, Figure((3.4, 4.0)))
    assert figure.get_size_inches().tolist() == [3.4, 4.0]
    plots.save(figure, tmp_path / "curves.pdf")
    content = (tmp_path / "curves.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_reweighting_draws_the_exact_curve_between_the_points():
    stats = pr.measure(pr.Ising(8), [2.0, 2.3, 2.6], 20_000, seed=0)
    x, y = plots.statistics_figure(stats).axes[0].lines[-1].get_data()
    assert len(x) > 100
    assert y == pytest.approx(pr.exact.kaufman(8, x)["energy"], abs=5 * stats["energy"].error.max())


def test_results_show_a_table_or_a_figure_in_a_notebook(result):
    for shown in (result, result.data, result.data.statistics(), result.formula, pr.infer_model(result.data)):
        assert "data:image/png" in shown._repr_html_()


def test_a_diagnosis_can_be_pickled(result):
    assert pickle.loads(pickle.dumps(result)).verdict == result.verdict


def test_tables_convert(result):
    stats = result.data.statistics()
    assert stats.to_pandas().loc[1.5, "energy_error"] == stats["energy"].error[0]
    assert stats.to_xarray()["correlation_function"].dims == ("temperature", "distance")
    assert result.data.to_pandas().groupby("T")["energy"].mean().to_numpy() == pytest.approx(
        stats["energy"].value
    )
    assert np.array_equal(result.to_pandas()["energy"], result.thresholds["energy"].accuracy)
