"""Tells the arrays of configurations in a file from the rest."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from .._base.checks import Array
from .files import natural_key
from .names import SPIN_NAMES, family, plain
from .sources import Key, Source, listed

#: An array is a rival of the largest one from this share of its size on.
_RIVAL = 0.25

OBSERVABLES = (
    "it holds no configurations, but what looks like a table of observables; "
    "to find a transition from those, use phaserust.collapse"
)


@dataclass(eq=False)
class Part:
    """One array of configurations, and what is stored with it."""

    source: Source
    key: Key
    spins: Array
    #: Attributes, arrays and columns by name. The nearest come first.
    stored: dict[str, Array]
    #: Columns beside the spins that have no name, under the names that pick them.
    unnamed: dict[str, Array] = field(default_factory=dict)
    #: The axes over which the samples run, once they are known.
    leading: tuple[int, ...] = ()

    @property
    def place(self) -> str:
        inner = self.key[-1] if self.source.columns else "/".join(self.key)
        return self.source.path if len(self.source.arrays) == 1 else f"{self.source.path}, {inner}"


def find_parts(source: Source, wanted: str | None, labels: Collection[str]) -> list[Part]:
    """None if the file holds only labels, whose plain names are given."""
    keys = _spin_keys(source, wanted, labels)
    families = {family(key[-1]) for key in keys}
    for key, fault in source.faults.items():
        if not keys or family(key[-1]) in families or plain(key[-1]) in labels:
            raise ValueError(
                fault if "pickle" in fault else f"its array {'/'.join(key)} cannot be read: {fault}"
            )
    owned: dict[Key, dict[str, Array]] = {}
    for key in source.arrays.keys() - set(keys):
        owned.setdefault(key[:-1], {})[key[-1]] = source.arrays[key]
    # Labels may also lie in a group of their own, such as parameters/T.
    lineage = {key[:depth] for key in keys for depth in range(len(key) + 1)}
    aside = [(owner, name) for owner in owned.keys() - lineage for name in owned[owner]]
    names = [name for _, name in aside]
    apart = {"/".join((*owner, name)): owned[owner][name] for owner, name in aside}
    apart |= {
        name: owned[owner][name]
        for owner, name in aside
        if name in labels or plain(name) in labels
        if names.count(name) == 1
    }
    parts = []
    for key in sorted(keys, key=natural_key) if len(keys) > 1 and not source.columns else keys:
        stored: dict[str, Array] = {}
        for level in (*(owned.get(key[:depth], {}) for depth in range(len(key), -1, -1)), apart):
            stored |= {name: level[name] for name in sorted(level) if name not in stored}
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
    keys = [key for key in arrays if plain(key[-1]) not in labels]
    if len(keys) < 2:
        return keys
    # Arrays that carry their own label belong together, whatever they are called.
    labelled = {key[:-1] for key in source.arrays if plain(key[-1]) in labels}
    families: dict[str, list[Key]] = {}
    for key in keys:
        families.setdefault("*" if key in labelled and arrays[key].ndim > 1 else family(key[-1]), []).append(
            key
        )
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
