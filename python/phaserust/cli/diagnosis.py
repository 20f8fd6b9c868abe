"""``phaserust diagnose``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from . import options as opt
from .output import Output, then_print

if TYPE_CHECKING:
    from .._base.checks import Reals
    from ..data.snapshots import Snapshots
    from ..diagnostics import Diagnosis
    from ..discovery import PhaseDiagram

_FILES = ("report.html", "curves.png", "diagnosis.json")
_DIAGRAM_FILES = ("report.html", "diagram.png", "diagram.json")


def diagnose(
    sources: Annotated[
        list[str],
        Argument(
            metavar="MODEL | FILE...",
            help=f"{opt.MODEL_NAMES}; or files, folders and patterns.",
        ),
    ],
    size: opt.Size = None,
    lattice: opt.LatticeName = None,
    boundary: opt.Boundary = None,
    coupling: opt.Coupling = None,
    field: opt.Field = None,
    vacancy: opt.Vacancy = None,
    diagonal: opt.Diagonal = None,
    q: opt.States = None,
    temperatures: Annotated[
        str | None,
        Option(
            "--temperatures",
            "--temperature",
            "-T",
            help="As in 1.5,2,2.5 or first:last:step. For files also a name, or a second file.",
        ),
    ] = None,
    samples: opt.Samples = None,
    quench: Annotated[
        int | None,
        Option(metavar="SWEEPS", help="Quench for so many sweeps, instead of sampling equilibrium."),
    ] = None,
    scaling: Annotated[
        bool | None,
        Option(help="Locate the transition by finite-size scaling. On for a model, off for files."),
    ] = None,
    sizes: Annotated[str | None, Option(help="The sizes for that, as in 16,32,64.")] = None,
    network: Annotated[str | None, Option(help="cnn (the default) or mlp.")] = None,
    model: Annotated[
        str | None,
        Option(help="Files: their model, or none. By default ising, if the samples bear that out."),
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option(
            help="Files: what they are labelled with, as in g or g=0:1:0.1. Give it twice for two parameters."
        ),
    ] = None,
    array: Annotated[str | None, Option(help="Files: the name of the configurations.")] = None,
    chain: Annotated[
        str | None, Option(help="Files: the name of the chain labels, or a second file.")
    ] = None,
    degrees: Annotated[bool | None, Option("--degrees/--radians", help="Files: the unit of angles.")] = None,
    packed: Annotated[bool | None, Option("--packed", help="Files: eight spins in each byte.")] = None,
    out: opt.Folder = None,
    overwrite: opt.Overwrite = False,
    seed: opt.Seed = None,
    jobs: opt.Jobs = -1,
    as_json: opt.Json = False,
) -> None:
    """Say where the transition is, what a network learns, and whether to trust it.

    To scan a coupling, give it a list or a range, as in --h 0:4:0.2 -T 1.5. Two parameters give a phase
    diagram. Files of several sizes are scaled.
    """
    import phaserust as pr

    from .._base.checks import child_seed, choice, resolve_seed
    from .._base.threads import limit_threads
    from ..models.catalogue import model_class
    from .jobs import make_job

    choice("network", network, (None, "cnn", "mlp"))
    kind, seed = model_class(sources[0]) if len(sources) == 1 else None, resolve_seed(seed)
    if not kind and len(sources) == 1 and sources[0].isalpha() and not Path(sources[0]).exists():
        raise ValueError(f"{sources[0]!r} is no file, and none of the models {opt.MODEL_NAMES}")
    for_files = opt.given(
        model=model,
        parameter=_parameters(parameter),
        array=array,
        chain=chain,
        degrees=degrees,
        packed=packed,
    )
    if misplaced := (for_files if kind else opt.given(samples=samples, quench=quench)):
        raise ValueError(
            f"--{next(iter(misplaced))} applies only to {'files' if kind else 'a built-in model'}"
        )
    output = Output(out, kind.name if kind else "diagnosis", {*_FILES, *_DIAGRAM_FILES}, overwrite)
    couplings = {"J": coupling, "h": field, "D": vacancy, "J2": diagonal}
    for_scans = opt.given(network=network, sizes=sizes, scaling=scaling or None)
    with limit_threads(jobs):
        if kind:
            job = make_job(kind.name, (size, lattice, boundary), q, temperatures, samples, **couplings)
            _check_axes(job.axes, for_scans)
            sets: list[Any] = [job.draw(quench, seed=child_seed(seed, 9), n_jobs=jobs)]
        else:
            shape = None if size is None else cells[0] if len(cells := opt.sides(size)) == 1 else cells
            described = opt.given(
                lattice=lattice, shape=shape, boundary=boundary, q=q, temperature=_labels(temperatures)
            )
            sets = pr.read_sizes(sources, **for_files, **described, **opt.single(**couplings))
        result: Diagnosis | PhaseDiagram
        if _check_axes(sets[-1].axes, for_scans) > 1:
            if len(sets) > 1:
                raise ValueError("a phase diagram is of one lattice size; name the files of one")
            result = pr.phase_diagram(sets[-1], seed=seed)
        else:
            wanted = bool(kind and sets[-1].model and quench is None) if scaling is None else scaling
            result = pr.diagnose(
                sets,
                pr.MLP(n_hidden=16) if network == "mlp" else pr.CNN() if network else None,
                scaling=opt.sides(sizes) if sizes and scaling is not False else wanted,
                seed=seed,
                n_jobs=jobs,
            )
        text = json.dumps(result.to_dict() | {"reading": [data.reading for data in sets if data.reading]})
        with then_print(text if as_json else _summary(result, sets)):
            names = _save(result, text, output)
    output.announce(*names)


def _check_axes(axes: "dict[str, Reals]", for_scans: dict[str, Any]) -> int:
    """The number of parameters that vary."""
    from ..data.parameters import FEWEST_VALUES

    varying = {name: len(values) for name, values in axes.items() if len(values) > 1}
    if short := [name for name, count in varying.items() if count < FEWEST_VALUES]:
        raise ValueError(f"{short[0]} must have one value or at least four, not {varying[short[0]]}")
    if len(varying) > 1 and for_scans:
        raise ValueError(
            f"--{next(iter(for_scans))} does not apply to a phase diagram; fix one of {' and '.join(varying)}"
        )
    return len(varying)


def _labels(text: str | None) -> Any:
    is_grid = text is not None and not Path(text).is_file() and not set(text) - set("0123456789.,:-+eE ")
    return opt.numbers("temperatures", text) if text and is_grid else text


def _parameters(texts: list[str] | None) -> Any:
    """As `read` takes them: a name, a list of names, or a dict from names to values."""
    parts = [part for text in texts or () for part in ([text] if "=" in text else text.split(","))]
    if any("=" in part for part in parts):
        return {name: _labels(values or name) for name, _, values in (part.partition("=") for part in parts)}
    return parts[0] if len(parts) == 1 else parts or None


def _summary(result: "Diagnosis | PhaseDiagram", sets: "list[Snapshots]") -> str:
    from ..diagnostics import Diagnosis
    from ..report.pages import comparison_note

    lines = [data.reading + "\n" for data in sets if data.reading]
    lines += [f"{result.data.subject}: {result.data.extent}, seed {result.seed}", "", result.verdict]
    if isinstance(result, Diagnosis) and (note := comparison_note(result)):
        lines.append(f"({note})")
    return "\n".join(lines)


def _save(result: "Diagnosis | PhaseDiagram", text: str, output: Output) -> tuple[str, ...]:
    from .._base.files import atomic, write_text
    from ..diagnostics import Diagnosis
    from ..report import save_report

    names = _FILES if isinstance(result, Diagnosis) else _DIAGRAM_FILES
    report, figure, numbers = (output.create() / name for name in names)
    write_text(numbers, text + "\n")
    png = save_report(result, report)
    with atomic(figure) as partial:
        partial.write_bytes(png)
    return names
