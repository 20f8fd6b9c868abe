"""Scales the Hamiltonian that was inferred from snapshots of one size."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, child_seed, resolve_seed
from ..data.dataset import Dataset
from ..discovery.inference import Inference, model_with
from ..sampling import sample
from ..stats.findings import Finding
from .search import search_transition
from .transition import Outcome

_SAMPLES = 2000


def scale_inferred(
    inference: Inference,
    between: ArrayLike | None = None,
    *,
    sizes: Iterable[int] | None = None,
    seed: int | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Outcome:
    """As `search_transition`, for what `infer_model` found. The error includes that of the couplings."""
    model, seed = inference.model, resolve_seed(seed)
    if model is None or not inference.fits:
        return None, Finding(
            None, f"No inferred Hamiltonian is known to fit the snapshots: {inference.evidence}."
        )
    found, finding = search_transition(model, sizes, between, seed=seed, n_jobs=n_jobs, progress=progress)
    if found is None:
        return None, finding._replace(evidence=f"The inferred Hamiltonian was scaled. {finding.evidence}")
    data = sample(model, found.value, _SAMPLES, seed=child_seed(seed, 0), n_jobs=n_jobs, progress=progress)
    gradient = _relative_gradient(inference, data)
    relative = float(np.sqrt(gradient @ inference.fit.covariance @ gradient))
    doubt, lower = relative * found.value, found.lower
    found = replace(
        found,
        error=float(np.hypot(found.error, doubt)),
        statistical_error=float(np.hypot(found.statistical_error, doubt)),
        lower=lower and replace(lower, error=float(np.hypot(lower.error, relative * lower.value))),
    )
    return found, Finding(
        True,
        f"That assumes the inferred Hamiltonian at the sizes {found.sizes[0]} to {found.sizes[-1]}, "
        f"and its couplings alone leave an error of {doubt:.2g}.",
    )


def _relative_gradient(inference: Inference, data: Dataset) -> Reals:
    """d ln T_c / dJ for each coupling.

    At a transition, every term fluctuates with the energy, and so acts as a change of temperature.
    """
    energy, couplings = data.observable("energy"), inference.fit.couplings
    energy, gradient = energy - energy.mean(), []
    for index, coupling in enumerate(couplings):
        doubled = couplings.copy()
        doubled[index] *= 2
        model = model_with(inference.space, inference.orbits, doubled)
        assert model is not None
        gradient.append(
            (model.observable("energy", data.configurations) @ energy / (energy @ energy) - 1) / coupling
        )
    return np.array(gradient)
