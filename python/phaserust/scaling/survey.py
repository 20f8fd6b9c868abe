"""Measurements of one model at several sizes, and smooth curves through them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from .._base.checks import Reals, child_seed, whole_number
from ..data.thermodynamics import Statistics
from ..models import Model
from ..sampling import measure
from ..stats.estimates import Estimate

REPLICATES = 400


class Survey:
    """Every call measures with a seed of its own."""

    def __init__(
        self, make: Callable[[int], Model] | Model, sizes: Iterable[int], seed: int, **options: Any
    ) -> None:
        if isinstance(make, Model):
            make = make.resized
        if not callable(make):
            raise TypeError(
                f"model must be a function from a size to a model, such as phaserust.Ising, not {make!r}"
            )
        self.sizes = sorted(
            {whole_number("each of sizes", size, least=3) for size in np.ravel(np.array(sizes, object))}
        )
        if len(self.sizes) < 2:
            raise ValueError(
                f"sizes must hold at least two different sizes to compare, such as (16, 32, 64), not {sizes}"
            )
        self.models = {size: make(size) for size in self.sizes}
        if not all(isinstance(model, Model) for model in self.models.values()):
            raise TypeError("model must return a model for each size, as phaserust.Ising does")
        if (np.diff([model.lattice.n_sites for model in self.models.values()]) <= 0).any():
            raise ValueError("model must return a larger lattice for each larger size")
        self.largest = self.models[self.sizes[-1]]
        self.seed, self.options, self.calls = seed, options, 0
        self.rng = np.random.default_rng(child_seed(seed, 0))

    def measure(self, size: int, temperatures: Reals, n_samples: int) -> Statistics:
        self.calls += 1
        seed = child_seed(self.seed, self.calls)
        # A long run gets a longer pilot, which needs a budget to match.
        budget = max(100_000, 100 * n_samples)
        return measure(
            self.models[size],
            temperatures,
            n_samples,
            budget=budget,
            correlations=False,
            seed=seed,
            **self.options,
        )

    @property
    def dimension(self) -> float:
        sites = [model.lattice.n_sites for model in self.models.values()]
        return float(np.log(sites[-1] / sites[0]) / np.log(self.sizes[-1] / self.sizes[0]))


class Fit:
    """A weighted polynomial in T through measured points, and through noisy copies of them."""

    def __init__(
        self, temperatures: Reals, points: Estimate[Reals], degree: int, rng: np.random.Generator
    ) -> None:
        self.centre, self.reach = float(temperatures.mean()), float(np.ptp(temperatures) / 2)
        scaled, weights = (temperatures - self.centre) / self.reach, 1 / points.error
        best = polynomial.polyfit(scaled, points.value, degree, w=weights)
        misfit = (((polynomial.polyval(scaled, best) - points.value) * weights) ** 2).sum() / (
            len(scaled) - degree - 1
        )
        # A curve that the polynomial does not fit gets errors to match.
        noise = rng.normal(size=(len(scaled), REPLICATES + 1)) * np.sqrt(max(1.0, misfit))
        noise[:, 0] = 0
        #: ``[power, replicate]``; the first replicate is the data itself.
        self.coefficients = polynomial.polyfit(
            scaled, points.value[:, None] + noise * points.error[:, None], degree, w=weights
        )

    def __call__(self, temperature: Reals, derivative: int = 0) -> Reals:
        """Each replicate at its own temperature, which is the last axis."""
        coefficients = polynomial.polyder(self.coefficients, derivative, 1 / self.reach)
        return np.asarray(
            polynomial.polyval((temperature - self.centre) / self.reach, coefficients, tensor=False)
        )


def best_temperatures(cost: Callable[[Reals], Reals], low: float, high: float) -> Reals:
    """For each replicate, the temperature in a range at which a smooth cost is least."""
    best, reach = np.full(REPLICATES + 1, (low + high) / 2), (high - low) / 2
    for _ in range(4):
        grid = np.clip(best + reach * np.linspace(-1, 1, 41)[:, None], low, high)
        best, reach = grid[cost(grid).argmin(axis=0), np.arange(len(best))], reach / 20
    return best


def summary(replicates: Reals) -> Estimate[float]:
    return Estimate(float(replicates[0]), float(np.nanstd(replicates[1:])))
