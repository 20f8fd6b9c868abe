"""The patches that a kernel sees, one for each position or as a histogram."""

import itertools
import math
from typing import Any

import numpy as np

from .._base.checks import Array, row_batches

#: With more kinds of patch than this, a histogram is no smaller than the lattice.
MOST_PATTERNS = 512


def windows(array: Array, size: int, periodic: bool, spare: int = 0) -> Array:
    """``(n, places + spare, channels, *positions)`` from ``(n, channels, *grid)``.

    For each place in the kernel, it holds the entry there at every position. An open lattice is not wrapped.
    """
    count, grid = len(array), array.shape[2:]
    found = np.empty((count, size ** len(grid) + spare, *array.shape[1:]), array.dtype)
    flat = found.reshape(*found.shape[:2], -1)
    found[:, 0] = array
    for place, corner in list(enumerate(np.ndindex((size,) * len(grid))))[1:]:
        # Each place is an earlier one, moved by one site. One long copy, and then the seam, beats a
        # copy of each row.
        axis = max(axis for axis, step in enumerate(corner) if step)
        earlier, stride = place - size ** (len(grid) - 1 - axis), math.prod(grid[axis + 1 :])
        flat[:, place, :-stride] = flat[:, earlier, stride:]
        found[:, place].swapaxes(2 + axis, 0)[-1] = found[:, earlier].swapaxes(2 + axis, 0)[0]
    inside: Any = [slice(side - size + 1) for side in grid]
    return found if periodic else found[..., *inside]


def unfold(inputs: Array, size: int, periodic: bool) -> Array:
    """``(n, places × channels + 1, positions)`` from ``(n, channels, *grid)``.

    The last row is one, for the bias.
    """
    found, channels = windows(inputs, size, periodic, spare=1), inputs.shape[1]
    patches = found.reshape(len(found), found.shape[1] * channels, -1)[
        :, : (found.shape[1] - 1) * channels + 1
    ]
    patches[:, -1] = 1
    return patches


def patterns(alphabet: Array, shape: tuple[int, ...]) -> Array:
    """Every patch of this shape, in the order of the columns of `histograms`."""
    places = math.prod(shape)
    return np.asarray(alphabet[np.indices((len(alphabet),) * places).reshape(places, -1).T]).reshape(
        -1, *shape
    )


def histograms(prepared: Array, alphabet: Array, axes: int, size: int, periodic: bool) -> Array:
    """How often each of the `patterns` occurs in each sample, as a fraction of all positions."""
    per_cell = int(np.prod(prepared.shape[1 + axes :]))
    kinds = len(alphabet) ** (size**axes * per_cell)
    found = np.empty((len(prepared), kinds), np.float32)
    for batch in row_batches(len(prepared), prepared[0].size, 2**17):
        part = prepared[batch].reshape(-1, *prepared.shape[1 : 1 + axes], per_cell)
        digits = np.zeros(part.shape, np.uint8 if kinds <= 256 else np.uint16)
        for value in alphabet[:-1]:
            digits += part > value
        codes: Array = np.zeros(1, digits.dtype)
        entries = windows(np.moveaxis(digits, -1, 1), size, periodic)
        for place, site in np.ndindex(entries.shape[1:3]):
            codes = codes * len(alphabet) + entries[:, place, site]
        codes = codes.reshape(len(digits), -1)
        bins = codes + np.arange(len(codes))[:, None] * kinds
        found[batch] = (
            np.bincount(bins.ravel(), minlength=len(codes) * kinds).reshape(-1, kinds) / codes.shape[1]
        )
    return found


def faces_of_links(bases: list[Array], size: int) -> Array:
    """``[face, place and link]``: which inputs of a kernel surround each face of its first cell."""
    axes, masks = len(bases[0]), []
    corners = np.array(list(np.ndindex((size,) * axes)))
    for basis in bases:
        links = (corners[:, None] + basis).reshape(-1, axes)
        for first, second in itertools.combinations(np.eye(axes) / 2, 2):
            masks.append(np.abs(links - first - second).sum(axis=1) == 0.5)
    return np.array(masks)
