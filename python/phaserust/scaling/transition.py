"""The result of a scaling analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from .._base.checks import Reals
from .._base.display import Displayed
from ..data.thermodynamics import Statistics
from ..stats.estimates import Estimate, jsonable
from ..stats.findings import Finding
from .fitting import Goodness

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class NotLocatedError(ValueError):
    """The sizes hint at a transition, but cannot say where it is."""


class Curve(NamedTuple):
    """What one size gave: some quantities by name, at the values `x` of the parameter."""

    x: Reals
    quantities: dict[str, Estimate[Reals]]


@dataclass(frozen=True)
class Transition(Displayed, Estimate[float]):
    """The transition of the infinite lattice, as an `Estimate` of the parameter's value there.

    Attributes
    ----------
    value, error : float
        The error is `statistical_error` and `drift` in quadrature.
    kind : {"continuous", "first_order", "kosterlitz_thouless", "undecided"}
    evidence : str
        The measurements behind `kind`, and for "undecided" what would decide.
    statistical_error, drift : float
        The drift is the doubt that corrections to scaling leave.
    nu : Estimate or None
        The exponent ν. Unless the transition is continuous, it only describes these sizes.
    exponents : dict
        ``"beta/nu"`` and ``"gamma/nu"``, each an `Estimate` or None.
    latent_heat : Estimate or None
        Per site, at a first-order transition.
    lower : Estimate or None
        The lower transition of a clock model.
    goodness : Goodness
        ``chi_squared``, ``degrees_of_freedom`` and ``p_value`` of the fit over all sizes.
    parameter, sizes
        The name of the parameter, and the sizes that were fitted.
    crossings : dict
        The `Estimate` from each pair of neighbouring sizes alone.
    quantity : str
        The name of what was fitted.
    order : str or None
        The name of the order whose moments were taken.
    curves : dict
        For each size, a `Curve` round the transition.
    statistics : dict
        The same as `Statistics`, where the samples were reweighted.
    histograms : dict
        At a first-order transition: for each size, values of `quantity` and their probability density
        where both phases weigh the same.
    """

    kind: str
    statistical_error: float
    drift: float
    nu: Estimate[float] | None
    crossings: dict[tuple[int, int], Estimate[float]] = field(repr=False)
    statistics: dict[int, Statistics] = field(repr=False, compare=False)
    quantity: str = field(repr=False)
    curves: dict[int, Curve] = field(repr=False, compare=False)
    goodness: Goodness = field(repr=False)
    evidence: str = field(repr=False)
    parameter: str = field(default="T", repr=False)
    order: str | None = field(default=None, repr=False)
    exponents: dict[str, Estimate[float] | None] = field(
        default_factory=lambda: {"beta/nu": None, "gamma/nu": None}, repr=False
    )
    latent_heat: Estimate[float] | None = field(default=None, repr=False)
    lower: Estimate[float] | None = field(default=None, repr=False)
    histograms: dict[int, tuple[Reals, Reals]] = field(default_factory=dict, repr=False, compare=False)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.curves)

    def to_dict(self) -> dict[str, object]:
        """For JSON."""
        return {
            **super().to_dict(),
            "parameter": self.parameter,
            "kind": self.kind,
            "evidence": self.evidence,
            "statistical_error": self.statistical_error,
            "drift": self.drift,
            "nu": _optional(self.nu),
            "exponents": {name: _optional(exponent) for name, exponent in self.exponents.items()},
            "latent_heat": _optional(self.latent_heat),
            "lower": _optional(self.lower),
            "order": self.order,
            "quantity": self.quantity,
            "sizes": list(self.sizes),
            "goodness": {**self.goodness._asdict(), "p_value": jsonable(self.goodness.p_value)},
        }

    def plot(self) -> "Figure":
        """The curves of each size, and how they scale."""
        from ..plots.scaling import transition_figure

        return transition_figure(self)


#: A transition if one was found, and whether there is one.
type Outcome = tuple[Transition | None, Finding]


def _optional(estimate: Estimate[float] | None) -> dict[str, object] | None:
    return None if estimate is None else estimate.to_dict()


def listed(items: Iterable[Any]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
