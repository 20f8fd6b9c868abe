"""One limit on the threads of everything that a call does."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from .checks import thread_count, thread_limit


@contextmanager
def limit_threads(n_jobs: object) -> Iterator[int]:
    """Yields the number of threads, which `thread_count` does not exceed within. Limits nest.

    BLAS and OpenMP are limited too, in the whole process, if they are loaded by now.
    """
    count = thread_count(n_jobs)
    token = thread_limit.set(count)
    try:
        with nullcontext() if n_jobs == -1 else _limited_pools(count):
            yield count
    finally:
        thread_limit.reset(token)


@contextmanager
def _limited_pools(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for pool in _pools(len(sys.modules)):
            if (before := pool.num_threads) > count:
                stack.callback(pool.set_num_threads, before)
                pool.set_num_threads(count)
        yield


@functools.lru_cache(maxsize=1)
def _pools(modules: int) -> list[Any]:
    """The search takes milliseconds, so it is repeated only when the number of `modules` has changed."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)


def one_blas_thread[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For work on matrices so small that more threads would only wait for each other."""

    @functools.wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        with _limited_pools(1):
            return function(*args, **kwargs)

    return limited
