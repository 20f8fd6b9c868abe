"""Finds the temperatures between which a transition lies, and hands them to the fit that suits it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, resolve_seed, temperature_array, whole_number
from ..models import Model
from ..sampling import EquilibrationError
from . import binder, helicity
from .survey import Survey
from .transition import JUMP, Transition

# Standard errors by which a temperature must be on one side.
_SURE = 4.0
_SCAN_SAMPLES = 1500
# A range with no crossing is widened so often by this factor, to tell a missed transition from none.
_WIDENINGS, _WIDER = 3, 2.0


class _Point(NamedTuple):
    temperature: float
    #: Positive on the cold side, in standard errors.
    coldness: float
    #: ln(2/3 - U) or Υ/T, of the small and of the large lattice.
    levels: tuple[float, float]
    heats: tuple[float, float]


class _Scan:
    """Compares a small and a large lattice at more and more temperatures."""

    def __init__(self, survey: Survey, sizes: tuple[int, int]) -> None:
        self.survey, self.sizes = survey, sizes
        self.by_helicity = helicity.applies(survey.largest)
        self.points: list[_Point] = []

    def add(self, temperatures: Reals, n_samples: int = _SCAN_SAMPLES) -> None:
        pair = [self.survey.measure(size, temperatures, n_samples) for size in self.sizes]
        levels = [
            (helicity.stiffness if self.by_helicity else binder.disorder)(stats).value for stats in pair
        ]
        coldness = (helicity if self.by_helicity else binder).coldness(*pair)
        if not self.by_helicity:
            # With true order, 2/3 - U falls as a power of the size. Small lattices show a weak gain
            # without it.
            coldness[
                (coldness > 0) & (levels[0] - levels[1] < 0.7 * np.log(self.sizes[1] / self.sizes[0]))
            ] = 0
        heats = [stats["specific_heat"].value for stats in pair]
        self.points = sorted(
            [
                *self.points,
                *map(_Point, temperatures, coldness, zip(*levels, strict=True), zip(*heats, strict=True)),
            ]
        )

    @property
    def bracket(self) -> tuple[_Point, _Point] | None:
        """The first temperature that is surely hot, and the last before it that is surely cold."""
        for index, hot in enumerate(self.points):
            colder = [point for point in self.points[:index] if point.coldness > _SURE]
            if hot.coldness < -_SURE and colder:
                return colder[-1], hot
        return None

    def split_steepest(self) -> bool:
        """Adds temperatures where the large lattice loses its order at once, which can hide a crossing."""
        levels = np.maximum([point.levels[1] for point in self.points], -6)
        steepest = int(np.diff(levels).argmax())
        if self.by_helicity or levels[steepest + 1] - levels[steepest] < 1.5:
            return False
        self.add(
            np.linspace(self.points[steepest].temperature, self.points[steepest + 1].temperature, 4)[1:-1]
        )
        return True

    def search(self, temperatures: Reals) -> bool:
        self.add(temperatures)
        for _ in range(4):
            if self.bracket or not self.split_steepest():
                break
        return self.bracket is not None

    def insist(self) -> bool:
        """Where there is order, there is a transition, though open lattices barely differ above it."""
        ordered = [index for index, point in enumerate(self.points[:-1]) if point.coldness > _SURE]
        if not ordered or self.by_helicity:
            return False
        low = self.points[ordered[-1]].temperature
        high = next(
            (point for point in self.points[ordered[-1] + 1 :] if point.levels[1] > -0.7), self.points[-1]
        )
        self.add(np.linspace(low, high.temperature, 8)[1:], 20 * _SCAN_SAMPLES)
        if self.bracket is None:
            raise ValueError(
                f"the model is ordered at T = {low:.3g}, "
                f"but the curves of the sizes {self.sizes} do not clearly "
                "cross above that; use periodic boundaries, or sizes that differ more"
            )
        return True

    def narrow(self) -> tuple[float, float]:
        """Where the sides meet, and the slope of the large lattice's curve there."""
        for _ in range(5):
            assert self.bracket is not None
            cold, hot = self.bracket
            inside = [
                point for point in self.points if cold.temperature <= point.temperature <= hot.temperature
            ]
            gaps = np.array(
                [point.levels[1] - (JUMP if self.by_helicity else point.levels[0]) for point in inside]
            )
            after = int(np.argmax(np.sign(gaps) != np.sign(gaps[0])))
            first, second = inside[after - 1], inside[after]
            step = abs(second.levels[1] - first.levels[1])
            if step < (0.06 if self.by_helicity else 1.2):
                break
            self.add(np.linspace(first.temperature, second.temperature, 4)[1:-1])
        width = second.temperature - first.temperature
        return float(first.temperature + width * gaps[after - 1] / (gaps[after - 1] - gaps[after])), float(
            step / width
        )


