"""Chooses the updates, the burn-in, the spacing and the tempering for each temperature."""

from dataclasses import astuple, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import as_bytes
from .._base.progress import progress_bar
from ..models import Model
from .blocks import BIT_LANES, Block, Stage
from .ladder import ladder, rung_count
from .request import Request
from .runner import Runner
from .updates import Schedule, Update, describe, resolve

#: A frustrated model is tempered at once if its ladder is this short.
_SHORT_LADDER = 32
#: Otherwise, a model that tempering can help first gets this many sweeps without it.
_PLAIN_BUDGET = 5000
#: Sweeps between swaps. The swaps, and the new chances that follow from them, cost about as much.
_SWEEPS_PER_SWAP = 4
#: The pilot's chains at one temperature, where no vector holds more for free. One stuck chain in 32
#: hot ones bounds how many of a hard model's stay stuck.
_CHAINS, _CHAINS_IF_HARD = 16, 64
#: Beyond this many sites, a pilot with a full vector of chains would outweigh most requests.
_LARGE = 2**14
#: The independent samples that a pilot sees: at least (on a large lattice, and otherwise) and at most.
#: They resolve a correlation of 0.09, 0.06 and 0.03.
_FEWEST_IF_LARGE, _FEWEST_SAMPLES, _MOST_SAMPLES = 128, 300, 1500
#: The burn-in is at least this many spacings, and so some twelve correlation times.
_BURN_IN_SPACINGS = 4
#: If 3% of chains can still be stuck where the pilot saw none, three times that long leaves 0.003%.
_STUCK_MARGIN = 3


class Tuning(NamedTuple):
    """How one temperature, or one tempering ladder, is sampled."""

    rungs: list[float]
    #: For each rung, its place among the requested temperatures, or -1 if it only helps.
    places: list[int]
    burn_in: Stage
    spacing: Stage
    #: Of one round of the spacing, in Metropolis sweeps.
    round_cost: float = 1.0

    def to_json(self) -> list[Any]:
        stages = [
            [list(map(astuple, stage.schedule)), stage.rounds] for stage in (self.burn_in, self.spacing)
        ]
        return [self.rungs, self.places, *stages, self.round_cost]

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        rungs, places, *stages, round_cost = stored
        burn_in, spacing = (
            Stage(tuple(Update(*entry) for entry in entries), rounds) for entries, rounds in stages
        )
        return cls(rungs, places, burn_in, spacing, round_cost)


class Trial(NamedTuple):
    """The work of one pilot. The core's `Pilot` explains the fields."""

    block: Block
    rungs: list[int]
    balance: bool
    round_trips: int
    budget: float


class PilotReport(NamedTuple):
    """What one pilot found. The core's `PilotReport` explains the fields."""

    steps: list[int]
    settled: int
    unstuck: int
    spacing: int
    round_cost: float
    unsettled: int | None


def tune(request: Request, runner: Runner) -> list[Tuning]:
    if runner.checkpoint is None:
        return _tune(request, runner)
    stored = runner.checkpoint.remember(
        "pilot", lambda: [tuning.to_json() for tuning in _tune(request, runner)]
    )
    return list(map(Tuning.from_json, stored))


def _tune(request: Request, runner: Runner) -> list[Tuning]:
    model, places = request.model, list(range(len(request.temperatures)))
    # The burn-in uses the model's best updates whatever the caller chose, so that even a slow update
    # starts from equilibrium.
    automatic = resolve(model, "auto")

    def plain(place: int) -> Tuning:
        return Tuning(
            [float(request.temperatures[place])],
            [place],
            Stage(automatic),
            Stage(request.schedule or automatic),
        )

    def tempered(members: list[int]) -> Tuning:
        schedule = automatic if len(automatic) > 1 else (replace(automatic[0], steps=_SWEEPS_PER_SWAP),)
        return Tuning(
            *ladder(model, request.temperatures, members),
            Stage(schedule),
            Stage(request.schedule or schedule),
        )

    # No swap carries a chain across a first-order transition, so that alone is no reason to temper.
    may_temper = request.tempering is None and request.schedule is None and model.may_break_lattice_symmetry
    short = model.is_frustrated and rung_count(model, request.temperatures) <= _SHORT_LADDER
    tempers = request.tempering or (may_temper and short)
    tunings = [tempered(places)] if tempers else list(map(plain, places))
    if request.burn_in is None or request.spacing is None:
        if may_temper and not tempers:
            found = _try(request, runner, tunings, min(request.budget, _PLAIN_BUDGET), stage=0)
            stuck = [tuning.places[0] for tuning, unsettled in found if unsettled is not None]
            tunings = [tuning for tuning, unsettled in found if unsettled is None]
            tunings += _settle(request, runner, [tempered(stuck)], stage=1) if stuck else []
        else:
            tunings = _settle(request, runner, tunings, stage=0)
    if request.schedule and request.spacing is None:
        tunings = _settle(request, runner, tunings, stage=2)
    return [_overridden(request, tuning) for tuning in tunings]


