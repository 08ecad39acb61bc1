"""Changes of mode. None of them touches the turn or an open card."""

import asyncio

from signoff.core.asking import EDITED_UNASKED, UNKNOWN_MODE, UNTRIED, AskingGap
from signoff.core.component import SET_LATER, Component
from signoff.core.events import Level
from signoff.core.modes import Mode
from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.processes.tasks import Tasks
from signoff.session import sandbox_offer
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.watchers import Watchers


class Modes(Component):
    _process: AgentProcess
    _runner: TurnRunner
    _stored: StoredSession
    _notices: Notices
    _watchers: Watchers
    _tasks: Tasks
    _loosening_delay: float
    pending: Mode | None = None
    """A looser mode, which applies once the user has stayed on it."""
    _announced: Mode = SET_LATER
    _delay: asyncio.Task[object] | None = None
    _replanned_in: str | None = None
    """The turn in which the agent was told to change to or from its planning mode."""
    _known_gap: AskingGap | None = None
    _has_edited_unasked: bool = False

    def __post_init__(self) -> None:
        self._announced = self._stored.mode

    @property
    def agent_lags(self) -> bool:
        """Our side of a mode always applies at once. The agent's own may wait for its next turn."""
        turn = self._runner.turn
        return bool(turn and turn.id == self._replanned_in and not self._process.status.spec.changes_mode_at_once)

    def gap_in(self, mode: Mode) -> AskingGap | None:
        """How this mode falls short with this agent, from what is known of the agent and what it has done."""
        seen = EDITED_UNASKED if self._has_edited_unasked else None
        gaps = (seen, self._known_gap) if self._known_gap in (UNTRIED, UNKNOWN_MODE) else (self._known_gap, seen)
        return next((gap for gap in gaps if gap and mode in gap.modes), None)

    def meaning_of(self, mode: Mode) -> str:
        meaning, gap = mode.meaning_in(sandbox=self._stored.record.sandboxed), self.gap_in(mode)
        return f"{meaning}, but {self._process.status.title} {gap.fact}" if gap else meaning

    def note_request(self) -> None:
        if self._known_gap is UNTRIED:
            self._known_gap = None

    def note_unasked(self, call: ToolCall) -> None:
        self._has_edited_unasked |= call.action is Action.EDIT and call.status is not ToolStatus.FAILED

    def cycle(self) -> None:
        """Goes to the next mode. A looser one applies only after a delay, so that passing it allows nothing."""
        mode = (self.pending or self._stored.mode).next
        self._cancel_delay()
        if mode.is_looser_than(self._stored.mode):
            self.pending = mode
        else:
            self._apply(mode)
        self._delay = self._tasks.spawn(self._set_after_delay(mode))
        self._watchers.changed()

    def set(self, mode: Mode) -> None:
        self._cancel_delay()
        self._apply(mode)
        if mode is not self._announced and self._stored.has_begun:
            text = f"Mode {mode}: {self.meaning_of(mode)}"
            if mode is Mode.AUTO and not self._stored.record.sandboxed:
                self._notices.notify(Level.WARNING, text, remedy=sandbox_offer.IN_THE_APP)
            else:
                self._notices.notify(Level.INFO, text)
        self._announced = mode
        self._watchers.changed()

    def go_on(self, mode: Mode) -> None:
        """Called as a plan is allowed. The agent then leaves its planning mode within the turn, whichever it is."""
        self.set(mode)
        self._replanned_in = None

    def connect(self) -> None:
        """Called when the agent has become ready, in its asking mode."""
        info = self._process.status.info
        self._known_gap, self._has_edited_unasked = info.asking_gap if info else None, False
        if self._process.agent and self._stored.mode is Mode.PLAN:
            self._process.agent.set_planning(True)

    async def _set_after_delay(self, mode: Mode) -> None:
        await asyncio.sleep(self._loosening_delay)
        self._delay = None
        self.set(mode)

    def _cancel_delay(self) -> None:
        if self._delay:
            self._delay.cancel()
        self._delay = self.pending = None

    def _apply(self, mode: Mode) -> None:
        if self._process.agent and (mode is Mode.PLAN) != (self._stored.mode is Mode.PLAN):
            self._process.agent.set_planning(mode is Mode.PLAN)
            turn_id = self._runner.turn.id if self._runner.turn else None
            self._replanned_in = None if turn_id == self._replanned_in else turn_id
        self._stored.set_mode(mode)
