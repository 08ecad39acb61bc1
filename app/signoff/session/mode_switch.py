"""Changes of mode. None of them touches the turn or an open card."""

import asyncio

from signoff.core.events import Level
from signoff.core.modes import Mode
from signoff.session.link import AgentLink
from signoff.session.state import SessionState


class ModeSwitch:
    def __init__(self, state: SessionState, link: AgentLink) -> None:
        self._state, self._link = state, link
        self.pending: Mode | None = None
        """A looser mode that applies once the user has rested on it."""
        self._resting: asyncio.Task[object] | None = None
        self._announced = state.mode
        self._replanned_in: str | None = None
        """The turn in which the agent was told to change to or from its planning mode."""

    @property
    def shown(self) -> Mode:
        return self.pending or self._state.mode

    @property
    def agent_lags(self) -> bool:
        """Our side of a mode always applies at once. The agent's own may wait for its next turn."""
        turn_id = self._state.turns.turn_id
        return turn_id is not None and turn_id == self._replanned_in and not self._link.spec.changes_mode_at_once

    def cycle(self) -> None:
        """Tightening applies at once. Loosening waits, so that cycling past a mode approves nothing."""
        mode = self.shown.next
        self._end_rest()
        if mode.is_looser_than(self._state.mode):
            self.pending = mode
        else:
            self._apply(mode)
        self._resting = self._state.tasks.spawn(self._rest_on(mode))
        self._state.changed()

    def set(self, mode: Mode) -> None:
        self._end_rest()
        self._settle(mode)

    def connect(self) -> None:
        """The agent has just become ready, in its asking mode."""
        if self._link.agent and self._state.mode is Mode.PLAN:
            self._link.agent.set_planning(True)

    async def _rest_on(self, mode: Mode) -> None:
        await asyncio.sleep(self._state.services.patience.loosening)
        self._resting = self.pending = None
        self._settle(mode)

    def _end_rest(self) -> None:
        if self._resting:
            self._resting.cancel()
        self._resting = self.pending = None

    def _settle(self, mode: Mode) -> None:
        self._apply(mode)
        if mode is not self._announced and self._state.record.title:
            self._state.notify(Level.WARNING if mode is Mode.AUTO else Level.INFO, f"Mode {mode}: {mode.meaning}")
        self._announced = mode
        self._state.changed()

    def _apply(self, mode: Mode) -> None:
        if self._link.agent and (mode is Mode.PLAN) != (self._state.mode is Mode.PLAN):
            self._link.agent.set_planning(mode is Mode.PLAN)
            turn_id = self._state.turns.turn_id
            self._replanned_in = None if turn_id == self._replanned_in else turn_id
        self._state.update(mode=mode.value)
