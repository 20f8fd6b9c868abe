"""From the ways in which people write a spin to the model's own."""

import numpy as np

from .._base.checks import Array, row_batches
from ..models import Model
from .layout import thinned
from .parts import Part


def _ising_spins(values: Array) -> Array:
    """±1 from 0/1 or booleans. Anything else is left for the model to refuse."""
    if values.dtype.kind != "b" and thinned(values).min() < 0:
        return values
    if values.dtype.kind == "b" or (values.min() == 0 and values.max() <= 1):
        spins = np.empty(values.shape, np.int8)
        for batch in row_batches(len(values), values[0].size, 2**17):
            spins[batch] = bits = values[batch]
            if bits.dtype.kind == "f" and (spins[batch] != bits).any():
                return values
            spins[batch] += spins[batch] - 1
        return spins
    return values


def _radians(angles: Array, degrees: bool | None) -> Array:
    if degrees:
        return np.radians(angles, dtype=np.float64)
    some = thinned(angles)
    largest = np.abs(some).max()
    if degrees is None and 20 < largest <= 360:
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


def number_states(parts: list[Part], q: int | None, may_be_angles: bool, degrees: bool | None) -> int:
    """Numbers the states from 0, and returns how many there are. A cold file alone could not tell."""
    if may_be_angles and (
        degrees or any((part.spins[0] % 1).any() or (part.spins[-1] % 1).any() for part in parts)
    ):
        if q is None:
            raise ValueError("clock spins that are given as angles need the option q")
        for part in parts:
            steps = _radians(part.spins, degrees) * (q / (2 * np.pi))
            part.spins = np.where(
                np.abs(steps - steps.round()) < 0.05,
                steps.round() % q,
                part.spins + 0.5 * (part.spins % 1 == 0),
            )
        return q
    low, high = min(part.spins.min() for part in parts), max(part.spins.max() for part in parts)
    if not np.isfinite([low, high]).all():
        return q or 256
    if low >= 1 and q in (None, high):
        for part in parts:
            part.spins = part.spins - 1
        high -= 1
    return q or int(np.clip(int(high) + 1, 2, 256))


def own_spins(model: Model, values: Array, degrees: bool | None) -> Array:
    if model.name in ("ising", "xy"):
        values = _ising_spins(values) if model.name == "ising" else _radians(values, degrees)
    try:
        return model.validate(values, "its configurations")
    except (ValueError, TypeError) as error:
        is_angles = model.name == "ising" and values.dtype.kind == "f" and np.mean(values[0] % 1 > 0) > 0.5
        is_bytes = model.name == "ising" and values.dtype == np.uint8 and values.max() > 16
        hint = "; if they are angles, the model is xy" * bool(is_angles)
        hint += "; if they are packed bits, set packed" * bool(is_bytes)
        raise ValueError(f"{error}{hint}") from error
