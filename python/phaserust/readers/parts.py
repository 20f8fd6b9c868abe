"""Tells the arrays of configurations in a file from the rest."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from .._base.checks import Array, Reals
from ..data.parameters import as_typed
from .files import natural_key, stem, suffix_of
from .names import SPIN_NAMES, family, plain
from .sources import Key, Source, about, listed

#: An array is a rival of the largest one from this share of its size on.
_RIVAL = 0.25

OBSERVABLES = (
    "it holds no configurations, but what looks like a table of observables; "
    "to find a transition from those, use phaserust.collapse"
)


class Label(NamedTuple):
    """Values as they were found. Parts that have the very same array share it out."""

    values: Array
    origin: str
    is_inverse: bool = False

    @property
    def numbers(self) -> Reals:
        try:
            values = as_typed(self.values.ravel()).reshape(self.values.shape)
        except ValueError as error:
            raise ValueError(f"{self.origin} holds no numbers, but {self.values.flat[0]!r}") from error
        if not self.is_inverse:
            return values
        with np.errstate(divide="ignore"):
            return np.asarray(1 / values)


@dataclass(eq=False)
class Part:
    """One array of configurations, and what is stored with it."""

    source: Source
    key: Key
    spins: Array
    #: Attributes, arrays and columns by name. The nearest come first.
    stored: dict[str, Array]
    #: Those of the columns that are known only by their number.
    unnamed: tuple[str, ...] = ()
    #: Under the name of each parameter, and of the chain, once they are found.
    labels: dict[str, Label] = field(default_factory=dict)
    #: The axes over which the samples run, once they are known.
    leading: tuple[int, ...] = ()

    @property
    def place(self) -> str:
        inner = self.key[-1] if self.source.is_text else "/".join(self.key)
        return self.source.path if len(self.source.arrays) == 1 else f"{self.source.path}, {inner}"


def sort_out(
    sources: list[Source], wanted: str | None, labels: Collection[str]
) -> tuple[list[Part], list[Source]]:
    """The arrays of configurations, and the files that hold none. `labels` are the plain names of labels."""
    parts = []
    for source in sources:
        if len(sources) == 1 or not _is_label(stem(source.path), source.arrays.values(), labels):
            with about(source.path):
                parts += _parts_of(source, wanted, labels)
    if not parts:
        held = listed("/".join(key) for key in sources[0].arrays)
        cause = f"it holds no array {wanted!r}, only {held}" if wanted else OBSERVABLES
        raise ValueError(f"{sources[0].path}: {cause}")
    # Beside tables, one row or column is a list, unless it is numbered and as long as a configuration.
    tables = {part.spins.shape for part in parts if part.spins.squeeze().ndim > 1}
    sizes = {math.prod(shape[start:]) for shape in tables for start in range(len(shape))}

    def holds_spins(part: Part) -> bool:
        if not tables or part.spins.shape in tables:
            return True
        return part.spins.size in sizes and bool(
            re.search(r"\d", stem(part.source.path) + "".join(part.key[:-1]))
        )

    used = {part.source.path for part in parts if holds_spins(part)}
    spare = [source for source in sources if source.path not in used]
    # One list may hold the temperatures, and JSON files often hold settings.
    odd = [each.path for each in spare if stem(each.path) not in labels and suffix_of(each.path) != ".json"]
    if len(odd) > 1 or (odd and wanted):
        raise ValueError(
            f"{odd[0]}: it holds no configurations like those of the other files; leave it out with a "
            "pattern, or give it as the option temperature"
        )
    return [part for part in parts if part.source.path in used], spare


def _is_label(name: str, arrays: Iterable[Array], labels: Collection[str]) -> bool:
    """A parameter such as x or theta may share its name with the spins, which have more axes."""
    return name in labels and not (name in SPIN_NAMES and any(array.ndim > 1 for array in arrays))


def _parts_of(source: Source, wanted: str | None, labels: Collection[str]) -> list[Part]:
    keys = _spin_keys(source, wanted, labels)
    for key, fault in source.faults.items():
        if not keys or family(key[-1]) in {family(own[-1]) for own in keys} or plain(key[-1]) in labels:
            raise ValueError(f"its array {'/'.join(key)} cannot be read: {fault}")
    if len(keys) == len(source.arrays) == 1 or source.is_text:
        return [Part(source, key, source.arrays[key], {}) for key in keys]
    owned: dict[Key, dict[str, Array]] = {}
    for key in sorted(source.arrays.keys() - set(keys)):
        owned.setdefault(key[:-1], {})[key[-1]] = source.arrays[key]
    # Labels may also lie in a group of their own, such as parameters/T.
    lineage = {key[:depth] for key in keys for depth in range(len(key) + 1)}
    aside = [(*owner, name) for owner in owned if owner not in lineage for name in owned[owner]]
    counts = Counter(key[-1] for key in aside)
    apart = {"/".join(key): source.arrays[key] for key in aside}
    apart |= {
        key[-1]: source.arrays[key] for key in aside if plain(key[-1]) in labels and counts[key[-1]] == 1
    }
    parts = []
    for key in sorted(keys, key=natural_key):
        stored: dict[str, Array] = {}
        for level in [*(owned.get(key[:depth], {}) for depth in range(len(key), -1, -1)), apart]:
            stored |= {name: values for name, values in level.items() if name not in stored}
        # Of a list of labels, only the entry with the same number belongs to an entry of a list of arrays.
        entry = key[-1].partition("[")[2]
        stored = {name: stored[name] for name in stored if not entry or name.partition("[")[2] in ("", entry)}
        parts.append(Part(source, key, source.arrays[key], stored))
    return parts


def _spin_keys(source: Source, wanted: str | None, labels: Collection[str]) -> list[Key]:
    arrays = {
        key: array for key, array in source.arrays.items() if array.dtype.kind in "biufc" and array.ndim
    }
    if wanted is not None:
        pattern = wanted.strip("/")
        return [
            key
            for key in arrays
            if pattern == key[-1].partition("[")[0]
            or fnmatchcase(key[-1], pattern)
            or fnmatchcase("/".join(key), pattern)
        ]
    keys = [key for key in arrays if not _is_label(plain(key[-1]), [arrays[key]], labels)]
    keys = keys or [key for key in arrays if plain(key[-1]) in SPIN_NAMES]
    if len(keys) < 2 or source.is_text:
        return keys
    # Arrays that carry their own label belong together, whatever they are called.
    labelled = {key[:-1] for key in source.arrays if plain(key[-1]) in labels}
    families: dict[str, list[Key]] = {}
    for key in keys:
        name = "*" if key in labelled and arrays[key].ndim > 1 else family(key[-1])
        families.setdefault(name, []).append(key)
    sizes = {name: sum(arrays[key].size for key in members) for name, members in families.items()}
    shapes = {name: arrays[members[0]].shape[1:] for name, members in families.items()}
    largest = max(sizes, key=sizes.__getitem__)
    rivals = [
        name
        for name in families
        if len(shapes[name]) >= min(1, len(shapes[largest]))
        and (sizes[name] >= _RIVAL * sizes[largest] or shapes[name] == shapes[largest] != ())
    ]
    chosen = [name for name in rivals if name in SPIN_NAMES] or rivals
    if len(chosen) > 1 and not shapes[largest]:
        raise ValueError(OBSERVABLES)
    if len(chosen) > 1:
        raise ValueError(
            f"it is unclear which of {listed(families[name][0][-1] for name in chosen)} holds the "
            'configurations; name it with the option array, or several with a pattern such as "X_*"'
        )
    return families[chosen[0]]
