"""A diagnosis or a phase diagram as one self-contained HTML page."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone

from .. import _core, inspection, plots
from .._base.files import PathLike, write_text
from ..data.snapshots import Snapshots
from ..diagnostics import Diagnosis
from ..diagnostics.ranking import FORMULA
from ..discovery import PhaseDiagram
from ..exact import known_transition
from ..networks import CNN, Network
from ..plots.style import PRINT_DPI, Blank
from .pictures import SCREEN_DPI, Picture, drawn, picture, render


def save_report(result: Diagnosis | PhaseDiagram, path: PathLike, title: str | None = None) -> bytes:
    """Returns its leading figure as a PNG, fine enough to stand alone."""
    title, lead = title or result.data.subject, headline(result, PRINT_DPI)
    if isinstance(result, Diagnosis):
        write_text(path, _diagnosis_page(result, title, lead))
    else:
        write_text(path, _diagram_page(result, title, lead))
    return lead.png


def comparison_note(result: Diagnosis) -> str | None:
    """The known transition, if the data bear out a model that has one."""
    known = known_transition(result.data.model) if result.data.model and result.model_holds else None
    return None if known is None else f"For comparison only, the known transition is at T = {known:.5g}."


def headline(result: Diagnosis | PhaseDiagram, dpi: int = SCREEN_DPI) -> Picture:
    if isinstance(result, Diagnosis):
        caption = (
            "How well held-out samples are sorted into below and above each guess. The peak is where they "
            "change fastest. A network that follows an observable traces the curve of its threshold."
        )
        return picture(caption, plots.diagnosis_figure(result, Blank()), dpi)
    caption = (
        "The regions; the Fisher metric, which is large where the samples change fast; "
        "and a sample of each region."
    )
    return picture(caption, plots.diagram_figure(result, Blank()), dpi)


def _curves(result: Diagnosis) -> Iterator[Picture]:
    named = {f"network on {name}": curve.sensitivity for name, curve in result.curves.items()}
    reference = "energy" if result.model_holds else FORMULA
    if reference in result.thresholds:
        named[reference] = result.thresholds[reference].sensitivity
    heat = "; that of the energy is the heat capacity" if result.model_holds else ""
    yield drawn(
        f"Left: the sensitivity, which does not depend on the grid{heat}. "
        "Right: other detectors on the same samples.",
        lambda ax: plots.signals(named, "sensitivity", ax=ax),
        lambda ax: plots.detectors(result.detectors, ax),
    )
    if result.transition:
        yield picture("Finite-size scaling.", plots.transition_figure(result.transition, Blank()))


def _insides(result: Diagnosis, features: str, network: Network) -> Iterator[Picture]:
    data, name = result.data, result.rankings[features][0].name
    test = result.curves[features].folds.splits[0][1]
    rows = test[:: math.ceil(len(test) / np.clip(2**22 // data.geometry.n_sites, 50, 2000))]
    samples, values = data.configurations[rows], result.values[name][rows]
    found = inspection.activations(network, samples, values)._replace(name=name)
    draws: list[Callable[[Axes], object]] = [
        lambda ax: plots.activations(found, np.argsort(-found.r_squared)[:4].tolist(), ax)
    ]
    caption = f"On {features}: the hidden units that are most linear in the closest observable"
    if isinstance(network, CNN):
        parts = inspection.partial_activations(network, samples, int(found.r_squared.argmax()))
        draws.append(lambda ax: plots.partial_activations(parts, values, name, ax))
        yield drawn(f"{caption}, and the first of them split by the roles of the kernels.", *draws)
        start = " They start out as differences and corrections." if features == "angles" else ""
        yield picture(
            f"On {features}: the kernels and their roles.{start}",
            plots.kernels_figure(inspection.kernels(network), Blank()),
        )
    else:
        yield drawn(f"{caption}.", *draws)
        yield picture(
            f"On {features}: the weights into each hidden unit.",
            plots.weight_maps_figure(inspection.weight_maps(network), figure=Blank()),
        )


def _settings(data: Snapshots, seed: int, own: dict[str, object]) -> dict[str, object]:
    plain = {
        f"Data: {name.replace('_', ' ')}": value
        for name, value in data.settings.items()
        if value is not None and name not in ("temperatures", "chosen", "ladder", "parameters")
    }
    return {
        "Subject": data.subject,
        "Samples": data.extent,
        **({"Reading": data.reading} if data.reading else {}),
        **plain,
        **own,
        "Seed of the analysis": seed,
        "Version": f"phaserust {_core.__version__}",
    }


def _described(network: Network) -> str:
    """Without the model, which the page names already."""
    return repr(clone(network).set_params(model=None, progress=False))


def _diagnosis_page(result: Diagnosis, title: str, lead: Picture) -> str:
    trained = {name: curve.networks[0] for name, curve in result.curves.items() if curve.networks}
    folds, formula = result.curves[result.features].folds, result.formula
    own: dict[str, object] = {
        "Tested on": f"{len(folds.rows):,} held-out samples, in {len(folds.splits)} folds"
    }
    own |= {f"Network on {name}": _described(network) for name, network in trained.items()}
    return render(
        "diagnosis.html",
        title=title,
        result=result,
        note=comparison_note(result),
        headline=lead,
        formula=formula
        and picture("The spins of each product, on the lattice.", plots.formula_figure(formula, Blank())),
        configurations=picture(
            "Samples along the scan.", plots.configurations_figure(result.data, figure=Blank())
        ),
        curves=list(_curves(result)),
        insides=[one for name, network in trained.items() for one in _insides(result, name, network)],
        settings=_settings(result.data, result.seed, own),
    )


def _diagram_page(diagram: PhaseDiagram, title: str, lead: Picture) -> str:
    terms = ", ".join(diagram.terms).replace("_", " ") or "none"
    return render(
        "page.html",
        title=title,
        result=diagram,
        note=None,
        headline=lead,
        settings=_settings(diagram.data, diagram.seed, {"Terms in the metric": terms}),
    )
