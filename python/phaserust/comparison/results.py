"""The table that a comparison gives."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._base.checks import Reals
from .._base.tables import text_table
from ..stats.estimates import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Efficiency(NamedTuple):
    """One row of a `Comparison`. What does not apply, or was too slow to measure, is None."""

    #: τ, in physical time for Langevin dynamics and in steps for lattice updates.
    time: Estimate[float] | None = None
    #: Effective samples for each evaluation of the gradient, and for each second on one thread.
    per_gradient: Estimate[float] | None = None
    per_second: Estimate[float] | None = None
    #: The step size at which those two were measured.
    step: float | None = None


class Comparison(Mapping[str, Efficiency]):
    """For each method by name: its `time`, and effective samples `per_gradient` and `per_second`."""

    def __init__(self, rows: dict[str, Efficiency], unit: str) -> None:
        self._rows = rows
        titles = (f"τ in {unit}", "effective samples per gradient", "effective samples per second")
        self._columns = {
            title: [row[index] for row in rows.values()]
            for index, title in enumerate(titles)
            if any(row[index] for row in rows.values())
        }

    def __getitem__(self, name: str) -> Efficiency:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def measures(self) -> dict[str, Estimate[Reals]]:
        """Each column of the table, with NaN where a method has no value."""
        pairs = {
            title: [
                (one.value, one.error) if isinstance(one, Estimate) else (np.nan, np.nan) for one in column
            ]
            for title, column in self._columns.items()
        }
        return {title: Estimate(*np.array(column).T) for title, column in pairs.items()}

    def __repr__(self) -> str:
        cells = [[str(one or "-") for one in column] for column in self._columns.values()]
        return text_table(["method", *self._columns], list(zip(self, *cells, strict=True)))

    def plot(self) -> "Figure":
        """A panel for each column."""
        from ..plots import comparison_figure

        return comparison_figure(self)
