"""Turns a request for equilibrium samples into a list of blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, as_bytes, real_number, temperature_array, whole_number
from .._base.files import PathLike
from ..models import Model, require_model
from .blocks import Block, require_room
from .pilot import Request, Tuning, tune
from .runner import Outcome, Runner
from .updates import UpdateLike, describe, is_auto, require_ergodic, resolve

# More records for each chain would save little burn-in, and leave fewer blocks to share out.
_RECORDS_PER_CHAIN = 32


@dataclass(frozen=True)
class Part:
    """A block, and what its chains stand for."""

    block: Block
    tuning: Tuning
    #: For each chain, its place among the requested temperatures or -1, and the number of its ladder.
    places: Array
    ladders: Array


class Plan:
    """The checked arguments of `sample` or `measure`."""

    def __init__(
        self,
        kind: str,
        model: Model,
        temperatures: ArrayLike,
        n_samples: int,
        update: UpdateLike,
        burn_in: int | None,
        spacing: int | None,
        tempering: bool | None,
        budget: float,
    ) -> None:
        self.model = require_model(model)
        self.temperatures: Reals = temperature_array("temperatures", temperatures)
        self.n_samples = whole_number("n_samples", n_samples)
        if not model.q and self.temperatures.min() < (coldest := 1e-5 * np.abs(model.J).max()):
            raise ValueError(
                f"temperatures must be at least {coldest:g}: "
                "single precision cannot resolve colder continuous spins"
            )
        if tempering not in (None, True, False):
            raise ValueError(f"tempering must be True, False or None, not {tempering!r}")
        require_room(model, 0, 32, "model")
        schedule = None if is_auto(update) else resolve(model, update)
        if schedule:
            require_ergodic(schedule)
        self.request = Request(
            model,
            self.temperatures,
            self.n_samples,
            schedule,
            None if burn_in is None else whole_number("burn_in", burn_in, least=0),
            None if spacing is None else whole_number("spacing", spacing),
            None if tempering is None else bool(tempering),
            real_number("budget", budget, positive=True),
        )
        self.settings: dict[str, Any] = {
            "kind": kind,
            "temperatures": self.temperatures.tolist(),
            "n_samples": self.n_samples,
            "update": describe(schedule) if schedule else "auto",
            **{name: getattr(self.request, name) for name in ("burn_in", "spacing", "tempering")},
        }

    def runner(
        self, seed: int | None, n_jobs: int, progress: bool | None, checkpoint: PathLike | None
    ) -> Runner:
        return Runner(self.model, self.settings, seed, n_jobs, progress, checkpoint)

    def parts(self, runner: Runner, keep: bool) -> list[Part]:
        """Runs the pilot and lays out the blocks. Only if they `keep` configurations do they get rows."""
        model, parts, numbered = self.model, [], 0
        # A ground state is the safest start: a hot one can leave a rare defect that the pilot never met.
        cold = as_bytes(model.ordered() if model.ground_state is None else model.ground_state)
        for tuning in tune(self.request, runner):
            rungs, places = len(tuning.rungs), np.array(tuning.places)
            ladders, per_block = self._ladder_counts(tuning, keep)
            counts = self.n_samples // ladders + (np.arange(ladders) < self.n_samples % ladders)
            firsts = np.cumsum(counts) - counts
            for first in range(0, ladders, per_block):
                own = np.arange(first, min(first + per_block, ladders))
                rows = np.stack(
                    [np.add.outer(places * self.n_samples, firsts[own]), np.outer(places >= 0, counts[own])],
                    axis=-1,
                )
                block = Block(
                    temperatures=np.repeat(tuning.rungs, len(own)),
                    stream=(runner.seed, 1, tuning.places[0], first),
                    burn_in=tuning.burn_in,
                    spacing=tuning.spacing,
                    records=int(counts[first if keep else 0]),
                    rungs=rungs,
                    start=cold,
                    hot=model.is_hard_to_mix,
                    rows=rows.reshape(-1, 2) if keep else None,
                )
                parts.append(Part(block, tuning, np.repeat(places, len(own)), np.tile(numbered + own, rungs)))
            numbered += ladders
        return parts

    def _ladder_counts(self, tuning: Tuning, keep: bool) -> tuple[int, int]:
        """The independent chains or ladders at a temperature: in all, and in one block."""
        n, rungs = self.n_samples, len(tuning.rungs)
        # Error bars come from the spread between chains, so `measure` needs more of them.
        fewest = min(n, 10 if keep else 32)
        wanted = max(fewest, n // 4)
        width = self.model.native.block_width(
            min(wanted * rungs, 256), tuning.burn_in.schedule + tuning.spacing.schedule
        )
        per_block = width if rungs == 1 else 2 * max(4, width // rungs // 2)
        blocks = -(-max(fewest, n // (_RECORDS_PER_CHAIN * (1 if rungs == 1 else 4))) // per_block)
        if not keep:
            blocks = min(blocks, max(4, 128 // per_block))
        # An even number of blocks keeps both of two threads busy to the end.
        ladders = min(wanted, per_block * (blocks + (blocks % 2 if blocks > 1 else 0)))
        return ladders, -(-ladders // -(-ladders // per_block))

    def report(self, runner: Runner, parts: list[Part], outcomes: list[Outcome]) -> dict[str, Any]:
        """The settings, with what the pilot chose at each temperature and how well tempering mixed."""
        chosen: list[dict[str, Any]] = [{}] * len(self.temperatures)
        tempered, swaps = None, np.zeros(1)
        for part, outcome in zip(parts, outcomes, strict=True):
            tuning = part.tuning
            for temperature, place in zip(tuning.rungs, tuning.places, strict=True):
                if place >= 0 and not chosen[place]:
                    chosen[place] = {
                        "temperature": temperature,
                        "burn_in_update": describe(tuning.burn_in.schedule),
                        "burn_in": tuning.burn_in.rounds,
                        "update": describe(tuning.spacing.schedule),
                        "spacing": tuning.spacing.rounds,
                    }
            if len(tuning.rungs) > 1:
                swaps = swaps + outcome.swaps
                tempered = {
                    "temperatures": tuning.rungs,
                    "swap_rates": (swaps[2:] / swaps[0]).tolist(),
                    "round_trips": int(swaps[1]),
                }
        return {**runner.settings, "chosen": chosen, "ladder": tempered}
