"""Tells a continuous transition from one that the sizes cannot decide."""

from ..stats.estimates import Estimate

#: Standard errors that make a difference sure, where many are looked at or errors are rough.
SURE = 4.0
#: At a first-order transition, slopes grow as L^d. Weak ones get there slowly: up to L = 64, the
#: five-state Potts model shows 0.76 d. The three-state one, which is continuous, has 0.6 d.
_MOST_CONTINUOUS = 0.72
#: Standard errors that make a barrier count. It is the deepest of many dents, so two would be too few.
_BARRIER_ERRORS = 3.0


def kind_from_slopes(
    exponent: Estimate[float],
    dimension: float,
    sizes: list[int],
    barrier: Estimate[float] | None,
    what: str = "The slope at the crossing grows",
) -> tuple[str, str]:
    """The kind and its evidence, from 1/ν and from the largest size's barrier in P(E), if it is known."""
    growth = f"{what} with 1/ν = {exponent}, where a first-order transition would give {dimension:g}"
    decide = f"Sizes of {2 * sizes[-1]} and {4 * sizes[-1]} would show"
    if barrier is not None and barrier.value > _BARRIER_ERRORS * barrier.error:
        return "undecided", (
            f"{growth}. At size {sizes[-1]} the energy has two peaks, with a barrier of {barrier} in ln P "
            f"between them. {decide} whether it grows, as at a first-order transition, or levels off."
        )
    if exponent.value + 2 * exponent.error > _MOST_CONTINUOUS * dimension:
        return "undecided", (
            f"{growth}. That does not rule out a weak one. {decide} whether 1/ν rises further."
        )
    if exponent.value < 2 * exponent.error:
        return "undecided", f"{growth}. That may be no power of the size at all. {decide} whether it is."
    single = "" if barrier is None else f", and at size {sizes[-1]} the energy has a single peak"
    return "continuous", f"{growth}{single}."
