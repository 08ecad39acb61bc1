"""Adds prompts to a running turn with the extension `_session/steering`.

Its reply says only that the agent took a prompt. Whether the model got it, or a Stop dropped it, each agent shows in
a way of its own, so only the agents with a subclass are steered.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from signoff.agents.acp.connection import Connection, RpcError
from signoff.agents.acp.wire import Json, text
from signoff.agents.port import Emit
from signoff.core.events import SteerDelivered, SteerRefused
from signoff.core.redaction import redact

METHOD = "_session/steering"
# Without this, an agent whose turn has just ended starts another.
_NEVER_A_TURN = {"steering": {"idleBehavior": "promptRequired"}}
_SETTLE_SECONDS = 5


@dataclass(slots=True, eq=False)
class Steer:
    id: str
    blocks: list[Json]


class Steers:
    """Those of one turn at a time. They go one by one, so that a refused one is not overtaken.

    This class alone sends none, because it never learns that a turn has begun.
    """

    def __init__(self, connection: Connection, session_id: str, emit: Emit) -> None:
        self.on_delivery: Callable[[], None] = lambda: None
        self._connection = connection
        self._session_id = session_id
        self._emit = emit
        self._unsent: deque[Steer] = deque()
        self._unanswered: Steer | None = None
        self._with_agent: list[Steer] = []
        """Sent, and not known to be delivered or dropped."""
        self._has_begun = False
        """The agent works on the turn's own prompt."""
        self._has_worked_since_sending = False
        self._is_open = False
        self._is_asking = False
        self._news = asyncio.Event()

    def are_settled(self, *, is_cut_off: bool) -> bool:
        """Whether it is known what became of each, now that the turn has had its last reply."""
        return not self._with_agent

    def begin_turn(self, prompt: list[Json]) -> None:
        """`prompt` is empty for a slash command."""
        self._is_open, self._has_begun, self._is_asking = True, False, False

    def add(self, steer: Steer) -> None:
        if self._is_open:
            self._unsent.append(steer)
            self._send_next()

    def note_asking(self, is_asking: bool) -> None:
        """While a request is open nothing is sent: Claude would put it off until it had done all its work."""
        self._is_asking = is_asking
        self._send_next()

    def close(self) -> None:
        """Sends nothing more in this turn."""
        self._is_open = False
        self._unsent.clear()

    async def settle(self) -> None:
        await self._until(lambda: self._unanswered is None)
        await self._find_out()

    def end_turn(self) -> None:
        self.close()
        self._with_agent, self._unanswered = [], None

    def hear(self, method: str, params: Json) -> bool:
        """Takes each notification first. True if it is of no further use."""
        return False

    async def _find_out(self) -> None:
        """Delivers those of `_with_agent` that the model has, and sees to it that the agent keeps no other."""

    def _note_taken(self, steer: Steer) -> None:
        """The agent has replied that it took this one."""

    def _may_resume(self) -> bool:
        """Whether an agent that says it has no turn to steer may yet go on with ours."""
        return False

    def _note_begun(self) -> None:
        self._has_begun = self._has_worked_since_sending = True
        self._send_next()

    def _send_next(self) -> None:
        if self._unsent and self._has_begun and not (self._unanswered or self._is_asking):
            steer = self._unanswered = self._unsent.popleft()
            self._with_agent.append(steer)
            self._has_worked_since_sending = False
            params = {"sessionId": self._session_id, "prompt": steer.blocks, "_meta": _NEVER_A_TURN}
            self._connection.request(METHOD, params, partial(self._on_reply, steer))

    def _on_reply(self, steer: Steer, reply: Json | RpcError) -> None:
        if steer is not self._unanswered:
            return
        self._unanswered = None
        self._news.set()
        outcome = text(reply, "outcome")
        if steer not in self._with_agent:  # its delivery was ahead of this reply
            pass
        elif outcome == "injected":
            self._note_taken(steer)
        elif outcome == "startedNewTurn":  # a release that does not know `idleBehavior`
            self._cancel()
            self._deliver(steer)
        elif outcome == "promptRequired" and self._is_open and self._may_resume():
            # The agent kept nothing of it, so it goes again, first, at the next sign of work.
            self._drop(steer)
            self._unsent.appendleft(steer)
            self._has_begun = self._has_begun and self._has_worked_since_sending
        else:
            why = reply.message if isinstance(reply, RpcError) else "" if outcome == "promptRequired" else outcome
            self._drop(steer)
            self._emit(SteerRefused(steer.id, redact(why)))
            while self._unsent:
                self._emit(SteerRefused(self._unsent.popleft().id))
        self._send_next()

    def _deliver(self, steer: Steer) -> None:
        self._drop(steer)
        self.on_delivery()
        self._emit(SteerDelivered(steer.id))

    def _drop(self, steer: Steer) -> None:
        self._with_agent.remove(steer)
        self._news.set()

    def _cancel(self) -> None:
        self._connection.notify("session/cancel", {"sessionId": self._session_id})

    async def _until(self, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                while not condition():
                    self._news.clear()
                    await self._news.wait()
