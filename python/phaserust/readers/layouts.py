"""The ways in which the axes of an array may be samples and sites."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._base.checks import Array

Shape = tuple[int, ...]

#: Without a model, a last axis up to this long holds channels, unless the side before it is as short.
MOST_CHANNELS = 4
#: A lattice that is longer than this, relative to its width, is more often a table of flat rows.
_LONGEST = 4
#: Unless the user gives the shape, no side is shorter.
_SHORTEST_SIDE = 3
FEWEST_SITES = _SHORTEST_SIDE**2
#: How usual a layout is. One that is `UNUSUAL` is taken only if the spins speak for it.
SQUARE, ROWS, OBLONG, UNUSUAL = range(4)


class Layout(NamedTuple):
    rank: int
    #: The array's shape, with configurations that follow each other along one axis set apart.
    view: Shape
    #: The axes of the view that hold one configuration. All others run over samples.
    axes: range
    cells: Shape
    #: The axes within a cell: sublattices, channels and the components of a spin.
    inner: Shape
    #: Whether a flat configuration runs through its first axis fastest, as in Fortran.
    reverse: bool = False

    @property
    def shape(self) -> Shape:
        return self.cells + self.inner

    @property
    def is_flat(self) -> bool:
        return self.view[self.axes.start] != self.cells[0] or self.reverse

    @property
    def is_last(self) -> bool:
        return self.axes.stop == len(self.view)

    @property
    def leading(self) -> Shape:
        """The axes of samples. Of those that come last, the last is the slowest."""
        return self.view[: self.axes.start] + self.view[self.axes.stop :][::-1]

    @property
    def sides(self) -> dict[int, int]:
        """Each side of the lattice, under the distance of its neighbours in the flattened array."""
        unit = math.prod(self.view[self.axes.stop :] + self.inner)
        cells = self.cells[::-1] if self.reverse else self.cells
        return {unit * math.prod(cells[axis + 1 :]): side for axis, side in enumerate(cells)}

    def arranged(self, array: Array) -> Array:
        """With the shape ``(n, *shape)``."""
        order = (*range(self.axes.start), *range(len(self.view) - 1, self.axes.stop - 1, -1), *self.axes)
        samples = array.reshape(self.view).transpose(order)
        if self.reverse:
            return samples.reshape(-1, *self.cells[::-1]).transpose(0, *range(len(self.cells), 0, -1))
        return samples.reshape(-1, *self.shape)

    def __str__(self) -> str:
        first, last = self.axes[0], self.axes[-1]
        where = f"axis {first}" if first == last else f"axes {first} to {last}"
        return f"configurations of shape {self.shape} along {where} of the shape {self.view}"


@dataclass(frozen=True)
class Expected:
    """What the options say about a configuration."""

    #: For each number of axes that the lattice may have, the axes within a cell.
    inner: dict[int, Shape]
    cells: Shape | None
    #: Whether nothing rules out channels.
    is_open: bool
    is_graph: bool = False

    def fits(self, width: int) -> bool:
        """Whether a row of so many values is a configuration of a usual shape."""
        return any(layout.rank < UNUSUAL for layout in self.layouts((width,), column_major=False))

    def layouts(self, shape: Shape, column_major: bool) -> list[Layout]:
        """All that fit, the most usual first."""

        def order(layout: Layout) -> tuple[int, ...]:
            is_last, is_first = layout.is_last, layout.axes.start == 0
            is_in_place = is_first if column_major and len(layout.axes) > 1 else is_last
            # A row is rather a square than a cube, but three equal axes are rather a cube.
            form = len(layout.cells) if layout.is_flat else -len(layout.axes)
            return layout.rank, layout.reverse, form, not is_in_place, not (is_first or is_last)

        found = list(self._stacked(shape))
        for start, stop in itertools.combinations(range(len(shape) + 1), 2):
            found += self._along(shape, range(start, stop))
        return sorted(found, key=order)

    def _along(self, view: Shape, axes: range) -> Iterator[Layout]:
        block, is_last = view[axes.start : axes.stop], axes.stop == len(view)
        inners = list(self.inner.items())
        ends_short = len(block) > 1 and block[-1] <= min(MOST_CHANNELS, block[-2] - 1)
        if self.is_open and is_last and axes.start > 0 and ends_short:
            inners += [(count, (*inner, block[-1])) for count, inner in inners]
        for count, inner in inners:
            sites, remainder = divmod(math.prod(block), math.prod(inner))
            outer = block[: len(block) - len(inner)] if block[len(block) - len(inner) :] == inner else None
            is_row = not remainder and (len(block) == 1 or outer == (sites,))
            if self.cells is not None:
                if outer == self.cells or (self.is_graph and (sites,) == self.cells):
                    yield Layout(SQUARE, view, axes, self.cells, inner)
                elif is_row and sites == math.prod(self.cells):
                    yield Layout(ROWS, view, axes, self.cells, inner)
                    if len(set(self.cells)) > 1 and not inner:
                        yield Layout(UNUSUAL, view, axes, self.cells, inner, reverse=True)
            elif outer is not None and len(outer) == count and min(outer) >= _SHORTEST_SIDE:
                yield from self._grid(Layout(SQUARE, view, axes, outer, inner))
            elif is_row:
                for cells in _factorings(sites, count):
                    is_usual = len(set(cells)) == 1 and (is_last or len(view) == 2)
                    yield Layout(ROWS if is_usual else UNUSUAL, view, axes, cells, inner)

    def _grid(self, layout: Layout) -> Iterator[Layout]:
        """The layout with its rank, unless it is too far-fetched."""
        has_samples, is_even = bool(layout.leading), len(set(layout.cells)) == 1
        is_compact = max(layout.cells) <= _LONGEST * min(layout.cells)
        if len(layout.cells) > min(self.inner):
            # Unless the user asks for a cubic lattice, an odd third axis more often runs over samples.
            if is_even or has_samples:
                yield layout if is_even and has_samples else layout._replace(rank=UNUSUAL)
        elif is_even:
            yield layout
        elif has_samples and is_compact and layout.is_last:
            yield layout._replace(rank=OBLONG)
        elif has_samples or is_compact:
            yield layout._replace(rank=UNUSUAL)

    def _stacked(self, shape: Shape) -> Iterator[Layout]:
        """Matrices one below the other, or one long stream of values."""
        if self.cells is not None:
            rank, cells, inner = OBLONG, self.cells, self.inner[len(self.cells)]
        elif len(shape) == 2 and self.inner.get(2) == () and shape[1] >= _SHORTEST_SIDE:
            rank, cells, inner = UNUSUAL, (shape[1], shape[1]), ()
        else:
            return
        one = cells + inner
        count, remainder = divmod(math.prod(shape), math.prod(one))
        if count > 1 and not remainder and (len(shape) == 1 or (len(one) > 1 and shape[1:] == one[-1:])):
            yield Layout(rank, (count, *one), range(1, 1 + len(one)), cells, inner)


def _factorings(sites: int, count: int) -> Iterator[Shape]:
    side = round(sites ** (1 / count))
    if side >= _SHORTEST_SIDE and side**count == sites:
        yield (side,) * count
    if count == 2:
        # Beyond this, strides are so short that they take up the coupling along a row.
        for rows in range(max(_SHORTEST_SIDE + 1, side // 3), 3 * side):
            if sites % rows == 0 and rows != sites // rows > _SHORTEST_SIDE:
                yield rows, sites // rows
