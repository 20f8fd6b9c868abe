"""Findings in plain words. Every statement rests on a measurement; known answers play no part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..models import Model
from ..scaling import Transition
from ..scaling.binder import critical_window
from ..stats.estimates import Estimate
from .curves import Curve
from .ranking import Match


class Findings(NamedTuple):
    model: Model
    curves: dict[str, Curve]
    rankings: dict[str, list[Match]]
    features: str
    equilibrium: bool
    heat_peaks: list[Estimate[float]]
    transition: Transition | None
    sizes: tuple[int, ...]
    obstacle: str | None


def spoken(name: str) -> str:
    """A built-in name as words. Users' names stay as they are."""
    words = {
        "energy": "the energy",
        "magnetization": "the magnetisation",
        "staggered_magnetization": "the staggered magnetisation",
        "vortex_density": "the vortex density",
    }
    return words.get(name, f"“{name}”")


def _heat_peak_at(findings: Findings, peak: Estimate[float]) -> Estimate[float] | None:
    # Both peaks are broad and lopsided, so they agree no better than their smoothing.
    blur = 0.05 * np.ptp(findings.curves[findings.features].guesses)
    near = (
        heat
        for heat in findings.heat_peaks
        if abs(heat.value - peak.value) <= blur + 2 * np.hypot(heat.error, peak.error)
    )
    return next(near, None)


def relation(findings: Findings, peak: Estimate[float]) -> str:
    """What a peak is, given a scaling analysis."""
    transition = findings.transition
    if transition is None:
        return "crossover"
    distance, noise = abs(peak.value - transition.value), np.hypot(peak.error, transition.error)
    at_heat_peak = _heat_peak_at(findings, peak) is not None
    if transition.nu is None:
        # The specific heat is smooth through a Kosterlitz–Thouless transition, and peaks elsewhere.
        return (
            "specific_heat_peak" if at_heat_peak else "transition" if distance <= 2 * noise else "unexplained"
        )
    if distance <= 2 * noise:
        return "transition"
    lattice = findings.model.lattice
    # Free surfaces shift a transition several times as far.
    window = critical_window(transition, min(lattice.cells)) * (1 if lattice.periodic else 3)
    if distance <= window + 2 * noise:
        return "finite_size_shift"
    return "specific_heat_peak" if at_heat_peak else "unexplained"


def sentences(findings: Findings) -> Iterator[str]:
    for name in sorted(findings.curves, key=lambda name: name != findings.features):
        yield _about_network(name, findings.curves[name], findings.rankings[name])
    curve = findings.curves[findings.features]
    if not findings.equilibrium:
        yield "These samples are quenched, so their peak need not be that of the equilibrium model."
    if findings.sizes:
        yield _about_scaling(findings)
    elif findings.obstacle:
        yield f"The scaling analysis gave no answer: {findings.obstacle}."
    if curve.peak is None:
        if findings.transition:
            inside = curve.guesses[0] < findings.transition.value < curve.guesses[-1]
            yield (
                "The network misses this transition."
                if inside
                else "That is outside the temperatures of the data."
            )
        elif not findings.sizes:
            yield "One lattice size cannot rule a transition out: a weak one may leave no peak."
    else:
        yield _about_peak(
            findings,
            f"The peak on {findings.features}" if len(findings.curves) > 1 else "The peak",
            curve.peak,
        )
    # The accuracy can merge two bumps, or lose the weaker one.
    blur = 0.1 * np.ptp(curve.guesses)
    bumps = sorted(
        (bump for own in findings.curves.values() for bump in own.sensitivity.peaks),
        key=lambda bump: bump.error,
    )
    named = list(curve.peaks[:1])
    for bump in bumps if named else ():
        if all(abs(bump.value - other.value) > blur for other in named) and _heat_peak_at(findings, bump):
            named.append(bump)
            yield _about_peak(findings, f"A second bump in the network's sensitivity, at T = {bump},", bump)
    if curve.peak and not findings.sizes:
        yield (
            "One lattice size cannot tell a transition from a crossover, or say how far it shifts with size; "
            "that takes finite-size scaling."
        )


def _about_network(features: str, curve: Curve, ranking: list[Match]) -> str:
    where = (
        "has no peak that stands out from the noise" if curve.peak is None else f"peaks at T = {curve.peak}"
    )
    measure = (
        "confusion curve"
        if curve.folds.is_even
        else "sensitivity (used because the grid or the counts are uneven)"
    )
    first = f"On {features}, the network's {measure} {where}."
    tied = [spoken(match.name) for match in ranking if match.tied]
    if not curve.is_informative:
        return f"{first} It does no better than guessing, so it has learned nothing about the temperature."
    if not tied:
        return (
            f"{first} None of the observables fits what it learned; the closest is {spoken(ranking[0].name)}."
        )
    if len(tied) > 1:
        return (
            f"{first} It follows {tied[0]}, "
            f"but on these data that cannot be told apart from {' or '.join(tied[1:])}."
        )
    return (
        f"{first} It follows {tied[0]}: "
        f"its decisions differ from a threshold on it in {ranking[0].disagreement.value:.1%} of cases."
    )


def _about_scaling(findings: Findings) -> str:
    opening, transition = (
        f"Finite-size scaling over L = {', '.join(map(str, findings.sizes))}",
        findings.transition,
    )
    if transition is None:
        hidden = " A glass, or order in a pattern that is neither uniform nor staggered, would not show here."
        frustrated = findings.model.ground_state is None
        return f"{opening} finds no transition: the curves of the sizes do not cross.{hidden * frustrated}"
    if transition.kind == "kosterlitz_thouless":
        lower = (
            " Discrete spins also lock into one direction at a lower temperature, "
            "which this analysis does not locate."
        )
        return (
            f"{opening} finds a Kosterlitz–Thouless transition at T = "
            f"{transition}.{lower * bool(findings.model.q)}"
        )
    if transition.kind == "first_order":
        return f"{opening} finds a transition at T = {transition}, which scales as a first-order one."
    return f"{opening} finds a continuous transition at T = {transition}, with ν = {transition.nu}."


def _about_peak(findings: Findings, subject: str, peak: Estimate[float]) -> str:
    heat, transition = _heat_peak_at(findings, peak), findings.transition
    if not findings.sizes:
        if heat:
            return (
                f"{subject} coincides with a specific-heat peak (T = {heat}), which need not be a transition."
            )
        return f"{subject} marks where the samples change fastest."
    if transition is None:
        return (
            f"{subject} is a crossover, "
            f"not a transition{f': the specific heat has a smooth maximum at T = {heat}' if heat else ''}."
        )
    gap = f"{abs(peak.value - transition.value):.2g} {'above' if peak.value > transition.value else 'below'}"
    differs = f"is not the transition. They differ: it lies {gap} it,"
    finding = {
        "transition": "is the transition, within the errors",
        "finite_size_shift": f"is a finite-size shift of the transition: it lies {gap} it",
        "specific_heat_peak": f"{differs} at a specific-heat peak (T = {heat})",
        "unexplained": f"{differs} and no specific-heat peak explains it",
    }[relation(findings, peak)]
    return f"{subject} {finding}."
