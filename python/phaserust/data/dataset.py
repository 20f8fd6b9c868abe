"""Configurations with their temperatures and chains."""

from collections.abc import Iterable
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
    temperature_array,
)
from .._base.files import PathLike
from ..models import Model, require_model
from ..stats.autocorrelation import rough_time

if TYPE_CHECKING:
    from .thermodynamics import Statistics

#: Temperatures closer than this, relative to their size, differ only by rounding.
FLOAT_NOISE = 3e-7
_FEWEST_CHAINS = 5


def merge_temperatures(temperature: Reals) -> tuple[Reals, Array]:
    """The distinct temperatures, each under its shortest spelling, and the index of each sample's."""
    values, index = np.unique(temperature, return_inverse=True)
    starts = np.r_[True, np.diff(values) > FLOAT_NOISE * values[1:]]
    if not starts.all():
        spellings = np.split(values, np.flatnonzero(starts)[1:])
        values = np.array([min(group, key=lambda value: len(str(value))) for group in spellings])
    return values, (np.cumsum(starts) - 1)[index]


def exact_temperatures(given: Array) -> Reals:
    """Through its shortest spelling, a single-precision 0.1 becomes 0.1 and not 0.10000000149."""
    if given.dtype.kind == "f" and given.dtype.itemsize < 8:
        distinct, index = np.unique(given, return_inverse=True)
        return np.asarray(distinct.astype(str).astype(np.float64)[index])
    return given.astype(np.float64)


def within(temperature: Reals, low: float, high: float) -> Array:
    """Which temperatures lie in a closed range, allowing for rounding."""
    return (temperature >= low * (1 - FLOAT_NOISE)) & (temperature <= high * (1 + FLOAT_NOISE))


