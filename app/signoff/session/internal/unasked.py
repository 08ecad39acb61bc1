"""Calls that an agent ran with no request. We cannot stop them, so each is recorded and held against the rules."""

from collections import deque
from itertools import islice
from typing import TYPE_CHECKING

from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.modes import Mode
from signoff.core.requests import Decision, Outcome, PermissionRequest
from signoff.core.text import one_line
from signoff.core.tools import ToolCall
from signoff.core.transcript_writer import TranscriptWriter, is_action
from signoff.policy.rules import Effect
from signoff.processes.tasks import Tasks
from signoff.session import sandbox_offer
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.notices import Notices
from signoff.session.internal.rulebook import Rulebook
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.watchers import Watchers

if TYPE_CHECKING:
    from signoff.policy.judge import Verdict

_BATCH = 50


class UnaskedCalls(Component):
    _rules: Rulebook
    _log: DecisionLog
    _writer: TranscriptWriter
    _checkpoints: LazyCheckpoints
    _stored: StoredSession
    _notices: Notices
    _watchers: Watchers
    _tasks: Tasks
    _unattended: bool
    _unjudged: deque[tuple[ToolCall, int, Mode]] = field(default_factory=deque)
    """Each with its line, and the mode that it ran in."""
    _has_offered_sandbox: bool = False

    @property
    def judging(self) -> int:
        return len(self._unjudged)

    def note(self, call: ToolCall) -> None:
        """An action is marked already. A read is marked only if a check or a rule would have held it back."""
        if is_action(call):
            self._log.note_call(call, Decision(Outcome.UNASKED))
            self._checkpoints.get().ran_unasked(call)
        if is_action(call) or not call.footprint.inert:
            self._writer.begin_judging(line := self._writer.line_of(call.id))
            self._unjudged.append((call, line, self._stored.mode))
            if len(self._unjudged) == 1:
                self._tasks.spawn(self._judge_all())

    async def _judge_all(self) -> None:
        """In batches, so that a flood of calls takes one thread, and looks at the disk far less often."""
        try:
            while batch := list(islice(self._unjudged, _BATCH)):
                verdicts = await self._rules.judge_past([(_as_request(call), mode) for call, _, mode in batch])
                for (call, line, _), (verdict, only_reads) in zip(batch, verdicts, strict=True):
                    self._unjudged.popleft()
                    self._take(call, line, verdict, not verdict.risks and (only_reads or _names_nothing(call)))
                self._watchers.changed()
        finally:
            while self._unjudged:
                self._writer.end_judging(self._unjudged.popleft()[1], (), only_reads=False)
                self._watchers.changed()

    def _take(self, call: ToolCall, line: int, verdict: "Verdict", only_reads: bool) -> None:
        if verdict.is_restricted and not is_action(call):
            self._writer.mark_unasked(line)
            self._log.note_call(call, Decision(Outcome.UNASKED))
        if verdict.effect is Effect.DENY:
            what = f"The agent did not ask, so your {verdict.by} could not stop this"
            self._notices.notify(Level.WARNING, what, f"{call.action} {one_line(call.title[:500])}")
        if (call.footprint.changes or call.footprint.commands) and not only_reads:
            self._offer_sandbox()
        self._writer.end_judging(line, verdict.risks, only_reads=only_reads)

    def _offer_sandbox(self) -> None:
        offer = sandbox_offer.IN_A_SCRIPT if self._unattended else sandbox_offer.IN_THE_APP
        if offer and not (self._has_offered_sandbox or self._stored.record.sandboxed):
            self._has_offered_sandbox = True
            self._notices.notify(Level.INFO, "This agent acts without asking, which no card can stop", remedy=offer)


def _as_request(call: ToolCall) -> PermissionRequest:
    return PermissionRequest(call.id, call.action, call.title, footprint=call.footprint)


def _names_nothing(call: ToolCall) -> bool:
    """A read of which no more is known, such as Codex's `ls`. It is on record, but is no reason for a warning."""
    return not (is_action(call) or call.footprint.subject or call.footprint.unplaced)