def locate_transition(
    model: Callable[[int], Model] | Model,
    sizes: Iterable[int] = (16, 32, 64),
    between: ArrayLike | None = None,
    *,
    n_samples: int | None = None,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Transition | None:
    """Find the transition of the infinite lattice by finite-size scaling, or None if there is none.

    Planar spins on a plane (XY, and the clock model from five states on) are fitted by the helicity
    modulus; of the clock model's two transitions this finds the upper. All others are fitted by the
    crossings of Binder cumulants, of the staggered magnetisation in an antiferromagnet. The search
    refines its own temperatures.

    Parameters
    ----------
    model : callable or Model
        From a size to a model, such as ``phaserust.Ising`` or ``lambda L: phaserust.Ising((L, L, L))``.
        A model stands for its own `resized`.
    sizes : sequence of int
        At least two. Only three or more can measure the drift that the error includes.
    between : (float, float), optional
        Where to look. By default, a wide range that the couplings set.
    n_samples : int, optional
        At each of the last temperatures of the largest size. By default 36,000 for the Ising model,
        4,000 for the helicity modulus, and otherwise 8,000.
    seed, n_jobs, progress
        As for `sample`.

    Raises
    ------
    ValueError
        If the transition lies outside `between`. None means that the model shows no order
        even eight times colder.

    Examples
    --------
    >>> from phaserust import Ising
    >>> round(locate_transition(Ising, sizes=(8, 12, 16), between=(2.0, 2.6), seed=0).value, 1)
    2.3
    """
    survey = Survey(model, sizes, resolve_seed(seed), n_jobs=n_jobs, progress=progress)
    largest = survey.largest
    usual = 36_000 if largest.name == "ising" else 4000 if helicity.applies(largest) else 8000
    count = whole_number("n_samples", usual if n_samples is None else n_samples, least=200)
    bounds = temperature_array(
        "between", (largest.hot_temperature or 1) * np.array([1 / 3, 5 / 3]) if between is None else between
    )
    if len(bounds) != 2 or not bounds[0] < bounds[1]:
        raise ValueError(
            f"between must be a lower and a higher temperature, such as (2.0, 2.6), not {between!r}"
        )
    if helicity.applies(largest) and not largest.lattice.periodic:
        raise ValueError(
            "the helicity modulus needs periodic boundaries; "
            "the transition of the infinite lattice is the same with them"
        )
    # The smallest pair that differs enough is the cheapest to search with.
    partner = next((size for size in survey.sizes if size >= 2 * survey.sizes[0]), survey.sizes[-1])
    scan = _Scan(survey, (survey.sizes[0], partner))
    crosses = scan.search(np.linspace(bounds[0], bounds[1], 6)) or _widen(scan)
    if largest.h and not largest.is_antiferromagnet:
        # The field has broken the symmetry already; sizes that cross are only too small to feel it.
        return None
    if not (crosses or scan.insist()):
        _require_visible_order(scan)
        return None
    rough, steepness = scan.narrow()
    if between is not None and not bounds[0] / 1.02 < rough < bounds[1] * (
        1.15 if scan.by_helicity else 1.02
    ):
        raise _missed(rough, bounds)
    ratio = survey.sizes[-1] / partner
    if scan.by_helicity:
        found = helicity.locate(survey, rough, partner, count)
    else:
        found = binder.locate(survey, rough, steepness * ratio ** max(1, survey.dimension / 2), count)
    if found is None:
        raise ValueError(
            f"the sizes {survey.sizes} point to a transition near T = {rough:.3g}, but do not agree on it; "
            "use larger sizes that differ more, or raise n_samples"
        )
    if between is not None and not bounds[0] - 2 * found.error <= found.value <= bounds[1] + 2 * found.error:
        raise _missed(found.value, bounds)
    return found


def _missed(rough: float, bounds: Reals) -> ValueError:
    return ValueError(
        f"between = ({bounds[0]:g}, {bounds[1]:g}) misses the crossing, "
        f"which lies {'below' if rough < bounds.mean() else 'above'} "
        f"it, near T = {rough:.3g}; widen the range, as in between=({min(bounds[0], 0.8 * rough):.3g}, "
        f"{max(bounds[1], 1.2 * rough):.3g})"
    )


def _widen(scan: _Scan) -> bool:
    """Looks beyond each end that is not yet surely on its own side."""
    for end, side in ((0, -1), (-1, 1)):
        for _ in range(_WIDENINGS):
            edge = scan.points[end]
            if side * edge.coldness < -_SURE:
                break
            try:
                if scan.search(edge.temperature * _WIDER ** (side * np.array([1, 2, 3]) / 3)):
                    return True
            except EquilibrationError:
                break
    return False


def _require_visible_order(scan: _Scan) -> None:
    """A frustrated model may order in a pattern that no magnetisation here can see."""
    if scan.survey.largest.ground_state is not None:
        return
    hottest = int(np.argmax([point.heats[1] for point in scan.points]))
    around = scan.points[max(0, hottest - 1) : hottest + 2]
    scan.add(np.linspace(around[0].temperature, around[-1].temperature, 14)[1:-1])
    small, large = np.max([point.heats for point in scan.points], axis=0)
    if large > 1.15 * small:
        peak = max(scan.points, key=lambda point: point.heats[1]).temperature
        raise ValueError(
            f"the specific heat grows with size near T = {peak:.3g}, but the Binder cumulants do not cross: "
            "this frustrated "
            "model orders in a pattern that is neither uniform nor staggered; "
            "use phaserust.measure to follow that peak"
        )
