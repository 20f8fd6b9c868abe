"""Runs code under release 0.1.0, which `make benchmark` builds into target/baseline."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

BASELINE = Path(__file__).resolve().parents[1] / "target" / "baseline"
# Installing compiled the baseline. The source tree may not be, if Python is told to write no byte code.
compileall.compile_dir(BASELINE.parents[1] / "python", quiet=1)


def run(arguments, old):
    """What Python prints with these arguments, and the CPU seconds that it takes."""
    if old and not BASELINE.exists():
        raise FileNotFoundError("build release 0.1.0 with `make target/baseline`")
    paths = [Path(__file__).resolve().parent, *([BASELINE] if old else [])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def timed(setup, expression, old):
    """The number that an expression gives, with phaserust as `pr`, and `elapsed` and `per_step` at hand."""
    code = f"import phaserust as pr\nfrom timing import elapsed, per_step\n{setup}\nprint({expression})"
    return float(run(["-c", code], old)[0])
