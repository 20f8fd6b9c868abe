"""The whole diagnosis of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import Reals, child_seed, resolve_seed
from .._base.files import PathLike
from ..data.dataset import Dataset
from ..models import Model
from ..networks import Network
from ..networks.encoding import feature_names
from ..sampling import EquilibrationError
from ..scaling import Transition, locate_transition
from ..stats.estimates import Estimate
from .curves import Curve, Signal
from .detection import other_detectors
from .folds import Folds
from .ranking import Match, rank
from .scans import confusion_scan, threshold_scan, values_of
from .verdict import Findings, relation, sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# By dimension. They take seconds to tens of seconds.
_SCALING_SIZES = {1: (32, 64, 128), 2: (16, 32, 64), 3: (8, 12, 16), 4: (4, 6, 8)}


@dataclass(repr=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes
    ----------
    peak : Estimate or None
        Of the curve with the clearest peak.
    learned : str or None
        The observable that this curve's network follows most closely, or None if none fits.
    verdict : str
        The findings in plain sentences.
    transition : Transition or None
        From the scaling analysis, if one was asked for and found a transition.
    relation : str or None
        What the peak is: "transition", "finite_size_shift", "specific_heat_peak", "crossover" or
        "unexplained". None without a peak or a scaling analysis.
    curves : dict
        The confusion `Curve` for each kind of input.
    features : str
        The key of the curve that `peak` and `learned` come from.
    thresholds : dict
        The `Curve` of the best threshold on each observable.
    rankings : dict
        For each of `curves`, a `Match` for each observable, closest first.
    detectors : dict
        As from `detectors`.
    """

    data: Dataset
    seed: int
    curves: dict[str, Curve]
    thresholds: dict[str, Curve]
    #: Of every observable, for every sample.
    values: dict[str, Reals]
    transition: Transition | None = None
    #: The sizes of the scaling analysis, if it ran to an answer, or else why it did not.
    sizes: tuple[int, ...] = ()
    obstacle: str | None = None
    rankings: dict[str, list[Match]] = field(init=False)
    features: str = field(init=False)

    def __post_init__(self) -> None:
        self.rankings = {name: rank(curve, self.thresholds) for name, curve in self.curves.items()}
        self.features = max(
            self.curves, key=lambda name: max((peak.clarity for peak in self.curves[name].found), default=0)
        )

    @property
    def peak(self) -> Estimate[float] | None:
        return self.curves[self.features].peak

    @property
    def learned(self) -> str | None:
        closest = self.rankings[self.features][0]
        return closest.name if closest.fits else None

    @cached_property
    def _findings(self) -> Findings:
        # Only in equilibrium is the sensitivity of the energy the specific heat.
        equilibrium = self.data.settings.get("kind") != "quench"
        heat = self.thresholds["energy"].sensitivity.peaks if equilibrium else []
        return Findings(
            self.data.model,
            self.curves,
            self.rankings,
            self.features,
            equilibrium,
            heat,
            self.transition,
            self.sizes,
            self.obstacle,
        )

    @property
    def relation(self) -> str | None:
        return relation(self._findings, self.peak) if self.peak and self.sizes else None

    @property
    def verdict(self) -> str:
        return "\n".join(sentences(self._findings))

    @cached_property
    def detectors(self) -> dict[str, Curve | Signal]:
        curve = self.curves[self.features]
        return {"confusion": curve, **other_detectors(curve)}

    def __str__(self) -> str:
        return self.verdict

    def __repr__(self) -> str:
        return f"<Diagnosis: peak {self.peak}, learned {self.learned}, transition {self.transition}>"

    def to_dict(self) -> dict[str, Any]:
        """The findings and the curves, for JSON."""
        return {
            "model": repr(self.data.model),
            "peak": self.peak and self.peak.to_dict(),
            "learned": self.learned,
            "transition": self.transition and self.transition.to_dict(),
            "relation": self.relation,
            "verdict": self.verdict,
            "features": self.features,
            "ranking": [
                {**match._asdict(), "disagreement": match.disagreement.to_dict()}
                for match in self.rankings[self.features]
            ],
            "curves": {name: curve.to_dict() for name, curve in self.curves.items()},
            "thresholds": {name: curve.to_dict() for name, curve in self.thresholds.items()},
            "seed": self.seed,
            "version": _core.__version__,
        }

    def plot(self) -> "Figure":
        """Each confusion curve beside the threshold curves."""
        from ..plots import diagnosis_figure

        return diagnosis_figure(self)

    def save_report(self, path: PathLike, title: str | None = None) -> None:
        """Write one self-contained HTML page."""
        from ..report import save_report

        save_report(self, path, title)


