"""Resuming after a kill or damage, and two jobs in one folder."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from test_storage import assert_equal, posix_only

import phaserust as pr
from phaserust.sampling.checkpoint import Checkpoint

CALLS = {
    "sample": "pr.sample(pr.XY(16), np.linspace(0.5, 1.5, 12), 1500, **options).configurations",
    "quench": "pr.quench(pr.Potts(16, 3), [0.5, 1.0], 3000, **options).configurations",
    "measure": "pr.measure(pr.XY(16), np.linspace(0.5, 1.5, 12), 1500, **options)['specific_heat'].error",
}


@posix_only
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_run_that_is_killed_in_mid_run_ends_the_same(tmp_path, call):
    whole = eval(call, {"pr": pr, "np": np, "options": {"seed": 3, "n_jobs": 1}})
    # The child waits in its second write, so the kill lands there on a machine of any speed.
    script = f"""
import itertools, os, numpy as np, phaserust as pr
writes, fsync = itertools.count(), os.fsync
os.fsync = lambda file: fsync(file) if next(writes) < 1 else input("writing\\n")
options = dict(seed=3, n_jobs=1, checkpoint=".")
{call}
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    for kills in range(1, 5):
        with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as child:
            assert child.stdout.readline() == b"writing\n"
            child.kill()
            assert child.wait() == -signal.SIGKILL
        assert len(stamps(tmp_path)) == kills
        assert len(list(tmp_path.glob("*.partial"))) == 1
    saved = stamps(tmp_path)
    assert any(name.startswith("piece-") for name in saved)
    assert np.array_equal(eval(call, {"pr": pr, "np": np, "options": {"checkpoint": tmp_path}}), whole)
    # What was saved is kept, and work was left to do.
    assert saved.items() < stamps(tmp_path).items()
    assert not list(tmp_path.glob("*.partial"))


def test_a_checkpoint_is_used_and_other_settings_are_refused(tmp_path):
    first = pr.quench(pr.Ising(8), [1.0, 2.0], 600, checkpoint=tmp_path)
    saved = stamps(tmp_path)
    assert_equal(pr.quench(pr.Ising(8), [1.0, 2.0], 600, checkpoint=tmp_path), first)
    assert stamps(tmp_path) == saved
    for changed in ({"n_samples": 601}, {"model": pr.Ising(8, h=1e-9)}, {"seed": 1}, {"sweeps": 5}):
        with pytest.raises(ValueError, match=f"different settings: {next(iter(changed))}"):
            pr.quench(
                **{"model": pr.Ising(8), "temperatures": [1.0, 2.0], "n_samples": 600, **changed},
                checkpoint=tmp_path,
            )


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("[!.]*")}


def energies(folder, temperature=2.0):
    return pr.measure(pr.Ising(8), [temperature, 5.0], 2000, seed=1, checkpoint=folder)["energy"].value


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:30] + bytes(4) + old[34:][::-1]],
    ids=["empty", "truncated", "scrambled"],
)
def test_any_damaged_file_is_computed_again(tmp_path, damage):
    first = energies(tmp_path)
    whole = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    assert len(whole) >= 3
    for path, content in whole.items():
        path.write_bytes(damage(content))
        assert np.array_equal(energies(tmp_path), first)
        assert path.read_bytes() == content


def test_the_pieces_of_another_run_are_not_used(tmp_path):
    first = energies(tmp_path / "mine")
    energies(tmp_path / "other", 3.0)
    shared = [
        path for path in (tmp_path / "other").glob("piece-*") if (tmp_path / "mine" / path.name).exists()
    ]
    assert shared
    for path in shared:
        path.replace(tmp_path / "mine" / path.name)
    assert np.array_equal(energies(tmp_path / "mine"), first)


def test_a_folder_in_use_is_refused_and_an_error_frees_it(tmp_path):
    with pytest.raises(ZeroDivisionError), Checkpoint(tmp_path, [pr.Ising(8)], {}, 1) as checkpoint:
        script = "import phaserust as pr; pr.quench(pr.Ising(8), 1.0, 9, checkpoint='.')"
        other = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False)
        assert b"locked by a job" in other.stderr
        checkpoint.remember("pilot", lambda: 1 / 0)
    with Checkpoint(tmp_path, [pr.Ising(8)], {}, None) as checkpoint:
        assert checkpoint.seed == 1


def test_a_scan_of_other_models_is_refused_though_it_starts_alike(tmp_path):
    grid = {"h": [0, 0.5], "T": 2}
    pr.scan(lambda h: pr.Ising(4, 1, h), grid, 20, seed=1, checkpoint=tmp_path)
    with pytest.raises(ValueError, match="model"):
        pr.scan(lambda h: pr.Ising(4, 1 + h, h), grid, 20, seed=1, checkpoint=tmp_path)


def test_leftovers_are_cleared_and_a_users_folder_is_left_alone(tmp_path):
    energies(tmp_path)
    (tmp_path / ".piece-1-0-0.npz.0123abcd.partial").write_bytes(b"half")
    energies(tmp_path)
    assert not list(tmp_path.glob("*.partial"))
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "settings.json").write_text("not ours")
    with pytest.raises(ValueError, match="holds something else"):
        energies(theirs)
    assert [path.name for path in theirs.iterdir()] == ["settings.json"]
