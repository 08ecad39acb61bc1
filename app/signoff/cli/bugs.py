"""An exception that nobody expects ends the program, wherever it is raised: in a task, a callback or a thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from signoff.core.failure import SignoffError


async def ended_by_bugs(work: Awaitable[int]) -> int:
    """Cancels `work` at the first such exception, lets it clear up, and raises that exception."""
    task, bugs = asyncio.current_task(), list[BaseException]()

    def end(error: BaseException) -> None:
        bugs.append(error)
        if task and len(bugs) == 1:
            task.cancel()

    _listen(end)
    try:
        return await work
    finally:
        task = None
        if bugs:
            raise bugs[0]


@contextmanager
def bugs_go_to(react: Callable[[Exception], None]) -> Iterator[None]:
    """For the screen, which must give the terminal back before the program ends."""
    loop = asyncio.get_running_loop()
    outer = loop.get_exception_handler()
    _listen(lambda error: react(error if isinstance(error, Exception) else RuntimeError(repr(error))))
    try:
        yield
    finally:
        loop.set_exception_handler(outer)


def _listen(react: Callable[[BaseException], None]) -> None:
    loop = asyncio.get_running_loop()

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        # asyncio's own handler would print it, with secrets in it. Outside a callback, it also reports a pipe that
        # broke, and the failure of work that its caller no longer waits for.
        error = context.get("exception")
        is_expected = "handle" not in context and isinstance(error, OSError | SignoffError)
        if isinstance(error, BaseException) and not is_expected:
            react(error)

    def from_thread(ending: threading.ExceptHookArgs) -> None:
        with suppress(RuntimeError):  # the loop has closed, so the program is ending anyway
            loop.call_soon_threadsafe(loop.call_exception_handler, {"handle": None, "exception": ending.exc_value})

    loop.set_exception_handler(handle)
    threading.excepthook = from_thread
