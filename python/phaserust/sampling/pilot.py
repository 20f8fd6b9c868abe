"""Chooses the updates, the burn-in, the spacing and the tempering for each temperature."""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace
from enum import IntEnum
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import as_bytes
from .._base.progress import progress_bar
from ..models import Model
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
#: A pilot of its own fills a vector too, and needs about a fifth of the rounds of one that shares it.
_FEWEST_SHARING = 6
#: When only this part of the temperatures that share a vector is still open, they go on alone.
_LEFT_ALONE = 5
#: Above this share of the mean-field temperature, no spin is pinned by its neighbours.
_LOOSE = 0.65


class Tuning(NamedTuple):
    """How one temperature, a few that share a vector, or one tempering ladder of a request is sampled."""

    request: Request
    rungs: list[float]
    #: For each rung, its place among the requested temperatures, or -1 if it only helps.
    places: list[int]
    burn_in: Stage
    spacing: Stage
    #: Of one round of the spacing, in Metropolis sweeps.
    round_cost: float = 1.0
    #: Whether the rungs only share a vector, and never swap.
    is_shared: bool = False

    @property
    def is_tempered(self) -> bool:
        return len(self.rungs) > 1 and not self.is_shared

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
    set_size: int
    cases: list[list[int]]
    left_open: int
    may_stick: bool
    balance: bool
    may_drop_clusters: bool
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
    """The pilots of a run come in up to four rounds."""

    #: Neighbouring temperatures share a vector, each with chains and tests of its own.
    SHARED = 3
    ALONE = 0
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
        cohorts = [cohort for own in _by_request(tunings) for cohort in _cohorts(own)]
        shared, left = _settle(runner, [cohort for cohort in cohorts if len(cohort) > 1], _Round.SHARED)
        alone = [cohort for cohort in cohorts if len(cohort) == 1] + [[tuning] for tuning in left]
        tunings, stuck = _settle(runner, alone, _Round.ALONE)
        ladders = [
            [_tempered(own[0].request, [tuning.places[0] for tuning in own])] for own in _by_request(stuck)
        ]
        tunings += shared + _settle(runner, ladders, _Round.TEMPERED)[0]
    if options.schedule and options.spacing is None:
        tunings = _settle(runner, [[tuning] for tuning in tunings], _Round.OWN_UPDATES)[0]
    return list(map(_overridden, tunings))


def _by_request(tunings: list[Tuning]) -> list[list[Tuning]]:
    return [list(own) for _, own in groupby(tunings, lambda tuning: tuning.request.number)]


def _cohorts(tunings: list[Tuning]) -> list[list[Tuning]]:
    """Of one request. Chains that may get stuck need a pilot of their own, with more hot starts."""
    request = tunings[0].request
    if request.model.is_hard_to_mix or _may_temper(request) or len(tunings) < _FEWEST_SHARING:
        return [[tuning] for tuning in tunings]
    return sharing_vectors(tunings, _CHAINS)


