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
    """Write configurations to an HDF5 file. In equilibrium they need not fit in memory."""
    import phaserust as pr

    from .._base.threads import limit_threads
    from ..data.storage import opened

    system = opt.make_model(model, size, lattice, boundary, J=coupling, h=field, q=q)
    grid, path = opt.temperature_grid(system, temperatures), Path(out or f"{system.name}.h5")
    require_free([path], overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    run: dict[str, Any] = {
        "n_samples": opt.samples_each(samples, grid),
        "seed": seed,
        "n_jobs": jobs,
        "checkpoint": checkpoint,
    }
    if update != "auto":
        run["update"] = opt.schedule(update)
    with limit_threads(jobs):
        if quench is None:
            pr.sample_to_file(path, system, grid, **run)
        else:
            pr.quench(system, grid, sweeps=quench, **run).save(path)
    with opened(path) as file:
        written = {
            "path": str(path),
            "model": repr(system),
            "samples": len(file["chain"]),
            "seed": int(file.attrs["seed"]),
        }
    print(
        json.dumps(written)
        if as_json
        else f"Wrote {written['samples']:,} samples of the {system} to {path}, seed {written['seed']}"
    )


def measure(
    model: opt.ModelName,
    size: opt.Size = None,
    lattice: opt.LatticeName = None,
    boundary: opt.Boundary = None,
    coupling: opt.Coupling = None,
    field: opt.Field = None,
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

    system = opt.make_model(model, size, lattice, boundary, J=coupling, h=field, q=q)
    grid, output = opt.temperature_grid(system, temperatures), Output(out, system.name, _FILES, overwrite)
    count = opt.samples_each(samples, grid)
    with limit_threads(jobs):
        stats = pr.measure(
            system, grid, count, opt.schedule(update), seed=seed, n_jobs=jobs, checkpoint=checkpoint
        )
    text = stats.to_json() if as_json else f"{system}, seed {stats.settings['seed']}\n{stats}"
    if out is None:
        print(text)
        return
    with then_print(text):
        from matplotlib.figure import Figure

        table, numbers, figure = (output.create() / name for name in _FILES)
        stats.to_csv(table)
        stats.to_json(numbers)
        pr.plots.save(pr.plots.statistics_figure(stats, Figure()), figure)
    output.announce(*_FILES)
