"""The user's own edits of the files that the agent works on."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.values import Workspace


class Editing(Component):
    _workspace: Workspace
    _checkpoints: LazyCheckpoints

    async def edit(self, name: str, editor: Callable[[Path, bool], Awaitable[None]]) -> None:
        """`editor` gets a path, and whether it must wait until the user has closed that file."""
        if not self._workspace.is_sandboxed:
            await editor(self._workspace.working / name, False)
            return
        from signoff.workspace.editing_aside import set_aside

        aside = await asyncio.to_thread(set_aside, self._workspace.working, name)
        try:
            await editor(aside.path, True)
        except SignoffError as error:
            remedy = f"What you save is in {aside.path}, and not in the sandbox. {error.failure.remedy}".strip()
            raise SignoffError(error.failure.what, error.failure.why, remedy) from error
        await asyncio.to_thread(aside.write_back, self._checkpoints.get().writer)
