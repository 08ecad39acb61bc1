"""What became of the sandbox's connections: in the decision log, in the transcript, and as a list of what was blocked.

A program may try one host a thousand times, or a thousand hosts. So nothing is told twice, and all of it is bounded.
"""

import uuid
from collections.abc import Hashable
from typing import TypeVar

from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.hosts import Destination
from signoff.core.network import Attempt, BlockedHost
from signoff.core.outlines import shape_of
from signoff.core.requests import Decision, Outcome, PermissionRequest
from signoff.core.tools import Action, ToolStatus
from signoff.core.transcript import ToolUse, Transcript
from signoff.core.transcript_writer import call_of
from signoff.core.turns import Turns
from signoff.core.value import replace
from signoff.session.internal.decision_log import DecisionLog, unrecorded
from signoff.session.internal.notices import Notices
from signoff.session.internal.watchers import Watchers

MOST_BLOCKED = 100
MOST_TOLD = 30
_MOST_REMEMBERED = 1000
_OURS = "network-"
_STATUS = {Outcome.ALLOWED: ToolStatus.DONE, Outcome.DENIED: ToolStatus.FAILED}

Key = TypeVar("Key")
Item = TypeVar("Item")


class NetworkRecords(Component):
    _log: DecisionLog
    _transcript: Transcript
    _notices: Notices
    _watchers: Watchers
    _turns: Turns
    blocked: dict[Destination, BlockedHost] = field(default_factory=dict)
    """The latest last."""
    _lines: dict[str, int] = field(default_factory=dict)
    """Of the open cards."""
    _recorded: dict[Hashable, None] = field(default_factory=dict)
    _told: set[Hashable] = field(default_factory=set)
    _told_in: str | None = None
    """The turn that `_told` is about."""
    _agent_started_at: int = 0

    def note_agent_start(self) -> None:
        self._agent_started_at = len(self._transcript.blocks)

    @property
    def agent_has_used_a_tool(self) -> bool:
        """Since its start. Until then, no connection of its can be a command's."""
        shapes = map(shape_of, self._transcript.blocks[self._agent_started_at :])
        return any(isinstance(line, ToolUse) and not line.call.id.startswith(_OURS) for line in shapes)

    def open_card(self, request: PermissionRequest) -> None:
        line = ToolUse(call_of(request, request.id), waiting=True, request_id=request.id, has_card=True)
        self._lines[request.id] = self._transcript.add(line)

    def close_card(self, request: PermissionRequest, decision: Decision) -> None:
        """An allow has been written by `write` already."""
        if decision.outcome is not Outcome.ALLOWED:
            self._log.note(request, decision)
        elif request.attempt:
            self.blocked.pop(request.attempt.destination, None)
        self._transcript.replace(self._lines.pop(request.id), _settled_line(request, decision))

    async def write(self, request: PermissionRequest, decision: Decision) -> None:
        try:
            await self._log.write(request, decision)
        except SignoffError as error:
            raise SignoffError.of(unrecorded(error.failure)) from error

    async def write_pass(self, attempt: Attempt, by: str) -> None:
        """For an allow with no card. The first for each host and reason stands for those that follow."""
        key = (Outcome.ALLOWED, attempt.destination, by)
        if key not in self._recorded:
            await self.write(request_for(attempt), Decision(Outcome.ALLOWED, by))
            remember(self._recorded, key, None)

    def note_denial(self, attempt: Attempt, by: str, failure: Failure, *, is_told: bool = True) -> None:
        """For a deny with no card."""
        request, decision = request_for(attempt), Decision(Outcome.DENIED, by, failure.why)
        key = (Outcome.DENIED, attempt.destination, by)
        is_told = is_told and self._is_news(key)
        if is_told:
            self._transcript.add(_settled_line(request, decision))
            self._notices.fail(failure, Level.WARNING)
        if is_told or key not in self._recorded:
            self._log.note(request, decision)
            remember(self._recorded, key, None)
        self.count_blocked(attempt.destination, failure)

    def note_failure(self, failure: Failure) -> None:
        if self._is_news(failure.what):
            self._notices.fail(failure, Level.WARNING)

    def count_blocked(self, destination: Destination, failure: Failure) -> None:
        count = self.blocked[destination].count + 1 if destination in self.blocked else 1
        remember(
            self.blocked, destination, BlockedHost(str(destination), failure.why, failure.remedy, count), MOST_BLOCKED
        )
        self._watchers.changed()

    def _is_news(self, key: Hashable) -> bool:
        """Each thing is told once in a turn, or between two."""
        if self._told_in != self._turns.turn_id:
            self._told_in, self._told = self._turns.turn_id, set()
        if key in self._told or len(self._told) > MOST_TOLD:
            return False
        self._told.add(key)
        if len(self._told) > MOST_TOLD:
            what = "The sandbox goes on blocking connections, and no longer shows each"
            self._notices.notify(Level.WARNING, what, remedy="`signoff log` lists them.")
        return len(self._told) <= MOST_TOLD


def request_for(attempt: Attempt) -> PermissionRequest:
    return PermissionRequest(f"{_OURS}{uuid.uuid4().hex}", Action.FETCH, str(attempt.destination), attempt=attempt)


def remember(latest: dict[Key, Item], key: Key, item: Item, most: int = _MOST_REMEMBERED) -> None:
    """Forgets the oldest to make room."""
    latest.pop(key, None)
    latest[key] = item
    if len(latest) > most:
        del latest[next(iter(latest))]


def _settled_line(request: PermissionRequest, decision: Decision) -> ToolUse:
    status = _STATUS.get(decision.outcome, ToolStatus.INTERRUPTED)
    return ToolUse(replace(call_of(request, request.id), status=status), decision=decision)
