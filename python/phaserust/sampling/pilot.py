"""Chooses the updates, the burn-in, the spacing and the tempering for each temperature."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from enum import IntEnum
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import as_bytes
from .._base.progress import progress_bar
from .blocks import BIT_LANES, Block, Recording, Stage
from .ladder import ladder, rung_count
from .request import Request
from .runner import Runner
from .updates import Schedule, Update, describe, resolve, reversible

#: A model with many valleys is tempered at once if its ladder is this short.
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
    """How one temperature, or one tempering ladder, of a request is sampled."""

    request: Request
    rungs: list[float]
    #: For each rung, its place among the requested temperatures, or -1 if it only helps.
    places: list[int]
    burn_in: Stage
    spacing: Stage
    #: Of one round of the spacing, in Metropolis sweeps.
    round_cost: float = 1.0

    @property
    def key(self) -> tuple[int, int]:
        """Tells it from the other tunings of a run."""
        return self.request.number, self.places[0]

    def to_json(self) -> list[Any]:
        stages = [
            [list(map(astuple, stage.schedule)), stage.rounds] for stage in (self.burn_in, self.spacing)
        ]
        return [self.request.number, self.rungs, self.places, *stages, self.round_cost]

    @classmethod
    def from_json(cls, stored: list[Any], requests: dict[int, Request]) -> Self:
        number, rungs, places, *stages, round_cost = stored
        burn_in, spacing = (
            Stage(tuple(Update(*entry) for entry in entries), rounds) for entries, rounds in stages
        )
        return cls(requests[number], rungs, places, burn_in, spacing, round_cost)


class Trial(NamedTuple):
    """The work of one pilot. The core's `Pilot` explains the fields."""

    block: Block
    rungs: list[int]
    balance: bool
    round_trips: int
    budget: float

    @property
    def watched(self) -> tuple[_core.Probe, list[int]]:
        probe = self.block.model.probe
        return probe.native, [probe.columns[name] for name in probe.watched]


class PilotReport(NamedTuple):
    """What one pilot found. The core's `PilotReport` explains the fields."""

    steps: list[int]
    settled: int
    unstuck: int
    spacing: int
    round_cost: float
    unsettled: int | None


class _Round(IntEnum):
    """The pilots of a run come in up to three rounds."""

    FIRST = 0
    #: For the temperatures that did not settle without tempering.
    TEMPERED = 1
    #: For the spacing of the caller's own updates. The earlier rounds use the model's best updates
    #: whatever the caller chose, so that even a slow update starts from equilibrium.
    OWN_UPDATES = 2


def tune(requests: Sequence[Request], runner: Runner) -> list[Tuning]:
    """For requests that differ only in their models."""
    if runner.checkpoint is None:
        return _tune(requests, runner)
    stored = runner.checkpoint.remember(
        f"pilot-{requests[0].number}", lambda: [tuning.to_json() for tuning in _tune(requests, runner)]
    )
    return [Tuning.from_json(one, {request.number: request for request in requests}) for one in stored]


def _tune(requests: Sequence[Request], runner: Runner) -> list[Tuning]:
    tunings, options = [tuning for request in requests for tuning in _first_guesses(request)], requests[0]
    if options.burn_in is None or options.spacing is None:
        tunings, stuck = _settle(runner, tunings, _Round.FIRST)
        by_request = (list(group) for _, group in groupby(stuck, lambda tuning: tuning.request.number))
        ladders = [
            _tempered(group[0].request, [tuning.places[0] for tuning in group]) for group in by_request
        ]
        tunings += _settle(runner, ladders, _Round.TEMPERED)[0]
    if options.schedule and options.spacing is None:
        tunings = _settle(runner, tunings, _Round.OWN_UPDATES)[0]
    return list(map(_overridden, tunings))


def _may_temper(request: Request) -> bool:
    # No swap carries a chain across a first-order transition, so that alone is no reason to temper.
    return request.tempering is None and request.schedule is None and request.model.may_break_lattice_symmetry


def _first_guesses(request: Request) -> list[Tuning]:
    model, temperatures = request.model, request.temperatures
    if request.tempering or (
        _may_temper(request) and model.has_many_valleys and rung_count(model, temperatures) <= _SHORT_LADDER
    ):
        return [_tempered(request, list(range(len(temperatures))))]
    automatic = reversible(model) if request.bias else resolve(model, "auto")
    stages = Stage(automatic), Stage(request.schedule or automatic)
    return [
        Tuning(request, [temperature], [place], *stages)
        for place, temperature in enumerate(temperatures.tolist())
    ]


