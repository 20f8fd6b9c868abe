"""One model at several sizes."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from .._base.checks import whole_number
from ..data.snapshots import Snapshots
from ..models import Model

#: By dimension: the default sizes. Small ones are cheap, and show how large the corrections to scaling are.
_SIZES = {1: (16, 32, 64, 128), 2: (8, 12, 16, 24, 32, 48, 64, 96), 3: (6, 8, 12, 16, 24), 4: (4, 6, 8, 10)}
#: By dimension: where to look for order first. These sides fit the periods 2, 3, and in a plane 4.
_SCAN_SIZE = {1: 24, 2: 12, 3: 6, 4: 6}
#: Below this side, the pattern of an order is hard to tell from its neighbours in the Fourier transform.
_SMALLEST_SCAN = 6


class Family:
    def __init__(self, make: Callable[[int], Model] | Model, sizes: Iterable[int] | None) -> None:
        if isinstance(make, Model):
            make = make.resized
        if not callable(make):
            raise TypeError(
                "model must be a function from a size to a model, such as phaserust.Ising, "
                f"or a list of data sets of several sizes, not {make!r}"
            )
        self._make, self._models = make, dict[int, Model]()
        #: The caller's sizes, if any.
        self.given = None if sizes is None else _checked(sizes)
        compared = self.given or [6, 12]
        sites = [self[size].n_sites for size in compared]
        if (np.diff(sites) <= 0).any():
            raise ValueError("model must return a larger lattice for each larger size")
        self.dimension = dimension_of(compared, sites)
        self._axes = int(np.clip(round(self.dimension), 1, 4))
        self.scan_size = _SCAN_SIZE[self._axes]
        if self.given:
            self.scan_size = next((size for size in self.given if size >= _SMALLEST_SCAN), self.given[-1])
        self.twisted_axes = twisted_axes(self[compared[0]], self[compared[-1]])

    def __getitem__(self, size: int) -> Model:
        if size not in self._models:
            model = self._make(size)
            if not isinstance(model, Model):
                raise TypeError("model must return a model for each size, as phaserust.Ising does")
            self._models[size] = model
        return self._models[size]

    def fitting(self, wanted: float, period: int) -> int | None:
        """The nearest size that fits an order and the model, if there is one."""
        # Odd sides would frustrate any staggered pattern, found or not.
        for step in (math.lcm(period, 2), math.lcm(period, 6)):
            size = step * max(1, math.floor(wanted / step + 0.5))
            with suppress(ValueError, LookupError):
                self[size]
                return size
        return None

    def sizes(self, period: int) -> list[int]:
        """Those to scale an order of this period with."""
        if self.given is None:
            fitted = {self.fitting(size, period) for size in _SIZES[self._axes]}
            sizes = sorted(size for size in fitted if size)
            return sizes if len(sizes) > 1 else [self.scan_size, 2 * self.scan_size]
        require_period({size: self[size].lattice.cells for size in self.given}, period)
        return self.given


def _checked(sizes: Iterable[int]) -> list[int]:
    given = np.ravel(np.array(list(sizes) if isinstance(sizes, Iterable) else sizes, object))
    distinct = sorted({whole_number("each of sizes", size, least=3) for size in given})
    if len(distinct) < 2:
        raise ValueError(
            f"sizes must hold at least two different sizes to compare, such as (16, 32, 64), not {sizes}"
        )
    return distinct


def require_period(cells: dict[int, tuple[int, ...]], period: int) -> None:
    for size, sides in cells.items():
        if max(sides) % period:
            raise ValueError(
                f"the order repeats after {period} cells, which does not fit the size {size}; "
                f"use sizes that are multiples of {period}"
            )


def dimension_of(sizes: list[int], sites: list[int]) -> float:
    """That of the axes which grow: one for a strip, and two for a film."""
    return round(math.log(sites[-1] / sites[0]) / math.log(sizes[-1] / sizes[0]), 6)


def sets_dimension(sets: dict[int, Snapshots]) -> float:
    return dimension_of(list(sets), [data.geometry.n_sites for data in sets.values()])


def twisted_axes(small: Model, large: Model) -> tuple[int, ...]:
    """The directions of space along which to measure the helicity modulus; none where vortices cannot unbind.

    That takes planar spins in two dimensions, with more than four directions (José et al., 1977).
    """
    sides = large.lattice.cells
    growing = [axis for axis, side in enumerate(small.lattice.cells) if side < sides[axis]]
    if not large.spins.planar or 0 < large.q < 5 or len(growing) != 2:
        return ()
    if not large.lattice.periodic:
        raise ValueError(
            "the helicity modulus needs periodic boundaries; "
            "the transition of the infinite lattice is the same with them"
        )
    # Along the longer side of a rectangle, spins that wind round the lattice would lower the modulus.
    shortest = min(sides[axis] for axis in growing)
    # The directions of space are in the reverse order of an array's axes.
    return tuple(len(sides) - 1 - axis for axis in growing if sides[axis] == shortest)
