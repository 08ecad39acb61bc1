"""Calls that an agent ran with no request. We cannot stop them, so each is recorded and held against the rules."""

from dataclasses import dataclass

from signoff.core.events import Level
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


@dataclass(eq=False, repr=False)
class UnaskedCalls:
    _rules: Rulebook
    _log: DecisionLog
    _writer: TranscriptWriter
    _checkpoints: LazyCheckpoints
    _stored: StoredSession
    _notices: Notices
    _watchers: Watchers
    _tasks: Tasks
    _unattended: bool
    judging: int = 0
    _has_offered_sandbox: bool = False

    def note(self, call: ToolCall) -> None:
        """An action is marked already. A read is marked only if a check or a rule would have held it back."""
        if is_action(call):
            self._log.note_call(call, Decision(Outcome.UNASKED))
            self._checkpoints.get().ran_unasked(call)
        if is_action(call) or not call.footprint.inert:
            self.judging += 1
            self._writer.begin_judging(line := self._writer.line_of(call.id))
            self._tasks.spawn(self._judge(call, line))

    async def _judge(self, call: ToolCall, line: int) -> None:
        risks: tuple[str, ...] = ()
        only_reads = False
        try:
            request = PermissionRequest(call.id, call.action, call.title, footprint=call.footprint)
            verdict = await self._rules.judge(request, self._stored.mode)
            risks = verdict.risks
            only_reads = not risks and (_names_nothing(call) or await self._rules.only_reads(request))
            if verdict.is_restricted and not is_action(call):
                self._writer.mark_unasked(line)
                self._log.note_call(call, Decision(Outcome.UNASKED))
            if verdict.effect is Effect.DENY:
                what = f"The agent did not ask, so your {verdict.by} could not stop this"
                self._notices.notify(Level.WARNING, what, f"{call.action} {one_line(call.title[:500])}")
            if (call.footprint.changes or call.footprint.commands) and not only_reads:
                self._offer_sandbox()
        finally:
            self._writer.end_judging(line, risks, only_reads=only_reads)
            self.judging -= 1
            self._watchers.changed()

    def _offer_sandbox(self) -> None:
        offer = sandbox_offer.IN_A_SCRIPT if self._unattended else sandbox_offer.IN_THE_APP
        if offer and not (self._has_offered_sandbox or self._stored.record.sandboxed):
            self._has_offered_sandbox = True
            self._notices.notify(Level.INFO, "This agent acts without asking, which no card can stop", remedy=offer)


def _names_nothing(call: ToolCall) -> bool:
    """A read of which no more is known, such as Codex's `ls`. It is on record, but is no reason for a warning."""
    return not (is_action(call) or call.footprint.subject or call.footprint.unplaced)
