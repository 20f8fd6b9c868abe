"""Values with error bars."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from .._base.checks import Array, Reals

#: A format is a layout (fill, alignment and width) for the whole, and the rest for each number.
_FORMAT = re.compile(r"(?P<align>.?[<>^])?(?P<sign>[-+ ]?)(?P<width>[1-9]\d*)?(?P<number>.*)")
#: Numbers with a power of ten in this range are written without it.
_PLAIN_POWERS = range(-4, 9)
_MOST_DECIMALS = 9


@dataclass(frozen=True)
class Estimate[Value: (float, Reals)]:
    """A number, or an array of them, with one standard error.

    An array can be indexed. Sums and differences take the errors to be independent. A format such as
    ``.3f`` applies to both the value and the error.

    Attributes
    ----------
    value, error : float or ndarray

    Examples
    --------
    >>> f"{Estimate(5.0, 0.3) - Estimate(1.0, 0.4):.1f}"
    '4.0 ± 0.5'
    """

    value: Value
    error: Value

    # NumPy then leaves `array + estimate` to this class.
    __array_ufunc__ = None

    def __float__(self) -> float:
        return float(np.asarray(self.value).item())

    def __bool__(self) -> bool:
        """Always true, so that ``if estimate`` tells it from None."""
        return True

    def __len__(self) -> int:
        if np.ndim(self.value) == 0:
            raise TypeError("an Estimate of one number has no length")
        return len(np.asarray(self.value))

    def __getitem__(self, index: Any) -> Estimate[Any]:
        if np.ndim(self.value) == 0:
            raise TypeError("an Estimate of one number cannot be indexed")
        return _estimate(*(part[index] for part in np.broadcast_arrays(self.value, self.error)))

    def __neg__(self) -> Estimate[Value]:
        return Estimate(-self.value, self.error)

    def __add__(self, other: Estimate[Any] | float | Array) -> Estimate[Any]:
        value, error = (other.value, other.error) if isinstance(other, Estimate) else (other, 0.0)
        total = np.add(self.value, value)
        return _estimate(total, np.hypot(self.error, np.broadcast_to(error, total.shape)))

    __radd__ = __add__

    def __sub__(self, other: Estimate[Any] | float | Array) -> Estimate[Any]:
        return self + (-other if isinstance(other, Estimate) else np.negative(other, dtype=np.float64))

    def __rsub__(self, other: float | Array) -> Estimate[Any]:
        return -self + other

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        parts = _FORMAT.match(spec)
        assert parts is not None
        align, sign, width, number = parts.groups("")
        texts = [
            f"{value:{sign}{number}} ± {error:{number}}" if sign or number else with_error(value, error)
            for value, error in np.broadcast(self.value, self.error)
        ]
        return format(f"[{', '.join(texts)}]" if np.ndim(self.value) else texts[0], align + width)

    def to_dict(self) -> dict[str, object]:
        """``{"value": ..., "error": ...}`` for JSON, with None for what is not a number."""
        return {"value": jsonable(self.value), "error": jsonable(self.error)}


def _estimate(value: Any, error: Any) -> Estimate[Any]:
    return Estimate(value, error) if np.ndim(value) else Estimate(float(value), float(error))


def jsonable(values: float | Array) -> object:
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.asarray(None)).tolist()


def with_error(value: float, error: float) -> str:
    """Rounds both to the second digit of the error. Tiny and huge numbers share a power of ten."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.6g}"
    power = math.floor(math.log10(max(abs(value), error)))
    power, suffix = (0, "") if power in _PLAIN_POWERS else (power, f"e{power:+03}")
    decimals = power + 1 - math.floor(math.log10(error))
    scaled = [float(Decimal(float(number)).scaleb(-power)) for number in (value, error)]
    if decimals > _MOST_DECIMALS:
        return f"{value:.{_MOST_DECIMALS + 1}g} ± {error:.1e}"
    return " ± ".join(f"{round(number, decimals):,.{max(0, decimals)}f}{suffix}" for number in scaled)


@np.errstate(invalid="ignore")
def jackknife(sums: Reals, counts: Array, estimator: Callable[[Reals], Reals]) -> Estimate[Reals]:
    """A function of means, with its error from leaving out one independent group at a time.

    `sums` has a row for each group of `counts` samples, and `estimator` maps rows of means to rows
    of results. Unequal groups are weighted as by Busing, Meijer and van der Leeden (1999).
    """
    total, count = sums.sum(axis=0), counts.sum()
    value = estimator((total / count)[None])[0]
    if len(counts) < 2:
        return Estimate(value, np.full_like(value, np.nan))
    without = estimator((total - sums) / (count - counts)[:, None])
    weights = (count / counts - 1).reshape(-1, *[1] * value.ndim)
    shifts = weights * (value - without)
    mean_shift = (shifts / (weights + 1)).sum(axis=0)
    return Estimate(value, np.sqrt(((shifts - mean_shift) ** 2 / weights).mean(axis=0)))


def group_sums(values: Array, groups: Array) -> tuple[Reals, Array]:
    """The sum of the rows of `values` in each group, and the size of the group."""
    order = np.argsort(groups, kind="stable")
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    return np.add.reduceat(values[order], starts, axis=0, dtype=np.float64), counts
