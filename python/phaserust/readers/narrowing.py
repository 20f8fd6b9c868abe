"""Holds spins in bytes, since those saved as doubles take eight times the room."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.checks import Array, require_memory, row_batches

#: Numbers that are narrowed at a time. So many stay in the processor's cache.
BATCH = 2**17
#: A table with no more rows or columns than this holds no spins that are worth keeping apart from labels.
_NARROW = 16
#: Arrays with more numbers than this are mapped. Each map keeps its file open, so small ones are not.
_MAPPED = 2**22


def is_worth_mapping(dtype: np.dtype[Any], size: int) -> bool:
    """Spins are stored in fewer than eight bytes, so a map of the file spares a wide copy."""
    return dtype.kind in "if" and dtype.itemsize == 8 and size > _MAPPED


def narrowed(batches: Iterable[Array], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The batches as one array, of bytes if they fit."""
    size, filled = math.prod(shape), 0
    require_memory(size, f"its array of shape {shape}", "split the file")
    whole = np.empty(size, np.int8 if dtype.kind in "iuf" and dtype.itemsize > 1 else dtype)
    for batch in batches:
        values, place = batch.ravel(), slice(filled, filled + batch.size)
        with np.errstate(invalid="ignore"):
            whole[place] = values
        if whole.dtype != dtype and (whole[place] != values).any():
            require_memory(size * dtype.itemsize, f"its array of shape {shape}", "split the file")
            narrow, whole = whole[:filled], np.empty(size, dtype)
            whole[:filled], whole[place] = narrow, values
        filled = place.stop
    return whole.reshape(shape)


def compact(stored: Any) -> Array:
    """An array in memory or in HDF5, in bytes if it fits them."""
    if isinstance(stored, np.ndarray) and (stored.itemsize == 1 or fractions(stored)):
        return stored
    # Whole chunks, so that none is decompressed twice.
    step = (getattr(stored, "chunks", None) or [1])[0]
    blocks = row_batches(math.ceil(len(stored) / step), step * stored.size // len(stored), BATCH)
    batches = (stored[block.start * step : block.stop * step] for block in blocks)
    return narrowed(batches, stored.shape, stored.dtype)


def fractions(array: Array) -> float:
    """About which share of the values are no whole numbers."""
    if array.dtype.kind != "f":
        return 0
    some = array.flat[:: array.size // 2**12 | 1]
    return float(np.mean(np.floor(some) < some))


def narrowed_table(batches: Iterable[Array], shape: tuple[int, int]) -> tuple[Array, dict[int, Array]]:
    """In bytes if only a few columns need more, and then those columns in full."""
    if min(shape) <= _NARROW or math.prod(shape) <= BATCH:
        return narrowed(batches, shape, np.dtype(float)), {}
    table: Array = np.zeros(shape, np.int8)
    columns: dict[int, Array] = {}
    for place, batch in zip(row_batches(*shape, BATCH), batches, strict=True):
        with np.errstate(invalid="ignore"):
            table[place] = batch
        rough = np.flatnonzero((table[place] != batch).any(axis=0)).tolist()
        if 2 * len(rough) > shape[1]:
            table, rough = table.astype(float), []
            table[place] = batch
        columns |= {column: table[:, column].astype(float) for column in rough if column not in columns}
        for column, values in columns.items():
            values[place] = batch[:, column]
    return table, columns
