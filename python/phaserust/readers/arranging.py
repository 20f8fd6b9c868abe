"""Brings every part to the shape ``(n, *shape)``. Arrays of one shape are judged together."""

import math
from collections.abc import Collection, Hashable

import numpy as np

from . import spins
from .checks import choose_layout, plausible, tie, unfit
from .columns import take_label_columns
from .layouts import MOST_CHANNELS, SQUARE, UNUSUAL, Layout
from .narrowing import fractions
from .options import Options
from .parts import Part
from .sources import about, grouped


def separate_spins(parts: list[Part], options: Options, labels: Collection[str]) -> bool:
    """Leaves one number for each spin, and no columns of labels. Returns whether the numbers are angles."""
    is_planar = options.spins is not None and options.spins.planar

    def fits(width: int) -> bool:
        if options.packed:
            return any(options.expected.fits(8 * width - padding) for padding in range(8))
        are_pairs = is_planar and width % 2 == 0 and options.expected.fits(width // 2)
        return are_pairs or options.expected.fits(width)

    real = [part for part in parts if part.spins.dtype.kind != "c"]
    tables = [part for part in real if part.spins.ndim == 2 and part.spins.shape[1] > 1]
    for group in grouped(tables, lambda part: (part.spins.shape[1], *part.source.header, part.source.words)):
        with about(group[0].place):
            take_label_columns(group, fits, labels)
    for part in parts:
        part.spins = np.angle(part.spins) if part.spins.dtype.kind == "c" else part.spins.squeeze()
        if options.packed:
            with about(part.place):
                part.spins = spins.unpacked(part.spins, options.expected)
    are_angles = len(real) < len(parts)
    for group in grouped(real, lambda part: part.spins.shape):
        last = np.atleast_2d(group[-1].spins)
        # Without a model, pairs of 0 and 1 are rather two channels.
        may_be_pairs = is_planar or (options.spins is None and fractions(last) > 0)
        if may_be_pairs and (way := spins.pairing(last)) is not None:
            are_angles = True
            for part in group:
                with about(part.place):
                    part.spins = spins.angles_of_pairs(np.atleast_2d(part.spins), way).squeeze()
    return are_angles


def arrange(parts: list[Part], options: Options) -> dict[Part, tuple[Layout, str]]:
    """Returns the layout of each part, and the reason for it."""
    chosen: dict[Part, tuple[Layout, str]] = {}
    shown: dict[Hashable, str] = {}
    undecided = []
    for part in parts:
        _move_channels_last(part, options)
    for group in grouped(parts, lambda part: (part.spins.shape, part.source.column_major)):
        first = group[0]
        layouts = options.expected.layouts(first.spins.shape, first.source.column_major)
        fitting = [layout for layout in layouts if _takes_labels(layout, first, len(parts))]
        layouts = fitting if any(layout.rank < UNUSUAL for layout in fitting) or first.unnamed else layouts
        # Files of one run differ at most in their number of samples.
        found = next(((layout, shown[_kind(layout)]) for layout in layouts if _kind(layout) in shown), None)
        if found is None:
            arrays = [part.spins for part in group]
            layouts = plausible(arrays, layouts)
            with about(first.place):
                found = choose_layout(arrays, layouts, options.expected)
        if found is None:
            undecided.append((group, layouts))
        else:
            shown[_kind(found[0])] = found[1]
            chosen |= dict.fromkeys(group, found)
    shapes = {layout.shape for layout, _ in chosen.values()}
    for group, layouts in undecided:
        like_others = [layout for layout in layouts if layout.shape in shapes]
        usual = like_others[:1] or [layout for layout in layouts if layout.rank < UNUSUAL]
        with about(group[0].place):
            if not usual:
                raise ValueError(unfit(np.atleast_1d(group[0].spins), options.expected))
            for other in usual:
                if other.rank == SQUARE and other.cells != usual[0].cells and other.inner == usual[0].inner:
                    raise ValueError(tie(usual[0], other))
        chosen |= dict.fromkeys(group, (usual[0], "that is the usual order, and the spins show no other"))
    for part, (layout, _) in chosen.items():
        part.spins, part.leading = layout.arranged(part.spins), layout.leading
    return chosen


def _kind(layout: Layout) -> Hashable:
    return layout.shape, layout.axes, len(layout.view), layout.reverse


def _takes_labels(layout: Layout, part: Part, parts: int) -> bool:
    count = math.prod(layout.leading)
    if any(len(part.stored[name]) != count for name in part.unnamed):
        return False
    sizes = (label.values.size for label in part.labels.values())
    return all(parts * count % size == 0 or size == parts or (parts > 1 and size > count) for size in sizes)


def _move_channels_last(part: Part, options: Options) -> None:
    """PyTorch puts them right after the samples."""
    shape, sizes = part.spins.shape, {label.values.size for label in part.labels.values()}
    if len(shape) < 4 or shape[1] > MOST_CHANNELS or shape[1] >= min(shape[2:]):
        return
    if sizes & {shape[1], shape[0] * shape[1]}:
        return
    # Labels that repeat along the first axis show that it runs over samples, and not over temperatures.
    along = (label.values for label in part.labels.values() if label.values.size == shape[0])
    repeat = sizes == {1} or any(len(np.unique(values)) < values.size for values in along)
    if (options.expected.is_open and repeat) or (shape[1],) in options.expected.inner.values():
        part.spins = np.moveaxis(part.spins, 1, -1)
