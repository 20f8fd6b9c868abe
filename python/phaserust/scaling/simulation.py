"""Draws the samples that the methods ask for: many chains at few temperatures."""

import itertools
import math
import time
import zlib
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .._base.checks import Reals, as_bytes
from ..data.dataset import Dataset
from ..discovery.order import Order, search_order
from ..models import Model
from ..sampling.blocks import BIT_LANES, Bias, Block, Recording, Stage
from ..sampling.datasets import fill
from ..sampling.pilot import Tuning, tune
from ..sampling.production import TOLERANCE, lengthened
from ..sampling.request import BUDGET, EquilibrationError, Request
from ..sampling.runner import Runner
from ..sampling.updates import resolve
from ..stats.reweighting import GROUPS
from .curves import Curves, State
from .family import Family
from .observer import Observer, OrderFunction
from .sources import Source

#: Work is counted in the seconds of `Block.cost`, which are those of one core of a recent machine but
#: never depend on the machine. A size of the default search gets this much, times its share.
_DEFAULT_SECONDS = 1.4
#: A size's share of the work is its ratio to the largest, to this power. 1 or 2 does about as well.
SHARE_POWER = 1.5
#: The independent samples of a size, whatever they cost, and of a short run.
_FEWEST_SAMPLES, _MOST_SAMPLES, _EXPLORING_SAMPLES = 4000, 150_000, 1000
#: With an order that Python has to compute, which the count of work leaves out.
_MOST_KEPT = 20_000
#: A default size is left out if its fewest samples would take longer, once there are enough sizes.
_MOST_SECONDS, _ENOUGH_SIZES = 3.0, 4
#: Where only the magnetisation shows two phases, it is cold, and the walls between them move slowly.
_ENOUGH_SIZES_BY_ORDER = 3
#: Only large sizes can decide on a barrier, so they may take this many times longer.
_BARRIER_PATIENCE = 6
#: Samples spaced to be independent waste most of what the chains did, and a record costs two sweeps.
_RECORDS_PER_SPACING = 8
#: The records of one block, in number and, where configurations are kept, in bytes.
_BLOCK_RECORDS, _BLOCK_BYTES = 2**19, 2**26
#: The scan for order needs no equilibrium: its temperatures, samples, and the rounds before and between them.
_SCAN_POINTS, _SCAN_SAMPLES, _SCAN_BURN_IN, _SCAN_SPACING = 24, 128, 300, 10
#: In sweeps. A survey skips a temperature that takes longer to reach equilibrium.
_SURVEY_BUDGET = 50_000
#: A lattice with this many times the sites of the largest stays in the phase that it starts in.
_PURE_SITES, _PURE_SWEEPS, _PURE_BINS = 16, 8000, 8


@dataclass
class _Sampled:
    """What has been done at one size."""

    curves: Curves
    tuning: Tuning | None = None
    #: The independent samples of the last short run, and those that each aim has had.
    explored: float = 0.0
    drawn: dict[str, float] = field(default_factory=dict)
    #: In counted seconds.
    work: float = 0.0


