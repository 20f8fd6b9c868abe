"""Sums over every state of a small model."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, row_batches, temperature_array
from ..models import Model
from ..models.probes import Probe

_MOST_STATES = 2**28


def enumeration(model: Model, temperatures: ArrayLike) -> dict[str, Reals]:
    """Averages over every state of a small discrete model, of at most 2²⁸ states.

    The names are "energy", "specific_heat", "magnetization", "signed_magnetization",
    "magnetization_squared", "susceptibility" and "binder", as in `Statistics`, and each group of a
    `Hamiltonian`'s terms.

    Examples
    --------
    >>> from phaserust import Ising
    >>> enumeration(Ising(4), 1.5)["energy"].round(6)
    array([-1.950643])
    """
    beta, sites = 1 / temperature_array("temperatures", temperatures), model.n_sites
    if not model.q or sites * math.log(model.q) > math.log(_MOST_STATES) + 1e-9:
        raise ValueError(
            f"model must have discrete spins and at most 2^28 states to be enumerated, unlike the {model}"
        )
    values = np.array(model.spins.states, model.dtype)
    inner = min(sites, int(math.log(2**16, model.q)))
    spins = np.empty((model.q**inner, sites), model.dtype)
    spins[:, :inner] = values[np.indices((model.q,) * inner).reshape(inner, -1).T]
    names = [
        "energy",
        "energy^2",
        "magnetization",
        "signed_magnetization",
        "magnetization^2",
        "magnetization^4",
        *model.term_groups,
    ]
    probe = Probe(model, groups=True)
    sums, lowest = np.zeros((len(beta), len(names) + 1)), np.inf
    for outer in np.ndindex((model.q,) * (sites - inner)):
        spins[:, inner:] = values[list(outer)]
        table = probe.observe(spins)[:, [probe.columns[name] for name in names]]
        energies = table[:, names.index("energy")] * sites
        if energies.min() < lowest:
            sums *= np.exp(beta[:, None] * (energies.min() - lowest))
            lowest = energies.min()
        for batch in row_batches(len(beta), len(energies)):
            weights = np.exp(beta[batch, None] * (lowest - energies))
            sums[batch] += np.column_stack([weights @ table, weights.sum(axis=1)])
    energy, square, length, signed, second, fourth, *groups = (sums[:, :-1] / sums[:, -1:]).T
    with np.errstate(invalid="ignore"):
        binder = 1 - fourth / (3 * second**2)
    return {
        "energy": energy,
        "specific_heat": sites * beta**2 * (square - energy**2),
        "magnetization": length,
        "signed_magnetization": signed * model.signed_scale,
        "magnetization_squared": second,
        "susceptibility": sites * beta * (second - length**2),
        "binder": binder,
        **dict(zip(model.term_groups, groups, strict=True)),
    }
