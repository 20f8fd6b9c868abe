"""Runs tasks on a Dask cluster, and names the cause when the cluster cannot."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle
import distributed

from .. import _core

# joblib's default of ten seconds is less than a worker may need to start on a busy machine.
_LEAST_PATIENCE = 60.0
_UNFINISHED = ("pending", "lost")


def run_on_dask[T](backend: Any, tasks: Sequence[Callable[[], T]]) -> list[T]:
    """`backend` is joblib's, which holds the client and the user's options."""
    client, version = backend.client, _core.__version__

    # A local function travels whole, so it runs even on a worker that lacks the package. Each task
    # makes the check, since workers can join at any time.
    def phaserust_task(pickled: bytes) -> Any:
        import pickle

        try:
            import phaserust
        except ImportError as error:
            raise RuntimeError(
                f"a Dask worker cannot import phaserust ({error}); install version {version} there"
            ) from None
        if phaserust.__version__ != version:
            raise RuntimeError(
                f"a Dask worker has phaserust {phaserust.__version__}, but the client has {version}; "
                "install the same version on both"
            )
        return pickle.loads(pickled)()

    options = {"pure": False, **backend.submit_kwargs}
    futures = [client.submit(phaserust_task, cloudpickle.dumps(task), **options) for task in tasks]
    timeout = backend.wait_for_workers_timeout
    try:
        return _gather(client, futures, max(timeout, _LEAST_PATIENCE) if timeout else math.inf)
    except distributed.KilledWorker as error:
        raise RuntimeError(
            f"a task killed each Dask worker that tried it, last {error.last_worker.address}; the usual "
            "cause is too little memory, so give each worker more, and read its log"
        ) from error
    finally:
        client.cancel(futures)


def _gather(client: Any, futures: list[Any], patience: float) -> list[Any]:
    """Raises at the first failure, or when there has been no worker for `patience` seconds."""
    results: dict[Any, Any] = {}
    staffed = time.monotonic()
    while pending := [future for future in futures if future.key not in results]:
        with suppress(TimeoutError):
            distributed.wait(pending, timeout=1, return_when="FIRST_COMPLETED")  # type: ignore[no-untyped-call]
        results |= {future.key: future.result() for future in pending if future.status not in _UNFINISHED}
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() - staffed > patience:
            raise TimeoutError(
                f"the Dask cluster has had no worker for {patience:g} seconds: they died, or have not "
                'started; to wait longer, use joblib.parallel_config("dask", wait_for_workers_timeout=...)'
            )
    return [results[future.key] for future in futures]
