"""The patches that a kernel sees, one for each position or as a histogram."""

import itertools
from collections.abc import Iterator

import numpy as np

from .._checks import Array, row_batches

#: With more kinds of patch than this, a histogram is no smaller than the lattice.
MOST_PATTERNS = 512


def windows(array: Array, axes: range, size: int, periodic: bool) -> Iterator[Array]:
    """For each place in the kernel, the entry there at every position. An open lattice is not wrapped."""
    for axis in axes if periodic else ():
        array = np.concatenate([array, array[(slice(None),) * axis + (slice(size - 1),)]], axis)
    lengths = [array.shape[axis] - size + 1 for axis in axes]
    for corner in itertools.product(range(size), repeat=len(axes)):
        view = [slice(start, start + length) for start, length in zip(corner, lengths, strict=True)]
        yield array[(slice(None),) * axes[0] + tuple(view)]


def unfold(inputs: Array, size: int, periodic: bool) -> Array:
    """``(n, places × channels + 1, positions)`` from ``(n, channels, *grid)``.

    The last row is one, for the bias.
    """
    views = list(windows(inputs, range(2, inputs.ndim), size, periodic))
    count, channels, *positions = views[0].shape
    patches = np.empty((count, len(views) * channels + 1, *positions), inputs.dtype)
    for place, view in enumerate(views):
        patches[:, place * channels : (place + 1) * channels] = view
    patches[:, -1] = 1
    return patches.reshape(count, patches.shape[1], -1)


def patterns(alphabet: range, shape: tuple[int, ...]) -> Array:
    """Every patch of this shape, in the order of the columns of `histograms`."""
    return np.array(list(itertools.product(alphabet, repeat=int(np.prod(shape)))), np.int8).reshape(
        -1, *shape
    )


def histograms(prepared: Array, alphabet: range, axes: int, size: int, periodic: bool) -> Array:
    """How often each of the `patterns` occurs in each sample, as a fraction of all positions."""
    per_cell = int(np.prod(prepared.shape[1 + axes :]))
    kinds = len(alphabet) ** (size**axes * per_cell)
    found = np.empty((len(prepared), kinds), np.float32)
    for batch in row_batches(len(prepared), prepared[0].size, 2**17):
        digits = (
            prepared[batch].astype(np.int8).reshape(-1, *prepared.shape[1 : 1 + axes], per_cell)
            - alphabet.start
        )
        digits = (digits >> (alphabet.step - 1)).astype(np.uint8 if kinds <= 256 else np.uint16)
        codes: Array = np.zeros(1, digits.dtype)
        for view in windows(digits, range(1, 1 + axes), size, periodic):
            for site in range(per_cell):
                codes = codes * len(alphabet) + view[..., site]
        codes = codes.reshape(len(digits), -1)
        bins = codes + np.arange(len(codes))[:, None] * kinds
        found[batch] = (
            np.bincount(bins.ravel(), minlength=len(codes) * kinds).reshape(-1, kinds) / codes.shape[1]
        )
    return found