def sharing_vectors(tunings: list[Tuning], chains: int) -> list[list[Tuning]]:
    """Neighbouring temperatures, as many at a time as a vector of bits holds with so many chains each.

    The tunings have one model and one schedule. Where bits are not the quickest layout, each is alone.
    """
    rising, first = sorted(tunings, key=lambda tuning: tuning.rungs), tunings[0]
    count = math.ceil(len(rising) / max(1, BIT_LANES // chains))
    schedule = first.burn_in.schedule + first.spacing.schedule
    if first.request.model.native.bundle_width(len(rising) // count * chains, schedule) < BIT_LANES:
        count = len(rising)
    return [rising[part * len(rising) // count : (part + 1) * len(rising) // count] for part in range(count)]


def _may_temper(request: Request) -> bool:
    # No swap carries a chain across a first-order transition, so that alone is no reason to temper.
    return request.tempering is None and request.schedule is None and request.model.may_break_lattice_symmetry


def _first_guesses(request: Request) -> list[Tuning]:
    model, temperatures = request.model, request.temperatures
    if request.tempering or (
        _may_temper(request) and model.has_many_valleys and rung_count(model, temperatures) <= _SHORT_LADDER
    ):
        return [_tempered(request, list(range(len(temperatures))))]
    automatic = (
        reversible(model, clusters=not request.bias.by_order) if request.bias else resolve(model, "auto")
    )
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
    return turn == _Round.ALONE and len(tuning.rungs) == 1 and _may_temper(tuning.request)


def _settle(runner: Runner, cohorts: list[list[Tuning]], turn: _Round) -> tuple[list[Tuning], list[Tuning]]:
    """The tunings that settled, as the pilot leaves them, and those that the next round should try."""
    trials = [_trial(cohort, runner.seed, turn) for cohort in cohorts]
    with progress_bar("Pilot run", len(trials), runner.progress) as report:
        reports = runner.share(partial(run_trials, threads=runner.threads, report=report), run_trials, trials)
    settled, left = [], []
    for tuning, found in zip(chain(*cohorts), chain(*reports), strict=True):
        if found.unsettled is None:
            settled.append(_tuned(tuning, found, turn))
        elif turn == _Round.SHARED or _may_retry(tuning, turn):
            left.append(tuning)
        else:
            schedule = with_steps(_tried(tuning, turn), found.steps)
            what = f"{describe(schedule)} did not reach equilibrium and decorrelate"
            raise tuning.request.failure(
                tuning.rungs[found.unsettled], what, tuning.is_tempered or turn == _Round.TEMPERED
            )
    return settled, left


def _tried(tuning: Tuning, turn: _Round) -> Schedule:
    return tuning.request.schedule or () if turn == _Round.OWN_UPDATES else tuning.burn_in.schedule


def _tuned(tuning: Tuning, found: PilotReport, turn: _Round) -> Tuning:
    schedule = with_steps(_tried(tuning, turn), found.steps)
    if turn != _Round.OWN_UPDATES:
        tuning = tuning._replace(
            burn_in=Stage(schedule, _burn_in(found, tuning.request.model.is_hard_to_mix))
        )
    return tuning._replace(spacing=Stage(schedule, found.spacing), round_cost=found.round_cost)


def with_steps(schedule: Schedule, steps: list[int]) -> Schedule:
    counted = zip(schedule, steps, strict=True)
    return tuple(replace(update, steps=count) for update, count in counted if count)


def _burn_in(found: PilotReport, may_stick: bool) -> int:
    forgotten = max(found.settled + 2 * found.spacing, _BURN_IN_SPACINGS * found.spacing)
    return max(forgotten, _STUCK_MARGIN * found.unstuck) if may_stick else forgotten


def _is_loose(model: Model, temperature: float) -> bool:
    """Whether small clusters show that single flips suffice. On a graph, tight ones may hide among them."""
    is_regular = model.lattice.kind != "graph" and not model.is_hard_to_mix
    return is_regular and temperature >= _LOOSE * model.hot_temperature


def _trial(cohort: list[Tuning], seed: int, turn: _Round) -> Trial:
    """For one ladder, or for temperatures that share a vector."""
    tuning, temperatures = cohort[0], [rung for member in cohort for rung in member.rungs]
    request, rungs, own = tuning.request, len(tuning.rungs), turn == _Round.OWN_UPDATES
    model, large = request.model, request.model.n_sites > _LARGE
    set_size = _CHAINS_IF_HARD if model.is_hard_to_mix and rungs == 1 and not large else _CHAINS
    if not large and model.native.bundle_width(BIT_LANES, tuning.burn_in.schedule) == BIT_LANES:
        set_size = max(_CHAINS, 2 * (BIT_LANES // 2 // len(temperatures)))
    block = Block(
        Recording(model),
        temperatures=np.repeat(temperatures, set_size),
        stream=(seed, 0, turn.value, *tuning.key),
        burn_in=tuning.burn_in if own else Stage(),
        spacing=Stage(_tried(tuning, turn)),
        records=min(
            max(request.n_samples // 2, _FEWEST_IF_LARGE if large else _FEWEST_SAMPLES), _MOST_SAMPLES
        ),
        rungs=rungs,
        start=as_bytes(model.cold_start),
        hot=True,
        bias=request.bias,
    )
    wanted = [rung for rung, place in enumerate(tuning.places) if place >= 0]
    return Trial(
        block,
        set_size,
        cases=[[index] for index in range(len(cohort))] if turn == _Round.SHARED else [wanted],
        left_open=len(cohort) // _LEFT_ALONE,
        may_stick=model.is_hard_to_mix,
        balance=not own,
        may_drop_clusters=_is_loose(model, min(temperatures)),
        # Only a trip to the hot end and back carries a frustrated system between its valleys.
        round_trips=set_size if rungs > 1 and model.is_frustrated and not own else 0,
        budget=min(request.budget, _PLAIN_BUDGET) if _may_retry(tuning, turn) else request.budget,
    )


def run_trials(trials: list[Trial], threads: int = 1, report: Any = None) -> list[list[PilotReport]]:
    return [[PilotReport(*found) for found in cases] for cases in _core.run_pilots(trials, threads, report)]
