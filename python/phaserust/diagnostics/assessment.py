"""What the samples show apart from any network: the formula, the order, the model and the transition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.checks import child_seed
from ..data.snapshots import Snapshots
from ..discovery import Formula, Inference, Order, infer_model
from ..discovery.correlators import library
from ..discovery.equilibrium import check_model
from ..discovery.formula import MOST_TERMS, search_formula
from ..discovery.order import search_order
from ..models import Model
from ..sampling import EquilibrationError
from ..scaling import Transition, scale_inferred, search_transition
from ..scaling.search import Search
from ..stats.findings import Finding

#: A verdict needs no more than about three digits of the transition, which this share of the samples gives.
_EFFORT = 1 / 8


@dataclass
class Assessment:
    """Each result comes with its finding. A finding of None means that the question did not arise."""

    formula: Formula | None
    formula_finding: Finding
    order: Order | None
    order_finding: Finding
    #: Whether the data bear their stated model out.
    model_finding: Finding | None = None
    #: Sought where the stated model fails, and to scale thermal snapshots that have none.
    inference: Inference | None = None
    transition: Transition | None = None
    scaling_finding: Finding | None = None

    @property
    def model_holds(self) -> bool:
        return self.model_finding is not None and self.model_finding.answer is True


def assess(data: Snapshots, seed: int) -> Assessment:
    found = Assessment(
        *search_formula(data, data.space, library(data.space), MOST_TERMS, child_seed(seed, 6)),
        *search_order(data),
    )
    if data.model is not None:
        found.model_finding = _check(data, data.model, child_seed(seed, 7))
        if found.model_finding.answer is False and data.settings.get("kind") != "quench":
            found.inference = _infer(data, seed)
    return found


def _check(data: Snapshots, model: Model, seed: int) -> Finding:
    finding = check_model(data, model, seed)
    if finding.answer is None and data.settings.get("kind") in ("sample", "scan"):
        return Finding(True, "they were drawn from it, and passed the tests of equilibrium")
    return finding


def _infer(data: Snapshots, seed: int) -> Inference | None:
    thermal = data.parameter == "T" and data.axes["T"][0] >= 0 and data.lattice.kind != "graph"
    return infer_model(data, seed=child_seed(seed, 8)) if thermal else None


def scaling_sizes(data: Snapshots, scaling: bool | Sequence[int]) -> tuple[int, ...] | None:
    """The sizes that were asked for, or None for those that suit the model."""
    if scaling is False:
        return None
    if data.lattice.kind == "graph" or (data.model and data.model.products is None):
        raise ValueError(
            "scaling needs a regular lattice with couplings that repeat; for others, "
            "call locate_transition with a function from a size to the model"
        )
    if scaling is True:
        return None
    if len(set(np.ravel(scaling))) < 2:
        raise ValueError(
            f"scaling must hold at least two different sizes to compare, such as (16, 32, 64), not {scaling}"
        )
    return tuple(sorted({*np.ravel(scaling).tolist()}))


def add_scaling(
    found: Assessment, sets: list[Snapshots], sizes: tuple[int, ...] | None, seed: int, progress: bool | None
) -> None:
    """Scales the user's own sizes, or else the stated model if it holds, or else an inferred one."""
    data, own_seed = sets[-1], child_seed(seed, 5)
    try:
        if len(sets) > 1:
            # A model that the data do not bear out must not reweight them.
            own = sets if found.model_holds else [one.without_model() if one.model else one for one in sets]
            found.transition, found.scaling_finding = search_transition(own, seed=own_seed, progress=progress)
        elif found.model_holds and data.model is not None:
            # The infinite lattice has no boundary, and periodic sizes approach it fastest.
            model = data.model.on(data.lattice.with_boundary("periodic"))
            found.transition, found.scaling_finding = Search(
                model, sizes, seed=own_seed, progress=progress, effort=_EFFORT
            ).outcome()
        else:
            if found.inference is None and data.model is None:
                found.inference = _infer(data, seed)
            if found.inference and found.inference.fits and found.inference.model:
                found.transition, found.scaling_finding = scale_inferred(
                    found.inference, data.axes["T"][[0, -1]], sizes=sizes, seed=own_seed, progress=progress
                )
            else:
                found.scaling_finding = Finding(
                    None,
                    "Finite-size scaling was not run: it needs samples of several sizes, "
                    "or a Hamiltonian that these samples bear out.",
                )
    except (ValueError, EquilibrationError) as error:
        found.scaling_finding = Finding(None, f"The scaling analysis gave no answer: {error}.")
