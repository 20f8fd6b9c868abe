"""What to sample, from the options of a command."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._base.checks import Reals, choice
from .._base.files import PathLike
from ..data.snapshots import Snapshots
from ..models import Hamiltonian, Lattice, Model, named_model
from ..models.catalogue import model_class
from ..models.lattice import LATTICES
from ..sampling import quench, sample, sample_to_file, scan
from .options import given, numbers, rounded, sides

#: By the number of axes.
_SIDES = {1: 128, 2: 32, 3: 12}
#: The default number of samples in all, and its bounds at each point.
_SAMPLES, _FEWEST_EACH, _MOST_EACH = 50_000, 200, 5000


@dataclass
class Job:
    """A model at some temperatures, and at each value of the couplings that are scanned."""

    #: It takes the scanned couplings as keywords.
    make: Callable[..., Model]
    scanned: dict[str, Reals]
    temperatures: Reals
    n_samples: int

    @property
    def model(self) -> Model:
        """At the first point."""
        return self.make(**{name: float(values[0]) for name, values in self.scanned.items()})

    @property
    def axes(self) -> dict[str, Reals]:
        """The parameters that have several values."""
        return self.scanned | ({"T": self.temperatures} if len(self.temperatures) > 1 else {})

    def draw(self, sweeps: int | None, out: PathLike | None = None, **run: Any) -> Snapshots | None:
        """The samples, in equilibrium or quenched for so many sweeps. With `out`, they go to that file."""
        if self.scanned and sweeps is not None:
            raise ValueError("--quench takes no scan of a coupling")
        if self.scanned:
            return scan(self.make, self.scanned | {"T": self.temperatures}, self.n_samples, out=out, **run)
        if sweeps is not None:
            data = quench(self.model, self.temperatures, self.n_samples, sweeps=sweeps, **run)
            if out is None:
                return data
            data.save(out)
        elif out is None:
            return sample(self.model, self.temperatures, self.n_samples, **run)
        else:
            sample_to_file(out, self.model, self.temperatures, self.n_samples, **run)
        return None


def make_job(
    name: str,
    geometry: tuple[str | None, str | None, str | None],
    q: int | None,
    temperatures: str | None,
    samples: int | None,
    **couplings: str | None,
) -> Job:
    """`geometry` holds the options for the size, the lattice and the boundary."""
    values = {key: numbers(key, text) for key, text in given(**couplings).items()}
    scanned = {key: own for key, own in values.items() if len(own) > 1}
    fixed = {key: float(own[0]) for key, own in values.items() if key not in scanned}
    make = partial(named_model, name, make_lattice(name, *geometry), **fixed, **given(q=q))
    if temperatures is not None:
        grid = numbers("temperatures", temperatures)
    else:
        ends = (make(**{key: float(own[end]) for key, own in scanned.items()}) for end in (0, -1))
        grid = _usual_temperatures(max(ends, key=lambda model: model.hot_temperature))
    points = len(grid) * math.prod(map(len, scanned.values()))
    each = min(_MOST_EACH, max(_FEWEST_EACH, math.ceil(_SAMPLES / points))) if samples is None else samples
    return Job(make, scanned, grid, each)


def make_lattice(model: str, size: str | None, lattice: str | None, boundary: str | None) -> Lattice:
    choice("lattice", lattice, (None, *LATTICES))
    (kind, axes), period = LATTICES[lattice or "square"], (model_class(model) or Model).period
    cells = sides(size) if size else [_SIDES[axes] // period * period]
    if lattice and len(cells) not in (1, axes):
        raise ValueError(f"size must have one side or {axes} for the {lattice} lattice, not {size!r}")
    return Lattice(cells * axes if len(cells) == 1 else cells, kind, boundary or "periodic")


def _usual_temperatures(model: Model) -> Reals:
    """For the square Ising and XY models these are the grids of Suchsland and Wessel."""
    orders_late = model.spins.planar and not 0 < model.q < 5 and len(model.lattice.cells) == 2
    shares = np.linspace(2 / 15, 16 / 15, 29) if orders_late else np.linspace(1 / 3, 5 / 3, 41)
    if not orders_late and (model.is_frustrated or isinstance(model, Hamiltonian)):
        # Competing and many-spin terms order far below the mean-field temperature.
        shares = np.linspace(0.12, 0.92, 41)
    return rounded(shares * (model.hot_temperature or 1))