class Dataset:
    """Samples of a model. Every array has one row for each sample.

    Parameters
    ----------
    model : Model
    configurations : array of shape (n, *model.shape), or flat rows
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

    def __init__(
        self, model: Model, configurations: ArrayLike, temperature: ArrayLike, chain: ArrayLike | None = None
    ) -> None:
        spins = require_model(model).validate(configurations).reshape(-1, *model.shape)
        if len(spins) == 0:
            raise ValueError("configurations must hold at least one configuration")
        given = exact_temperatures(numeric_array("temperature", temperature))
        values = temperature_array(
            "temperature", np.full(len(spins), given) if given.ndim == 0 else given, allow_zero=True
        )
        labels = None if chain is None else np.array(chain)
        for name, array in (("temperature", values), ("chain", labels)):
            if array is not None and array.shape != (len(spins),):
                raise ValueError(
                    f"{name} must have one entry for each of the {len(spins)} configurations, "
                    f"not shape {array.shape}"
                )
        if labels is not None and labels.dtype.kind not in "iu":
            if labels.dtype.kind == "f" and not np.isfinite(labels).all():
                raise ValueError("chain must hold finite labels")
            whole = (
                labels.dtype.kind == "f" and (labels == labels.round()).all() and np.abs(labels).max() < 2**53
            )
            labels = labels if whole else np.unique(labels, return_inverse=True)[1]
        self._fill(model, spins, values, labels, {})

    @classmethod
    def from_valid(
        cls, model: Model, spins: Array, temperature: Reals, chain: Array | None, settings: dict[str, Any]
    ) -> Self:
        """Wraps arrays that need no checks."""
        data = cls.__new__(cls)
        data._fill(model, spins, temperature, chain, settings)
        return data

    @classmethod
    def concatenate(cls, parts: Iterable["Dataset"]) -> Self:
        """One data set from several of one model. Their chains stay apart."""
        sets = list(parts)
        if not sets or any(part.model != sets[0].model for part in sets):
            raise ValueError("parts must be one or more data sets of the same model")
        require_memory(
            sum(part.configurations.nbytes for part in sets), "joining the data sets", "join fewer"
        )
        chains = [np.unique(part.chain, return_inverse=True)[1] for part in sets]
        firsts = np.cumsum([0] + [chain.max() + 1 for chain in chains])
        return cls.from_valid(
            sets[0].model,
            np.concatenate([part.configurations for part in sets]),
            np.concatenate([part.temperature for part in sets]),
            np.concatenate([chain + first for chain, first in zip(chains, firsts, strict=False)]),
            {
                name: value
                for name, value in sets[0].settings.items()
                if all(part.settings.get(name) == value for part in sets)
            },
        )

    def _fill(
        self, model: Model, spins: Array, temperature: Reals, chain: Array | None, settings: dict[str, Any]
    ) -> None:
        self.model, self.configurations, self.settings = model, spins, settings
        self.temperatures, self.temperature_index = merge_temperatures(temperature)
        self.temperature: Reals = read_only(self.temperatures[self.temperature_index])
        self.chain: Array = read_only((self.temperature_index if chain is None else chain).astype(np.int64))

    def __len__(self) -> int:
        return len(self.configurations)

    def __repr__(self) -> str:
        low, high = self.temperatures[[0, -1]]
        return (
            f"<Dataset of {len(self):,} samples at {len(self.temperatures)} temperatures from "
            f"{low:g} to {high:g}: {self.model!r}>"
        )

    def __getitem__(self, rows: slice | ArrayLike) -> Self:
        """The samples that a slice, a mask or a list of indices picks."""
        index: Any = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        if len(self.temperature[index]) == 0:
            raise ValueError("the selection holds no samples")
        spins = np.ascontiguousarray(self.configurations[index])
        return self.from_valid(self.model, spins, self.temperature[index], self.chain[index], self.settings)

    def at(self, low: float, high: float | None = None) -> Self:
        """The samples at one temperature, or in a closed range. Rounding errors do not matter."""
        return self[
            within(
                self.temperature, real_number("low", low), low if high is None else real_number("high", high)
            )
        ]

    def observable(self, name: str) -> Array:
        """One value for each sample; see `Model.observable` for the names."""
        choice("name", name, self.model.observables)
        return self.model.observe(name, self.configurations)

    def overlap(self) -> Reals:
        """The replica overlap of each sample with one from another chain at its temperature."""
        partners = np.empty(len(self), np.intp)
        for temperature, rows in zip(self.temperatures, self.rows_by_temperature, strict=True):
            longest = np.unique(self.chain[rows], return_counts=True)[1].max()
            if 2 * longest > len(rows):
                raise ValueError(
                    f"the overlap needs independent chains, but one holds most samples at T = {temperature:g}"
                )
            partners[rows] = np.roll(rows, longest)
        return self.model.overlap(self.configurations, self.configurations[partners])

    def statistics(self) -> "Statistics":
        """Thermal averages at each temperature, with errors that allow for correlation."""
        from .thermodynamics import statistics_of

        return statistics_of(self)

    def save(self, path: PathLike) -> None:
        """Write an HDF5 file that `load` reads. An earlier file is replaced only by a whole new one."""
        from .storage import save

        save(self, path)

    def split(self, test_fraction: float = 0.2, seed: int | None = 0) -> tuple[Self, Self]:
        """Training and test samples that share no chain, with every temperature on both sides.

        A temperature with fewer than five chains is cut into two contiguous blocks instead, with a
        gap between them that grows with the measured autocorrelation time.
        """
        if not 0 < real_number("test_fraction", test_fraction) < 1:
            raise ValueError(f"test_fraction must lie between 0 and 1, not {test_fraction}")
        train, test = self.hold_out(0.0, test_fraction, resolve_seed(seed))
        for side in (train, test):
            counts = np.bincount(self.temperature_index[side], minlength=len(self.temperatures))
            if not counts.all():
                raise ValueError(
                    f"there are too few samples at T = {self.temperatures[counts.argmin()]:g} to split"
                )
        return self[train], self[test]

    def hold_out(self, start: float, stop: float, seed: int) -> tuple[Array, Array]:
        """Masks of training and test samples. Ranges that tile [0, 1) test each sample once."""
        rng = np.random.default_rng(seed)
        _, chain = np.unique(self.chain, return_inverse=True)
        # A chain that visits several temperatures is dealt with the others that start where it does.
        lowest = np.full(chain.max() + 1, len(self.temperatures))
        np.minimum.at(lowest, chain, self.temperature_index)
        places = np.empty(len(lowest))
        for stratum in np.split(
            np.argsort(lowest, kind="stable"), np.flatnonzero(np.diff(np.sort(lowest))) + 1
        ):
            places[rng.permutation(stratum)] = _evenly(len(stratum), rng)
        place, gap = places[chain], np.zeros(len(self))
        for rows, time in zip(self.rows_by_temperature, self._correlation_times, strict=True):
            if time is not None or np.ptp(place[rows]) < 0.99:
                place[rows[:: rng.choice([1, -1])]] = _evenly(len(rows), rng)
                gap[rows] = min(0.1, np.ceil(3 * (time or 0.5)) / len(rows))
        test = (start <= place) & (place < stop)
        beyond = np.minimum(stop + gap, max(stop, 1 - 2e-9))
        return (place < start - gap) | (place >= beyond), test

    @cached_property
    def rows_by_temperature(self) -> list[Array]:
        """For each temperature, its rows: chain by chain, and each chain in the order of time."""
        order = np.lexsort((self.chain, self.temperature_index))
        return np.split(order, np.cumsum(np.bincount(self.temperature_index))[:-1])

    @cached_property
    def groups(self) -> Array:
        """Labels of sets of samples that are independent of each other: chains, or long blocks."""
        labels = np.unique(self.chain, return_inverse=True)[1]
        for rows, time in zip(self.rows_by_temperature, self._correlation_times, strict=True):
            if time is not None:
                blocks = int(np.clip(len(rows) / (1 + 20 * (time - 0.5)), min(len(rows), 4), 64))
                labels[rows] = len(self) + rows.min() * 64 + np.arange(len(rows)) * blocks // len(rows)
        return labels

    @cached_property
    def _correlation_times(self) -> list[float | None]:
        """τ at each temperature that has too few chains to rely on their independence."""
        few = [len(np.unique(self.chain[rows])) < _FEWEST_CHAINS for rows in self.rows_by_temperature]
        if not any(few):
            return [None] * len(few)
        probe = self.model.probe
        table = probe.observe(self.configurations)[:, probe.watched]
        return [
            max(rough_time(series) for series in table[rows].T) if needed else None
            for rows, needed in zip(self.rows_by_temperature, few, strict=True)
        ]


def _evenly(count: int, rng: np.random.Generator) -> Reals:
    """Places from 0 to just under 1, so that the first is always held out first and the last, last."""
    return np.linspace(0, 1 - 1e-9, count) if count > 1 else rng.random(1)
