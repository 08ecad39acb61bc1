"""The lasting record of each request and of what ran without one."""

import asyncio
import time
import uuid
from collections.abc import Callable

from signoff.core.failure import Failure
from signoff.core.path_map import PathMap
from signoff.core.requests import Decision, Outcome, PermissionRequest, Request
from signoff.core.text import head_and_tail
from signoff.core.tools import OUTPUT_LIMIT, Action, Footprint, ToolCall
from signoff.core.transcript_writer import call_of
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession
from signoff.store.records import DecisionRecord
from signoff.store.store import Store

_HOLDING_SECONDS = 1.0


class DecisionLog:
    def __init__(self, store: Store, stored: StoredSession, notices: Notices, sandbox: PathMap) -> None:
        self._sandbox = sandbox
        self._store = store
        self._stored = stored
        self._writing = Tasks(lambda failure: notices.fail(unrecorded(failure)))
        self._held: dict[str, Callable[[], None]] = {}
        self._turn_id: str | None = None

    def begin_turn(self, turn_id: str) -> None:
        """Decisions belong to this turn until the next begins, since some come just after a turn's end."""
        self._turn_id = turn_id

    async def write(self, request: Request, decision: Decision, turn_id: str | None = None) -> None:
        """Returns once the decision is on disk. A later one for the same request replaces it."""
        if isinstance(request, PermissionRequest):
            action = request.action.value
            subject = _subject(request.action, request.title, self._sandbox.footprint_to_project(request.footprint))
        else:
            action = "question"
            subject = call_of(request, "").title
        await self._store.record(self._entry(request.id, action, subject, decision, request.subagent, turn_id))

    def note(self, request: Request, decision: Decision) -> None:
        self._writing.spawn(self.write(request, decision, self._turn_id))

    def note_unsent(self, request: Request) -> None:
        """Takes back an allow that was recorded but not sent. After a kill it must not pass for allowed."""
        self.note(request, Decision(Outcome.WITHDRAWN, "signoff"))

    def note_before(self, request: Request, decision: Decision, send: Callable[[], None]) -> None:
        """Sends an answer that grants nothing once it is recorded, or anyway if the store stalls or fails."""

        def release() -> None:
            if held := self._held.pop(request.id, None):
                held()

        async def write() -> None:
            deadline = asyncio.get_running_loop().call_later(_HOLDING_SECONDS, release)
            try:
                await self.write(request, decision)
            finally:
                deadline.cancel()
                release()

        self._held[request.id] = send
        self._writing.spawn(write())

    def release_all(self) -> None:
        """Sends the answers that wait for their record. None may still be held when its turn stops or ends."""
        while self._held:
            self._held.pop(next(iter(self._held)))()

    def note_call(self, call: ToolCall, decision: Decision, turn_id: str | None = None) -> None:
        """Records a decision whose request is not known, or that had none."""
        subject = _subject(call.action, call.title, self._sandbox.footprint_to_project(call.footprint))
        entry = self._entry(uuid.uuid4().hex, call.action.value, subject, decision, call.subagent, turn_id)
        self._writing.spawn(self._store.record(entry))

    def note_act(self, action: str, subject: str, decision: Decision) -> None:
        """Records something that signoff itself did for the user, such as an apply."""
        self._writing.spawn(self._store.record(self._entry(uuid.uuid4().hex, action, subject, decision, None, None)))

    async def close(self) -> None:
        await self._writing.finish()

    def _entry(
        self, key: str, action: str, subject: str, decision: Decision, subagent: str | None, turn_id: str | None
    ) -> DecisionRecord:
        session = self._stored.record
        if session.reviews:  # it is filed under the author's session, and must not pass for the author's
            key = f"{session.id} {key}"
            decision = replace(decision, by=f"{decision.by}, for a reviewer" if decision.by else "a reviewer")
        where = (session.reviews or session.id, key, session.directory, session.agent)
        what = (action, head_and_tail(subject, OUTPUT_LIMIT), decision.outcome.value, decision.by, decision.reason)
        return DecisionRecord(time.time(), *where, *what, subagent, turn_id or self._turn_id)


def unrecorded(cause: Failure) -> Failure:
    return Failure("The decision could not be recorded", "\n".join(filter(None, (cause.what, cause.why))), cause.remedy)


def _subject(action: Action, title: str, footprint: Footprint) -> str:
    """A tool goes by its name, and then by whatever its arguments name."""
    named = footprint.subject
    return f"{title}\n{named}" if named and action in (Action.OTHER, Action.TASK) else named or title
