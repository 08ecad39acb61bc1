"""Calls that an agent ran with no request. We cannot stop them, so each is recorded and held against the rules."""

from signoff.core.chronicle import is_action
from signoff.core.events import Level
from signoff.core.requests import PermissionRequest
from signoff.core.text import one_line
from signoff.core.tools import ToolCall
from signoff.policy.rules import Effect
from signoff.session.record import Record
from signoff.session.rulebook import Rulebook
from signoff.session.state import SessionState


class UnaskedCalls:
    def __init__(self, state: SessionState, record: Record, rules: Rulebook) -> None:
        self._state, self._record, self._rules = state, record, rules
        self.judging = 0

    def note(self, call: ToolCall) -> None:
        """An action is marked already. A read is marked only if a check or a rule would have held it back."""
        if is_action(call):
            self._record.note_unasked(call)
            self._state.history.ran_unasked(call)
        if is_action(call) or not call.footprint.inert:
            self.judging += 1
            self._state.tasks.spawn(self._judge(call, self._state.chronicle.line_of(call.id)))

    async def _judge(self, call: ToolCall, line: int) -> None:
        state = self._state
        try:
            request = PermissionRequest(call.id, call.action, call.title, footprint=call.footprint)
            verdict = await self._rules.judge(request, state.mode)
            if verdict.is_restricted and not is_action(call):
                state.chronicle.mark_unasked(line)
                self._record.note_unasked(call)
            if verdict.effect is Effect.DENY:
                what = f"The agent did not ask, so your {verdict.by} could not stop this"
                state.notify(Level.WARNING, what, f"{call.action} {one_line(call.title[:500])}")
        finally:
            self.judging -= 1
            state.changed()
