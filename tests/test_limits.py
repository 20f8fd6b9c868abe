"""Limits on memory and threads."""

import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from phaserust._base.checks import thread_count
from phaserust._base.memory import cgroup_rooms
from phaserust._base.threads import limit_threads
from phaserust.langevin import Custom, simulate

CGROUPS = {
    "version 2, limited above the process": {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/step/memory.max": "max",
        "sys/fs/cgroup/job/step/memory.current": "10",
        "sys/fs/cgroup/job/memory.max": "1000",
        "sys/fs/cgroup/job/memory.current": "700",
        "sys/fs/cgroup/job/memory.stat": "anon 500\nactive_file 50\ninactive_file 150",
    },
    "version 1, in a container": {
        "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/abc\n0::/",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "700",
        "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200",
    },
}


@pytest.mark.parametrize("files", CGROUPS.values(), ids=CGROUPS)
def test_the_room_in_a_control_group(tmp_path, files):
    assert list(cgroup_rooms(tmp_path)) == []
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cgroup_rooms(tmp_path)) == [500]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_limit_on_the_process_raises_and_spares_what_fits(limit):
    script = f"""
import resource, phaserust as pr
resource.setrlimit(resource.{limit}, (2**30, 2**30))
pr.Chains(pr.XY(128), 1.0, 400, n_jobs=1)
print("fits")
pr.Chains(pr.XY(128), 1.0, 20_000, n_jobs=1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "fits\n")
    assert "MemoryError" in done.stderr and "ulimit" in done.stderr


def blas_threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_thread_limits_nest_and_end():
    assert thread_count(8) == 8
    with limit_threads(3), limit_threads(5) as threads:
        assert threads == thread_count(8) == 3
        with limit_threads(1):
            assert thread_count(-1) == 1
    assert thread_count(8) == 8


@pytest.mark.skipif(not threadpool_info(), reason="this BLAS has no controls")
def test_one_job_is_one_thread_in_a_users_function():
    seen = set()

    def energy(x):
        seen.add((thread_count(-1), blas_threads()))
        return np.square(x) / 2

    with threadpool_limits(2, "blas"):
        simulate(Custom(energy, lambda x: x), steps=1, n_runs=2, substeps=1, n_jobs=1)
        assert (seen, blas_threads()) == ({(1, 1)}, 2)
