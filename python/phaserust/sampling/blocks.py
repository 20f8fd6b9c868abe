"""A block is a pure, picklable piece of a run: wherever it is done, it gives the same result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, as_bytes, require_memory
from ..models import Model
from ..models.probes import Probe
from .updates import Schedule

NO_START = np.empty(0, np.uint8)
# A segment takes a second or two, so a checkpoint loses little, and its records fit in memory.
_SEGMENT_COST = 2e9
_SEGMENT_BYTES = 2**26


class Stage(NamedTuple):
    """So many rounds of a schedule."""

    schedule: Schedule = ()
    rounds: int = 0


@dataclass(frozen=True)
class Block:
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

    def __setstate__(self, state: dict[str, object]) -> None:
        # Dask hands over views of its message, which need not be aligned as the core requires.
        self.__dict__.update(
            {name: part.copy() if isinstance(part, np.ndarray) else part for name, part in state.items()}
        )

    def round_cost(self, model: Model, stage: Stage) -> float:
        """Nanoseconds, roughly. It never depends on the machine, since it fixes the segments."""
        chains = len(self.temperatures)
        width = model.native.block_width(chains, self.burn_in.schedule + self.spacing.schedule)
        steps = sum(update.steps * (3 if update.name == "wolff" else 1) for update in stage.schedule)
        return float(steps * (model.lattice.n_sites + 10) * -(-chains // width) * (4 if width == 1 else 24))

    def cost(self, model: Model) -> float:
        spacing = self.records * self.spacing.rounds * self.round_cost(model, self.spacing)
        return self.burn_in.rounds * self.round_cost(model, self.burn_in) + spacing

    def segments(self, model: Model) -> Iterator["Block"]:
        """Pieces of bounded work and size. Each but the first must be given the state of the last."""
        burn_rounds = max(32, int(_SEGMENT_COST / max(1, self.round_cost(model, self.burn_in))))
        spacing = self.spacing.rounds * self.round_cost(model, self.spacing)
        most_records = max(int(_SEGMENT_COST / max(1, spacing)), -(-32 // max(1, self.spacing.rounds)))
        if self.rows is not None:
            record_bytes = len(self.temperatures) * model.configuration_bytes
            most_records = max(1, min(most_records, _SEGMENT_BYTES // record_bytes))
        unburnt, recorded, index = self.burn_in.rounds, 0, 0
        while recorded < self.records:
            rounds = min(unburnt, burn_rounds)
            unburnt -= rounds
            records = 0 if unburnt else min(self.records - recorded, most_records)
            rows = self.rows
            if rows is not None and records < self.records:
                rows = np.stack([rows[:, 0] + recorded, np.clip(rows[:, 1] - recorded, 0, records)], axis=1)
            recorded += records
            yield replace(
                self,
                stream=(*self.stream, index),
                burn_in=Stage(self.burn_in.schedule, rounds),
                records=records,
                rows=rows,
                continued=recorded < self.records,
            )
            index += 1


@dataclass(frozen=True)
class Recording:
    """What the blocks of a run keep, beside the configurations that their `rows` ask for."""

    model: Model
    randomise: bool = False
    probe: Probe | None = None
    #: Whether each measurement is kept. Otherwise each chain's are summed.
    series: bool = False


class Piece(NamedTuple):
    """The result of one segment."""

    #: Chain by chain. Empty if they went straight into the data set.
    configurations: Array
    #: ``[record or 1, column, chain]``.
    sums: Reals
    state: Array
    #: Swaps tried between two rungs, round trips, and the swaps made between each two.
    swaps: Array


class Outputs(NamedTuple):
    configurations: Array
    rows: Array
    randomise: bool
    probe: _core.Probe | None
    sums: list[Reals]
    states: list[Array]


def execute(
    recording: Recording,
    blocks: list[Block],
    threads: int = 1,
    out: Array | None = None,
    report: Callable[[float], None] | None = None,
) -> list[Piece]:
    """Does blocks on this machine. With `out`, the core writes configurations straight into it."""
    model, probe = recording.model, recording.probe
    by_block = [np.zeros((0, 2), np.int64) if block.rows is None else block.rows for block in blocks]
    rows = np.concatenate(by_block)
    if out is None:
        rows[:, 0] = np.cumsum(rows[:, 1]) - rows[:, 1]
        target = np.empty((rows[:, 1].sum(), *model.shape), model.dtype)
        parts = np.split(target, np.cumsum([own[:, 1].sum() for own in by_block])[:-1])
    else:
        target, parts = out, [NO_START] * len(blocks)
    columns = len(probe.columns) if probe else 0
    sums = [np.zeros((max(1, b.records * recording.series), columns, len(b.temperatures))) for b in blocks]
    states = [
        np.empty(b.continued * len(b.temperatures) * model.configuration_bytes, np.uint8) for b in blocks
    ]
    native = probe.native if probe else None
    outputs = Outputs(
        as_bytes(target), rows, recording.randomise, native, [s.reshape(-1) for s in sums], states
    )
    swaps = _core.run_jobs(model.native, blocks, outputs, threads, report)
    counts = [np.array([tried, trips, *made]) for tried, made, trips in swaps]
    return list(map(Piece, parts, sums, states, counts))


def require_room(model: Model, kept: int, moving: int, argument: str) -> None:
    """Refuses a run whose `kept` samples and `moving` chains would not fit in memory."""
    spin = 0.25 if model.name == "ising" and moving >= 64 and np.ndim(model.J) == 0 else 16
    size = kept * (model.configuration_bytes + 48) + moving * (model.lattice.n_sites * spin + 200)
    require_memory(
        size, f"this {argument} on the {model.lattice}", f"lower {argument}, or use a smaller lattice"
    )
