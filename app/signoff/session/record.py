"""The lasting record of each request and of what ran without one."""

import asyncio
import time
import uuid
from collections.abc import Callable

from signoff.core.chronicle import call_of
from signoff.core.failure import Failure
from signoff.core.requests import Decision, Outcome, PermissionRequest, Request
from signoff.core.tools import Action, Footprint, ToolCall
from signoff.core.transcript import ToolUse
from signoff.processes.tasks import Tasks
from signoff.session.state import SessionState
from signoff.store.records import DecisionRecord

_HOLDING_SECONDS = 1.0


class Record:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._writing = Tasks(self._report)
        self._held: dict[str, Callable[[], None]] = {}

    async def write(self, request: Request, decision: Decision) -> None:
        """Returns once it is on disk. A later decision for the same request replaces it."""
        await self._state.services.store.record(self._entry_for(request, decision))

    def note_unsent(self, request: Request) -> None:
        """Its allow was recorded but not sent, and it is open again. After a kill it must not pass for allowed."""
        self.note(request, Decision(Outcome.WITHDRAWN, "signoff"))

    def note(self, request: Request, decision: Decision) -> None:
        self._writing.spawn(self.write(request, decision))

    def note_before(self, request: Request, decision: Decision, send: Callable[[], None]) -> None:
        """For an answer that grants nothing: it waits for its record, but goes even if the store stalls or fails."""

        def release() -> None:
            if held := self._held.pop(request.id, None):
                held()

        async def write() -> None:
            impatience = asyncio.get_running_loop().call_later(_HOLDING_SECONDS, release)
            try:
                await self.write(request, decision)
            finally:
                impatience.cancel()
                release()

        self._held[request.id] = send
        self._writing.spawn(write())

    def release_all(self) -> None:
        """No answer may still be held when its turn stops or ends."""
        while self._held:
            self._held.pop(next(iter(self._held)))()

    def note_unasked(self, call: ToolCall) -> None:
        self.note_line(ToolUse(call, decision=Decision(Outcome.UNASKED)))

    def note_line(self, line: ToolUse) -> None:
        """For a decision of which only its line in the transcript is known."""
        assert line.decision
        call = line.call
        subject = _subject(call.action, call.title, call.footprint)
        entry = self._entry(uuid.uuid4().hex, call.action.value, subject, line.decision, call.subagent)
        self._writing.spawn(self._state.services.store.record(entry))

    async def close(self) -> None:
        await self._writing.finish()

    def _entry_for(self, request: Request, decision: Decision) -> DecisionRecord:
        if not isinstance(request, PermissionRequest):
            return self._entry(request.id, "question", call_of(request, "").title, decision, request.subagent)
        subject = _subject(request.action, request.title, request.footprint)
        return self._entry(request.id, request.action.value, subject, decision, request.subagent)

    def _entry(self, key: str, action: str, subject: str, decision: Decision, subagent: str | None) -> DecisionRecord:
        session = self._state.record
        outcome, by, reason = decision.outcome.value, decision.by, decision.reason
        return DecisionRecord(
            time.time(),
            session.id,
            key,
            session.directory,
            session.agent,
            action,
            subject,
            outcome,
            by,
            reason,
            subagent,
        )

    def _report(self, failure: Failure) -> None:
        self._state.fail(unrecorded(failure))


def unrecorded(cause: Failure) -> Failure:
    return Failure("The decision could not be recorded", "\n".join(filter(None, (cause.what, cause.why))), cause.remedy)


def _subject(action: Action, title: str, footprint: Footprint) -> str:
    """A tool goes by its name, and then by whatever its arguments name."""
    named = footprint.subject
    return f"{title}\n{named}" if named and action in (Action.OTHER, Action.TASK) else named or title
