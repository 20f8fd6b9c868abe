"""Lays out the blocks of a tuned run, does them, and runs longer wherever their chains disagree."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, as_bytes
from ..models import Model
from ..stats.reweighting import GROUPS
from .blocks import BIT_LANES, Block, Recording, Stage
from .pilot import Tuning, sharing_vectors, tune
from .request import Request
from .runner import Outcome, Runner
from .updates import describe

#: More records for each chain would save little burn-in, and leave fewer blocks to share out. The burn-in
#: of a ladder is longer.
_RECORDS_PER_CHAIN, _RECORDS_PER_LADDER = 32, 128
#: The fewest chains: to hold some out in training, and for error bars that are right to an eighth.
#: Ladders span all temperatures, so a data set needs as many of them as a measurement does.
_FEWEST_CHAINS, _FEWEST_MEASURING = 10, 32
#: More chains than this, or than four blocks hold, only add burn-in to a measurement.
_ENOUGH_MEASURING, _ENOUGH_BLOCKS = 128, 4
#: Each half of a chain needs two records to show its own scatter.
_FEWEST_RECORDS = 4
_FEWEST_LADDERS_PER_BLOCK = 8
#: Bins in which each chain is followed over time.
_BINS = 32
#: Standard deviations by which chains may disagree. A false alarm only costs a longer run.
TOLERANCE = 4.0
#: A correlation of 0.13 between samples, against the 0.05 that is aimed at, adds this much variance.
_ALLOWANCE = 1.3
#: Where chains disagree, the burn-in and the spacing grow by this factor.
_LONGER = 3
#: A temperature that needs this many times the median rounds would hold up those that share its vector.
_MOST_OVER_MEDIAN = 4


@dataclass
class Production:
    """The blocks of one tuning. Its chains, or ladders, are numbered block after block."""

    tuning: Tuning
    blocks: list[Block]
    outcomes: list[Outcome]

    @property
    def records(self) -> int:
        return self.blocks[0].records

    @property
    def rungs(self) -> list[tuple[int, int]]:
        """Each rung that was asked for, and its place among the requested temperatures."""
        return [(rung, place) for rung, place in enumerate(self.tuning.places) if place >= 0]

    def _on_rung(self, arrays: list[Reals], rung: int) -> Reals:
        count = len(self.tuning.rungs)
        return np.concatenate(
            [array.reshape(*array.shape[:-1], count, -1)[..., rung, :] for array in arrays], axis=-1
        )

    def sums(self, rung: int) -> Reals:
        """``[chain, column]``, over all records."""
        return self._on_rung([outcome.sums for outcome in self.outcomes], rung).T

    def series(self, rung: int) -> Reals:
        """``[followed column, bin, chain]``: the mean of each full bin."""
        per_bin = self.blocks[0].binning[0]
        sums = self._on_rung([outcome.series[: self.records // per_bin] for outcome in self.outcomes], rung)
        return np.ascontiguousarray(sums.swapaxes(0, 1) / per_bin)

    def histogram(self) -> Reals:
        """The rows of all blocks' histograms, with the groups numbered as the chains are."""
        tables, numbered = [], 0
        for block, outcome in zip(self.blocks, self.outcomes, strict=True):
            tables.append(np.concatenate(outcome.histograms))
            tables[-1][:, 0] = (tables[-1][:, 0] + numbered) % GROUPS
            numbered += len(block.temperatures) // block.rungs
        return np.concatenate(tables)

    def disagreement(self) -> int | None:
        """The first rung on which the chains disagree. What the caller has set is not checked."""
        request = self.tuning.request
        watched = 0 if request.burn_in is not None else len(request.model.probe.watched)
        # Unless the records are spaced to be independent, only the kinds of start can be compared.
        spaced = request.spacing is None
        for rung, _ in self.rungs:
            for series in self.series(rung)[:watched]:
                chains, starts = _core.disagreement(series, 2 if self.blocks[0].hot else 1, _ALLOWANCE)
                if starts > TOLERANCE or (spaced and chains > TOLERANCE):
                    return rung
        return None


