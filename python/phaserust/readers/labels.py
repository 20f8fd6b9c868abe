"""Finds the parameters and the chain of each sample."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .._base.checks import Array, numeric_array
from .files import find_files, stem
from .formats import open_file
from .names import (
    BETA_NAMES,
    CHAIN_NAMES,
    LABEL_NAMES,
    TEMPERATURE_NAMES,
    chain_in,
    number_in,
    plain,
    temperature_in,
    word,
)
from .parts import Label, Part
from .sources import Source, about, listed

#: The name of the labels of chains, which no parameter can have.
CHAIN = ""
#: Temperatures are often written with three digits.
_ROUNDING = 0.005
#: In a shuffled table with 30 samples at each temperature, chance keeps their counts within this ratio.
_UNEVEN = 3
_DECIMAL = re.compile(r"\d+\.\d+")


def is_file(given: object) -> bool:
    return isinstance(given, Path) or (isinstance(given, str) and os.path.isfile(given))  # noqa: PTH113


class Quantity:
    """A parameter or the chain, with what the user said of it: a name, a file, values or nothing."""

    def __init__(self, name: str, given: Any = None) -> None:
        self.name, self.given = name, given
        self.option = {"T": "temperature", CHAIN: "chain"}.get(name, "parameter")
        self.plural = f"values of {name}" if self.option == "parameter" else f"{self.option}s"
        #: The one name to look for. Temperatures and chains have their usual ones instead.
        self.wanted = name if self.option == "parameter" else None
        self.names = {"T": TEMPERATURE_NAMES | BETA_NAMES, CHAIN: CHAIN_NAMES}.get(name, frozenset())
        if isinstance(given, str) and not is_file(given):
            self.wanted = given
        if self.wanted is not None:
            self.names |= {plain(self.wanted), plain(self.wanted) + "s"}
        self.label: Label | None = None
        if is_file(given):
            self.label = self._in_file(open_file(find_files(given)[0])[0])
        elif given is not None and not isinstance(given, str):
            values = np.asarray(given) if name == CHAIN else numeric_array(self.option, given)
            self.label = Label(values.squeeze(), f"the option {self.option}")

    def attach(self, parts: list[Part], spare: list[Source]) -> ValueError | None:
        """Labels all parts, or returns why it cannot. That error may wait for a more telling one."""
        by_folder = {} if self.label else self._in_files(spare, parts[0])
        shared = next(iter(by_folder.values())) if len(by_folder) == 1 else None
        found = []
        for part in parts:
            try:
                label = self.label or self._stored(part.stored)
                label = label or by_folder.get(part.source.folder, shared) or self._implied(part)
            except ValueError as error:
                raise ValueError(f"{part.place}: {error}; settle it with the option {self.option}") from error
            if label is None:
                return None if self.name == CHAIN and self.given is None else self._missing(part)
            found.append(label)
        for part, label in zip(parts, found, strict=True):
            part.labels[self.name] = label
        return None

    def _missing(self, part: Part) -> ValueError:
        called = f" called {self.wanted!r}" if self.wanted not in (None, self.name) else ""
        other = "; for another parameter than T, give the option parameter" if self.name == "T" else ""
        return ValueError(
            f"{part.place}: no {self.plural}{called} were found in it or in its name; it has "
            f"{listed(part.stored)}. Give the option {self.option} the name of an array "
            f"or column, a second file, or values{other}"
        )

    def _is_inverse(self, name: str) -> bool:
        return self.name == "T" and plain(name) in BETA_NAMES

    def _is_called(self, name: str) -> bool:
        if self.wanted is None:
            # A small t may as well be a time, so it counts only as a column with no name does.
            return plain(name) in self.names and name != "t"
        if len(self.wanted) == 1 or "/" in self.wanted:
            return name in (self.wanted, f"{self.wanted}s")
        return plain(name) == plain(self.wanted)

    def _stored(self, stored: dict[str, Array]) -> Label | None:
        found = [self.wanted] if self.wanted in stored else filter(self._is_called, stored)
        labels = [Label(stored[name], f"the stored {name!r}", self._is_inverse(name)) for name in found]
        alike = [label for label in labels if label.values.shape == labels[0].values.shape]
        for other in alike[1:]:
            if self.name != CHAIN and not np.allclose(other.numbers, alike[0].numbers, _ROUNDING):
                raise ValueError(f"{alike[0].origin} and {other.origin} disagree")
        # A temperature is more exact than the inverse of its inverse.
        return min(alike, key=lambda label: label.is_inverse, default=None)

    def _in_files(self, spare: list[Source], first: Part) -> dict[str, Label]:
        """From files such as T.npy, by their folders."""
        files = [source for source in spare if stem(source.path) in self.names]
        lists = [source for source in spare if stem(source.path) not in LABEL_NAMES and _is_list(source)]
        if not files and len(lists) == 1 and self.name == "T" and not self._in_names(first):
            files = lists
        by_folder = {source.folder: source for source in files}
        if len(by_folder) < len(files):
            paths = listed(source.path for source in files)
            raise ValueError(f"{paths} all hold {self.plural}; choose with the option {self.option}")
        return {folder: self._in_file(source) for folder, source in by_folder.items()}

    def _in_file(self, source: Source) -> Label:
        arrays = {key[-1]: array.squeeze() for key, array in source.arrays.items()}
        key, table = next(iter(source.arrays.items()), ((), np.empty(0)))
        if source.is_text and min(table.shape) > 1:
            columns = [source.column(key, index) for index in range(table.shape[1])]
            # A first column with no name numbers the rows.
            header = source.header or [f"column {index + 1}" for index in range(len(columns))]
            arrays = dict(zip(header[::-1], columns[::-1], strict=False))
        with about(source.path):
            label = self._stored(arrays)
            if label is not None:
                return label._replace(origin=f"the file {source.path}")
            if len(arrays) != 1:
                raise ValueError(f"it must hold one array or column of {self.plural}, not {listed(arrays)}")
        is_inverse = any(map(self._is_inverse, (stem(source.path), *source.header[:1])))
        return Label(arrays.popitem()[1], f"the file {source.path}", is_inverse)

    def _in_names(self, part: Part) -> Label | None:
        """From the names of the array, its groups, its file and two folders above. The nearest wins."""
        folder, _, file = part.source.path.rpartition("/")
        if self.name == CHAIN and self.wanted is None:
            number = chain_in(" ".join((*part.key, file)))
            return None if number is None else Label(np.array(number), "the names")
        for text in (*part.key[::-1], file, *_nearest_folders(os.getcwd(), folder)):  # noqa: PTH109
            if self.wanted is not None:
                value = number_in(text, word(self.wanted), signed=self.name != "T")
                is_inverse = self._is_inverse(self.wanted)
            else:
                value, is_inverse = temperature_in(text)
            if value is not None:
                return Label(np.array(value), "the names", is_inverse)
        return None

    def _implied(self, part: Part) -> Label | None:
        """From a name or, for the temperature, from numbers that have none."""
        named = self._in_names(part)
        if self.name != "T" or self.wanted is not None:
            return named
        spare = {name: part.stored[name] for name in (*part.unnamed, "t") if name in part.stored}
        spare |= {name: np.array(float(name)) for name in part.key if _DECIMAL.fullmatch(name)}
        likely = [name for name in spare if _may_be_temperatures(spare[name])]
        # Whole numbers beside others are rather the numbers of chains.
        fractional = [name for name in likely if (spare[name] % 1).any()]
        if named is not None:
            if varying := [name for name in fractional if np.ptp(spare[name])]:
                raise ValueError(f"its name gives a temperature, but so may {listed(varying)}")
            return named
        likely = fractional or likely
        if len(likely) > 1:
            raise ValueError(f"it is unclear which of {listed(likely)} is the temperature")
        if not likely:
            return None
        return Label(spare[likely[0]], "bare numbers" if likely[0] in part.key else f"the spare {likely[0]}")


@lru_cache
def _nearest_folders(working_folder: str, folder: str) -> tuple[str, ...]:
    return Path(os.path.normpath(Path(working_folder, folder))).parts[:-3:-1]


def _is_list(source: Source) -> bool:
    arrays = [array.squeeze() for array in source.arrays.values()]
    return len(arrays) == 1 and arrays[0].ndim == 1 and arrays[0].dtype.kind in "iuf"


def _may_be_temperatures(values: Array) -> bool:
    """Positive, and each value in one run or as frequent as the others, unlike times and observables."""
    if values.dtype.kind not in "iuf" or values.min() <= 0:
        return False
    counts, runs = np.unique(values, return_counts=True)[1], 1 + np.count_nonzero(np.diff(values.ravel()))
    is_even = counts.min() > 1 and _UNEVEN * counts.min() >= counts.max()
    return bool(values.size == 1 or is_even or (runs == len(counts) and 2 * runs <= values.size))