class Simulation(Source):
    """Looks for the order at once, unless it is given.

    Attributes
    ----------
    effort : float
        Multiplies the samples that each size is owed.
    """

    can_sample = True

    def __init__(
        self,
        family: Family,
        bounds: tuple[float, float],
        order: OrderFunction | None,
        n_samples: int | None,
        runner: Runner,
    ) -> None:
        self.family, self.bounds, self._n_samples, self._runner = family, bounds, n_samples, runner
        self.dimension, self.twisted_axes = family.dimension, family.twisted_axes
        self.effort, self._runs, self._is_by_order = 1.0, itertools.count(1), False
        self._started = time.process_time()
        self._sampled, self._surveys = dict[tuple[int, bool], _Sampled](), dict[int, Curves]()
        scan = self._scan(family[family.scan_size])
        found = None if order else _order_of(scan)
        self.order, self.period = order or found, found.period if found else 1
        self.sizes = list(family.sizes(self.period))
        energies = np.bincount(scan.point, scan.observable("energy"))
        middles = (scan.temperatures[1:] + scan.temperatures[:-1]) / 2
        self.steepest = float(middles[(np.diff(energies) / np.diff(scan.temperatures)).argmax()])

    def _scan(self, model: Model) -> Dataset:
        hot = model.hot_temperature or 1.0
        temperatures = np.geomspace(min(self.bounds[0], hot / 8), max(self.bounds[1], hot), _SCAN_POINTS)
        request = Request(model, temperatures, _SCAN_SAMPLES, None, _SCAN_BURN_IN, _SCAN_SPACING, False)
        spins = np.empty((_SCAN_POINTS * _SCAN_SAMPLES, *model.shape), model.dtype)
        chain, _ = fill([request], self._runner, spins)
        return Dataset.from_valid(model, spins, np.repeat(temperatures, _SCAN_SAMPLES), chain, {})

    def seconds_spent(self) -> float:
        """Of processor time. That of a cluster does not show here, so it is at least the counted work."""
        return max(sum(own.work for own in self._sampled.values()), time.process_time() - self._started)

    def model(self, size: int) -> Model:
        return self.family[size]

    def _at(self, size: int) -> _Sampled:
        if (key := (size, self._is_by_order)) not in self._sampled:
            observer = Observer(
                self.model(size), None if self._is_by_order else self.order, self.twisted_axes
            )
            self._sampled[key] = _Sampled(Curves(observer, self._is_by_order))
        return self._sampled[key]

    def curves(self, size: int) -> Curves:
        return self._at(size).curves

    def by_order(self) -> Self:
        view = copy(self)
        view._is_by_order = True
        return view

    def survey(self, size: int, temperatures: Reals) -> Curves:
        curves = self._surveys.setdefault(size, Curves(self.curves(size).observer))
        for temperature in map(_rounded, temperatures):
            state = State(temperature, None)
            if state in curves.counts or temperature in self.unsettled:
                continue
            try:
                self._run(curves, self._tune(size, state, _SURVEY_BUDGET), state, _EXPLORING_SAMPLES)
            except EquilibrationError:
                if not curves.counts and temperature == _rounded(temperatures[-1]):
                    raise
                self.unsettled += (temperature,)
        return curves

    def explore(self, size: int, temperature: float, bias: Bias | None = None) -> bool:
        state = State(_rounded(temperature), bias)
        tuning = self._tune(size, state)
        # Where the burn-in is long, a run that is as long again may make a second one needless.
        samples = float(np.clip(_burn_in_samples(tuning), _EXPLORING_SAMPLES, _FEWEST_SAMPLES))
        own = self._at(size)
        own.tuning, own.explored = self._run(own.curves, tuning, state, samples), samples
        return True

    def deepen(self, size: int, temperature: float, bias: Bias | None = None, aim: str = "") -> None:
        own, state = self._at(size), State(_rounded(temperature), bias)
        curves, tuning = own.curves, own.tuning
        distance = abs(tuning.rungs[0] - temperature) / curves.width(temperature) if tuning else np.inf
        explored, own.explored = own.explored, 0.0
        if tuning is None or distance > 2 or bool(tuning.request.bias) != bool(bias):
            tuning = own.tuning = self._tune(size, state)
        elif distance < 1 or bias:
            own.drawn[aim] = own.drawn.get(aim, 0.0) + explored
        owed, drawn = self._owed(size, tuning) * self.effort, own.drawn.get(aim, 0.0)
        if owed > 1.2 * drawn:
            own.tuning = self._run(curves, tuning, state, owed - drawn)
            own.drawn[aim] = owed
            own.work += (owed - drawn) * _seconds_per_sample(tuning)

    def _owed(self, size: int, tuning: Tuning) -> float:
        """The independent samples of a size. Small sizes are cheap, but corrections limit their worth."""
        share = size / self.sizes[-1]
        if self._n_samples is not None:
            return self._n_samples * min(4, 1 / share)
        most = _MOST_SAMPLES if self.curves(size).observer.function is None else _MOST_KEPT
        return float(
            np.clip(
                _DEFAULT_SECONDS * share**SHARE_POWER / _seconds_per_sample(tuning), _FEWEST_SAMPLES, most
            )
        )

    def affordable(self, size: int) -> bool:
        smaller = [own for own in self.sizes if own < size]
        enough = _ENOUGH_SIZES_BY_ORDER if self._is_by_order else _ENOUGH_SIZES
        if self.family.given or len(smaller) < enough or self._at(size).tuning:
            return True
        last = self._at(smaller[-1]).tuning
        assert last is not None
        # The correlation time of a local update grows as about L².
        growth = (size / smaller[-1]) ** (self.dimension + 2)
        seconds = _FEWEST_SAMPLES * _seconds_per_sample(last) * growth
        patience = _BARRIER_PATIENCE if last.request.bias and not self._is_by_order else 1
        if seconds > patience * _MOST_SECONDS * max(self.effort, 1):
            self.sizes = smaller
        return size in self.sizes

    def pure_phases(self, temperature: float) -> Reals | None:
        size = self.family.fitting(self.sizes[-1] * _PURE_SITES ** (1 / self.dimension), self.period)
        if size is None:
            return None
        model = self.model(size)
        schedule = tuple(update for update in resolve(model, "auto") if update.name != "wolff")
        chains = max(GROUPS, model.native.bundle_width(BIT_LANES, schedule))
        records = 25 * _PURE_BINS
        block = Block(
            Recording(model, False, model.probe, ("energy",)),
            np.full(chains, _rounded(temperature)),
            (self._runner.seed, 3, _label(size, _rounded(temperature))),
            burn_in=Stage(),
            spacing=Stage(schedule, _PURE_SWEEPS // records),
            records=records,
            start=as_bytes(model.cold_start),
            hot=True,
            binning=(records // _PURE_BINS, 0),
        )
        series = self._runner.run(f"Pure phases, L = {size}", [block])[0].series[:, 0] / block.binning[0]
        return np.stack([series[:, 0::2], series[:, 1::2]])

    def _tune(self, size: int, state: State, budget: float = BUDGET) -> Tuning:
        request = Request(
            self.model(size),
            np.array([state.temperature]),
            n_samples=1,
            tempering=False,
            budget=budget,
            number=_label(size, state, budget),
            where=f"L = {size}, ",
            remedy="a strong first-order transition does this; try smaller sizes, or a warmer range",
            bias=state.bias,
        )
        return tune([request], self._runner)[0]

    def _run(self, curves: Curves, tuning: Tuning, state: State, samples: float) -> Tuning:
        """Adds so many independent samples to the curves. Returns the tuning that they needed."""
        observer, batch = curves.observer, max(2, self._runner.workers or self._runner.threads)
        while True:
            stream = (
                self._runner.seed,
                2,
                _label(next(self._runs), state, round(samples), observer.model.n_sites),
            )
            blocks, drawn, by_chain = (
                _lay_out(observer, tuning, state, samples, stream),
                Curves(observer, curves.by_order),
                [],
            )
            for first in range(0, len(blocks), batch):
                for index, table in enumerate(self._tables(observer, blocks[first : first + batch]), first):
                    chains, records = table.shape[:2]
                    groups = np.repeat((index * chains + np.arange(chains)) // 2, records)
                    drawn.add(state, table.reshape(chains * records, -1), groups)
                    by_chain.append(table[..., 0].mean(axis=1))
            if not _starts_disagree(np.concatenate(by_chain), blocks[0].hot):
                curves.absorb(drawn)
                return tuning
            tuning = lengthened(tuning, 0)

    def _tables(self, observer: Observer, blocks: list[Block]) -> list[Reals]:
        """``[chain, record, column]`` of each block."""
        model, chains, records = observer.model, len(blocks[0].temperatures), blocks[0].records
        kept = None
        if observer.function is not None:
            kept = np.empty((len(blocks), chains * records, *model.shape), model.dtype)
            firsts = records * np.arange(len(blocks) * chains).reshape(len(blocks), chains)
            blocks = [
                replace(block, rows=np.column_stack([own, np.full(chains, records)]))
                for block, own in zip(blocks, firsts, strict=True)
            ]
        out = None if kept is None else kept.reshape(-1, *model.shape)
        outcomes = self._runner.run(f"Measuring {model.n_sites:,} spins", blocks, out)
        return [
            observer.table(
                outcome.series.transpose(1, 2, 0).reshape(-1, chains * records),
                None if kept is None else kept[index],
            ).reshape(chains, records, -1)
            for index, outcome in enumerate(outcomes)
        ]


def _order_of(scan: Dataset) -> Order | None:
    found = search_order(scan)[0]
    if found or not scan.model.is_hard_to_mix:
        return found
    # Below a first-order transition the hot starts may stay disordered, at a higher energy.
    energy = scan.observable("energy")
    medians = np.array([np.median(energy[rows]) for rows in scan.rows_by_point])
    return search_order(scan[energy <= medians[scan.point]])[0]


def _lay_out(
    observer: Observer, tuning: Tuning, state: State, samples: float, stream: tuple[int, ...]
) -> list[Block]:
    model, (schedule, spacing), keeps = observer.model, tuning.spacing, observer.function is not None
    chains = _chains_per_block(tuning)
    rounds = spacing if keeps else max(1, round(spacing / _RECORDS_PER_SPACING))
    most = min(_BLOCK_RECORDS, _BLOCK_BYTES // model.configuration_bytes) if keeps else _BLOCK_RECORDS
    records = samples * spacing / rounds
    count = math.ceil(records / max(most, chains))
    # A second block keeps a second thread busy, where it does not double the burn-in's share of the work.
    if samples > 4 * _burn_in_samples(tuning):
        count += count % 2
    return [
        Block(
            Recording(model, keeps, observer.probe, observer.followed),
            np.full(chains, state.temperature),
            (*stream, index),
            tuning.burn_in,
            Stage(schedule, rounds),
            math.ceil(records / count / chains),
            start=as_bytes(model.cold_start),
            hot=model.is_hard_to_mix or state.bias is not None,
            bias=state.bias,
        )
        for index in range(count)
    ]


def _chains_per_block(tuning: Tuning) -> int:
    """A full vector of bits, or a cold and a hot start for each group of the jackknife."""
    width = tuning.request.model.native.bundle_width(BIT_LANES, tuning.spacing.schedule)
    return width if width == BIT_LANES else 2 * GROUPS


def _burn_in_samples(tuning: Tuning) -> float:
    """The independent samples that take as long as the burn-in of one block."""
    return _chains_per_block(tuning) * tuning.burn_in.rounds / tuning.spacing.rounds


def _starts_disagree(energies: Reals, has_hot_starts: bool) -> bool:
    """From the mean energy of each chain."""
    if not has_hot_starts:
        return False
    cold, hot = energies[0::2], energies[1::2]
    error = np.sqrt(cold.var() / len(cold) + hot.var() / len(hot))
    return bool(abs(cold.mean() - hot.mean()) > TOLERANCE * error + 1e-9 * abs(cold.mean()))


def _seconds_per_sample(tuning: Tuning) -> float:
    model = tuning.request.model
    width = model.native.bundle_width(BIT_LANES, tuning.spacing.schedule)
    block = Block(Recording(model), np.ones(width), (), Stage(), tuning.spacing, 1)
    # In a vector of bits, each binary digit of a spin takes its own work.
    digits = math.ceil(math.log2(model.q)) if width == BIT_LANES else 1
    return digits * block.cost() / width / 1e9


def _rounded(temperature: float) -> float:
    """Rounding errors differ between machines, and must not change a run."""
    return float(f"{temperature:.6g}")


def _label(*settings: object) -> int:
    """Names a run in its random stream and in a checkpoint, so that no other run is taken for it."""
    return zlib.crc32(repr(settings).encode()) + 1
