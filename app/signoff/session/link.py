"""A session's one agent process: starting it, replacing it and ending it."""

import asyncio
from collections.abc import Callable
from enum import StrEnum

from signoff.agents.port import Agent, AgentInfo, Emit, Launch
from signoff.core.events import AgentEvent
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.tools import BackgroundJob
from signoff.policy.rules import Effect
from signoff.processes.tasks import Tasks
from signoff.session.state import SessionState
from signoff.session.trust import Trust

# Enough for an agent to save its session before its successor reads it.
_REPLACING_GRACE = 3.0


class LinkState(StrEnum):
    OFF = "off"
    STARTING = "starting"
    READY = "ready"


class AgentLink:
    def __init__(
        self,
        state: SessionState,
        trust: Trust,
        on_event: Emit,
        on_ready: Callable[[], None],
        on_failure: Callable[[Failure], None],
    ) -> None:
        self._session, self._trust = state, trust
        self._on_event, self._on_ready, self._on_failure = on_event, on_ready, on_failure
        self.spec = state.services.agent(state.record.agent)
        self.state = LinkState.OFF
        self.info: AgentInfo | None = None
        """Of the latest process, even after its end."""
        self.jobs: tuple[BackgroundJob, ...] = ()
        self.connected = True
        self.login: tuple[str, ...] = ()
        """The command that the agent itself named when it needed a login."""
        self.log = state.services.log_of(state.record.id)
        self._agent: Agent | None = None
        self._starting: asyncio.Task[object] | None = None
        self._leaving = Tasks(state.fail)
        self._closed = False

    @property
    def agent(self) -> Agent | None:
        """None unless it can take calls."""
        return self._agent if self.state is LinkState.READY else None

    @property
    def process(self) -> Agent | None:
        """Also while it starts, when it may ask something already."""
        return self._agent

    @property
    def title(self) -> str:
        return self.info.name if self.info and not self.spec.package else self.spec.title

    def start(self) -> None:
        if self.state is LinkState.OFF and not self._closed:
            self._become(LinkState.STARTING)
            self._starting = self._session.tasks.spawn(self._start())

    def drop(self, grace: float = _REPLACING_GRACE) -> None:
        """Nothing that the process says from here on is heard, not even its exit."""
        agent, self._agent = self._agent, None
        starting, self._starting = self._starting, None
        if starting:
            starting.cancel()
        if agent:
            self._leaving.spawn(_close(agent, starting, grace))
        self.jobs, self.connected = (), True
        self._session.chronicle.forget_tools()
        self._become(LinkState.OFF)

    def switch(self, key: str) -> None:
        self.drop()
        self.spec, self.info, self.login = self._session.services.agent(key), None, ()

    def leave(self, grace: float) -> None:
        """For good."""
        self._closed = True
        self.drop(grace)

    async def until_gone(self) -> None:
        await self._leaving.finish()

    async def _start(self) -> None:
        session = self._session
        await self._leaving.finish()
        try:
            try:
                info = await self._launch(session.record.agent_session)
            except SignoffError as error:
                # An agent may die before it has saved its first prompt, and such a session has nothing to lose.
                if error.failure.kind is not FailureKind.SESSION_GONE or session.chronicle.has_replies():
                    raise
                if self._agent:
                    await self._agent.close(0)
                info = await self._launch(None)
        except SignoffError as error:
            self._starting = None
            self.login = error.failure.login
            self.drop(0)
            self._on_failure(error.failure)
            return
        self._starting, self.info = None, info
        self._become(LinkState.READY)
        self._on_ready()

    async def _launch(self, resume: str | None) -> AgentInfo:
        services = self._session.services
        # In a thread, because the adapter's first import takes long enough to delay typing.
        agent = await asyncio.to_thread(services.make_agent, self.spec, services.environment, services.data)
        await self._trust.require(self.spec)
        self._agent = agent

        def emit(event: AgentEvent) -> None:
            if self._agent is agent:
                self._on_event(event)

        restricted = tuple((rule.action, rule.pattern) for rule in services.rules if rule.effect is not Effect.ALLOW)
        environment = services.agent_environment
        launch = Launch(self._session.directory, environment, services.data, self.log, resume, restricted)
        return await agent.start(launch, emit)

    def _become(self, state: LinkState) -> None:
        self.state = state
        self._session.changed()


async def _close(agent: Agent, starting: asyncio.Task[object] | None, grace: float) -> None:
    if starting:
        await asyncio.wait([starting])
    await agent.close(0 if starting else grace)
