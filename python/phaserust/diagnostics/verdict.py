"""Findings in plain words. Every statement rests on a measurement; known answers play no part."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.snapshots import Snapshots
from ..scaling import Transition
from ..stats.estimates import Estimate
from .assessment import Assessment
from .curves import Curve
from .peaks import SIGNIFICANCE
from .ranking import FORMULA, Match, falls_short
from .signals import BLUR, Signal

#: In errors: two values agree within the first, and differ beyond the second. Between, it is undecided.
_AGREE, _DIFFER = 2.0, 3.0
#: The range that a finite lattice rounds is taken as that where the sensitivity keeps this share of its peak.
_ROUNDED = 0.5
#: The accuracy at a transition stands out by about a point on small lattices, so a larger error hides it.
_NOISY_ACCURACY = 0.01 / SIGNIFICANCE
_KINDS = {
    "continuous": "continuous transition",
    "first_order": "first-order transition",
    "kosterlitz_thouless": "Kosterlitz–Thouless transition",
    "undecided": "transition of undecided kind",
}
_WORDS = {
    "energy": "the energy",
    "magnetization": "the magnetisation",
    "staggered_magnetization": "the staggered magnetisation",
    "vortex_density": "the vortex density",
    "neighbour_correlation": "the correlation of neighbours",
    "mean": "the mean value",
    FORMULA: "the formula",
    "energy_histogram": "the energy histogram",
    "pca": "PCA",
    "prediction": "the prediction",
}


def spoken(name: str) -> str:
    """A built-in name as words. Users' names stay as they are."""
    return _WORDS.get(name, f"“{name}”")


def _nearest(transition: Transition, peak: Estimate[float]) -> Estimate[float]:
    """The transition that a peak is held against. A clock model has two."""
    places = [transition] if transition.lower is None else [transition, transition.lower]
    return min(places, key=lambda place: abs(peak.value - place.value))


