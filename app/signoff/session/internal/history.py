"""Prepares commits and branches of a private copy's work. Each ends in a line that the user's own shell must run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from signoff.core.applying import Merged
from signoff.core.history import BranchPreview, BranchRequest, CommitPreview
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.session.services import Services
from signoff.session.values import Workspace

if TYPE_CHECKING:
    from signoff.workspace.history.recorder import HistoryRecorder

T = TypeVar("T")


@dataclass(eq=False, repr=False)
class History:
    _services: Services
    _workspace: Workspace
    _session_id: str

    async def preview_commit(self, merged: Merged) -> CommitPreview:
        return await self._record(merged, lambda recorder: recorder.preview_commit())

    async def prepare_commit(self, merged: Merged, shown: CommitPreview, message: str) -> str:
        """After the apply. It refuses if the commit would now hold more of the user's work than was `shown`."""
        return await self._record(merged, lambda recorder: recorder.prepare_commit(shown, message))

    async def preview_branch(self, merged: Merged, subject: str) -> BranchPreview:
        search_path = self._services.environment.get("PATH")
        return await self._record(merged, lambda recorder: recorder.preview_branch(subject, search_path))

    async def check_branch_name(self, merged: Merged, name: str) -> None:
        await self._record(merged, lambda recorder: recorder.check_name(name))

    async def prepare_branch(self, merged: Merged, shown: BranchPreview, request: BranchRequest) -> str:
        return await self._record(merged, lambda recorder: recorder.prepare_branch(shown, request))

    async def _record(self, merged: Merged, work: "Callable[[HistoryRecorder], T]") -> T:
        from signoff.workspace.copies.store import CopyStore
        from signoff.workspace.copies.users_repository import with_users_config
        from signoff.workspace.history.recorder import HistoryRecorder

        services, place = self._services, (self._workspace.project, self._workspace.working)

        def run(processes: ProcessGroup) -> T:
            store = CopyStore.open(processes, services.data, self._session_id, *place, services.environment)
            with store.held():
                git = with_users_config(processes, store.project_root, services.agent_environment)
                return work(HistoryRecorder(git, store.git, store.home, merged))

        return await in_thread(run)
