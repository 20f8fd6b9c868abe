"""How fast different dynamics decorrelate: in their own time, for each gradient, and for each second."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ._checks import Reals, child_seed, choice, finite_array, real_number, resolve_seed
from ._progress import progress_bar
from ._tables import text_table
from .autocorrelation import autocorrelation_time
from .estimates import Estimate
from .langevin.energies import Energy, Rotors, as_energy
from .langevin.runs import Observable, observe
from .langevin.simulation import make_scheme, simulate
from .langevin.walkers import Scheme, Walkers, count_substeps
from .models import XY, Model
from .sampling import Chains, sample
from .sampling.updates import UPDATES, Schedule, UpdateLike, describe, fits, require_ergodic, resolve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RECORDS = 2048
_MOST_STEPS_PER_RECORD = 1024


class Efficiency(NamedTuple):
    """One row of a `Comparison`. What does not apply, or was too slow to measure, is None."""

    #: τ, in physical time for Langevin dynamics and in steps for lattice updates.
    time: Estimate[float] | None = None
    #: Effective samples for each evaluation of the gradient, and for each second on one thread.
    per_gradient: Estimate[float] | None = None
    per_second: Estimate[float] | None = None
    #: The step size at which those two were measured.
    step: float | None = None


class Comparison(Mapping[str, Efficiency]):
    """For each method by name: its `time`, and effective samples `per_gradient` and `per_second`."""

    def __init__(self, rows: dict[str, Efficiency], unit: str) -> None:
        self._rows = rows
        titles = (f"τ in {unit}", "effective samples per gradient", "effective samples per second")
        self._columns = {title: [row[index] for row in rows.values()] for index, title in enumerate(titles) if any(row[index] for row in rows.values())}

    def __getitem__(self, name: str) -> Efficiency:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def measures(self) -> dict[str, Estimate[Reals]]:
        """Each column of the table, with NaN where a method has no value."""
        pairs = {title: [(one.value, one.error) if isinstance(one, Estimate) else (np.nan, np.nan) for one in column] for title, column in self._columns.items()}
        return {title: Estimate(*np.array(column).T) for title, column in pairs.items()}

    def __repr__(self) -> str:
        cells = [[str(one or "-") for one in column] for column in self._columns.values()]
        return text_table(["method", *self._columns], list(zip(self, *cells, strict=True)))

    def plot(self) -> "Figure":
        """A panel for each column."""
        from .plots import comparison_figure

        return comparison_figure(self)


class _Method(Protocol):
    #: Copies of the system that one step moves.
    copies: int

    def advance(self, steps: int) -> None: ...

    def series(self, every: int) -> Reals:
        """``[record, chain]``."""


class _Continuous:
    def __init__(self, energy: Energy, observable: Observable, start: Reals, scheme: Scheme, seed: int) -> None:
        states = start[:, : scheme.replicas]
        self.walkers = Walkers(energy, scheme, states, seed, strict=False)
        self.energy, self.observable, self.copies = energy, observable, len(states) * scheme.replicas

    def advance(self, steps: int) -> None:
        self.walkers.record(steps)

    def series(self, every: int) -> Reals:
        # Coupled replicas are not independent, so what counts is how fast their mean decorrelates.
        parts = (self.walkers.record(every, part.stop - part.start) for part in self.walkers.stretches(_RECORDS))
        return np.concatenate([observe(self.energy, self.observable, *part).mean(axis=2) for part in parts])

    def rates(self, steps: int = 32) -> tuple[float, float]:
        """For each copy and step: gradients, and the share of moves that fail."""
        before = np.array(self.walkers.tally)
        self.advance(steps)
        gradients, rejections, reversals = (self.walkers.tally - before) / (steps * self.copies)
        return gradients, max(rejections, reversals * self.walkers.shape[1])


class _Discrete:
    def __init__(self, chains: Chains, observable: Observable, schedule: Schedule) -> None:
        self.chains, self.observable, self.schedule, self.copies = chains, observable, schedule, chains.n_chains

    def advance(self, steps: int) -> None:
        self.chains.advance(steps, self.schedule)

    def series(self, every: int) -> Reals:
        values = np.empty((_RECORDS, self.copies))
        for row in values:
            self.advance(every)
            if callable(self.observable):
                row[:] = self.observable(self.chains.configurations)
            else:
                row[:] = self.chains.observable(self.observable.removesuffix("_squared")) ** (1 + self.observable.endswith("_squared"))
        return values


def _scaled(estimate: Estimate[float], factor: float, power: int = 1) -> Estimate[float]:
    value = factor * estimate.value**power
    return Estimate(value, value * estimate.error / estimate.value)


def _steps_to_decorrelate(method: _Method, every: int = 1) -> Estimate[float] | None:
    """τ in steps, from series that span ever more of them. The shorter ones serve as burn-in."""
    method.advance(every * _RECORDS // 4)
    for spacing in every * 4 ** np.arange(round(math.log(_MOST_STEPS_PER_RECORD, 4)) + 1):
        series = method.series(int(spacing))
        if np.ptp(series) == 0:
            raise ValueError("observable is constant, so it has no autocorrelation time")
        with suppress(ValueError):
            found = autocorrelation_time(series)
            if found.value < _RECORDS / 40 and found.error < 0.06 * found.value:
                return _scaled(found, float(spacing))
    return None


def _per_second(method: _Method, steps: Estimate[float]) -> Estimate[float]:
    count, taken = 4, 0.0
    while taken < 0.03:
        count, began = 2 * count, time.perf_counter()
        method.advance(count)
        taken = time.perf_counter() - began
    return _scaled(steps, method.copies * count / taken / 2, -1)


def _at_best_step(make: Callable[[Scheme], _Continuous], scheme: Scheme) -> Efficiency:
    """Tries the step sizes at which a fair share of moves fails, and measures the best afresh."""
    trials = [replace(scheme, step=scheme.step * 2 ** (power / 2)) for power in range(40)]
    failures = []
    for trial in trials:
        failures.append(make(trial).rates()[1])
        if failures[-1] > (0.35 if scheme.integrator == "hmc" else 0.7):
            break
    usable = trials[: max(1, len(failures) - 1)]
    if scheme.integrator == "hmc":
        scans = [[replace(trial, leapfrog_steps=count) for count in (1, 2, 3, 5, 8, 16, 32)] for trial in usable[:-3:-1]]
    else:
        scans = [usable[:-6:-1]]
    worths: dict[Scheme, float] = {}
    for scan in scans:
        most = 0.0
        for candidate in scan:
            steps = _steps_to_decorrelate(method := make(candidate))
            worths[candidate] = 1 / (steps.value * method.rates()[0]) if steps else 0.0
            most = max(most, worths[candidate])
            if worths[candidate] < 0.7 * most:
                break
    # The winner of a noisy contest looks better than it is, and at long steps a rare run can get stuck.
    for best in sorted(filter(worths.get, worths), key=worths.__getitem__, reverse=True):
        if steps := _steps_to_decorrelate(method := make(best)):
            per_gradient = _scaled(steps, 0.5 / method.rates()[0], -1)
            if 2 * per_gradient.value > 0.75 * worths[best]:
                return Efficiency(None, per_gradient, _per_second(method, steps), best.step)
    return Efficiency()


def _langevin_rows(
    energy: Energy, observable: Observable, temperature: float, gammas: Reals, force: str, dt: float, seed: int
) -> dict[str, Callable[[], Efficiency]]:
    rng, runs = np.random.default_rng(seed), int(np.clip(2048 // energy.size // 8 * 8, 32, 512))
    warm = simulate(energy, temperature, dt=dt, steps=_RECORDS, n_runs=2 * runs, every=_RECORDS, seed=seed, progress=False)
    start = warm.final.reshape(runs, 2, *energy.shape)

    def make(scheme: Scheme) -> _Continuous:
        return _Continuous(energy, observable, start, scheme, int(rng.integers(2**63)))

    def row(scheme: Scheme) -> Efficiency:
        count = count_substeps(energy, replace(scheme, integrator="exact"), start[:, : scheme.replicas], 200, seed)
        fine = replace(scheme, step=scheme.step / count)
        steps = None if scheme.integrator == "hmc" else _steps_to_decorrelate(make(fine), count)
        return _at_best_step(make, fine)._replace(time=steps and _scaled(steps, fine.step))

    schemes = {"MALA": make_scheme(energy, temperature, dt, None, 0.0)}
    schemes |= {f"{force}, γ = {gamma:g}": make_scheme(energy, temperature, dt, force, gamma) for gamma in gammas if gamma}
    schemes["HMC"] = make_scheme(energy, temperature, dt, None, 0.0, integrator="hmc", leapfrog_steps=4)
    for scheme in schemes.values():
        make(scheme)
    return {name: partial(row, scheme) for name, scheme in schemes.items()}


def _lattice_rows(
    model: Model, observable: Observable, temperature: float, updates: Sequence[UpdateLike] | None, seed: int
) -> dict[str, Callable[[], Efficiency]]:
    if not callable(observable):
        choice("observable", observable, (*model.observables, "magnetization_squared"))
    if updates is None:
        updates = [["metropolis", name] if name == "overrelaxation" else name for name in UPDATES if fits(model, name)]
    schedules = [resolve(model, update) for update in ([updates] if isinstance(updates, str) else updates)]
    for schedule in schedules:
        require_ergodic(schedule)
    count = int(np.clip(2**17 // model.lattice.n_sites, 16, 512))
    start = sample(model, temperature, count, seed=seed, progress=False).configurations

    def row(index: int, schedule: Schedule) -> Efficiency:
        method = _Discrete(Chains(model, temperature, count, start, child_seed(seed, index), n_jobs=1), observable, schedule)
        steps = _steps_to_decorrelate(method)
        return Efficiency(steps, None, steps and _per_second(method, steps))

    return {describe(schedule): partial(row, index, schedule) for index, schedule in enumerate(schedules)}


def compare_dynamics(
    system: Energy | Model,
    observable: Observable | None = None,
    temperature: float = 1.0,
    *,
    gammas: Sequence[float] = (1, 2, 5, 10),
    force: str = "duplicate",
    dt: float = 0.01,
    updates: Sequence[UpdateLike] | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Measure how fast an observable decorrelates under Langevin dynamics or lattice updates.

    For a continuous energy or the XY model, the rows are MALA (γ = 0), each of `gammas`, and HMC.
    τ is in physical time, measured with steps small enough to follow it. Effective samples are
    measured at the step size that suits each method best, as a sampler would be run. For the other
    models, or with `updates`, the rows are lattice updates, and τ is in steps.

    Parameters
    ----------
    system : DoubleWell, Gaussian, Custom or Model
    observable : str or callable, optional
        A name, or a function of ``(n, *shape)`` states. The default is "x", or on a lattice
        "magnetization". Lattice updates also take "magnetization_squared".
    temperature : float
    gammas, force, dt
        As for `langevin.simulate`. `dt` is the finest spacing at which τ is resolved.
    updates : list, optional
        Each as for `sample`. By default, every update that fits the model.
    seed, progress
        As for `sample`.

    Examples
    --------
    >>> from phaserust import Ising
    >>> found = compare_dynamics(Ising(8), "energy", 2.269, updates=["heat_bath", "wolff"], seed=0)
    >>> found["wolff"].time.value < found["heat_bath"].time.value
    True
    """
    seed, temperature = resolve_seed(seed), real_number("temperature", temperature, positive=True)
    if isinstance(system, Model) and (updates is not None or not isinstance(system, XY)):
        unit, tasks = "steps", _lattice_rows(system, observable or "magnetization", temperature, updates, seed)
    else:
        if updates is not None:
            raise ValueError("updates need a lattice model; a continuous energy takes gammas and force")
        energy = as_energy(system)
        observable = observable or ("magnetization" if isinstance(energy, Rotors) else "x")
        strengths = finite_array("gammas", gammas).reshape(-1)
        unit, tasks = "physical time", _langevin_rows(energy, observable, temperature, strengths, force, dt, seed)
    rows: dict[str, Efficiency] = {}
    with progress_bar("Comparing dynamics", len(tasks), progress) as report:
        for name, task in tasks.items():
            report(len(rows))
            rows[name] = task()
    return Comparison(rows, unit)
