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

    @property
    def shown(self) -> Mode:
        return self.pending or self._state.mode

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
        self._state.update(mode=mode.value)
