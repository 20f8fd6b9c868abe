"""A first-order transition, from a barrier between two phases that grows with size."""

import numpy as np

from .._base.checks import Reals
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from .fitting import by_size, fit_with_corrections, last_exponent, pair_estimates
from .sources import Source
from .transition import Outcome, Transition, listed
from .valley import Valley, equal_weights, find_valley, fluctuation, smoothed_density, valley_near

#: A barrier in ln P that is worth following to larger sizes.
_WORTH_FOLLOWING = 0.4
#: Continuous transitions have barriers too, which level off: at 0.25 for the Baxter–Wu model. That of a
#: first-order transition is the cost of two walls, and grows as L^(d−1). Half of that power is asked for.
_LEAST_BARRIER, _LEAST_GROWTH = 1.5, 0.5
#: The distribution of |m| keeps a deeper valley: it levels off at this depth at a tricritical point. Only the
#: depth beyond it is held against the limits above.
_ORDER_PLATEAU = 2.0
#: A run is repeated with a better bias if the odds of its two phases were worse than e to this power.
_MOST_IMBALANCE, _MOST_TRIES = 1.5, 5


def locate(source: Source, guess: float) -> Outcome | None:
    """From a temperature near the transition of the smallest size. None unless the barrier grows."""
    valleys: dict[int, Valley] = {}
    for size in source.sizes:
        if not source.affordable(size):
            break
        valley = _cross(source, size, valleys) if valleys else valley_near(source.curves(size), guess)
        if valley is None or _excess(valley)[0] < _WORTH_FOLLOWING:
            return None
        source.deepen(size, valley.temperature, valley.bias(1), aim="barrier")
        valleys[size] = find_valley(source.curves(size), valley.temperature) or valley
        if _excess(valleys[size])[0] <= 0 or (len(valleys) > 2 and _levels_off(valleys)):
            return None
    return _fit(source, valleys) if len(valleys) > 1 else None


def locate_by_order(source: Source, guess: float) -> Outcome | None:
    """As `locate`, for phases that differ in |m| far more than in energy, as they do at a low temperature."""
    view = source.by_order()
    return locate(view, view.follow(view.sizes[0], fluctuation(by_order=True), guess)[0])


def among_sampled(source: Source, guesses: dict[int, float]) -> Outcome | None:
    """As `locate`, from the samples that each size already has near its guess."""
    found = {size: valley_near(source.curves(size), guess) for size, guess in guesses.items()}
    valleys = {size: own for size, own in found.items() if own and own.barrier[0] > _WORTH_FOLLOWING}
    return _fit(source, valleys) if len(valleys) > 1 and max(guesses) in valleys else None


def _excess(valley: Valley) -> Reals:
    return valley.barrier - _ORDER_PLATEAU if valley.by_order else valley.barrier


def _barriers(valleys: dict[int, Valley]) -> tuple[Reals, Estimate[Reals]]:
    return np.array(list(valleys), float), by_size([_excess(valley) for valley in valleys.values()])


def _levels_off(valleys: dict[int, Valley]) -> bool:
    growth = last_exponent(*_barriers(valleys))
    return growth.value + 2 * growth.error < 0


def _cross(source: Source, size: int, smaller: dict[int, Valley]) -> Valley | None:
    """Samples both phases of a size, under a bias that the smaller sizes predict."""
    curves, (*earlier, last) = source.curves(size), smaller
    sites, temperature = curves.model.n_sites, smaller[last].temperature
    if earlier:
        first, second = (1 / source.model(own).n_sites for own in (earlier[-1], last))
        temperature += (
            (temperature - smaller[earlier[-1]].temperature) * (1 / sites - second) / (second - first)
        )
    bias = smaller[last].bias((size / last) ** (source.dimension - 1))
    for _ in range(_MOST_TRIES):
        if not source.explore(size, temperature, bias):
            return valley_near(curves, temperature)
        peak, side = curves.best(fluctuation(curves.by_order), temperature)
        valley = find_valley(curves, peak)
        if valley is None:
            if not side:
                return None
            temperature = peak
            continue
        imbalance = sites * valley.gap * abs(1 / valley.temperature - 1 / temperature)
        if imbalance < _MOST_IMBALANCE:
            return valley
        temperature, bias = valley.temperature, valley.bias(1)
    return None


