"""The result of a diagnosis."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .. import _core
from .._base.checks import Reals
from .._base.display import Displayed
from .._base.files import PathLike
from ..data.snapshots import Snapshots
from ..discovery import Formula, Inference, Order
from ..scaling import Transition
from ..stats.estimates import Estimate
from .assessment import Assessment
from .curves import Curve
from .detection import other_detectors
from .ranking import FORMULA, Match, rank
from .signals import Signal
from .verdict import Verdict

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


@dataclass(repr=False)
class Diagnosis(Displayed):
    """What `diagnose` found.

    Attributes
    ----------
    peak : Estimate or None
        Of the curve with the clearest peak.
    learned : str or None
        The observable that this curve's network follows most closely, or None if none fits.
    verdict : str
        The findings in plain sentences.
    formula : Formula or None
        The local correlators that carry the change, if some were confirmed.
    order : Order or None
        The wavevectors that order on a part of the scan.
    model_holds : bool
        Whether the data have a model and bear it out. Only then does the verdict use it.
    inference : Inference or None
        What fits instead of a model that fails, or what was inferred for scaling.
    transition : Transition or None
        From the scaling analysis, if one was asked for and found a transition.
    relation : str or None
        What the peak is: "transition", "finite_size_shift", "specific_heat_peak", "crossover",
        "unexplained" or "undecided". None without a peak or a scaling analysis.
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

    data: Snapshots
    seed: int
    curves: dict[str, Curve]
    thresholds: dict[str, Curve]
    #: Of every observable, for every sample.
    values: dict[str, Reals]
    assessment: Assessment
    #: The inputs on which the default network fell short of the formula, and a larger one was trained.
    retrained: list[str]
    rankings: dict[str, list[Match]] = field(init=False)
    features: str = field(init=False)

    def __post_init__(self) -> None:
        # Of equals, a name that the model or the user gave says most, and a plain average least.
        plain = () if self.data.model else self.data.observables
        preferred = [name for name in self.thresholds if name not in (*plain, FORMULA)]
        self.rankings = {name: rank(curve, self.thresholds, preferred) for name, curve in self.curves.items()}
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

    @property
    def formula(self) -> Formula | None:
        return self.assessment.formula

    @property
    def order(self) -> Order | None:
        return self.assessment.order

    @property
    def model_holds(self) -> bool:
        return self.assessment.model_holds

    @property
    def inference(self) -> Inference | None:
        return self.assessment.inference

    @property
    def transition(self) -> Transition | None:
        return self.assessment.transition

    @cached_property
    def _verdict(self) -> Verdict:
        return Verdict(
            self.data,
            self.curves,
            self.features,
            self.thresholds,
            self.rankings,
            self.assessment,
            self.retrained,
            self._other_detectors,
        )

    @property
    def relation(self) -> str | None:
        return self._verdict.relation(self.peak) if self.peak and self.assessment.scaling_finding else None

    @property
    def verdict(self) -> str:
        return "\n".join(self._verdict.sentences())

    @cached_property
    def detectors(self) -> dict[str, Curve | Signal]:
        curve = self.curves[self.features]
        return {"confusion": curve, **other_detectors(curve)}

    def _other_detectors(self) -> dict[str, Curve | Signal]:
        return {name: found for name, found in self.detectors.items() if name != "confusion"}

    def __str__(self) -> str:
        return self.verdict

    def __repr__(self) -> str:
        return f"<Diagnosis: peak {self.peak}, learned {self.learned}, transition {self.transition}>"

    def to_dict(self) -> dict[str, Any]:
        """The findings and the curves, for JSON."""
        return {
            "model": repr(self.data.model) if self.data.model else None,
            "model_holds": self.model_holds,
            "parameter": self.data.parameter,
            "formula": self.formula and self.formula.to_dict(),
            "order": self.order and self.order.to_dict(),
            "inference": self.inference and self.inference.to_dict(),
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

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each guess, with the accuracy of each network and each threshold. It needs pandas."""
        import pandas

        named = {f"network on {name}": curve for name, curve in self.curves.items()} | self.thresholds
        columns: dict[str, Reals] = {}
        for name, curve in named.items():
            columns |= {name: curve.accuracy, f"{name}_error": curve.error}
        return pandas.DataFrame(
            columns, pandas.Index(self.curves[self.features].guesses, name=self.data.parameter)
        )

    def plot(self) -> "Figure":
        """Each confusion curve beside the threshold curves."""
        from ..plots import diagnosis_figure

        return diagnosis_figure(self)

    def save_report(self, path: PathLike, title: str | None = None) -> None:
        """Write one self-contained HTML page."""
        from ..report import save_report

        save_report(self, path, title)
