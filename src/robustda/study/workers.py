"""Where tasks run: on local cores through joblib, or on a Dask cluster."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import joblib

from robustda._dask import active_client, connect, require
from robustda._validation import check_jobs

T = TypeVar("T")


def run_tasks(
    function: Callable[..., T],
    tasks: Iterable[tuple[Any, ...]],
    total: int,
    n_jobs: int | None,
    scheduler: Any,
    releases_gil: bool,
) -> Generator[T, None, None]:
    """`function(*task)` for each of `total` tasks, as they finish. Closing it stops the rest."""
    if scheduler is None and n_jobs is None:
        scheduler = active_client()
    if scheduler is not None:
        return _on_dask(function, iter(tasks), total, scheduler)
    check_jobs(n_jobs)
    prefer = "threads" if releases_gil else "processes"
    parallel = joblib.Parallel(n_jobs, prefer=prefer, return_as="generator_unordered")
    return parallel(joblib.delayed(function)(*task) for task in tasks)


def _run_bundle(function: Callable[..., T], bundle: list[tuple[Any, ...]]) -> list[T]:
    return [function(*task) for task in bundle]


def _on_dask(
    function: Callable[..., T], tasks: Iterator[tuple[Any, ...]], total: int, scheduler: Any
) -> Generator[T, None, None]:
    as_completed = require("distributed").as_completed
    with connect(scheduler) as client:
        # Bundles spare the scheduler. A window of them lets cells finish steadily, and be kept.
        threads = max(1, sum(client.nthreads().values()))
        size, window = min(8, max(1, total // (16 * threads))), max(64, 4 * threads)
        bundles = iter(lambda: list(itertools.islice(tasks, size)), [])
        running = as_completed(loop=client.loop, with_results=True)
        try:
            while True:
                for bundle in itertools.islice(bundles, max(0, window - running.count())):
                    running.add(client.submit(partial(_run_bundle, function, bundle), pure=False))
                if running.is_empty():
                    return
                yield from next(running)[1]
        finally:
            client.cancel(list(running.futures))
