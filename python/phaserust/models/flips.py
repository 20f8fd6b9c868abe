"""Which sets of spins can be reversed together without changing any product.

Such a set meets every product in an even number of factors, so the sets solve linear equations over
the field of two elements. A solution is sought as a pattern that, along each axis, is either confined to
a few cells or periodic. That finds the reversal of all spins, of sublattices (Baxter–Wu), of lines and
planes, and the local reversals of a gauge theory. Sets are Python integers, with a bit for each site.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._base.checks import Array
from .terms import Place, Product

# By the number of axes: the longest period, and the widest confined pattern. The equations then
# have a few hundred unknowns.
_LONGEST_PERIOD = {1: 60, 2: 12, 3: 6, 4: 2}
_WIDEST = {1: 3, 2: 3, 3: 2, 4: 2}


class Flip(NamedTuple):
    """A pattern of reversed spins, which may be moved freely along its confined axes."""

    places: tuple[Place, ...]
    #: For each axis, its period, or zero if the pattern is confined.
    periods: tuple[int, ...]

    def translations(self, box: tuple[int, ...], wraps: Iterable[bool], clipped: bool) -> Iterator[Array]:
        """The flat sites of each translation, in a `box` of cells and sites per cell.

        Translations that stick out of an axis that does not wrap are `clipped`, or else left out.
        """
        sides, wrapping, places = np.array(box[:-1]), np.array(list(wraps)), np.array(self.places)
        repeats = [
            range(0, side, period) if period else [0]
            for side, period in zip(sides, self.periods, strict=True)
        ]
        tiled = (places[:, None] + [(*step, 0) for step in itertools.product(*repeats)]).reshape(-1, len(box))
        moves = [
            [0]
            if period
            else range(side)
            if wrap
            else range(-reach, side)
            if clipped
            else range(side - reach)
            for side, wrap, period, reach in zip(
                sides, wrapping, self.periods, places.max(axis=0), strict=False
            )
        ]
        for move in itertools.product(*moves):
            moved = tiled + np.array([*move, 0])
            moved[:, :-1] = np.where(wrapping, moved[:, :-1] % sides, moved[:, :-1])
            yield np.ravel_multi_index(tuple(moved[((moved >= 0) & (moved < box)).all(axis=1)].T), box)


class _Span:
    """The sums of some sets, in echelon form."""

    def __init__(self) -> None:
        self.by_top: dict[int, int] = {}

    def reduced(self, bits: int) -> int:
        while bits.bit_length() in self.by_top:
            bits ^= self.by_top[bits.bit_length()]
        return bits

    def add(self, bits: int) -> int:
        """Returns what was new about the set."""
        if bits := self.reduced(bits):
            self.by_top[bits.bit_length()] = bits
        return bits


def _as_bits(sites: Iterable[int]) -> int:
    bits = 0
    for site in sites:
        bits ^= 1 << int(site)
    return bits


def _solutions(
    products: tuple[Product, ...], box: tuple[int, ...], periods: tuple[int, ...]
) -> Iterator[int]:
    """A basis of the patterns in a box that meet every product evenly."""
    size, equations, span = math.prod(box), dict[tuple[int, ...], int](), _Span()
    for site, (*cell, own) in enumerate(np.ndindex(box)):
        met = []
        for index, product in enumerate(products):
            for place in filter(lambda place: place[-1] == own, product):
                origin = [
                    (x - step) % period if period else x - step
                    for x, step, period in zip(cell, place, periods, strict=False)
                ]
                met.append(equations.setdefault((index, *origin), len(equations)))
        # The low bits record which sites were added up. Once the high bits cancel, they are a solution.
        remainder = span.add(_as_bits(met) << size | 1 << site)
        if remainder >> size == 0:
            yield remainder


@lru_cache(maxsize=32)
def find_flips(
    products: tuple[Product, ...], cells: tuple[int, ...], per_cell: int, periodic: bool
) -> tuple[Flip, ...]:
    """Patterns whose translations generate the reversals that keep every product."""
    axes, found = len(cells), list[Flip]()
    longest = [math.gcd(side, _LONGEST_PERIOD[axes]) if periodic else _LONGEST_PERIOD[axes] for side in cells]
    for repeating in sorted(itertools.product((False, True), repeat=axes), key=sum):
        periods = tuple(period if repeats else 0 for period, repeats in zip(longest, repeating, strict=True))
        for width in [0] if all(repeating) else range(1, _WIDEST[axes] + 1):
            box, span = (*(period or width for period in periods), per_cell), _Span()
            for flip in found:
                if all(
                    repeats or not period for repeats, period in zip(repeating, flip.periods, strict=True)
                ):
                    for sites in flip.translations(box, repeating, clipped=False):
                        span.add(_as_bits(sites))
            for solution in _solutions(products, box, periods):
                if span.reduced(solution):
                    places: Array = np.array(
                        [place for site, place in enumerate(np.ndindex(box)) if solution >> site & 1]
                    )
                    places[:, :-1] -= np.where(repeating, 0, places[:, :-1].min(axis=0))
                    found.append(Flip(tuple(map(tuple, places.tolist())), periods))
                    for sites in found[-1].translations(box, repeating, clipped=False):
                        span.add(_as_bits(sites))
    return tuple(found)


@lru_cache(maxsize=8)
def flip_sets(flips: tuple[Flip, ...], box: tuple[int, ...], periodic: bool) -> list[Array]:
    """The sites of every translation of the patterns. A site that is listed twice is not reversed."""
    wraps = [periodic] * (len(box) - 1)
    return [
        sites.astype(np.uint32) for flip in flips for sites in flip.translations(box, wraps, clipped=True)
    ]
