"""Equilibrium samples along any parameter of a model, or on a grid of two."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals, finite_array, numeric_array
from .._base.files import PathLike
from ..data.dataset import Dataset
from ..data.snapshots import Snapshots
from ..models import Model, require_model
from .blocks import require_room
from .datasets import fill
from .request import BUDGET, MOVING_CHAINS, Request
from .runner import Runner
from .updates import UpdateLike

#: The sites of all the models that are worked on at a time. Their tables take some 200 MB.
_SITES_AT_ONCE = 2**20


class _Grid:
    """The checked arguments of a scan. Its rows run model by model, and within a model by temperature."""

    def __init__(
        self, model: Callable[..., Model] | Model, parameters: Mapping[str, ArrayLike], *options: Any
    ) -> None:
        if not isinstance(parameters, Mapping) or "T" not in parameters:
            raise ValueError('parameters must be a dict that holds "T", such as {"h": fields, "T": 1.5}')
        self.values = {name: _values(name, given) for name, given in parameters.items()}
        self.axes = [name for name, values in self.values.items() if len(values) > 1]
        if len(self.axes) > 2:
            raise ValueError(
                f"parameters may have two axes, but {', '.join(self.axes)} all have several values"
            )
        self.keywords = [name for name in self.values if name != "T"]
        if isinstance(model, Model) and not self.keywords:
            self.make: Callable[..., Model] = lambda: model
        elif callable(model):
            self.make = model
        else:
            raise TypeError(
                f"model must be a function from {' and '.join(self.keywords)} to a model, not {model!r}"
            )
        self.points = list(itertools.product(*(self.values[name] for name in self.keywords)))
        self.options: tuple[Any, ...] = (self.values["T"], *options)
        self.first = Request.checked(next(self.models()), *self.options)
        self.count = len(self.points) * len(self.first.temperatures) * self.first.n_samples
        #: The model, if only the temperature varies.
        self.model = self.first.model if len(self.points) == 1 else None

    def models(self) -> Iterator[Model]:
        return (
            require_model(self.make(**dict(zip(self.keywords, point, strict=True)))) for point in self.points
        )

    def _requests(self) -> Iterator[Request]:
        for number, (point, model) in enumerate(zip(self.points, self.models(), strict=True)):
            where = "".join(
                f"{name} = {value:g} and " for name, value in zip(self.keywords, point, strict=True)
            )
            if (model.spins, model.shape) != (self.first.model.spins, self.first.model.shape):
                raise ValueError(
                    "model must keep its spins and its shape along the scan, "
                    f"but at {where.removesuffix(' and ')} "
                    f"it is the {model}; sample each size apart"
                )
            yield replace(Request.checked(model, *self.options), number=number, where=where)

    def run(self, spins: Any, *execution: Any) -> tuple[dict[str, Reals], Array, dict[str, Any]]:
        """Samples into `spins`, and returns the parameters and the chain of each row, and the settings."""
        settings = self.first.settings("scan") | {"parameters": self.values, "model": repr(self.first.model)}
        chains, requests = list[Array](), self._requests()
        with Runner(self.models(), settings, *execution) as runner:
            while batch := list(
                itertools.islice(requests, math.ceil(_SITES_AT_ONCE / self.first.model.n_sites))
            ):
                chains.append(fill(batch, runner, spins)[0] + (chains[-1].max() + 1 if chains else 0))
        names = [*self.keywords, "T"]
        grids = dict(
            zip(names, np.meshgrid(*(self.values[name] for name in names), indexing="ij"), strict=True)
        )
        labels = {
            name: np.repeat(grids[name].ravel().astype(np.float64), self.first.n_samples)
            for name in self.axes or ["T"]
        }
        return labels, np.concatenate(chains), runner.settings


def _values(name: str, given: ArrayLike) -> list[Any]:
    """Whole numbers stay whole, as a size or a number of states must."""
    values = np.atleast_1d(numeric_array(f"parameters[{name!r}]", given))
    if finite_array(f"parameters[{name!r}]", values).ndim != 1 or values.size == 0:
        raise ValueError(
            f"parameters[{name!r}] must be a number or a flat, non-empty list, not of shape {values.shape}"
        )
    return list(values.tolist())


def scan(
    model: Callable[..., Model] | Model,
    parameters: Mapping[str, ArrayLike],
    n_samples: int,
    update: UpdateLike = "auto",
    *,
    burn_in: int | None = None,
    spacing: int | None = None,
    tempering: bool | None = None,
    budget: float = BUDGET,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
) -> Snapshots | None:
    """Draw equilibrium configurations along any parameter of a model, or on a grid of two.

    Parameters
    ----------
    model : callable
        It gets every parameter but "T" as a keyword, and returns a model.
    parameters : dict
        The values of each, with the temperature as "T". All combinations are sampled. A single value
        is no axis, and there may be one or two axes.
    n_samples : int
        At each point.
    update, burn_in, spacing, tempering, budget, seed, n_jobs, progress, checkpoint
        As for `sample`.
    out : path, optional
        Stream the samples to this file, which `load` opens, and return None.

    Returns
    -------
    Snapshots
        A `Dataset` if only the temperature varies.

    Examples
    --------
    >>> from phaserust import Ising
    >>> scan(lambda h: Ising(8, h=h), {"h": [-0.2, 0, 0.2], "T": 2.0}, n_samples=50, seed=0).axes
    {'h': array([-0.2,  0. ,  0.2])}
    """
    grid = _Grid(model, parameters, n_samples, update, burn_in, spacing, tempering, budget)
    first, execution = grid.first.model, (seed, n_jobs, progress, checkpoint)
    if out is not None:
        from ..data.storage import writing

        with writing(out, grid.model or first.geometry, grid.count) as (stored, finish):
            finish(*grid.run(stored, *execution))
        return None
    require_room(first, grid.count, MOVING_CHAINS, "n_samples", ())
    spins = np.empty((grid.count, *first.shape), first.dtype)
    labels, chain, settings = grid.run(spins, *execution)
    if grid.model:
        return Dataset.from_valid(grid.model, spins, labels["T"], chain, settings)
    return Snapshots.wrapping(first.geometry, spins, labels, chain, settings)
