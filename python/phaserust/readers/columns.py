"""Tells the columns of labels in a table from those of spins."""

import re
from collections import Counter
from collections.abc import Callable, Collection

import numpy as np

from .._base.checks import Array
from .evidence import evenly
from .layouts import FEWEST_SITES
from .names import CHAIN_NAMES, SPIN_NAMES, family, plain
from .narrowing import compact, fractions
from .parts import OBSERVABLES, Part

#: Labels with no name are looked for among this many columns at either end.
_EDGE = 4
#: The oddness of a column that holds values which no spin has.
_FOREIGN = 2
#: So many rows show the values of the spins. If each occurs so often on average, all have been seen.
_ROWS, _RECURRENCES = 512, 16
#: A label changes from row to row at least so many times less often than a spin.
_STEADY = 4
#: Columns of spins that it is compared with.
_COMPARED = 8
#: A table with up to so many columns, each with its own name, holds observables.
_MOST_OBSERVABLES = 15


def take_label_columns(parts: list[Part], fits: Callable[[int], bool], labels: Collection[str]) -> None:
    """For tables of one width and header, which are judged together: a cold one alone shows little."""
    source, width = parts[0].source, parts[0].spins.shape[1]
    names = _named_columns(source.header, width, labels)
    rest = [index for index in range(width) if index not in names and index not in source.words]
    if not rest:
        raise ValueError(OBSERVABLES)
    lead, trail = _unnamed_columns(evenly(parts, 64), rest, fits)
    spins = _by_site_number(rest[lead : len(rest) - trail], source.header, width)
    is_few = len(spins) < min(width, FEWEST_SITES)
    if is_few and fractions(parts[0].spins[:, spins]) and not fits(len(spins)):
        raise ValueError(OBSERVABLES)
    # Of words, only the names of chains mean anything.
    named = {
        name: index
        for index, name in names.items()
        if index not in source.words or plain(name) in CHAIN_NAMES
    }
    unnamed = {f"column {index + 1}": index for index in (*rest[:lead], *rest[len(rest) - trail :])}
    is_range = spins == list(range(spins[0], spins[-1] + 1))
    for part in parts:
        columns = {name: part.source.column(part.key, index) for name, index in (named | unnamed).items()}
        part.stored, part.unnamed = columns | part.stored | columns, tuple(unnamed)
        if any(index in spins for index in part.source.columns.get(part.key, ())):
            part.spins = np.stack([part.source.column(part.key, index) for index in spins], axis=1)
        else:
            part.spins = part.spins[:, spins[0] : spins[-1] + 1] if is_range else part.spins[:, spins]
        if columns:
            part.spins = compact(part.spins)


def _by_site_number(columns: list[int], header: list[str], width: int) -> list[int]:
    """A table that was sorted by its names has s10 before s2."""
    numbers = [re.findall(r"\d+", header[index - width]) for index in columns if width - index <= len(header)]
    if len(numbers) < len(columns) or any(len(found) != 1 for found in numbers):
        return columns
    sites = {int(found[0]): index for found, index in zip(numbers, columns, strict=True)}
    return [sites[site] for site in sorted(sites)] if len(sites) == len(columns) else columns


def _named_columns(header: list[str], width: int, labels: Collection[str]) -> dict[int, str]:
    usual, count = Counter(map(family, header)).most_common(1)[0] if header else ("", 0)
    # The columns of spins share a name, as in s0, s1, ….
    names_spins = 2 * count > len(header)
    if names_spins and len(header) > width >= FEWEST_SITES:
        raise ValueError(f"its header names {len(header)} columns, but its rows have {width}; one is empty")
    if 0 <= width - len(header) <= 1:
        # A column of row numbers may have no name.
        names = dict(enumerate(header, width - len(header)))
        if names_spins:
            return {index: name for index, name in names.items() if name and family(name) != usual}
        known = {index: name for index, name in names.items() if plain(name) in labels}
        return names if known and width <= _MOST_OBSERVABLES else known
    # One word may stand for all the spins, as in "beta spins". Any other line is a title.
    spins = [index for index, name in enumerate(header) if plain(name) in SPIN_NAMES]
    if len(spins) != 1 or len(header) > _EDGE or not any(plain(name) in labels for name in header):
        return {}
    before, after = header[: spins[0]], header[spins[0] + 1 :]
    return dict(enumerate(before)) | dict(enumerate(after, width - len(after)))


def _unnamed_columns(parts: list[Part], rest: list[int], fits: Callable[[int], bool]) -> tuple[int, int]:
    """How many columns at the start and at the end are no spins."""
    edge, step = min(_EDGE, len(rest) // 3), max(1, len(parts[0].spins) * len(parts) // _ROWS)
    inner = np.concatenate([part.spins[::step][:, rest[edge : len(rest) - edge]] for part in parts])
    states = np.unique(inner)

    def pooled(index: int) -> Array:
        return np.concatenate([part.source.column(part.key, index) for part in parts])

    # Where the columns are samples, some of these are as steady as a label.
    steadiest = min(map(pooled, evenly(rest[edge : len(rest) - edge], _COMPARED)), key=_changes)
    are_discrete = _RECURRENCES * len(states) <= inner.size or not (states % 1).any()
    first, last = (
        [_oddness(pooled(index), steadiest, states, are_discrete) for index in side[:edge]]
        for side in (rest, rest[::-1])
    )
    lead, trail = (
        max((k + 1 for k in range(edge) if side[k] == _FOREIGN), default=0) for side in (first, last)
    )
    is_matrix = lead + trail == 0 and all(len(part.spins) == len(rest) for part in parts)
    if is_matrix or fits(len(rest) - lead - trail):
        return lead, trail
    # One more column may be a label whose values spins have too, as phase labels of 0 and 1 are.
    odd_ends = [any(first[lead : lead + 1]), any(last[trail : trail + 1])]
    if fits(len(rest) - lead - trail - 1) and sum(odd_ends) == 1:
        return lead + odd_ends[0], trail + odd_ends[1]
    return (0, 0) if fits(len(rest)) else (lead, trail)


def _changes(column: Array) -> int:
    return int(np.count_nonzero(column[1:] != column[:-1]))


def _oddness(column: Array, spins: Array, states: Array, are_discrete: bool) -> int:
    """`_FOREIGN` if the column cannot hold spins, 1 if it is unlike one that does, and otherwise 0."""
    own, steps = np.unique(column), np.diff(column.astype(float))
    is_steady = _STEADY * _changes(column) < _changes(spins)
    if are_discrete:
        return int(is_steady) if np.isin(own, states).all() else _FOREIGN
    # Continuous spins do not keep rising, and repeat only where whole samples do.
    if len(column) > FEWEST_SITES and (2 * len(own) <= len(np.unique(spins)) or (steps >= 0).all()):
        return _FOREIGN
    return int(is_steady or not 1 / 2 < np.ptp(own) / np.ptp(states) < 2 or own[-1] < states[0])
