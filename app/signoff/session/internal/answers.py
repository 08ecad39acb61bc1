"""Carries out what the state machine has decided of a request: on the wire, in the record and in the transcript."""

from signoff.core.component import Component
from signoff.core.requests import Allow, Deny, PermissionRequest, Reply
from signoff.core.transcript_writer import TranscriptWriter
from signoff.core.turns import Opened, Settled, Voided
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.cards import Cards
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints


class Answers(Component):
    _process: AgentProcess
    _log: DecisionLog
    _writer: TranscriptWriter
    _cards: Cards
    _checkpoints: LazyCheckpoints

    def carry_out(self, effect: Opened | Settled | Voided) -> None:
        request = effect.request
        if isinstance(effect, Opened):
            self._writer.open_request(request)
            self._cards.remove(request.id)  # of an earlier form of the request
            return
        if isinstance(effect, Settled):
            self._send_and_record(effect)
            self._cards.remove(request.id)
        else:
            self._log.note(request, effect.decision)
            if isinstance(request, PermissionRequest):
                self._checkpoints.get().allow_dropped(request)
        self._writer.settle_request(request, effect.decision)

    def _send_and_record(self, settled: Settled) -> None:
        adapter = self._process.adapter

        def send() -> None:
            if settled.answer and adapter and adapter is self._process.adapter:
                adapter.answer(settled.request.id, settled.answer)

        if isinstance(settled.answer, Deny | Reply):
            self._log.note_before(settled.request, settled.decision, send)
            return
        self._log.release_all()
        send()
        if not isinstance(settled.answer, Allow):  # an allow was recorded before it came here
            self._log.note(settled.request, settled.decision)
