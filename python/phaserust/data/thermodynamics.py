"""Thermal averages with their errors."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Array, Reals, row_batches, temperature_array
from .._base.display import Displayed
from .._base.files import PathLike, write_text
from .._base.tables import text_table
from ..models import Model
from ..models.probes import Probe
from ..stats.autocorrelation import autocorrelation_time
from ..stats.estimates import Estimate, group_sums, jackknife, jsonable, with_error
from ..stats.reweighting import GROUPS, MOST_STATES, Reweighting, histogram_rows, jackknife_estimate
from .quantities import quantities

if TYPE_CHECKING:
    import pandas
    import xarray
    from matplotlib.figure import Figure

    from .dataset import Dataset

#: The width of a bin of energy, in units of T√N. The energy scatters by √c of that unit, so with a
#: specific heat c near one, binning changes the effect of reweighting by a ten-thousandth.
ENERGY_BIN = 0.04

#: Rows of sums by energy, and for each temperature that they come from, its samples in each group.
type Histogram = tuple[Reals, list[tuple[float, Array]]]


class Measurements(NamedTuple):
    """What a probe saw at one temperature."""

    #: ``[group, column]``, for independent groups of so many samples.
    sums: Reals
    counts: Array
    #: ``[watched column, time, chain]``: means over bins of so many samples.
    series: Reals
    per_bin: int = 1


class Statistics(Displayed, Mapping[str, Estimate[Reals]]):
    """Thermal averages by name, each an `Estimate` of arrays over `temperatures`.

    All are per site. ``"energy"``, ``"magnetization"`` ⟨\\|m\\|⟩, ``"magnetization_squared"``,
    ``"specific_heat"``, ``"susceptibility"`` N(⟨m²⟩ − ⟨\\|m\\|⟩²)/T and ``"binder"`` 1 − ⟨m⁴⟩/(3⟨m²⟩²) are
    always there. Where they apply there are also the same with ``"staggered_"`` before them,
    ``"signed_magnetization"``, ``"helicity_modulus"``, ``"vortex_density"``, ``"correlation_length"``,
    each group of a `Hamiltonian`'s terms, and ``"correlation_function"``, which has a column for each of
    `distances`.

    Attributes
    ----------
    model : Model
    temperatures, n_samples, distances : ndarray
    autocorrelation_time : Estimate
        In samples; the longer of those of the energy and the order parameter. NaN if the chains are too
        short to tell.
    r_hat : ndarray
        The Gelman–Rubin ratio across chains. Above about 1.05, they have not converged.
    settings : dict
    """

    def __init__(
        self,
        probe: Probe,
        temperatures: Reals,
        estimates: dict[str, Estimate[Reals]],
        mixing: Reals,
        histogram: Histogram | None,
        settings: dict[str, Any],
    ) -> None:
        self.model, self.temperatures, self.settings = probe.model, temperatures, settings
        self._probe, self._estimates, self._histogram = probe, estimates, histogram
        self.distances = probe.distances if "correlation_function" in estimates else probe.distances[:0]
        counts, times, errors, self.r_hat = mixing.T
        self.n_samples, self.autocorrelation_time = counts.round().astype(int), Estimate(times, errors)

    @cached_property
    def _reweighting(self) -> Reweighting:
        if self._histogram is None:
            raise ValueError("only samples in equilibrium, at positive temperatures, can be reweighted")
        rows, states = self._histogram
        if len(states) > MOST_STATES:
            raise ValueError(
                f"reweighting takes up to {MOST_STATES} temperatures, "
                f"not {len(states):,}; select a range with at()"
            )
        betas = self.model.n_sites / np.array([temperature for temperature, _ in states])
        return Reweighting(rows, betas, np.array([counts for _, counts in states]))

    def covers(self, temperatures: ArrayLike) -> Array:
        """Which of these temperatures `reweight` would take."""
        values = temperature_array("temperatures", temperatures)
        if self._histogram is None or len(self._histogram[1]) > MOST_STATES:
            return np.zeros(len(values), bool)
        return self._reweighting.effective_samples(self.model.n_sites / values) > 0

    def reweight(self, temperatures: ArrayLike) -> "Statistics":
        """The averages at other temperatures, from all the samples together. They must cover each.

        Its `n_samples` are the effective ones. It has no correlation function, τ or R̂.
        """
        values = temperature_array("temperatures", temperatures)
        effective = self._reweighting.effective_samples(self.model.n_sites / values)
        if not effective.all():
            missed = values[effective.argmin()]
            sampled = self.model.n_sites / self._reweighting.betas
            raise ValueError(
                f"the samples do not cover T = {missed:g}: the energies at the nearest sampled temperature, "
                f"{sampled[np.abs(sampled - missed).argmin()]:g}, hardly reach its own; sample closer to it"
            )
        means = self._reweighting.means(self.model.n_sites / values)
        found = quantities(
            self._probe,
            reweighted_columns(self._probe),
            means.reshape(-1, means.shape[-1]),
            np.tile(values, len(means)),
        )
        estimates = {
            name: jackknife_estimate(column.reshape(means.shape[:2])) for name, column in found.items()
        }
        mixing = np.column_stack([effective, np.full((len(values), 3), np.nan)])
        return Statistics(
            self._probe, values, estimates, mixing, self._histogram, self.settings | {"reweighted": True}
        )

    def __getitem__(self, name: str) -> Estimate[Reals]:
        if name not in self._estimates:
            raise KeyError(f"name must be one of {', '.join(map(repr, self))} for this model, not {name!r}")
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def _columns(self) -> dict[str, Estimate[Reals]]:
        scalars = {name: estimate for name, estimate in self.items() if estimate.value.ndim == 1}
        return {**scalars, "autocorrelation_time": self.autocorrelation_time}

    def __repr__(self) -> str:
        return text_table(*self.written())

    def written(self) -> tuple[list[str], list[tuple[str, ...]]]:
        """The header and the rows of a table to read."""
        shown = {name: one for name, one in self._columns().items() if not name.endswith("_squared")}
        columns = [list(map(with_error, one.value, one.error, strict=True)) for one in shown.values()]
        rows = zip(
            [f"{t:g}" for t in self.temperatures], *columns, [f"{r:.3f}" for r in self.r_hat], strict=True
        )
        return ["T", *(name.replace("autocorrelation_time", "tau") for name in shown), "r_hat"], list(rows)

    def to_json(self, path: PathLike | None = None) -> str:
        """Everything as one JSON object, which is also written to `path` if there is one."""
        text = json.dumps(
            {
                "model": repr(self.model),
                "temperatures": self.temperatures.tolist(),
                "n_samples": self.n_samples.tolist(),
                "distances": self.distances.tolist(),
                **{name: estimate.to_dict() for name, estimate in (dict(self) | self._columns()).items()},
                "r_hat": jsonable(self.r_hat),
                "settings": self.settings,
                "version": _core.__version__,
            }
        )
        if path is not None:
            write_text(path, text + "\n")
        return text

    def _table(self) -> dict[str, Array]:
        estimates = self._columns()
        for column, distance in enumerate(self.distances):
            function = self["correlation_function"]
            estimates[f"correlation_{distance}"] = Estimate(
                function.value[:, column], function.error[:, column]
            )
        columns: dict[str, Array] = {"temperature": self.temperatures, "n_samples": self.n_samples}
        for name, estimate in estimates.items():
            columns |= {name: estimate.value, f"{name}_error": estimate.error}
        return columns | {"r_hat": self.r_hat}

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each temperature, with the columns of `to_csv`. It needs pandas."""
        import pandas

        return pandas.DataFrame(self._table()).set_index("temperature")

    def to_xarray(self) -> "xarray.Dataset":
        """Each quantity and its error, over the temperature and the distance. It needs xarray."""
        import xarray

        variables: dict[str, object] = {}
        for name, estimate in (dict(self) | self._columns()).items():
            axes = ("temperature", "distance")[: estimate.value.ndim]
            variables |= {name: (axes, estimate.value), f"{name}_error": (axes, estimate.error)}
        return xarray.Dataset(variables, {"temperature": self.temperatures, "distance": self.distances})

    def to_csv(self, path: PathLike | None = None) -> str:
        """A row for each temperature, which is also written to `path` if there is one."""
        columns, text = self._table(), io.StringIO()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        csv.writer(text, lineterminator="\n").writerows([list(columns), *rows])
        if path is not None:
            write_text(path, text.getvalue())
        return text.getvalue()

    def plot(self) -> "Figure":
        """A panel for each quantity."""
        from ..plots import statistics_figure

        return statistics_figure(self)


