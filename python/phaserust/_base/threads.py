"""One limit on the threads of everything that a call does."""

import functools
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .checks import thread_count, thread_limit


@contextmanager
def limit_threads(n_jobs: object) -> Iterator[int]:
    """Yields the number of threads, which `thread_count` does not exceed within. Limits nest.

    BLAS and OpenMP are limited too, in the whole process, if they are loaded by now.
    """
    count = thread_count(n_jobs)
    with ExitStack() as stack:
        stack.callback(thread_limit.reset, thread_limit.set(count))
        if n_jobs != -1:
            for pool in _pools(len(sys.modules)):
                if (before := pool.num_threads) > count:
                    stack.callback(pool.set_num_threads, before)
                    pool.set_num_threads(count)
        yield count


@functools.lru_cache(maxsize=1)
def _pools(modules: int) -> list[Any]:
    """The search takes milliseconds, so it is repeated only when the number of `modules` has changed."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)
