"""What the parts of one session share, and the means to keep it in the store and to say that it changed."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signoff.core.chronicle import Chronicle, after_restart
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.modes import Mode
from signoff.core.redaction import redact
from signoff.core.transcript import Notice, ToolUse, Transcript
from signoff.core.turns import Turns
from signoff.processes.locks import Lock
from signoff.processes.tasks import Tasks
from signoff.session.queue import PromptQueue
from signoff.session.services import Services
from signoff.store.records import SavedSession

if TYPE_CHECKING:
    from signoff.workspace.history import History


class Offer(StrEnum):
    """The way out of the current trouble, which one key takes."""

    END_AGENT = "end the agent"
    OTHER_MODEL = "pick a model and resend"
    CONTINUE = "continue the turn"
    LOGIN = "log in"
    RESTART = "start the agent again"
    INSTALL = "install the agent"
    CARRY_OVER = "carry the conversation over"


class SessionState:
    def __init__(self, services: Services, saved: SavedSession, claim: Lock, *, stored: bool) -> None:
        self.services = services
        self.record = saved.record
        self.directory = Path(saved.record.directory)
        self.transcript = Transcript(saved.blocks)
        self.chronicle = Chronicle(self.transcript)
        self.turns = Turns()
        self.tasks = Tasks(self.fail)
        self.queue = PromptQueue(saved.queue, self._queue_changed)
        self.draft = saved.draft
        self.offer: Offer | None = None
        self.progress: str | None = None
        self.model_settled = asyncio.Event()
        """The agent has been told which model to use, so a prompt may go."""
        self._watchers: list[Callable[[], None]] = []
        self._untrack: Callable[[], None] | None = None
        self._claim = claim
        self.decided_on_opening: list[ToolUse] = []
        """Not yet on record: cards that were open, and calls that ran unasked, when signoff was killed."""
        if stored:
            self._untrack = services.store.track(self.record.id, self.transcript, saved=len(saved.blocks))
            for index, block in enumerate(saved.blocks):
                if (ended := after_restart(block, saved.decided)) is not block:
                    self.transcript.replace(index, ended)
                    assert isinstance(block, ToolUse) and isinstance(ended, ToolUse)
                    if ended.decision != block.decision and block.request_id not in saved.decided:
                        self.decided_on_opening.append(ended)

    @property
    def mode(self) -> Mode:
        return Mode(self.record.mode)

    @property
    def is_stored(self) -> bool:
        return self._untrack is not None

    @property
    def is_unused(self) -> bool:
        return not (self.record.title or self.draft.strip() or self.queue.items)

    @cached_property
    def history(self) -> "History":
        """The checkpoints. Loaded on first use, to keep start-up short."""
        from signoff.workspace.history import History

        return History(self.directory, self.services.data, self.record.id, self.notify, self._show_progress)

    def keep(self) -> None:
        """Called when the user first types: a session that was only looked at leaves nothing in the store."""
        if self._untrack is None:
            self.services.store.save_session(self.record)
            self._untrack = self.services.store.track(self.record.id, self.transcript)

    def update(self, **changes: Any) -> None:
        if (record := replace(self.record, **changes)) != self.record:
            self.record = record
            if self.is_stored:
                self.services.store.save_session(record)
            self.changed()

    def touch(self) -> None:
        self.update(updated=time.time())

    def set_draft(self, text: str) -> None:
        if text != self.draft:
            self.draft = text
            self.keep()
            self.services.store.save_draft(self.record.id, text)

    def make_offer(self, offer: Offer | None) -> None:
        self.offer = offer
        self.changed()

    def notify(self, level: Level, text: str, detail: str = "", remedy: str = "", *, for_agent: str = "") -> None:
        self.transcript.add(Notice(level, redact(text), redact(detail), redact(remedy), redact(for_agent)))

    def fail(self, failure: Failure) -> None:
        self.notify(Level.ERROR, failure.what, failure.why, failure.remedy)

    def watch(self, watcher: Callable[[], None]) -> Callable[[], None]:
        """Call `watcher` whenever anything but the transcript changes, even in mid-step: it may only take note."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    async def until(self, condition: Callable[[], object]) -> None:
        changed = asyncio.Event()
        unwatch = self.watch(changed.set)
        try:
            while not condition():
                await changed.wait()
                changed.clear()
        finally:
            unwatch()

    def changed(self) -> None:
        for watcher in self._watchers:
            watcher()

    async def close(self) -> None:
        if "history" in vars(self):
            await self.history.close()
        if self._untrack:
            self._untrack()
            self._untrack = None
        # Whoever claims the session next must find all of it. If the store cannot write, it has said so.
        with suppress(SignoffError):
            await self.services.store.flush()
        self._claim.release()

    def _queue_changed(self) -> None:
        self.keep()
        self.services.store.save_queue(self.record.id, tuple(item.prompt for item in self.queue.items))
        self.changed()

    def _show_progress(self, text: str | None) -> None:
        self.progress = text
        self.changed()
