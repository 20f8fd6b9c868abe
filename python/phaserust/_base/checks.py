"""Checks of arguments. Each error names the argument and what is allowed."""

import functools
import math
import numbers
import secrets
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core

type Array = NDArray[Any]
type Reals = NDArray[np.float64]

_cpu_count = functools.cache(_core.cpu_count)
#: Set by `threads.limit_threads`.
thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def whole_number(name: str, value: object, least: int = 1, most: int = 2**53) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        if not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, not {value!r}")
        value = int(value)  # type: ignore[call-overload]
    assert isinstance(value, int)
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return value


def real_number(name: str, value: object, *, positive: bool = False) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value) or (positive and value <= 0):
        raise ValueError(f"{name} must be {'positive and ' if positive else ''}finite, not {value}")
    return float(value)


def numeric_array(name: str, values: ArrayLike) -> Array:
    """The values as an array of their own real dtype."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a regular array of numbers; its rows differ in length") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def finite_array(name: str, values: ArrayLike) -> Reals:
    """A C-ordered copy in double precision."""
    array = np.array(numeric_array(name, values), dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def temperature_array(name: str, values: ArrayLike, *, allow_zero: bool = False) -> Reals:
    array = np.atleast_1d(finite_array(name, values))
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must be a number or a flat, non-empty list, not of shape {array.shape}")
    if array.min() < 0 or (array.min() == 0 and not allow_zero):
        raise ValueError(f"{name} must be {'zero or ' if allow_zero else ''}positive, not {array.min():g}")
    return array


def choice(name: str, value: object, allowed: Collection[object]) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def resolve_seed(seed: object) -> int:
    """The seed itself, or a fresh one that can be reported and used again."""
    if seed is None:
        return secrets.randbits(53)
    return whole_number("seed", seed, least=0, most=2**64 - 1)


def child_seed(seed: int, *path: int) -> int:
    """An unrelated seed for each part of a task, small enough for scikit-learn."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0])


def thread_count(n_jobs: object) -> int:
    """As in joblib: -1 is every processor, -2 all but one, and None one. `limit_threads` caps it."""
    count = 1 if n_jobs is None else whole_number("n_jobs", n_jobs, least=-1024, most=1024)
    if count == 0:
        raise ValueError("n_jobs must be a number of threads, or -1 for all, not 0")
    if count < 0:
        count = max(1, _cpu_count() + 1 + count)
    return min(count, thread_limit.get() or count)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuses at once what would otherwise swap, or abort the interpreter."""
    if size > 2**26:
        from .memory import available_memory

        available, where = available_memory()
        if size > available:
            raise MemoryError(
                f"{what} needs {size / 1e9:,.2f} GB of memory, but {available / 1e9:,.2f} GB is available "
                f"{where}; {remedy}"
            )


def row_batches(rows: int, row_size: int, size: int = 2**20) -> Iterator[slice]:
    """Slices of about `size` numbers, which bound temporaries and let Ctrl-C through."""
    step = max(1, size // max(1, row_size))
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def as_bytes(array: Array) -> NDArray[np.uint8]:
    """A flat view of a C-ordered array, as the core takes configurations."""
    return array.reshape(-1).view(np.uint8)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
