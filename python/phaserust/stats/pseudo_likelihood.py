"""Maximum pseudo-likelihood (Besag, 1975): each variable is predicted from all the others.

A design gives, for each variable of each sample, the gain in log-probability of each alternative to its
value. The gains are linear in the parameters, so the loss is convex.
"""

from typing import Protocol

import numpy as np

from .._base.checks import Array, Reals

#: In nats: the fit ends when a step would gain less.
_TOLERANCE, _MOST_STEPS = 1e-3, 50
_MOST_QUASI_NEWTON_STEPS = 5000
#: Beyond this gain, single precision would overflow.
_LARGEST_GAIN = 60.0


class Design(Protocol):
    def gains(self, parameters: Reals) -> Array:
        """``[alternative, variable]``, leaving out the value that the variable has."""

    def gradient(self, chances: Array) -> Reals:
        """The derivative of the gains, summed with these weights."""


def loss_and_chances(gains: Array) -> tuple[float, Array]:
    """Minus the log-pseudo-likelihood, and the chance of each alternative. The gains are overwritten."""
    excess = (
        np.maximum(gains.max(axis=0) - _LARGEST_GAIN, 0).sum(dtype=np.float64)
        if gains.max() > _LARGEST_GAIN
        else 0
    )
    weights = np.exp(np.clip(gains, -_LARGEST_GAIN, _LARGEST_GAIN, out=gains), out=gains)
    totals = weights.sum(axis=0)
    loss = float(np.log1p(totals).sum(dtype=np.float64) + excess)
    totals += 1
    weights /= totals
    return loss, weights


class Columns:
    """A design with few parameters, from their ``[parameter, alternative, variable]`` gains."""

    def __init__(self, columns: Array) -> None:
        self.columns = columns

    def gains(self, parameters: Reals) -> Array:
        return np.tensordot(parameters.astype(np.float32), self.columns, 1)

    def expected(self, chances: Array) -> Array:
        """``[parameter, variable]``: the derivative of each variable's loss."""
        return np.asarray(np.einsum("pav,av->pv", self.columns, chances))

    def gradient(self, chances: Array) -> Reals:
        return np.asarray(self.expected(chances).sum(axis=1, dtype=np.float64))

    def information(self, chances: Array) -> Reals:
        flat = self.columns.reshape(len(self.columns), -1)
        if len(chances) == 1:
            return np.asarray((flat * (chances * (1 - chances))) @ flat.T, np.float64)
        expected = self.expected(chances)
        return np.asarray((flat * chances.reshape(-1)) @ flat.T - expected @ expected.T, np.float64)


def maximise(design: Design, start: Reals, ridge: float) -> tuple[Reals, float]:
    """The best parameters under a penalty of `ridge` times half their square, and their loss.

    Few parameters take Newton steps, and many take L-BFGS.
    """

    def objective(parameters: Reals) -> tuple[float, Reals, Array]:
        loss, chances = loss_and_chances(design.gains(parameters))
        return (
            loss + ridge / 2 * float(parameters @ parameters),
            design.gradient(chances) + ridge * parameters,
            chances,
        )

    if not isinstance(design, Columns):
        from scipy.optimize import minimize

        found = minimize(
            lambda point: objective(point)[:2],
            start,
            jac=True,
            method="L-BFGS-B",
            options={"ftol": 1e-7, "maxiter": _MOST_QUASI_NEWTON_STEPS},
        )
        if found.nit >= _MOST_QUASI_NEWTON_STEPS:
            raise RuntimeError(f"the pseudo-likelihood did not reach its maximum in {found.nit} steps")
        return found.x, float(found.fun)
    parameters, (loss, gradient, chances) = start, objective(start)
    for _ in range(_MOST_STEPS if len(start) else 0):
        step = -np.linalg.lstsq(
            design.information(chances) + ridge * np.eye(len(start)), gradient, rcond=1e-7
        )[0]
        if -step @ gradient < _TOLERANCE:
            break
        # Close to the end, rounding hides the gain of a step, and the step is safe.
        while (outcome := objective(parameters + step))[0] > loss and -step @ gradient > 1:
            step /= 2
        parameters, (loss, gradient, chances) = parameters + step, outcome
    return parameters, loss
