"""Order, from the wavevectors whose weight stays of order one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.special import fdtrc

from .._base.checks import Array, Reals, numeric_array, row_batches
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..models import Space
from ..models.spins import Numbers
from ..stats.findings import Finding
from .correlators import analysed_as, as_analysed, fitted_to

#: A wavevector belongs to the star if it has this share of the strongest one's weight. A Bragg peak is
#: one whose neighbours have less.
_STAR_SHARE = 0.2
#: Ordered wavevectors hold this share of all the weight together, and each this many times that of noise.
_LEAST_WEIGHT, _ABOVE_NOISE = 0.15, 4.0
#: The variance of the squared order parameter, as a share of that without order. For one component this
#: is a Binder cumulant of 0.55, which on the anisotropic Ising model at L = 20 gives the exact boundaries.
_MOST_SCATTER = 0.175
#: Two sites of a cell are opposite if their unit amplitude sums to less than this.
_CANCELLED = 0.3
#: Spins that are looked at for each point of a scan, the fewest samples, and the most points.
_SPINS_PER_POINT, _FEWEST_SAMPLES, _MOST_POINTS = 2**17, 100, 48
_TOO_FEW_SAMPLES = 8
#: The chance that order which does not depend on the parameter is said to.
_FALSE_ALARM = 1e-4

Star = tuple[tuple[Fraction, ...], ...]


class Pattern(NamedTuple):
    """What the samples at one point show."""

    #: The strongest wavevectors, in turns for each cell.
    star: Star
    #: For each of them, the weight of each site of a cell.
    within_cell: Array
    #: Their share of all the weight.
    weight: float
    is_ordered: bool
    #: The weight of the mean spin, and the rest of that of the wavevector zero.
    uniform: tuple[float, float]


def _vectors(space: Space, spins: Array) -> Array:
    """``[sample, *cells, site of the cell, component]``."""
    kind = analysed_as(space)
    vectors = kind.vectors(as_analysed(space, spins)).astype(np.float32, copy=False)
    if isinstance(kind, Numbers) and not kind.is_symmetric:
        # An offset of all the states would pass for uniform order.
        vectors = vectors - np.float32((kind.states[0] + kind.states[-1]) / 2)
    return vectors.reshape(len(spins), *space.cells, space.per_cell, -1)


def pattern_of(space: Space, spins: Array, subtract_mean: bool) -> Pattern:
    """A field gives the wavevector zero a weight that is no order, so the mean is usually subtracted."""
    vectors = _vectors(space, spins)
    # An open lattice need not hold whole periods, so it is also cut to hold periods of two and three.
    periods = (1,) if space.lattice.periodic else (1, 2, 3)
    cuts = dict.fromkeys(tuple(side - side % period or side for side in space.cells) for period in periods)
    patterns = (_pattern(space, vectors[(slice(None), *map(slice, sides))], subtract_mean) for sides in cuts)
    return max(patterns, key=lambda pattern: (pattern.is_ordered, pattern.weight))


def _pattern(space: Space, vectors: Array, subtract_mean: bool) -> Pattern:
    sides = vectors.shape[1:-2]
    axes, cells = tuple(range(1, 1 + len(sides))), math.prod(sides)
    waves = fft.fftn(vectors, axes=axes, norm="forward").reshape(len(vectors), cells, space.per_cell, -1)
    total, mean = float(np.vdot(waves, waves).real) / len(vectors) or 1.0, waves[:, 0].mean(axis=0)
    uniform = float((np.abs(mean) ** 2).sum()) / total, float(waves[:, 0].var(axis=0).sum()) / total
    if subtract_mean:
        # Sites of one cell that differ from each other are order, even if every sample agrees on them.
        waves[:, 0] -= mean.mean(axis=0) if space.channels is None else mean
    powers = np.einsum("nkx,nkx->nk", *[waves.reshape(len(vectors), cells, -1).view(np.float32)] * 2) / total
    weights = powers.mean(axis=0)
    members = np.flatnonzero(weights >= _STAR_SHARE * weights.max())
    places, strength = np.unravel_index(members, sides), powers[:, members].sum(axis=1)
    star = tuple(
        tuple(map(Fraction, map(int, place), sides, strict=True)) for place in zip(*places, strict=True)
    )
    top = np.unravel_index(weights.argmax(), sides)
    beside = [
        np.roll(weights.reshape(sides), step, axis)[top]
        for axis, side in enumerate(sides)
        for step in (1, -1)
        if side > 4
    ]
    is_peak = max(beside, default=0) < _STAR_SHARE * weights.max() and weights.max() * cells >= min(
        _ABOVE_NOISE, cells / 2
    )
    if not (is_peak and strength.mean() >= _LEAST_WEIGHT):
        return Pattern(star, np.empty(0), float(strength.mean()), False, uniform)
    chosen = waves[:, members]
    within_cell = np.linalg.eigh(np.einsum("nkac,nkbc->kab", chosen, chosen.conj()))[1][..., -1]
    freedom = len(members) * waves.shape[-1]
    is_ordered = strength.var() / strength.mean() ** 2 < _MOST_SCATTER * 2 / freedom
    return Pattern(star, within_cell, float(strength.mean()), bool(is_ordered), uniform)


def name_of(star: Star, within_cell: Array) -> str:
    """The usual name of a pattern, or else its wavevectors."""
    half, denominators = Fraction(1, 2), {part.denominator for wavevector in star for part in wavevector}
    alike = np.allclose(np.abs(within_cell.sum(axis=1)) ** 2, within_cell.shape[1], rtol=0.1)
    if denominators == {1}:
        cancels = within_cell.shape[1] == 2 and np.abs(within_cell.sum(axis=1)).max() < _CANCELLED
        return "uniform" if alike else "staggered" if cancels else "the same in each cell"
    if star == ((half,) * len(star[0]),):
        return "staggered"
    if denominators <= {1, 2} and all(any(wavevector) for wavevector in star):
        return "stripes"
    if (
        denominators <= {1, 3}
        and all(all(wavevector) or not any(wavevector) for wavevector in star)
        and len(star[0]) == 2
    ):
        return "three sublattices"
    return f"modulated at {written_star(star)}"


def written_star(star: Star) -> str:
    return " and ".join(f"({', '.join(map(str, wavevector))})" for wavevector in star)


@dataclass(frozen=True, repr=False)
class Order:
    """An order parameter: the length of the amplitudes at some wavevectors. Call it on configurations of any
    size.

    Attributes
    ----------
    wavevectors : ndarray of shape (k, axes)
        In turns for each cell, within [0, 1).
    name : str
        "uniform", "staggered", "stripes" or "three sublattices", where the pattern has a name.
    side : str
        Where along the scan the samples are ordered: "below", "above", "between", "throughout", or
        "apart" for several stretches.
    stretches : list of (float, float)
        The first and the last value of the parameter in each ordered stretch.
    """

    space: Space = field(compare=False)
    star: Star
    within_cell: Array = field(compare=False)
    parameter: str
    side: str
    stretches: list[tuple[float, float]]

    @property
    def wavevectors(self) -> Reals:
        return np.array(self.star, float)

    @property
    def name(self) -> str:
        return name_of(self.star, self.within_cell)

    @property
    def period(self) -> int:
        """A side fits the order if it is a multiple of this."""
        return math.lcm(*(part.denominator for wavevector in self.star for part in wavevector))

    def modes(self, cells: tuple[int, ...], along: int | None = None) -> Reals:
        """``[mode, site]``: real weights, such that the squared means of the weighted spins add up to the
        squared order.

        With `along`, each wavevector is moved by the smallest step along that axis, as a correlation length
        needs.
        """
        wavevectors, places = self.wavevectors, np.indices(cells).reshape(len(cells), -1)
        if along is not None:
            wavevectors[:, along] += 1 / cells[along]
        weights = np.exp(-2j * np.pi * wavevectors @ places)[:, :, None] * self.within_cell.conj()[:, None]
        weights = weights.reshape(len(weights), -1) * np.sqrt(self.space.per_cell)
        modes = np.concatenate([weights.real, weights.imag]).round(12)
        return np.asarray(modes[np.abs(modes).max(axis=1) > 1e-6])

    def squares(self, configurations: ArrayLike, along: int | None = None) -> Reals:
        space, spins = fitted_to(self.space, numeric_array("configurations", configurations))
        modes, squares = (
            (self.modes(space.cells, along) / space.n_sites).astype(np.float32),
            np.empty(len(spins)),
        )
        for batch in row_batches(len(spins), space.n_sites * max(1, len(space.spins.states) // 2)):
            vectors = _vectors(space, spins[batch]).reshape(len(spins[batch]), space.n_sites, -1)
            squares[batch] = (np.tensordot(vectors, modes, (1, 1)) ** 2).sum(axis=(1, 2))
        return squares

    def __call__(self, configurations: ArrayLike) -> Reals:
        """One value for each configuration."""
        return np.sqrt(self.squares(configurations))

    def __str__(self) -> str:
        low, high = self.stretches[0]
        spans = " and ".join(
            f"from {self.parameter} = {first:.4g} to {last:.4g}"
            if first < last
            else f"at {self.parameter} = {first:.4g}"
            for first, last in self.stretches
        )
        where = {
            "below": f"up to {self.parameter} = {high:.4g}",
            "above": f"from {self.parameter} = {low:.4g} on",
            "between": spans,
            "apart": spans,
            "throughout": f"at every {self.parameter} of the scan",
        }[self.side]
        named = (
            self.name
            if self.name.startswith("modulated")
            else f"{self.name}, at the wavevector {written_star(self.star)}"
        )
        return f"{named}, {where}"

    def __repr__(self) -> str:
        return f"<Order: {self}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "name": self.name,
            "wavevectors": self.wavevectors.tolist(),
            "side": self.side,
            "stretches": self.stretches,
        }


def some_rows(rows: Array, space: Space) -> Array:
    """Enough samples of one point to show its pattern, spread over its chains."""
    count = max(_FEWEST_SAMPLES, _SPINS_PER_POINT // space.n_sites)
    return rows if len(rows) <= count else rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _is_spontaneous(patterns: list[Pattern], space: Space) -> bool:
    """Whether a mean spin is order that the chains never reversed, and no response to a field.

    It then vanishes over a stretch of the scan, and its fluctuations are large on the way.
    """
    mean, rest = np.array([pattern.uniform for pattern in patterns]).T
    vanishes = (mean < rest / 4).mean() >= 0.2
    return bool(
        vanishes and mean.max() >= _LEAST_WEIGHT and rest.max() * math.prod(space.cells) >= _ABOVE_NOISE
    )


def patterns_of(data: Snapshots, rows: Sequence[Array]) -> list[Pattern]:
    """For each set of rows. The mean spin counts as order if no field can have caused it."""
    space = data.space
    patterns = [pattern_of(space, data.configurations[own], True) for own in rows]
    has_mean = max(pattern.uniform[0] for pattern in patterns) >= _LEAST_WEIGHT
    if has_mean and ((data.model and any(space.symmetry.spins)) or _is_spontaneous(patterns, space)):
        return [pattern_of(space, data.configurations[own], False) for own in rows]
    return patterns


def find_order(data: Snapshots) -> Order | None:
    """Find the wavevectors that order along a scan, or None if no order depends on the parameter.

    Examples
    --------
    >>> import phaserust as pr
    >>> order = find_order(pr.sample(pr.Ising(12, J=-1), np.linspace(1.5, 4, 11), 200, seed=0))
    >>> order.name, order.side, order.wavevectors.tolist()
    ('staggered', 'below', [[0.5, 0.5]])
    """
    return search_order(data)[0]


@one_blas_thread
def search_order(data: Snapshots) -> tuple[Order | None, Finding]:
    """The strongest order, and whether there is one."""
    space, name = data.space, data.parameter
    if space.lattice.kind == "graph":
        return None, Finding(None, "wavevectors need a regular lattice")
    binned = data.binned(int(np.clip(len(data) // (2 * _TOO_FEW_SAMPLES), 2, _MOST_POINTS)))
    if min(map(len, binned.rows_by_point)) < _TOO_FEW_SAMPLES:
        binned = data.binned(
            int(np.clip(len(data) // _FEWEST_SAMPLES, 2, len(binned.rows_by_point) // 2 + 1))
        )
    rows = [some_rows(own, space) for own in binned.rows_by_point]
    if min(map(len, rows)) < _TOO_FEW_SAMPLES or len(rows) < 2:
        return None, Finding(
            None, f"finding order needs {_TOO_FEW_SAMPLES} samples at each of two or more values of {name}"
        )
    patterns = patterns_of(data, rows)
    best = max(patterns, key=lambda pattern: (pattern.is_ordered, pattern.weight))
    if not best.is_ordered and (mean := max(pattern.uniform[0] for pattern in patterns)) >= _LEAST_WEIGHT:
        doubt = "snapshots of one size cannot tell whether that is order or the response to a field"
        return None, Finding(None, f"the mean spin holds up to {mean:.0%} of the weight, and {doubt}")
    if not best.is_ordered:
        return None, Finding(False, f"at no {name} do a few wavevectors hold a steady share of the weight")
    # Chains that keep one orientation each may show only a part of the star at one point.
    related = [
        one
        for one in patterns
        if one.is_ordered and (set(one.star) & set(best.star) or name_of(*one[:2]) == name_of(*best[:2]))
    ]
    whole = max(
        related,
        key=lambda one: (
            len(one.star) if set(best.star) <= set(one.star) and one.weight > best.weight / 2 else 0,
            one.weight,
        ),
    )
    ordered = np.flatnonzero([any(pattern is one for one in related) for pattern in patterns])
    sides = {
        (True, True): "throughout",
        (True, False): "below",
        (False, True): "above",
        (False, False): "between",
    }
    values = binned.axes[name]
    # One point that misses the test does not part a stretch.
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 2) + 1)
    side = "apart" if len(runs) > 1 else sides[ordered[0] == 0, ordered[-1] == len(values) - 1]
    stretches = [(float(values[run[0]]), float(values[run[-1]])) for run in runs]
    order = Order(space, whole.star, whole.within_cell, name, side, stretches)
    if not _depends_on_point(order, data, rows):
        return None, Finding(
            False, f"the samples show order ({order.name}), but its strength does not change with {name}"
        )
    return order, Finding(True, f"those wavevectors hold up to {best.weight:.0%} of the weight")


def _depends_on_point(order: Order, data: Snapshots, rows: list[Array]) -> bool:
    """An analysis of variance, on the means of independent groups."""
    means = []
    for own in rows:
        groups = np.unique(data.groups[own], return_inverse=True)[1]
        means.append(np.bincount(groups, order(data.configurations[own])) / np.bincount(groups))
    joined = np.concatenate(means)
    within = sum(len(own) * own.var() for own in means)
    freedom = len(means) - 1, len(joined) - len(means)
    ratio = (len(joined) * joined.var() - within) / freedom[0] / (within / max(freedom[1], 1) + 1e-12)
    return bool(fdtrc(freedom[0], max(freedom[1], 1), ratio) < _FALSE_ALARM)
