"""Runs in motion, and the pilot that fixes how finely they step."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.checks import Reals, child_seed, row_batches
from .energies import Energy

# Each limit keeps one error in the relaxation rates to a few per cent. λ is the r.m.s. curvature.
_MOST_REJECTED = 0.04
_MOST_DRIFT = 0.08  # step × λ
_MOST_TURN = 0.25  # step × λ × γ
_MOST_REVERSALS = 0.05  # in the time 1/λ
_MOST_SUBSTEPS = 10**6


@dataclass(frozen=True)
class Scheme:
    """What drives the runs. `step` is the time of one step of the integrator."""

    temperature: float
    step: float
    force: str | None = None
    gamma: float = 0.0
    permutation: tuple[int, ...] = ()
    integrator: str = "exact"
    leapfrog_steps: int = 1

    @property
    def replicas(self) -> int:
        return 2 if self.force == "duplicate" else 1


class Tally(NamedTuple):
    gradients: int
    rejections: int
    reversals: int


class Walkers:
    """Independent runs, from a `start` of shape ``(runs, replicas, *shape)``."""

    def __init__(
        self,
        energy: Energy,
        scheme: Scheme,
        start: Reals,
        seed: int,
        threads: int = 1,
        signs: Reals | None = None,
        strict: bool = True,
    ) -> None:
        self.shape = start.shape
        signs = np.ones(len(start)) if signs is None else signs
        self.native = _core.Dynamics(energy.potential(strict), scheme, start.ravel(), signs, seed, threads)

    def record(
        self,
        steps: int,
        records: int = 1,
        report: Callable[[float], None] | None = None,
        out: Reals | None = None,
    ) -> tuple[Reals, Reals]:
        """Positions and energies, with so many steps before each record."""
        positions = np.empty((records, *self.shape)) if out is None else out
        energies = np.empty(positions.shape[:3])
        self.native.record(steps, positions.reshape(-1), energies.reshape(-1), report)
        return positions, energies

    def advance(self, steps: int) -> Reals:
        """The positions after so many steps."""
        return np.asarray(self.record(steps)[0][0])

    def stretches(self, records: int) -> Iterator[slice]:
        """Numbers of records that take little memory together."""
        return row_batches(records, math.prod(self.shape))

    @property
    def tally(self) -> Tally:
        return Tally(*self.native.tally())


def probe(energy: Energy, states: Reals, distance: float, rng: np.random.Generator) -> tuple[float, bool]:
    """Over a random displacement: the change of the gradient per length, and whether a wall was met."""
    shift = distance * rng.normal(size=states.shape)
    energies, gradients = energy.evaluate([states, states + shift], strict=False)
    inside = np.isfinite(energies[1])
    change = gradients[1][inside] - gradients[0][inside]
    return float(np.sqrt((change**2).sum() / (shift**2).sum())), not inside.all()


def count_substeps(energy: Energy, scheme: Scheme, start: Reals, steps: int, seed: int) -> int:
    """Into how many parts a step must be cut for the adjusted dynamics to keep the physical time.

    A few runs explore from the start, in ever longer stretches, for about a tenth of the real work.
    The count only grows, and is then fixed: one that followed the state would bias the distribution.
    """
    rng = np.random.default_rng(child_seed(seed, 0))
    runs = int(np.clip(4096 // energy.size // 8 * 8, 8, 64))
    states = start[np.linspace(0, len(start) - 1, runs).round().astype(int)]
    count, length, time, spent = 1, 16, 0.0, 0
    walled = False
    while time < steps * scheme.step and spent < max(200, steps * count * len(start) / (10 * runs)):
        step = scheme.step / count
        stiffness, wall = probe(energy, states, math.sqrt(scheme.temperature * step), rng)
        walled |= wall
        need = step * stiffness * max(1 / _MOST_DRIFT, abs(scheme.gamma) / _MOST_TURN)
        if need <= 1:
            walkers = Walkers(
                energy, replace(scheme, step=step), states, int(rng.integers(2**63)), strict=False
            )
            reached = walkers.advance(length)
            # One standard error less, so that a stray event does not slow the whole run.
            rejected, reversed_ = (
                (events - math.sqrt(events)) / (runs * length) for events in walkers.tally[1:]
            )
            # A delay of one step is no worse than the step's own error.
            delay = max(0.0, rejected / scheme.replicas - 1 / length)
            # Rejections fall as the power 3/2 of the step, and reversals in a given time as its square.
            need = (delay / _MOST_REJECTED) ** (2 / 3)
            # A wall reverses the force however fine the step is.
            if not walled:
                need = max(need, math.sqrt(reversed_ / (_MOST_REVERSALS * max(step * stiffness, 1e-6))))
            if max(rejected, reversed_) < 0.2:
                states, time, spent = reached, time + length * step, spent + length
                length = min(2 * length, max(16, math.ceil((steps * scheme.step - time) / step)))
        if need > 1:
            # A long probe overstates the curvature, so the count grows in stages.
            count = math.ceil(count * min(1.05 * need, 4))
        if count > _MOST_SUBSTEPS:
            raise ValueError(
                f"the energy is too stiff or rough to follow in {_MOST_SUBSTEPS:,} sub-steps of "
                f"dt = {scheme.step:g}; "
                "use a smaller dt or a start nearer equilibrium, or set substeps"
            )
    return count
