"""Data sets of configurations: in equilibrium, or after a quench."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, temperature_array, whole_number
from .._base.files import PathLike
from ..data.dataset import Dataset
from ..models import Model, require_model
from .blocks import Block, Recording, Stage, require_room
from .plan import Plan
from .runner import Runner
from .updates import UpdateLike, describe, resolve


def sample(
    model: Model,
    temperatures: ArrayLike,
    n_samples: int,
    update: UpdateLike = "auto",
    *,
    burn_in: int | None = None,
    spacing: int | None = None,
    tempering: bool | None = None,
    budget: float = 100_000,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Dataset:
    """Draw decorrelated equilibrium configurations, each under a random global symmetry.

    A pilot run finds the burn-in and the spacing at each temperature, and fixes them before any
    sample is taken. ``data.settings["chosen"]`` holds what it found.

    Parameters
    ----------
    model : Model
    temperatures : float or array
    n_samples : int
        For each temperature. They come from at least ``min(n_samples, 10)`` independent chains.
    update : str, Update or list
        "auto" mixes the cluster and local updates that suit the model. See `Update` for the rest.
    burn_in, spacing : int, optional
        Steps of `update` before the first sample, and between samples. What is set is not checked.
    tempering : bool, optional
        Parallel tempering. By default "auto" uses it for frustrated and first-order models.
        ``data.settings["ladder"]`` reports its swap rates and round trips.
    budget : float
        The work, in sweeps of each chain, after which the pilot gives up.
    seed : int, optional
        Equal seeds give equal arrays, for any `n_jobs`, processor or cluster.
    n_jobs : int
        Threads; -1 means all.
    progress : bool, optional
        By default, bars are drawn only on a terminal.
    checkpoint : path, optional
        A folder for finished pieces. The same call goes on from there after a kill.

    Raises
    ------
    EquilibrationError
        If the pilot does not reach equilibrium within the budget.

    Examples
    --------
    >>> from phaserust import Ising
    >>> sample(Ising(16), [2.0, 2.5], n_samples=100, seed=1).configurations.shape
    (200, 16, 16)
    """
    plan = Plan("sample", model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    total = len(plan.temperatures) * plan.n_samples
    require_room(model, total, 32, "n_samples")
    spins = np.empty((total, *model.shape), model.dtype)
    with plan.runner(seed, n_jobs, progress, checkpoint) as runner:
        chain, settings = _fill(plan, runner, spins)
    return Dataset.from_valid(model, spins, np.repeat(plan.temperatures, plan.n_samples), chain, settings)


def sample_to_file(
    path: PathLike,
    model: Model,
    temperatures: ArrayLike,
    n_samples: int,
    update: UpdateLike = "auto",
    *,
    burn_in: int | None = None,
    spacing: int | None = None,
    tempering: bool | None = None,
    budget: float = 100_000,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> None:
    """Write what ``sample(...).save(path)`` would, without holding the configurations in memory."""
    from ..data.storage import writing

    plan = Plan("sample", model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    with writing(path, model, len(plan.temperatures) * plan.n_samples) as (spins, finish):
        with plan.runner(seed, n_jobs, progress, checkpoint) as runner:
            chain, settings = _fill(plan, runner, spins)
        finish(np.repeat(plan.temperatures, plan.n_samples), chain, settings)


def _fill(plan: Plan, runner: Runner, spins: Any) -> tuple[Array, dict[str, Any]]:
    """Samples into `spins`, and returns the chain of each row and the settings."""
    parts = plan.parts(runner, keep=True)
    outcomes = runner.run(
        "Sampling", Recording(plan.model, randomise=True), [part.block for part in parts], spins
    )
    rows = np.concatenate([part.block.rows for part in parts if part.block.rows is not None])
    order = np.argsort(rows[:, 0], kind="stable")
    ladders = np.concatenate([part.ladders for part in parts])
    return np.repeat(ladders[order], rows[order, 1]), plan.report(runner, parts, outcomes)


def quench(
    model: Model,
    temperatures: ArrayLike,
    n_samples: int,
    sweeps: int = 500,
    *,
    update: UpdateLike = "random_metropolis",
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Dataset:
    """Cool random configurations suddenly, and keep each one's state after so many sweeps.

    The samples are not in equilibrium: at low temperature, many Ising configurations still hold a
    domain wall round the lattice (see the observable ``"winding_wall"``). Zero temperature is
    allowed. Each sample is a chain of its own; the other arguments are as for `sample`.

    Examples
    --------
    >>> from phaserust import Ising
    >>> walls = quench(Ising(32), 1.0, n_samples=5000, seed=1).observable("winding_wall")
    >>> round(float(walls.mean()), 1)
    0.3
    """
    values = temperature_array("temperatures", temperatures, allow_zero=True)
    total = len(values) * whole_number("n_samples", n_samples)
    require_room(require_model(model), total, 32, "n_samples")
    cooling = Stage(resolve(model, update), whole_number("sweeps", sweeps, least=0))
    settings = {
        "kind": "quench",
        "temperatures": values.tolist(),
        "n_samples": total // len(values),
        "sweeps": cooling.rounds,
        "update": describe(cooling.schedule),
    }
    with Runner(model, settings, seed, n_jobs, progress, checkpoint) as runner:
        temperature, chain = np.repeat(values, total // len(values)), np.arange(total)
        rows = np.stack([chain, np.ones_like(chain)], axis=1)
        width = model.native.block_width(total, cooling.schedule)
        blocks = [
            Block(
                temperature[own],
                (runner.seed, 2, own.start),
                cooling,
                Stage(),
                records=1,
                hot=True,
                rows=rows[own],
            )
            for own in (slice(first, first + width) for first in range(0, total, width))
        ]
        spins = np.empty((total, *model.shape), model.dtype)
        runner.run("Quenching", Recording(model), blocks, spins)
    return Dataset.from_valid(model, spins, temperature, chain, runner.settings)
