"""How well one linear score tells the points of a scan apart.

The model is P(k | x) ∝ exp(aₖ + bₖ w·x), for features x. It is exact whenever the scan moves one coupling,
such as the temperature, since w·x is then the part of the energy that the coupling multiplies.
"""

from typing import NamedTuple

import numpy as np

from .._base.checks import Array, Reals
from ..stats.estimates import group_sums

#: A weak prior on each standardised parameter. It keeps points that do not overlap from diverging.
_RIDGE = 1e-3
_TOLERANCE, _MOST_STEPS = 0.05, 60
_DAMPING_FACTOR = 8.0


class Sorting(NamedTuple):
    offsets: Reals
    slopes: Reals
    weights: Reals


class Sorter:
    """Features ``[sample, feature]`` with each sample's point, and its group of dependent samples."""

    def __init__(self, features: Reals, points: Array, groups: Array, count: int) -> None:
        self.features, self.points, self.groups, self.count = features, points, groups, count

    def first_guess(self, column: int) -> Sorting:
        """Exact for a normal feature with one variance at all points."""
        values, counts = self.features[:, column], np.bincount(self.points, minlength=self.count) + 1e-3
        means = np.bincount(self.points, values, self.count) / counts
        variance = max((values - means[self.points]).var(), 1e-3)
        return Sorting(np.log(counts) - means**2 / (2 * variance), means / variance, np.ones(1))

    def variance_ratios(self) -> Reals:
        """For each feature, its variance between the points over that within them."""
        sums, counts = group_sums(self.features, self.points)
        between = (sums**2 / counts[:, None]).sum(axis=0) - sums.sum(axis=0) ** 2 / counts.sum()
        return np.asarray(
            between / np.maximum(self.features.var(axis=0) * counts.sum() - between, 1e-9 * counts.sum())
        )

    def _chances(self, columns: list[int], model: Sorting) -> tuple[Reals, Reals, float]:
        """The score of each sample, ``[point, sample]`` chances, and the penalised log-likelihood."""
        score = self.features[:, columns] @ model.weights
        chances = np.outer(model.slopes, score) + model.offsets[:, None]
        chances -= chances.max(axis=0)
        own = chances[self.points, np.arange(len(score))].sum()
        np.exp(np.maximum(chances, -50, out=chances), out=chances)
        totals = chances.sum(axis=0)
        chances /= totals
        return (
            score,
            chances,
            float(own - np.log(totals).sum() - _RIDGE / 2 * sum(part @ part for part in model)),
        )

    def _moments(self, model: Sorting, chances: Reals) -> tuple[Reals, Reals, Reals]:
        """For each sample: its slope less the expected one, their variance, and their covariance with each
        point.
        """
        expected = model.slopes @ chances
        covariances = chances * (model.slopes[:, None] - expected)
        return model.slopes[self.points] - expected, model.slopes @ covariances, covariances

    def _derivatives(
        self, columns: list[int], model: Sorting, score: Reals, chances: Reals, free: bool
    ) -> tuple[Reals, Reals]:
        """``[parameter, sample]`` gradients, and the information.

        The slopes come in only if they are `free`.
        """
        x, (surprise, variance, covariances) = self.features[:, columns].T, self._moments(model, chances)
        residuals, factors = -chances, [np.ones_like(score), score] if free else [np.ones_like(score)]
        residuals[self.points, np.arange(len(score))] += 1
        weighted = np.vstack([chances * factor for factor in factors])
        within = np.block([[np.diag(chances @ (first * second)) for first in factors] for second in factors])
        across = np.vstack([covariances @ (x * factor).T for factor in factors])
        information = np.block([[within - weighted @ weighted.T, across], [across.T, (x * variance) @ x.T]])
        gradients = np.vstack([*(residuals * factor for factor in factors), x * surprise])
        return gradients, information + _RIDGE * np.eye(len(information))

    def _softened(self, columns: list[int], model: Sorting, free: bool) -> Sorting:
        """A start that is sure and wrong about some samples has no curvature there to guide a step."""
        likelihood = self._chances(columns, model)[2]
        while True:
            softer = Sorting(
                model.offsets / 2, model.slopes / (2 if free else 1), model.weights / (1 if free else 2)
            )
            if (outcome := self._chances(columns, softer)[2]) < likelihood + _TOLERANCE:
                return model
            model, likelihood = softer, outcome

    def fit(self, columns: list[int], model: Sorting, free: bool = True) -> tuple[Sorting, float]:
        """By Fisher scoring, damped after Levenberg where a step loses. Returns the log-likelihood too."""
        model, damping = self._softened(columns, model, free), 0.0
        score, chances, likelihood = self._chances(columns, model)
        for _ in range(_MOST_STEPS):
            gradients, information = self._derivatives(columns, model, score, chances, free)
            present = np.concatenate(model if free else model[::2])
            gradient = gradients.sum(axis=1) - _RIDGE * present
            while True:
                step = np.linalg.solve(information + damping * np.eye(len(present)), gradient)
                if step @ gradient < _TOLERANCE:
                    return model, likelihood
                moved = present + step
                slopes = moved[self.count : 2 * self.count] if free else model.slopes
                trial = Sorting(moved[: self.count], slopes, moved[len(moved) - len(columns) :])
                if (outcome := self._chances(columns, trial))[2] > likelihood:
                    break
                damping = _DAMPING_FACTOR * (damping + _RIDGE)
            gain, model, (score, chances, likelihood) = outcome[2] - likelihood, trial, outcome
            if gain < _TOLERANCE:
                break
            damping /= _DAMPING_FACTOR
        return model, likelihood

    def without(self, columns: list[int], model: Sorting, index: int) -> tuple[list[int], Sorting]:
        """A start for the fit without one term, in which the others make up for it as well as they can."""
        others, score = columns[:index] + columns[index + 1 :], self.features[:, columns] @ model.weights
        return others, model._replace(
            weights=np.linalg.lstsq(self.features[:, others], score)[0].astype(float)
        )

    def scores(self, columns: list[int], model: Sorting, free: bool = True) -> Reals:
        """For each feature, the standard deviations by which adding it to a fitted model would gain."""
        score, chances, _ = self._chances(columns, model)
        gradients, information = self._derivatives(columns, model, score, chances, free)
        surprise, variance, covariances = self._moments(model, chances)
        loadings = np.vstack(
            [covariances, *([covariances * score] if free else []), self.features[:, columns].T * variance]
        )
        cross = loadings @ self.features
        explained = np.linalg.solve(information, cross)
        sums = (
            group_sums(self.features * surprise[:, None], self.groups)[0]
            - group_sums(gradients.T, self.groups)[0] @ explained
        )
        expected = variance @ self.features**2 - (cross * explained).sum(axis=0)
        # Where few samples are in doubt, their scatter understates the variance that the model predicts.
        scatter = np.maximum(((sums - sums.mean(axis=0)) ** 2).sum(axis=0), expected)
        return np.asarray(sums.sum(axis=0) / np.sqrt(np.maximum(scatter, 1e-9)))

    def errors(self, columns: list[int], model: Sorting) -> Reals:
        """Of the weights at fixed slopes, by the sandwich formula over the groups."""
        gradients, information = self._derivatives(columns, model, *self._chances(columns, model)[:2], False)
        influence = np.linalg.solve(information, group_sums(gradients.T, self.groups)[0].T)
        return np.asarray(np.linalg.norm(influence, axis=1)[self.count :])
