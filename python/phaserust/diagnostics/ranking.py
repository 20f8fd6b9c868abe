"""Which observable a network follows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..stats.estimates import Estimate
from .curves import Curve

# A network and a threshold that merely both work disagree about as often as the network errs, or
# more. To disagree less, they have to make the same mistakes.
_SHARED_MISTAKES = 0.75
# A rival is as good if it disagrees more by less than this share of the network's errors.
_TIE = 0.1
#: A network that has learned an observable comes this near to the accuracy of a threshold on it.
_SHORTFALL = 0.01
#: The name under which the discovered formula is ranked.
FORMULA = "formula"


class Match(NamedTuple):
    """How closely a network follows the best threshold on one observable."""

    name: str
    #: The share of held-out decisions, over all guesses, on which the two differ.
    disagreement: Estimate[float]
    #: The mean distance between their accuracies.
    curve_gap: float
    #: Whether they make the same mistakes.
    fits: bool
    #: Whether it fits as well as the first of the ranking does.
    tied: bool


def rank(network: Curve, thresholds: Mapping[str, Curve], preferred: Sequence[str]) -> list[Match]:
    """The observables, closest first. Nothing fits a network that has learned nothing.

    Among those that tie, the `preferred` ones come first, and then the formula.
    """
    differences = np.stack(
        [(network.decisions != curve.decisions).mean(axis=1) for curve in thresholds.values()], axis=1
    )
    replicates = network.folds.mean_replicates(differences)
    useless = [not curve.is_informative for curve in thresholds.values()]
    order, errors = np.lexsort((replicates[0], useless)), 1 - network.accuracy.mean()
    matches = []
    for column in order:
        name, own = list(thresholds)[column], replicates[:, column]
        excess = own - replicates[:, order[0]]
        # Two classifiers that only guess would agree as well.
        informative = network.is_informative and thresholds[name].is_informative
        fits = informative and own[0] <= _SHARED_MISTAKES * errors + 2 * own[1:].std()
        tied = fits and excess[0] <= max(3 * excess[1:].std(), _TIE * errors)
        gap = np.abs(network.accuracy - thresholds[name].accuracy).mean()
        matches.append(
            Match(name, Estimate(float(own[0]), float(own[1:].std())), float(gap), bool(fits), bool(tied))
        )
    return sorted(
        matches,
        key=lambda match: (
            (0 if match.name in preferred else 1 if match.name == FORMULA else 2) if match.tied else 3
        ),
    )


def falls_short(network: Curve, threshold: Curve) -> float:
    """By how much the network's mean accuracy is clearly below the threshold's, or else zero."""
    gaps = (threshold.replicates - network.replicates).mean(axis=1)
    return float(gaps[0]) if gaps[0] > max(_SHORTFALL, 2 * gaps[1:].std()) else 0.0
