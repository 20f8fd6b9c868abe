"""Chooses the method for thermal samples from what they show."""

from ..discovery.order import Order
from ..models.spins import Numbers
from ..stats.findings import Finding
from . import binder, first_order, helicity, peaks
from .clock import with_lower_transition
from .sources import Source
from .transition import NotLocatedError, Outcome


def analyse(source: Source) -> Outcome:
    argument = _argument_against(source)
    try:
        transition, finding = _measured(source)
    except NotLocatedError as error:
        if argument is None:
            raise
        cause = str(error).split(";")[0]
        return None, Finding(False, f"No transition was found: {cause}. {argument}")
    if transition is None or argument is None or (transition.kind == "first_order" and source.dimension > 1):
        return transition, finding
    return None, Finding(
        None,
        f"The sizes up to {transition.sizes[-1]} behave as at a transition near T = {transition.value:.3g}. "
        f"{argument} Larger sizes should show it fade.",
    )


def _argument_against(source: Source) -> str | None:
    """Why the infinite lattice should have no continuous transition, whatever small ones show."""
    if source.dimension <= 1:
        return "By Landau's argument, short-range couplings give none in one dimension."
    model = source.model(source.sizes[0])
    # States such as 0 and 1 count as a field even where they keep a symmetry, as a lattice gas does.
    has_field = model.has_field and isinstance(model.spins, Numbers) and model.spins.is_symmetric
    if has_field and (_is_uniform(source) or (source.order is None and not model.is_hard_to_mix)):
        return "By symmetry none is expected, as the field already favours one direction."
    return None


def _is_uniform(source: Source) -> bool:
    return isinstance(source.order, Order) and source.order.name == "uniform"


def _measured(source: Source) -> Outcome:
    # Two phases are looked for first, since plain sampling of larger sizes would get stuck between them.
    smallest = source.sizes[0]
    peak, _ = source.follow(smallest, lambda averages: averages["specific_heat"], source.steepest)
    if outcome := first_order.locate(source, peak):
        return outcome
    if (
        source.model(smallest).is_hard_to_mix
        and _is_uniform(source)
        and (outcome := first_order.locate_by_order(source, peak))
    ):
        return outcome
    if source.twisted_axes and (outcome := helicity.locate(source)):
        upper, finding = outcome
        if upper and source.model(smallest).q:
            return with_lower_transition(source, upper), finding
        return outcome
    transition, finding = peaks.locate(source) if source.order is None else binder.locate(source)
    if transition is not None and transition.kind == "undecided":
        # A weak first-order transition shows its two phases only on the larger sizes.
        middles = {size: float(curve.x.mean()) for size, curve in transition.curves.items()}
        return first_order.among_sampled(source, middles) or (transition, finding)
    return transition, finding
