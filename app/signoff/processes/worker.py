"""Blocking work with an owner."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from signoff.core.failure import Failure, SignoffError
from signoff.processes.gil import share_gil

T = TypeVar("T")


class Worker:
    """One thread that does jobs in the order of the calls. No exception of a job goes unheard.

    Where nobody waits for it, a `SignoffError` goes to `on_failure`, and anything else is a bug of ours.
    """

    def __init__(self, name: str, on_failure: Callable[[Failure], None]) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._on_failure = on_failure

    def post(self, job: Callable[[], T]) -> asyncio.Future[T]:
        """For a job that nobody need wait for. Whoever does wait must not cancel it."""
        running = asyncio.wrap_future(self._thread.submit(_do, job))
        running.add_done_callback(self._hear)
        return running

    def ask(self, job: Callable[[], T], *, droppable: bool = False) -> asyncio.Future[T]:
        """For a caller that waits. If it stops waiting, the job is done all the same, unless it is `droppable`."""
        queued = self._thread.submit(_do, job)
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        def deliver(running: asyncio.Future[T]) -> None:
            if answer.cancelled():
                self._hear(running)
            elif error := running.exception():
                answer.set_exception(error)
            else:
                answer.set_result(running.result())

        asyncio.wrap_future(queued).add_done_callback(deliver)
        if droppable:
            answer.add_done_callback(lambda _: queued.cancel())
        return answer

    def close(self) -> None:
        """The thread ends after the jobs that it has."""
        self._thread.shutdown(wait=False)

    def _hear(self, running: asyncio.Future[Any]) -> None:
        if running.cancelled() or (error := running.exception()) is None:
            return
        if not isinstance(error, SignoffError):
            raise error  # to the loop's exception handler, which ends the program with a log
        self._on_failure(error.failure)


def _do(job: Callable[[], T]) -> T:
    share_gil()
    return job()
