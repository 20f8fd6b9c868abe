"""Configurations of anything, labelled with one or two parameters."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import (
    Array,
    Reals,
    choice,
    numeric_array,
    read_only,
    real_number,
    require_memory,
    resolve_seed,
)
from .._base.display import Displayed
from .._base.files import PathLike
from ..models import Lattice, Model, Space
from ..models.spins import Spins
from ..stats.autocorrelation import rough_time
from .description import space_of
from .independence import FEWEST_CHAINS, held_out, independent_groups
from .parameters import checked_chains, checked_parameters, distinct_values, within
from .plain_observables import observe_plain, plain_observables

if TYPE_CHECKING:
    import pandas


class Snapshots(Displayed):
    """Samples with no known Hamiltonian. Every array has one row for each sample.

    Parameters
    ----------
    configurations : array of shape (n, ...)
    parameters : dict
        One or two, of any name and sign, each with a value for each sample. Values that differ only
        by rounding become one.
    lattice : Lattice or int, optional
        Without one, every axis after the first is a periodic axis. With one, the samples may be flat
        rows, and a further last axis holds channels, such as links or species.
    chain : array of shape (n,), optional
        Equal labels mark samples of one Markov chain, in the order of time. Without labels, the
        samples at each value of the parameters count as one chain.
    spins : {"discrete", "angles", "real", "vectors"}, optional
        By default, up to 16 distinct values are discrete, values that fill [0, 2π] or [−π, π] are
        angles, and all others are real. "vectors" are unit vectors along a last axis of three.

    Attributes
    ----------
    configurations, parameters, lattice, chain
    model : Model or None
    axes : dict
        The distinct values of each parameter, rising.
    settings : dict
        How the samples were made.
    reading : str
        For data from `read`: what was understood, and from which evidence.

    Examples
    --------
    >>> rng, p = np.random.default_rng(0), np.repeat([0.2, 0.4, 0.6, 0.8], 50)
    >>> Snapshots(rng.random((200, 8, 8)) < p[:, None, None], {"p": p})
    <Snapshots: 200 samples at 4 values of p from 0.2 to 0.8, on the periodic 8×8 square lattice>
    """

    model: Model | None = None
    reading: str = ""

    def __init__(
        self,
        configurations: ArrayLike,
        parameters: Mapping[str, ArrayLike],
        lattice: Lattice | int | Sequence[int] | None = None,
        chain: ArrayLike | None = None,
        spins: str | Spins | None = None,
    ) -> None:
        values = numeric_array("configurations", configurations)
        values = values.view(np.int8) if values.dtype == bool else values
        geometry = space_of(values, lattice, spins)
        valid = geometry.validate(values.reshape(len(values), *geometry.shape))
        self._fill(
            geometry, valid, checked_parameters(parameters, len(valid)), checked_chains(chain, len(valid)), {}
        )

    @classmethod
    def wrapping(
        cls,
        geometry: Space,
        spins: Array,
        parameters: dict[str, Reals],
        chain: Array | None,
        settings: dict[str, Any],
    ) -> Self:
        """From arrays that need no checks."""
        data = cls.__new__(cls)
        data._fill(geometry, spins, parameters, chain, settings)
        return data

    def _fill(
        self,
        geometry: Space,
        spins: Array,
        parameters: dict[str, Reals],
        chain: Array | None,
        settings: dict[str, Any],
    ) -> None:
        self.geometry, self.configurations, self.settings = geometry, spins, settings
        merged = {name: distinct_values(labels, self.model is None) for name, labels in parameters.items()}
        self.axes = {name: values for name, (values, _) in merged.items()}
        #: ``[parameter, sample]``: the place on each axis.
        self.places = np.stack([index for _, index in merged.values()])
        self.parameters = {name: read_only(values[index]) for name, (values, index) in merged.items()}
        #: For each sample, the number of its combination of values, among those that occur.
        self.point: Array = self.places[0]
        if len(merged) > 1:
            self.point = np.unique(self.places[0] * len(spins) + self.places[1], return_inverse=True)[1]
        self.chain: Array = read_only((self.point if chain is None else chain).astype(np.int64))

    def _with(
        self, spins: Array, parameters: dict[str, Reals], chain: Array, settings: dict[str, Any]
    ) -> Self:
        """Other samples of the same kind."""
        data = type(self).__new__(type(self))
        data.model, data.reading = self.model, self.reading
        data._fill(self.geometry, spins, parameters, chain, settings)
        return data

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """One data set from several of the same model, or the same spins and lattice.

        Their chains stay apart.
        """
        sets = list(parts)
        kinds = [
            (part.model, part.geometry.lattice, part.geometry.shape, list(part.parameters)) for part in sets
        ]
        if not sets or any(kind != kinds[0] for kind in kinds):
            raise ValueError("parts must be one or more data sets of the same model, lattice and parameters")
        require_memory(
            sum(part.configurations.nbytes for part in sets), "joining the data sets", "join fewer"
        )
        chains = [np.unique(part.chain, return_inverse=True)[1] for part in sets]
        firsts = np.cumsum([0] + [chain.max() + 1 for chain in chains])
        shared = {
            key: value
            for key, value in sets[0].settings.items()
            if all(part.settings.get(key) == value for part in sets)
        }
        joined = sets[0]._with(
            np.concatenate([part.configurations for part in sets]),
            {name: np.concatenate([part.parameters[name] for part in sets]) for name in sets[0].parameters},
            np.concatenate([chain + first for chain, first in zip(chains, firsts, strict=False)]),
            shared,
        )
        if any(part.geometry != joined.geometry for part in sets):
            joined.geometry = space_of(joined.configurations, joined.lattice, None)
        return joined

    @property
    def lattice(self) -> Lattice:
        return self.geometry.lattice

    @cached_property
    def space(self) -> Space:
        """The spins and the lattice, with those symmetries that the samples were found to have."""
        from .symmetries import find_symmetry

        return replace(
            self.geometry,
            symmetry=find_symmetry(self.geometry, self.configurations, self.places, self.groups),
        )

    def __len__(self) -> int:
        return len(self.configurations)

    @property
    def extent(self) -> str:
        """The number of samples and the range of each parameter, in words."""
        ranges = (
            f"{len(values)} values of {name} from {values[0]:g} to {values[-1]:g}"
            for name, values in self.axes.items()
        )
        return f"{len(self):,} samples at {' and '.join(ranges)}"

    @property
    def subject(self) -> str:
        """What the samples are of, in words."""
        return f"Snapshots on the {self.lattice}"

    def __repr__(self) -> str:
        return f"<Snapshots: {self.extent}, on the {self.lattice}>"

    def __getitem__(self, rows: slice | ArrayLike) -> Self:
        """The samples that a slice, a mask or a list of indices picks."""
        index: Any = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        if len(self.chain[index]) == 0:
            raise ValueError("the selection holds no samples")
        parameters = {name: labels[index] for name, labels in self.parameters.items()}
        return self._with(
            np.ascontiguousarray(self.configurations[index]), parameters, self.chain[index], self.settings
        )

    def at(
        self, low: float | None = None, high: float | None = None, **named: float | tuple[float, float]
    ) -> Self:
        """The samples at one value of the parameter, or in a closed range. Rounding errors do not matter.

        With two parameters, name them, as in ``at(h=0.5)`` or ``at(T=(1, 2))``. One that is then constant is
        dropped.
        """
        if low is not None:
            named = {self.parameter: (low, low if high is None else high), **named}
        kept = np.ones(len(self), bool)
        for name, bounds in named.items():
            choice("the parameter", name, self.parameters)
            kept &= within(
                self.parameters[name], *(real_number(name, bound) for bound in np.broadcast_to(bounds, 2))
            )
        part = self[kept]
        varying = {name: labels for name, labels in part.parameters.items() if len(part.axes[name]) > 1}
        if 0 < len(varying) < len(part.parameters):
            return part._with(part.configurations, varying, part.chain, part.settings)
        return part

    @property
    def parameter(self) -> str:
        """The name of the one parameter that varies."""
        varying = [name for name, values in self.axes.items() if len(values) > 1] or list(self.axes)[:1]
        if len(varying) > 1:
            first, second = varying
            raise ValueError(
                f"data vary in both {first} and {second}; use phaserust.phase_diagram, or take a line "
                f"through them, as in data.at({second}={self.axes[second][0]:g})"
            )
        return varying[0]

    def binned(self, count: int) -> Self:
        """The samples with each parameter replaced by its mean in one of so many equally filled bins."""
        parameters = {}
        for (name, labels), places in zip(self.parameters.items(), self.places, strict=True):
            counts = np.bincount(places)
            bins = np.unique((np.cumsum(counts) - counts) * count // len(self), return_inverse=True)[1][
                places
            ]
            parameters[name] = (
                labels if len(counts) <= count else (np.bincount(bins, labels) / np.bincount(bins))[bins]
            )
        return self._with(self.configurations, parameters, self.chain, self.settings)

    def without_model(self) -> "Snapshots":
        """The same samples, with no model assumed."""
        data = Snapshots.wrapping(
            self.geometry, self.configurations, self.parameters, self.chain, copy.copy(self.settings)
        )
        data.reading = self.reading
        return data

    @property
    def observables(self) -> tuple[str, ...]:
        """The names that `observable` takes."""
        return plain_observables(self.geometry)

    def observable(self, name: str) -> Array:
        """One value for each sample.

        Without a model there are ``"mean"``, the length of the mean spin ``"magnetization"``,
        ``"staggered_magnetization"``, ``"neighbour_correlation"`` and, for angles, ``"vortex_density"``.
        """
        if name == "energy":
            raise self._needs_model("an energy")
        choice("name", name, self.observables)
        return observe_plain(self.geometry, name, self.configurations)

    def statistics(self) -> Any:
        """Thermal averages, which need a model."""
        raise self._needs_model("thermal averages")

    def reweight(self, temperatures: ArrayLike) -> Any:
        """Thermal averages between the sampled temperatures, which need a model."""
        raise self._needs_model("reweighting")

    def _needs_model(self, what: str) -> ValueError:
        return ValueError(
            f"these snapshots have no model, and {what} needs one; attach it with "
            "phaserust.Dataset(model, data.configurations, temperature, "
            "data.chain), or learn it with phaserust.infer_model"
        )

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each sample, with its parameters, its chain and its observables. It needs pandas."""
        import pandas

        observed = {name: self.observable(name) for name in self.observables}
        return pandas.DataFrame(
            self.parameters
            | {
                name: own
                for name, own in ({"chain": self.chain} | observed).items()
                if name not in self.parameters
            }
        )

    def save(self, path: PathLike) -> None:
        """Write an HDF5 file that `load` reads. An earlier file is replaced only by a whole new one."""
        from .storage import save

        save(self, path)

    def split(self, test_fraction: float = 0.2, seed: int | None = 0) -> tuple[Self, Self]:
        """Training and test samples that share no chain, with every value of the parameters on both sides.

        A value with fewer than five chains is cut into two contiguous blocks instead, with a gap
        between them that grows with the measured autocorrelation time.
        """
        if not 0 < real_number("test_fraction", test_fraction) < 1:
            raise ValueError(f"test_fraction must lie between 0 and 1, not {test_fraction}")
        train, test = self.hold_out(0.0, test_fraction, resolve_seed(seed))
        for side in (train, test):
            counts = np.bincount(self.point[side], minlength=len(self.rows_by_point))
            if not counts.all():
                raise ValueError(
                    f"there are too few samples at {self.describe_point(int(counts.argmin()))} to split"
                )
        return self[train], self[test]

    def describe_point(self, point: int) -> str:
        row = self.rows_by_point[point][0]
        return ", ".join(f"{name} = {labels[row]:g}" for name, labels in self.parameters.items())

    def hold_out(self, start: float, stop: float, seed: int) -> tuple[Array, Array]:
        """Masks of training and test samples. Ranges that tile [0, 1) test each sample once."""
        return held_out(
            self.chain, self.point, self.rows_by_point, self._correlation_times, (start, stop), seed
        )

    @cached_property
    def rows_by_point(self) -> list[Array]:
        """For each value of the parameters, its rows: chain by chain, and each chain in the order of time."""
        order = np.lexsort((self.chain, self.point))
        return np.split(order, np.cumsum(np.bincount(self.point))[:-1])

    @cached_property
    def groups(self) -> Array:
        """Labels of sets of samples that are independent of each other: chains, or long blocks."""
        return independent_groups(self.chain, self.rows_by_point, self._correlation_times)

    def _slow_quantities(self) -> Reals:
        """``[sample, quantity]`` of what shows correlation in time."""
        return np.stack(
            [self.observable(name) for name in ("magnetization", "neighbour_correlation")], axis=1
        )

    @cached_property
    def _correlation_times(self) -> list[float | None]:
        """τ at each point that has too few chains to rely on their independence."""
        few = [len(np.unique(self.chain[rows])) < FEWEST_CHAINS for rows in self.rows_by_point]
        if not any(few):
            return [None] * len(few)
        table = self._slow_quantities()
        return [
            max(rough_time(series) for series in table[rows].T) if needed else None
            for rows, needed in zip(self.rows_by_point, few, strict=True)
        ]
