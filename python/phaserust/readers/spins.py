"""From the ways in which people write a spin to the stored one."""

import numpy as np

from .._base.checks import Array, row_batches
from ..models.spins import SIGNS, Angles, Spins
from .evidence import evenly
from .layouts import Expected
from .sources import fractions

#: Text files hold few decimals, so a length or a clock's direction may be off by this much.
_TOLERANCE = 0.02
#: Unwrapped radians seldom reach this far, and degrees always do.
_MOST_RADIANS = 20
#: No state of a real spin is rarer than this over a whole scan, unless it is a vacancy.
_STRAYS = 1e-3


def _some(array: Array) -> Array:
    return array[:: max(1, min(array.size // 2**16, len(array) // 8))]


def unpacked(array: Array, expected: Expected) -> Array:
    if array.min() < 0 or array.max() > 255 or (array % 1).any():
        raise ValueError("packed bits must be whole numbers from 0 to 255")
    bits = np.unpackbits(array.astype(np.uint8, copy=False), axis=-1)
    # The last byte of each row is padded.
    shapes = [(*bits.shape[:-1], bits.shape[-1] - padding) for padding in range(8)]
    ranks = [
        min(
            (
                layout.rank
                for layout in expected.layouts(shape, False)
                if layout.axes.stop == len(layout.view)
            ),
            default=np.inf,
        )
        for shape in shapes
    ]
    return bits[..., : shapes[int(np.argmin(ranks))][-1]]


def are_unit_vectors(array: Array) -> bool:
    """Along the last axis."""
    some = _some(array)
    # Whole numbers that are never negative are rather states.
    may_be = some.dtype.kind == "f" or some.min() < 0
    return bool(may_be and np.mean(np.abs(np.linalg.norm(some, axis=-1) - 1) < _TOLERANCE) > 0.99)


def _as_pairs(array: Array) -> list[Array]:
    """Views with (cos, sin) last, if they lay along an axis, side by side in a row, or in its halves."""
    views = [np.moveaxis(array, axis, -1) for axis in range(array.ndim)[::-1] if array.shape[axis] == 2]
    if array.shape[-1] % 2 == 0 and array.shape[-1] > 2:
        views += [
            array.reshape(*array.shape[:-1], -1, 2),
            array.reshape(*array.shape[:-1], 2, -1).swapaxes(-1, -2),
        ]
    return views


def pairing(array: Array) -> int | None:
    """Which of the ways to hold (cos, sin) pairs this array follows, if any."""
    return next((way for way, view in enumerate(_as_pairs(array)) if are_unit_vectors(view)), None)


def angles_of_pairs(array: Array, way: int) -> Array:
    pairs = _as_pairs(array)[way]
    angles = np.empty(pairs.shape[:-1], np.float32)
    for batch in row_batches(len(pairs), pairs[0].size):
        cos, sin = np.moveaxis(pairs[batch], -1, 0)
        if not (unit := np.abs(np.hypot(cos, sin) - 1) < _TOLERANCE).all():
            raise ValueError(
                f"row {batch.start + np.argwhere(~unit)[0, 0]} holds a (cos, sin) pair "
                "that is NaN or no unit vector"
            )
        angles[batch] = np.arctan2(sin, cos)
    return angles


def are_bits(values: Array) -> bool:
    """Whether they are 0 and 1, or the black and white of an image."""
    if values.dtype == bool:
        return True
    if _some(values).min() < 0:
        return False
    high = 255 if values.max() == 255 else 1
    return all(
        ((part := values[batch]) == high).sum() == np.count_nonzero(part)
        for batch in row_batches(len(values), values[0].size)
    )


def signs_of_bits(values: Array) -> Array:
    signs = (values != 0).view(np.int8) if values.dtype != bool else values.view(np.int8).copy()
    signs += signs
    signs -= 1
    return np.asarray(signs)


def finite_rows(values: Array) -> Array:
    rows = values.reshape(len(values), -1)
    return np.concatenate([np.isfinite(rows[batch]).all(axis=1) for batch in row_batches(*rows.shape)])


def has_strays(values: Array) -> bool:
    """Whether they are ±1 but for so few that those must be faults. Rare zeros may be vacancies."""
    rows = values.reshape(len(values), -1)
    is_odd = (np.abs(rows[batch]) != 1 for batch in row_batches(*rows.shape))
    return bool(np.count_nonzero(values) == values.size and sum(map(np.sum, is_odd)) < _STRAYS * values.size)


def refuse_blanks(values: Array) -> None:
    """An array of ±1 that was set aside and never filled ends in zeros, which look like a third state."""
    rows = values.reshape(len(values), -1)
    is_blank = rows[:, 0] == 0
    if is_blank.any() and rows[:, 0].min() == -1:
        blank, filled = (rows[evenly(np.flatnonzero(mask).tolist(), 64)] for mask in (is_blank, ~is_blank))
        if not blank.any() and (np.abs(filled) == 1).all():
            raise ValueError(
                f"configuration {is_blank.argmax()} is all zeros, as if never written; cut off all such"
            )


def radians(angles: Array, degrees: bool | None) -> Array:
    if degrees:
        return np.asarray(np.radians(angles, dtype=np.float64))
    some = _some(angles)
    largest = float(np.abs(some).max())
    if degrees is None and _MOST_RADIANS < largest <= 360:
        raise ValueError(
            f"its angles reach {largest:.4g}, so they look like degrees; set degrees, "
            "or turn it off if they are unwrapped radians"
        )
    if (
        degrees is None
        and some.size > 1000
        and (0.99 < largest <= 1 or (1.98 < largest <= 2 and some.min() >= 0))
    ):
        raise ValueError(
            f"its values end at {largest:.0f}, so they look like Ising spins, or angles in units of π; "
            "if they are radians, turn degrees off"
        )
    return angles


def numbered_states(values: Array, q: int | None, planar: bool, degrees: bool | None) -> tuple[Array, int]:
    """States from 0, and how many there are."""
    if planar and (degrees or fractions(values)):
        if q is None:
            raise ValueError("clock spins that are given as angles need the option q")
        steps = radians(values, degrees) * (q / (2 * np.pi))
        if (off := ~(np.abs(steps - steps.round()) < q * _TOLERANCE / 2)).any():
            raise ValueError(
                f"configuration {np.argwhere(off)[0, 0]} holds the angle {values[off][0]}, "
                f"which is none of {q} directions"
            )
        return steps.round() % q, q
    low, high = float(values.min()), float(np.nan_to_num(values.max(), nan=255))
    if low >= 1 and q in (None, high):
        values, high = values - 1, high - 1
    return values, q or int(np.clip(high + 1, 2, 256))


def stored_form(values: Array, kind: Spins, degrees: bool | None) -> Array:
    if kind == SIGNS and are_bits(values):
        return signs_of_bits(values)
    return radians(values, degrees) if isinstance(kind, Angles) else values


def hint(values: Array, kind: Spins) -> str:
    """What values that are no such spins may be."""
    if kind == SIGNS and fractions(values) > 0.5:
        return "; if they are angles, the model is xy"
    return (
        "; if they are packed bits, set packed"
        if kind == SIGNS and values.dtype == np.uint8 and values.max() > 16
        else ""
    )
