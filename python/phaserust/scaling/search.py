"""The entry points: they check the arguments, and hand models and data to the method that suits them."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import finite_array, real_number, temperature_array, whole_number
from .._base.files import PathLike
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..models import Model
from ..sampling.runner import Runner
from ..stats.findings import Finding
from .family import Family
from .observer import OrderFunction
from .precision import FIRST_EFFORT, Goal
from .simulation import Simulation
from .snapshots import scale_sets
from .thermal import analyse
from .transition import NotLocatedError, Outcome, Transition

type Subject = Callable[[int], Model] | Model | Iterable[Snapshots]

#: The default range, in units of the model's mean-field temperature.
_COLDEST, _HOTTEST = 0.4, 1.2


def locate_transition(
    model: Subject,
    sizes: Iterable[int] | None = None,
    between: ArrayLike | None = None,
    *,
    order: str | OrderFunction = "auto",
    precision: float | None = None,
    time_limit: float = 3600,
    n_samples: int | None = None,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Transition | None:
    """Find the transition of the infinite lattice by finite-size scaling, or None if none is found.

    The method follows from what the samples show: two peaks of the energy, a helicity modulus, an order,
    or only a peak that grows. `search_transition` also says why there is no result.

    Parameters
    ----------
    model : callable, Model or list of data sets
        From a size to a model, such as ``phaserust.Ising`` or ``lambda L: phaserust.Ising((L, L, L))``.
        A model stands for its own `resized`. Data sets have one size each, and any one parameter.
    sizes : sequence of int, optional
        At least two. By default, up to eight that fit the order and take a few seconds.
    between : (float, float), optional
        Where to look. By default, a wide range that the couplings set, or all of the data.
    order : "auto" or callable
        By default, the order that the samples show. A function maps an array of configurations to one
        number or vector each.
    precision : float, optional
        The error to reach, with more samples and, unless `sizes` is set, larger sizes.
    time_limit : float
        A precision that would take more seconds of processor time than this is refused.
    n_samples : int, optional
        Independent samples of the largest size. By default, as many as take about a second.
    seed, n_jobs, progress, checkpoint
        As for `sample`.

    Raises
    ------
    ValueError
        If the transition lies outside `between` or the data, or the sizes do not agree on it.

    Examples
    --------
    >>> from phaserust import Ising
    >>> found = locate_transition(Ising, sizes=(8, 12, 16), between=(2.0, 2.6), n_samples=20_000, seed=0)
    >>> round(found.value, 1), found.kind
    (2.3, 'continuous')
    """
    return Search(
        model, sizes, between, order, precision, time_limit, n_samples, seed, n_jobs, progress, checkpoint
    ).run()[0]


def search_transition(
    model: Subject,
    sizes: Iterable[int] | None = None,
    between: ArrayLike | None = None,
    *,
    order: str | OrderFunction = "auto",
    precision: float | None = None,
    time_limit: float = 3600,
    n_samples: int | None = None,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Outcome:
    """As `locate_transition`, with a `Finding`: whether there is a transition, and the evidence.

    Where the sizes cannot place a transition, the finding is undecided and nothing is raised.
    """
    return Search(
        model, sizes, between, order, precision, time_limit, n_samples, seed, n_jobs, progress, checkpoint
    ).outcome()


@dataclass(frozen=True)
class Search:
    """The arguments of `locate_transition`, and a factor for the samples that are drawn."""

    model: Subject
    sizes: Iterable[int] | None = None
    between: ArrayLike | None = None
    order: str | OrderFunction = "auto"
    precision: float | None = None
    time_limit: float = 3600
    n_samples: int | None = None
    seed: int | None = None
    n_jobs: int = -1
    progress: bool | None = None
    checkpoint: PathLike | None = None
    effort: float = 1.0

    def outcome(self) -> Outcome:
        try:
            return self.run()
        except NotLocatedError as error:
            text = str(error)
            return None, Finding(None, f"{text[0].upper()}{text[1:]}.")

    @one_blas_thread
    def run(self) -> Outcome:
        function, between = _order_function(self.order), self.between
        if isinstance(self.model, Iterable | Snapshots) and not isinstance(self.model, str):
            _refuse_for_data(sizes=self.sizes, precision=self.precision, n_samples=self.n_samples)
            return scale_sets(self.model, None if between is None else _range(between), function)
        family = Family(self.model, self.sizes)
        scanned = family[family.scan_size]
        hot = scanned.hot_temperature or 1.0
        bounds = _range(
            temperature_array("between", [_COLDEST * hot, _HOTTEST * hot] if between is None else between)
        )
        n_samples = None if self.n_samples is None else whole_number("n_samples", self.n_samples, least=200)
        goal = self._goal()
        # A later call may ask for more precision, and goes on from the same pieces.
        settings = {"kind": "scaling", "sizes": family.given, "between": bounds, "n_samples": n_samples}
        with Runner([scanned], settings, self.seed, self.n_jobs, self.progress, self.checkpoint) as runner:
            simulation = Simulation(family, bounds, function, n_samples, runner)
            outcome = _decided(simulation, FIRST_EFFORT if goal else self.effort)
            if between is not None and outcome[0] is not None:
                _require_inside(outcome[0], bounds)
            return goal.reach(simulation, outcome) if goal else outcome

    def _goal(self) -> Goal | None:
        time_limit = real_number("time_limit", self.time_limit, positive=True)
        if self.precision is None:
            return None
        tell = sys.stderr is not None and sys.stderr.isatty() if self.progress is None else self.progress
        return Goal(real_number("precision", self.precision, positive=True), time_limit, tell)


def _decided(simulation: Simulation, effort: float) -> Outcome:
    """With less than the usual samples, if those are enough for an answer."""
    if effort < 1:
        simulation.effort = effort
        with suppress(NotLocatedError):
            found, finding = outcome = analyse(simulation)
            if finding.answer is not None and (found is None or found.kind != "undecided"):
                return outcome
    simulation.effort, simulation.level = 1.0, None
    return analyse(simulation)


def _order_function(order: str | OrderFunction) -> OrderFunction | None:
    if callable(order):
        return order
    if not (isinstance(order, str) and order == "auto"):
        raise TypeError(
            'order must be "auto" or a function from configurations to one number or vector each, '
            f"not {order!r}"
        )
    return None


def _refuse_for_data(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name} needs a model to sample; data sets bring their own sizes and samples")


def _range(between: ArrayLike) -> tuple[float, float]:
    bounds = np.ravel(finite_array("between", between))
    if len(bounds) != 2 or not bounds[0] < bounds[1]:
        raise ValueError(f"between must be a lower and a higher value, such as (2.0, 2.6), not {between!r}")
    return float(bounds[0]), float(bounds[1])


def _require_inside(found: Transition, bounds: tuple[float, float]) -> None:
    low, high = bounds
    places = [found] if found.lower is None else [found, found.lower]
    if not any(low - 2 * place.error <= place.value <= high + 2 * place.error for place in places):
        raise ValueError(
            f"between = ({low:g}, {high:g}) misses the crossing, "
            f"which lies {'below' if found.value < low else 'above'} it, near T = {found.value:.3g}; "
            "widen the range, as in "
            f"between=({min(low, 0.8 * found.value):.3g}, {max(high, 1.2 * found.value):.3g})"
        )
