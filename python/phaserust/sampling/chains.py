"""Markov chains that the caller moves step by step."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import (
    Array,
    as_bytes,
    choice,
    resolve_seed,
    temperature_array,
    thread_count,
    whole_number,
)
from ..models import Model, require_model
from .blocks import require_room
from .updates import Schedule, UpdateLike, resolve


class Chains:
    """Independent Markov chains of one model.

    Parameters
    ----------
    model : Model
    temperature : float or array of shape (n_chains,)
        Zero is allowed.
    n_chains : int
    start : {"random", "ordered"} or array
        An array holds one configuration for all chains, or one for each.
    seed : int, optional
        Equal seeds and calls give equal chains, for any `n_jobs` and on any processor.
    n_jobs : int
        Threads; -1 means all.

    Examples
    --------
    >>> from phaserust import Ising
    >>> chains = Chains(Ising(16), temperature=2.0, n_chains=100, start="ordered", seed=1)
    >>> chains.advance(50, update="wolff")
    >>> chains.configurations.shape
    (100, 16, 16)
    """

    def __init__(
        self,
        model: Model,
        temperature: ArrayLike,
        n_chains: int = 1,
        start: str | ArrayLike = "random",
        seed: int | None = None,
        n_jobs: int = -1,
    ) -> None:
        self.model, self.n_chains = require_model(model), whole_number("n_chains", n_chains)
        self.seed, self._threads = resolve_seed(seed), thread_count(n_jobs)
        temperatures = temperature_array("temperature", temperature, allow_zero=True)
        if len(temperatures) not in (1, self.n_chains):
            raise ValueError(
                f"temperature must be one number or one for each of n_chains = {n_chains}, "
                f"not {len(temperatures)}"
            )
        require_room(model, self.n_chains, self.n_chains, "n_chains")
        if isinstance(start, str):
            choice("start", start, ("random", "ordered"))
            first = model.ordered() if start == "ordered" else np.empty(0, np.uint8)
        else:
            first = model.validate(start, "start").reshape(-1, *model.shape)
            if len(first) not in (1, self.n_chains):
                raise ValueError(
                    f"start must hold one configuration or one for each of n_chains = {n_chains}, "
                    f"not {len(first)}"
                )
        self._native = _core.Chains(
            model.native,
            np.resize(temperatures, self.n_chains),
            as_bytes(first),
            self.seed,
            self._bulk_threads(),
        )
        self._schedules: dict[str, Schedule] = {}

    def advance(self, steps: int = 1, update: UpdateLike = "metropolis") -> None:
        """Move every chain. A step is one sweep of a local update, or one cluster for "wolff"."""
        if isinstance(update, str):
            schedule = self._schedules.get(update) or self._schedules.setdefault(
                update, resolve(self.model, update)
            )
        else:
            schedule = resolve(self.model, update)
        self._native.advance(schedule, whole_number("steps", steps, least=0), self._threads)

    @property
    def configurations(self) -> Array:
        """A copy of the present state, of shape ``(n_chains, *model.shape)``."""
        spins = np.empty((self.n_chains, *self.model.shape), self.model.dtype)
        self._native.store(as_bytes(spins), self._bulk_threads())
        return spins

    def observable(self, name: str) -> Array:
        """One value for each chain; see `Model.observable` for the names."""
        choice("name", name, self.model.observables)
        return self.model.observe(name, self.configurations)

    def _bulk_threads(self) -> int:
        return self._threads if self.n_chains * self.model.lattice.n_sites > 2**18 else 1
