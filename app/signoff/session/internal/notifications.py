"""Follows a session for what its user's `[notify] command` is to be told."""

import asyncio

from signoff.core import notifications
from signoff.core.checks import CommandRun
from signoff.core.component import Component, field
from signoff.core.events import Ending, Level
from signoff.core.findings import Opinion
from signoff.core.transcript import AgentText, Notice, Transcript, TurnSummary, UserMessage
from signoff.session.internal.cards import Cards
from signoff.session.internal.notifier import Notifier
from signoff.session.internal.turn_records import TurnRecords
from signoff.session.internal.watchers import Watchers


class Notifications(Component):
    _notifier: Notifier
    _transcript: Transcript
    _cards: Cards
    _records: TurnRecords
    _watchers: Watchers
    _told_cards: set[str] = field(default_factory=set)
    _untold: list[int] = field(default_factory=list)
    """Blocks, by their index."""
    _running: set[int] = field(default_factory=set)
    _known_blocks: int = 0
    _look: asyncio.Handle | None = None

    def follow(self) -> None:
        self._known_blocks = len(self._transcript.blocks)
        self._unwatch = self._transcript.watch(self._note_block), self._watchers.watch(self._look_soon)

    async def close(self) -> None:
        for unwatch in self._unwatch:
            unwatch()
        if self._look:
            self._look.cancel()
        self._tell(is_last=True)
        await self._notifier.close()

    def _note_block(self, index: int) -> None:
        block = self._transcript.blocks[index]
        is_new, self._known_blocks = index >= self._known_blocks, len(self._transcript.blocks)
        if isinstance(block, CommandRun):
            if is_new:
                self._running.add(index)
            if not block.has_verdict or index not in self._running:
                return
            self._running.remove(index)
        elif not (is_new and isinstance(block, Notice | TurnSummary)):
            return
        self._untold.append(index)
        self._look_soon()

    def _look_soon(self) -> None:
        self._look = self._look or asyncio.get_running_loop().call_soon(self._tell)

    def _tell(self, *, is_last: bool = False) -> None:
        self._look = None
        if is_last or not self._records.counting:  # a turn's summary gets its count of files later
            untold, self._untold = self._untold, []
            for notification in filter(None, map(self._of_block, untold)):
                self._notifier.send(notification)
        for request_id, shown in self._cards.waiting.items():
            if request_id not in self._told_cards:
                self._notifier.send(notifications.of_card(shown.card.request))
        self._told_cards = set(self._cards.waiting)

    def _of_block(self, index: int) -> notifications.Notification | None:
        """A turn that failed has a notice to say why, and one that was stopped has its user at hand."""
        match block := self._transcript.blocks[index]:
            case TurnSummary(ending=Ending.DONE | Ending.DENIED):
                return notifications.of_turn(block, self._reply_before(index))
            case Notice(level=Level.ERROR):
                return notifications.of_failure(block)
            case Notice(level=Level.INFO, opinion=Opinion(is_awaited=False)):
                return notifications.of_review(block)
            case CommandRun():
                return notifications.of_run(block)
        return None

    def _reply_before(self, index: int) -> str:
        for earlier in reversed(range(index)):
            block = self._transcript.blocks[earlier]
            if isinstance(block, AgentText) and not block.reasoning:
                return block.text
            if isinstance(block, UserMessage | TurnSummary):
                break
        return ""
