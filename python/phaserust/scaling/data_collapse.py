"""Collapses curves of several sizes onto one, y = f((x − x_c) L^(1/ν))."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from .._base.checks import Array, Reals, finite_array
from ..stats.estimates import Estimate, jsonable
from .fitting import Fit, Goodness, fit_with_corrections, reciprocal
from .transition import NotLocatedError, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Standard errors by which two curves must differ on each side of a crossing.
_APART = 2.0
#: The range of 1/ν that is searched.
_EXPONENTS = np.linspace(0.2, 4, 20)
#: The window round the crossing shrinks by this factor until the form fits with this p-value.
_NARROWER, _LEAST_P_VALUE = 0.8, 0.02
_FEWEST_POINTS, _FEWEST_PER_SIZE = 7, 2
_HIGHEST_DEGREE = 7


@dataclass(frozen=True, repr=False)
class Collapse:
    """What `collapse` found.

    Attributes
    ----------
    critical, nu : Estimate
        Their errors include the doubt about corrections to scaling.
    goodness : Goodness
    sizes, x, y : ndarray, ndarray and Estimate
        The table.
    used : ndarray of bool
        The points that lie close enough to the transition to be fitted.
    """

    critical: Estimate[float]
    nu: Estimate[float]
    goodness: Goodness
    sizes: Reals
    x: Reals
    y: Estimate[Reals]
    used: Array
    #: Its first values are x_c and 1/ν, and its points are those that were used.
    fit: Fit = field(compare=False)

    @property
    def scaled(self) -> Reals:
        """(x − x_c) L^(1/ν) of each point."""
        return np.asarray((self.x - self.critical.value) * self.sizes ** (1 / self.nu.value))

    def __str__(self) -> str:
        return (
            f"critical value {self.critical}, ν = {self.nu}, "
            f"from {self.used.sum()} of {len(self.used)} points; {self.goodness}"
        )

    def __repr__(self) -> str:
        return f"<Collapse: {self}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "critical": self.critical.to_dict(),
            "nu": self.nu.to_dict(),
            "sizes": np.unique(self.sizes).tolist(),
            "points_used": int(self.used.sum()),
            "goodness": {**self.goodness._asdict(), "p_value": jsonable(self.goodness.p_value)},
        }

    def plot(self) -> "Figure":
        """The curves of each size, and their collapse."""
        from ..plots.scaling import collapse_figure

        return collapse_figure(self)


class Table(NamedTuple):
    sizes: Reals
    x: Reals
    y: Estimate[Reals]

    def rows(self, chosen: Array) -> "Table":
        return Table(self.sizes[chosen], self.x[chosen], self.y[chosen])

    def curve(self, size: float) -> "Table":
        own = np.flatnonzero(self.sizes == size)
        return self.rows(own[np.argsort(self.x[own], kind="stable")])

    def scaled(self, critical: float, exponent: float) -> Reals:
        """The distance from the transition that would do the same to the largest size."""
        return np.asarray((self.x - critical) * (self.sizes / self.sizes.max()) ** exponent)


def collapse(sizes: ArrayLike, x: ArrayLike, y: ArrayLike, error: ArrayLike) -> Collapse:
    """Fit the critical point and ν to a table of a quantity whose curves cross, such as a Binder cumulant.

    The scaling function is a polynomial over the widest window round the crossing that it fits.

    Parameters
    ----------
    sizes, x, y, error : arrays with one entry for each point
        The size, the parameter, the quantity and its standard error. The points must be independent.

    Examples
    --------
    >>> sizes, x = np.repeat([8, 16, 32], 21), np.tile(np.linspace(0.4, 0.6, 21), 3)
    >>> fit = collapse(sizes, x, np.tanh((x - 0.51) * sizes**0.75), np.full(63, 0.01))
    >>> round(fit.critical.value, 2), round(fit.nu.value, 1)
    (0.51, 1.3)
    """
    given = {"sizes": sizes, "x": x, "y": y, "error": error}
    columns = [np.ravel(finite_array(name, column)) for name, column in given.items()]
    if len({len(column) for column in columns}) > 1:
        lengths = listed(map(len, columns))
        raise ValueError(f"sizes, x, y and error must have one entry for each point, not {lengths}")
    if (columns[0] <= 0).any():
        raise ValueError("sizes must be positive")
    if (columns[3] <= 0).any():
        raise ValueError(
            f"error must be positive, but is {columns[3].min():g} at size "
            f"{columns[0][columns[3].argmin()]:g}; "
            "give every point its standard error, or leave out those that have none"
        )
    return collapse_table(Table(columns[0], columns[1], Estimate(columns[2], columns[3])), "x")


def collapse_table(table: Table, name: str) -> Collapse:
    """`name` is that of the parameter."""
    require_overlap({size: table.curve(size).x for size in np.unique(table.sizes)}, name)
    critical, reach = _rough_crossing(table, name)
    exponent, found = 1.0, None
    while True:
        # The window depends on the estimates, so it is set again once they are known.
        for _ in range(1 if found else 2):
            used = np.abs(table.scaled(critical, exponent)) <= reach
            if not _is_enough(table, used):
                break
            critical, exponent = _best_collapse(table.rows(used), critical)
        if _is_enough(table, used):
            fit = _with_corrections(table.rows(used), critical, exponent)
            found = Collapse(fit.estimate(0), reciprocal(fit.estimate(1)), fit.goodness, *table, used, fit)
            if fit.goodness.p_value > _LEAST_P_VALUE:
                break
            reach *= _NARROWER
        elif found is not None:
            break
        elif used.all():
            raise NotLocatedError(
                f"a collapse needs {_FEWEST_POINTS} points, and {_FEWEST_PER_SIZE} of each size; "
                f"add values of {name} near {critical:.4g}"
            )
        else:
            reach /= _NARROWER
    if found.fit.values[1] < 2 * found.fit.errors[1] or not table.x.min() < critical < table.x.max():
        raise NotLocatedError(
            f"the curves meet near {name} = {critical:.4g}, but do not clearly grow steeper with size there; "
            f"add values of {name} near it, more samples, or sizes that differ more"
        )
    return found


def require_overlap(values: dict[Any, Reals], name: str) -> None:
    """From the values of the parameter at each size."""
    if len(values) < 2:
        raise ValueError(
            "scaling needs at least two different sizes, and three to measure corrections; "
            f"add a size such as {2 * max(values, default=16):g}"
        )
    late, early = (
        max(values, key=lambda size: values[size].min()),
        min(values, key=lambda size: values[size].max()),
    )
    if values[late].min() >= values[early].max():
        raise ValueError(
            f"the ranges of {name} do not overlap: size {early:g} ends at {values[early].max():g}, and size "
            f"{late:g} starts at {values[late].min():g}; sample every size on both sides of the transition"
        )


def _rough_crossing(table: Table, name: str) -> tuple[float, float]:
    """Where the smallest and the largest size cross, and how far from there the largest levels off."""
    small, large = table.curve(table.sizes.min()), table.curve(table.sizes.max())
    shared = large.rows((large.x >= small.x[0]) & (large.x <= small.x[-1]))
    gap = shared.y - Estimate(*(np.interp(shared.x, small.x, own) for own in (small.y.value, small.y.error)))
    # The larger size is the steeper one, so it lies lower on the side where both are low.
    direction = np.sign(large.y.value[-1] - large.y.value[0])
    rising = direction * gap.value
    sure = np.abs(rising) > _APART * gap.error
    split = int(np.cumsum(np.r_[0, rising * sure]).argmin())
    below, above = (
        np.flatnonzero(sure[:split] & (rising[:split] < 0)),
        split + np.flatnonzero((sure & (rising > 0))[split:]),
    )
    if not (len(below) and len(above)):
        more = (
            "higher values"
            if len(below)
            else "lower values"
            if len(above)
            else "more samples, or a wider range"
        )
        raise NotLocatedError(
            f"the curves of the sizes {small.sizes[0]:g} and {large.sizes[0]:g} do not cross between "
            f"{name} = {max(small.x[0], large.x[0]):g} and {min(small.x[-1], large.x[-1]):g}; "
            f"add {more} of {name}"
        )
    ends = [below[-1], above[0]]
    critical = float(np.interp(0, rising[ends], shared.x[ends]))
    # The largest size makes most of its change between these quantiles of it.
    change = np.maximum.accumulate(direction * large.y.value)
    first, last = np.interp(change[0] + np.ptp(change) * np.array([0.15, 0.85]), change, large.x)
    return critical, float(last - first)


def _is_enough(table: Table, used: Array) -> bool:
    counts = np.bincount(np.unique(table.sizes, return_inverse=True)[1], used)
    return bool(counts.sum() >= _FEWEST_POINTS and counts.min() >= _FEWEST_PER_SIZE)


def _degree(table: Table) -> int:
    return int(np.clip(len(table.x) // 3, 2, _HIGHEST_DEGREE))


def _polynomial(table: Table, critical: float, exponent: float) -> tuple[Reals, Reals, Reals]:
    """The basis at each point, the best coefficients, and the slope of that curve in the scaled distance."""
    scaled = table.scaled(critical, exponent)
    span = np.abs(scaled).max()
    basis, weights = chebyshev.chebvander(scaled / span, _degree(table)), 1 / table.y.error
    coefficients = np.linalg.lstsq(basis * weights[:, None], table.y.value * weights)[0].astype(np.float64)
    return basis, coefficients, chebyshev.chebval(scaled / span, chebyshev.chebder(coefficients)) / span


def _best_collapse(table: Table, guess: float) -> tuple[float, float]:
    """x_c and 1/ν, without corrections."""
    unit = float(np.ptp(table.x))

    def residuals(values: ArrayLike) -> Reals:
        shift, exponent = np.asarray(values)
        basis, coefficients, _ = _polynomial(table, guess + shift * unit, exponent)
        return np.asarray((basis @ coefficients - table.y.value) / table.y.error)

    start = min(_EXPONENTS[1:-1], key=lambda exponent: (residuals([0, exponent]) ** 2).sum())
    shift, exponent = least_squares(
        residuals, [0, start], bounds=([-1, _EXPONENTS[0]], [1, _EXPONENTS[-1]])
    ).x
    return guess + float(shift) * unit, float(exponent)


def _with_corrections(table: Table, critical: float, exponent: float) -> Fit:
    """The collapse, linear in small changes of x_c and 1/ν. Corrections shift, stretch and bend it."""
    basis, _, slopes = _polynomial(table, critical, exponent)
    scaled, relative = table.scaled(critical, exponent), table.sizes / table.sizes.max()
    design = np.column_stack([-slopes * relative**exponent, slopes * scaled * np.log(relative), basis])
    # The distance over which the curve changes by a quarter of its range: one in the log-odds of a sigmoid.
    width = np.ptp(table.y.value) / 4 / np.abs(slopes).max()
    units = slopes[:, None] * np.column_stack([np.full(len(scaled), width), scaled, scaled**2 / (4 * width)])
    fit = fit_with_corrections(design, table.y, table.sizes, units)
    return fit._replace(values=fit.values[:2] + np.array([critical, exponent]))


def exponent_at(found: Collapse, critical: float, points: Estimate[Reals]) -> Estimate[float]:
    """The power of L with which another, positive quantity scales, from its values at the used points."""
    logarithms = Estimate(np.log(points.value), points.error / points.value)
    table = Table(found.sizes[found.used], found.x[found.used], logarithms)
    scaled = table.scaled(critical, 1 / found.nu.value)
    basis = chebyshev.chebvander(scaled / np.abs(scaled).max(), _degree(table))
    design = np.column_stack([np.log(table.sizes), basis])
    return fit_with_corrections(design, logarithms, table.sizes, basis[:, :3]).estimate(0)
