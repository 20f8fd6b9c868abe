"""What kind of spin, on which lattice, an array of snapshots holds."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.checks import Array, choice, row_batches
from ..models import Lattice, Space
from ..models.hamiltonian import MOST_CHANNELS, MOST_STATES
from ..models.spins import Angles, Numbers, RealValues, Spins, UnitVectors
from .parameters import as_typed

#: Angles reach this close to both ends of a full turn, as a share of it.
_END_OF_TURN = 0.01
#: Even angles put a fiftieth of their values at each end. This allows for few hot samples among many cold
#: ones.
_LEAST_AT_END = 5e-4


def few_values(values: Array, most: int = MOST_STATES) -> Array | None:
    """The distinct values, rising, unless there are more than so many."""
    flat = values.reshape(len(values), -1)
    found = np.unique(flat[:: max(1, len(flat) // 64), :256])
    for batch in row_batches(*flat.shape):
        if len(found) > most:
            break
        part = flat[batch]
        found = np.union1d(found, part[np.logical_and.reduce([part != value for value in found])])
    return found if len(found) <= most else None


def fill_a_turn(values: Array) -> bool:
    """Whether the values run from 0 to 2π, or from −π to π, and crowd both ends as no bell's tails do."""
    ends, some = (
        np.array([values.min(), values.max()]) / (2 * np.pi),
        values[:: max(1, values.size // 2**20)] / (2 * np.pi),
    )
    if not any(np.abs(ends - turn).max() < _END_OF_TURN for turn in ((0, 1), (-0.5, 0.5))):
        return False
    return all((np.abs(some - end) < 2 * _END_OF_TURN).mean() > _LEAST_AT_END for end in ends)


def kind_of(values: Array, spins: str | None) -> Spins:
    choice("spins", spins, (None, "discrete", "angles", "real", "vectors"))
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("configurations must be finite, but hold NaN or infinity")
    if low == high:
        raise ValueError(
            f"configurations are constant: every entry is {low}, so there is nothing to learn from them"
        )
    if spins == "vectors":
        return UnitVectors()
    if spins in (None, "discrete"):
        states = few_values(values)
        if states is not None and len(np.unique(states.astype(np.float32))) == len(states):
            return Numbers(tuple((as_typed(states) + 0.0).tolist()))
        if spins == "discrete":
            raise ValueError(
                f'spins="discrete" takes up to {MOST_STATES} states, but the configurations hold more'
            )
    if spins == "angles" or (spins is None and fill_a_turn(values)):
        return Angles()
    some = values[:: max(1, values.size // 2**20)]
    return RealValues(
        float(some.mean(dtype=np.float64)), float(some.std(dtype=np.float64)) or float(high) - float(low)
    )


def space_of(
    values: Array, lattice: Lattice | int | Sequence[int] | None, spins: str | Spins | None
) -> Space:
    """Without a lattice, every axis after the first is a periodic one.

    With one, a further axis holds channels.
    """
    if values.ndim < 2 or values.size == 0:
        raise ValueError(
            "configurations must have a first axis of samples and at least one more, "
            f"not the shape {values.shape}"
        )
    kind = spins if isinstance(spins, Spins) else kind_of(values, spins)
    shape = values.shape[1 : values.ndim - len(kind.shape)]
    if lattice is None:
        if len(shape) > 4 or min(shape, default=0) < 2:
            raise ValueError(
                f"configurations of shape {values.shape} need 1 "
                "to 4 axes of at least two sites after the first; "
                "if the last axis holds channels, give the lattice"
            )
        return Space(Lattice(shape), kind)
    if not isinstance(lattice, Lattice):
        lattice = Lattice(
            (lattice,) if isinstance(lattice, int) and len(shape) == 1 and shape[0] == lattice else lattice
        )
    if shape in (lattice.shape, (lattice.n_sites,)) or values.shape[1:] == (
        lattice.n_sites * math.prod(kind.shape),
    ):
        return Space(lattice, kind)
    if shape[:-1] == lattice.shape and shape[-1] <= MOST_CHANNELS:
        return Space(lattice, kind, shape[-1])
    raise ValueError(
        f"lattice, the {lattice}, does not fit configurations of shape {values.shape}: each must have the "
        f"shape {lattice.shape}, with or without a last axis of up to {MOST_CHANNELS} channels"
    )
