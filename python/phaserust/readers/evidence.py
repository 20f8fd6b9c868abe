"""How well some neighbours predict a spin, by pseudo-likelihood.

Each value counts only as above or below the mean. That is exact for Ising spins, and for any other kind
it keeps enough to tell which sites are neighbours.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .._base.checks import Array, Reals
from ..stats.pseudo_likelihood import Columns, loss_and_chances, maximise

#: Spins that a fit looks at. They fix a coupling to about 0.015, in a few milliseconds.
_SPINS = 2**14
#: Random sites that stand for a whole sample.
_FAR_SITES = 16
#: It only keeps frozen samples from diverging.
_RIDGE = 1.0
#: Surroundings with a larger mean than this are left out of the search for neighbours.
_UNANIMOUS = 0.7

_Item = TypeVar("_Item")


def evenly(items: Sequence[_Item], most: int) -> list[_Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


class Fit(NamedTuple):
    couplings: Reals
    errors: Reals
    loss: float


def fit(spins: Array, fields: Sequence[Array]) -> Fit:
    """One coupling for each field. A uniform field is always allowed for."""
    design = Columns((-2 * spins * np.stack([*fields, np.ones_like(spins)])).astype(np.float32)[:, None])
    couplings, loss = maximise(design, np.zeros(len(fields) + 1), _RIDGE)
    information = design.information(loss_and_chances(design.gains(couplings))[1])
    # Each bond is seen from both ends, which doubles the variance.
    errors = np.sqrt(2 * np.diag(np.linalg.inv(information + _RIDGE * np.eye(len(couplings)))))
    return Fit(couplings[:-1], errors[:-1], loss)


def _signs(values: Array, middle: float) -> Array:
    return np.where(values > middle, np.float32(1), np.float32(-1))


def _middle(values: Array) -> float:
    return float(np.nan_to_num(values.astype(float), posinf=0, neginf=0).mean())


class Entries:
    """Some entries of arrays of one shape, whose axes have no meaning yet."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        rng, self._size = np.random.default_rng(0), arrays[0].size
        self._arrays = evenly(arrays, max(64, _SPINS // self._size))
        count = min(self._size, _SPINS // len(self._arrays) + 1)
        self._places = np.sort([rng.choice(self._size, count, replace=False) for _ in self._arrays])
        self._middle = _middle(self._values(0))
        self.spins = self._at(0)

    def _values(self, steps: Array | int) -> Array:
        places = (self._places + steps) % self._size
        return np.concatenate([array.flat[own] for array, own in zip(self._arrays, places, strict=True)])

    def _at(self, steps: Array | int) -> Array:
        return _signs(self._values(steps), self._middle)

    def couplings(self, strides: set[int]) -> dict[int, tuple[float, float]]:
        """The strength and its error for entries that lie so far apart, all in one fit.

        Given a spin's true neighbours, other spins of its configuration say little more about it.
        """
        # A stride that is just off would stand in for the true one, if that were left out.
        unit = min(strides)
        near = {stride + shift for stride in strides for shift in (-unit, 0, unit)}
        steps = sorted(step for step in near if 0 < step < self._size)
        fields = np.stack([self._at(step) + self._at(-step) for step in steps])
        # Inside a large domain, any site predicts a spin as well as its neighbours do.
        mixed = np.abs(fields.mean(axis=0)) < 2 * _UNANIMOUS
        if not mixed.any():
            return dict.fromkeys(steps, (0.0, 1.0))
        found = fit(self.spins[mixed], list(fields[:, mixed]))
        return dict(zip(steps, zip(np.abs(found.couplings), found.errors, strict=True), strict=True))

    def loss(self, sides: dict[int, int]) -> float:
        """On a periodic lattice with a side for each stride."""

        def step(stride: int, sign: int) -> Array:
            place = self._places // stride % sides[stride]
            return np.asarray(stride * ((place + sign) % sides[stride] - place))

        pairs = [(step(stride, 1), step(stride, -1)) for stride in sides]
        if len(pairs) == 2:
            # Stripes of both directions show only in the diagonals.
            (down, up), (right, left) = pairs
            pairs += [(down + right, up + left), (down + left, up + right)]
        return fit(self.spins, [self._at(ahead) + self._at(behind) for ahead, behind in pairs]).loss


class Sites:
    """Some spins of configurations with the given cells, half of them on the boundary."""

    def __init__(self, configurations: Array, cells: tuple[int, ...]) -> None:
        rng, self.cells = np.random.default_rng(0), cells
        self._values = configurations.reshape(len(configurations), int(np.prod(cells)), -1)
        shape = (len(configurations), *cells, self._values.shape[-1])
        places = np.stack([rng.integers(side, size=_SPINS) for side in shape])
        axes = rng.integers(1, 1 + len(cells), size=_SPINS // 2)
        places[axes, np.arange(len(axes))] = rng.integers(2, size=len(axes)) * (np.array(shape)[axes] - 1)
        places = np.stack(np.unravel_index(np.unique(np.ravel_multi_index(tuple(places), shape)), shape))
        self.rows, self._places, self._inner = places[0], places[1:-1], places[-1]
        own = self._values[self.rows, np.ravel_multi_index(tuple(self._places), cells), self._inner]
        self._middle = _middle(own)
        self.spins = _signs(own, self._middle)
        sites = self._values.shape[1]
        flat = np.ravel_multi_index(tuple(self._places), cells)
        others = (flat + rng.integers(1, sites, (_FAR_SITES, len(flat)))) % sites
        #: The order of each spin's sample. Without it, any far site would pass for a weak neighbour.
        self.order = _signs(self._values[self.rows, others, self._inner], self._middle).mean(axis=0)

    def field(self, offset: Sequence[int], wraps: Sequence[bool], helix: str | None = None) -> Array:
        """The sum of the spins at this offset and its opposite. A helix runs in "C" or in "F" order."""
        total, sides = np.zeros_like(self.spins), np.array(self.cells)[:, None]
        for step in (np.array(offset)[:, None], -np.array(offset)[:, None]):
            places = self._places + step
            inside = ((places >= 0) & (places < sides) | np.array(wraps)[:, None]).all(axis=0)
            if helix is not None:
                order = -1 if helix == "F" else 1
                flat = np.ravel_multi_index(tuple(self._places[::order]), self.cells[::order])
                stride = int(step[::order, 0] @ np.cumprod([1, *self.cells[::order][:0:-1]])[::-1])
                places = np.stack(
                    np.unravel_index((flat + stride) % sides.prod(), self.cells[::order])[::order]
                )
            sites = np.ravel_multi_index(tuple(places), self.cells, mode="wrap")
            total += inside * _signs(self._values[self.rows, sites, self._inner], self._middle)
        return total
