"""A block is a pure, picklable piece of a run: wherever it is done, it gives the same result."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, as_bytes, require_memory
from ..data.thermodynamics import ENERGY_BIN
from ..models import Model
from ..models.probes import Probe
from ..stats.reweighting import GROUPS
from .updates import Schedule

NO_START = np.empty(0, np.uint8)
# A segment takes a second or two, so a checkpoint loses little, and its records fit in memory.
_SEGMENT_COST = 2e9
_SEGMENT_BYTES = 2**26
#: A segment is never shorter, so that loading and storing its chains stays a small part of it.
_FEWEST_ROUNDS = 32
# Nanoseconds for each site and sweep, of one chain and of a full vector of them, from `cargo bench`.
_CHAIN_COST, _VECTOR_COST = 4, 24
#: A Wolff step costs up to this many sweeps, and starting a sweep as much as so many sites.
_WOLFF_COST, _SWEEP_OVERHEAD = 3, 10
#: Bytes for the labels of a sample, for a spin that is held as numbers, and for the buffers of a bundle.
_LABEL_BYTES, _SPIN_BYTES, _BUNDLE_BYTES = 48, 16, 40_000
#: Chains in a vector of bits.
BIT_LANES = 256


class Bias(NamedTuple):
    """The logarithm of an extra weight, at even steps across a range of the energy per site, or of |m|."""

    range: tuple[float, float]
    log_weights: tuple[float, ...]
    by_order: bool = False


class Stage(NamedTuple):
    """So many rounds of a schedule."""

    schedule: Schedule = ()
    rounds: int = 0


@dataclass(frozen=True)
class Recording:
    """The model of a block, and what it keeps beside the configurations that its `rows` ask for."""

    model: Model
    randomise: bool = False
    probe: Probe | None = None
    #: The columns of the probe that are followed over time.
    followed: tuple[str, ...] = ()
    #: The columns that are also summed by energy, the energy first.
    by_energy: tuple[str, ...] = ()


@dataclass(frozen=True)
class Block:
    recording: Recording
    #: One for each chain; with tempering, rung by rung.
    temperatures: Reals
    #: The seed, and the place of the block in its run.
    stream: tuple[int, ...]
    burn_in: Stage
    #: Done before each of the `records`.
    spacing: Stage
    records: int
    rungs: int = 1
    #: The bytes of one configuration, or of one for each chain.
    start: Array = field(default_factory=lambda: NO_START)
    #: Whether random starts alternate with `start`.
    hot: bool = False
    #: For each chain, the first row of the data set that it fills, and how many.
    rows: Array | None = None
    #: Whether a later segment needs the final state.
    continued: bool = False
    #: Whether each chain draws its own sites in a random order.
    apart: bool = False
    bias: Bias | None = None
    #: The records in each bin of a series, and those that earlier segments have put into the first.
    binning: tuple[int, int] = (1, 0)

    def __setstate__(self, state: dict[str, object]) -> None:
        # Dask hands over views of its message, which need not be aligned as the core requires.
        self.__dict__.update(
            {name: part.copy() if isinstance(part, np.ndarray) else part for name, part in state.items()}
        )

    @property
    def model(self) -> Model:
        return self.recording.model

    def round_cost(self, stage: Stage) -> float:
        """Nanoseconds, roughly. It never depends on the machine, since it fixes the segments."""
        chains = len(self.temperatures)
        width = self.model.native.bundle_width(chains, self.burn_in.schedule + self.spacing.schedule)
        steps = sum(
            update.steps * (_WOLFF_COST if update.name == "wolff" else 1) for update in stage.schedule
        )
        vectors = math.ceil(chains / width) * (_CHAIN_COST if width == 1 else _VECTOR_COST)
        return float(steps * (self.model.n_sites + _SWEEP_OVERHEAD) * vectors)

    def cost(self) -> float:
        spacing = self.records * self.spacing.rounds * self.round_cost(self.spacing)
        return self.burn_in.rounds * self.round_cost(self.burn_in) + spacing

    def segments(self) -> Iterator[Block]:
        """Pieces of bounded work and size. Each but the first must be given the state of the last."""
        burn_rounds = max(_FEWEST_ROUNDS, int(_SEGMENT_COST / max(1, self.round_cost(self.burn_in))))
        spacing = self.spacing.rounds * self.round_cost(self.spacing)
        most_records = max(
            int(_SEGMENT_COST / max(1, spacing)), math.ceil(_FEWEST_ROUNDS / max(1, self.spacing.rounds))
        )
        if self.rows is not None:
            record_bytes = len(self.temperatures) * self.model.configuration_bytes
            most_records = max(1, min(most_records, _SEGMENT_BYTES // record_bytes))
        unburnt, recorded, index = self.burn_in.rounds, 0, 0
        while recorded < self.records:
            rounds = min(unburnt, burn_rounds)
            unburnt -= rounds
            records = 0 if unburnt else min(self.records - recorded, most_records)
            rows = self.rows
            if rows is not None and records < self.records:
                rows = np.stack([rows[:, 0] + recorded, np.clip(rows[:, 1] - recorded, 0, records)], axis=1)
            binning = self.binning[0], recorded % self.binning[0]
            recorded += records
            yield replace(
                self,
                stream=(*self.stream, index),
                burn_in=Stage(self.burn_in.schedule, rounds),
                records=records,
                rows=rows,
                binning=binning,
                continued=recorded < self.records,
            )
            index += 1


class Piece(NamedTuple):
    """The result of one segment."""

    #: Chain by chain. Empty if they went straight into the data set.
    configurations: Array
    #: ``[column, chain]``, over all records.
    sums: Reals
    #: ``[bin, followed column, chain]``, over the records of each bin.
    series: Reals
    #: A row for each bin of energy and group of chains: the group, the count and the sums.
    histogram: Reals
    state: Array
    #: Swaps tried between two rungs, round trips, and the swaps made between each two.
    swaps: Array


class Outputs(NamedTuple):
    """Where the core puts the records of one block."""

    system: _core.System
    randomise: bool
    probe: _core.Probe | None
    sums: Reals
    followed: list[int]
    series: Reals
    #: The width of a bin, the columns, and the number of groups.
    histogram: tuple[float, list[int], int]
    state: Array


def _outputs(block: Block) -> Outputs:
    recording, model, chains = block.recording, block.model, len(block.temperatures)
    columns, (per_bin, filled) = recording.probe.columns if recording.probe else {}, block.binning
    width = ENERGY_BIN * block.temperatures[0] / math.sqrt(model.n_sites)
    return Outputs(
        model.native,
        recording.randomise,
        recording.probe.native if recording.probe else None,
        np.zeros(len(columns) * chains),
        [columns[name] for name in recording.followed],
        np.zeros(math.ceil((filled + block.records) / per_bin) * len(recording.followed) * chains),
        (width, [columns[name] for name in recording.by_energy], GROUPS),
        np.empty(chains * model.configuration_bytes if block.continued else 0, np.uint8),
    )


def execute(
    blocks: list[Block],
    threads: int = 1,
    out: Array | None = None,
    report: Callable[[float], None] | None = None,
) -> list[Piece]:
    """Does blocks on this machine. With `out`, the core writes configurations straight into it."""
    model = blocks[0].model
    by_block = [np.zeros((0, 2), np.int64) if block.rows is None else block.rows for block in blocks]
    rows = np.concatenate(by_block)
    if out is None:
        rows[:, 0] = np.cumsum(rows[:, 1]) - rows[:, 1]
        target = np.empty((rows[:, 1].sum(), *model.shape), model.dtype)
        kept = np.split(target, np.cumsum([own[:, 1].sum() for own in by_block])[:-1])
    else:
        target, kept = out, [NO_START] * len(blocks)
    work = [(block, _outputs(block)) for block in blocks]
    finished, pieces = _core.run_blocks(work, as_bytes(target), rows, threads, report), []
    for (block, outputs), spins, (swaps, histogram) in zip(work, kept, finished, strict=True):
        chains, followed = len(block.temperatures), len(outputs.followed)
        series = outputs.series.reshape(-1 if followed else 0, followed, chains)
        table = histogram.reshape(-1, 2 + len(block.recording.by_energy))
        pieces.append(
            Piece(spins, outputs.sums.reshape(-1, chains), series, table, outputs.state, np.array(swaps))
        )
    return pieces


def require_room(model: Model, kept: int, moving: int, argument: str, schedule: Schedule) -> None:
    """Refuses a run whose `kept` samples, and whose chains `moving` under a schedule, would not fit in
    memory.
    """
    remedy = f"lower {argument}, or use a smaller lattice"
    size = kept * (model.configuration_bytes + _LABEL_BYTES)
    require_memory(size, f"this {argument} on the {model.lattice}", remedy)
    width = model.native.bundle_width(moving, schedule)
    bundles = math.ceil(moving / width)
    site = BIT_LANES / 8 * math.ceil(math.log2(model.q)) if width == BIT_LANES else width * _SPIN_BYTES
    require_memory(
        size + bundles * (model.n_sites * site + _BUNDLE_BYTES),
        f"this {argument} on the {model.lattice}",
        remedy,
    )
