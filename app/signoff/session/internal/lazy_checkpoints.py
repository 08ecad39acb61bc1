"""A session's checkpoints, imported and made on first use, to keep the launch short."""

import asyncio
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.core.component import Component
from signoff.processes.tasks import Tasks
from signoff.session.internal.notices import Notices

if TYPE_CHECKING:
    from signoff.workspace.checkpoints.service import Checkpoints


class LazyCheckpoints(Component):
    _folder: Path
    _data: Path
    _session_id: str
    _notices: Notices
    _tasks: Tasks
    _made: "Checkpoints | None" = None

    def get(self) -> "Checkpoints":
        if self._made is None:
            from signoff.workspace.checkpoints.service import Checkpoints

            notices = self._notices
            self._made = Checkpoints(self._folder, self._data, self._session_id, notices.notify, notices.show_progress)
        return self._made

    def prepare(self) -> None:
        """Takes the first checkpoint in the background, so that the first turn need not wait for it."""

        async def prepare() -> None:
            # In a thread, since the user may be typing.
            await asyncio.to_thread(import_module, "signoff.workspace.checkpoints.service")
            self.get().prepare()

        self._tasks.spawn(prepare())

    async def close(self) -> None:
        if self._made:
            await self._made.close()
