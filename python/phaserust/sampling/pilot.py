"""Chooses the updates, the burn-in, the spacing and the tempering for each temperature."""

import math
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import Reals, as_bytes
from .._base.progress import progress_bar
from ..models import Model
from .blocks import Block, Stage
from .runner import Runner
from .updates import Schedule, Update, describe, resolve

# A hard model skips the attempt without tempering if its ladder is this short, and otherwise gets
# this many sweeps for that attempt.
_SHORT_LADDER = 32
_PLAIN_BUDGET = 1000
_LONGEST_LADDER = 1024


class EquilibrationError(RuntimeError):
    """The pilot run did not reach equilibrium within its budget."""


@dataclass(frozen=True)
class Request:
    """What the caller asked for. None leaves the choice to the pilot."""

    model: Model
    temperatures: Reals
    n_samples: int
    schedule: Schedule | None
    burn_in: int | None
    spacing: int | None
    tempering: bool | None
    budget: float


class Tuning(NamedTuple):
    """How one temperature, or one tempering ladder, is sampled."""

    rungs: list[float]
    #: For each rung, its place among the requested temperatures, or -1 if it only helps.
    places: list[int]
    burn_in: Stage
    spacing: Stage

    def to_json(self) -> list[Any]:
        stages = [
            [list(map(astuple, stage.schedule)), stage.rounds] for stage in (self.burn_in, self.spacing)
        ]
        return [self.rungs, self.places, *stages]

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        burn_in, spacing = (
            Stage(tuple(Update(*entry) for entry in entries), rounds) for entries, rounds in stored[2:]
        )
        return cls(stored[0], stored[1], burn_in, spacing)


def tune(request: Request, runner: Runner) -> list[Tuning]:
    if runner.checkpoint is None:
        return _tune(request, runner)
    stored = runner.checkpoint.remember(
        "pilot", lambda: [tuning.to_json() for tuning in _tune(request, runner)]
    )
    return list(map(Tuning.from_json, stored))


def _tune(request: Request, runner: Runner) -> list[Tuning]:
    model, places = request.model, list(range(len(request.temperatures)))
    automatic = resolve(model, "auto")
    stages = Stage(automatic), Stage(request.schedule or automatic)
    singles = [Tuning([float(request.temperatures[place])], [place], *stages) for place in places]

    def ladder(members: list[int]) -> Tuning:
        return Tuning(*_ladder(model, request.temperatures, members), *stages)

    may_temper = request.tempering is None and request.schedule is None and model.is_hard_to_mix
    tempers = request.tempering or (may_temper and _rung_count(model, request.temperatures) <= _SHORT_LADDER)
    tunings = [ladder(places)] if tempers else singles
    if request.burn_in is None or request.spacing is None:
        # The burn-in uses the model's best updates whatever the caller chose, so that even a slow
        # update starts from equilibrium.
        may_retry = may_temper and not tempers
        budget = min(request.budget, _PLAIN_BUDGET) if may_retry else request.budget
        found = _pilots(request, runner, tunings, budget, stage=0, lenient=may_retry)
        tunings = [tuning for tuning in found if tuning]
        if stuck := [place for place, tuning in zip(places, found, strict=False) if tuning is None]:
            tunings += filter(None, _pilots(request, runner, [ladder(stuck)], request.budget, stage=1))
    if request.schedule and request.spacing is None:
        tunings = list(filter(None, _pilots(request, runner, tunings, request.budget, stage=2)))
    overridden = []
    for tuning in tunings:
        schedule = request.schedule or tuning.spacing.schedule
        burn_in = tuning.burn_in if request.burn_in is None else Stage(schedule, request.burn_in)
        spacing = tuning.spacing if request.spacing is None else Stage(schedule, request.spacing)
        overridden.append(tuning._replace(burn_in=burn_in, spacing=spacing))
    return overridden


def _step(model: Model) -> float:
    """The step in ln T at which the energy distributions of two rungs still overlap well."""
    return min(0.3, 1.2 / math.sqrt(model.lattice.n_sites))


