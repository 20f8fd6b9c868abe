"""Saving, resuming after a kill, and clusters."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import h5py
import joblib
import numpy as np
import pytest

import phaserust as pr

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
GLASS = pr.Ising(pr.Lattice((3, 4)), J=np.resize([1.0, -1.0, 0.5], 24), h=0.25)


def assert_equal(first, second):
    assert first.model == second.model
    assert first.settings == second.settings
    for name in ("configurations", "temperature", "chain"):
        assert np.array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize(
    "model",
    [
        GLASS,
        pr.XY(pr.Lattice(3, "honeycomb", "open")),
        pr.Potts(pr.Lattice.from_edges([[0, 2]], 4), 3),
        pr.Clock((5,), 6, J=2),
        pr.Heisenberg(pr.Lattice(5, shells=2)),
    ],
    ids=str,
)
def test_saving_and_streaming_keep_everything(tmp_path, model):
    data = pr.sample(model, [3.0, 1.5], 33, seed=2**63 + 1)
    data.save(tmp_path / "saved.h5")
    pr.sample_to_file(tmp_path / "streamed.h5", model, [3.0, 1.5], 33, seed=2**63 + 1)
    for found in (
        pr.load(tmp_path / "saved.h5"),
        pr.load(tmp_path / "streamed.h5"),
        pr.read(tmp_path / "saved.h5"),
    ):
        assert_equal(found, data)
    with h5py.File(tmp_path / "saved.h5") as file:
        assert np.array_equal(file["configurations"], data.configurations)
        assert (file.attrs["format_version"], file.attrs["seed"], file.attrs["package_version"]) == (
            1,
            2**63 + 1,
            pr.__version__,
        )


def test_a_file_of_format_1_opens():
    data = pr.load(Path(__file__).parent / "data" / "format-1.h5")
    assert data.model == GLASS
    assert np.array_equal(data.configurations.ravel(), np.resize([1, 1, -1, 1, -1], 72))
    assert (data.temperature.tolist(), data.chain.tolist()) == ([1.5] * 3 + [2.5] * 3, [0, 0, 1, 2, 3, 3])
    assert data.settings == {"kind": "sample", "seed": 7}


def test_a_part_of_a_file_loads_and_a_later_format_does_not(tmp_path, ising_data):
    ising_data.save(path := tmp_path / "run.h5")
    assert_equal(pr.load(path, between=(1.2, 1.8)), ising_data.at(1.2, 1.8))
    some = pr.load(path, n_samples=10)
    assert np.bincount(some.temperature_index).tolist() == [10] * 21
    assert all(
        (ising_data.configurations[ising_data.chain == chain] == spins).all(axis=(1, 2)).any()
        for chain, spins in zip(some.chain, some.configurations, strict=True)
    )
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(ValueError, match="upgrade phaserust"):
        pr.load(path)


@posix_only
@pytest.mark.parametrize("mishap", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
def test_a_failed_save_leaves_the_earlier_file(tmp_path, mishap):
    earlier = pr.sample(pr.Ising(4), 2.0, 10, seed=0)
    earlier.save(tmp_path / "run.h5")
    # Past the limit, a write either fails or kills the process.
    script = f"""
import resource, signal, phaserust as pr, phaserust.data.storage
data = pr.sample(pr.Ising(32), 3.0, 2000)
signal.signal(signal.SIGXFSZ, signal.{mishap})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
try:
    data.save("run.h5")
except OSError:
    raise SystemExit(3)
"""
    assert (subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 3) == (
        mishap == "SIG_IGN"
    )
    assert_equal(pr.load(tmp_path / "run.h5"), earlier)


CALLS = {
    "sample": "pr.sample(pr.XY(16), np.linspace(0.5, 1.5, 12), 1500, **options).configurations",
    "quench": "pr.quench(pr.Potts(16, 3), [0.5, 1.0], 3000, **options).configurations",
    "measure": "pr.measure(pr.XY(16), np.linspace(0.5, 1.5, 12), 1500, **options)['specific_heat'].error",
}


@posix_only
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_run_that_is_killed_20_times_ends_the_same(tmp_path, call):
    began = time.perf_counter()
    whole = eval(call, {"pr": pr, "np": np, "options": {"seed": 3, "n_jobs": 1}})
    duration = time.perf_counter() - began
    script = (
        "import numpy as np, phaserust as pr; pr.sample; options = dict(seed=3, n_jobs=1, checkpoint='.'); "
        f"print(flush=True); {call}"
    )
    # The delays rise, so that kills fall in the pilot, between pieces and near the end.
    for delay in np.sort(np.random.default_rng(0).uniform(0, 0.6, 20)) * duration:
        with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            time.sleep(delay)
            child.kill()
    assert np.array_equal(eval(call, {"pr": pr, "np": np, "options": {"checkpoint": tmp_path}}), whole)


def test_a_checkpoint_is_used_and_other_settings_are_refused(tmp_path):
    first = pr.quench(pr.Ising(8), [1.0, 2.0], 600, checkpoint=tmp_path)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert_equal(pr.quench(pr.Ising(8), [1.0, 2.0], 600, checkpoint=tmp_path), first)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == stamps
    for changed in ({"n_samples": 601}, {"model": pr.Ising(8, h=1e-9)}, {"seed": 1}, {"sweeps": 5}):
        with pytest.raises(ValueError, match=f"different settings: {next(iter(changed))}"):
            pr.quench(
                **{"model": pr.Ising(8), "temperatures": [1.0, 2.0], "n_samples": 600, **changed},
                checkpoint=tmp_path,
            )


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_results_also_when_a_worker_dies(client, ising_data):
    calls = [
        lambda: pr.sample(GLASS, [0.8, 2.0], 3000, seed=1, n_jobs=1).configurations,
        lambda: pr.quench(pr.XY(8), [0.8, 2.0], 100, seed=1, n_jobs=1).configurations,
        lambda: pr.confusion(ising_data[::10], pr.CNN(n_steps=200), n_jobs=1).accuracy,
        lambda: pr.locate_transition(pr.Ising, (6, 12), (2, 2.6), n_samples=2000, seed=1, n_jobs=1).value,
        lambda: pr.measure(pr.XY(16), np.linspace(0.5, 1.5, 16), 2000, seed=1, n_jobs=1)["energy"].value,
    ]
    alone = [call() for call in calls]
    killed = []

    def kill_a_busy_worker():
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            time.sleep(0.01)
        killed.append(client.run(os.getpid, workers=busy[:1])[busy[0]])
        os.kill(killed[0], 9)

    with joblib.parallel_config(backend="dask"):
        spread = [call() for call in calls[:-1]]
        killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
        killer.start()
        spread.append(calls[-1]())
    assert killed
    assert all(map(np.array_equal, alone, spread))
