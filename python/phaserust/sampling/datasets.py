"""Data sets of configurations: in equilibrium, or after a quench."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, temperature_array, whole_number
from .._base.files import PathLike
from ..data.dataset import Dataset
from ..models import Model, require_model
from .blocks import Block, Recording, Stage, require_room
from .production import chain_labels, produce, report
from .request import BUDGET, MOVING_CHAINS, Request
from .runner import Runner
from .updates import SWEEPS_APART, UpdateLike, describe, random_sweeps, resolve


def sample(
    model: Model,
    temperatures: ArrayLike,
    n_samples: int,
    update: UpdateLike = "auto",
    *,
    burn_in: int | None = None,
    spacing: int | None = None,
    tempering: bool | None = None,
    budget: float = BUDGET,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Dataset:
    """Draw decorrelated equilibrium configurations, each under a random global symmetry.

    A pilot run finds the burn-in and the spacing at each temperature, and fixes them before any
    sample is taken. The chains that give the samples are then tested too, and run longer where they
    disagree. ``data.settings["chosen"]`` holds what was used.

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
        Parallel tempering. By default "auto" uses it for frustrated models, and where others get stuck.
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
        If the chains do not reach equilibrium within the budget.

    Examples
    --------
    >>> from phaserust import Ising
    >>> sample(Ising(16), [2.0, 2.5], n_samples=100, seed=1).configurations.shape
    (200, 16, 16)
    """
    request = Request.checked(model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    total = len(request.temperatures) * request.n_samples
    require_room(model, total, MOVING_CHAINS, "n_samples", ())
    spins = np.empty((total, *model.shape), model.dtype)
    with Runner([model], request.settings("sample"), seed, n_jobs, progress, checkpoint) as runner:
        chain, chosen = fill([request], runner, spins)
    temperature = np.repeat(request.temperatures, request.n_samples)
    return Dataset.from_valid(model, spins, temperature, chain, runner.settings | chosen)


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
    budget: float = BUDGET,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> None:
    """Write what ``sample(...).save(path)`` would, without holding the configurations in memory."""
    from ..data.storage import writing

    request = Request.checked(model, temperatures, n_samples, update, burn_in, spacing, tempering, budget)
    with writing(path, model, len(request.temperatures) * request.n_samples) as (spins, finish):
        with Runner([model], request.settings("sample"), seed, n_jobs, progress, checkpoint) as runner:
            chain, chosen = fill([request], runner, spins)
        finish({"T": np.repeat(request.temperatures, request.n_samples)}, chain, runner.settings | chosen)


def fill(requests: Sequence[Request], runner: Runner, spins: Any) -> tuple[Array, dict[str, Any]]:
    """Samples into `spins`, and returns the chain of each row and what the pilots chose."""
    productions = produce(
        requests, runner, lambda model: Recording(model, True, model.probe, tuple(model.probe.watched)), spins
    )
    return chain_labels(productions), report(productions)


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
    require_room(require_model(model), total, MOVING_CHAINS, "n_samples", ())
    cooling = Stage(resolve(model, update), whole_number("sweeps", sweeps, least=0))
    settings = {
        "kind": "quench",
        "temperatures": values.tolist(),
        "n_samples": total // len(values),
        "sweeps": cooling.rounds,
        "update": describe(cooling.schedule),
    }
    with Runner([model], settings, seed, n_jobs, progress, checkpoint) as runner:
        temperature, chain = np.repeat(values, total // len(values)), np.arange(total)
        rows = np.stack([chain, np.ones_like(chain)], axis=1)
        width = model.native.bundle_width(total, cooling.schedule)
        blocks = [
            Block(
                Recording(model),
                temperature[own],
                (runner.seed, 2, own.start),
                cooling,
                Stage(),
                records=1,
                hot=True,
                rows=rows[own],
                apart=random_sweeps(*cooling) < SWEEPS_APART,
            )
            for own in (slice(first, first + width) for first in range(0, total, width))
        ]
        spins = np.empty((total, *model.shape), model.dtype)
        runner.run("Quenching", blocks, spins)
    return Dataset.from_valid(model, spins, temperature, chain, runner.settings)