def full_probe(model: Model, pairs_per_site: int) -> Probe:
    return Probe(
        model,
        model.is_antiferromagnet,
        True,
        pairs_per_site,
        groups=True,
        orbits=model.may_break_lattice_symmetry,
    )


def reweighted_columns(probe: Probe) -> tuple[str, ...]:
    return tuple(name for name in probe.columns if not name.startswith(("correlation ", "orbit ")))


def _side_by_side(probe: Probe, columns: Any, temperature: float, means: Reals) -> Reals:
    return np.hstack([*quantities(probe, columns, means, temperature).values()])


def summarised(
    probe: Probe,
    temperatures: Reals,
    measured: list[Measurements],
    histogram: Histogram | None,
    settings: dict[str, Any],
) -> Statistics:
    columns = list(probe.columns)
    widths = {
        name: one.shape[1]
        for name, one in quantities(probe, columns, np.ones((1, len(columns))), 1.0).items()
    }
    found = [
        jackknife(own.sums, own.counts, partial(_side_by_side, probe, columns, temperature))
        for own, temperature in zip(measured, temperatures, strict=True)
    ]
    joined = Estimate(np.array([one.value for one in found]), np.array([one.error for one in found]))
    estimates, first = {}, 0
    for name, width in widths.items():
        estimates[name] = (
            joined[:, first : first + width] if name == "correlation_function" else joined[:, first]
        )
        first += width
    mixing = np.array([(own.counts.sum(), *_mixing(probe, own)) for own in measured])
    return Statistics(probe, temperatures, estimates, mixing, histogram, settings)


