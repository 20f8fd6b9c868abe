"""``phaserust langevin``."""

import json
import math
from typing import Annotated

from typer import Argument, Option

from . import options as opt
from .output import Output, then_print

_FILES = ("relaxation.png", "relaxation.json")
_RECORDS = 500


def langevin(
    energy: Annotated[str, Argument(help="double-well, gaussian or xy.")] = "double-well",
    gamma: Annotated[str, Option(help="Strengths of the force, as in 0,1,10.")] = "0,10",
    force: Annotated[str, Option(help="duplicate, rotational, exponential or none.")] = "duplicate",
    temperature: Annotated[float, Option("--temperature", "-T")] = 1.0,
    time: Annotated[float, Option(help="How long to run.")] = 5.0,
    dt: float = 0.01,
    runs: Annotated[int, Option(help="Independent runs to average over.")] = 1000,
    start: Annotated[str | None, Option(help="A number, or random. By default 1, or random for xy.")] = None,
    size: Annotated[str, Option(help="The side of the XY lattice, or sides as in 8x16.")] = "10",
    integrator: Annotated[str, Option(help="exact or euler.")] = "exact",
    out: opt.Folder = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier output.")] = False,
    seed: opt.Seed = None,
    jobs: opt.Jobs = -1,
    as_json: opt.Json = False,
) -> None:
    """Run and plot a relaxation, with and without a force that breaks detailed balance."""
    from matplotlib.figure import Figure

    import phaserust as pr

    from .._base.checks import child_seed, choice, real_number, resolve_seed
    from .._base.files import write_text
    from .._base.tables import text_table
    from .._base.threads import limit_threads
    from .jobs import make_lattice

    name, seed = energy.lower().replace("_", "-"), resolve_seed(seed)
    choice("energy", name, ("double-well", "gaussian", "xy"))
    output = Output(out, "langevin", _FILES, overwrite)
    is_xy = name == "xy"
    wells = {"double-well": pr.langevin.DoubleWell(), "gaussian": pr.langevin.Gaussian()}
    system = pr.XY(make_lattice(name, size, None, None)) if is_xy else wells[name]
    observables = ["magnetization" if is_xy else "x", "energy"]
    first = start or ("random" if is_xy else "1")
    steps = max(1, round(real_number("time", time, positive=True) / real_number("dt", dt, positive=True)))
    with limit_threads(jobs):
        found = {
            f"γ = {strength:g}": pr.langevin.simulate(
                system,
                temperature,
                force if strength and force != "none" else None,
                strength,
                dt,
                steps,
                runs,
                first if first.isalpha() else opt.numbers("start", first)[0],
                math.ceil(steps / _RECORDS),
                child_seed(seed, index),
                integrator=integrator,
                observables=observables,
                average=True,
                n_jobs=jobs,
            )
            for index, strength in enumerate(opt.numbers("gamma", gamma))
        }
    records = [
        {**run.settings, "time": run.time.tolist(), **{key: run.mean(key).to_dict() for key in observables}}
        for run in found.values()
    ]
    text = json.dumps({"energy": name, "seed": seed, "runs": records})
    rows = [
        [
            label,
            f"{run.time[-1]:g}",
            *(str(run.mean(key)[-1, 0]) for key in observables),
            str(run.substeps),
        ]
        for label, run in found.items()
    ]
    table = text_table(["force", "t", *observables, "sub-steps"], rows)
    with then_print(text if as_json else f"{name} at T = {temperature:g}, seed {seed}\n{table}"):
        write_text(output.create() / _FILES[1], text + "\n")
        figure = Figure((11, 4.2), layout="constrained")
        for index, key in enumerate(observables, 1):
            pr.plots.relaxation(found, key, figure.add_subplot(1, 2, index))
        pr.plots.save(figure, output.create() / _FILES[0])
    output.announce(*_FILES)
