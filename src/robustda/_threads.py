"""Threads: ours share out chunks of rows, and BLAS is held to one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Hold BLAS to one thread, since its rounding depends on how many it has.

    The limit is process-wide, so overlapping fits share it and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


def thread_map(function: Callable[[S], T], items: Sequence[S], n_jobs: int | None) -> Iterator[T]:
    """Results in the items' order, so that sums don't depend on the number of threads."""
    threads = min(effective_n_jobs(n_jobs), len(items)) if len(items) > 1 else 1
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items)
