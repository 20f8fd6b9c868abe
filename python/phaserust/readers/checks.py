"""Sets the layouts that fit an array against its spins."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._base.checks import Array
from .evidence import CLEAR, FAINT, UNANIMOUS, Probe, fit
from .layouts import FEWEST_SITES, ROWS, SQUARE, UNUSUAL, Expected, Layout, Shape
from .parts import OBSERVABLES
from .spins import hint

#: A coupling shows that two entries are neighbours from so many errors on,
_SIGNIFICANT = 4.0
#: if it also has this share of the strongest. Other sites of an Ising or XY sample reach about a tenth.
_SHARE = 1 / 3
#: Couplings within this ratio are equal, as those in space are and that in time hardly ever is.
_EQUAL = 0.75
#: One pattern of fewer sites than this can seem coupled by chance.
_FEW_SITES = 30


class LayoutEvidence:
    """What the spins say about the layouts that fit arrays of one shape, the most usual first."""

    def __init__(self, probe: Probe, shape: Shape, layouts: list[Layout], with_chains: bool) -> None:
        self.shape, self.layouts, self.probe = shape, layouts, probe
        strides = {stride for layout in layouts for stride in layout.sides}
        self.found = probe.couplings(strides | {1, shape[1]} if with_chains else strides)

    def _weakest(self, layout: Layout) -> tuple[float, float]:
        return min(self.found[stride] for stride in layout.sides)

    def _is_balanced(self, layout: Layout, share: float, errors: float = 0) -> bool:
        weakest, error = self._weakest(layout)
        return weakest + errors * error > share * max(self.found[stride][0] for stride in layout.sides)

    @cached_property
    def joined(self) -> list[Layout]:
        """The layouts whose every axis joins neighbours."""
        clear = {}
        for layout in self.layouts:
            weakest, error = self._weakest(layout)
            unit = min(layout.sides)
            # Rows of 36 values that lost one are no 5×7 lattice, though its strides are their diagonals.
            near = [
                self.found.get(stride + unit * side, (0, 0))[0] for stride in layout.sides for side in (-1, 1)
            ]
            is_sharp = layout.rank < UNUSUAL or weakest > max(near)
            is_clear = is_sharp and weakest > _SIGNIFICANT * error and self._is_balanced(layout, _SHARE)
            if is_clear and not self._is_folded(layout) and not self._is_outdone(layout):
                clear[layout] = weakest
        return [layout for layout in clear if clear[layout] > _SHARE * max(clear.values())]

    def _is_outdone(self, layout: Layout) -> bool:
        """By a more usual one. Where spins meet in threes, faint couplings of pairs turn up anywhere."""
        return any(
            self._order(layout) < _SHARE * self._order(other)
            and self.probe.loss(other.sides) < self.probe.loss(layout.sides) - CLEAR
            for other in self.layouts
            if other.rank < layout.rank and not other.is_flat
        )

    def _is_folded(self, line: Layout) -> bool:
        """Whether it is only one line of a grid. In stripes or a staggered order, any fold seems coupled."""
        for grid in self.layouts:
            if not grid.is_flat and grid.view == line.view and set(line.axes) < set(grid.axes):
                # The grid's own axes are left out, since one of them may be time.
                beside = max(J for stride, (J, _) in self.found.items() if stride not in grid.sides)
                is_doubtful = self._order(grid) > UNANIMOUS or not self._is_balanced(line, _EQUAL, 2)
                is_usual = grid.rank == SQUARE and grid.leading
                if line.is_flat and ((is_usual and is_doubtful) or self._weakest(line)[0] < _SHARE * beside):
                    return True
        return False

    def best(self) -> tuple[Layout, str] | None:
        """With the evidence, if there is any."""
        usual = [layout for layout in self.layouts if layout.rank < UNUSUAL]
        if not self.joined + usual:
            return None
        first = (self.joined + usual)[0]
        # Successive samples may be alike too, so rows that are lattices themselves are no rows of a matrix.
        first = next(
            (rows for rows in self.joined if rows.rank == ROWS and set(rows.axes) < set(first.axes)), first
        )
        rivals = [layout for layout in self.layouts if self._is_rival(layout, first)]
        # The first keeps the benefit of the doubt, and equal sides are more usual than unequal ones.
        rivals.sort(key=lambda layout: (layout.rank, len(set(layout.cells)) > 1))
        losses = {layout: self.probe.loss(layout.sides) for layout in rivals if len(rivals) > 1}
        for layout in list(losses)[1:]:
            losses[layout] += CLEAR if layout.rank == UNUSUAL else FAINT
        best = min(losses, key=losses.__getitem__, default=first)
        self.refuse_further_axes(best, rivals)
        if best in self.joined:
            weakest, error = self._weakest(best)
            return best, f"neighbours are coupled along each axis, by at least {weakest:.2f} ± {error:.2f}"
        lead = min(
            self._lead_over_oblongs(best, -CLEAR if best in usual[:1] else FAINT),
            min((losses[other] - losses[best] for other in losses if other != best), default=0),
        )
        if lead > (2 * FAINT if usual and best.axes == usual[0].axes else CLEAR):
            return best, f"it fits best, by {lead:.0f} nats"
        if best not in usual[:1]:
            raise ValueError(tie(best, min(losses.keys() - {best}, key=losses.__getitem__)))
        loss = self.probe.loss(best.sides)
        for other in self.layouts:
            is_likely = other.rank < UNUSUAL or len(set(other.cells)) == 1
            if is_likely and other not in rivals and self.probe.loss(other.sides) < loss - FAINT:
                raise ValueError(tie(best, other))
        return None

    def refuse_further_axes(self, best: Layout, beaten: Sequence[Layout] = ()) -> None:
        for other in self.layouts:
            if other.cells != best.cells and other not in beaten and self._explains_as_much(other, best):
                raise ValueError(tie(best, other))

    def _explains_as_much(self, other: Layout, best: Layout) -> bool:
        """Whether it has the axes of `best`, and any further one is coupled as strongly."""
        if not other.sides.keys() >= best.sides.keys():
            return False
        if other in self.joined and self._is_balanced(other, _EQUAL):
            return True
        if len(other.cells) != 3 or len(best.cells) != 2:
            return False
        # In few spins, the likelihood shows that more surely than the couplings one by one.
        order = self.probe.order(other.sides)
        fields = dict(zip(other.sides, self.probe.fields(other.sides), strict=True))
        couplings = [sum(fields.values())], fields.values(), [sum(fields[stride] for stride in best.sides)]
        equal, free, planar = (fit(self.probe.spins, [order, *own]).loss for own in couplings)
        return equal < min(free + CLEAR / 2, planar - FAINT)

    def _lead_over_oblongs(self, best: Layout, least: float) -> float:
        """Cold samples have too few flipped spins to show each coupling, yet the likelihood may tell."""
        alike = (layout for layout in self.layouts if (layout.view, layout.axes) == (best.view, best.axes))
        loss = self.probe.loss(best.sides)
        leads = {layout: self.probe.loss(layout.sides) - loss for layout in alike if layout != best}
        if (lead := min(leads.values(), default=math.inf)) < least:
            raise ValueError(tie(best, min(leads, key=leads.__getitem__)))
        return lead

    def refuse_copies(self, best: Layout) -> None:
        """Ordered samples, taken for the sites of a lattice, seem to repeat one pattern."""
        sites, is_in_columns = math.prod(best.cells), best.is_flat and not best.is_last
        for other in self.layouts:
            is_larger, shared = math.prod(other.cells) > sites, set(other.axes) & set(best.axes)
            # Slow samples are ordered in time, and could pass for a smaller lattice.
            may_be_time = best.is_last and not (is_larger or shared)
            if other.view != best.view or shared == set(other.axes) or may_be_time:
                continue
            if self._order(other) > UNANIMOUS and self._order(best) < UNANIMOUS**2:
                raise ValueError(tie(best, other))
            if not shared and (is_in_columns or (is_larger and sites < _FEW_SITES)):
                order = self.probe.order(other.sides)
                if fit(self.probe.spins, [order]).loss < self.probe.loss(best.sides) - CLEAR:
                    raise ValueError(tie(best, other))

    def _order(self, layout: Layout) -> float:
        """The weakest correlation of neighbours."""
        return min(self.probe.correlation(stride, side) for stride, side in layout.sides.items())

    def _is_rival(self, layout: Layout, first: Layout) -> bool:
        """Whether the likelihood may decide between the two. It would take correlation in time for a bond."""
        is_shown = layout.rank < UNUSUAL or layout in self.joined
        if (layout.view, layout.axes) == (first.view, first.axes):
            # A cube with one faint axis shows as an oblong of its other two.
            return is_shown or (first.rank == UNUSUAL and layout.sides.keys() > first.sides.keys())
        is_open = not self.joined or self.layouts.index(layout) < self.layouts.index(first)
        is_grid = not (layout.is_flat or first.is_flat)
        return is_shown and is_open and is_grid and self._is_balanced(layout, _SHARE, 1)

    def refuse_chains(self) -> None:
        """Rows with a column too many or too few look like chains too, so the user must say."""
        stride = max((1, self.shape[1]), key=self.found.__getitem__)
        strength, error = self.found[stride]
        usual = [self._weakest(layout) for layout in self.layouts if layout.rank < UNUSUAL]
        if strength > _SIGNIFICANT * error and all(J + 2 * doubt < _SHARE * strength for J, doubt in usual):
            lines, length = ("rows", self.shape[1]) if stride == 1 else ("columns", self.shape[0])
            raise ValueError(
                f"its values are coupled only along its {lines} of {length:,}; if those are chains, give "
                f'the options lattice="chain" and size={length}; otherwise give the true lattice or shape, '
                "or remove what is no spin"
            )


def plausible(arrays: Sequence[Array], layouts: list[Layout]) -> list[Layout]:
    """Without the matrix itself, if its lines are independent of each other, as samples are."""
    lines = [layout for layout in layouts if len(layout.axes) == 1]
    if arrays[0].ndim != 2 or len(lines) in (0, len(layouts)):
        return layouts
    probe, (rows, width) = Probe.anywhere(arrays), arrays[0].shape
    along, across = probe.correlation(1, width), probe.correlation(width, rows)
    count = min(len(probe.spins), probe.arrays * (rows if along > across else width))
    chance, strongest = _SIGNIFICANT / math.sqrt(count) + probe.spins.mean() ** 2, max(along, across)
    if min(along, across) > min(chance, strongest / 2):
        return layouts
    losses = (probe.loss(layout.sides) for layout in lines if layout.rank < UNUSUAL)
    fits_better = min(losses, default=math.inf) < probe.loss({width: rows, 1: width}) - CLEAR
    return lines if strongest > UNANIMOUS or fits_better else layouts


def choose_layout(
    arrays: Sequence[Array], layouts: list[Layout], expected: Expected
) -> tuple[Layout, str] | None:
    """With the reason, or None if the spins do not say."""
    may_be_chains = arrays[0].ndim == 2 and expected.cells is None and len(expected.inner) > 1
    if len(layouts) == 1 and layouts[0].rank < UNUSUAL and not may_be_chains:
        return layouts[0], "nothing else fits"
    if not layouts and not may_be_chains:
        return None
    probe, shape = Probe.anywhere(arrays), arrays[0].shape
    evidence = LayoutEvidence(probe, shape, layouts, may_be_chains)
    if layouts and not evidence.joined:
        # A sample that is nearly a copy of the one before leaves nothing for neighbours to explain.
        alike = [layout for layout in layouts if layout.axes == layouts[0].axes and layout.rank < UNUSUAL]
        if alike and (within := LayoutEvidence(probe, shape, alike, False)).joined:
            evidence.refuse_copies(within.joined[0])
            evidence.refuse_further_axes(within.joined[0], alike)
            return within.best()
    if may_be_chains and not evidence.joined:
        evidence.refuse_chains()
    for first in (evidence.joined + [layout for layout in layouts if layout.rank < UNUSUAL])[:1]:
        evidence.refuse_copies(first)
    return evidence.best()


def tie(first: Layout, second: Layout) -> str:
    remedy = "choose with the option shape" if first.cells != second.cells else "save the samples first"
    return f"it may hold {first}, or {second}; {remedy}"


def unfit(array: Array, expected: Expected) -> str:
    """Why no layout was found."""
    advice = hint(array) if array.dtype == np.uint8 else ""
    if expected.cells is not None:
        return (
            f"its array of shape {array.shape} does not fit a lattice of shape {expected.cells}; "
            f"correct the option shape or lattice{advice}"
        )
    if array.shape[-1] < FEWEST_SITES and (array % 1).any():
        return OBSERVABLES
    return (
        f"in its array of shape {array.shape}, rows of {array.shape[-1]:,} values fit no square or cubic "
        f"lattice; give the option shape or lattice{advice}"
    )
