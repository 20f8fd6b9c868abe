"""Values with error bars."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from .._base.checks import Array, Reals

Value = TypeVar("Value", float, Reals)


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    """A number, or an array of them, with one standard error.

    Attributes
    ----------
    value, error : float or ndarray
    """

    value: Value
    error: Value

    def __float__(self) -> float:
        return float(np.asarray(self.value).item())

    def __str__(self) -> str:
        texts = map(with_error, np.ravel(self.value), np.ravel(self.error))
        return f"[{', '.join(texts)}]" if np.ndim(self.value) else next(texts)

    def to_dict(self) -> dict[str, object]:
        """``{"value": ..., "error": ...}`` for JSON, with None for what is not a number."""
        return {"value": jsonable(self.value), "error": jsonable(self.error)}


def jsonable(values: float | Array) -> object:
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.asarray(None)).tolist()


def with_error(value: float, error: float) -> str:
    """Rounds both to the second digit of the error."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.6g}"
    decimals = min(9, 1 - math.floor(math.log10(error)))
    return " ± ".join(f"{round(number, decimals):,.{max(0, decimals)}f}" for number in (value, error))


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
