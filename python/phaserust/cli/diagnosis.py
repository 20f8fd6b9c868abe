"""``phaserust diagnose``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from . import options as opt
from .output import Output, then_print

if TYPE_CHECKING:
    from ..diagnostics import Diagnosis

_FILES = ("report.html", "curves.png", "diagnosis.json")


def diagnose(
    sources: Annotated[
        list[str],
        Argument(
            metavar="MODEL | FILE...",
            help="ising, xy, potts, clock or heisenberg; or files, folders and patterns.",
        ),
    ],
    size: opt.Size = None,
    lattice: opt.LatticeName = None,
    boundary: opt.Boundary = None,
    coupling: opt.Coupling = None,
    field: opt.Field = None,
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
    model: Annotated[str | None, Option(help="Files: their model; ising by default.")] = None,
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
    """Say where the transition is, what a network learns, and whether to trust it."""
    import phaserust as pr

    from .._base.checks import child_seed, choice, resolve_seed
    from .._base.threads import limit_threads
    from ..diagnostics import diagnose as diagnose_data
    from ..models import MODELS

    choice("network", network, (None, "cnn", "mlp"))
    name, seed = sources[0].lower(), resolve_seed(seed)
    built_in = len(sources) == 1 and name in MODELS
    if not built_in and len(sources) == 1 and name.isalpha() and not Path(sources[0]).exists():
        raise ValueError(f"{sources[0]!r} is no file, and none of the models {', '.join(MODELS)}")
    for_files = opt.given(model=model, array=array, chain=chain, degrees=degrees, packed=packed)
    if misplaced := (for_files if built_in else opt.given(samples=samples, quench=quench)):
        raise ValueError(
            f"--{next(iter(misplaced))} applies only to {'files' if built_in else 'a built-in model'}"
        )
    output = Output(out, name if built_in else "diagnosis", _FILES, overwrite)
    with limit_threads(jobs):
        if built_in:
            system = opt.make_model(name, size, lattice, boundary, J=coupling, h=field, q=q)
            grid = opt.temperature_grid(system, temperatures)
            run: dict[str, Any] = {
                "n_samples": opt.samples_each(samples, grid),
                "seed": child_seed(seed, 9),
                "n_jobs": jobs,
            }
            data = (
                pr.sample(system, grid, **run)
                if quench is None
                else pr.quench(system, grid, sweeps=quench, **run)
            )
        else:
            shape = None if size is None else cells[0] if len(cells := opt.sides(size)) == 1 else cells
            described = opt.given(lattice=lattice, shape=shape, boundary=boundary, J=coupling, h=field, q=q)
            data = pr.read(sources, temperature=_labels(temperatures), **for_files, **described)
        wanted = built_in if scaling is None else scaling
        result = diagnose_data(
            data,
            pr.MLP(n_hidden=16) if network == "mlp" else pr.CNN() if network else None,
            scaling=opt.sides(sizes) if sizes and scaling is not False else wanted,
            seed=seed,
            n_jobs=jobs,
        )
    text = json.dumps(result.to_dict())
    with then_print(text if as_json else _summary(result)):
        _save(result, text, output)
    output.announce(*_FILES)


def _labels(text: str | None) -> Any:
    is_grid = text is not None and not Path(text).is_file() and not set(text) - set("0123456789.,:-+eE ")
    return opt.numbers("temperatures", text) if text and is_grid else text


def _summary(result: "Diagnosis") -> str:
    from ..exact import known_transition

    data, known = result.data, known_transition(result.data.model)
    lines = [
        f"{data.model}: {len(data):,} samples at {len(data.temperatures)} temperatures, seed {result.seed}",
        "",
        result.verdict,
    ]
    if known:
        lines.append(f"(For comparison only, the known transition is at T = {known:.5g}.)")
    return "\n".join(lines)


def _save(result: "Diagnosis", text: str, output: Output) -> None:
    from matplotlib.figure import Figure

    from .._base.files import write_text
    from ..plots import diagnosis_figure, save

    report, curves, numbers = (output.create() / name for name in _FILES)
    write_text(numbers, text + "\n")
    save(diagnosis_figure(result, Figure()), curves)
    result.save_report(report)
