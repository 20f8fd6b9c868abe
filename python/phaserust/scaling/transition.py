"""The result of a scaling analysis."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .._base.checks import Reals
from ..data.thermodynamics import Statistics
from ..stats.estimates import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: At the transition of a periodic square, Υ/T = JUMP + LOGARITHM / (ln L + C) (Hasenbusch, 2005).
JUMP, LOGARITHM = 0.63650818, 0.31889945


@dataclass(frozen=True)
class Transition(Estimate[float]):
    """The transition temperature of the infinite lattice, as an `Estimate`.

    Attributes
    ----------
    value, error : float
        The error is `statistical_error` and `drift` in quadrature.
    kind : {"continuous", "first_order", "kosterlitz_thouless"}
        A first-order transition that is too weak for the sizes passes as continuous.
    statistical_error, drift : float
        The drift is how far the answer may still move beyond the largest size.
    nu : Estimate or None
        The exponent ν, from how the slope of the Binder cumulant grows with size.
    crossings : dict
        The `Estimate` from each pair of neighbouring sizes.
    statistics : dict
        For each size, the `Statistics` that were fitted.
    quantity : str
        The name of what was fitted.
    """

    kind: str
    statistical_error: float
    drift: float
    nu: Estimate[float] | None
    crossings: dict[tuple[int, int], Estimate[float]] = field(repr=False)
    statistics: dict[int, Statistics] = field(repr=False, compare=False)
    quantity: str = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        """For JSON."""
        return {
            **super().to_dict(),
            "kind": self.kind,
            "statistical_error": self.statistical_error,
            "drift": self.drift,
            "nu": self.nu.to_dict() if self.nu else None,
            "sizes": list(self.statistics),
        }

    def plot(self) -> "Figure":
        """The curves of each size and their collapse."""
        from ..plots import transition_figure

        return transition_figure(self)


def drift(crossings: Reals, sizes: list[int], exponent: float) -> float:
    """What is left of a shift that falls as size^-exponent, from ``[replicate, pair]`` crossings.

    It is never less than the last step, and a step that noise may hide counts in full.
    """
    steps = crossings[:, -1] - crossings[:, -2]
    ratio = (sizes[-3] / sizes[-1]) ** (exponent / 2)
    return float(np.hypot(steps[0], np.nanstd(steps[1:])) * max(1.0, ratio / (1 - ratio)))
