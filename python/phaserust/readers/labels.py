"""Tells configurations from their labels, and finds the temperature and the chain of each sample."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .._checks import Array, Reals
from .sources import (
    BETA_NAMES,
    CHAIN_NAMES,
    SPIN_NAMES,
    TEMPERATURE_NAMES,
    Source,
    first_named,
    pickle_refusal,
    plain,
)
from .text import EDGE

_NUMBER = r"(\d+(?:[.,p]\d+)?(?:[eE][-+]?\d+)?)"
_TEMPERATURE_IN_NAME = rf"(?:(?<![A-Z])T|(?<![A-Za-z])(?i:temperature|temp|kt))[_=\- ]*{_NUMBER}(_\d)?"
_BETA_IN_NAME = rf"(?<![A-Za-z])(?i:beta)[_=\- ]*{_NUMBER}"
_SURE = 4


@dataclass
class Part:
    """The configurations of one source, and what else it holds."""

    source: Source
    spins: Array
    named: dict[str, Array]
    #: Columns beside the spins that have no name, under the names that pick them.
    unnamed: dict[str, Array] = field(default_factory=dict)

    def label(self, name: str) -> Array:
        options = self.named | self.unnamed
        found = name if name in options else first_named(options, [plain(name)])
        if found is None:
            raise ValueError(
                f"it has no array or column {name!r}, and no file has that name; it has {_listed(options)}"
            )
        return options[found]


def _listed(names: dict[str, Array]) -> str:
    return ", ".join(map(repr, list(names)[:12])) or "none beside the configurations"


def find_spins(source: Source, wanted: str | None) -> Part | None:
    """None if the source holds only labels."""
    arrays = {
        name: array for name, array in source.arrays.items() if array.dtype.kind in "biufc" and array.size
    }
    if wanted is not None:
        name = next((name for name in arrays if wanted.strip("/") in (name, f"{source.group}/{name}")), None)
    else:
        labels = (*TEMPERATURE_NAMES, *BETA_NAMES, *CHAIN_NAMES)
        tables = {
            name: array
            for name, array in arrays.items()
            if np.squeeze(array).ndim > 1 and plain(name) not in labels
        }
        largest = max(map(np.size, tables.values()), default=0)
        large = [name for name, array in tables.items() if 4 * array.size >= largest]
        name = first_named(large, SPIN_NAMES) or (large[0] if len(large) == 1 else None)
        if large and name is None:
            raise ValueError(
                f"it is unclear which of {_listed(tables)} holds the configurations; "
                "name it with the option array"
            )
    if name is None:
        if source.has_pickles:
            raise pickle_refusal(source.path)
        return None
    return Part(
        source, arrays[name], {other: array for other, array in source.arrays.items() if other != name}
    )


def take_label_columns(
    part: Part, fits: Callable[[int], bool], wanted: list[str], may_be_matrix: bool
) -> None:
    """Moves the columns that are no spins out of a table, until its width `fits` a lattice."""
    table, header = part.spins, part.source.header
    if table.ndim != 2:
        return

    def column(index: int) -> Array:
        return part.source.columns.get(index, table[:, index])

    # The columns of spins share a pattern of names, such as s0, s1, ….
    patterns = [re.sub(r"\d+", "0", name) for name in header]
    usual, count = (Counter(patterns).most_common(1) or [("", 0)])[0]
    known = {*TEMPERATURE_NAMES, *BETA_NAMES, *CHAIN_NAMES, *map(plain, wanted), ""}
    if 2 * count > len(header):
        named = [index for index, pattern in enumerate(patterns) if pattern != usual]
    else:
        named = (
            [index for index, name in enumerate(header) if plain(name) in known]
            if len(header) > 2 * EDGE
            else []
        )
    part.named |= {header[index]: column(index) for index in named if header[index]}
    rest = np.setdiff1d(np.arange(table.shape[1]), named)
    if not fits(len(rest)):
        extra = next(
            (extra for extra in range(1, EDGE) if len(rest) > extra + 3 and fits(len(rest) - extra)), 0
        )
        inner = table[:: -(-len(table) // 200), rest[extra : len(rest) - extra]]
        ends = [*rest[:extra], *rest[len(rest) - extra :]]
        oddness = np.array([_oddness(column(index), inner) for index in ends])
        choices = [[*range(leading), *range(extra + leading, 2 * extra)] for leading in range(extra + 1)]
        scores = [
            oddness[own].sum() if (oddness[own] >= (_SURE if may_be_matrix else 1)).all() else 0
            for own in choices
        ]
        if extra and max(scores) > 0 and scores.count(max(scores)) == 1:
            picked = [ends[index] for index in choices[int(np.argmax(scores))]]
            part.unnamed = {f"column {index + 1}": column(index) for index in picked}
            rest = np.setdiff1d(rest, picked)
    part.spins = (
        table[:, rest[0] : rest[-1] + 1] if len(rest) and rest[-1] - rest[0] < len(rest) else table[:, rest]
    )


def _oddness(column: Array, spins: Array) -> int:
    """How unlike the spins a column is. From `_SURE` on, chance cannot explain it."""
    states, own, steps = np.unique(spins), np.unique(column), np.diff(column.astype(float))
    steady = bool(4 * np.count_nonzero(steps) <= len(column) or (steps >= 0).all())
    if not (states % 1).any():
        return (
            _SURE * bool((own % 1).any()) + 2 * (not np.isin(own, states).all()) + (steady and len(own) > 1)
        )
    if 4 * len(states) <= spins.size:
        return 2 * (not np.isin(own.astype(np.float32), states.astype(np.float32)).all()) + (
            steady and len(own) > 1
        )
    return (
        _SURE * (2 * len(own) <= len(column) + 1 or (steady and len(column) > 9))
        + steady
        + int(own[-1] > 2 * np.pi >= states[-1])
    )


def temperature_of(part: Part) -> Array | None:
    """From a named array or column, a column with no name, or the name of the group, file or folder."""
    if name := first_named(part.named, TEMPERATURE_NAMES):
        return part.named[name]
    if name := first_named(part.named, BETA_NAMES):
        return inverse(part.named[name])
    # Row numbers and phase labels may stand beside the temperature.
    columns = [
        values for values in part.unnamed.values() if values.min() >= 0 and not (np.diff(values) == 1).all()
    ]
    columns = [values for values in columns if values.min() > 0] or columns
    columns = [values for values in columns if (values % 1).any()] or columns
    if len(columns) == 1 and 2 * len(np.unique(columns[0])) <= len(columns[0]):
        return columns[0]
    path = part.source.path.absolute()
    for text in (part.source.group, path.name, path.parent.name):
        if found := re.search(_TEMPERATURE_IN_NAME, text):
            if found[2] and found[1].isdigit():
                raise ValueError(
                    f"{found[0]!r} in its name may or may not be a decimal; write it with a point, "
                    "or give the option temperature"
                )
            return np.array(_number(found[1]))
        if found := re.search(_BETA_IN_NAME, text):
            return inverse(np.array(_number(found[1])))
    if len(columns) > 1:
        raise ValueError(
            f"it is unclear which of {_listed(part.unnamed)} is the temperature; "
            "name it with the option temperature"
        )
    return columns[0] if columns else None


def missing_temperatures(part: Part) -> ValueError:
    others = f" (it also has {_listed(part.named)})" if part.named else ""
    return ValueError(
        f"no temperatures were found in it or in its name{others}; "
        "give the option temperature as the name of an array "
        "or column, a second file, or a grid of values for equal blocks of rows"
    )


def inverse(beta: Array) -> Reals:
    with np.errstate(divide="ignore"):
        return np.asarray(1 / beta.astype(np.float64))


def _number(text: str) -> float:
    return float(re.sub("[,p]", ".", text))


def chain_of(part: Part) -> Array | None:
    if name := first_named(part.named, CHAIN_NAMES):
        return part.named[name]
    found = re.search(
        r"(?<![a-z])(?:chain|run)[_=\- ]*(\d+)", f"{part.source.group} {part.source.path.name}".lower()
    )
    return np.array(int(found[1])) if found else None


def spread_over(values: Array, count: int, what: str) -> Array:
    """One label for each sample, from one for each of several equal, consecutive blocks."""
    if values.size == 0 or count % values.size:
        raise ValueError(
            f"its {values.size:,} {what} do not divide its {count:,} configurations into equal blocks"
        )
    return np.repeat(values.reshape(-1), count // values.size)


def check_temperatures(values: Array) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"its temperatures are not numbers, but such as {values[0]!r}")
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"the temperature of configuration {valid.argmin()} is {values[valid.argmin()]}, "
            "but must be finite and not negative"
        )
    if values.dtype.kind == "b" or np.array_equal(np.unique(values), [0, 1]):
        raise ValueError(
            "its temperatures are all 0 or 1, so they are phase labels; "
            "a scan needs the temperatures themselves"
        )
