"""Keeps a busy thread from starving the others, and so the keys.

CPython takes the GIL from a thread only after another has waited a whole switch interval for it. Each system call frees
it for a microsecond, which is too short for the waiter to wake up, yet starts its interval again. So with a second
core, a thread that makes many quick calls keeps the GIL for as long as it goes on.
"""

import asyncio
import selectors
import threading
import time

_TURN_SECONDS = 0.003
"""Of a thread's own CPU time."""
_PAUSE_SECONDS = 0.0001


class _Turn(threading.local):
    began = 0.0


_turn = _Turn()


def share_gil() -> None:
    """Call it beside a system call that is made in a long loop. Now and then it pauses for another thread to wake."""
    if time.thread_time() - _turn.began > _TURN_SECONDS:
        time.sleep(_PAUSE_SECONDS)
        _turn.began = time.thread_time()


class _SharingSelector(selectors.DefaultSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        share_gil()
        return super().select(timeout)


def sharing_loop() -> asyncio.AbstractEventLoop:
    """A loop that works in short steps is such a thread too, since it polls between them."""
    return asyncio.SelectorEventLoop(_SharingSelector())
