"""Writes the start and the end of each turn, under its one id, to the transcript, the record and the checkpoints."""

import time
from collections.abc import Awaitable

from signoff.core.component import Component
from signoff.core.events import Ending, Level
from signoff.core.prompts import Prompt
from signoff.core.review import TurnChanges
from signoff.core.titles import shortened
from signoff.core.transcript import Notice, TurnSummary, UserMessage
from signoff.core.turn_state import Turn
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.watchers import Watchers


class TurnRecords(Component):
    _stored: StoredSession
    _log: DecisionLog
    _checkpoints: LazyCheckpoints
    _watchers: Watchers
    _tasks: Tasks
    counting: int = 0
    """How many summaries still wait for the count of their turn's changes."""

    @property
    def cost(self) -> float:
        return self._stored.record.usage.own_cost

    def add_prompt(self, prompt: Prompt) -> None:
        self._stored.transcript.add(UserMessage(prompt.text, _file_names(prompt), prompt.id, mode=self._stored.mode))
        if not self._stored.has_begun:
            self._stored.set_title(shortened(prompt.text), is_automatic=True)

    def add_steer(self, prompt: Prompt, turn: Turn) -> None:
        self._stored.transcript.add(UserMessage(prompt.text, _file_names(prompt), turn.id, steered=True))

    def take_back_steer(self, prompt: Prompt) -> None:
        blocks = self._stored.transcript.blocks
        for index in reversed(range(len(blocks))):
            if isinstance(block := blocks[index], UserMessage) and block.steered and block.text == prompt.text:
                notice = Notice(Level.INFO, "The turn ended before the model got your message, so it is held")
                self._stored.transcript.replace(index, notice)
                return

    def begin(self, turn: Turn) -> None:
        self._log.begin_turn(turn.id)
        self._checkpoints.get().begin_turn(turn.id, turn.prompt.text if turn.prompt else "")
        self._stored.touch()

    async def until_saved(self) -> None:
        """Returns once the prompt is on disk and the turn's first checkpoint is taken."""
        await self._stored.flush()
        await self._checkpoints.get().ready()

    def end(self, turn: Turn, ending: Ending) -> None:
        cost = self.cost - turn.cost_before
        summary = TurnSummary(ending, time.monotonic() - turn.started, cost if cost > 0 else None, turn_id=turn.id)
        index = self._stored.transcript.add(summary)
        self.counting += 1
        self._tasks.spawn(self._count_changes(index, summary, self._checkpoints.get().end_turn()))
        self._stored.touch()

    async def _count_changes(self, index: int, summary: TurnSummary, last_checkpoint: Awaitable[TurnChanges]) -> None:
        try:
            changes = await last_checkpoint
            if changes.files:
                counted = replace(summary, files=changes.files, added=changes.added, removed=changes.removed)
                self._stored.transcript.replace(index, counted)
        finally:
            self.counting -= 1
            self._watchers.changed()


def _file_names(prompt: Prompt) -> tuple[str, ...]:
    return tuple(file.name for file in prompt.attachments)
