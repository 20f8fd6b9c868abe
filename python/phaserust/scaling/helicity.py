"""A Kosterlitz–Thouless transition, from the helicity modulus Υ and its logarithmic correction."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._base.checks import Array, Reals
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from .fitting import Fit, by_size, fit_with_corrections, half_size, last_exponent
from .kinds import SURE
from .sources import NotCoveredError, Source
from .survey import Survey, survey
from .transition import NotLocatedError, Outcome, Transition, listed
from .valley import largest_barrier

#: At the transition of a periodic square, Υ/T = JUMP + LOGARITHM / (ln L + C) (Hasenbusch, 2005).
JUMP, LOGARITHM = 0.63650818, 0.31889945
#: ln L + C at the smallest size is kept in this range. A huge C would fit any curves that meet at the jump.
_NEAREST, _FARTHEST = 1.0, 12.0
#: A first guess of C, which only decides where the first samples are drawn.
_USUAL_CONSTANT = 1.5
#: dΥ/dT grows as ln L at this transition, about L^0.1 up to L = 64, and as L^(1/ν) at an ordinary one.
_MOST_STEEPENING = 0.7
#: How far η may differ from that of spin waves, T/(2πΥ), which corrections of order 1/ln² L allow.
_MOST_ETA_MISMATCH = 0.1
_LEAST_P_VALUE = 1e-3
_MOST_STEPS = 12

#: From ln L + C to what a quantity is at the transition.
_Form = Callable[[Reals], Reals]


def _leading(distance: Reals) -> Reals:
    return JUMP + LOGARITHM / distance


def _next_order(distance: Reals) -> Reals:
    """With the next term of the flow (Pelissetto and Vicari, 2013)."""
    return _leading(distance + np.log(distance) / 2)


def _is_stiff(found: Survey) -> Array:
    return np.asarray(found.large.value - SURE * found.large.error > JUMP)


def locate(source: Source) -> Outcome | None:
    """None if the spins are stiff at no temperature."""
    found, cold = survey(source, "stiffness", _is_stiff)
    if cold is None:
        return None
    if cold == len(found.temperatures) - 1:
        raise NotLocatedError(
            f"the helicity modulus is still above its jump at T = {found.temperatures[-1]:.4g}; "
            "add higher temperatures"
        )
    size = found.sizes[1]
    level = float(_leading(np.log([size]) + _USUAL_CONSTANT)[0])
    guess = source.reach(size, "stiffness", level, float(found.temperatures[cold]), "the jump")
    # That guess can be off by more than the larger sizes reach, so the smaller ones improve it first.
    sizes: list[int] = []
    for size in source.sizes:
        if not source.affordable(size):
            break
        if len(sizes) > 2:
            guess = float(_solve(source, sizes, guess, _next_order, moves=True)[0].values[0])
        source.deepen(size, guess)
        sizes.append(size)
    # If the largest sizes were left out, the others are owed their work.
    for size in sizes:
        source.deepen(size, guess)
    fit, noise = _solve(source, sizes, guess, _next_order, moves=True)
    value = float(fit.values[0])
    statistical, drift = fit.split_error(0, noise)
    # The last term of the expansion that is known stands in for those that are not.
    drift = float(np.hypot(drift, _solve(source, sizes, value, _leading)[0].values[0] - value))
    kind, evidence = _kind(source, sizes, value, fit)
    pairs = {pair: _solve(source, list(pair), value, _next_order) for pair in pairwise(sizes)}
    transition = Transition(
        value,
        float(np.hypot(statistical, drift)),
        kind,
        statistical,
        drift,
        nu=None,
        crossings={
            pair: Estimate(float(own.values[0]), own.split_error(0, errors)[0])
            for pair, (own, errors) in pairs.items()
        },
        quantity="helicity_modulus",
        goodness=fit.goodness,
        evidence=evidence,
        **source.described(dict.fromkeys(sizes, value)),
    )
    return transition, Finding(
        True,
        f"At T = {value:.4g}, the helicity modulus of the sizes {listed(sizes)} comes closest "
        "to the form that tends to the universal jump of 2T/π.",
    )


def _solve(
    source: Source, sizes: list[int], guess: float, form: _Form, moves: bool = False
) -> tuple[Fit, Reals]:
    """The temperature, and the C, at which all sizes follow a form. Also the errors of Υ/T there.

    With `moves`, the samples must cover that temperature, and are made to if they can be.
    """
    lengths, curves = np.array(sizes, float), [source.curves(size) for size in sizes]
    logarithms = np.log(lengths / lengths[0])
    for _ in range(_MOST_STEPS):
        if moves:
            require_cover(source, sizes, guess)
        stiffness = by_size([own.at(guess)["stiffness"] for own in curves])
        slopes = np.array([own.slope("stiffness", guess, errors=False)[0] for own in curves])
        distances = np.linspace(_NEAREST, _FARTHEST, 2000)
        distance = distances[np.abs(form(distances + logarithms[-1]) - stiffness.value[-1]).argmin()]
        expected = form(distance + logarithms)
        change = (form(distance + logarithms + 1e-4) - expected) / 1e-4
        design = np.column_stack([-slopes, change])
        # Beside the logarithm, the lattice leaves corrections in 1/L².
        fit = fit_with_corrections(
            design, stiffness - expected, lengths, expected / lengths[0], np.array([2.0])
        )
        width = curves[-1].width(guess)
        guess += float(np.clip(fit.values[0], -width, width))
        if abs(fit.values[0]) < 0.05 * fit.errors[0]:
            break
    return fit._replace(values=np.array([guess, distance])), stiffness.error


def require_cover(source: Source, sizes: list[int], temperature: float) -> None:
    for size in sizes:
        if not (source.curves(size).covers(temperature)[0] or source.explore(size, temperature)):
            raise NotCoveredError(
                f"the samples of size {size} do not cover T = {temperature:.4g}, "
                "where the transition seems to be; add samples there"
            )


def _kind(source: Source, sizes: list[int], critical: float, fit: Fit) -> tuple[str, str]:
    """Tests against an ordinary continuous transition, a first-order one and a jump of another size."""
    lengths, curves = np.array(sizes, float), [source.curves(size) for size in sizes]
    averages = [own.at(critical) for own in curves]
    steepening = last_exponent(lengths, by_size([np.abs(own.slope("stiffness", critical)) for own in curves]))
    eta = -last_exponent(lengths, by_size([own["magnetization_squared"] for own in averages]))
    spin_waves = 1 / (2 * np.pi * np.mean([own["stiffness"][0] for own in averages[half_size(lengths) :]]))
    barrier = largest_barrier(curves[-1], critical)
    measured = (
        f"The slope of the helicity modulus grows as L to the power {steepening}, and m² falls with "
        f"η = {eta}, where spin waves of this stiffness give {spin_waves:.3f}."
    )
    doubts = {
        "the logarithmic form does not fit": fit.goodness.p_value < _LEAST_P_VALUE,
        "the slope may grow as at an ordinary transition": (
            steepening.value + steepening.error > _MOST_STEEPENING
        ),
        "η is not that of spin waves": (
            abs(eta.value - spin_waves) > _MOST_ETA_MISMATCH * spin_waves + 2 * eta.error
        ),
        "the energy has two peaks": barrier.value > SURE * barrier.error,
    }
    if failed := [doubt for doubt, holds in doubts.items() if holds]:
        return "undecided", (
            f"{measured} Against a Kosterlitz–Thouless transition, {listed(failed)}. "
            f"More samples, and sizes of {2 * sizes[-1]} and {4 * sizes[-1]}, would show whether that lasts."
        )
    return "kosterlitz_thouless", f"{measured} Both fit a Kosterlitz–Thouless transition."
