"""Which symmetries snapshots have, by testing each candidate against them.

If an operation is a symmetry, any feature of a sample and of its image have the same mean, at every
value of the parameters. The features are short products of random projections of the spins.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import chdtri

from .._base.checks import Array, Reals
from ..models import Space
from ..models.spins import Discrete, RealValues, SpinGroup, UnitVectors
from ..models.symmetry import PointOperation, Symmetry, point_operations
from ..stats.estimates import group_sums

#: The chance of rejecting a true symmetry, which only costs some training samples.
_FALSE_ALARM = 1e-3
#: Spins that are looked at. A broken symmetry that so many do not show cannot blind a network either.
_MOST_SPINS = 2**19
_FEWEST_SAMPLES = 400
#: Stretches of the parameters that are tested apart, since a field through zero cancels in the whole.
_STRETCHES = 8


class _Test:
    def __init__(self, space: Space, samples: Array, stretches: Array, groups: Array) -> None:
        self.space, self.samples, rng = space, samples, np.random.default_rng(0)
        self.cells = np.unique(np.stack([stretches, groups]), axis=1, return_inverse=True)[1].ravel()
        self.stretch_of_cell = stretches[np.unique(self.cells, return_index=True)[1]]
        width = space.spins.inputs(samples[:1]).size // int(np.prod(space.cells))
        # No weight is near zero, so that no product of channels is lost.
        sizes, signs = rng.uniform(0.5, 1.5, (4, width)), rng.choice([-1, 1], (4, width))
        self.directions = (sizes * signs).astype(np.float32)
        # Flat, staggered, smooth and rough weights over the cells show what depends on position.
        places = np.indices(space.cells).reshape(len(space.cells), -1)
        smooth = np.cos(2 * np.pi * places / np.array(space.cells)[:, None] + 1)
        weights = [np.ones(places.shape[1]), *(-1.0) ** places, (-1.0) ** places.sum(axis=0), *smooth]
        self.weights = np.array([*weights, rng.normal(size=places.shape[1])], np.float32).T
        self.features = self._features(samples)

    def _features(self, samples: Array) -> Reals:
        cells, axes = self.space.cells, tuple(range(1, 1 + len(self.space.cells)))
        inputs = (
            self.space.spins.inputs(samples).reshape(len(samples), *cells, -1).astype(np.float32, copy=False)
        )
        projections = [np.einsum("...c,c->...", inputs, direction) for direction in self.directions]
        first, second, third, _ = projections
        steps = [
            step for step in itertools.product((0, 1, -1), repeat=len(cells)) if 0 < np.abs(step).sum() <= 2
        ]
        steps = (
            [step for step in steps if step > (0,) * len(cells)] if self.space.lattice.kind != "graph" else []
        )
        pairs = [first * np.roll(second, step, axes) for step in steps]
        fields = [first, second, first * second, first * second * third, *pairs]
        by_place = [field.reshape(len(field), -1) @ self.weights for field in fields]
        return np.column_stack([*by_place, *self._many_spin_sums(projections)]).astype(np.float64)

    def _many_spin_sums(self, projections: list[Array]) -> Iterator[Array]:
        """Products of three and four spins round a face. Triangles and plaquettes show in no pair."""
        axes = range(1, 1 + len(self.space.cells)) if self.space.lattice.kind != "graph" else ()
        faces: list[tuple[tuple[int, ...], Any]] = [
            (face, ((0, 0), (0, 1), (1, 0), (1, 1))) for face in itertools.combinations(axes, 2)
        ]
        faces += [((1,), ((0,), (1,), (2,), (3,)))] if len(axes) == 1 else []
        # With several spins in a cell, a product may visit one cell twice.
        pick = itertools.combinations_with_replacement if self.space.per_cell > 1 else itertools.combinations
        for face, corners in faces:
            moved = [{step: np.roll(field, step, face) for step in corners} for field in projections]
            for steps in (*pick(corners, 3), *pick(corners, 4)):
                if len(set(steps)) > 2:
                    factors = [
                        own[step].reshape(len(projections[0]), -1)
                        for own, step in zip(moved, steps, strict=False)
                    ]
                    yield np.einsum("ns,ns->n", functools.reduce(np.multiply, factors[1:]), factors[0])

    def passes(self, operation: Callable[[Array], Array]) -> bool:
        changes = self._features(operation(self.samples)) - self.features
        # What changes only by rounding does not change.
        changes[np.abs(changes) < 1e-4 * np.abs(self.features).mean(axis=0)] = 0
        sums = group_sums(changes, self.cells)[0]
        totals, squares = (group_sums(power, self.stretch_of_cell)[0] for power in (sums, sums**2))
        scores = (totals**2 / np.maximum(squares, 1e-300)).sum(axis=0)
        return bool(scores.max() < chdtri(len(totals), _FALSE_ALARM / len(scores)))


def find_symmetry(space: Space, configurations: Array, points: Array, groups: Array) -> Symmetry:
    """`points` orders the samples along the parameters, and `groups` are independent of each other."""
    count = max(_FEWEST_SAMPLES, _MOST_SPINS // space.n_sites)
    rows = np.sort(np.random.default_rng(0).permutation(len(configurations))[:count])
    # Two parameters can each run through zero, so the stretches follow one and then the other.
    stretches = sum(
        _STRETCHES**axis * (index[rows] * _STRETCHES // (index.max() + 1))
        for axis, index in enumerate(points)
    )
    test = _Test(space, configurations[rows], np.asarray(stretches), groups[rows])
    if space.lattice.kind == "graph":
        return Symmetry(_spin_group(test))
    axes = range(1, 1 + len(space.cells))
    translations = space.lattice.periodic and all(
        test.passes(functools.partial(np.roll, shift=1, axis=axis)) for axis in axes
    )
    return Symmetry(_spin_group(test), _point_group(test), translations)


def _spin_group(test: _Test) -> SpinGroup:
    kind = test.space.spins
    if isinstance(kind, Discrete):
        order = np.arange(len(kind.states))

        def keeps(images: Array) -> bool:
            return test.passes(lambda x: kind.values[images][kind.indices(x)])

        shifts = len(order) > 2 and keeps(np.roll(order, 1))
        return SpinGroup(keeps(order[::-1]), shifts, shifts and keeps(np.r_[1, 0, order[2:]]))
    mirror = test.passes(np.negative)
    if isinstance(kind, RealValues):
        return SpinGroup(mirror)
    if isinstance(kind, UnitVectors):
        rng = np.random.default_rng(0)
        return SpinGroup(mirror, test.passes(lambda x: kind.transformed(x, SpinGroup(rotations=True), rng)))
    return SpinGroup(mirror, test.passes(lambda x: x + np.float32(1)))


def _rearranged(targets: Array, samples: Array) -> Array:
    return samples.reshape(len(samples), len(targets), -1).take(targets, axis=1).reshape(samples.shape)


def _point_group(test: _Test) -> tuple[PointOperation, ...]:
    """The group that those reflections and exchanges of two axes generate which the data have."""
    space, axes = test.space, len(test.space.cells)
    identity = np.eye(axes, dtype=int)
    fitting = [
        one
        for one in point_operations(axes, space.per_cell)
        if one.keeps_boxes and one.fits(space.cells, False)
    ]
    generators = []
    for operation in fitting:
        matrix = np.array(operation.matrix)
        changed = (matrix != identity).any(axis=0).sum()
        simple = changed == 1 or (changed == 2 and matrix.min() == 0) or (matrix == -identity).all()
        # Reversing an axis would also have to move the spins on its links.
        movable = space.per_cell == 1 or matrix.min() == 0
        if simple and movable and test.passes(functools.partial(_rearranged, operation.targets(space.cells))):
            generators.append(operation)
    group = [fitting[0]]
    for member in group:
        group += [new for new in dict.fromkeys(member.then(one) for one in generators) if new not in group]
    return tuple(group)
