"""``phaserust reproduce``."""

import importlib
import json
from typing import Annotated

from typer import Argument, Option

from . import options as opt
from .output import Output


def reproduce(
    source: Annotated[
        str, Argument(metavar="paper | slides", help="Suchsland and Wessel's paper, or Ohzeki's slides.")
    ],
    size: Annotated[
        int | None, Option(help="The side of the lattice. By default that of the source.")
    ] = None,
    samples: Annotated[
        int | None, Option(help="Samples in each data set, or runs. By default those of the source.")
    ] = None,
    out: opt.Folder = None,
    overwrite: opt.Overwrite = False,
    seed: Annotated[int, Option()] = 0,
    jobs: opt.Jobs = -1,
    as_json: opt.Json = False,
) -> None:
    """Draw every figure of a source, with a table of its findings beside ours."""
    from .._base.checks import choice
    from .._base.threads import limit_threads
    from ..reproduce.gallery import draw

    choice("source", source, ("paper", "slides"))
    output = Output(out, source, ("figure-*.png", "comparison.md"), overwrite)
    module = importlib.import_module(f"phaserust.reproduce.{source}")
    with limit_threads(jobs):
        rows = draw(
            module.figures(seed, **opt.given(size=size, samples=samples)),
            module.COUNT,
            module.TITLE,
            output.create(),
        )
    lines = (
        f"{row['figure']:>2}. {row['shows']}\n    Source: {row['source']}\n    Ours:   {row['ours']}"
        for row in rows
    )
    print(json.dumps({"seed": seed, "figures": rows}) if as_json else "\n".join(lines))
    output.announce("figure-*.png", "comparison.md")
