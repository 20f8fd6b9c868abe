"""Errors of τ cover the truth, or the series is refused. The truth is that of autoregressions."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import signal

import phaserust as pr
from phaserust.stats.autocorrelation import rough_time


def draw(modes, shape, rng):
    """A sum of modes with ρ(t) = Re zᵗ, each given as z and its share of the variance."""
    total = np.zeros(shape)
    for z, share in modes:
        noise = rng.normal(size=shape) + 1j * rng.normal(size=shape)
        noise[1:] *= np.sqrt(1 - abs(z) ** 2)
        total += np.sqrt(share) * signal.lfilter([1], [1, -z], noise, axis=0).real
    return total


def exact(modes):
    return sum(share * ((1 + z) / (1 - z)).real / 2 for z, share in modes)


# The modes, the shape, and the least share of the series that must get an answer.
KINDS = {
    "independent": ([(0, 1)], (200,), 0.8),
    "short": ([(0.9, 1)], (300,), 0),
    "barely long enough": ([(0.9, 1)], (1000,), 0.5),
    "long": ([(0.9, 1)], (10_000,), 0.95),
    "anticorrelated": ([(-0.9, 1)], (1000,), 0.9),
    "strongly anticorrelated": ([(-0.99, 1)], (300,), 0),
    "oscillating": ([(0.95 * np.exp(0.5j), 1)], (3000,), 0.9),
    "slowly oscillating": ([(0.99 * np.exp(0.05j), 1)], (10_000,), 0.7),
    "two scales": ([(0.3, 0.8), (0.98, 0.2)], (10_000,), 0.7),
    "two scales, short": ([(0.3, 0.8), (0.98, 0.2)], (1000,), 0),
    "a weak slow mode, short": ([(0.3, 0.9), (0.98, 0.1)], (2000,), 0.6),
    "a very weak slow mode": ([(0.3, 0.95), (0.98, 0.05)], (4000,), 0.8),
    "a slow mode, ten times over": ([(0.3, 0.8), (0.98, 0.2)], (500,), 0),
    "a weak slow mode, twenty times over": ([(0.3, 0.9), (0.98, 0.1)], (1000,), 0.5),
    "two scales, long": ([(0.5, 0.9), (0.98, 0.1)], (50_000,), 0.95),
    "a weak slow mode": ([(0.5, 0.95), (0.99, 0.05)], (30_000,), 0.7),
    "two close scales": ([(0, 0.9), (0.9, 0.1)], (3000,), 0.9),
    "4 times of 300 chains": ([(0.1, 1)], (4, 300), 0.9),
    "300 times of 4 chains": ([(0.1, 1)], (300, 4), 0.95),
    "16 times of 64 chains": ([(0.2, 1)], (16, 64), 0.95),
    "short slow chains": ([(0.9, 1)], (64, 64), 0),
    "two scales in many chains": ([(0, 0.9), (0.95, 0.1)], (200, 32), 0.9),
}


def deviations(modes, shape, count, seed=0):
    rng, found = np.random.default_rng(seed), []
    for _ in range(count):
        with suppress(ValueError):
            time = pr.autocorrelation_time(draw(modes, shape, rng))
            found.append((time.value - exact(modes)) / time.error)
    return np.array(found)


@pytest.mark.parametrize(("modes", "shape", "answered"), KINDS.values(), ids=KINDS)
def test_errors_cover_the_truth_or_the_series_is_refused(modes, shape, answered):
    found = deviations(modes, shape, 300)
    assert len(found) >= answered * 300
    # If 3% lie beyond three errors, more than 22 of 300 do so less than once in 10,000 trials.
    assert (np.abs(found) > 3).sum() <= 22
    if answered:
        assert np.sqrt(np.mean(found**2)) > 0.35, "the errors are far too wide"


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    series = draw([(0.5, 1)], (2000,), np.random.default_rng(0))
    assert pr.autocorrelation_time(unit * series).value == pytest.approx(rough_time(series))


def test_chains_that_disagree_are_refused():
    series = np.random.default_rng(0).normal(size=(500, 8)) + np.arange(8)
    with pytest.raises(ValueError, match="too short"):
        pr.autocorrelation_time(series)
    assert rough_time(series) > 100


@pytest.mark.parametrize(
    "series",
    [[], [1.0], [1, 2], [1, 2, 4, 3], np.ones(99), [0, 1] * 50, [np.nan] * 9, np.eye(9), [[0, 1]] * 9],
)
def test_the_rough_time_never_fails(series):
    assert 0.5 <= rough_time(np.array(series)) <= max(0.5, len(series))


def test_the_rough_time_of_a_short_series_errs_on_the_long_side():
    rng = np.random.default_rng(0)
    assert np.mean([rough_time(draw([(0.9, 1)], (200,), rng)) > 9.5 for _ in range(200)]) > 0.75
