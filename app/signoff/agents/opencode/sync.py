"""Keeps our picture of one session in step with the server: by its events, and by asking when those cannot tell."""

import asyncio
from collections.abc import Callable, Iterable

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.client import understood
from signoff.agents.opencode.requests import OpenCodeRequests
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.translator import Answered, Asked, Busy, Chore, Held, Idle, Output, SessionMoved
from signoff.agents.port import Emit
from signoff.core.events import AgentEvent
from signoff.core.failure import Failure

_HOLD_SECONDS = 1.0
_ALLOWED_ELSEWHERE = Failure(
    "Something other than signoff allowed a request of OpenCode's",
    "That was another client of its server, a plugin, or a command that the agent ran. What was allowed may have run.",
    "/diff shows what changed.\n/restart ends what the agent left running, on a server that signoff started.",
)


class SessionSync:
    def __init__(
        self,
        calls: Calls,
        requests: OpenCodeRequests,
        tasks: AdapterTasks,
        emit: Emit,
        on_busy: Callable[[bool], None],
        halt: Callable[[Failure], None],
    ) -> None:
        self._calls, self._requests, self._tasks = calls, requests, tasks
        self._emit, self._on_busy, self._halt = emit, on_busy, halt
        self._translator = calls.translator
        self._inquiry: asyncio.Task[None] | None = None

    def feed(self, event: Json) -> None:
        self._dispatch(self._translator.feed(event))

    async def mend_gap(self) -> None:
        with understood("OpenCode's history"):
            self._translator.note_gap()
            # A turn that the agent began in the gap must be known before its requests are.
            if await self.is_running():
                self._dispatch(self._translator.set_busy(True))
            await self._catch_up_on_answers()
            await self.list_requests()
            self._dispatch(self._translator.set_busy(await self.is_running()))

    async def is_running(self) -> bool:
        return self._translator.session_id in await self._calls.running()

    async def catch_up(self) -> None:
        for session_id in self._translator.involved:  # it grows as subagents are found
            self._dispatch(self._translator.replay(session_id, await self._calls.history(session_id)))
        if folder := self._calls.elsewhere(await self._calls.session(self._translator.session_id)):
            self._dispatch([SessionMoved(folder)])
        self._dispatch(await self._calls.refresh_jobs())

    async def count_costs(self) -> None:
        """Events can fall into a gap, and not every release sends one for the cost."""
        for session_id in list(self._translator.involved):
            self._dispatch(self._translator.note_cost(session_id, (await self._calls.session(session_id)).get("cost")))

    async def list_requests(self) -> list[str]:
        """Open those that we missed, and expire those that the server forgot. Returns the ids of those that wait."""
        known, held = self._requests.open_ids, set(self._translator.held)
        listed = [entry for entry in await self._calls.pending() if await self._is_ours(entry["sessionID"])]
        for entry in listed:
            self._dispatch(self._translator.pending(entry))
        for request_id in held:
            self._translator.held.pop(request_id, None)
        waiting = [entry["id"] for entry in listed]
        self._requests.expire(known.difference(waiting))
        return waiting

    async def _catch_up_on_answers(self) -> None:
        """A request that went in a gap was allowed if its call went on, since a reject or a Stop fails the call."""
        gone = self._requests.open_ids - {entry["id"] for entry in await self._calls.pending()}
        calls = {request_id: self._requests.tool_of(request_id) for request_id in gone}
        await self.catch_up()
        for request_id, tool_id in calls.items():
            if tool_id and self._translator.went_on(tool_id):
                self._dispatch([Answered(request_id, allowed=True)])

    async def _is_ours(self, session_id: str) -> bool:
        if session_id not in self._translator.family:
            info = await self._calls.session(session_id)
            if (parent_id := info.get("parentID")) and await self._is_ours(parent_id):
                self._translator.adopt(session_id, parent_id, info.get("agent"))
                self._dispatch(self._translator.replay(session_id, await self._calls.history(session_id)))
        return session_id in self._translator.family

    def _dispatch(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(output, AgentEvent):
                self._emit(output)
            elif isinstance(output, Asked):
                self._requests.receive(output)
            elif isinstance(output, Answered):
                if output.allowed and self._requests.note_allowed(output.request_id):
                    self._halt(_ALLOWED_ELSEWHERE)
                self._requests.expire([output.request_id], "It was answered elsewhere, or along with another request")
            elif isinstance(output, SessionMoved):
                why = "Its paths mean other files there, so nothing more is allowed in this turn."
                remedy = f"Your next prompt moves it back to {self._calls.base.directory}."
                self._halt(Failure(f"OpenCode's session was moved to {output.directory}", why, remedy))
            elif isinstance(output, Held):
                self._inquiry = self._inquiry or self._tasks.spawn(self._inquire())
            else:
                if isinstance(output, Busy | Idle):
                    self._on_busy(isinstance(output, Busy))
                if not isinstance(output, Idle):
                    self._tasks.spawn(self._attend(output))

    async def _attend(self, chore: Chore) -> None:
        async for outputs in self._calls.attend(chore):
            self._dispatch(outputs)

    async def _inquire(self) -> None:
        await asyncio.sleep(_HOLD_SECONDS)
        self._inquiry = None
        if self._translator.held:
            await self.catch_up()
        await self.list_requests()
