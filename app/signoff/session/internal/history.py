"""Prepares commits and branches of a private copy's work. Each ends in a line that the user's own shell must run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from signoff.core.applying import Merged
from signoff.core.component import Component
from signoff.core.history import BranchPreview, BranchRequest, CommitPreview, GitScript
from signoff.session.internal.stored_session import StoredSession
from signoff.session.services import Services

if TYPE_CHECKING:
    from signoff.workspace.copies.store import CopyStore
    from signoff.workspace.history.recorder import HistoryRecorder

T = TypeVar("T")


class History(Component):
    _services: Services
    _stored: StoredSession

    async def preview_commit(self, merged: Merged) -> CommitPreview:
        return await self._record(merged, lambda recorder: recorder.preview_commit())

    async def prepare_commit(self, merged: Merged, shown: CommitPreview, message: str) -> GitScript:
        """After the apply. It refuses if the commit would now hold more of the user's work than was `shown`."""
        return await self._record(merged, lambda recorder: recorder.prepare_commit(shown, message))

    async def preview_branch(self, merged: Merged, subject: str) -> BranchPreview:
        search_path = self._services.environment.get("PATH")
        return await self._record(merged, lambda recorder: recorder.preview_branch(subject, search_path))

    async def check_branch_name(self, merged: Merged, name: str) -> None:
        await self._record(merged, lambda recorder: recorder.check_name(name))

    async def prepare_branch(self, merged: Merged, shown: BranchPreview, request: BranchRequest) -> GitScript:
        return await self._record(merged, lambda recorder: recorder.prepare_branch(shown, request))

    async def _record(self, merged: Merged, work: "Callable[[HistoryRecorder], T]") -> T:
        from signoff.session.copies import with_store
        from signoff.workspace.copies.users_repository import with_users_config
        from signoff.workspace.history.recorder import HistoryRecorder

        def run(store: "CopyStore") -> T:
            git = with_users_config(store.git.processes, store.project_root, store.environment)
            return work(HistoryRecorder(git, store.git, store.home, merged))

        return await with_store(self._services, self._stored.record, run)
