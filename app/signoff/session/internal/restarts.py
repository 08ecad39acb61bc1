"""Changes to a session's agent that wait for a turn's end: a new process, another agent, or a new API key."""

from functools import partial

from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.handover import CARRIED_OVER, NO_CONTEXT
from signoff.core.models import Provider
from signoff.core.redaction import register_secrets
from signoff.core.status import Recovery
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.models import Models
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner


class Restarts(Component):
    _process: AgentProcess
    _scheduler: Scheduler
    _runner: TurnRunner
    _models: Models
    _preamble: Preamble
    _stored: StoredSession
    _notices: Notices

    def restart(self, agent: str | None = None, handover: str = "") -> None:
        """Replaces the agent's process once no turn runs. With `agent`, moves to a new session of that one."""
        if self._runner.turn and not self._process.status.jobs:
            self._scheduler.after_turn(partial(self._restart, agent, handover))
            self._notices.notify(Level.INFO, "The agent will be replaced when this turn ends")
        else:
            self._restart(agent, handover)

    async def connect_key(self, provider: Provider, key: str) -> None:
        if self._runner.turn or not self._process.agent:
            raise SignoffError("The key was not stored", "The agent must be ready and between turns.")
        register_secrets([key])
        await self._process.agent.connect_key(provider.id, key)
        self._notices.notify(Level.INFO, f"Connected {provider.name}")
        self._notices.suggest(Recovery.OTHER_MODEL if self._runner.failed else None)
        self._models.refresh()

    def _restart(self, agent: str | None, handover: str) -> None:
        self._process.require_no_jobs()
        if agent is None:
            self._process.discard()
        else:
            self._move_to(agent, handover)
        self._notices.suggest(None)
        self._runner.clear_failure()
        self._process.start()

    def _move_to(self, agent: str, handover: str) -> None:
        self._process.switch(agent)
        self._stored.set_agent(agent)
        self._preamble.replace(handover)
        self._models.forget()
        self._runner.forget_failed()
        if self._stored.has_begun:
            how = CARRIED_OVER if handover else NO_CONTEXT
            self._notices.notify(Level.INFO, f"Now talking to {self._process.status.title}", how)
