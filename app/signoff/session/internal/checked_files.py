"""The files that setup and check work on: a copy's, through its store, or the user's own."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from signoff.core.component import Component
from signoff.core.value import Value
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.session.internal.stored_session import StoredSession
from signoff.session.missing_folder import require_folder
from signoff.session.services import Services
from signoff.session.values import Workspace
from signoff.store.config_copies import ProjectCommand, ProjectSettings
from signoff.workspace import disk
from signoff.workspace.repository import root_of

if TYPE_CHECKING:
    from signoff.workspace.checks.trees import Tree
    from signoff.workspace.copies.store import CopyStore

T = TypeVar("T")


class Place(Value):
    folder: Path
    """Where a command runs."""
    aside: Path | None = None
    """The top of the second copy, if it is in that."""


class CheckedFiles(Component):
    _services: Services
    _workspace: Workspace
    _stored: StoredSession

    @property
    def exist(self) -> bool:
        return os.path.isdir(self._workspace.working)

    def require(self, what: str) -> None:
        require_folder(self._stored.record, what)

    async def in_store(self, work: "Callable[[CopyStore], T]") -> T:
        return await in_thread(lambda processes: work(self._open(processes)))

    async def place(self, command: ProjectCommand, aside: Path | None = None) -> Place:
        """An entry for a folder of several repositories means the top of this one."""
        if not self._workspace.is_copy:
            return Place(self._in_place(command))
        project, copy = await self.in_store(lambda store: (disk.followed(store.project_root), store.copy_root))
        named = disk.followed(command.folder)
        return Place((aside or copy) / (named.relative_to(project) if named.is_relative_to(project) else ""), aside)

    async def look(self, command: ProjectCommand) -> "Tree":
        from signoff.workspace.checks.trees import Tree, list_in_place

        if self._workspace.is_copy:
            return await self.in_store(lambda store: Tree(store.snapshot_copy(), store.project_root))
        self.require("The files could not be listed")
        return await in_thread(lambda processes: list_in_place(processes, self._services.data, self._in_place(command)))

    async def account_for(self, before: "Tree", after: "Tree") -> tuple[list[str], list[str]]:
        """What changed during a check: its own artefacts, and the rest."""
        from signoff.workspace import listing
        from signoff.workspace.checks import artefacts, origins, trees

        def sort_out(processes: ProcessGroup) -> tuple[list[str], list[str]]:
            store = self._open(processes) if self._workspace.is_copy else None
            changes = trees.changes_in_store(store.git, before.id, after.id) if store else trees.changes(before, after)
            tracked = list(listing.tracked(processes, after.root, [""])) if after.root.is_dir() else []
            own = artefacts.own_artefacts(trees.home_of(self._services.data, after.root), changes, tracked)
            if store:
                origins.note_check(store, before.id, changes, own)
            return sorted(own), [change.path for change in changes if change.path not in own]

        return await in_thread(sort_out)

    async def make_aside(self, tree: str, settings: ProjectSettings) -> Path:
        from signoff.workspace.copies.aside import make_aside

        return await self.in_store(lambda store: make_aside(store, tree, settings))

    async def look_aside(self, root: Path, like: str) -> str:
        """The tree that the second copy holds now. Each file of `like` counts, even if it is ignored."""

        def look(store: "CopyStore") -> str:
            with store.held():
                return store.of_copy("aside", root).take(like)

        return await self.in_store(look)

    async def rewritten_aside(self, root: Path, before: str) -> list[str]:
        """The files of that tree that have changed there since, as by a formatter. Caches and reports do not count."""
        from signoff.workspace.checks import artefacts, trees

        if (after := await self.look_aside(root, before)) == before:
            return []
        changes = await self.in_store(lambda store: trees.changes_in_store(store.git, before, after))
        return [change.path for change in changes if change.was and not artefacts.is_well_known(change.path)]

    async def changed_above(self, since: str | None) -> tuple[str | None, bool]:
        """The copy's tree, and whether it changed outside the session's folder, where no checkpoint looks."""

        def look(store: "CopyStore") -> tuple[str | None, bool]:
            from signoff.workspace.checks.trees import changes_in_store

            record = store.record
            if record.subfolder == ".":
                return None, False
            tree = store.snapshot_copy()
            changes = changes_in_store(store.git, since or record.after_setup or record.base, tree)
            return tree, any(not change.path.startswith(f"{record.subfolder}/") for change in changes)

        return await self.in_store(look)

    def _in_place(self, command: ProjectCommand) -> Path:
        named, top = disk.followed(command.folder), root_of(disk.followed(self._workspace.project))
        return top if top and top.is_relative_to(named) else named

    def _open(self, processes: ProcessGroup) -> "CopyStore":
        from signoff.workspace.copies.store import CopyStore

        services, workspace = self._services, self._workspace
        folders = workspace.project, workspace.working
        return CopyStore.open(processes, services.data, self._stored.record.id, *folders, services.agent_environment)
