"""The diagnosis as one self-contained HTML page."""

import base64
import io
from collections.abc import Callable, Iterator
from importlib import resources
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _core, inspection, plots
from .._base.files import PathLike, write_text
from ..exact import known_transition
from ..networks import CNN, Network

if TYPE_CHECKING:
    from ..diagnostics import Diagnosis


class _Picture(NamedTuple):
    caption: str
    png: str


def _picture(caption: str, figure: Figure) -> _Picture:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    return _Picture(caption, base64.b64encode(stream.getvalue()).decode())


def _drawn(caption: str, *draws: Callable[[Axes], object]) -> _Picture:
    figure = Figure((5.8 * len(draws) + 0.8, 4.6), layout="constrained")
    for index, draw in enumerate(draws):
        draw(figure.add_subplot(1, len(draws), index + 1))
    return _picture(caption, figure)


def _curves(result: "Diagnosis") -> Iterator[_Picture]:
    yield _picture(
        "How well held-out samples are sorted into colder and hotter than each guess. "
        "A network that follows an "
        "observable traces the curve of its threshold.",
        plots.diagnosis_figure(result, Figure()),
    )
    named = {f"network on {name}": curve.sensitivity for name, curve in result.curves.items()}
    named["energy"] = result.thresholds["energy"].sensitivity
    yield _drawn(
        "Left: the sensitivity, which does not depend on the grid; "
        "in equilibrium that of the energy is the heat "
        "capacity. Right: other detectors on the same samples.",
        lambda ax: plots.signals(named, "sensitivity", ax=ax),
        lambda ax: plots.detectors(result.detectors, ax),
    )
    if result.transition:
        yield _picture(
            "Finite-size scaling, on samples of its own.",
            plots.transition_figure(result.transition, Figure()),
        )


def _insides(result: "Diagnosis", features: str, network: Network) -> Iterator[_Picture]:
    data, name = result.data, result.rankings[features][0].name
    test = result.curves[features].folds.splits[0][1]
    rows = test[:: -(-len(test) // int(np.clip(2**22 // data.model.lattice.n_sites, 50, 2000)))]
    samples, values = data.configurations[rows], result.values[name][rows]
    found = inspection.activations(network, samples, values)._replace(name=name)
    draws: list[Callable[[Axes], object]] = [
        lambda ax: plots.activations(found, np.argsort(-found.r_squared)[:4].tolist(), ax)
    ]
    caption = f"On {features}: the hidden units that are most linear in the closest observable"
    if isinstance(network, CNN):
        parts = inspection.partial_activations(network, samples, int(found.r_squared.argmax()))
        draws.append(lambda ax: plots.partial_activations(parts, values, name, ax))
        yield _drawn(f"{caption}, and the first of them split by the roles of the kernels.", *draws)
        yield _picture(
            f"On {features}: the kernels and their roles.",
            plots.kernels_figure(inspection.kernels(network), Figure()),
        )
    else:
        yield _drawn(f"{caption}.", *draws)
        yield _picture(
            f"On {features}: the weights into each hidden unit.",
            plots.weight_maps_figure(inspection.weight_maps(network), figure=Figure()),
        )


def _settings(result: "Diagnosis") -> dict[str, Any]:
    data, curve = result.data, result.curves[result.features]
    low, high = data.temperatures[[0, -1]]
    plain = {
        name: value
        for name, value in data.settings.items()
        if value is not None and name not in ("temperatures", "chosen", "ladder")
    }
    return {
        "Model": data.model,
        "Samples": f"{len(data):,} at {len(data.temperatures)} temperatures from {low:g} to {high:g}",
        **{f"Data: {name.replace('_', ' ')}": value for name, value in plain.items()},
        "Tested on": f"{len(curve.folds.rows):,} held-out samples, in {len(curve.folds.splits)} fold(s)",
        **{f"Network on {name}": own.networks[0] for name, own in result.curves.items() if own.networks},
        "Seed of the diagnosis": result.seed,
        "Version": f"phaserust {_core.__version__}",
    }


def save_report(result: "Diagnosis", path: PathLike, title: str | None) -> None:
    trained = {name: curve.networks[0] for name, curve in result.curves.items() if curve.networks}
    source = resources.files(__name__).joinpath("page.html").read_text(encoding="utf-8")
    page = (
        Environment(autoescape=True, undefined=StrictUndefined)
        .from_string(source)
        .render(
            title=title or str(result.data.model),
            result=result,
            known=known_transition(result.data.model),
            configurations=_picture(
                "One sample at each of a few temperatures.",
                plots.configurations_figure(result.data, figure=Figure()),
            ),
            curves=list(_curves(result)),
            insides=[
                picture for name, network in trained.items() for picture in _insides(result, name, network)
            ],
            settings=_settings(result),
        )
    )
    write_text(path, page)
