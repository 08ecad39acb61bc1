"""Undo, redo and reverts from the review. They change files only while the agent does not, and the agent is told."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.tools import ChangeKind
from signoff.session.conductor import Conductor
from signoff.session.folder import refusal_if_missing
from signoff.session.link import AgentLink
from signoff.session.state import SessionState
from signoff.workspace.writing import pending

if TYPE_CHECKING:
    from signoff.core.review import Review, UndoPlan, UndoResult


class Undo:
    def __init__(self, state: SessionState, link: AgentLink, conductor: Conductor) -> None:
        self._state, self._link, self._conductor = state, link, conductor
        if pending.records(state.services.data):
            state.history.recover()

    async def plan(self, *, redo: bool = False) -> "UndoPlan":
        self._require_rest()
        history = self._state.history
        plan = await (history.plan_redo() if redo else history.plan_undo())
        # In a missing folder, only a turn that deleted files has true rows. The others would all seem deleted since.
        restores = any(file.diff.kind is ChangeKind.CREATE and not file.problem for file in plan.files)
        if not restores and (refusal := refusal_if_missing(self._state.record, "No file can be restored")):
            raise SignoffError.of(refusal)
        return plan

    async def apply(self, plan: "UndoPlan", ticked: frozenset[str]) -> "UndoResult":
        return await self._restore(lambda: self._state.history.apply(plan, ticked))

    async def review(self, whole_session: bool) -> "Review":
        return await self._state.history.review(whole_session)

    async def revert(self, review: "Review", file_index: int, hunk_index: int | None) -> None:
        await self._restore(lambda: self._state.history.revert(review, file_index, hunk_index))

    async def _restore(self, change: Callable[[], Awaitable["UndoResult"]]) -> "UndoResult":
        self._require_rest()
        state = self._state
        self._conductor.paused = True
        try:
            result = await change()
            level = Level.WARNING if result.conflicts else Level.INFO
            state.notify(level, result.summary, "\n".join(result.conflicts), for_agent=result.for_agent)
            self._conductor.preamble.add(result.for_agent)
            return result
        finally:
            self._conductor.paused = False
            self._conductor.advance()

    def _require_rest(self) -> None:
        if self._conductor.turn:
            raise SignoffError("Nothing can be undone while a turn runs", remedy="Wait for it to end, or stop it.")
        if self._link.jobs:
            why = "\n".join(job.title for job in self._link.jobs)
            raise SignoffError("Nothing can be undone while background work runs", why, "Wait, or end it with /jobs.")
