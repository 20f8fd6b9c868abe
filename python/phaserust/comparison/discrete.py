"""The rows for lattice updates."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .._base.checks import Reals, child_seed, choice
from ..langevin.runs import Observable
from ..models import Model
from ..sampling import Chains, sample
from ..sampling.updates import (
    UPDATES,
    Schedule,
    Update,
    UpdateLike,
    describe,
    fits,
    is_ergodic,
    require_ergodic,
    resolve,
)
from .results import Efficiency
from .timing import RECORDS, samples_per_second, steps_to_decorrelate


class _Discrete:
    def __init__(self, chains: Chains, observable: Observable, schedule: Schedule) -> None:
        self.chains, self.observable, self.schedule, self.copies = (
            chains,
            observable,
            schedule,
            chains.n_chains,
        )

    def advance(self, steps: int) -> None:
        self.chains.advance(steps, self.schedule)

    def series(self, every: int) -> Reals:
        values = np.empty((RECORDS, self.copies))
        for row in values:
            self.advance(every)
            if callable(self.observable):
                row[:] = self.observable(self.chains.configurations)
            else:
                row[:] = self.chains.observable(self.observable.removesuffix("_squared")) ** (
                    1 + self.observable.endswith("_squared")
                )
        return values


def lattice_rows(
    model: Model, observable: Observable, temperature: float, updates: Sequence[UpdateLike] | None, seed: int
) -> dict[str, Callable[[], Efficiency]]:
    if not callable(observable):
        choice("observable", observable, (*model.observables, "magnetization_squared"))
    if updates is None:
        updates = [
            name if is_ergodic(model, (Update(name),)) else ["metropolis", name]
            for name in UPDATES
            if fits(model, name)
        ]
    schedules = [resolve(model, update) for update in ([updates] if isinstance(updates, str) else updates)]
    for schedule in schedules:
        require_ergodic(model, schedule)
    count = int(np.clip(2**17 // model.n_sites, 16, 512))
    start = sample(model, temperature, count, seed=seed, progress=False).configurations

    def row(index: int, schedule: Schedule) -> Efficiency:
        method = _Discrete(
            Chains(model, temperature, count, start, child_seed(seed, index), n_jobs=1), observable, schedule
        )
        steps = steps_to_decorrelate(method)
        return Efficiency(steps, None, steps and samples_per_second(method, steps))

    return {describe(schedule): partial(row, index, schedule) for index, schedule in enumerate(schedules)}
