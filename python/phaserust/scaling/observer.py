"""What is measured on each sample of one size: the energy, the order and the response to a twist."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, row_batches
from ..discovery.correlators import analysed_as
from ..discovery.order import Order
from ..models import Model
from ..models.probes import Probe

#: From configurations to one number or vector each. An `Order` is one.
type OrderFunction = Callable[[Array], ArrayLike]

#: The first columns of an observer's table. A stiffness and a squared current follow for each twist.
COLUMNS = ("energy", "energy^2", "magnetization", "magnetization^2", "magnetization^4")


def order_name(order: OrderFunction | None) -> str | None:
    return order.name if isinstance(order, Order) else order and "the given order parameter"


def order_lengths(order: OrderFunction, configurations: Array) -> Reals:
    """|m| of each configuration."""
    lengths = []
    for batch in row_batches(len(configurations), configurations[0].size, 2**24):
        spins = configurations[batch]
        values = np.asarray(order(spins))
        if values.shape[:1] != (len(spins),) or not np.isfinite(values).all():
            raise ValueError(
                "order must return one finite number or vector for each configuration, "
                f"but gave an array of shape {values.shape} for {len(spins)} of them"
            )
        lengths.append(np.linalg.norm(np.abs(values.reshape(len(spins), -1) * 1.0), axis=1))
    return np.concatenate(lengths)


class _ModeProbe(Probe):
    """Measures the given ``[mode, site]`` weights, and the twists along the first axes."""

    def __init__(self, model: Model, modes: Reals, n_twists: int) -> None:
        super().__init__(model)
        self.modes, self.n_twists = modes, n_twists

    def __reduce__(self) -> tuple[Any, ...]:
        return _ModeProbe, (self.model, self.modes, self.n_twists)

    def _modes(self) -> tuple[list[Array], list[tuple[str, list[float]]]]:
        weights, group = np.unique(self.modes.round(9), axis=1, return_inverse=True)
        groups = [np.flatnonzero(group == index).astype(np.uint32) for index in range(weights.shape[1])]
        return groups, [(f"mode {index}", mode.tolist()) for index, mode in enumerate(weights)]


class Observer:
    """Turns the samples of one model into a table of `COLUMNS`. Without an order, m is the magnetisation."""

    def __init__(self, model: Model, order: OrderFunction | None, twisted_axes: tuple[int, ...]) -> None:
        self.model, self.twisted_axes = model, twisted_axes
        #: An order that the core cannot measure, and that so needs the configurations.
        self.function = order
        modes = np.ones((1, model.n_sites))
        if isinstance(order, Order) and analysed_as(order.space) == model.spins:
            self.function, modes = None, order.modes(model.lattice.cells)
        self.probe = _ModeProbe(model, modes, max(twisted_axes, default=-1) + 1)
        self._n_modes = len(modes)
        #: The columns of the probe that the table is made of.
        self.followed = (
            "energy",
            *(f"mode {index}^2" for index in range(len(modes))),
            *(f"{name} {axis}" for axis in twisted_axes for name in ("stiffness", "current^2")),
        )

    def table(self, followed: Reals, configurations: Array | None) -> Reals:
        """``[sample, column]``, from ``[followed column, sample]``."""
        energy, twists = followed[0], followed[1 + self._n_modes :]
        if self.function is None or configurations is None:
            square = followed[1 : 1 + self._n_modes].sum(axis=0)
        else:
            square = order_lengths(self.function, configurations) ** 2
        return np.array([energy, energy**2, np.sqrt(square), square, square**2, *twists]).T

    def observe(self, configurations: Array) -> Reals:
        columns = [self.probe.columns[name] for name in self.followed]
        return self.table(self.probe.observe(configurations)[:, columns].T, configurations)