def _overridden(request: Request, tuning: Tuning) -> Tuning:
    schedule = request.schedule or tuning.spacing.schedule
    burn_in = tuning.burn_in if request.burn_in is None else Stage(schedule, request.burn_in)
    spacing = tuning.spacing if request.spacing is None else Stage(schedule, request.spacing)
    return tuning._replace(burn_in=burn_in, spacing=spacing)


def _settle(request: Request, runner: Runner, tunings: list[Tuning], stage: int) -> list[Tuning]:
    found = _try(request, runner, tunings, request.budget, stage)
    for tuning, unsettled in found:
        if unsettled is not None:
            what = f"{describe(tuning.spacing.schedule)} did not reach equilibrium and decorrelate"
            raise request.failure(
                tuning.rungs[unsettled], what, tempered=len(tuning.rungs) > 1 or bool(request.tempering)
            )
    return [tuning for tuning, _ in found]


def _try(
    request: Request, runner: Runner, tunings: list[Tuning], budget: float, stage: int
) -> list[tuple[Tuning, int | None]]:
    """Each tuning as the pilot leaves it, and the rung that did not settle.

    Stages 0 and 1 tune the automatic schedule; stage 2 finds the spacing of the caller's.
    """
    model, own = request.model, stage == 2
    trials = [
        _trial(request, tuning, (runner.seed, 0, stage, tuning.places[0]), own, budget) for tuning in tunings
    ]
    work = partial(run_trials, model)
    with progress_bar("Pilot run", len(trials), runner.progress) as report:
        reports = runner.share(partial(work, threads=runner.threads, report=report), work, trials)
    tuned = []
    for tuning, trial, found in zip(tunings, trials, reports, strict=True):
        schedule = with_steps(trial.block.spacing.schedule, found.steps)
        burn_in = tuning.burn_in if own else Stage(schedule, burn_in_rounds(found, model.is_hard_to_mix))
        spacing = Stage(schedule, found.spacing)
        tuned.append(
            (tuning._replace(burn_in=burn_in, spacing=spacing, round_cost=found.round_cost), found.unsettled)
        )
    return tuned


def with_steps(schedule: Schedule, steps: list[int]) -> Schedule:
    return tuple(replace(update, steps=count) for update, count in zip(schedule, steps, strict=True))


def burn_in_rounds(found: PilotReport, may_stick: bool) -> int:
    forgotten = max(found.settled + 2 * found.spacing, _BURN_IN_SPACINGS * found.spacing)
    return max(forgotten, _STUCK_MARGIN * found.unstuck) if may_stick else forgotten


def _trial(request: Request, tuning: Tuning, stream: tuple[int, ...], own: bool, budget: float) -> Trial:
    model, rungs = request.model, len(tuning.rungs)
    large = model.n_sites > _LARGE
    ladders = _CHAINS_IF_HARD if model.is_hard_to_mix and rungs == 1 and not large else _CHAINS
    if not large and model.native.bundle_width(BIT_LANES, tuning.burn_in.schedule) == BIT_LANES:
        ladders = max(_CHAINS, 2 * (BIT_LANES // 2 // rungs))
    block = Block(
        temperatures=np.repeat(tuning.rungs, ladders),
        stream=stream,
        burn_in=tuning.burn_in if own else Stage(),
        spacing=Stage(request.schedule or ()) if own else tuning.burn_in,
        records=min(
            max(request.n_samples // 2, _FEWEST_IF_LARGE if large else _FEWEST_SAMPLES), _MOST_SAMPLES
        ),
        rungs=rungs,
        start=as_bytes(model.cold_start),
        hot=True,
    )
    # Only a trip to the hot end and back carries a frustrated system between its valleys.
    round_trips = ladders if rungs > 1 and model.is_frustrated and not own else 0
    wanted = [rung for rung, place in enumerate(tuning.places) if place >= 0]
    return Trial(block, wanted, not own, round_trips, budget)


def run_trials(model: Model, trials: list[Trial], threads: int = 1, report: Any = None) -> list[PilotReport]:
    watched = [model.probe.columns[name] for name in model.probe.watched]
    return [
        PilotReport(*found)
        for found in _core.run_pilots((model.probe.native, watched), trials, threads, report)
    ]
