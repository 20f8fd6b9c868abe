"""The ways in which labels may belong to samples."""

import math
from collections.abc import Iterator

import numpy as np

from .._base.checks import Array
from .labels import CHAIN, Quantity
from .parts import Label, Part
from .sources import about, grouped

_ONE_EACH = "one for each array"


def share_between_sizes(parts: list[Part]) -> None:
    """A list with one value for each array, which repeats from size to size, is not each size's own grid."""
    for index, part in enumerate(parts):
        for name, label in part.labels.items():
            if label.values.shape == (len(parts),) and len(np.unique(label.values)) < len(parts):
                part.labels[name] = label._replace(values=np.array(label.values[index]))


def matches(quantity: Quantity, parts: list[Part]) -> dict[str, Array]:
    """A value for each sample, under a description of each way. The usual way comes first."""
    labels = [part.labels[quantity.name] for part in parts]
    with about(parts[0].place):
        if all(label.values.size == 1 for label in labels):
            values = np.array([_values(quantity, label).item() for label in labels])
            found = {_ONE_EACH: values.repeat([math.prod(part.leading) for part in parts])}
        else:
            found = _shared_out(quantity, parts)
        _check(quantity, next(iter(found.values())), labels[0].origin)
    return found


def _values(quantity: Quantity, label: Label) -> Array:
    return label.values if quantity.name == CHAIN else label.numbers


def _shared_out(quantity: Quantity, parts: list[Part]) -> dict[str, Array]:
    by_part: dict[Part, dict[str, Array]] = {part: {} for part in parts}
    for group in grouped(parts, lambda part: id(part.labels[quantity.name].values)):
        label, shapes = group[0].labels[quantity.name], [part.leading for part in group]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        for way, spread in _ways(_values(quantity, label), shapes):
            for part, piece in zip(group, np.split(spread, ends[:-1]), strict=True):
                by_part[part][way] = piece
        if not by_part[group[0]]:
            raise ValueError(
                f"the {label.values.size:,} {quantity.plural} of {label.origin} do not divide "
                f"{ends[-1]:,} configurations, from {group[0].place} on, into equal blocks; "
                "give one for each sample, file or block"
            )
    found = by_part.values()
    ways = dict.fromkeys(way for own in found for way in own)
    return {way: np.concatenate([own.get(way, next(iter(own.values()))) for own in found]) for way in ways}


def _ways(values: Array, shapes: list[tuple[int, ...]]) -> Iterator[tuple[str, Array]]:
    """For arrays whose samples run over these shapes."""
    counts, size, flat = [math.prod(shape) for shape in shapes], values.size, values.ravel()
    total = sum(counts)
    if size == 1:
        yield _ONE_EACH, flat.repeat(total)
        return
    if size == total:
        is_reversed = values.ndim > 1 and values.shape == shapes[0][::-1]
        if not is_reversed or values.shape == shapes[0]:
            yield "one for each sample", flat
        if is_reversed:
            yield "one for each sample, with the axes in reverse", values.T.ravel()
        return
    if size == len(shapes):
        yield "to the arrays in order", flat.repeat(counts)
    axes = [axis for axis in range(len(shapes[0])) if all(own[axis : axis + 1] == (size,) for own in shapes)]
    for axis in axes:
        along = [flat[np.indices(shape)[axis].ravel()] for shape in shapes]
        yield f"along axis {axis} of the samples", np.concatenate(along)
    if not axes and total % size == 0:
        yield "in equal blocks", flat.repeat(total // size)
        yield "in turn", np.tile(flat, total // size)
    if not axes and len(shapes) > 1 and not any(count % size for count in counts):
        yield "in equal blocks of each array", np.concatenate([flat.repeat(n // size) for n in counts])


def _check(quantity: Quantity, values: Array, origin: str) -> None:
    if values.dtype.kind != "f":
        return
    valid, rule = np.isfinite(values), "finite"
    if quantity.name == "T":
        valid, rule = valid & (values >= 0), "finite and not negative"
    if not valid.all():
        row = valid.argmin()
        raise ValueError(f"its {quantity.plural} must be {rule}, but configuration {row} has {values[row]}")
    distinct = np.unique(values).tolist()
    counts_up = len(distinct) > 1 and distinct == list(range(len(distinct)))
    if quantity.name == "T" and counts_up and (quantity.given is None or distinct == [0, 1]):
        raise ValueError(
            f"its temperatures, from {origin}, count from 0 to {len(distinct) - 1}, so they are phase "
            "labels or a counter; give the temperatures themselves with the option temperature"
        )
