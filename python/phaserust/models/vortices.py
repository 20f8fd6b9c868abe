"""Angles, and the vortices that they form."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.checks import Array, choice, numeric_array, row_batches, thread_count

TURN = np.float32(2 * np.pi)
#: With fewer spins than this, waking other threads takes longer than measuring does.
THREADED_SITES = 2**18


def wrap_angles(angles: Array) -> NDArray[np.float32]:
    """Single precision in [0, 2π). What is not finite becomes NaN."""
    with np.errstate(invalid="ignore", over="ignore"):
        wrapped = angles.astype(np.float32)
        if not are_wrapped(wrapped):
            whole = np.multiply(angles, 1 / (2 * np.pi), dtype=np.float64)
            np.floor(whole, out=whole)
            whole *= 2 * np.pi
            np.subtract(angles, whole, out=wrapped, casting="same_kind")
            wrapped[(wrapped >= TURN) | (wrapped < 0)] = 0
    return wrapped


def are_wrapped(angles: Array) -> bool:
    return angles.dtype == np.float32 and bool(angles.min(initial=0) >= 0 and angles.max(initial=0) < TURN)


def vorticity(angles: ArrayLike, boundary: str = "periodic") -> NDArray[np.int8]:
    """The winding number of each plaquette: +1 for a vortex and -1 for an antivortex.

    Plaquettes are walked anticlockwise, with x the column and y the row. Each bond is wrapped once,
    along +x or +y, into [-π, π), so the windings on a torus add up to zero.

    Parameters
    ----------
    angles : array of shape (..., rows, columns)
        In radians.
    boundary : {"periodic", "open"}

    Returns
    -------
    ndarray of int8
        Entry (y, x) is the plaquette from (x, y) to (x + 1, y + 1). An open lattice has one row and
        one column fewer than `angles`.

    Examples
    --------
    >>> vorticity(np.radians([[225, 315], [135, 45]]), boundary="open")
    array([[1]], dtype=int8)
    """
    choice("boundary", boundary, ("periodic", "open"))
    array = numeric_array("angles", angles)
    if array.ndim < 2 or min(array.shape[-2:]) < 2:
        raise ValueError(
            f"angles must have the shape (..., rows, columns) with both at least 2, not {array.shape}"
        )
    return windings(array, None, boundary == "periodic")


def windings(angles: Array, states: int | None, periodic: bool) -> NDArray[np.int8]:
    """As `vorticity`, for radians or for directions numbered from 0 to `states` - 1."""
    shape = angles.shape[-2:]
    matrices = angles.reshape(-1, *shape)
    found = np.empty(matrices.shape, np.int8)
    for batch in row_batches(len(matrices), shape[0] * shape[1]):
        part = matrices[batch]
        if states:
            part = part.astype(np.float32)
        elif not are_wrapped(part):
            part = wrap_angles(part)
            if np.isnan(part).any():
                raise ValueError("angles must be finite")
        threads = thread_count(-1) if part.size > THREADED_SITES else 1
        found[batch] = _core.vorticity(part.ravel(), shape, states or float(TURN), threads).reshape(
            part.shape
        )
    found = found.reshape(angles.shape)
    return found if periodic else np.ascontiguousarray(found[..., :-1, :-1])
