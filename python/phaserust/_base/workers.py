"""Hands work to a cluster, when the caller has chosen one as joblib's back end."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .checks import thread_count
from .threads import limit_threads


def cluster_workers() -> int:
    """The tasks that the active joblib back end runs at once, or zero if that is only this machine."""
    backend = _cluster()
    if backend is None:
        return 0
    # An empty cluster counts as one worker, since an adaptive one grows only when it is given work.
    return max(
        1, sum(backend.client.nthreads().values()) if _is_dask(backend) else backend.effective_n_jobs(-1)
    )


def spread[T](tasks: Sequence[Callable[[], T]], n_jobs: int = -1) -> list[T]:
    """Runs tasks on the cluster, or else `n_jobs` at a time, and returns their results in order.

    A task uses one thread, and carries its own data, so that a lost worker takes none with it.
    """
    from joblib import Parallel, delayed

    backend = _cluster()
    confined = [partial(_on_one_thread, task) for task in tasks]
    if _is_dask(backend):
        # joblib itself keeps the work of a one-worker cluster on the client, and never hears of a lost task.
        from .dask import run_on_dask

        return run_on_dask(backend, confined)
    count = thread_count(n_jobs) if backend is None else n_jobs
    return list(Parallel(n_jobs=count, batch_size=1)(delayed(task)() for task in confined))


def _on_one_thread[T](task: Callable[[], T]) -> T:
    with limit_threads(1):
        return task()


def _cluster() -> Any:
    """The active joblib back end, unless it is one of those for this machine."""
    joblib = sys.modules.get("joblib")
    if joblib is None:
        return None
    backend, _ = joblib.parallel.get_active_backend()
    return None if type(backend).__module__ == joblib.parallel.ParallelBackendBase.__module__ else backend


def _is_dask(backend: object) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"