def statistics_of(data: "Dataset", pairs_per_site: int) -> Statistics:
    """Temperature by temperature, so that only sums are kept."""
    model, probe = data.model, full_probe(data.model, pairs_per_site)
    watched, kept = (
        [probe.columns[name] for name in names] for names in (probe.watched, reweighted_columns(probe))
    )
    group = spread_evenly(data.groups, data.point)
    measured, tables, states = [], [], []
    for temperature, rows in zip(data.temperatures, data.rows_by_point, strict=True):
        table = np.concatenate(
            [
                probe.observe(data.configurations[rows[batch]])
                for batch in row_batches(len(rows), model.n_sites, 2**24)
            ]
        )
        _, firsts, lengths = np.unique(data.chain[rows], return_index=True, return_counts=True)
        series = table[:, watched][firsts + np.arange(lengths.min())[:, None]]
        measured.append(Measurements(*group_sums(table, data.groups[rows]), np.moveaxis(series, -1, 0)))
        tables.append(
            histogram_rows(group[rows], table[:, kept], ENERGY_BIN * temperature / np.sqrt(model.n_sites))
        )
        states.append((temperature, np.bincount(group[rows], minlength=GROUPS)))
    is_thermal = data.settings.get("kind") != "quench" and data.temperatures[0] > 0
    return summarised(
        probe,
        data.temperatures,
        measured,
        (np.concatenate(tables), states) if is_thermal else None,
        data.settings,
    )


def spread_evenly(groups: Array, point: Array) -> Array:
    """Deals independent groups into the `GROUPS` of a jackknife, point by point."""
    _, first, index = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(point[first], kind="stable"))[index] % GROUPS)


def _mixing(probe: Probe, measured: Measurements) -> tuple[float, float, float]:
    """τ, its error and R̂, each for whichever of the energy and the order parameter is slower."""
    times, ratios, counts = [], [], measured.counts
    for name, series in zip(probe.watched, measured.series, strict=True):
        if f"{name}^2" not in probe.columns:
            continue
        sums, squares = (measured.sums[:, probe.columns[key]] for key in (name, f"{name}^2"))
        total = squares.sum() - sums.sum() ** 2 / counts.sum()
        if total <= 1e-12 * squares.sum():
            continue
        if 1 < len(counts) < counts.sum():
            between = (counts * (sums / counts - sums.sum() / counts.sum()) ** 2).sum()
            ratios.append(
                between
                / (len(counts) - 1)
                / max((total - between) / (counts.sum() - len(counts)), 1e-12 * total)
            )
        try:
            # The variance of the whole mean is the same, whether it is counted in samples or in bins.
            time, scale = (
                autocorrelation_time(series),
                measured.per_bin * series.var() / (total / counts.sum()),
            )
            times.append(
                (time.value * scale, time.error * scale) if measured.per_bin > 1 else (time.value, time.error)
            )
        except ValueError:
            times.append((0.5, 0.0) if counts.max() == 1 == len(series) else (np.nan, np.nan))
    longest, error = times[int(np.argmax([time for time, _ in times]))] if times else (np.nan, np.nan)
    return (
        longest,
        error,
        float(np.sqrt(1 + (max(ratios) - 1) * len(counts) / counts.sum())) if ratios else np.nan,
    )
