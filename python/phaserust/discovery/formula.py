"""The few local correlators that carry the change along a scan."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .._base.checks import Array, Reals, numeric_array, resolve_seed, whole_number
from .._base.display import Displayed
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..models import Space
from ..models.spins import SIGNS, Numbers, RealValues
from ..models.terms import Product
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from .correlators import fitted_to, library, orbit_means, written
from .samples import FEWEST_GROUPS, select
from .sorting import Sorter, Sorting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The chance that noise gets some term selected, and that it then also confirms one.
_FALSE_SELECTION, _FALSE_CONFIRMATION = 0.01, 0.002
#: Noise in held slopes can raise a score. One that passes by less than this factor is tried with free ones.
_STALE_SLOPES = 2.0
#: A simpler term is preferred if it gains at least this share of what the best one does.
_NEARLY_AS_GOOD = 0.8
#: Spins that are looked at, and the fewest samples. More would only find ever smaller corrections.
_MOST_SPINS, _FEWEST_SAMPLES = 2**23, 3000
_MOST_SAMPLES = 16_000
#: A finer scan is binned, which keeps the fit quick and leaves it nearly exact.
_MOST_POINTS = 32
_SAMPLES_PER_POINT = 8
#: The default limit on the sets of terms. Longer formulas are not read.
MOST_TERMS = 5
#: Samples for each term that is asked for.
_SAMPLES_PER_TERM = 10


@dataclass(frozen=True, repr=False)
class Formula(Displayed):
    """A sum of local correlators, each averaged over the lattice. Call it on configurations of any size.

    Two states count as −1 and +1, and real values in units of their spread from their mean.
    A pair of labels stands for δ(s, s′), and a pair of angles for cos(φ − φ′).

    Attributes
    ----------
    terms : dict
        From the offsets of each product, as for `Hamiltonian`, to its coefficient, an `Estimate`. The
        terms that change most come first, and have the coefficient one.
    names : list of str
        Of each set of terms that share a coefficient, such as "nearest_bonds" or "plaquette".
    """

    space: Space = field(compare=False)
    orbits: list[list[Product]]
    coefficients: list[Estimate[float]]
    #: For each orbit, by how many standard deviations the chains that did not select it confirmed it.
    confirmations: list[float]

    @property
    def terms(self) -> dict[Product, Estimate[float]]:
        pairs = zip(self.orbits, self.coefficients, strict=True)
        return {
            self.space.offsets_of(product): coefficient for orbit, coefficient in pairs for product in orbit
        }

    @property
    def names(self) -> list[str]:
        return [self.space.name_of(orbit[0]) for orbit in self.orbits]

    def __call__(self, configurations: ArrayLike) -> Reals:
        """One value for each configuration."""
        means = orbit_means(
            *fitted_to(self.space, numeric_array("configurations", configurations)), self.orbits
        )
        return np.asarray(means @ [coefficient.value for coefficient in self.coefficients])

    def __str__(self) -> str:
        text, kind = sum_of_orbits(self.space, self.orbits, self.coefficients, "⟨{}⟩"), self.space.spins
        if isinstance(kind, RealValues):
            return f"{text}, with s = (value − {kind.centre:.6g})/{kind.scale:.6g}".replace("− -", "+ ")
        if isinstance(kind, Numbers) and len(kind.states) == 2 and kind != SIGNS:
            return f"{text}, with s = −1 for {kind.states[0]:g} and +1 for {kind.states[1]:g}"
        return text

    def __repr__(self) -> str:
        return f"<Formula: {self}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        terms = [{"offsets": offsets, **coefficient.to_dict()} for offsets, coefficient in self.terms.items()]
        return {"text": str(self), "names": self.names, "terms": terms}

    def plot(self) -> "Figure":
        """Each set of terms, drawn on the lattice."""
        from ..plots import formula_figure

        return formula_figure(self)


def sum_of_orbits(
    space: Space, orbits: list[list[Product]], coefficients: list[Estimate[float]], brackets: str
) -> str:
    parts = []
    for orbit, coefficient in zip(orbits, coefficients, strict=True):
        products = brackets.format(" + ".join(written(space, product) for product in orbit))
        parts.append(
            f"− ({-coefficient}) {products}" if coefficient.value < 0 else f"+ ({coefficient}) {products}"
        )
    return " ".join(parts).removeprefix("+ ")


def find_formula(
    data: Snapshots,
    *,
    window: int | None = None,
    max_sites: int = 4,
    max_terms: int = MOST_TERMS,
    seed: int | None = 0,
) -> Formula | None:
    """Find the local correlators that carry the change along a scan, or None if none is confirmed.

    Terms are selected on half of the chains, and confirmed on the other half.

    Parameters
    ----------
    data : Snapshots
    window : int, optional
        The side, in cells, of the box that a product must fit. By default 3 (5 on a chain), and less
        for products of three or more sites where the library would be too large.
    max_sites : int
        In one product.
    max_terms : int
        The most sets of terms, each set being those that the data's symmetries exchange.
    seed : int

    Examples
    --------
    >>> import phaserust as pr
    >>> data = pr.sample(pr.GaugeIsing(8), np.linspace(0.5, 3, 11), 300, seed=0).without_model()
    >>> find_formula(data).names
    ['plaquette']
    """
    if whole_number("max_terms", max_terms) * _SAMPLES_PER_TERM > len(data) and max_terms > MOST_TERMS:
        raise ValueError(
            f"max_terms = {max_terms} needs {max_terms * _SAMPLES_PER_TERM} samples, "
            f"but there are {len(data)}"
        )
    return search_formula(
        data, data.space, library(data.space, window, max_sites), max_terms, resolve_seed(seed)
    )[0]


@one_blas_thread
def search_formula(
    data: Snapshots, space: Space, orbits: list[list[Product]], most: int, seed: int
) -> tuple[Formula | None, Finding]:
    """The formula, and whether there is one."""
    rows, groups, confirms = select(
        data, min(_MOST_SPINS, _MOST_SAMPLES * space.n_sites), _FEWEST_SAMPLES, seed
    )
    points = _points(data, rows)
    if not orbits:
        return None, Finding(None, "a formula needs a regular lattice")
    if groups.max() + 1 < 2 * FEWEST_GROUPS or points.max() == 0:
        needed = f"{2 * FEWEST_GROUPS} independent chains or samples, and two values of {data.parameter}"
        return None, Finding(None, f"a formula needs at least {needed}")
    features = orbit_means(space, data.configurations, orbits, rows)
    spread = features.std(axis=0)
    varying = np.flatnonzero(spread > 1e-9 * np.abs(features).max(axis=0))
    if len(varying) == 0:
        return None, Finding(None, "the samples are frozen; a formula needs some that fluctuate")
    features = (features - features.mean(axis=0))[:, varying] / spread[varying]
    selecting, confirming, whole = (
        Sorter(features[own], points[own], groups[own], points.max() + 1)
        for own in (~confirms, confirms, slice(None))
    )
    columns, model = _select(selecting, most)
    while columns and min(confirmations := _needs(confirming, columns, model)) < -ndtri(_FALSE_CONFIRMATION):
        columns, model = selecting.without(columns, model, int(np.argmin(confirmations)))
        model = selecting.fit(columns, model)[0] if columns else model
    if not columns:
        missed = (
            f"no lattice average of {sum(map(len, orbits))} local "
            f"products was confirmed to change with {data.parameter}"
        )
        if space.lattice.periodic and not space.symmetry.translations:
            return None, Finding(
                None, f"{missed}, but the samples differ from place to place, which averages hide"
            )
        return None, Finding(False, missed)
    model = whole.fit(columns, model)[0]
    # What leads is the term that changes the score most along the scan.
    change = np.abs(model.weights) * np.array(
        [np.ptp(np.bincount(points, features[:, own]) / np.bincount(points)) for own in columns]
    )
    order, weights = np.argsort(-change), model.weights / spread[varying[columns]]
    errors = whole.errors(columns, model) / spread[varying[columns]]
    lead = weights[order[0]]
    formula = Formula(
        space,
        [orbits[varying[columns[index]]] for index in order],
        [Estimate(float(weights[index] / lead), float(errors[index] / abs(lead))) for index in order],
        [confirmations[index] for index in order],
    )
    return formula, Finding(
        True,
        f"confirmed by {min(confirmations):.0f} standard deviations or more on chains that did not select it",
    )


def _points(data: Snapshots, rows: Array) -> Array:
    """The place of each row along the scan, in bins that hold enough samples."""
    places = np.unique(data.parameters[data.parameter][rows], return_inverse=True)[1]
    counts, most = np.bincount(places), int(np.clip(len(rows) // _SAMPLES_PER_POINT, 2, _MOST_POINTS))
    if len(counts) <= most:
        return places
    return np.asarray(
        np.unique((np.cumsum(counts) - counts) * most // len(rows), return_inverse=True)[1][places]
    )


def _simplest_of_the_best(gains: Reals) -> int:
    """The library is in the order of simplicity."""
    return int(np.argmax(gains >= _NEARLY_AS_GOOD * gains.max()))


def _select(sorter: Sorter, most: int) -> tuple[list[int], Sorting]:
    """Adds the term that gains most, and drops those that later ones have made needless."""
    needed = -ndtri(_FALSE_SELECTION / (2 * sorter.features.shape[1]))
    columns = [_simplest_of_the_best(sorter.variance_ratios())]
    model, tried = sorter.fit(columns, sorter.first_guess(columns[0]))[0], set(columns)
    while len(columns) < most:
        scores = np.abs(sorter.scores(columns, model))
        scores[list(tried)] = 0
        if scores.max() < needed:
            break
        # Scores that differ by less than their noise, which is one, count as equal.
        columns.append(
            _simplest_of_the_best(
                np.where(scores >= needed, np.minimum(scores, max(scores.max() - 1, needed)) ** 2, 0)
            )
        )
        tried.add(columns[-1])
        model = sorter.fit(columns, model._replace(weights=np.r_[model.weights, 0]))[0]
        while (
            len(columns) > 1
            and (strengths := np.abs(model.weights) / sorter.errors(columns, model)).min() < needed
        ):
            columns, model = sorter.without(columns, model, int(strengths.argmin()))
            model = sorter.fit(columns, model)[0]
    return columns, model


def _needs(sorter: Sorter, columns: list[int], model: Sorting) -> list[float]:
    """For each term, by how many standard deviations these samples ask for it, with the sign that it has."""
    needs = []
    for index, column in enumerate(columns):
        others, reduced = sorter.without(columns, model, index)
        if not others:
            reduced = reduced._replace(offsets=np.zeros_like(model.offsets))
        # The slopes are held, so the samples must change as those that selected the term did.
        sign = np.sign(model.weights[index])
        need = sign * sorter.scores(others, sorter.fit(others, reduced, free=False)[0], free=False)[column]
        if others and 0 < need < -_STALE_SLOPES * ndtri(_FALSE_CONFIRMATION):
            need = min(need, sign * sorter.scores(others, sorter.fit(others, reduced)[0])[column])
        needs.append(float(need))
    return needs
