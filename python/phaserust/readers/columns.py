"""Tells the columns of labels in a table from those of spins."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from .._base.checks import Array
from .names import LABEL_NAMES, plain
from .parts import Part
from .text import EDGE

_SURE = 4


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
    known = {*LABEL_NAMES, *map(plain, wanted), ""}
    if 2 * count > len(header):
        named = [index for index, pattern in enumerate(patterns) if pattern != usual]
    else:
        named = (
            [index for index, name in enumerate(header) if plain(name) in known]
            if len(header) > 2 * EDGE
            else []
        )
    part.named |= {header[index]: column(index) for index in named if header[index]}
    part.unnamed = {f"column {index + 1}": column(index) for index in named if not header[index]}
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
            part.unnamed |= {f"column {index + 1}": column(index) for index in picked}
            rest = np.setdiff1d(rest, picked)
    part.spins = (
        table[:, rest[0] : rest[-1] + 1] if len(rest) and rest[-1] - rest[0] < len(rest) else table[:, rest]
    )


def is_steady(column: Array) -> bool:
    """Whether it seldom changes, or never falls."""
    steps = np.diff(column.astype(float))
    return bool(4 * np.count_nonzero(steps) <= len(column) or (steps >= 0).all())


def _oddness(column: Array, spins: Array) -> int:
    """How unlike the spins a column is. From `_SURE` on, chance cannot explain it."""
    states, own, steady = np.unique(spins), np.unique(column), is_steady(column)
    whole = not (states % 1).any()
    if whole or 4 * len(states) <= spins.size:
        foreign = not np.isin(own.astype(np.float32), states.astype(np.float32)).all()
        frozen = len(own) == 1 and (spins == spins[0]).all(axis=0).mean() > 0.1
        return _SURE * bool(whole and (own % 1).any()) + 2 * foreign + (steady and not frozen)
    repeats = 2 * len(own) <= len(column) + 1 or (steady and len(column) > 9)
    return _SURE * repeats + steady + int(own[-1] > 2 * np.pi >= states[-1])
