"""The record of a simulation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, choice, finite_array, read_only, real_number
from ..data.dataset import Dataset
from ..stats.estimates import Estimate
from .energies import Energy, Rotors

type Observable = str | Callable[[Reals], ArrayLike]


def observe(energy: Energy, observable: Observable, positions: Reals, energies: Reals) -> Reals:
    """One value for each state, in the shape of `energies`."""
    if not callable(observable):
        choice("observable", observable, energy.observables)
        return energy.observe(observable, positions, energies)
    values = finite_array("an observable", observable(read_only(positions.reshape(-1, *energy.shape))))
    if values.size != energies.size:
        raise ValueError(
            f"an observable must return one value for each of {energies.size} states, "
            f"not the shape {values.shape}"
        )
    return values.reshape(energies.shape)


def mean_over_runs(values: Reals) -> Reals:
    """The mean and its error, stacked, of ``[record, run, replica]``."""
    runs = values.shape[1]
    mean = np.einsum("trk->tk", values) / runs
    deviations = values - mean[:, None]
    return np.stack(
        [mean, np.sqrt(np.einsum("trk,trk->tk", deviations, deviations) / (runs * (runs - 1) or np.nan))]
    )


@dataclass(repr=False)
class Run:
    """What `simulate` recorded. Record 0 is the start.

    Attributes
    ----------
    time : ndarray of shape (records,)
    positions : ndarray of shape ``(records, n_runs, replicas, *shape)``, or None
        None if only observables were recorded. XY angles lie in [0, 2π).
    final : ndarray of shape ``(n_runs, replicas, *shape)``
        The state after the last step, from which another run can `start`.
    signs : ndarray of shape (n_runs,)
        The sign of the force after the last step. A rejected step of the force reverses it.
    substeps : int
        Steps of the integrator in each `dt`.
    acceptance : float
        The share of Langevin steps, or Hamiltonian trajectories, that were accepted.
    reversals, gradients : int
        Reversals of the force and evaluations of the gradient, over all runs.
    settings : dict
    """

    energy: Energy
    time: Reals
    positions: Reals | None
    final: Reals
    signs: Reals
    substeps: int
    acceptance: float
    reversals: int
    gradients: int
    settings: dict[str, Any]
    energies: Reals | None = None
    series: dict[str, Reals] = field(default_factory=dict)
    means: dict[str, Reals] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"<Run of {len(self.final):,} × {self.energy!r} to t = {self.time[-1]:g}, "
            f"in {len(self.time):,} records>"
        )

    def observable(self, observable: Observable = "x") -> Reals:
        """``(records, n_runs, replicas)`` values, by name or from a function of ``(n, *shape)`` states."""
        if self.positions is not None and self.energies is not None:
            return observe(self.energy, observable, self.positions, self.energies)
        if observable not in self.series:
            kept = ", ".join(map(repr, self.series)) or f"the means of {', '.join(map(repr, self.means))}"
            raise ValueError(f"observable {observable!r} was not recorded; this run kept only {kept}")
        return self.series[str(observable)]

    def mean(self, observable: Observable = "x") -> Estimate[Reals]:
        """The mean over the runs, as an `Estimate` of shape ``(records, replicas)``."""
        kept = self.means.get(observable) if isinstance(observable, str) else None
        return Estimate(*(mean_over_runs(self.observable(observable)) if kept is None else kept))

    def to_dataset(self, burn_in: float | None = None) -> Dataset:
        """The XY configurations from the time `burn_in` on, by default the second half. A run is a chain.

        `Dataset.concatenate` joins several temperatures.
        """
        if not isinstance(self.energy, Rotors) or self.positions is None:
            raise ValueError("only a run of the XY model that recorded its positions converts to a Dataset")
        kept = self.time >= (self.time[-1] / 2 if burn_in is None else real_number("burn_in", burn_in)) * (
            1 - 1e-12
        )
        if not kept.any():
            raise ValueError(
                f"burn_in must be at most the length of the run, {self.time[-1]:g}, not {burn_in}"
            )
        by_run = np.moveaxis(self.positions[kept.argmax() :], 0, 2).astype(np.float32, order="C")
        chain = np.repeat(np.arange(len(by_run)), by_run.shape[1] * by_run.shape[2])
        data = Dataset(self.energy.model, by_run, self.settings["temperature"], chain)
        data.settings = {"kind": "langevin", **self.settings}
        return data
