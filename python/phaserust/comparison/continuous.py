"""The rows for Langevin dynamics, MALA and HMC."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._base.checks import Reals
from ..langevin.energies import Energy
from ..langevin.runs import Observable, observe
from ..langevin.simulation import make_scheme, simulate
from ..langevin.walkers import Scheme, Walkers, count_substeps
from .results import Efficiency
from .timing import RECORDS, samples_per_second, scaled, steps_to_decorrelate


class _Continuous:
    def __init__(
        self, energy: Energy, observable: Observable, start: Reals, scheme: Scheme, seed: int
    ) -> None:
        states = start[:, : scheme.replicas]
        self.walkers = Walkers(energy, scheme, states, seed, strict=False)
        self.energy, self.observable, self.copies = energy, observable, len(states) * scheme.replicas

    def advance(self, steps: int) -> None:
        self.walkers.advance(steps)

    def series(self, every: int) -> Reals:
        # Coupled replicas are not independent, so what counts is how fast their mean decorrelates.
        parts = (
            self.walkers.record(every, part.stop - part.start) for part in self.walkers.stretches(RECORDS)
        )
        return np.concatenate([observe(self.energy, self.observable, *part).mean(axis=2) for part in parts])

    def rates(self, steps: int = 32) -> tuple[float, float]:
        """For each copy and step: gradients, and the share of moves that fail."""
        before = np.array(self.walkers.tally)
        self.advance(steps)
        gradients, rejections, reversals = (self.walkers.tally - before) / (steps * self.copies)
        return gradients, max(rejections, reversals * self.walkers.shape[1])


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
        scans = [
            [replace(trial, leapfrog_steps=count) for count in (1, 2, 3, 5, 8, 16, 32)]
            for trial in usable[:-3:-1]
        ]
    else:
        scans = [usable[:-6:-1]]
    worths: dict[Scheme, float] = {}
    for scan in scans:
        most = 0.0
        for candidate in scan:
            steps = steps_to_decorrelate(method := make(candidate))
            worths[candidate] = 1 / (steps.value * method.rates()[0]) if steps else 0.0
            most = max(most, worths[candidate])
            if worths[candidate] < 0.7 * most:
                break
    # The winner of a noisy contest looks better than it is, and at long steps a rare run can get stuck.
    for best in sorted(filter(worths.get, worths), key=worths.__getitem__, reverse=True):
        if steps := steps_to_decorrelate(method := make(best)):
            per_gradient = scaled(steps, 0.5 / method.rates()[0], -1)
            if 2 * per_gradient.value > 0.75 * worths[best]:
                return Efficiency(None, per_gradient, samples_per_second(method, steps), best.step)
    return Efficiency()


def langevin_rows(
    energy: Energy,
    observable: Observable,
    temperature: float,
    gammas: Reals,
    force: str,
    dt: float,
    seed: int,
) -> dict[str, Callable[[], Efficiency]]:
    rng, runs = np.random.default_rng(seed), int(np.clip(2048 // energy.size // 8 * 8, 32, 512))
    warm = simulate(
        energy, temperature, dt=dt, steps=RECORDS, n_runs=2 * runs, every=RECORDS, seed=seed, progress=False
    )
    start = warm.final.reshape(runs, 2, *energy.shape)

    def make(scheme: Scheme) -> _Continuous:
        return _Continuous(energy, observable, start, scheme, int(rng.integers(2**63)))

    def row(scheme: Scheme) -> Efficiency:
        count = count_substeps(
            energy, replace(scheme, integrator="exact"), start[:, : scheme.replicas], 200, seed
        )
        fine = replace(scheme, step=scheme.step / count)
        steps = None if scheme.integrator == "hmc" else steps_to_decorrelate(make(fine), count)
        return _at_best_step(make, fine)._replace(time=steps and scaled(steps, fine.step))

    schemes = {"MALA": make_scheme(energy, temperature, dt, None, 0.0)}
    schemes |= {
        f"{force}, γ = {gamma:g}": make_scheme(energy, temperature, dt, force, gamma)
        for gamma in gammas
        if gamma
    }
    schemes["HMC"] = make_scheme(energy, temperature, dt, None, 0.0, integrator="hmc", leapfrog_steps=4)
    for scheme in schemes.values():
        make(scheme)
    return {name: partial(row, scheme) for name, scheme in schemes.items()}
