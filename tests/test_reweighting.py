"""Reweighting against exact results and against pymbar."""

import tracemalloc

import numpy as np
import pytest

import phaserust as pr
from phaserust.stats.reweighting import GROUPS, Reweighting, histogram_rows, jackknife_estimate


@pytest.mark.parametrize("sampled", [[2.3], [2.0, 2.2, 2.4, 2.6]], ids=["one", "many"])
@pytest.mark.parametrize("run", [pr.sample, pr.measure])
def test_averages_are_kaufmans(run, sampled):
    temperatures = [2.23, 2.37]
    stats = run(pr.Ising(12), sampled, 20_000, seed=1).reweight(temperatures)
    for name in ("energy", "specific_heat"):
        exact = pr.exact.kaufman((12, 12), temperatures)[name]
        assert (np.abs(stats[name].value - exact) < 4 * stats[name].error).all()
        assert (stats[name].error < 0.02).all()


def test_a_temperature_that_the_samples_do_not_cover_is_refused():
    stats = pr.measure(pr.Ising(32), [1.5, 3.5], 2000, seed=1)
    assert stats.covers([1.52, 2.3, 3.45, 9.0]).tolist() == [True, False, True, False]
    with pytest.raises(ValueError, match=r"do not cover T = 2\.3"):
        stats.reweight([2.3])


def test_a_quench_is_not_reweighted():
    with pytest.raises(ValueError, match="in equilibrium"):
        pr.quench(pr.Ising(8), [2.0, 2.2], 50, sweeps=3, seed=1).reweight([2.1])


@pytest.mark.parametrize("tempering", [False, True])
def test_errors_match_the_scatter_between_runs(tempering):
    """A ladder shares its configurations between temperatures, which the errors must allow for."""
    exact, scores = pr.exact.kaufman((6, 6), 2.35)["energy"][0], []
    for seed in range(60):
        settings = {"burn_in": 200, "spacing": 1, "tempering": tempering, "seed": seed, "n_jobs": 1}
        stats = pr.measure(pr.Ising(6), [2.2, 2.3, 2.4, 2.5], 2000, "metropolis", **settings)
        energy = stats.reweight([2.35])["energy"][0]
        scores.append((energy.value - exact) / energy.error)
    # The root mean square of 60 scores is uncertain by a tenth.
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.4


def reweighting_of(values, betas, biases=()):
    groups = np.arange(values.size)
    counts = np.array([np.bincount(own % GROUPS) for own in groups.reshape(values.shape)])
    return Reweighting(histogram_rows(groups, values.reshape(-1, 1), 0.01), betas, counts, biases)


def test_a_bias_is_undone():
    """With a Gaussian density of x, the mean at β is −β. This bias doubles the width of the samples."""
    values = np.random.default_rng(0).normal(0, 2, (1, 48_000))
    found = reweighting_of(values, np.zeros(1), [lambda x: 3 * x**2 / 8]).means(np.array([-3.0, 0.0, 3.0]))
    mean = jackknife_estimate(found[..., 0])
    assert (np.abs(mean.value - [3, 0, -3]) < 4 * mean.error).all()
    assert (mean.error < 0.03).all()


def test_values_and_errors_are_those_of_pymbar():
    pymbar = pytest.importorskip("pymbar")
    data = pr.sample(pr.XY(6), [0.8, 1.0, 1.2], 2000, seed=1)
    energy, temperatures = data.observable("energy"), np.array([0.9, 1.1])
    oracle = pymbar.MBAR(np.outer(36 / data.temperatures, energy), np.bincount(data.point))
    expected = oracle.compute_expectations(energy, np.outer(36 / temperatures, energy))
    found = data.reweight(temperatures)["energy"]
    # The samples are the same, so only the binning of the energy separates the values.
    assert (np.abs(found.value - expected["mu"]) < 0.1 * found.error).all()
    assert found.error == pytest.approx(expected["sigma"], rel=0.5)


@pytest.mark.slow
def test_memory_does_not_grow_as_samples_times_temperatures():
    data = pr.sample(pr.Ising(8), np.linspace(1.5, 3.5, 36), 50_000, seed=1)
    tracemalloc.start()
    data.reweight(np.linspace(1.6, 3.4, 200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