def produce(
    requests: Sequence[Request], runner: Runner, recording: Callable[[Model], Recording], out: Any = None
) -> list[Production]:
    """Runs the pilots, and then the chains. Their configurations go to `out`, if there is one.

    The first columns that a `recording` follows must be those that the model's probe watches.
    """
    recordings = {request.number: recording(request.model) for request in requests}
    pending, finished, attempt = tune(requests, runner), [], 0
    if out is not None:
        pending = _shared(pending)
    while pending:
        stream = (runner.seed, 1, attempt)
        planned = [
            lay_out(tuning, recordings[tuning.request.number], stream, out is not None) for tuning in pending
        ]
        label = "Measuring" if out is None else "Sampling"
        outcomes = iter(runner.run(label, [block for blocks in planned for block in blocks], out))
        productions = [
            Production(tuning, blocks, [next(outcomes) for _ in blocks])
            for tuning, blocks in zip(pending, planned, strict=True)
        ]
        pending, attempt = [], attempt + 1
        for production in productions:
            if (rung := production.disagreement()) is None:
                finished.append(production)
            else:
                pending.append(lengthened(production.tuning, rung))
    return sorted(finished, key=lambda production: production.tuning.key)


def _shared(tunings: list[Tuning]) -> list[Tuning]:
    """Joins temperatures whose few chains would leave most of a vector empty."""
    alike, joined = defaultdict(list), []
    for tuning in tunings:
        if tuning.is_tempered or tuning.request.model.is_hard_to_mix:
            joined.append(tuning)
        else:
            alike[tuning.request.number, tuning.burn_in.schedule, tuning.spacing.schedule].append(tuning)
    for own in alike.values():
        rounds = np.array([tuning.burn_in.rounds + _FEWEST_RECORDS * tuning.spacing.rounds for tuning in own])
        is_slow = rounds > _MOST_OVER_MEDIAN * np.median(rounds)
        joined += compress(own, is_slow)
        quick = list(compress(own, ~is_slow))
        joined += map(_joined, sharing_vectors(quick, _shared_chains(own[0].request.n_samples)))
    return joined


def _joined(cohort: list[Tuning]) -> Tuning:
    """All run as long as the slowest."""
    return cohort[0]._replace(
        rungs=[tuning.rungs[0] for tuning in cohort],
        places=[tuning.places[0] for tuning in cohort],
        burn_in=max((tuning.burn_in for tuning in cohort), key=lambda stage: stage.rounds),
        spacing=max((tuning.spacing for tuning in cohort), key=lambda stage: stage.rounds),
        is_shared=len(cohort) > 1,
    )


def _shared_chains(n_samples: int) -> int:
    return max(min(n_samples, _FEWEST_CHAINS), math.ceil(n_samples / _FEWEST_RECORDS))


def lengthened(tuning: Tuning, rung: int) -> Tuning:
    request, burn_in, spacing = tuning.request, tuning.burn_in, tuning.spacing
    if burn_in.rounds * tuning.round_cost > request.budget:
        what = f"the chains of {describe(spacing.schedule)} did not come to agree"
        raise request.failure(tuning.rungs[rung], what, tempered=tuning.is_tempered)
    if request.spacing is None:
        spacing = Stage(spacing.schedule, _LONGER * spacing.rounds)
    return tuning._replace(burn_in=Stage(burn_in.schedule, _LONGER * burn_in.rounds), spacing=spacing)


