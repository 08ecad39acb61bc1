"""Which command is the project's check: the config's, or else the one that the user confirmed."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.text import has_hidden, reveal
from signoff.store.config_copies import ProjectCommand
from signoff.store.store import Store
from signoff.workspace.repository import root_of

if TYPE_CHECKING:
    from signoff.workspace.checks.suggesting import Suggestion


class CheckCommand(Component):
    _configured: ProjectCommand | None
    _project: Path
    _store: Store
    known: ProjectCommand | None = None
    """As of the last `find`."""

    async def find(self) -> ProjectCommand | None:
        self.known = self._configured or await self._remembered()
        return self.known

    async def suggest(self) -> "Suggestion | None":
        """From the user's own folder, and never from a copy, which the agent writes."""
        from signoff.workspace.checks.suggesting import suggest_check

        return await asyncio.to_thread(suggest_check, self._project)

    async def remember(self, line: str, folder: Path | None = None) -> None:
        """For the project, its subfolders and its copies. An empty `line` forgets the command."""
        if self._configured:
            why = f"It is: {self._configured.line}"
            raise SignoffError("The config sets this project's check", why, "Change it there, under [projects].")
        if has_hidden(line):
            raise SignoffError("The command holds an invisible character", reveal(line), "Type it again.")
        earlier = await self._remembered()
        self._store.remember(_key(folder or (earlier.folder if earlier else self._project)), line.strip())
        await self.find()

    async def _remembered(self) -> ProjectCommand | None:
        top = root_of(self._project) or self._project
        for folder in (self._project, *self._project.parents):
            if folder.is_relative_to(top) and (line := await self._store.recall(_key(folder))):
                return ProjectCommand(line, folder)
        return None


def _key(folder: Path) -> str:
    return f"check {folder.absolute().as_uri()}"
