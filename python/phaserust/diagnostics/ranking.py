"""Which observable a network follows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..stats.estimates import Estimate
from .curves import Curve

# A network and a threshold that merely both work disagree about as often as the network errs, or
# more. To disagree less, they have to make the same mistakes.
_SHARED_MISTAKES = 0.75
# A rival is as good if it disagrees more by less than this share of the network's errors.
_TIE = 0.1


class Match(NamedTuple):
    """How closely a network follows the best threshold on one observable."""

    name: str
    #: The share of held-out decisions, over all T*, on which the two differ.
    disagreement: Estimate[float]
    #: The mean distance between their accuracies.
    curve_gap: float
    #: Whether they make the same mistakes.
    fits: bool
    #: Whether it fits as well as the first of the ranking does.
    tied: bool


def rank(network: Curve, thresholds: Mapping[str, Curve]) -> list[Match]:
    """The observables, closest first. Nothing fits a network that has learned nothing."""
    differences = np.stack(
        [(network.decisions != curve.decisions).mean(axis=1) for curve in thresholds.values()], axis=1
    )
    replicates = network.folds.mean_replicates(differences)
    order, errors = np.argsort(replicates[0], kind="stable"), 1 - network.accuracy.mean()
    matches = []
    for column in order:
        name, own = list(thresholds)[column], replicates[:, column]
        excess = own - replicates[:, order[0]]
        fits = network.is_informative and own[0] <= _SHARED_MISTAKES * errors + 2 * own[1:].std()
        tied = fits and excess[0] <= max(3 * excess[1:].std(), _TIE * errors)
        gap = np.abs(network.accuracy - thresholds[name].accuracy).mean()
        matches.append(
            Match(name, Estimate(float(own[0]), float(own[1:].std())), float(gap), bool(fits), bool(tied))
        )
    return matches
