"""Thermal averages, accumulated in the core without keeping configurations."""

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals
from .._base.files import PathLike
from ..data.thermodynamics import Moments, Statistics
from ..models import Model
from ..models.probes import Probe
from .blocks import Recording
from .plan import Plan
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
    budget: float = 100_000,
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
    density, take.

    Examples
    --------
    >>> from phaserust import Ising
    >>> stats = measure(Ising(8), [2.0, 3.0], n_samples=100_000, seed=1)
    >>> stats["energy"].value.round(1)
    array([-1.7, -0.8])
    """
    plan = Plan("measure", model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    plan.settings["correlations"] = bool(correlations)
    with plan.runner(seed, n_jobs, progress, checkpoint) as runner:
        parts = plan.parts(runner, keep=False)
        probe = Probe(model, model.is_antiferromagnet, helicity=True, pairs_per_site=int(bool(correlations)))
        outcomes = runner.run("Measuring", Recording(model, probe=probe), [part.block for part in parts])
    sums: list[list[Reals]] = [[] for _ in plan.temperatures]
    records = [0] * len(sums)
    for part, outcome in zip(parts, outcomes, strict=True):
        for place in filter(lambda place: place >= 0, part.tuning.places):
            sums[place].append(outcome.sums[0].T[part.places == place])
            records[place] = part.block.records
    by_chain = map(np.concatenate, sums)
    moments = [
        Moments(table, np.full(len(table), count)) for table, count in zip(by_chain, records, strict=True)
    ]
    return Statistics(probe, plan.temperatures, moments, plan.report(runner, parts, outcomes))
