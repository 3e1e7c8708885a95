"""Run several jobs side by side, and answer their questions in batches."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


def in_lockstep(
    job: Callable[[int, Callable[[Any], Any]], T],
    n_jobs: int,
    answer: Callable[[dict[Any, Any]], dict[Any, Any]],
) -> list[T]:
    """The results of ``job(number, ask)``, each in a thread.

    Once every job is either done or waiting in ``ask(question)``, `answer` gets all the questions
    under their jobs' numbers. If it fails, or on Ctrl-C, the jobs are stopped.

    Examples
    --------
    >>> def shares(questions):
    ...     return {number: x / sum(questions.values()) for number, x in questions.items()}
    >>> in_lockstep(lambda number, ask: ask(1 + 2 * number), 2, shares)
    [0.25, 0.75]
    """
    events: SimpleQueue[int | None] = SimpleQueue()  # the number of a job that asks; None if done
    asked: dict[int, tuple[Any, Future[Any]]] = {}
    stopped: Future[Any] = Future()

    def ask(number: int, question: Any) -> Any:
        reply: Future[Any] = Future()
        asked[number] = question, reply
        stopped.add_done_callback(lambda _: reply.cancel())
        events.put(number)
        return reply.result()

    with ThreadPoolExecutor(n_jobs) as pool:
        try:
            jobs = [pool.submit(job, number, partial(ask, number)) for number in range(n_jobs)]
            for future in jobs:
                future.add_done_callback(lambda _: events.put(None))
            waiting = list(range(n_jobs))
            while waiting := sorted(k for k in [events.get() for _ in waiting] if k is not None):
                answers = answer({number: asked[number][0] for number in waiting})
                for number in waiting:
                    asked[number][1].set_result(answers[number])
        finally:
            stopped.set_result(None)
    return [future.result() for future in jobs]
