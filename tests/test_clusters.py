"""Dask, on real local clusters."""

import os
import sys
import threading
import time
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from test_storage import GLASS

import phaserust as pr
from phaserust._base.workers import cluster_workers, spread


@contextmanager
def local_cluster(workers):
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client():
    with local_cluster(2) as client:
        yield client


def test_a_cluster_gives_the_same_results_also_when_a_worker_dies(client, ising_data):
    calls = [
        lambda: pr.sample(GLASS, [0.8, 2.0], 3000, seed=1, n_jobs=1).configurations,
        lambda: pr.quench(pr.XY(8), [0.8, 2.0], 100, seed=1, n_jobs=1).configurations,
        lambda: pr.scan(lambda h: pr.Ising(6, h=h), {"h": [0, 1], "T": [2, 3]}, 99, seed=1).configurations,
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
        shared = [call() for call in calls[:-1]]
        killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
        killer.start()
        shared.append(calls[-1]())
    assert killed
    assert all(map(np.array_equal, alone, shared, strict=True))


@pytest.mark.parametrize("workers", [0, 1], ids=["adaptive and empty", "one worker"])
def test_the_work_goes_to_the_cluster(workers):
    assert cluster_workers() == 0
    with local_cluster(workers) as client, joblib.parallel_config("dask"):
        if not workers:
            client.cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        assert cluster_workers() == 1
        assert os.getpid() not in spread([os.getpid] * 3, n_jobs=1)
        with pytest.raises(ZeroDivisionError):
            spread([lambda: 1 / 0])


def test_a_task_that_kills_its_workers_raises():
    with local_cluster(1), joblib.parallel_config("dask"), pytest.raises(RuntimeError, match="killed each"):
        spread([lambda: os._exit(1)])


def test_a_cluster_that_stays_empty_raises(monkeypatch):
    monkeypatch.setattr("phaserust._base.dask._LEAST_PATIENCE", 0)
    with (
        local_cluster(0),
        joblib.parallel_config("dask", wait_for_workers_timeout=0.5),
        pytest.raises(TimeoutError, match="no worker"),
    ):
        spread([os.getpid])


def test_a_worker_with_another_version_or_none_is_refused():
    with local_cluster(1) as client, joblib.parallel_config("dask"):
        client.run(lambda: setattr(__import__("phaserust"), "__version__", "0.0.1"))
        with pytest.raises(RuntimeError, match=r"has phaserust 0\.0\.1"):
            pr.quench(pr.Ising(4), 1.0, 10)
        client.run(lambda: sys.modules.update({name: None for name in sys.modules if "phaserust" in name}))
        with pytest.raises(RuntimeError, match="cannot import phaserust"):
            pr.quench(pr.Ising(4), 1.0, 10)
