"""The whole diagnosis of a data set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, resolve_seed
from .._base.threads import limit_threads
from ..data.snapshots import Snapshots
from ..discovery import Formula
from ..networks.encoding import feature_names
from .assessment import add_scaling, assess, scaling_sizes
from .curves import Curve
from .folds import Folds
from .ranking import FORMULA, falls_short
from .results import Diagnosis
from .scans import confusion_scan, own_features, roomy_network
from .thresholds import threshold_scan, values_of

#: Two observables are the same if their correlation is this near to ±1.
_SAME = 1e-9


def diagnose(
    data: Snapshots | Sequence[Snapshots],
    network: Any = None,
    features: str | Sequence[str] | None = None,
    observables: Mapping[str, ArrayLike] | None = None,
    *,
    scaling: bool | Sequence[int] = False,
    seed: int | None = 0,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Diagnosis:
    """Say where a network puts the transition, what it learned, and what that answer is worth.

    Parameters
    ----------
    data : Dataset, Snapshots, or a list of them
        Data sets of several sizes are scaled, and the largest is diagnosed.
    network : classifier, optional
        As for `confusion`.
    features : str or list of str, optional
        The inputs to examine. The default is "spins"; for XY it is "angles", and planar spins on the
        square lattice add "vorticity".
    observables : dict, optional
        Your own candidates, by name: an array with a value for each sample, or a function from the
        configurations to one.
    scaling : bool or list of int
        Also run `locate_transition`, at these sizes or at standard ones: on ``data.model`` if the data
        bear it out, and otherwise on the Hamiltonian that `infer_model` finds, if that fits. Without
        it, the verdict says only what one size can support.
    seed, n_jobs, progress
        As for `confusion`.

    Examples
    --------
    >>> import numpy as np, phaserust as pr
    >>> result = diagnose(pr.sample(pr.Ising(16), np.linspace(1, 4, 21), 1000, seed=0))
    >>> 2.1 < result.peak.value < 2.4, result.learned
    (True, 'energy')
    """
    sets = _by_size(data)
    data = sets[-1]
    folds, sizes = Folds(data, resolve_seed(seed)), scaling_sizes(data, scaling)
    names = _inputs(data, features if features is not None else own_features(network))
    with limit_threads(n_jobs):
        values = _candidates(data, {} if observables is None else observables)
        curves = {name: confusion_scan(folds, network, name, None, progress) for name in names}
        found = assess(data, folds.seed)
        if found.formula:
            values.setdefault(FORMULA, found.formula(data.configurations))
        thresholds = {name: threshold_scan(name, folds, column) for name, column in values.items()}
        retrained = []
        if network is None and found.formula:
            retrained = _retrain(curves, thresholds[FORMULA], found.formula, progress)
        if scaling is not False or len(sets) > 1:
            add_scaling(found, sets, sizes, folds.seed, progress)
    return Diagnosis(data, folds.seed, curves, thresholds, values, found, retrained)


def _by_size(data: Snapshots | Sequence[Snapshots]) -> list[Snapshots]:
    sets: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not sets or not all(isinstance(one, Snapshots) for one in sets):
        raise TypeError(f"data must be a Dataset, Snapshots or a list of them, not {type(data).__name__}")
    return sorted(sets, key=lambda one: one.geometry.n_sites)


def _inputs(data: Snapshots, features: str | Sequence[str] | None) -> list[str]:
    if features is None:
        usual, *others = feature_names(data.geometry)
        return [usual, "vorticity"] if "vorticity" in others else [usual]
    names = [features] if isinstance(features, str) else list(features)
    if not names:
        raise ValueError("features must name at least one kind of input")
    return names


def _candidates(data: Snapshots, own: Mapping[str, Any]) -> dict[str, Reals]:
    if not isinstance(own, Mapping):
        raise TypeError(
            f"observables must be a dict from names to arrays or functions, not {type(own).__name__}"
        )
    model, names = data.model, list(data.observables)
    if model is not None:
        wanted = {"energy", "magnetization", "vortex_density", *model.term_groups}
        wanted |= {"staggered_magnetization"} if model.is_antiferromagnet else set()
        names = [name for name in names if name in wanted]
    values: dict[str, Reals] = {}
    for name in names:
        column = values_of(data, name)
        # The only group of terms is the energy under another name.
        if not (model and name in model.term_groups and _same(column, values["energy"])):
            values[name] = column
    for name, given in own.items():
        if name in values:
            raise ValueError(f"observables must not use the name {name!r}, which the data have already")
        values[str(name)] = values_of(
            data, given(data.configurations) if callable(given) else given, f"observable {name!r}"
        )
    return values


def _same(first: Reals, second: Reals) -> bool:
    return bool(np.ptp(first) and np.ptp(second) and abs(np.corrcoef(first, second)[0, 1]) > 1 - _SAME)


def _retrain(curves: dict[str, Curve], target: Curve, formula: Formula, progress: bool | None) -> list[str]:
    """Gives a network more room if it falls short of the formula, and says where that helped."""
    name, curve = next(iter(curves.items()))
    # Raw angles and vortices are shown for what they teach, and no network recovers the bonds from them.
    if name != "spins" or not falls_short(curve, target) or min(formula.space.cells) <= 2:
        return []
    reach = max(np.ptp([place[:-1] for place in orbit[0]], axis=0).max() for orbit in formula.orbits[:2])
    network = roomy_network(int(np.clip(reach + 1, 2, min(formula.space.cells))))
    larger = confusion_scan(curve.folds, network, name, None, progress)
    if larger.accuracy.mean() <= curve.accuracy.mean():
        return []
    curves[name] = larger
    return [name]