def _fit(source: Source, valleys: dict[int, Valley]) -> Outcome | None:
    sizes, barriers = _barriers(valleys)
    growth = last_exponent(sizes, barriers)
    is_growing = growth.value - 2 * growth.error > _LEAST_GROWTH * (source.dimension - 1)
    if not (is_growing and barriers.value[-1] > _LEAST_BARRIER):
        return None
    balanced = [equal_weights(source.curves(size), valley) for size, valley in valleys.items()]
    places, gaps = (by_size(list(own)) for own in zip(*balanced, strict=True))
    # With W ordered states, the phases weigh the same at 1/T_c − ln W / (N Δe) (Borgs and Kotecký, 1990).
    shifts = 1 / (gaps.value * [source.model(size).n_sites for size in valleys])
    design = np.column_stack([np.ones(len(sizes)), shifts])
    # Where the size is below the correlation length, the corrections are as large as that shift itself.
    critical = fit_with_corrections(design, places, sizes, shifts * places.value**2 * sizes[0])
    value = critical.estimate(0)
    by_order, depths = (
        valleys[max(valleys)].by_order,
        by_size([valley.barrier for valley in valleys.values()]),
    )
    pure = None if by_order else _from_pure_phases(source, value.value, valleys)
    latent_heat, name = pure or _extrapolated(sizes, gaps), "magnetization" if by_order else "energy"
    near = dict(zip(valleys, places.value.tolist(), strict=True))
    densities = {size: smoothed_density(source.curves(size), own, 1e-4) for size, own in near.items()}
    transition = Transition(
        value.value,
        value.error,
        "first_order",
        *critical.split_error(0, places.error),
        nu=None,
        latent_heat=latent_heat,
        crossings=pair_estimates(list(valleys), places, shifts),
        quantity=name,
        goodness=critical.goodness,
        evidence=(
            f"The barrier in ln P between the two peaks of the {name} grows from {depths[0]} at size "
            f"{sizes[0]:g} to {depths[-1]} at size {sizes[-1]:g}. The latent heat is {latent_heat}."
        ),
        histograms={size: (levels, density[0]) for size, (levels, density) in densities.items()},
        **source.described(near),
    )
    return transition, Finding(
        True,
        f"At the sizes {listed(valleys)} the {name} has two peaks, and the temperature at which they "
        f"weigh the same tends to T = {value}.",
    )


def _extrapolated(sizes: Reals, gaps: Estimate[Reals]) -> Estimate[float]:
    """The latent heat, which the gap between the peaks overstates by a term in 1/L."""
    design = np.column_stack([np.ones(len(sizes)), 1 / sizes])
    fit = fit_with_corrections(design, gaps, sizes, gaps.value).estimate(0)
    # That term is only the first, so half of what it takes off counts as doubt.
    return Estimate(fit.value, float(np.hypot(fit.error, (gaps.value[-1] - fit.value) / 2)))


def _from_pure_phases(source: Source, critical: float, valleys: dict[int, Valley]) -> Estimate[float] | None:
    """The latent heat, from each phase's own energy. None if the chains do not stay in their phases."""
    energies = source.pure_phases(critical)
    if energies is None:
        return None
    floor, late = list(valleys.values())[-1].floor, energies.shape[1] // 2
    if np.mean(energies[0, -1] > floor) + np.mean(energies[1, -1] < floor) > 0.1:
        return None
    gaps = np.median(energies[1], axis=1) - np.median(energies[0], axis=1)
    noise = np.sqrt(energies[:, late:].mean(axis=1).var(axis=1).sum() / energies.shape[2])
    # The phases still relax, about as 1/t, so as much is to come as came since the second quarter of the run.
    relaxing = gaps[late // 2 : late].mean() - gaps[late:].mean()
    means = energies[:, late:].mean(axis=(1, 2))
    return Estimate(float(means[1] - means[0] - relaxing), float(np.hypot(2 * noise, relaxing)))
