"""Hands work to a cluster, when the caller has chosen one as joblib's back end."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def cluster_workers() -> int:
    """The workers of the active joblib back end, or zero if that is only this machine."""
    joblib = sys.modules.get("joblib")
    if joblib is None:
        return 0
    backend, _ = joblib.parallel.get_active_backend()
    if type(backend).__module__ == joblib.parallel.ParallelBackendBase.__module__:
        return 0
    return max(1, int(backend.effective_n_jobs(-1)))


def spread(tasks: Sequence[Callable[[], T]], n_jobs: int = -1) -> list[T]:
    """Runs tasks through joblib, and returns their results in order.

    A task carries its own data. Data passed as an argument would be scattered to one Dask worker,
    and be lost with it.
    """
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs=n_jobs, batch_size=1)(delayed(task)() for task in tasks))
