"""The command line. Each command imports what it needs, so that help is quick."""

import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from . import diagnosis, dynamics, reproduction, samples, scaling

_OBJECTS_PER_COLLECTION = 200_000

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in (
    diagnosis.diagnose,
    samples.sample,
    samples.measure,
    scaling.collapse,
    dynamics.langevin,
    reproduction.reproduce,
):
    app.command()(command)
app.command("scan", help="The same as sample, where a coupling takes a list or a range, as in --h 0:4:0.2.")(
    samples.sample
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"phaserust {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find phase transitions with neural networks, and see what the networks really learned."""


def main() -> None:
    # Libraries and figures make many objects and little garbage. Searching them took a tenth of a diagnosis.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # A pipe or an old console may lack Greek letters. Standard error already escapes them.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app(prog_name="phaserust")
    except (ValueError, TypeError, OSError, MemoryError, RuntimeError, FloatingPointError) as error:
        sys.exit(f"error: {error}")
    finally:
        # That spares the last search, at exit.
        gc.freeze()
