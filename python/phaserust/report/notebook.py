"""What Jupyter shows for each kind of result: a few sentences, a table and a figure."""

from collections.abc import Iterable, Sequence
from functools import singledispatch

from .. import plots
from ..data.snapshots import Snapshots
from ..data.thermodynamics import Statistics
from ..diagnostics import Diagnosis
from ..discovery import Formula, Inference, PhaseDiagram
from ..plots.style import Blank
from ..scaling import Transition
from .pages import headline
from .pictures import Picture, picture, render


def _summary(
    text: str, figure: Picture | None, header: Sequence[str] = (), rows: Iterable[Sequence[object]] = ()
) -> str:
    return render("summary.html", text=text, picture=figure, header=header, rows=list(rows))


@singledispatch
def summary_html(result: object) -> str:
    return _summary(str(result), None)


@summary_html.register
def _snapshots(data: Snapshots) -> str:
    rows = [(name, len(values), f"{values[0]:g}", f"{values[-1]:g}") for name, values in data.axes.items()]
    figure = picture("Samples along the scan.", plots.configurations_figure(data, figure=Blank()))
    text = f"{data.subject}: {len(data):,} samples.\n{data.reading}"
    return _summary(text, figure, ("parameter", "values", "from", "to"), rows)


@summary_html.register
def _statistics(stats: Statistics) -> str:
    figure = picture("Thermal averages.", plots.statistics_figure(stats, Blank()))
    return _summary(str(stats.model), figure, *stats.written())


@summary_html.register
def _diagnosis(result: Diagnosis) -> str:
    rows = [
        (match.name, f"{match.disagreement.value:.2%}", "yes" if match.fits else "no")
        for match in result.rankings[result.features]
    ]
    return _summary(result.verdict, headline(result), ("observable", "decisions that differ", "fits"), rows)


@summary_html.register
def _diagram(diagram: PhaseDiagram) -> str:
    return _summary(diagram.verdict, headline(diagram))


@summary_html.register
def _terms(found: Formula | Inference) -> str:
    figure = (
        picture("The spins of each product.", plots.formula_figure(found, Blank())) if found.orbits else None
    )
    return _summary(str(found), figure)


@summary_html.register
def _transition(found: Transition) -> str:
    named = {
        found.parameter: found,
        "ν": found.nu,
        **found.exponents,
        "latent heat": found.latent_heat,
        "lower transition": found.lower,
    }
    rows = [(name, f"{estimate}") for name, estimate in named.items() if estimate is not None]
    figure = picture("Finite-size scaling.", plots.transition_figure(found, Blank()))
    return _summary(found.evidence, figure, ("quantity", "value"), rows)