def _rung_count(model: Model, temperatures: Reals) -> float:
    return math.log(max(model.hot_temperature, temperatures.max()) / temperatures.min()) / _step(model)


def _ladder(model: Model, temperatures: Reals, members: list[int]) -> tuple[list[float], list[int]]:
    """The members' temperatures, with helping rungs between them and up to a hot end."""
    anchors = sorted((float(temperatures[place]), place) for place in members)
    if _rung_count(model, temperatures[members]) > _LONGEST_LADDER:
        raise EquilibrationError(
            f"tempering down to T = {anchors[0][0]:g} would need over {_LONGEST_LADDER} temperatures; "
            "use a smaller lattice or a higher temperature, or set tempering=False with burn_in and spacing"
        )
    if model.hot_temperature > anchors[-1][0]:
        anchors.append((model.hot_temperature, -1))
    rungs = anchors[:1]
    for high, place in anchors[1:]:
        steps = math.ceil(math.log(high / rungs[-1][0]) / _step(model))
        rungs += [(float(t), -1) for t in np.geomspace(rungs[-1][0], high, max(steps, 1) + 1)[1:-1]] + [
            (high, place)
        ]
    return [temperature for temperature, _ in rungs], [place for _, place in rungs]


def _pilots(
    request: Request, runner: Runner, tunings: list[Tuning], budget: float, stage: int, lenient: bool = False
) -> list[Tuning | None]:
    """Stages 0 and 1 tune the automatic schedule; stage 2 finds the spacing of the caller's."""
    model, own = request.model, stage == 2
    cold = as_bytes(model.ordered() if model.ground_state is None else model.ground_state)
    large = model.lattice.n_sites > 2**14
    wide = model.native.block_width(256, tunings[0].burn_in.schedule) == 256 and not large
    blocks = [
        Block(
            temperatures=np.repeat(tuning.rungs, 2 * max(8, 128 // len(tuning.rungs)) if wide else 16),
            stream=(runner.seed, 0, stage, tuning.places[0]),
            burn_in=tuning.burn_in if own else Stage(),
            spacing=Stage(request.schedule or ()) if own else tuning.burn_in,
            records=int(np.clip(request.n_samples // 2, 128 if large else 300, 1500)),
            rungs=len(tuning.rungs),
            start=cold,
            hot=True,
        )
        for tuning in tunings
    ]
    work = partial(_run_pilots, model, not own, budget)
    with progress_bar("Pilot run", len(blocks), runner.progress) as report:
        results = runner.share(partial(work, threads=runner.threads, report=report), work, blocks)
    tuned: list[Tuning | None] = []
    for tuning, block, (steps, burn_in, spacing, unsettled) in zip(tunings, blocks, results, strict=True):
        schedule = tuple(
            replace(update, steps=n) for update, n in zip(block.spacing.schedule, steps, strict=True)
        )
        if unsettled is None:
            burn_stage = tuning.burn_in if own else Stage(schedule, burn_in)
            tuned.append(tuning._replace(burn_in=burn_stage, spacing=Stage(schedule, spacing)))
        elif lenient:
            tuned.append(None)
        else:
            remedy = (
                'use update="auto"' if own else "raise budget" if block.rungs > 1 else "set tempering=True"
            )
            raise EquilibrationError(
                f"at T = {tuning.rungs[unsettled]:g}, "
                f"{describe(schedule)} did not reach equilibrium and decorrelate "
                f"within the budget of {budget:,.0f} sweeps; {remedy}, use a smaller lattice, "
                "or set burn_in and spacing yourself"
            )
    return tuned


def _run_pilots(
    model: Model, balance: bool, budget: float, blocks: list[Block], threads: int = 1, report: Any = None
) -> list[tuple[list[int], int, int, int | None]]:
    return _core.run_pilots(
        (model.probe.native, model.probe.watched), blocks, balance, budget, threads, report
    )
