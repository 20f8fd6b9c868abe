"""Thermal averages with their errors."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, row_batches
from .._base.files import PathLike, write_text
from .._base.tables import text_table
from ..models.probes import Probe
from ..stats.estimates import Estimate, group_sums, jackknife, jsonable, with_error
from .dataset import Dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Moments(NamedTuple):
    """A probe's columns, summed within each of several independent groups of samples."""

    sums: Reals
    counts: Array


class Statistics(Mapping[str, Estimate[Reals]]):
    """Thermal averages by name, each an `Estimate` of arrays over `temperatures`.

    All are per site. ``"energy"``, ``"magnetization"`` ⟨|m|⟩, ``"magnetization_squared"``,
    ``"specific_heat"``, ``"susceptibility"`` N(⟨m²⟩ − ⟨|m|⟩²)/T and ``"binder"`` 1 − ⟨m⁴⟩/(3⟨m²⟩²) are
    always there. Where they apply there are also the same with ``"staggered_"`` before them,
    ``"signed_magnetization"``, ``"helicity_modulus"``, ``"vortex_density"``, ``"correlation_length"``,
    and ``"correlation_function"``, which has a column for each of `distances`.

    Attributes
    ----------
    model : Model
    temperatures, n_samples, distances : ndarray
    autocorrelation_time : Estimate
        In samples; the longer of those of the energy and the order parameter.
    r_hat : ndarray
        The Gelman–Rubin ratio across chains. Above about 1.05, they have not converged.
    settings : dict
    """

    def __init__(
        self, probe: Probe, temperatures: Reals, moments: list[Moments], settings: dict[str, Any]
    ) -> None:
        self.model, self.temperatures, self.settings = probe.model, temperatures, settings
        self.distances = probe.distances
        self.n_samples = np.array([part.counts.sum() for part in moments])
        layout = _quantities(probe, np.ones((1, len(probe.columns))), 1.0)
        found = [
            jackknife(*part, lambda means, t=temperature: np.hstack([*_quantities(probe, means, t).values()]))  # type: ignore[misc]
            for part, temperature in zip(moments, temperatures, strict=True)
        ]
        values, errors = np.array([one.value for one in found]), np.array([one.error for one in found])
        self._estimates, first = {}, 0
        for name, example in layout.items():
            own = slice(first, first + example.shape[1]) if name == "correlation_function" else first
            self._estimates[name] = Estimate(values[:, own], errors[:, own])
            first += example.shape[1]
        times, errors, self.r_hat = np.array([_mixing(probe, part) for part in moments]).T
        self.autocorrelation_time = Estimate(times, errors)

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
        shown = {name: one for name, one in self._columns().items() if not name.endswith("_squared")}
        columns = [list(map(with_error, one.value, one.error)) for one in shown.values()]
        rows = zip(
            [f"{t:g}" for t in self.temperatures], *columns, [f"{r:.3f}" for r in self.r_hat], strict=True
        )
        return text_table(
            ["T", *(name.replace("autocorrelation_time", "tau") for name in shown), "r_hat"], rows
        )

    def to_json(self, path: PathLike | None = None) -> str:
        """Everything as one JSON object, which is also written to `path` if there is one."""
        text = json.dumps(
            {
                "model": repr(self.model),
                "temperatures": self.temperatures.tolist(),
                "n_samples": self.n_samples.tolist(),
                "distances": self.distances.tolist(),
                **{name: estimate.to_dict() for name, estimate in {**self, **self._columns()}.items()},
                "r_hat": jsonable(self.r_hat),
                "settings": self.settings,
                "version": _core.__version__,
            }
        )
        if path is not None:
            write_text(path, text + "\n")
        return text

    def to_csv(self, path: PathLike | None = None) -> str:
        """A row for each temperature, which is also written to `path` if there is one."""
        estimates = self._columns()
        for column, distance in enumerate(self.distances):
            function = self["correlation_function"]
            estimates[f"correlation_{distance}"] = Estimate(
                function.value[:, column], function.error[:, column]
            )
        columns: dict[str, Array] = {"temperature": self.temperatures, "n_samples": self.n_samples}
        for name, estimate in estimates.items():
            columns |= {name: estimate.value, f"{name}_error": estimate.error}
        columns["r_hat"] = self.r_hat
        text = io.StringIO()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        csv.writer(text, lineterminator="\n").writerows([list(columns), *rows])
        if path is not None:
            write_text(path, text.getvalue())
        return text.getvalue()

    def plot(self) -> "Figure":
        """A panel for each quantity."""
        from ..plots import statistics_figure

        return statistics_figure(self)


