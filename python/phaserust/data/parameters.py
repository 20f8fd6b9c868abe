"""The parameters that samples are labelled with."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, finite_array, numeric_array

#: A parameter needs so many values for a peak to lie between them.
FEWEST_VALUES = 4
#: Values closer than this, relative to their size, differ only by single-precision rounding.
FLOAT_NOISE = 3e-7
#: Unless they are this share of the range apart, as in a narrow scan far from zero.
_RESOLVED = 1e-4
#: What is left of zero in a sum of steps, as a share of the range.
_ZERO = 1e-14


def distinct_values(labels: Reals, far_from_zero: bool = False) -> tuple[Reals, Array]:
    """The distinct values, each under its shortest spelling, and the index of each sample's."""
    values, index = np.unique(labels, return_inverse=True)
    span = values[-1] - values[0]
    noise = FLOAT_NOISE * np.abs(values[1:])
    if far_from_zero:
        noise = np.minimum(noise, max(_RESOLVED * span, 4 * np.spacing(np.abs(values).max())))
        noise = np.maximum(noise, _ZERO * span)
    starts = np.r_[True, np.diff(values) > noise]
    if not starts.all():
        spellings = np.split(values, np.flatnonzero(starts)[1:])
        shortest = [min(group.tolist(), key=lambda value: len(str(value))) for group in spellings]
        values = np.array(shortest)
    return values, (np.cumsum(starts) - 1)[index]


def as_typed(given: Array) -> Reals:
    """Through its shortest spelling, a single-precision 0.1 becomes 0.1 and not 0.10000000149."""
    if given.dtype.kind == "f" and given.dtype.itemsize < 8:
        distinct, index = np.unique(given, return_inverse=True)
        return np.asarray(distinct.astype(str).astype(np.float64)[index])
    return given.astype(np.float64)


def within(labels: Reals, low: float, high: float) -> Array:
    """Which values lie in a closed range, allowing for rounding."""
    gaps = np.diff(np.unique(labels))
    most = gaps[gaps > 0].min() / 2 if len(gaps) else np.inf
    slack = min(FLOAT_NOISE * max(abs(low), abs(high)) + _ZERO * np.ptp(labels), max(most, 0))
    return np.asarray((labels >= low - slack) & (labels <= high + slack))


def one_for_each(name: str, values: ArrayLike, count: int) -> Reals:
    """A finite value for each of so many samples, or one for all."""
    labels = finite_array(name, as_typed(numeric_array(name, values)))
    if labels.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must have one entry for each of the {count} configurations, not shape {labels.shape}"
        )
    return np.full(count, labels)


def checked_parameters(parameters: object, count: int) -> dict[str, Reals]:
    if not isinstance(parameters, Mapping):
        raise TypeError(
            'parameters must be a dict from names to values, such as {"g": g}, '
            f"not {type(parameters).__name__}"
        )
    if not 1 <= len(parameters) <= 2:
        raise ValueError(f"parameters must be one or two, not {len(parameters)}")
    if not all(isinstance(name, str) and name for name in parameters):
        raise TypeError(f"parameters must be named by strings, not {list(parameters)}")
    return {name: one_for_each(f"parameters[{name!r}]", values, count) for name, values in parameters.items()}


def checked_chains(chain: ArrayLike | None, count: int) -> Array | None:
    """Whole numbers that are equal where the labels are."""
    if chain is None:
        return None
    labels = np.array(chain)
    if labels.shape != (count,):
        raise ValueError(
            f"chain must have one entry for each of the {count} configurations, not shape {labels.shape}"
        )
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            raise ValueError("chain must hold finite labels")
        if (labels == labels.round()).all() and np.abs(labels).max() < 2**53:
            return labels
    return labels if labels.dtype.kind in "iu" else np.unique(labels, return_inverse=True)[1]
