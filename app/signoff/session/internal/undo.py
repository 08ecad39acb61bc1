"""Undo, redo and reverts from the review. They change files only while the agent does not, and the agent is told."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from signoff.core.abandoned import any_abandoned
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.review import Review, Scope, SessionTotals, UndoPlan, UndoResult
from signoff.core.tools import ChangeKind
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.applier import Applier
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.missing_folder import require_folder

FILES_DIFFER = "Files may have changed since you last saw them. Read a file again before you edit it."
"""Stands for any news that would tell of an abandoned turn."""


class Undo(Component):
    _checkpoints: LazyCheckpoints
    _applier: Applier
    _scheduler: Scheduler
    _runner: TurnRunner
    _process: AgentProcess
    _preamble: Preamble
    _stored: StoredSession
    _notices: Notices
    _environment: Mapping[str, str]

    async def plan(self, *, redo: bool = False) -> UndoPlan:
        self.require_idle()
        return await self.plan_for_apply(redo=redo) or await self.plan_for_turn(redo=redo)

    async def plan_for_apply(self, *, redo: bool) -> UndoPlan | None:
        return await self._applier.plan_undo(redo=redo)

    async def plan_for_turn(self, *, redo: bool) -> UndoPlan:
        checkpoints = self._checkpoints.get()
        plan = await (checkpoints.plan_redo() if redo else checkpoints.plan_undo())
        # In a missing folder, only a turn that deleted files has true rows. The others would all seem deleted since.
        if not any(file.diff.kind is ChangeKind.CREATE and not file.problem for file in plan.files):
            require_folder(self._stored.record, "No file can be restored")
        return plan

    async def apply(self, plan: UndoPlan, ticked: frozenset[str]) -> UndoResult:
        take_back = self._applier.undo if plan.is_of_apply else self._checkpoints.get().apply
        return await self.restore(lambda: take_back(plan, ticked))

    async def review(self, scope: Scope, ref: str = "") -> Review:
        from signoff.workspace.git_review import git_review

        if scope.is_from_git:
            return await git_review(Path(self._stored.record.directory), self._environment, scope, ref)
        return await self._checkpoints.get().review(scope is Scope.SESSION)

    async def totals(self) -> SessionTotals:
        return await self._checkpoints.get().totals()

    async def revert(self, review: Review, file_index: int, hunk_index: int | None) -> None:
        await self.restore(lambda: self._checkpoints.get().revert(review, file_index, hunk_index))

    async def restore(self, change: Callable[[], Awaitable[UndoResult]]) -> UndoResult:
        self.require_idle()
        with self._scheduler.paused():
            result = await change()
            level = Level.WARNING if result.conflicts else Level.INFO
            news = result.for_agent
            if news and any_abandoned(self._stored.transcript.blocks, result.turns):
                news = FILES_DIFFER
            self._notices.notify(level, result.summary, "\n".join(result.conflicts), for_agent=news)
            self._preamble.add(news)
            return result

    def require_idle(self) -> None:
        if self._runner.turn:
            raise SignoffError("Nothing can be undone while a turn runs", remedy="Wait for it to end, or stop it.")
        if jobs := self._process.status.jobs:
            why = "\n".join(job.title for job in jobs)
            raise SignoffError("Nothing can be undone while background work runs", why, "Wait, or end it with /jobs.")
