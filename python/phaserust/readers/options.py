"""The options `temperature` and `chain`: a name, a second file, values, or nothing."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .._base.checks import Array, numeric_array
from ..data.dataset import exact_temperatures
from . import labels
from .formats import find_files, open_sources
from .names import BETA_NAMES, LABEL_NAMES, TEMPERATURE_NAMES, first_named, plain
from .parts import Part
from .sources import Source, about


def is_file(given: object) -> bool:
    return isinstance(given, Path) or (isinstance(given, str) and Path(given).is_file())


def role_of(path: Path) -> str | None:
    """The kind of labels that a file is named after, as T.npy is."""
    name = plain(re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name))
    return name if name in LABEL_NAMES else None


class LabelOption:
    """One kind of label: under a name in each part, or as one list for all of them."""

    def __init__(self, what: str, given: Any, spare: list[Source], usual: tuple[str, ...]) -> None:
        self.what, self.name, self.values, self.place = what, None, None, None
        self.is_temperature = usual is TEMPERATURE_NAMES
        self.is_given = given is not None
        if given is None:
            roles = (*usual, *BETA_NAMES, None) if self.is_temperature else usual
            given = next(
                (source.path for role in roles for source in spare if role_of(source.path) == role), None
            )
        if is_file(given):
            self.place = given
            with about(given):
                self.values = self._from_file(Path(given), usual)
        elif isinstance(given, str):
            self.name = given
        elif given is not None:
            self.values = numeric_array("temperature", given) if self.is_temperature else np.asarray(given)

    def _from_file(self, path: Path, usual: tuple[str, ...]) -> Array:
        sources = open_sources(find_files(path)[0], single_column=True)
        arrays = {name: array for source in sources for name, array in source.arrays.items()}
        if sources and sources[0].columns:
            header, columns = sources[0].header, sources[0].columns
            if len(arrays["data"]) > 1:
                arrays = {
                    header[index] if header else str(index): values
                    for index, values in columns.items()
                    if not header or header[index]
                }
        name = first_named(arrays, usual) or (next(iter(arrays)) if len(arrays) == 1 else None)
        if name is None:
            raise ValueError(f"it must hold one array or column of {self.what}, or name it {usual[0]!r}")
        is_beta = self.is_temperature and (plain(name) in BETA_NAMES or role_of(path) in BETA_NAMES)
        return labels.inverse(arrays[name]) if is_beta else arrays[name]

    def of(self, part: Part, search: Any, alone: bool = False) -> Array | None:
        """The part's own labels. The list for all is its own only if it is `alone`."""
        if self.name is not None:
            values = part.label(self.name)
            return (
                labels.inverse(values) if self.is_temperature and plain(self.name) in BETA_NAMES else values
            )
        own = None if self.is_given else search(part)
        return self.values if own is None and alone else own

    def joined(self, parts: list[Part], search: Any) -> Array | None:
        found = []
        for part in parts:
            with about(part.source.place):
                if (values := self.of(part, search)) is not None:
                    found.append(self._checked(labels.spread_over(values, part.leading, self.what)))
                elif self.is_temperature and self.values is None:
                    raise labels.missing_temperatures(part)
        if len(found) == len(parts) or self.values is None:
            return np.concatenate(found) if len(found) == len(parts) else None
        counts = [len(part.spins) for part in parts]
        with about(self.place or parts[0].source.place):
            by_file = self.values.size == len(parts) > 1
            return self._checked(
                np.repeat(self.values, counts)
                if by_file
                else labels.spread_over(
                    self.values, parts[0].leading if len(parts) == 1 else (sum(counts),), self.what
                )
            )

    def _checked(self, values: Array) -> Array:
        if self.is_temperature:
            labels.check_temperatures(values)
            return exact_temperatures(values)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("its chains must have finite labels")
        return values
