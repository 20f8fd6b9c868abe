"""Tells the columns of labels in a table from those of spins."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection

import numpy as np

from .._base.checks import Array
from .evidence import evenly
from .layouts import FEWEST_SITES
from .names import CHAIN_NAMES, SPIN_NAMES, family, plain
from .parts import OBSERVABLES, Part

#: Labels with no name are looked for among this many columns at either end.
_EDGE = 4
#: The oddness of a column that holds values which no spin has.
_FOREIGN = 2


def take_label_columns(parts: list[Part], fits: Callable[[int], bool], labels: Collection[str]) -> None:
    """For tables of one width and header, which are judged together: a cold one alone shows little."""
    source, width = parts[0].source, parts[0].spins.shape[1]
    names = _named_columns(source.header, width, labels)
    rest = [index for index in range(width) if index not in names and index not in source.words]
    if not rest:
        raise ValueError(OBSERVABLES)
    lead, trail = _unnamed_columns(evenly(parts, 64), rest, fits)
    spins = rest[lead : len(rest) - trail]
    if (
        len(spins) < min(width, FEWEST_SITES)
        and (parts[0].spins[:, spins] % 1).any()
        and not fits(len(spins))
    ):
        raise ValueError(OBSERVABLES)
    for part in parts:
        if len(spins) < width:
            # Of words, only the names of chains mean anything.
            columns = {
                name: _column(part, index)
                for index, name in names.items()
                if index not in source.words or plain(name) in CHAIN_NAMES
            }
            part.stored = columns | {
                name: values for name, values in part.stored.items() if name not in columns
            }
            part.unnamed = {
                f"column {index + 1}": _column(part, index)
                for index in (*rest[:lead], *rest[len(rest) - trail :])
            }
        if rough := [index for index in part.source.columns.get(part.key, ()) if index in spins]:
            part.spins = part.spins.astype(np.float64)
            part.spins[:, rough] = np.stack([_column(part, index) for index in rough], axis=1)
        is_range = spins[-1] - spins[0] < len(spins)
        part.spins = part.spins[:, spins[0] : spins[-1] + 1] if is_range else part.spins[:, spins]


def _column(part: Part, index: int) -> Array:
    return part.source.columns.get(part.key, {}).get(index, part.spins[:, index])


def _named_columns(header: list[str], width: int, labels: Collection[str]) -> dict[int, str]:
    if not 0 <= width - len(header) <= 1:
        # One word may stand for all the spins, as in "beta spins". Any other line is a title.
        spins = [index for index, name in enumerate(header) if plain(name) in SPIN_NAMES]
        if len(spins) != 1 or len(header) > _EDGE or not any(plain(name) in labels for name in header):
            return {}
        shift = width - len(header)
        return {
            index + (shift if index > spins[0] else 0): name
            for index, name in enumerate(header)
            if index != spins[0]
        }
    # A column of row numbers may have no name, and the columns of spins share one, as in s0, s1, ….
    names = dict(enumerate(header, width - len(header)))
    usual, count = Counter(map(family, header)).most_common(1)[0]
    if 2 * count > len(header):
        return {index: name for index, name in names.items() if name and family(name) != usual}
    known = {index: name for index, name in names.items() if plain(name) in labels}
    return names if known and width <= 3 * _EDGE else known


def _unnamed_columns(parts: list[Part], rest: list[int], fits: Callable[[int], bool]) -> tuple[int, int]:
    """How many columns at the start and at the end are no spins."""
    edge = min(_EDGE, len(rest) // 3)
    rows = [slice(None, None, max(1, len(part.spins) * len(parts) // 512)) for part in parts]
    inner = np.concatenate(
        [part.spins[own][:, rest[edge : len(rest) - edge]] for part, own in zip(parts, rows, strict=True)]
    )
    states = np.unique(inner)

    def oddness(index: int) -> int:
        return _oddness(np.concatenate([_column(part, index) for part in parts]), inner, states)

    first, last = ([oddness(index) for index in side[:edge]] for side in (rest, rest[::-1]))
    least = [
        max((place + 1 for place, odd in enumerate(side) if odd >= _FOREIGN), default=0)
        for side in (first, last)
    ]
    splits = [
        (lead, trail)
        for lead, trail in itertools.product(range(least[0], edge + 1), range(least[1], edge + 1))
        if fits(len(rest) - lead - trail) and all(first[least[0] : lead] + last[least[1] : trail])
    ]
    fewest = [split for split in splits if sum(split) == min(map(sum, splits))]
    if len(fewest) == 1:
        return fewest[0]
    return (0, 0) if fits(len(rest)) else (least[0], least[1])


def _oddness(column: Array, inner: Array, states: Array) -> int:
    """`_FOREIGN` if the column cannot hold spins, 1 if it seems not to, and otherwise 0."""
    own, steps = np.unique(column), np.diff(column.astype(float))
    steady = 4 * np.count_nonzero(steps) <= len(column) or (steps >= 0).all()
    # Where states recur, all have been seen.
    if 16 * len(states) <= inner.size or not (states % 1).any():
        frozen = len(own) == 1 and (inner == inner[0]).all(axis=0).any()
        return _FOREIGN if not np.isin(own, states).all() else int(steady and not frozen)
    if len(column) > 9 and (steady or 2 * len(own) <= len(column)):
        return _FOREIGN
    spread = np.ptp(states)
    return int(
        steady
        or own[0] < states[0] - spread / 10
        or own[-1] > states[-1] + spread / 10
        or np.ptp(own) < spread / 2
    )
