"""Markov chains that the caller moves step by step."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import (
    Array,
    as_bytes,
    child_seed,
    choice,
    resolve_seed,
    temperature_array,
    thread_count,
    whole_number,
)
from .._base.threads import limit_threads
from ..models import Model, require_model
from ..models.vortices import THREADED_SITES
from .blocks import require_room
from .updates import SWEEPS_APART, Schedule, UpdateLike, random_sweeps, resolve


class Chains:
    """Independent Markov chains of one model.

    They can be pickled. That starts a new random stream, which the original and the copy both follow.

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
        require_room(model, self.n_chains, self.n_chains, "n_chains", resolve(model, "metropolis"))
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
        self._temperatures, self._restarts, self._random_sweeps = np.resize(temperatures, self.n_chains), 0, 0
        self._start(first, self.seed)

    def _start(self, first: Array, seed: int) -> None:
        self._native = _core.Chains(
            self.model.native, self._temperatures, as_bytes(first), seed, self._bulk_threads()
        )
        self._schedules: dict[object, Schedule] = {}

    def __getstate__(self) -> dict[str, Any]:
        self._restarts += 1
        state = {name: value for name, value in vars(self).items() if name not in ("_native", "_schedules")}
        state["configurations"] = self.configurations
        self.__setstate__(state)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in state.items() if name != "configurations"})
        self._start(np.array(state["configurations"]), child_seed(self.seed, self._restarts))

    def advance(self, steps: int = 1, update: UpdateLike = "metropolis") -> None:
        """Move every chain. A step is one sweep of a local update, or one cluster for "wolff"."""
        key = update if isinstance(update, str) else resolve(self.model, update)
        if key not in self._schedules:
            schedule = resolve(self.model, key)
            if self.model.native.bundle_width(self.n_chains, schedule) != self._native.width():
                require_room(self.model, self.n_chains, self.n_chains, "n_chains", schedule)
            self._schedules[key] = schedule
        schedule, rounds = self._schedules[key], whole_number("steps", steps, least=0)
        self._random_sweeps += random_sweeps(schedule, rounds)
        self._native.advance(schedule, rounds, self._random_sweeps < SWEEPS_APART, self._threads)

    @property
    def configurations(self) -> Array:
        """A copy of the present state, of shape ``(n_chains, *model.shape)``."""
        spins = np.empty((self.n_chains, *self.model.shape), self.model.dtype)
        self._native.store(as_bytes(spins), self._bulk_threads())
        return spins

    def observable(self, name: str) -> Array:
        """One value for each chain; see `Model.observable` for the names."""
        choice("name", name, self.model.observables)
        if name in ("vortex_density", "winding_wall"):
            with limit_threads(self._threads):
                return self.model.observe(name, self.configurations)
        probe, scale = self.model.probe_for(name)
        return self._native.measure(probe.native, name, self._bulk_threads()) * scale

    def _bulk_threads(self) -> int:
        return self._threads if self.n_chains * self.model.n_sites > THREADED_SITES else 1
