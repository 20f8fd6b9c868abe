"""What a file holds, before anything is made of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.checks import Array

#: The names of the groups that lead to an array, and then its own.
Key = tuple[str, ...]


@dataclass
class Source:
    """The arrays of one file. An attribute is an array one level below its owner."""

    path: str
    arrays: dict[Key, Array] = field(default_factory=dict)
    #: Why an array cannot be read. That matters only if the array does.
    faults: dict[Key, str] = field(default_factory=dict)
    #: Whether the program that wrote it puts the samples last, as MATLAB does.
    column_major: bool = False
    #: Of a text table: the names of its columns, and for each array the columns that it holds only roughly.
    header: list[str] = field(default_factory=list)
    columns: dict[Key, dict[int, Array]] = field(default_factory=dict)
    #: The columns of a text table that held words, which are now numbered.
    words: tuple[int, ...] = ()
    saved_by_phaserust: bool = False

    @property
    def is_text(self) -> bool:
        return bool(self.columns)

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    def column(self, key: Key, index: int) -> Array:
        """Of a table, with its exact values."""
        return self.columns.get(key, {}).get(index, self.arrays[key][:, index])

    def add(self, key: Key, value: Any) -> None:
        """Takes nested dicts, lists, records and cell arrays apart."""
        if isinstance(value, dict):
            for name, inner in value.items():
                self.add((*key, str(name)), inner)
        elif isinstance(value, list):
            try:
                self.add(key, np.array(value))
            except ValueError:
                self._add_cells(key, value, (len(value),))
        elif isinstance(value, np.ndarray | np.void) and value.dtype.names:
            self.add(key, {name: value[name] for name in value.dtype.names})
        elif isinstance(value, np.ndarray) and value.dtype == object:
            self._add_cells(key, list(value.flat), value.squeeze().shape)
        elif (array := np.asarray(value)).size and array.dtype.kind in "biufcSU":
            self.arrays[key or ("data",)] = array.squeeze()

    def _add_cells(self, key: Key, cells: list[Any], shape: tuple[int, ...]) -> None:
        numeric = all(isinstance(cell, np.ndarray) and cell.dtype.kind in "biufc" for cell in cells)
        if len(cells) == 1:
            self.add(key, cells[0])
        elif numeric and len({cell.shape for cell in cells}) == 1:
            self.add(key, np.stack(cells).reshape(shape + cells[0].shape))
        elif numeric and len(shape) > 1:
            self.faults[key] = f"its {shape} cells differ in shape; save them as one row of cells"
        else:
            for index, cell in enumerate(cells):
                self.add((*key[:-1], f"{key[-1] if key else 'data'}[{index}]"), cell)


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


@contextmanager
def about(place: object) -> Iterator[None]:
    """Puts the file's name before the message of an error in its contents."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        if str(error).startswith(str(place)):
            raise
        raise (MemoryError if isinstance(error, MemoryError) else ValueError)(f"{place}: {error}") from error


def listed(names: Iterable[object], most: int = 12) -> str:
    words = list(map(repr, names))
    return ", ".join(words[:most]) + (", …" if len(words) > most else "") or "nothing else"
