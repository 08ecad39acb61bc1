"""Brings a private copy's work into the project, takes that back, and hands conflicts to the agent.

`workspace/applying` does the work, in a thread. It is imported on first use, to keep the launch short.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from signoff.boundary.views import FileView
from signoff.core.applying import Applied, ApplyPlan, Merged, Ticks
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.path_map import PathMap
from signoff.core.redaction import redact
from signoff.core.requests import USER, Decision, Outcome
from signoff.core.review import Moment, UndoPlan, UndoResult
from signoff.core.rewinds import RewindState
from signoff.core.text import count, listed
from signoff.core.transcript import Notice
from signoff.core.value import replace
from signoff.policy.places import Places
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.processes.tasks import Tasks
from signoff.session.internal.copy_upkeep import CopyUpkeep
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.notices import Notices
from signoff.session.internal.protection import protected_paths
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.missing_folder import remedy_for_missing, require_folder
from signoff.session.services import Services
from signoff.session.values import Workspace

if TYPE_CHECKING:
    from signoff.workspace.applying.held_copy import HeldCopy

T = TypeVar("T")

_NAMES_IN_NOTICE = 10


class Applier(Component):
    _services: Services
    _workspace: Workspace
    _checkpoints: LazyCheckpoints
    _scheduler: Scheduler
    _runner: TurnRunner
    _upkeep: CopyUpkeep
    _log: DecisionLog
    _stored: StoredSession
    _notices: Notices
    _tasks: Tasks

    async def plan(self, *, merges_at_once: bool = False) -> ApplyPlan:
        """All that the copy changed and that is not applied yet. `merges_at_once` says that no review will follow."""
        from signoff.workspace.applying import planning

        def plan(copy: "HeldCopy") -> ApplyPlan:
            places = Places(copy.root, protected_paths(self._services, self._workspace.project), FileView(), PathMap())
            return planning.plan(
                copy, lambda name: places.is_protected(f"{places.project}/{name}"), merges_at_once=merges_at_once
            )

        self._require_ready()
        return await self._with_copy(plan)

    async def merge(self, plan: ApplyPlan, ticked: Ticks) -> Merged:
        """Merges what is ticked onto the user's files as they are now. Writes nothing."""
        from signoff.workspace.applying import merging

        self._require_ready()
        return await self._with_copy(lambda copy: merging.merge(copy, plan, ticked))

    async def apply(self, merged: Merged, *, is_checked: bool = True, for_commit: bool = False) -> Applied:
        """Writes all of it, or raises and writes nothing. It refuses if the user's files changed since the merge.

        With `is_checked` false, nothing rests on the whole tree, so only the files that it writes count for that.
        """
        from signoff.core.manifests import dependency_note
        from signoff.workspace.applying import merging
        from signoff.workspace.checks.origins import pass_over_artefacts

        def write(copy: "HeldCopy", moment: Moment) -> Applied:
            applied = merging.apply(copy, merged, moment, is_checked=is_checked)
            if not merged.left:
                with suppress(SignoffError):  # it is applied, and at worst /apply is suggested again
                    pass_over_artefacts(copy.store)
            return applied

        async def apply() -> Applied:
            moment = await self._moment()
            applied = await self._with_copy(lambda copy: write(copy, moment))
            names = listed([change.name for change in applied.changes], _NAMES_IN_NOTICE)
            setup = self._services.project_settings(self._workspace.project).setup
            note = redact(dependency_note(applied.paths, setup.line if setup else None))
            undoing = "/undo takes back the files, but no commit." if for_commit else "/undo takes this back."
            self._notices.notify(Level.INFO, f"{applied.summary}. {undoing}", names, note)
            self._log.note_act("apply", "\n".join(applied.paths), Decision(Outcome.ALLOWED, USER))
            return replace(applied, dependency_note=note)

        return await self._write(apply)

    async def hand_over(self, merged: Merged) -> None:
        """Brings the user's changes into the copy, and sends a prompt that names the files in conflict."""
        from signoff.workspace.applying import handing_over

        async def hand_over() -> None:
            checkpoints = self._checkpoints.get()
            await checkpoints.catch_up()
            done = await self._with_copy(lambda copy: handing_over.hand_over(copy, merged))
            await checkpoints.pass_over()
            rest = "" if done.conflicts else " No conflict is left: /apply again."
            news = f"Brought your changes to {count(done.written, 'file')} into the copy."
            if not done.written:
                news = "Nothing was brought into the copy, and your ignored and secret files stay out of it."
                if names := listed([each.path for each in done.conflicts], _NAMES_IN_NOTICE):
                    rest = f" The agent is asked to resolve {names}."
            self._notices.notify(Level.INFO, news + rest)
            if done.conflicts:
                await self._scheduler.submit(handing_over.prompt_for(done.conflicts), sources=b"")

        require_folder(self._stored.record, "Your changes were not brought into the copy")
        await self._write(hand_over)

    async def plan_undo(self, *, redo: bool) -> UndoPlan | None:
        """None unless an apply, or the undo of one, is the latest thing to take back."""
        from signoff.workspace.applying.own_files import has_events

        if not has_events(self._services.data, self._workspace.working):
            return None
        from signoff.workspace.applying import undoing

        now = await self._moment()
        return await self._with_copy(lambda copy: undoing.plan(copy, now, is_redo=redo))

    async def undo(self, plan: UndoPlan, ticked: frozenset[str]) -> UndoResult:
        from signoff.workspace.applying import undoing

        moment = await self._moment()
        return await self._with_copy(lambda copy: undoing.take_back(copy, plan, ticked, moment))

    def recover(self) -> None:
        """Finishes or rolls back what a killed signoff was writing in the project, and says so.

        For an attempt of a race, it also reads what was applied.
        """
        if not self._workspace.is_copy:
            return
        from signoff.workspace.applying.own_files import needs_recovery

        if self._stored.record.race or needs_recovery(self._services.data, self._workspace.working):
            self._tasks.spawn(self._with_copy(lambda copy: None))

    def _require_ready(self) -> None:
        if not self._workspace.is_copy:
            why = "It works in the project itself, so its changes are already there."
            raise SignoffError(
                "This session has no private copy to apply", why, "signoff --worktree works in a private copy."
            )
        if self._runner.turn:
            raise SignoffError("Nothing can be applied while a turn runs", remedy="Wait for it to end, or stop it.")
        if not self._workspace.project.is_dir():
            remedy = remedy_for_missing(self._stored.record, self._stored.record.project)
            raise SignoffError("Nothing can be applied", f"{self._workspace.project} no longer exists.", remedy)

    async def _write(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """No turn begins meanwhile. Once begun it is finished and told of, even if the caller is cancelled."""
        self._require_ready()
        self._stored.keep()
        pause, is_awaited = ExitStack(), True
        pause.enter_context(self._scheduler.paused())

        async def run() -> T | SignoffError:
            with pause:
                try:
                    return await work()
                except SignoffError as error:
                    if not is_awaited:
                        raise
                    return error

        try:
            outcome = await asyncio.shield(self._tasks.spawn(run()))
        finally:
            is_awaited = False
        if isinstance(outcome, SignoffError):
            raise outcome
        return outcome

    async def _moment(self) -> Moment:
        try:
            moment = await self._checkpoints.get().moment()
        except SignoffError:  # Without checkpoints no turn can be undone, which an undo of one says. An apply can.
            moment = Moment()
        rewinds = (block.rewind for block in self._stored.transcript.blocks if isinstance(block, Notice))
        return replace(moment, rewinds=tuple(each.id for each in rewinds if each and each.state is RewindState.DONE))

    async def _with_copy(self, work: "Callable[[HeldCopy], T]") -> T:
        from signoff.workspace.applying.held_copy import CopyPlace

        services, workspace = self._services, self._workspace
        place = CopyPlace(
            services.data, self._stored.record.id, workspace.project, workspace.working, services.environment
        )
        loop, is_attempt = asyncio.get_running_loop(), self._stored.record.race is not None

        def tell(outcome: str) -> None:
            loop.call_soon_threadsafe(self._notices.notify, Level.WARNING, outcome)

        def run(processes: ProcessGroup) -> T:
            with place.held(processes, tell) as copy:
                result = work(copy)
                loop.call_soon_threadsafe(self._upkeep.note_unapplied, copy.store.record.has_unapplied)
                if is_attempt:
                    is_applied = copy.history().to_take_back(is_redo=False) is not None
                    loop.call_soon_threadsafe(self._upkeep.note_applied, is_applied)
                return result

        return await in_thread(run)