def lay_out(tuning: Tuning, recording: Recording, stream: tuple[int, ...], keep: bool) -> list[Block]:
    """Only blocks that `keep` configurations get rows."""
    request, places = tuning.request, np.array(tuning.places)
    model, n = request.model, request.n_samples
    ladders, per_block = _ladder_counts(request, tuning, keep)
    counts = n // ladders + (np.arange(ladders) < n % ladders)
    firsts, records = (
        request.number * len(request.temperatures) * n + np.cumsum(counts) - counts,
        int(counts[0]),
    )
    if keep and model.is_hard_to_mix and request.burn_in is None:
        records = max(records, _FEWEST_RECORDS)
    blocks = []
    for first in range(0, ladders, per_block):
        own = np.arange(first, min(first + per_block, ladders))
        rows = np.stack([np.add.outer(places * n, firsts[own]), np.outer(places >= 0, counts[own])], axis=-1)
        blocks.append(
            Block(
                recording,
                temperatures=np.repeat(tuning.rungs, len(own)),
                stream=(*stream, *tuning.key, first),
                burn_in=tuning.burn_in,
                spacing=tuning.spacing,
                records=records,
                rungs=len(places) if tuning.is_tempered else 1,
                # Where nothing gets stuck, a hot start could only add a rare defect that the pilot never met.
                start=as_bytes(model.cold_start),
                hot=model.is_hard_to_mix,
                rows=rows.reshape(-1, 2) if keep else None,
                binning=(math.ceil(records / _BINS), 0),
            )
        )
    return blocks


def _ladder_counts(request: Request, tuning: Tuning, keep: bool) -> tuple[int, int]:
    """The independent chains or ladders at a temperature: in all, and in one block."""
    n, rungs = request.n_samples, len(tuning.rungs)
    if tuning.is_shared:
        return _shared_chains(n), _shared_chains(n)
    fewest = min(n, _FEWEST_CHAINS if keep and rungs == 1 else _FEWEST_MEASURING)
    wanted = max(fewest, n // _FEWEST_RECORDS)
    schedule = tuning.burn_in.schedule + tuning.spacing.schedule
    per_block = request.model.native.bundle_width(min(wanted * rungs, BIT_LANES), schedule)
    if rungs > 1:
        per_block = max(_FEWEST_LADDERS_PER_BLOCK, per_block // rungs // 2 * 2)
    blocks = math.ceil(
        max(fewest, n // (_RECORDS_PER_CHAIN if rungs == 1 else _RECORDS_PER_LADDER)) / per_block
    )
    if not keep:
        blocks = min(blocks, max(_ENOUGH_BLOCKS, _ENOUGH_MEASURING // per_block))
    if blocks > 1:
        # An even number of blocks keeps both of two threads busy to the end.
        blocks += blocks % 2
    ladders = min(wanted, per_block * blocks)
    per_block = math.ceil(ladders / math.ceil(ladders / per_block))
    # Cold and hot starts alternate within a block, and must go on alternating from one block to the next.
    return ladders, per_block + per_block % 2 if request.model.is_hard_to_mix else per_block


def chain_labels(productions: list[Production]) -> Array:
    """The chain, or ladder, of each row of the data set."""
    labels, rows, numbered = [], [], 0
    for block in (block for production in productions for block in production.blocks):
        ladders = len(block.temperatures) // block.rungs
        labels.append(np.tile(numbered + np.arange(ladders), block.rungs))
        rows.append(np.asarray(block.rows))
        numbered += ladders
    firsts, counts = np.concatenate(rows).T
    order = np.argsort(firsts, kind="stable")
    return np.repeat(np.concatenate(labels)[order], counts[order])


def report(productions: list[Production]) -> dict[str, Any]:
    """What was chosen at each temperature and how well tempering mixed."""
    chosen, tempered = {}, None
    for production in productions:
        tuning = production.tuning
        for rung, place in production.rungs:
            chosen[tuning.request.number, place] = {
                "temperature": tuning.rungs[rung],
                "burn_in_update": describe(tuning.burn_in.schedule),
                "burn_in": tuning.burn_in.rounds,
                "update": describe(tuning.spacing.schedule),
                "spacing": tuning.spacing.rounds,
            }
        if tuning.is_tempered:
            tried, round_trips, *made = np.sum(
                [outcome.swaps for outcome in production.outcomes], axis=0
            ).tolist()
            tempered = {
                "temperatures": tuning.rungs,
                "swap_rates": [count / tried for count in made],
                "round_trips": round_trips,
            }
    return {"chosen": [chosen[place] for place in sorted(chosen)], "ladder": tempered}