def diagnose(
    data: Dataset,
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
    data : Dataset
    network : classifier, optional
        As for `confusion`.
    features : str or list of str, optional
        The inputs to examine. The default is "spins"; for XY it is "angles", and planar spins on the
        square lattice add "vorticity".
    observables : dict, optional
        Your own candidates, by name: an array with a value for each sample, or a function from the
        configurations to one.
    scaling : bool or list of int
        Also run `locate_transition` on ``data.model``, at these sizes or at standard ones. Without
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
    folds = Folds(data, resolve_seed(seed))
    values = _candidates(data, observables or {})
    sizes = _scaling_sizes(data.model, scaling)
    if isinstance(network, Network):
        features = features or network.features
    if features is None:
        features = [
            name for index, name in enumerate(feature_names(data.model)) if index == 0 or name == "vorticity"
        ]
    names = [features] if isinstance(features, str) else list(features)
    if not names:
        raise ValueError("features must name at least one kind of input")
    curves = {name: confusion_scan(folds, network, name, None, n_jobs, progress) for name in names}
    thresholds = {name: threshold_scan(name, folds, column) for name, column in values.items()}
    transition, obstacle = None, None
    if sizes:
        model = data.model
        # The infinite lattice has no boundary, and periodic sizes approach it fastest.
        lattice = type(model.lattice)(
            [sizes[0]] * len(model.lattice.cells), model.lattice.kind, shells=model.lattice.shells
        )
        try:
            transition = locate_transition(
                type(model)(lattice, **model.parameters),
                sizes,
                seed=child_seed(folds.seed, 5),
                n_jobs=n_jobs,
                progress=progress,
            )
        except (ValueError, EquilibrationError) as error:
            sizes, obstacle = (), str(error)
    return Diagnosis(data, folds.seed, curves, thresholds, values, transition, sizes, obstacle)


def _candidates(data: Dataset, own: Mapping[str, Any]) -> dict[str, Reals]:
    model = data.model
    names = ["energy", "magnetization"] + ["staggered_magnetization"] * model.is_antiferromagnet
    values = {
        name: values_of(data, name)
        for name in names + ["vortex_density"] * ("vortex_density" in model.observables)
    }
    if not isinstance(own, Mapping):
        raise TypeError(
            f"observables must be a dict from names to arrays or functions, not {type(own).__name__}"
        )
    for name, given in own.items():
        if name in values:
            raise ValueError(f"observables must not use the name {name!r}, which the model has already")
        values[str(name)] = values_of(
            data, given(data.configurations) if callable(given) else given, f"observable {name!r}"
        )
    return values


def _scaling_sizes(model: Model, scaling: bool | Sequence[int]) -> tuple[int, ...]:
    if scaling is False:
        return ()
    if np.ndim(model.J) or model.lattice.kind == "graph":
        raise ValueError(
            "scaling needs a regular lattice with one J; for others, "
            "call locate_transition with a function from a size to the model"
        )
    if scaling is not True:
        if len(set(np.ravel(scaling))) < 2:
            raise ValueError(
                "scaling must hold at least two different sizes to compare, such as (16, 32, 64), "
                f"not {scaling}"
            )
        return tuple(sorted({*np.ravel(scaling).tolist()}))
    axes = len(model.lattice.cells)
    if model.is_hard_to_mix:
        # Tempering makes each sample dear. Multiples of six fit two and three sublattices.
        return (6, 12, 18) if axes < 3 else (4, 6, 8)
    # Even clusters slow down at the transition of a Potts model.
    return (8, 16, 32) if model.name == "potts" and axes == 2 else _SCALING_SIZES[axes]
