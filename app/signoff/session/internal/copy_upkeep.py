"""While a session works in a private copy: names its branch after the task, and notes whether it has unapplied work."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.redaction import redact
from signoff.processes.tasks import Tasks
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.watchers import Watchers
from signoff.session.services import Services

if TYPE_CHECKING:
    from signoff.workspace.copies.store import CopyStore

_RENAMING_SECONDS = 1


class CopyUpkeep:
    def __init__(
        self, services: Services, stored: StoredSession, runner: TurnRunner, notices: Notices, watchers: Watchers
    ) -> None:
        self._services = services
        self._stored = stored
        self._runner = runner
        self._notices = notices
        self._watchers = watchers
        self._tasks = Tasks(lambda failure: notices.fail(failure, Level.WARNING))
        self._renaming: asyncio.Task[None] | None = None
        self.has_unapplied = False
        """As of the last turn, review, apply or undo of one."""
        self.is_applied = False
        if stored.record.origin:
            self._tasks.spawn(self._snapshot_after_turns())
        if stored.record.branch and not stored.has_begun:
            self._renaming = self._tasks.spawn(self._name_branch())

    async def close(self) -> None:
        if self._renaming and self._stored.has_begun:  # so that the record has the branch's true name
            await asyncio.wait([self._renaming], timeout=_RENAMING_SECONDS)
        await self._tasks.cancel()

    def note_unapplied(self, has_unapplied: bool) -> None:
        if has_unapplied != self.has_unapplied:
            self.has_unapplied = has_unapplied
            self._watchers.changed()

    def note_applied(self, is_applied: bool) -> None:
        if is_applied != self.is_applied:
            self.is_applied = is_applied
            self._watchers.changed()

    async def _name_branch(self) -> None:
        from signoff.session.copies import with_store

        await self._watchers.until(lambda: self._stored.has_begun)
        record = self._stored.record
        title = redact(record.title)
        self._stored.set_branch(await with_store(self._services, record, lambda store: store.name_branch(title)))

    async def _snapshot_after_turns(self) -> None:
        from signoff.session.copies import with_store
        from signoff.session.copy_marks import work_mark

        told = ""
        if self._stored.has_begun:
            with suppress(SignoffError):  # the next look at the copy names the cause
                self.note_unapplied(bool(await asyncio.to_thread(work_mark, self._services.data, self._stored.record)))
        while True:
            await self._watchers.until(lambda: self._runner.turn)
            await self._watchers.until(lambda: not self._runner.turn)
            try:
                self.note_unapplied(await with_store(self._services, self._stored.record, _snapshot))
            except SignoffError as error:
                if str(error) != told:
                    self._notices.fail(error.failure, Level.WARNING)
                told = str(error)


def _snapshot(store: "CopyStore") -> bool:
    """True if the copy has unapplied work."""
    from signoff.workspace.checks.origins import snapshot_work

    snapshot_work(store)
    return store.record.has_unapplied
