"""Tells the arrays of configurations in a source from the rest."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._base.checks import Array
from .names import (
    LABEL_NAMES,
    SPIN_NAMES,
    TEMPERATURE_NAMES,
    first_named,
    plain,
    temperature_in,
)
from .sources import Source, pickle_refusal


@dataclass
class Part:
    """The configurations of one source, and what else it holds."""

    source: Source
    spins: Array
    named: dict[str, Array]
    #: Columns beside the spins that have no name, under the names that pick them.
    unnamed: dict[str, Array] = field(default_factory=dict)
    #: The axes over which the samples ran in the file.
    leading: tuple[int, ...] = ()

    def label(self, name: str) -> Array:
        options = self.named | self.unnamed
        found = name if name in options else first_named(options, [plain(name)])
        if found is None:
            raise ValueError(
                f"it has no array or column {name!r}, and no file has that name; it has {listed(options)}"
            )
        return options[found]


def listed(names: dict[str, Array]) -> str:
    return ", ".join(map(repr, list(names)[:12])) or "none beside the configurations"


def find_spins(source: Source, wanted: str | None) -> list[Part]:
    """One part, none if the source holds only labels, or one for each array that has its own temperature."""
    arrays = {
        name: array for name, array in source.arrays.items() if array.dtype.kind in "biufc" and array.size
    }
    tables = {
        name: array
        for name, array in arrays.items()
        if np.squeeze(array).ndim > 1 and plain(name) not in LABEL_NAMES
    }
    if wanted is not None:
        names = [name for name in arrays if wanted.strip("/") in (name, f"{source.group}/{name}")]
    else:
        names = [
            name
            for name in tables
            if temperature_in(name) is not None
            or first_named(source.attributes.get(name, ()), TEMPERATURE_NAMES)
        ]
        if len({tables[name].shape[-1] for name in names}) != 1:
            largest = max(map(np.size, tables.values()), default=0)
            large = [name for name, array in tables.items() if 4 * array.size >= largest]
            names = [usual] if (usual := first_named(large, SPIN_NAMES)) else large
            if len(names) > 1:
                raise ValueError(
                    f"it is unclear which of {listed(tables)} holds the configurations; "
                    "name it with the option array"
                )
    if not names and source.has_pickles:
        raise pickle_refusal(source.path)
    rest = {name: array for name, array in source.arrays.items() if name not in names}
    return [
        Part(
            replace(source, group=f"{source.group}/{name}".strip("/"))
            if len(names) > 1 or temperature_in(name)
            else source,
            arrays[name],
            rest | source.attributes.get(name, {}),
        )
        for name in names
    ]
