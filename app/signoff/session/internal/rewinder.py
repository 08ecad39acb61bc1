"""Takes a session back to an earlier prompt, and returns from there.

The files go first, in one transaction, and the conversation follows in one step that cannot fail. The rewind's notice
is on disk before either, so after a kill the ledger tells whether the conversation must still follow.
"""

import uuid
from collections.abc import Awaitable, Callable

from signoff.core.abandoned import abandoned_by, begins_turn, kept, rewind_points, tighter_mode_at, turns_in
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.review import FileRewind, RewindPlan, RewindScope, TurnRef, UndoPlan, UndoResult
from signoff.core.rewinds import AgentMemory, Rewind, RewindState
from signoff.core.text import count
from signoff.core.transcript import Block, Notice, in_memory
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.memory import Memory, afresh, is_usable, memory_before
from signoff.session.internal.modes import Modes
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import joined
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.undo import FILES_DIFFER, Undo
from signoff.session.missing_folder import require_folder
from signoff.session.values import AgentState

_FILES_STAY = "The files stay as they are"
_FINISHED = UndoResult("", outcome="The files had been restored when signoff ended")


class Rewinder(Component):
    _checkpoints: LazyCheckpoints
    _undo: Undo
    _memory: Memory
    _modes: Modes
    _scheduler: Scheduler
    _runner: TurnRunner
    _queue: PromptQueue
    _process: AgentProcess
    _stored: StoredSession
    _notices: Notices
    _tasks: Tasks

    def points(self) -> dict[int, TurnRef]:
        """The turns that the session can go back to the start of, by the index of their prompts."""
        return rewind_points(self._blocks)

    def require_idle(self) -> None:
        self._undo.require_idle()
        if self._scheduler.is_paused:
            raise SignoffError("Files are being restored", remedy="Try again when that is done.")
        if self._queue.next:
            raise SignoffError("Nothing can be undone while a prompt waits to be sent", remedy="Wait, or stop it.")

    async def plan(self, index: int) -> RewindPlan:
        self.require_idle()
        require_folder(self._stored.record, "The session cannot go back")
        points, turns = self.points(), turns_in(self._blocks)
        if index not in points:
            raise _out_of_date("/rewind")
        length, prompt = len(self._blocks), points[index].prompt
        try:
            files = await self._checkpoints.get().plan_rewind(list(turns.values()), list(turns).index(index))
            warning = _unsaved(files.unsaved)
        except SignoffError as error:
            files = FileRewind(UndoPlan(0, prompt, ()))
            warning = _unavailable(error)
        abandoned = sum(point >= index for point in points)
        effect = self._effect_on_agent(
            await memory_before(self._stored.record, self._stored.transcript, index), count(abandoned, "turn")
        )
        return RewindPlan(index, length, files, effect, warning)

    async def apply(self, plan: RewindPlan, scope: RewindScope, ticked: frozenset[str]) -> None:
        self._require_current(plan, "/rewind")
        files, checkpoints = plan.files, self._checkpoints.get()
        if scope is RewindScope.FILES:
            if not files.entries:
                raise SignoffError("Nothing was changed", "These turns have no changes that could be restored.")
            await self._undo.restore(lambda: checkpoints.apply_rewind(files, ticked, None))
            return
        index, usage = len(self._blocks), self._stored.record.usage
        rewind = Rewind(
            uuid.uuid4().hex, index - plan.index, RewindState.GOING, self._memory.present, usage, files.last_undo
        )
        self._stored.transcript.add(Notice(Level.INFO, "Going back…", rewind=rewind))
        restores = scope is RewindScope.BOTH and bool(files.entries)
        written = {file.diff.path for file in files.plan.files if restores and file.key in ticked and not file.problem}
        differs = bool(plan.warning or {file.diff.path for file in files.plan.files} - written)
        with self._scheduler.paused():
            result = (
                await self._files_first(index, lambda: checkpoints.apply_rewind(files, ticked, rewind.id))
                if restores
                else None
            )
            await self._go(index, result, differs, plan.warning if scope is RewindScope.BOTH else "")
        await self._stored.flush()

    async def plan_return(self) -> RewindPlan | None:
        """None unless what /redo would take back is a rewind of the conversation, with no prompt sent since."""
        self.require_idle()
        if (index := self._returnable()) is None or await self._undo.plan_for_apply(redo=True):
            return None
        rewind, length = self._rewind_at(index), len(self._blocks)
        start = abandoned_by(self._blocks[index], index).start
        files, warning = UndoPlan(0, turns_in(self._blocks)[start].prompt, (), is_redo=True), ""
        try:
            latest = await self._checkpoints.get().latest_undo()
        except SignoffError as error:
            latest, warning = None, _unavailable(error)
        if latest and latest.rewind_id == rewind.id:
            files = await self._undo.plan_for_turn(redo=True)
        elif latest and latest.entry > rewind.last_undo:
            return None
        turns = count(self._turns_abandoned(index), "turn")
        effect = f"{self._process.status.title} remembers {turns} again."
        return RewindPlan(index, length, FileRewind(files), effect, warning)

    async def apply_return(self, plan: RewindPlan, ticked: frozenset[str]) -> None:
        self._require_current(plan, "/redo")
        files, result = plan.files.plan, None
        written = {file.diff.path for file in files.files if file.key in ticked and not file.problem}
        with self._scheduler.paused():
            if files.entry:
                self._set_state(plan.index, RewindState.RETURNING)
                result = await self._files_first(plan.index, lambda: self._checkpoints.get().apply(files, ticked))
            await self._return(
                plan.index, result, differs=bool(plan.warning or {file.diff.path for file in files.files} - written)
            )
        await self._stored.flush()

    def finish_interrupted(self) -> None:
        """Makes the conversation agree with the files, if signoff ended between the two."""
        for index, block in in_memory(self._blocks):
            if (
                isinstance(block, Notice)
                and block.rewind
                and block.rewind.state in (RewindState.GOING, RewindState.RETURNING)
            ):
                self._tasks.spawn(self._finish(index))

    @property
    def _blocks(self) -> list[Block]:
        return self._stored.transcript.blocks

    async def _finish(self, index: int) -> None:
        rewind = self._rewind_at(index)
        with self._scheduler.paused():
            try:
                files_are_back = await self._checkpoints.get().is_rewound(rewind.id)
            except SignoffError as error:
                self._call_off(index, f"signoff ended meanwhile, and the files may have changed. {error.failure.what}.")
                return
            if rewind.state is RewindState.GOING and files_are_back:
                await self._go(index, _FINISHED, differs=True)
            elif rewind.state is RewindState.RETURNING and not files_are_back:
                await self._return(index, _FINISHED, differs=True)
            else:
                self._call_off(index, "signoff ended first, and no file was changed.")

    async def _files_first(self, index: int, change: Callable[[], Awaitable[UndoResult]]) -> UndoResult:
        await self._stored.flush()
        try:
            return await change()
        except SignoffError as error:
            self._call_off(index, f"{error.failure.what}. {error.failure.why}".strip(), error.failure.remedy)
            raise

    def _call_off(self, index: int, why: str, remedy: str = "") -> None:
        if self._rewind_at(index).state is RewindState.GOING:
            self._stored.transcript.replace(
                index, Notice(Level.WARNING, "The conversation was not rewound", why, remedy)
            )
        else:
            self._set_state(index, RewindState.DONE)
            self._notices.notify(Level.WARNING, "The conversation stays rewound", why, remedy)

    async def _go(self, index: int, files: UndoResult | None, differs: bool, warning: str = "") -> None:
        rewind = replace(self._rewind_at(index), state=RewindState.DONE)
        start = index - rewind.length
        memory = await memory_before(self._stored.record, self._stored.transcript, start)
        # An undo among the abandoned turns may have been of a turn that stays.
        differs |= any(isinstance(block, Notice) and block.for_agent for block in self._blocks[start:])
        news = FILES_DIFFER if differs and (memory.session or memory.preamble) else ""
        turns = count(sum(point >= start for point in self.points()), "turn")
        conflicts = files.conflicts if files else ()
        outcome = files.outcome if files else _FILES_STAY if differs else "No file was changed"
        notice = Notice(
            Level.WARNING if conflicts or warning else Level.INFO,
            f"Went back {turns}. {outcome}. /redo takes this back.",
            "\n".join(filter(None, (*conflicts, warning))),
            for_agent=news,
            rewind=rewind,
        )
        self._stored.transcript.replace(index, notice)
        self._stored.set_usage(self._stored.record.usage.in_new_session())
        self._continue_from(replace(memory, preamble=joined(memory.preamble, news)))
        if mode := tighter_mode_at(self._blocks[start], self._stored.mode):
            self._modes.set(mode)

    async def _return(self, index: int, files: UndoResult | None, differs: bool) -> None:
        rewind, record, turns = self._rewind_at(index), self._stored.record, count(self._turns_abandoned(index), "turn")
        taken_back = replace(rewind, state=RewindState.TAKEN_BACK)
        self._stored.transcript.replace(index, Notice(Level.INFO, f"Went back {turns}.", rewind=taken_back))
        differs |= any(isinstance(block, Notice) and block.for_agent for block in self._blocks[index:])
        news, conflicts = FILES_DIFFER if differs else "", files.conflicts if files else ()
        what = f"Took the rewind back. {files.outcome if files else 'No file was changed'}."
        self._notices.notify(Level.WARNING if conflicts else Level.INFO, what, "\n".join(conflicts), for_agent=news)
        if is_usable(rewind.left, record, self._blocks, index):
            self._stored.set_usage(replace(rewind.usage, cost=record.usage.cost))
            self._continue_from(replace(rewind.left, preamble=joined(rewind.left.preamble, news)))
        else:
            self._stored.set_usage(record.usage.in_new_session())
            self._continue_from(await afresh(record, self._stored.transcript, len(self._blocks)))

    def _continue_from(self, memory: AgentMemory) -> None:
        was_on = self._process.status.state is not AgentState.OFF
        self._process.drop()
        self._memory.use(memory)
        self._runner.forget_failed()
        self._queue.drop_preambles()
        self._notices.suggest(None)
        if was_on:
            self._process.start()

    def _effect_on_agent(self, memory: AgentMemory, turns: str) -> str:
        agent = self._process.status.title
        if memory.session or not memory.preamble:
            return f"{agent} forgets {turns}."
        return f"{agent} forgets {turns}: it starts afresh, and is told the conversation before that."

    def _returnable(self) -> int | None:
        for index in reversed(range(len(self._blocks))):
            block = self._blocks[index]
            if abandoned_by(block, index):
                return index
            if begins_turn(block):
                break
        return None

    def _turns_abandoned(self, index: int) -> int:
        start = index - self._rewind_at(index).length
        return sum(position >= start and begins_turn(block) for position, block in kept(self._blocks[:index]))

    def _rewind_at(self, index: int) -> Rewind:
        notice = self._blocks[index]
        assert isinstance(notice, Notice) and notice.rewind
        return notice.rewind

    def _set_state(self, index: int, state: RewindState) -> None:
        notice = self._blocks[index]
        assert isinstance(notice, Notice)
        self._stored.transcript.replace(index, replace(notice, rewind=replace(self._rewind_at(index), state=state)))

    def _require_current(self, plan: RewindPlan, command: str) -> None:
        self.require_idle()
        is_returning = plan.files.plan.is_redo
        is_there = plan.index == self._returnable() if is_returning else plan.index in self.points()
        if not is_there or turns_in(self._blocks[plan.length :]):
            raise _out_of_date(command)


def _out_of_date(command: str) -> SignoffError:
    return SignoffError("Nothing was changed", "The conversation has changed meanwhile.", f"Run {command} again.")


def _unsaved(turns: int) -> str:
    return f"This session has no checkpoints of {count(turns, 'turn')}, whose changes stay." if turns else ""


def _unavailable(error: SignoffError) -> str:
    return f"No file can be restored. {error.failure.what}. {error.failure.why}".strip()
