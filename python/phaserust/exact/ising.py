"""The square Ising model in closed form."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ellipe, ellipkm1

from .._base.checks import Reals, real_number, temperature_array, whole_number


def onsager(temperatures: ArrayLike, J: float = 1.0) -> dict[str, Reals]:
    """The "energy", "specific_heat" and "magnetization" of the infinite square Ising model at h = 0.

    Examples
    --------
    >>> onsager(2.0)["magnetization"].round(4)
    array([0.9113])
    """
    exact = real_number("J", J, positive=True) / temperature_array("temperatures", temperatures)
    # The closed form cancels to rounding error when it is hot, where the series takes over.
    coupling, hot = np.clip(exact, 1e-3, 100), exact < 1e-3
    sinh, tanh = np.sinh(2 * coupling), np.tanh(2 * coupling)
    # The complementary modulus vanishes at T_c, where the first elliptic integral diverges.
    complement = 2 * tanh**2 - 1
    first, second = ellipkm1(np.maximum(complement**2, 1e-300)), ellipe(1 - complement**2)
    bracket = 2 * first - 2 * second - (1 - complement) * (np.pi / 2 + complement * first)
    return {
        "energy": -J * np.where(hot, 2 * exact, (1 + 2 / np.pi * complement * first) / tanh),
        "specific_heat": np.where(
            hot, 2 * np.minimum(exact, 1) ** 2, 2 / np.pi * (coupling / tanh) ** 2 * bracket
        ),
        "magnetization": np.maximum(1 - np.maximum(sinh, 1) ** -4.0, 0) ** 0.125,
    }


def kaufman(shape: int | tuple[int, int], temperatures: ArrayLike, J: float = 1.0) -> dict[str, Reals]:
    """The "energy" and "specific_heat" of a finite periodic square Ising model at h = 0 (Kaufman, 1949).

    Examples
    --------
    >>> kaufman(4, 1.5)["energy"].round(6)
    array([-1.950643])
    """
    rows, columns = (whole_number("shape", side, least=2) for side in np.broadcast_to(shape, 2).tolist())
    found = []
    for coupling in np.minimum(
        real_number("J", J, positive=True) / temperature_array("temperatures", temperatures), 100
    ):
        # Z is analytic, so Cauchy's formula on a circle well inside its zeros gives its derivatives.
        radius, turns = min(0.1 * coupling, 0.1 / max(rows, columns)), np.exp(2j * np.pi * np.arange(32) / 32)
        logarithms = np.array(
            [_log_partition(rows, columns, coupling + radius * turn) for turn in turns]
        ).real
        first, second = (
            2 * math.factorial(k) * (logarithms * turns**-k).mean().real / radius**k for k in (1, 2)
        )
        found.append((-J * first, coupling**2 * second))
    energy, heat = np.array(found).T / (rows * columns)
    return {"energy": energy, "specific_heat": heat}


def _log_partition(rows: int, columns: int, coupling: complex) -> complex:
    angles = np.pi * np.arange(2 * columns) / columns
    gammas = np.arccosh(np.cosh(2 * coupling) / np.tanh(2 * coupling) - np.cos(angles))
    gammas[0] = 2 * coupling + np.log(np.tanh(coupling))
    halves = rows * gammas / 2
    signs = np.where(halves.real < 0, -1, 1)
    with np.errstate(divide="ignore"):
        cosines, sines = (signs * halves + np.log(1 + side * np.exp(-2 * signs * halves)) for side in (1, -1))
    sines += 1j * np.pi * (signs < 0)
    terms = np.array([part[parity::2].sum() for part in (cosines, sines) for parity in (0, 1)])
    largest = terms.real.max()
    return complex(
        rows * columns / 2 * np.log(2 * np.sinh(2 * coupling))
        + largest
        + np.log(np.exp(terms - largest).sum() / 2)
    )
