"""Does a list of blocks: on threads or a cluster, into memory or a file, with or without a checkpoint."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._base.checks import Array, Reals, resolve_seed, thread_count
from .._base.files import PathLike
from .._base.progress import progress_bar
from .._base.workers import cluster_workers, spread
from ..models import Model
from ..stats.reweighting import merged_rows
from .blocks import Block, Piece, execute
from .checkpoint import Checkpoint

# Limits for the blocks that are under way at once: in number, in buffered bytes, and, where results
# are saved or sent, in nanoseconds for each worker.
_BATCH_BLOCKS = 2048
_BATCH_BYTES = 2**26
_BATCH_COST = 3e8
#: The histograms of a long run are merged now and then, which bounds their memory.
_MOST_HISTOGRAMS = 16


@dataclass
class Outcome:
    """The pieces of one block, merged."""

    sums: Reals
    swaps: Array
    #: The stretches of the series, as they came.
    stretches: list[Reals]
    histograms: list[Reals]

    @property
    def series(self) -> Reals:
        """``[bin, followed column, chain]``."""
        return np.concatenate(self.stretches)


class Runner:
    """How a run is carried out. Nothing in here but the seed changes its result.

    It holds its checkpoint until the end of the ``with`` block that it must be used in.
    """

    def __init__(
        self,
        models: Iterable[Model],
        settings: dict[str, Any],
        seed: int | None,
        n_jobs: int,
        progress: bool | None,
        checkpoint: PathLike | None,
    ) -> None:
        self.threads, self.progress, self.workers = thread_count(n_jobs), progress, cluster_workers()
        self._held, self.checkpoint = ExitStack(), None
        if checkpoint is not None:
            self.checkpoint = self._held.enter_context(Checkpoint(checkpoint, models, settings, seed))
        self.seed = self.checkpoint.seed if self.checkpoint else resolve_seed(seed)
        self.settings = {**settings, "seed": self.seed}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def share[Work, T](
        self,
        local: Callable[[list[Work]], list[T]],
        remote: Callable[[list[Work]], list[T]],
        blocks: list[Work],
    ) -> list[T]:
        """One result for each block: from `local`, or from `remote` on sublists if there is a cluster."""
        if not self.workers or not blocks:
            return local(blocks) if blocks else []
        size = math.ceil(len(blocks) / (4 * self.workers))
        tasks = [partial(remote, blocks[first : first + size]) for first in range(0, len(blocks), size)]
        return [result for results in spread(tasks) for result in results]

    def run(self, label: str, blocks: Sequence[Block], out: Any = None) -> list[Outcome]:
        """Configurations go to `out`, an array or an HDF5 data set."""
        direct = out if isinstance(out, np.ndarray) and not (self.checkpoint or self.workers) else None
        outcomes: dict[int, Outcome] = {}
        costs = [block.cost() + 1 for block in blocks]
        with progress_bar(label, total := sum(costs), self.progress) as report:
            done = 0.0
            for batch in self._batches(blocks, costs, buffered=direct is None):
                queues = {index: blocks[index].segments() for index in batch}
                wave = {index: next(queue) for index, queue in queues.items()}
                while wave:
                    segments = list(wave.values())
                    cost = sum(segment.cost() for segment in segments)

                    def tell(jobs: float, start: float = done, each: float = cost / len(segments)) -> None:
                        report(start + jobs * each)

                    pieces = self._pieces(segments, direct, tell)
                    done += cost
                    for (index, segment), piece in zip(list(wave.items()), pieces, strict=True):
                        _write(out, segment, piece)
                        _merge(outcomes, index, segment, piece)
                        if segment.continued:
                            wave[index] = replace(next(queues[index]), start=piece.state, hot=False)
                        else:
                            del wave[index]
                    if done < total - len(costs):
                        report(done)
        return [outcomes[index] for index in range(len(blocks))]

    def _batches(self, blocks: Sequence[Block], costs: list[float], buffered: bool) -> Iterator[range]:
        width = 4 * self.workers or self.threads
        first, size, cost = 0, 0.0, 0.0
        for index, block in enumerate(blocks):
            held = len(block.temperatures) * next(block.segments()).continued
            held += int(block.rows[:, 1].sum()) if buffered and block.rows is not None else 0
            size, cost = size + held * block.model.configuration_bytes, cost + costs[index]
            count = index + 1 - first
            full = count >= _BATCH_BLOCKS or size > _BATCH_BYTES
            full |= bool(self.checkpoint or self.workers) and cost > _BATCH_COST * width
            if (full and count % width == 0) or index + 1 == len(blocks):
                yield range(first, index + 1)
                first, size, cost = index + 1, 0.0, 0.0

    def _pieces(self, segments: list[Block], out: Array | None, tell: Callable[[float], None]) -> list[Piece]:
        stored = [self.checkpoint.load(segment) if self.checkpoint else None for segment in segments]
        missing = [segment for segment, piece in zip(segments, stored, strict=True) if piece is None]
        local = partial(execute, threads=self.threads, out=out, report=tell)
        fresh = self.share(local, execute, missing)
        if self.checkpoint:
            for segment, piece in zip(missing, fresh, strict=True):
                self.checkpoint.store(segment, piece)
        remaining = iter(fresh)
        return [piece or next(remaining) for piece in stored]


def _write(out: Any, segment: Block, piece: Piece) -> None:
    """Copies a piece to its rows, with one write for each unbroken stretch of them."""
    if segment.rows is None or len(piece.configurations) == 0:
        return
    rows = segment.rows[segment.rows[:, 1] > 0]
    starts = np.flatnonzero(np.r_[True, rows[1:, 0] != rows[:-1].sum(axis=1)])
    lengths = np.add.reduceat(rows[:, 1], starts)
    for first, part in zip(
        rows[starts, 0], np.split(piece.configurations, np.cumsum(lengths)[:-1]), strict=True
    ):
        out[first : first + len(part)] = part


def _merge(outcomes: dict[int, Outcome], index: int, segment: Block, piece: Piece) -> None:
    outcome = outcomes.setdefault(
        index, Outcome(np.zeros_like(piece.sums), np.zeros_like(piece.swaps), [], [])
    )
    outcome.sums, outcome.swaps, series = outcome.sums + piece.sums, outcome.swaps + piece.swaps, piece.series
    if segment.binning[1] and len(series):
        # The segment began in the middle of a bin.
        earlier = outcome.stretches.pop()
        series = np.concatenate([earlier[:-1], earlier[-1:] + series[:1], series[1:]])
    outcome.stretches.append(series)
    outcome.histograms.append(piece.histogram)
    if len(outcome.histograms) > _MOST_HISTOGRAMS:
        outcome.histograms = [merged_rows(np.concatenate(outcome.histograms))]