@dataclass
class Verdict:
    data: Snapshots
    curves: dict[str, Curve]
    #: The key of the curve with the clearest peak.
    features: str
    thresholds: dict[str, Curve]
    rankings: dict[str, list[Match]]
    found: Assessment
    retrained: list[str]
    #: Called only if there is no peak.
    other_detectors: Callable[[], dict[str, Curve | Signal]]

    @property
    def curve(self) -> Curve:
        return self.curves[self.features]

    @property
    def name(self) -> str:
        return self.data.parameter

    @cached_property
    def _heat_peaks(self) -> list[Estimate[float]]:
        """Only in equilibrium with the model is the sensitivity of its energy the specific heat."""
        return self.thresholds["energy"].sensitivity.peaks if self.found.model_holds else []

    def _heat_peak_at(self, peak: Estimate[float]) -> Estimate[float] | None:
        # Both peaks are broad and lopsided, so they agree no better than their smoothing.
        blur = BLUR * np.ptp(self.curve.guesses)
        near = (
            heat
            for heat in self._heat_peaks
            if abs(heat.value - peak.value) <= blur + _AGREE * (heat - peak).error
        )
        return next(near, None)

    def relation(self, peak: Estimate[float]) -> str:
        """What a peak is, given a scaling analysis."""
        transition, finding = self.found.transition, self.found.scaling_finding
        if transition is None:
            return "crossover" if finding and finding.answer is False else "undecided"
        offset = peak - _nearest(transition, peak)
        errors = abs(offset.value) / offset.error
        at_heat_peak = self._heat_peak_at(peak) is not None
        # The specific heat is smooth through a Kosterlitz–Thouless transition, and peaks elsewhere.
        peaks_elsewhere = transition.kind == "kosterlitz_thouless"
        if errors <= _AGREE:
            return "undecided" if peaks_elsewhere and at_heat_peak else "transition"
        if not peaks_elsewhere and self._rounded_together(peak, transition):
            return "finite_size_shift"
        if errors <= _DIFFER:
            return "undecided"
        return "specific_heat_peak" if at_heat_peak else "unexplained"

    def _rounded_together(self, peak: Estimate[float], transition: Estimate[float]) -> bool:
        """Whether the samples change fast all the way from the peak to the transition."""
        signal = self.curve.sensitivity
        heights = np.interp(np.linspace(peak.value, transition.value), signal.positions, signal.value, 0, 0)
        return bool(heights.min() >= _ROUNDED * heights[0] > 0)

    def sentences(self) -> Iterator[str]:
        yield from self._about_model()
        for name in sorted(self.curves, key=lambda name: name != self.features):
            yield f"{self._about_curve(name)} {self._about_learning(name)}"
        yield self._about_formula()
        yield self._about_order()
        yield from self._about_scaling()
        if self.curve.peak is None:
            yield from self._about_no_peak()
            return
        yield self._about_peak(
            f"The peak on {self.features}" if len(self.curves) > 1 else "The peak", self.curve.peak
        )
        yield from self._about_other_bumps(self.curve.peak)
        if self.found.scaling_finding is None:
            yield (
                "One lattice size cannot tell a transition from a crossover, "
                "or say how far it shifts with size; "
                "that takes finite-size scaling."
            )

    def _about_model(self) -> Iterator[str]:
        finding, inference = self.found.model_finding, self.found.inference
        if finding and finding.answer is not True:
            quenched = self.data.settings.get("kind") == "quench"
            opening = "These samples are quenched, and" if quenched else "These samples"
            claim = "do not bear out" if finding.answer is False else "are too few to bear out"
            yield (
                f"{opening} {claim} equilibrium in the {self.data.model}: {finding.evidence}. "
                "So nothing here is taken from that model's thermodynamics."
            )
        if inference and inference.fits:
            yield f"The samples are in equilibrium with {inference.hamiltonian}."
        elif inference:
            answer = "fits" if inference.fits is False else "could be confirmed"
            yield f"No Hamiltonian of short products that was tried {answer}: {inference.evidence}."

    def _about_curve(self, features: str) -> str:
        curve = self.curves[features]
        measure = (
            "confusion curve"
            if curve.folds.is_even
            else "sensitivity (used because the grid or the counts are uneven)"
        )
        opening = f"On {features}, the network's {measure}"
        if curve.peak is None:
            return f"{opening} has no peak that stands out from the noise."
        gap = curve.found[0].gap
        inside = (
            f", in or at the gap from {gap[0]:g} to {gap[1]:g}; samples there would narrow it down"
            if gap
            else ""
        )
        return f"{opening} peaks at {self.name} = {curve.peak}{inside}."

    def _about_learning(self, features: str) -> str:
        curve, ranking = self.curves[features], self.rankings[features]
        if not curve.is_informative:
            return f"It does no better than guessing, so it has learned nothing about {self.name}."
        tied = [match.name for match in ranking if match.tied]
        # The formula is no rival to an observable that it spells out.
        rivals = [
            spoken(name) for name in tied[1:] if name != FORMULA and not self._spelled_out(tied[0], name)
        ]
        if not tied:
            text = f"None of the observables fits what it learned; the closest is {spoken(ranking[0].name)}."
        elif rivals:
            text = (
                f"It follows {spoken(tied[0])}, "
                f"but on these data that cannot be told apart from {' or '.join(rivals)}."
            )
        else:
            share = ranking[0].disagreement.value
            text = (
                f"It follows {spoken(tied[0])}: "
                f"its decisions differ from a threshold on it in {share:.1%} of cases."
            )
        if features in self.retrained:
            text += " The default network fell short of the formula, so this is a larger one."
        if self.found.formula and (gap := falls_short(curve, self.thresholds[FORMULA])):
            text += f" Its accuracy is {100 * gap:.1f} points below that of a threshold on the formula."
        return text

    def _spelled_out(self, first: str, second: str) -> bool:
        return first == FORMULA and np.array_equal(
            self.thresholds[first].decisions, self.thresholds[second].decisions
        )

    def _about_formula(self) -> str:
        answer, evidence = self.found.formula_finding
        if self.found.formula:
            names = ", ".join(name.replace("_", " ") for name in self.found.formula.names)
            return f"The formula that carries the change ({names}) is {self.found.formula}; it is {evidence}."
        return (
            f"No formula was found: {evidence}."
            if answer is False
            else f"The formula is undecided: {evidence}."
        )

    def _about_order(self) -> str:
        answer, evidence = self.found.order_finding
        if self.found.order:
            return f"On this lattice, the order is {self.found.order}; {evidence}."
        return (
            f"No order was found: {evidence}." if answer is False else f"The order is undecided: {evidence}."
        )

    def _about_scaling(self) -> Iterator[str]:
        finding, transition = self.found.scaling_finding, self.found.transition
        if transition and finding:
            nu = f", with ν = {transition.nu}" if transition.kind == "continuous" and transition.nu else ""
            lower = f", and a lower one at {self.name} = {transition.lower}" if transition.lower else ""
            yield (
                f"Finite-size scaling finds a {_KINDS[transition.kind]} "
                f"at {self.name} = {transition}{nu}{lower}. "
                f"{finding.evidence} {transition.evidence}"
            )
        elif finding:
            yield finding.evidence

    def _about_no_peak(self) -> Iterator[str]:
        curve, signal, transition = self.curve, self.curve.sensitivity, self.found.transition
        if np.median(curve.error) > _NOISY_ACCURACY:
            yield (
                f"With {len(curve.folds.rows):,} tested samples, the accuracy has an error of "
                f"{100 * np.median(curve.error):.1f} points, which may hide a peak; more samples would tell."
            )
        top = int(signal.value.argmax())
        if curve.is_informative and signal.positions[top] not in curve.folds.values:
            low, high = signal.positions[[top - 1, top + 1]]
            yield (
                f"The samples seem to change fastest across the gap from {low:g} to {high:g}; "
                "samples there would tell."
            )
        elif curve.is_informative and min(top, len(signal.value) - 1 - top) <= 2 * BLUR * len(signal.value):
            yield (
                f"The samples change fastest at the edge of the range, near {self.name} = "
                f"{signal.positions[top]:.4g}, where no peak can show; a wider range would tell."
            )
        others = {"the network's sensitivity": signal} | {
            spoken(name): own for name, own in self.other_detectors().items()
        }
        peaks = [f"{name} peaks at {self.name} = {own.peak}" for name, own in others.items() if own.peak]
        yield f"Of the other detectors, {'; '.join(peaks) if peaks else 'none has a peak either'}."
        if transition:
            inside = curve.guesses[0] < transition.value < curve.guesses[-1]
            yield (
                "The network misses this transition."
                if inside
                else "The transition lies outside the range of the data."
            )
        elif self.found.scaling_finding is None:
            yield "One lattice size cannot rule a transition out: a weak one may leave no peak."

    def _about_other_bumps(self, peak: Estimate[float]) -> Iterator[str]:
        """The accuracy can merge two bumps, or lose the weaker one."""
        bumps = [bump for own in self.curves.values() for bump in own.sensitivity.peaks]
        named, apart = [peak], 2 * BLUR * np.ptp(self.curve.guesses)
        for bump in sorted(bumps, key=lambda bump: bump.error):
            # A network's sensitivity has bumps of its own, so a second witness is needed.
            witnessed = self._heat_peak_at(bump) or any(
                abs(bump.value - own.value) < apart / 2 for own in self.curve.peaks
            )
            if witnessed and all(abs(bump.value - other.value) > apart + other.error for other in named):
                named.append(bump)
                yield self._about_peak(
                    f"A second bump in the network's sensitivity, at {self.name} = {bump},", bump
                )

    def _about_peak(self, subject: str, peak: Estimate[float]) -> str:
        heat, transition, relation = self._heat_peak_at(peak), self.found.transition, self.relation(peak)
        if relation == "crossover":
            return f"{subject} is a crossover, as far as these sizes show."
        if transition is None:
            if heat:
                return (
                    f"{subject} coincides with a specific-heat peak (T = {heat}), "
                    "which need not be a transition."
                )
            return f"{subject} marks where the samples change fastest."
        nearest = _nearest(transition, peak)
        offset = peak - nearest
        gap = f"{Estimate(abs(offset.value), offset.error)} {'above' if offset.value > 0 else 'below'}"
        target = "the lower transition" if nearest is transition.lower else "the transition"
        differs = f"is not {target}. They differ: it lies {gap} it"
        finding = {
            "transition": f"is {target}, within the errors",
            "finite_size_shift": (
                f"fits a finite-size shift of {target}: it lies {gap} it, in the range that this size rounds"
            ),
            "specific_heat_peak": f"{differs}, at a specific-heat peak (T = {heat})",
            "unexplained": f"{differs}, and nothing that was measured explains that",
            "undecided": (
                f"lies {gap} {target}, which leaves undecided whether they are the same; "
                "more samples on a finer grid would tell"
            ),
        }[relation]
        return f"{subject} {finding}."
