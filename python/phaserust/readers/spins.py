"""From the ways in which people write a spin to the stored one."""

from collections.abc import Callable

import numpy as np

from .._base.checks import Array, row_batches
from ..models.spins import SIGNS, Angles, Spins
from .evidence import evenly
from .layouts import Expected
from .narrowing import fractions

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

    def rank(width: int) -> float:
        layouts = expected.layouts((*bits.shape[:-1], width), column_major=False)
        return min((layout.rank for layout in layouts if layout.is_last), default=np.inf)

    # The last byte of each row is padded.
    return bits[..., : min(range(bits.shape[-1], bits.shape[-1] - 8, -1), key=rank)]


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
        rows = array.shape[:-1]
        views += [array.reshape(*rows, -1, 2), array.reshape(*rows, 2, -1).swapaxes(-1, -2)]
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
            row = batch.start + np.argwhere(~unit)[0, 0]
            raise ValueError(f"row {row} holds a (cos, sin) pair that is NaN or no unit vector")
        angles[batch] = np.arctan2(sin, cos)
    return angles


def _counts(values: Array, test: Callable[[Array], Array]) -> int:
    """In batches, since a mask of all values would take as much room as they do."""
    batches = row_batches(len(values), values[0].size)
    return sum(int(np.count_nonzero(test(values[batch]))) for batch in batches)


def are_bits(values: Array) -> bool:
    """Whether they are 0 and 1, or the black and white of an image."""
    if values.dtype == bool or _some(values).min() < 0:
        return bool(values.dtype == bool)
    high = 255 if values.max() == 255 else 1
    return not _counts(values, lambda part: (part != 0) & (part != high))


def refuse_faults(values: Array, place_of: Callable[[int], str]) -> None:
    """Those that no kind of spin has."""
    rows = values.reshape(len(values), -1)
    if values.dtype.kind == "f" and _counts(rows, np.isfinite) < values.size:
        row = int(np.isfinite(rows).all(axis=1).argmin())
        raise ValueError(f"configuration {row}, in {place_of(row)}, holds NaN or infinity")
    # An array of ±1 that was set aside and never filled ends in zeros, which look like a third state.
    is_blank = rows[:, 0] == 0
    if is_blank.any() and rows[:, 0].min() == -1:
        blank, filled = (rows[evenly(np.flatnonzero(mask).tolist(), 64)] for mask in (is_blank, ~is_blank))
        if not blank.any() and (np.abs(filled) == 1).all():
            row = int(is_blank.argmax())
            raise ValueError(f"configuration {row} is all zeros, as if never written; cut off all such")


def has_strays(values: Array) -> bool:
    """Whether they are ±1 but for so few that those must be faults. Rare zeros may be vacancies."""
    return bool(values.all()) and _counts(values, lambda part: np.abs(part) != 1) < _STRAYS * values.size


def radians(angles: Array, degrees: bool | None) -> Array:
    if degrees is not None:
        return np.radians(angles, dtype=np.float64) if degrees else angles
    some = _some(angles)
    largest = float(np.abs(some).max())
    if _MOST_RADIANS < largest <= 360:
        raise ValueError(
            f"its angles reach {largest:.4g}, so they look like degrees; set degrees, "
            "or turn it off if they are unwrapped radians"
        )
    if some.size > 1000 and (0.99 < largest <= 1 or (1.98 < largest <= 2 and some.min() >= 0)):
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
        signs: Array = values.astype(bool).view(np.int8)
        signs += signs
        signs -= 1
        return signs
    return radians(values, degrees) if isinstance(kind, Angles) else values


def hint(values: Array) -> str:
    """What values may be that are no Ising spins, or fit no lattice."""
    if values.dtype == np.uint8 and values.max() > 16:
        return "; if they are packed bits, set packed"
    return "; if they are angles, the model is xy" if fractions(values) > 0.5 else ""
