"""``phaserust sample`` and ``phaserust measure``."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from . import options as opt
from .output import Output, require_free, then_print

_FILES = ("statistics.csv", "statistics.json", "statistics.png")


def sample(
    model: opt.ModelName,
    size: opt.Size = None,
    lattice: opt.LatticeName = None,
    boundary: opt.Boundary = None,
    coupling: opt.Coupling = None,
    field: opt.Field = None,
    vacancy: opt.Vacancy = None,
    diagonal: opt.Diagonal = None,
    q: opt.States = None,
    temperatures: opt.Temperatures = None,
    samples: opt.Samples = None,
    update: opt.UpdateNames = "auto",
    quench: Annotated[
        int | None,
        Option(metavar="SWEEPS", help="Quench for so many sweeps, instead of sampling equilibrium."),
    ] = None,
    checkpoint: opt.Checkpoint = None,
    out: Annotated[str | None, Option(metavar="FILE", help="By default MODEL.h5.")] = None,
    overwrite: opt.Overwrite = False,
    seed: opt.Seed = None,
    jobs: opt.Jobs = -1,
    as_json: opt.Json = False,
) -> None:
    """Write configurations to an HDF5 file. In equilibrium they need not fit in memory.

    To scan a coupling, give it a list or a range, as in --h 0:4:0.2 -T 1.5.
    """
    from .._base.threads import limit_threads
    from ..data.storage import opened
    from .jobs import make_job

    job = make_job(
        model,
        (size, lattice, boundary),
        q,
        temperatures,
        samples,
        J=coupling,
        h=field,
        D=vacancy,
        J2=diagonal,
    )
    system, path = job.model, Path(out or f"{job.model.name}.h5")
    require_free([path], overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    run: dict[str, Any] = {} if update == "auto" else {"update": opt.schedule(update)}
    with limit_threads(jobs):
        job.draw(quench, path, seed=seed, n_jobs=jobs, checkpoint=checkpoint, **run)
    with opened(path) as file:
        written = {
            "path": str(path),
            "model": repr(system),
            "scanned": list(job.scanned),
            "samples": len(file["chain"]),
            "seed": int(file.attrs["seed"]),
        }
    subject = f"a scan of {' and '.join(job.scanned)}" if job.scanned else f"the {system}"
    print(
        json.dumps(written)
        if as_json
        else f"Wrote {written['samples']:,} samples of {subject} to {path}, seed {written['seed']}"
    )


def measure(
    model: opt.ModelName,
    size: opt.Size = None,
    lattice: opt.LatticeName = None,
    boundary: opt.Boundary = None,
    coupling: opt.Coupling = None,
    field: opt.Field = None,
    vacancy: opt.Vacancy = None,
    diagonal: opt.Diagonal = None,
    q: opt.States = None,
    temperatures: opt.Temperatures = None,
    samples: opt.Samples = None,
    update: opt.UpdateNames = "auto",
    checkpoint: opt.Checkpoint = None,
    out: Annotated[str | None, Option(metavar="DIR", help="Also write CSV, JSON and a figure there.")] = None,
    overwrite: opt.Overwrite = False,
    seed: opt.Seed = None,
    jobs: opt.Jobs = -1,
    as_json: opt.Json = False,
) -> None:
    """Print thermal averages with their errors."""
    import phaserust as pr

    from .._base.threads import limit_threads
    from .jobs import make_job

    couplings = {"J": coupling, "h": field, "D": vacancy, "J2": diagonal}
    opt.single(**couplings)
    job = make_job(model, (size, lattice, boundary), q, temperatures, samples, **couplings)
    system, output = job.model, Output(out, job.model.name, _FILES, overwrite)
    with limit_threads(jobs):
        stats = pr.measure(
            system,
            job.temperatures,
            job.n_samples,
            opt.schedule(update),
            seed=seed,
            n_jobs=jobs,
            checkpoint=checkpoint,
        )
    text = stats.to_json() if as_json else f"{system}, seed {stats.settings['seed']}\n{stats}"
    if out is None:
        print(text)
        return
    with then_print(text):
        from ..plots.style import Blank

        table, numbers, figure = (output.create() / name for name in _FILES)
        stats.to_csv(table)
        stats.to_json(numbers)
        pr.plots.save(pr.plots.statistics_figure(stats, Blank()), figure)
    output.announce(*_FILES)
