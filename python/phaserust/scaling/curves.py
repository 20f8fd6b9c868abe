"""The thermal averages of one size as smooth functions of the temperature, by reweighting."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Array, Reals
from ..data.quantities import quantities
from ..data.thermodynamics import ENERGY_BIN, Statistics
from ..models.probes import Probe
from ..sampling.blocks import Bias
from ..stats.estimates import Estimate
from ..stats.reweighting import GROUPS, Reweighting, Split, histogram_rows, jackknife_estimate
from .observer import COLUMNS, Observer
from .transition import Curve

#: Quantities by name. The first axis holds jackknife replicates, of which the first is all the data.
type Averages = dict[str, Reals]

#: Temperatures that are tried round a guess, in units of `Curves.width`.
_NEARBY = np.linspace(-4, 4, 81)
#: How far to either side of a transition the curves are kept, in the same units.
_SHOWN = 2.0
#: The step of a numerical derivative, in the same units.
_STEP = 0.02
#: Keeps a logarithm finite where the samples are frozen.
_TINY = 1e-12
#: Quantities that only serve the fits.
_HELPERS = ("log_odds", "log_square")
#: A bias changes by about a half across one of so many bins of |m|, which misweighs it by 1%.
_ORDER_BINS = 64


class State(NamedTuple):
    """Where some samples come from."""

    temperature: float
    bias: Bias | None


def log_weight(bias: Bias, levels: Reals) -> Reals:
    return np.asarray(np.interp(levels, np.linspace(*bias.range, len(bias.log_weights)), bias.log_weights))


class Curves:
    """With `by_order` they also keep the distribution of |m|, and take a bias of it."""

    def __init__(self, observer: Observer, by_order: bool = False) -> None:
        self.observer, self.model, self.by_order = observer, observer.model, by_order
        self._split = None
        if by_order:
            longest = float(self.model.observable("magnetization", self.model.ordered()))
            self._split = Split(COLUMNS.index("magnetization"), longest / _ORDER_BINS)
        self._rows: list[Reals] = []
        #: The samples of each state in each group of the jackknife.
        self.counts: dict[State, Array] = {}
        self._spreads: dict[float, float] = {}

    def add(self, state: State, table: Reals, groups: Array) -> None:
        """Samples from the observer, and the independent group of each."""
        root = np.sqrt(self.model.n_sites)
        self._rows.append(histogram_rows(groups, table, ENERGY_BIN * state.temperature / root, self._split))
        self.counts[state] = self.counts.get(state, 0) + np.bincount(groups % GROUPS, minlength=GROUPS)
        self._spreads[state.temperature] = max(table[:, 0].std(), ENERGY_BIN * state.temperature / root)
        self.__dict__.pop("reweighting", None)

    def absorb(self, other: Curves) -> None:
        self._rows += other._rows
        for state, counts in other.counts.items():
            self.counts[state] = self.counts.get(state, 0) + counts
        self._spreads |= other._spreads
        self.__dict__.pop("reweighting", None)

    @cached_property
    def reweighting(self) -> Reweighting:
        return Reweighting(
            np.concatenate(self._rows),
            self.model.n_sites / np.array([state.temperature for state in self.counts]),
            np.array(list(self.counts.values())),
            [state.bias and partial(log_weight, state.bias) for state in self.counts],
            self._split,
        )

    @property
    def temperatures(self) -> Reals:
        """Those that were sampled, rising."""
        return np.array(sorted(self._spreads))

    def nearest(self, temperature: float) -> float:
        return min(self._spreads, key=lambda sampled: abs(sampled - temperature))

    def width(self, temperature: float) -> float:
        """The change of temperature that moves the energy by one standard deviation, up to a tenth."""
        spread = self._spreads[self.nearest(temperature)]
        return min(temperature**2 / (self.model.n_sites * spread), temperature / 10)

    def covers(self, temperatures: ArrayLike) -> Array:
        return self.reweighting.effective_samples(self.model.n_sites / np.atleast_1d(temperatures)) > 0

    def around(self, temperature: float) -> Reals:
        """A fine grid over the covered stretch at this temperature, or else at the nearest sampled one."""
        if not self.covers(temperature)[0]:
            temperature = self.nearest(temperature)
        grid = temperature + self.width(temperature) * _NEARBY
        stretch = np.cumsum(~(covered := self.covers(grid)))
        return np.asarray(grid[covered & (stretch == stretch[len(grid) // 2])])

    def __call__(self, temperatures: ArrayLike, errors: bool = True) -> Averages:
        """``[replicate, temperature]``. The temperatures may have a row for each replicate.

        Without `errors`, only the first replicate is worked out.
        """
        values = np.atleast_1d(temperatures)
        reweighting = self.reweighting if errors else self.reweighting.without_errors()
        means = reweighting.means(self.model.n_sites / values)
        shape, flat = means.shape[:2], means.reshape(-1, means.shape[-1])
        columns = np.column_stack([flat[:, : len(COLUMNS)], np.zeros(len(flat))])
        found = quantities(
            Probe(self.model),
            [*COLUMNS, "signed_magnetization"],
            columns,
            np.broadcast_to(values, shape).ravel(),
        )
        averages = {name: own.reshape(shape) for name, own in found.items() if name != "signed_magnetization"}
        # Unlike the cumulant, the log-odds of ⟨m²⟩²/⟨m⁴⟩ are nearly straight across a transition.
        ratio = np.clip(np.nan_to_num(moment_ratio(averages["binder"])), _TINY, 1 - _TINY)
        averages["log_odds"] = np.log(ratio / (1 - ratio))
        averages["log_square"] = np.log(np.maximum(averages["magnetization_squared"], _TINY))
        if axes := self.observer.twisted_axes:
            moduli = means[..., len(COLUMNS) :: 2] - means[..., len(COLUMNS) + 1 :: 2] / values[..., None]
            # Vortices feel the geometric mean of the two directions, and all the layers of a film.
            cells = self.model.lattice.cells
            layers = np.prod(cells) / np.prod(sorted(cells)[-2:])
            averages["helicity_modulus"] = layers * np.maximum(moduli, 0).prod(axis=-1) ** (1 / len(axes))
            averages["stiffness"] = averages["helicity_modulus"] / values
        return averages

    def at(self, temperatures: float | Reals) -> Averages:
        """One value for each replicate, at one temperature or at one for each replicate."""
        return {name: own[:, 0] for name, own in self(np.reshape(temperatures, (-1, 1))).items()}

    def slope(self, name: str, temperatures: float | Reals, errors: bool = True) -> Reals:
        step = _STEP * self.width(float(np.ravel(temperatures)[0]))
        below, above = self(np.reshape(temperatures, (-1, 1)) + np.array([-step, step]), errors)[name].T
        return np.asarray((above - below) / (2 * step))

    def best(self, score: Callable[[Averages], Reals], guess: float) -> tuple[float, int]:
        """The covered temperature near a guess with the highest score, and −1 or 1 if it is at an end."""
        grid = self.around(guess)
        index = int(score(self(grid, errors=False))[0].argmax())
        return float(grid[index]), -1 if index == 0 else 1 if index == len(grid) - 1 else 0

    def root(self, name: str, level: float, near: float) -> Reals:
        """Where each replicate of a quantity reaches a level, by two steps of Newton's method."""
        found = near - (self.at(near)[name] - level) / self.slope(name, near)
        return found - (self.at(found)[name] - level) / self.slope(name, found)

    def peak(self, name: str, near: float) -> Reals:
        """Where each replicate of a quantity is highest, from a parabola."""
        step = 10 * _STEP * self.width(near)
        below, middle, above = self(near + step * np.array([-1, 0, 1]))[name].T
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = np.nan_to_num((above - below) / (2 * (2 * middle - above - below)))
        return np.asarray(near + step * shift.clip(-10, 10))

    def tabulated(self, temperature: float) -> tuple[Curve, Statistics]:
        """The covered stretch round a temperature, to show and to keep."""
        grid = self.around(temperature)
        reach = _SHOWN * self.width(temperature)
        low, high = np.clip([temperature - reach, temperature + reach], grid[0], grid[-1])
        grid = np.linspace(low, high, 33)
        estimates: dict[str, Estimate[Reals]] = {
            name: jackknife_estimate(own) for name, own in self(grid).items() if name not in _HELPERS
        }
        effective = self.reweighting.effective_samples(self.model.n_sites / grid)
        mixing = np.column_stack([effective, np.full((len(grid), 3), np.nan)])
        statistics = Statistics(Probe(self.model), grid, estimates, mixing, None, {"reweighted": True})
        return Curve(grid, estimates), statistics


def moment_ratio(binder: Reals) -> Reals:
    """⟨m²⟩²/⟨m⁴⟩, which rises to one with order."""
    return 1 / (3 * (1 - binder))