def statistics_of(data: Dataset) -> Statistics:
    probe = Probe(data.model, data.model.is_antiferromagnet, helicity=True, pairs_per_site=4)
    table = np.empty((len(data), len(probe.columns)))
    for batch in row_batches(len(data), data.model.lattice.n_sites, 2**25):
        table[batch] = probe.observe(data.configurations[batch])
    moments = [Moments(*group_sums(table[rows], data.groups[rows])) for rows in data.rows_by_temperature]
    return Statistics(probe, data.temperatures, moments, data.settings)


def _quantities(probe: Probe, means: Reals, temperature: float) -> dict[str, Reals]:
    """Every quantity, as columns, from rows of the means of the probe's columns."""
    model, lattice = probe.model, probe.model.lattice
    mean = {name: means[:, column, None] for name, column in probe.columns.items()}
    with np.errstate(divide="ignore", invalid="ignore"):
        beta = 1 / np.float64(temperature)
        found = {"energy": mean["energy"]}
        found["specific_heat"] = (
            lattice.n_sites * beta**2 * np.maximum(mean["energy^2"] - mean["energy"] ** 2, 0)
        )
        for prefix in ("", "staggered_")[: 1 + probe.staggered]:
            length, square, fourth = (mean[f"{prefix}magnetization{power}"] for power in ("", "^2", "^4"))
            found[f"{prefix}magnetization"] = length
            found[f"{prefix}magnetization_squared"] = square
            found[f"{prefix}susceptibility"] = lattice.n_sites * beta * np.maximum(square - length**2, 0)
            found[f"{prefix}binder"] = 1 - fourth / (3 * square**2)
        if model.h:
            found["signed_magnetization"] = mean["signed_magnetization"]
        if probe.n_twists:
            moduli = [
                mean[f"stiffness {axis}"] - beta * mean[f"current^2 {axis}"] for axis in range(probe.n_twists)
            ]
            found["helicity_modulus"] = np.mean(moduli, axis=0)
        if probe.has_vortices:
            found["vortex_density"] = mean["vortex_density"]
        if probe.has_waves:
            # In a field, only the fluctuations about the mean magnetisation are correlations.
            uniform = square - (mean["signed_magnetization"] ** 2 if model.h and not probe.staggered else 0)
            wave = mean["cos^2"] + mean["sin^2"]
            # In frozen samples, the wave is nothing but rounding error.
            ratio = uniform / np.where(wave > 1e-20, wave, 0)
            spacing = 1 / np.linalg.norm(np.linalg.inv(lattice.cell_vectors)[:, -1])
            found["correlation_length"] = (
                spacing * np.sqrt(np.maximum(ratio - 1, 0)) / (2 * np.sin(np.pi / lattice.cells[-1]))
            )
    if len(probe.distances):
        pairs = means[:, -len(probe.distances) :]
        found["correlation_function"] = (pairs - model.random_pair) / (1 - model.random_pair)
    return found


def _mixing(probe: Probe, moments: Moments) -> tuple[float, float, float]:
    """τ, its error and R̂, from how much more the groups' means scatter than independent draws would."""
    groups, count = len(moments.counts), moments.counts.sum()
    ratios = []
    for name in ("energy", "staggered_magnetization" if probe.staggered else "magnetization"):
        sums, squares = moments.sums[:, probe.columns[name]], moments.sums[:, probe.columns[f"{name}^2"]]
        total = squares.sum() - sums.sum() ** 2 / count
        between = (moments.counts * (sums / moments.counts - sums.sum() / count) ** 2).sum()
        if groups > 1 and total > 1e-12 * squares.sum():
            ratios.append(between / (groups - 1) / (total / (count - 1)))
    if not ratios:
        return np.nan, np.nan, np.nan
    time = max(ratios) / 2
    within = (count - 1 - max(ratios) * (groups - 1)) / (count - groups) if count > groups else np.nan
    r_hat = np.sqrt(1 + (max(ratios) / max(within, 1e-12) - 1) * groups / count)
    return time, time * np.sqrt(2 / (groups - 1)), r_hat
