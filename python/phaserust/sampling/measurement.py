"""Thermal averages, accumulated in the core without keeping configurations."""

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array
from .._base.files import PathLike
from ..data.thermodynamics import Measurements, Statistics, full_probe, reweighted_columns, summarised
from ..models import Model
from ..stats.reweighting import GROUPS
from .blocks import Recording
from .production import Production, produce, report
from .request import BUDGET, Request
from .runner import Runner
from .updates import UpdateLike


def measure(
    model: Model,
    temperatures: ArrayLike,
    n_samples: int,
    update: UpdateLike = "auto",
    *,
    burn_in: int | None = None,
    spacing: int | None = None,
    tempering: bool | None = None,
    budget: float = BUDGET,
    correlations: bool = True,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Statistics:
    """Measure thermal averages, in memory that does not grow with the run.

    The arguments are as for `sample`; `n_samples` is rounded up to a whole number for each chain.
    Errors come from the spread between independent chains, so they hold at any spacing.
    ``correlations=False`` saves the time that the correlation function and length, and the vortex
    density, take. `Statistics.reweight` gives the averages between the temperatures.

    Examples
    --------
    >>> from phaserust import Ising
    >>> stats = measure(Ising(8), [2.0, 3.0], n_samples=100_000, seed=1)
    >>> stats["energy"].value.round(1)
    array([-1.7, -0.8])
    """
    request = Request.checked(model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    probe = full_probe(model, pairs_per_site=1 if correlations else 0)
    recording = Recording(model, True, probe, tuple(probe.watched), reweighted_columns(probe))
    settings = request.settings("measure") | {"correlations": bool(correlations)}
    with Runner([model], settings, seed, n_jobs, progress, checkpoint) as runner:
        productions = produce([request], runner, lambda _: recording)
    found = {
        place: _measurements(production, rung)
        for production in productions
        for rung, place in production.rungs
    }
    by_place = [found[place] for place in sorted(found)]
    # A ladder's histogram holds its helping rungs too.
    rungs = [
        (temperature, _records_by_group(production))
        for production in productions
        for temperature in production.tuning.rungs
    ]
    histogram = np.concatenate([production.histogram() for production in productions])
    return summarised(
        probe, request.temperatures, by_place, (histogram, rungs), runner.settings | report(productions)
    )


def _measurements(production: Production, rung: int) -> Measurements:
    sums = production.sums(rung)
    return Measurements(
        sums, np.full(len(sums), production.records), production.series(rung), production.blocks[0].binning[0]
    )


def _records_by_group(production: Production) -> Array:
    return np.bincount(np.arange(len(production.sums(0))) % GROUPS, minlength=GROUPS) * production.records