def _tempered(request: Request, members: list[int]) -> Tuning:
    schedule = resolve(request.model, "auto")
    if len(schedule) == 1:
        schedule = with_steps(schedule, [_SWEEPS_PER_SWAP])
    rungs, places = ladder(request.model, request.temperatures, members)
    return Tuning(request, rungs, places, Stage(schedule), Stage(request.schedule or schedule))


def _overridden(tuning: Tuning) -> Tuning:
    request = tuning.request
    schedule = request.schedule or tuning.spacing.schedule
    burn_in = tuning.burn_in if request.burn_in is None else Stage(schedule, request.burn_in)
    spacing = tuning.spacing if request.spacing is None else Stage(schedule, request.spacing)
    return tuning._replace(burn_in=burn_in, spacing=spacing)


def _may_retry(tuning: Tuning, turn: _Round) -> bool:
    return turn == _Round.FIRST and len(tuning.rungs) == 1 and _may_temper(tuning.request)


def _settle(runner: Runner, tunings: list[Tuning], turn: _Round) -> tuple[list[Tuning], list[Tuning]]:
    """The tunings that settled, as the pilot leaves them, and those that should be tried with tempering."""
    trials = [_trial(tuning, runner.seed, turn) for tuning in tunings]
    with progress_bar("Pilot run", len(trials), runner.progress) as report:
        reports = runner.share(partial(run_trials, threads=runner.threads, report=report), run_trials, trials)
    settled, stuck = [], []
    for tuning, trial, found in zip(tunings, trials, reports, strict=True):
        schedule, request = with_steps(trial.block.spacing.schedule, found.steps), tuning.request
        if found.unsettled is None:
            burn_in = (
                Stage(schedule, _burn_in(found, request.model.is_hard_to_mix))
                if trial.balance
                else tuning.burn_in
            )
            settled.append(
                tuning._replace(
                    burn_in=burn_in, spacing=Stage(schedule, found.spacing), round_cost=found.round_cost
                )
            )
        elif _may_retry(tuning, turn):
            stuck.append(tuning)
        else:
            what = f"{describe(schedule)} did not reach equilibrium and decorrelate"
            raise request.failure(
                tuning.rungs[found.unsettled], what, len(tuning.rungs) > 1 or turn == _Round.TEMPERED
            )
    return settled, stuck


def with_steps(schedule: Schedule, steps: list[int]) -> Schedule:
    return tuple(replace(update, steps=count) for update, count in zip(schedule, steps, strict=True))


def _burn_in(found: PilotReport, may_stick: bool) -> int:
    forgotten = max(found.settled + 2 * found.spacing, _BURN_IN_SPACINGS * found.spacing)
    return max(forgotten, _STUCK_MARGIN * found.unstuck) if may_stick else forgotten


def _trial(tuning: Tuning, seed: int, turn: _Round) -> Trial:
    request, rungs, own = tuning.request, len(tuning.rungs), turn == _Round.OWN_UPDATES
    model, large = request.model, request.model.n_sites > _LARGE
    ladders = _CHAINS_IF_HARD if model.is_hard_to_mix and rungs == 1 and not large else _CHAINS
    if not large and model.native.bundle_width(BIT_LANES, tuning.burn_in.schedule) == BIT_LANES:
        ladders = max(_CHAINS, 2 * (BIT_LANES // 2 // rungs))
    block = Block(
        Recording(model),
        temperatures=np.repeat(tuning.rungs, ladders),
        stream=(seed, 0, turn.value, *tuning.key),
        burn_in=tuning.burn_in if own else Stage(),
        spacing=Stage(request.schedule or ()) if own else tuning.burn_in,
        records=min(
            max(request.n_samples // 2, _FEWEST_IF_LARGE if large else _FEWEST_SAMPLES), _MOST_SAMPLES
        ),
        rungs=rungs,
        start=as_bytes(model.cold_start),
        hot=True,
        bias=request.bias,
    )
    # Only a trip to the hot end and back carries a frustrated system between its valleys.
    round_trips = ladders if rungs > 1 and model.is_frustrated and not own else 0
    wanted = [rung for rung, place in enumerate(tuning.places) if place >= 0]
    budget = min(request.budget, _PLAIN_BUDGET) if _may_retry(tuning, turn) else request.budget
    return Trial(block, wanted, not own, round_trips, budget)


def run_trials(trials: list[Trial], threads: int = 1, report: Any = None) -> list[PilotReport]:
    return [PilotReport(*found) for found in _core.run_pilots(trials, threads, report)]
