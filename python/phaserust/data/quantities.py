"""Thermal quantities, from the means of what a probe measures."""

from collections.abc import Sequence

import numpy as np

from .._base.checks import Reals
from ..models.probes import Probe


def quantities(
    probe: Probe, columns: Sequence[str], means: Reals, temperature: float | Reals
) -> dict[str, Reals]:
    """Every quantity, as columns, from rows of the means of some of the probe's `columns`."""
    model, lattice = probe.model, probe.model.lattice
    mean = {name: means[:, column, None] for column, name in enumerate(columns)}
    with np.errstate(divide="ignore", invalid="ignore"):
        beta = 1 / np.reshape(temperature, (-1, 1))
        found = {"energy": mean["energy"]}
        found["specific_heat"] = (
            model.n_sites * beta**2 * np.maximum(mean["energy^2"] - mean["energy"] ** 2, 0)
        )
        for prefix in ("", "staggered_") if probe.staggered else ("",):
            length, square, fourth = (mean[f"{prefix}magnetization{power}"] for power in ("", "^2", "^4"))
            found[f"{prefix}magnetization"] = length
            found[f"{prefix}magnetization_squared"] = square
            found[f"{prefix}susceptibility"] = model.n_sites * beta * np.maximum(square - length**2, 0)
            found[f"{prefix}binder"] = 1 - fourth / (3 * square**2)
        if model.has_field:
            found["signed_magnetization"] = mean["signed_magnetization"]
        if probe.n_twists:
            moduli = [
                mean[f"stiffness {axis}"] - beta * mean[f"current^2 {axis}"] for axis in range(probe.n_twists)
            ]
            found["helicity_modulus"] = np.mean(moduli, axis=0)
        if probe.has_vortices:
            found["vortex_density"] = mean["vortex_density"]
        if probe.has_waves:
            # In a field, only the fluctuations about the mean magnetisation are correlations.
            uniform = square - (
                mean["signed_magnetization"] ** 2 if model.has_field and not probe.staggered else 0
            )
            wave = mean["cos^2"] + mean["sin^2"]
            # In frozen samples, the wave is nothing but rounding error.
            ratio = uniform / np.where(wave > 1e-20, wave, 0)
            spacing = 1 / np.linalg.norm(np.linalg.inv(lattice.cell_vectors)[:, -1])
            found["correlation_length"] = (
                spacing * np.sqrt(np.maximum(ratio - 1, 0)) / (2 * np.sin(np.pi / lattice.cells[-1]))
            )
    found |= {name: mean[name] for name in probe.groups}
    if "correlation 0" in mean:
        pairs = np.hstack([mean[f"correlation {distance}"] for distance in probe.distances])
        found["correlation_function"] = (pairs - model.random_pair) / (1 - model.random_pair)
    return found
