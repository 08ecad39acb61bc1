"""Events on their way to the session: in order, and never from inside one of the session's own calls."""

import asyncio
from collections import deque

from signoff.agents.port import Emit
from signoff.core.events import AgentEvent


class Outbox:
    def __init__(self) -> None:
        self.emit: Emit | None = None
        self._events: deque[AgentEvent] = deque()
        self._open = True
        self._due = False

    def put(self, event: AgentEvent) -> None:
        if self._open:
            if not self._due:
                self._due = True
                asyncio.get_running_loop().call_soon(self.deliver)
            self._events.append(event)

    def close(self, *, after_delivery: bool = False) -> None:
        self._open = False
        if not after_delivery:
            self._events.clear()

    def deliver(self) -> None:
        self._due = False
        while self._events and self.emit:
            self.emit(self._events.popleft())
