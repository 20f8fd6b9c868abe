"""How well some neighbours predict a spin, by pseudo-likelihood.

Each value counts only as above or below the mean. That is exact for Ising spins, and for any other kind
it keeps enough to tell which sites are neighbours.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._base.checks import Array, Reals
from ..stats.pseudo_likelihood import Columns, loss_and_chances, maximise

#: In nats: a likelihood ratio of five standard deviations, doubled as each bond is seen from both ends.
CLEAR = 25.0
#: Between two usual readings, the less usual one must gain this much: a likelihood ratio of about seven.
FAINT = 4.0
#: Spins that a fit looks at. They fix a coupling to about 0.015, in a few milliseconds.
_SPINS = 2**14
#: Random sites that stand for a whole sample.
_FAR_SITES = 16
#: Of the orders that are looked for. Three sublattices are the most that are usual.
_LONGEST_PERIOD = 3
#: Stretches of the data whose scatter gives errors.
_BLOCKS = 64
#: A lead must be so many times the error that its scatter between sites gives.
_SITE_ERRORS = 3.0
#: It only keeps frozen samples from diverging.
_RIDGE = 1.0
#: Surroundings with a larger mean than this are ordered, and left out of the search for neighbours.
UNANIMOUS = 0.7


def evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


class Fit(NamedTuple):
    #: The last is that of a uniform field.
    couplings: Reals
    loss: float
    design: Columns

    def errors(self, blocks: Array) -> Reals:
        """No smaller than the scatter between blocks shows, since the spins of one sample go together."""
        chances = loss_and_chances(self.design.gains(self.couplings))[1]
        inverse = np.linalg.inv(self.design.information(chances) + _RIDGE * np.eye(len(self.couplings)))
        pulls = inverse @ [np.bincount(blocks, scores) for scores in self.design.expected(chances)]
        # Each bond is seen from both ends, which doubles the variance.
        return np.asarray(np.sqrt(np.maximum(2 * np.diag(inverse), np.sum(pulls**2, axis=1))))

    def lead(self, other: Self, sites: Array, concerned: float = math.inf) -> float:
        """In nats, or zero if it rests on a few sites, as where all samples share their random bonds.

        Where only so many sites are `concerned`, as at the ends of a chain, half of them suffice.
        """
        ours, theirs = (np.logaddexp(0, one.design.gains(one.couplings)[0]) for one in (self, other))
        gains, least = np.bincount(sites, theirs - ours), min(_SITE_ERRORS, math.sqrt(concerned / 2))
        return other.loss - self.loss if gains.sum() > least * np.linalg.norm(gains) else 0


def fit(spins: Array, fields: Sequence[Array], start: Reals | None = None) -> Fit:
    """One coupling for each field. A uniform field is always allowed for."""
    design = Columns((-2 * spins * np.stack([*fields, np.ones_like(spins)])).astype(np.float32)[:, None])
    return Fit(*maximise(design, np.zeros(len(fields) + 1) if start is None else start, _RIDGE), design)


class Probe:
    """Some entries of arrays of one shape, and the entries around them.

    A lattice is given as its `sides`, each under the distance of its neighbours in the flattened array.
    """

    def __init__(self, arrays: Sequence[Array], places: Array) -> None:
        self._flat = [array.ravel() if array.flags.c_contiguous else array.flat for array in arrays]
        self.arrays, self._size, self.places = len(arrays), arrays[0].size, places.ravel()
        self._middle = np.nan_to_num(self._values(0).astype(float), posinf=0, neginf=0).mean()
        self.spins = self.at(0)
        self._losses: dict[tuple[tuple[int, int], ...], float] = {}

    @classmethod
    def anywhere(cls, arrays: Sequence[Array]) -> Self:
        rng, size = np.random.default_rng(0), arrays[0].size
        some = evenly(arrays, max(64, _SPINS // size))
        count = min(size, _SPINS // len(some) + 1)
        return cls(some, np.sort([rng.choice(size, count, replace=False) for _ in some]))

    @classmethod
    def half_on_the_boundary(cls, configurations: Array) -> Self:
        """Of an array with the axes ``[sample, *cells, spin in its cell]``."""
        rng, shape = np.random.default_rng(0), configurations.shape
        places = np.stack([rng.integers(side, size=_SPINS) for side in shape])
        axes = rng.integers(1, len(shape) - 1, size=_SPINS // 2)
        places[axes, np.arange(len(axes))] = rng.integers(2, size=len(axes)) * (np.array(shape)[axes] - 1)
        return cls([configurations], np.unique(np.ravel_multi_index(tuple(places), shape)))

    def _values(self, steps: Array | int) -> Array:
        places: Array = ((self.places + steps) % self._size).reshape(self.arrays, -1)
        return np.concatenate([flat[own] for flat, own in zip(self._flat, places, strict=True)])

    def at(self, steps: Array | int) -> Array:
        return np.where(self._values(steps) > self._middle, np.float32(1), np.float32(-1))

    def fields(
        self, sides: dict[int, int], open_axes: Sequence[int] = (), helix: int | None = None
    ) -> list[Array]:
        """The sum of both neighbours along each axis and, since stripes show only there, a plane's diagonals.

        A step over the boundary of the axis `helix` leads to the next line.
        """
        strides, lengths = np.array(list(sides.items())).T[..., None]
        own = self.places // strides % lengths

        def neighbour(offset: Array) -> Array:
            crossings, moved = np.divmod(own + offset[:, None], lengths)
            if helix is not None:
                moved[1 - helix] = (moved[1 - helix] + crossings[helix]) % lengths[1 - helix]
            return np.where(
                crossings[list(open_axes)].any(axis=0), 0, self.at((strides * (moved - own)).sum(axis=0))
            )

        offsets = (
            np.array([[1, 0], [0, 1], [1, 1], [1, -1]]) if len(sides) == 2 else np.eye(len(sides), dtype=int)
        )
        return [neighbour(offset) + neighbour(-offset) for offset in offsets]

    def loss(self, sides: dict[int, int]) -> float:
        """On a periodic lattice. The order is allowed for, or more neighbours would always fit better."""
        if (key := tuple(sides.items())) not in self._losses:
            self._losses[key] = fit(self.spins, [self.order(sides), *self.fields(sides)]).loss
        return self._losses[key]

    def order(self, sides: dict[int, int]) -> Array:
        """Of each spin's sample. Without it, any far site would pass for a weak neighbour."""
        sites, stride = math.prod(sides.values()), min(sides)
        own = self.places // stride % sites
        others = (own + np.random.default_rng(1).integers(1, sites, (_FAR_SITES, len(own)))) % sites
        return np.asarray(np.mean([self.at(stride * (other - own)) for other in others], axis=0))

    def correlation(self, stride: int, side: int) -> float:
        """The largest along one axis. Stripes and sublattices show only beyond the nearest neighbour."""
        own = self.places // stride % side
        distances = range(1, min(_LONGEST_PERIOD, side - 1) + 1)
        others = (self.at(stride * ((own + distance) % side - own)) for distance in distances)
        return max((abs(float(np.mean(self.spins * other))) for other in others), default=0)

    def couplings(self, strides: set[int]) -> dict[int, tuple[float, float]]:
        """The strength and its error for entries that lie so far apart, all in one fit.

        Given a spin's true neighbours, other spins of its configuration say little more about it.
        """
        # A stride that is just off would stand in for the true one, if that were left out.
        unit = min(strides)
        near = {stride + shift for stride in strides for shift in (-unit, 0, unit)}
        steps = sorted(step for step in near if 0 < step < self._size)
        fields = np.stack([self.at(step) + self.at(-step) for step in steps])
        # Inside a large domain, any site predicts a spin as well as its neighbours do.
        mixed = np.abs(fields.mean(axis=0)) < 2 * UNANIMOUS
        if not mixed.any():
            return dict.fromkeys(steps, (0.0, 1.0))
        found = fit(self.spins[mixed], list(fields[:, mixed]))
        errors = found.errors(np.flatnonzero(mixed) * _BLOCKS // len(mixed))
        return {step: (abs(found.couplings[k]), errors[k]) for k, step in enumerate(steps)}
