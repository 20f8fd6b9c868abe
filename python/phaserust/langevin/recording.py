"""What a simulation keeps of the states that it passes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from .._base.checks import require_memory
from .._base.progress import progress_bar
from .energies import Energy
from .runs import Observable, mean_over_runs, observe
from .walkers import Walkers

#: Copies of the states that the walkers and their set-up hold.
_WORKING_COPIES = 9


class Recorder:
    """Keeps positions and energies, or else observables: for each run, or as means over the runs."""

    def __init__(
        self,
        energy: Energy,
        records: int,
        leading: tuple[int, int],
        observables: Sequence[str] | Mapping[str, Observable] | None,
        average: bool,
    ) -> None:
        self.energy, self.records, self.average = energy, records, average
        self.wanted = _named(observables, energy.observables if average else None)
        runs, replicas = leading
        if self.wanted:
            per_record = len(self.wanted) * replicas * (2 if average else runs)
        else:
            per_record = runs * replicas * (energy.size + 1)
        require_memory(
            8 * (records * (per_record + 1) + _WORKING_COPIES * runs * replicas * energy.size),
            "this run",
            "lower n_runs, or raise every"
            if average
            else "raise every, or record observables only, with average=True",
        )
        self.positions = None if self.wanted else np.empty((records, *leading, *energy.shape))
        self.energies = None if self.wanted else np.empty((records, *leading))
        shape = (2, records, replicas) if average else (records, *leading)
        self.kept = {name: np.empty(shape) for name in self.wanted}

    def follow(self, walkers: Walkers, steps: int, progress: bool | None) -> None:
        """Records the start, and then the state after every so many steps."""
        self._record(walkers, 0, slice(0, 1), None)
        with progress_bar("Langevin dynamics", self.records - 1, progress) as report:

            def tell(part: slice, share: float) -> None:
                report(part.start + share * (part.stop - part.start))

            for part in walkers.stretches(self.records - 1):
                if part.start:
                    report(part.start)
                self._record(walkers, steps, slice(part.start + 1, part.stop + 1), partial(tell, part))

    def _record(
        self, walkers: Walkers, steps: int, part: slice, report: Callable[[float], None] | None
    ) -> None:
        out = None if self.positions is None else self.positions[part]
        positions, energies = walkers.record(steps, part.stop - part.start, report, out)
        if self.energies is not None:
            self.energies[part] = energies
        for name, observable in self.wanted.items():
            values = observe(self.energy, observable, positions, energies)
            if self.average:
                self.kept[name][:, part] = mean_over_runs(values)
            else:
                self.kept[name][part] = values


def _named(
    observables: Sequence[str] | Mapping[str, Observable] | None, default: Sequence[str] | None
) -> dict[str, Observable]:
    if isinstance(observables, Mapping):
        return dict(observables)
    names = [observables] if isinstance(observables, str) else observables or default or []
    if not all(isinstance(name, str) for name in names):
        raise TypeError("observables must be a list of names, or a dict from names to functions")
    return {name: name for name in names}
