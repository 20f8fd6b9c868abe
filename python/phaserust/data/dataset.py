"""Snapshots of a known model, at known temperatures."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, choice, temperature_array
from ..models import Model, Space, require_model
from .parameters import checked_chains, one_for_each
from .snapshots import Snapshots
from .thermodynamics import Statistics, statistics_of


class Dataset(Snapshots):
    """`Snapshots` with a model, and the one parameter "T".

    Parameters
    ----------
    model : Model
    configurations : array of shape ``(n, *model.shape)``, or flat rows
    temperature : float or array of shape (n,)
        Values that differ only by rounding become one temperature.
    chain : array of shape (n,), optional
        Equal labels mark samples of one Markov chain, in the order of time. Without labels, the
        samples at each temperature count as one chain.

    Attributes
    ----------
    model, configurations, temperature, chain
    temperatures : ndarray
        The distinct temperatures, rising.
    settings : dict
        How the samples were made: the seed, the updates, the burn-in and the spacing.

    Examples
    --------
    >>> from phaserust import Ising
    >>> data = Dataset(Ising(4), np.ones((3, 16)), temperature=[1.0, 1.0, 2.0])
    >>> data.observable("energy"), data.temperatures
    (array([-2., -2., -2.]), array([1., 2.]))
    """

    model: Model

    def __init__(
        self, model: Model, configurations: ArrayLike, temperature: ArrayLike, chain: ArrayLike | None = None
    ) -> None:
        self.model = require_model(model)
        spins = model.validate(configurations).reshape(-1, *model.shape)
        if len(spins) == 0:
            raise ValueError("configurations must hold at least one configuration")
        labels = temperature_array(
            "temperature", one_for_each("temperature", temperature, len(spins)), allow_zero=True
        )
        self._fill(model.geometry, spins, {"T": labels}, checked_chains(chain, len(spins)), {})

    @classmethod
    def from_valid(
        cls, model: Model, spins: Array, temperature: Reals, chain: Array | None, settings: dict[str, Any]
    ) -> Self:
        """Wraps arrays that need no checks."""
        data = cls.__new__(cls)
        data.model = model
        data._fill(model.geometry, spins, {"T": temperature}, chain, settings)
        return data

    @property
    def temperature(self) -> Reals:
        return self.parameters["T"]

    @property
    def temperatures(self) -> Reals:
        return self.axes["T"]

    @cached_property
    def space(self) -> Space:
        return self.model.space

    @property
    def extent(self) -> str:
        low, high = self.temperatures[[0, -1]]
        return f"{len(self):,} samples at {len(self.temperatures)} temperatures from {low:g} to {high:g}"

    @property
    def subject(self) -> str:
        return str(self.model)

    def __repr__(self) -> str:
        return f"<Dataset of {self.extent}: {self.model!r}>"

    @property
    def observables(self) -> tuple[str, ...]:
        return self.model.observables

    def observable(self, name: str) -> Array:
        """One value for each sample; see `Model.observable` for the names."""
        choice("name", name, self.model.observables)
        return self.model.observe(name, self.configurations)

    def overlap(self) -> Reals:
        """The replica overlap of each sample with one from another chain at its temperature."""
        partners = np.empty(len(self), np.intp)
        for temperature, rows in zip(self.temperatures, self.rows_by_point, strict=True):
            longest = np.unique(self.chain[rows], return_counts=True)[1].max()
            if 2 * longest > len(rows):
                raise ValueError(
                    f"the overlap needs independent chains, but one holds most samples at T = {temperature:g}"
                )
            partners[rows] = np.roll(rows, longest)
        return self.model.overlap(self.configurations, self.configurations[partners])

    def statistics(self) -> Statistics:
        """Thermal averages at each temperature, with errors that allow for correlation."""
        return statistics_of(self, pairs_per_site=4)

    def reweight(self, temperatures: ArrayLike) -> Statistics:
        """Thermal averages at any temperatures that the samples cover, from all samples together.

        The samples must be in equilibrium. A temperature whose energies they do not reach is refused.
        """
        return statistics_of(self, pairs_per_site=1).reweight(temperatures)

    def _slow_quantities(self) -> Reals:
        probe = self.model.probe
        return probe.observe(self.configurations)[:, [probe.columns[name] for name in probe.watched]]
