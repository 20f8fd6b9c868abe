"""The phases on a grid of two parameters."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._base.checks import Array, Reals, child_seed, resolve_seed
from .._base.display import Displayed
from .._base.files import PathLike
from .._base.threads import one_blas_thread
from ..data.parameters import FEWEST_VALUES
from ..data.snapshots import Snapshots
from ..models.terms import Product
from ..stats.estimates import jsonable
from .correlators import library, orbit_means
from .formula import search_formula
from .order import Pattern, name_of, patterns_of, some_rows, written_star
from .regions import basins, fewest_points, without_strays

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

#: Lines along each axis on which terms are sought, as shares of the other axis; and the terms kept from each.
_LINES, _TERMS_PER_LINE = (0.15, 0.5, 0.85), 3
#: Samples on a line, which takes in its neighbours if it has fewer.
_SAMPLES_PER_LINE = 2000
_FEWEST_SAMPLES = 8
#: Added to each variance, as a share of the variance over the whole diagram. Frozen samples have none.
_VARIANCE_FLOOR = 1e-5
#: A ridge must stand out from this many times the noise of the metric.
_NOISE_FLOOR = 1.0
_UNORDERED = "no order found"


@dataclass(repr=False)
class PhaseDiagram(Displayed):
    """What `phase_diagram` found. Arrays run along the first parameter, and then along the second.

    Attributes
    ----------
    axes : dict
        The values of the two parameters.
    labels : ndarray of int
        The region of each point, and -1 where there are no samples.
    names : list of str
        A description of each region.
    examples : list of ndarray
        A sample from deep inside each region.
    metric : ndarray of shape (first, second, 2, 2)
        A lower bound on the Fisher metric, from the terms that change. NaN where there are no samples.
    terms : list of str
        The names of those terms.
    """

    data: Snapshots
    labels: Array
    names: list[str]
    examples: list[Array]
    metric: Reals
    terms: list[str]
    seed: int
    #: The statistical distance across one step of the grid, squared, along both axes together.
    heights: Reals = field(repr=False)

    @property
    def axes(self) -> dict[str, Reals]:
        return self.data.axes

    @property
    def centres(self) -> list[tuple[int, ...]]:
        """For each region, the indices of the point that lies deepest inside it."""
        return [_deepest(self.labels == label) for label in range(len(self.names))]

    @property
    def verdict(self) -> str:
        """The regions in plain sentences."""
        lines = [
            "On this lattice, "
            f"the samples fall into {len(self.names)} region{'s' if len(self.names) > 1 else ''}."
        ]
        for label, name in enumerate(self.names):
            spans = zip(self.axes.items(), np.nonzero(self.labels == label), strict=True)
            extent = " and ".join(
                f"{axis} from {values[own.min()]:.3g} to {values[own.max()]:.3g}"
                for (axis, values), own in spans
            )
            lines.append(f"Region {label}: {name}; {(self.labels == label).sum()} points, with {extent}.")
        if sum(name.startswith(_UNORDERED) for name in self.names) > 1:
            lines.append(
                "Between regions without order, a boundary is measured only where the metric has a ridge."
            )
        if not self.terms:
            lines.append("No local correlator was confirmed to change with either parameter.")
        elif len(self.names) > 1:
            lines.append(
                "One lattice size cannot tell a transition from a crossover, "
                "or say how far a boundary shifts with size."
            )
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.verdict

    def __repr__(self) -> str:
        return f"<PhaseDiagram in {' and '.join(self.axes)}: {'; '.join(self.names)}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "axes": {name: values.tolist() for name, values in self.axes.items()},
            "labels": self.labels.tolist(),
            "names": self.names,
            "metric": jsonable(self.metric),
            "terms": self.terms,
            "verdict": self.verdict,
            "seed": self.seed,
            "version": _core.__version__,
        }

    def to_xarray(self) -> "xarray.Dataset":
        """The labels and the metric, on their axes. It needs xarray."""
        import xarray

        grid, names = tuple(self.axes), list(self.axes)
        variables = {"labels": (grid, self.labels), "metric": ((*grid, "row", "column"), self.metric)}
        return xarray.Dataset(variables, {**self.axes, "row": names, "column": names}, {"names": self.names})

    def plot(self) -> "Figure":
        """The regions beside the metric, and a sample of each region."""
        from ..plots import diagram_figure

        return diagram_figure(self)

    def save_report(self, path: PathLike, title: str | None = None) -> None:
        """Write one self-contained HTML page."""
        from ..report import save_report

        save_report(self, path, title)


@one_blas_thread
def phase_diagram(data: Snapshots, *, seed: int | None = 0) -> PhaseDiagram:
    """Map the phases on a grid of two parameters.

    Points that show order are labelled by it. The rest are parted along the ridges of the Fisher metric.
    Points without samples stay holes.

    Examples
    --------
    >>> import phaserust as pr
    >>> grid = {"J": np.linspace(-1, 1, 8), "T": np.linspace(0.5, 2.5, 8)}
    >>> sorted(phase_diagram(pr.scan(lambda J: pr.Ising(10, J), grid, 100, seed=0)).names)
    ['no order found', 'staggered', 'uniform']
    """
    _check(data)
    seed, shape = resolve_seed(seed), tuple(map(len, data.axes.values()))
    rows = {tuple(data.places[:, own[0]].tolist()): own for own in data.rows_by_point}
    present = np.zeros(shape, bool)
    present[tuple(np.transpose(list(rows)))] = True
    orbits = _changing_terms(data, seed)
    metric, heights = _fisher_metric(data, orbits, rows)
    labels, names = np.where(present, 0, -1), {0: "nothing was found to change"}
    if orbits:
        found = patterns_of(data, [some_rows(own, data.space) for own in rows.values()])
        patterns = dict(zip(rows, found, strict=True))
        labels, names = _regions(patterns, heights, present)
    kept = np.unique(labels[present])
    labels = np.where(present, np.searchsorted(kept, labels), -1)
    examples = [data.configurations[rows[_deepest(labels == label)][0]] for label in range(len(kept))]
    described = _told_apart([names[label] for label in kept], data, labels)
    terms = list(dict.fromkeys(data.space.name_of(orbit[0]) for orbit in orbits))
    return PhaseDiagram(data, labels, described, examples, metric, terms, seed, heights)


def _check(data: Snapshots) -> None:
    if not isinstance(data, Snapshots):
        raise TypeError(f"data must be Snapshots, not {type(data).__name__}")
    if len(data.axes) != 2 or min(map(len, data.axes.values())) < FEWEST_VALUES:
        raise ValueError(
            "data must have two parameters with at least four values each, "
            f"not {data.extent}; for one, use diagnose"
        )
    if data.lattice.kind == "graph":
        raise ValueError("data must lie on a regular lattice")
    if (typical := np.median(list(map(len, data.rows_by_point)))) < _FEWEST_SAMPLES:
        raise ValueError(
            f"data must have {_FEWEST_SAMPLES} or more samples at most points, "
            f"but typically have {typical:g}; "
            "if the parameters do not lie on a grid, bin them, as in data.binned(20)"
        )


def _changing_terms(data: Snapshots, seed: int) -> list[list[Product]]:
    """Those of the formulas on a few lines through the diagram."""
    orbits, found = library(data.space), list[list[Product]]()
    for axis, name in enumerate(data.axes):
        across = data.places[1 - axis]
        for share in _LINES:
            distances = np.abs(across - round(share * across.max()))
            own = np.flatnonzero(distances <= np.sort(distances)[min(_SAMPLES_PER_LINE, len(data) // 8)])
            line = Snapshots.wrapping(
                data.geometry,
                data.configurations[own],
                {name: data.parameters[name][own]},
                data.groups[own],
                {},
            )
            # The groups are those of the whole, and the symmetries too.
            vars(line).update(space=data.space, groups=data.groups[own])
            if formula := search_formula(line, data.space, orbits, _TERMS_PER_LINE, child_seed(seed, axis))[
                0
            ]:
                found += [orbit for orbit in formula.orbits if orbit not in found]
    return found


def _fisher_metric(
    data: Snapshots, orbits: list[list[Product]], rows: dict[tuple[int, ...], Array]
) -> tuple[Reals, Reals]:
    """dᵀC⁻¹d, with d the slope of the terms' means and C their covariance (Arnold et al., arXiv:2311.10710).

    Also its trace in steps of the grid, raised by its own noise.
    """
    grids = list(data.axes.values())
    metric, heights = np.full((*map(len, grids), 2, 2), np.nan), np.full(tuple(map(len, grids)), np.nan)
    features = orbit_means(data.space, data.configurations, orbits)
    features /= features.std(axis=0)
    means = {point: features[own].mean(axis=0) for point, own in rows.items()}
    covariances = {
        point: (centred := features[own] - means[point]).T @ centred / len(own) for point, own in rows.items()
    }
    for point in rows:
        whitened, steps, noise = np.zeros((2, len(orbits))), np.ones(2), np.zeros(2)
        for axis, step in enumerate(np.eye(2, dtype=int)):
            low, high = (
                other if (other := tuple((point + side * step).tolist())) in rows else point
                for side in (-1, 1)
            )
            if low != high and orbits:
                pooled = np.mean(
                    [covariances[one] for one in {low, point, high}], axis=0
                ) + _VARIANCE_FLOOR * np.eye(len(orbits))
                span, (variances, directions) = (
                    grids[axis][high[axis]] - grids[axis][low[axis]],
                    np.linalg.eigh(pooled),
                )
                whitened[axis] = (
                    directions @ ((means[high] - means[low]) @ directions / np.sqrt(variances)) / span
                )
                steps[axis] = span / (high[axis] - low[axis])
                noise[axis] = len(orbits) * (1 / len(rows[low]) + 1 / len(rows[high])) / span**2
        metric[point] = whitened @ whitened.T
        heights[point] = (np.diag(metric[point]) + _NOISE_FLOOR * noise) @ steps**2
        # Noise adds to a square. Taking it off along each axis keeps the metric positive.
        kept = np.sqrt(np.clip(1 - noise / np.maximum(np.diag(metric[point]), 1e-300), 0, 1))
        metric[point] *= np.outer(kept, kept)
    return metric, heights


def _regions(
    patterns: dict[tuple[int, ...], Pattern], heights: Reals, present: Array
) -> tuple[Array, dict[int, str]]:
    labels, names, fewest = np.full(present.shape, -1), dict[int, str](), fewest_points(present)
    kinds: dict[object, int] = {}
    for point, pattern in patterns.items():
        if pattern.is_ordered:
            name = name_of(pattern.star, pattern.within_cell)
            labels[point] = kinds.setdefault((name, pattern.star), len(kinds))
            names[labels[point]] = f"{name} {written_star(pattern.star)}" if name == "stripes" else name
    for label in list(names):
        if (labels == label).sum() < fewest:
            labels[labels == label] = -1
    rest = basins(heights, present & (labels < 0), fewest)
    labels = np.where(rest >= 0, len(kinds) + rest, labels)
    return without_strays(labels, fewest), names | dict.fromkeys(
        (len(kinds) + np.unique(rest[rest >= 0])).tolist(), _UNORDERED
    )


def _deepest(region: Array) -> tuple[int, ...]:
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    return tuple(map(int, np.unravel_index(depth.argmax(), depth.shape)))


def _told_apart(names: list[str], data: Snapshots, labels: Array) -> list[str]:
    """Adds what the spins look like to those names that several regions share."""
    described = []
    for label, name in enumerate(names):
        if names.count(name) > 1:
            own = np.flatnonzero(labels[tuple(data.places)] == label)
            some = data[some_rows(own, data.space)]
            shown = [key for key in ("mean", "neighbour_correlation") if key in some.observables]
            name += ", with " + " and ".join(
                f"{key.replace('_', ' ')} {some.observable(key).mean():.2f}" for key in shown
            )
        described.append(name)
    return described
