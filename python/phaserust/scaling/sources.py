"""Thermal samples of several sizes, as the methods see them: given once, or drawn where they are needed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np

from .._base.checks import Reals
from ..data.dataset import Dataset
from ..data.thermodynamics import spread_evenly
from ..models import Model
from ..sampling.blocks import Bias
from .curves import Averages, Curves, State
from .family import dimension_of, twisted_axes
from .observer import Observer, OrderFunction, order_name
from .transition import NotLocatedError

#: Runs that may follow a feature of one size, each about three standard deviations of the energy further.
_MOST_MOVES = 8


class NotCoveredError(NotLocatedError):
    """A feature lies outside the temperatures that the samples cover."""


class Source(ABC):
    """
    Attributes
    ----------
    sizes : list of int
    bounds : (float, float)
        Where to look first.
    steepest : float
        About where the energy of a small size changes fastest.
    level : float or None
        The log-odds at which the Binder cumulants were last compared.
    unsettled : tuple of float
        The temperatures at which a survey did not reach equilibrium.
    """

    sizes: list[int]
    bounds: tuple[float, float]
    steepest: float
    dimension: float
    order: OrderFunction | None
    twisted_axes: tuple[int, ...]
    can_sample = False
    level: float | None = None
    unsettled: tuple[float, ...] = ()

    @abstractmethod
    def model(self, size: int) -> Model: ...

    @abstractmethod
    def curves(self, size: int) -> Curves: ...

    @abstractmethod
    def by_order(self) -> Self:
        """The same source, with curves of their own that keep the distribution of the magnetisation."""

    def survey(self, size: int, temperatures: Reals) -> Curves:
        """Rough curves, which hold these temperatures too if they can be sampled."""
        return self.curves(size)

    def explore(self, size: int, temperature: float, bias: Bias | None = None) -> bool:
        """Adds a short run to the `curves`, if it can."""
        return False

    def deepen(self, size: int, temperature: float, bias: Bias | None = None, aim: str = "") -> None:  # noqa: B027
        """Adds as many samples as the size is still owed for this aim, if it can."""

    def affordable(self, size: int) -> bool:
        """Whether a size that has not been sampled yet should be."""
        return True

    def pure_phases(self, temperature: float) -> Reals | None:
        """``[start, time, chain]``: energies of a large lattice after an ordered and a random start."""
        return None

    def follow(self, size: int, score: Callable[[Averages], Reals], guess: float) -> tuple[float, bool]:
        """The temperature near a guess with the highest score, and whether both its sides are covered."""
        curves = self.curves(size)
        if not curves.counts or not curves.covers(guess)[0]:
            self.explore(size, guess)
        for _ in range(_MOST_MOVES):
            guess, side = curves.best(score, guess)
            if not side or not self.explore(size, guess + side * curves.width(guess)):
                break
        return guess, not side

    def reach(self, size: int, name: str, level: float, guess: float, what: str) -> float:
        """The temperature near a guess at which a quantity has this level."""
        found, inside = self.follow(size, lambda averages: -np.abs(averages[name] - level), guess)
        values = self.curves(size)(self.curves(size).around(found), errors=False)[name][0]
        if not (inside and values.min() < level < values.max()):
            raise NotCoveredError(
                f"the samples of size {size} do not reach {what}, which smaller sizes put near "
                f"T = {guess:.4g}; add samples there, or use larger sizes"
            )
        return found

    def described(self, temperatures: dict[int, float]) -> dict[str, Any]:
        """The fields of a `Transition` that show each size round its temperature."""
        tables = {size: self.curves(size).tabulated(own) for size, own in temperatures.items()}
        return {
            "curves": {size: curve for size, (curve, _) in tables.items()},
            "statistics": {size: statistics for size, (_, statistics) in tables.items()},
            "order": order_name(self.order),
        }


class GivenSets(Source):
    """Data sets of one model."""

    def __init__(self, sets: dict[int, Dataset], order: OrderFunction | None) -> None:
        self._sets, self.sizes, self.order = sets, list(sets), order
        models = [data.model for data in sets.values()]
        self.dimension = dimension_of(self.sizes, [model.n_sites for model in models])
        self.twisted_axes = twisted_axes(models[0], models[-1]) if models[0].lattice.periodic else ()
        self._curves = {
            size: _filled(Curves(Observer(data.model, order, self.twisted_axes)), data)
            for size, data in sets.items()
        }
        smallest = self._curves[self.sizes[0]]
        temperatures = smallest.temperatures
        self.bounds = float(temperatures[0]), float(temperatures[-1])
        self.steepest = float(temperatures[smallest(temperatures)["specific_heat"][0].argmax()])

    def model(self, size: int) -> Model:
        return self._curves[size].model

    def curves(self, size: int) -> Curves:
        return self._curves[size]

    def by_order(self) -> Self:
        view = copy(self)
        view._curves = {
            size: _filled(Curves(Observer(data.model, None, ()), by_order=True), data)
            for size, data in self._sets.items()
        }
        return view


def _filled(curves: Curves, data: Dataset) -> Curves:
    # A ladder is one group at all its temperatures, so the jackknife allows for its correlation.
    observer, groups = curves.observer, spread_evenly(data.groups, data.point)
    for temperature, rows in zip(data.temperatures.tolist(), data.rows_by_point, strict=True):
        curves.add(State(temperature, None), observer.observe(data.configurations[rows]), groups[rows])
    return curves
