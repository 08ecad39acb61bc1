"""A session's one agent process: starting it, replacing it and ending it."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from signoff.agents.launch import Launch
from signoff.agents.port import Agent, AgentInfo
from signoff.core.component import SET_LATER, Component, field
from signoff.core.conversations import messages_in
from signoff.core.events import (
    AgentEvent,
    BackgroundChanged,
    CommandsListed,
    ConnectionChanged,
    OptionsListed,
    RateLimitsReported,
)
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.logins import Login
from signoff.core.models import Provider
from signoff.core.path_map import PathMap
from signoff.core.text import count
from signoff.core.tools import Action
from signoff.core.transcript import Block
from signoff.core.transcript_writer import TranscriptWriter
from signoff.core.value import replace
from signoff.policy.rules import Effect
from signoff.processes.tasks import Tasks
from signoff.session.internal.confinement import Confinement
from signoff.session.internal.mcp_servers import McpServers
from signoff.session.internal.sandbox_paths import view_of
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.trust import Trust
from signoff.session.internal.watchers import Watchers
from signoff.session.services import Services
from signoff.session.values import AgentState, AgentStatus, Workspace

# Enough for an agent to save its session before its successor reads it.
_REPLACING_GRACE = 3.0
_LONGEST_HEAD_START = 0.25
_LOGIN_METHOD = "login method of {}"


class AgentListener(Protocol):
    def on_event(self, event: AgentEvent) -> None: ...

    def on_booting(self) -> None: ...

    def on_ready(self, history: Sequence[Block], shown: Sequence[Block]) -> None:
        """`shown` has the transcript's prompts and replies, if the agent was asked for its `history`."""

    def on_failed_start(self, failure: Failure) -> None: ...

    async def on_failed_fork(self, failure: Failure) -> None: ...


class AgentProcess(Component):
    _services: Services
    _workspace: Workspace
    _paths: PathMap
    _stored: StoredSession
    _writer: TranscriptWriter
    _trust: Trust
    _confinement: Confinement
    mcp: McpServers
    _watchers: Watchers
    _tasks: Tasks
    _leaving: Tasks
    """The ends of earlier processes, which outlast the session's other tasks."""
    status: AgentStatus
    listener: AgentListener = SET_LATER
    adapter: Agent | None = None
    """Set from the start on, since an agent may ask something before it is ready."""
    logins: dict[str, Login] = field(default_factory=dict)
    """What the user has logged in with in this session, by the agent's key. Only the method is ever stored."""
    _is_broken: bool = False
    """Some agents stay broken after a failed login."""
    _starting: asyncio.Task[object] | None = None
    _screen_shown: asyncio.Event | None = None
    _is_closed: bool = False

    @property
    def agent(self) -> Agent | None:
        """The adapter, if it can take calls."""
        return self.adapter if self.status.is_ready else None

    def start(self) -> None:
        """Starts the agent in the background, unless it runs already."""
        if self.status.state is AgentState.OFF and not self._is_closed:
            self._show(replace(self.status, state=AgentState.STARTING))
            self._starting = self._tasks.spawn(self._start())

    async def start_ahead(self, screen_shown: asyncio.Event) -> None:
        """Starts the agent, and returns once little of that is left for us to do: it boots while the screen loads."""
        self._screen_shown = screen_shown
        self.start()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_HEAD_START):
                await self._watchers.until(
                    lambda: self.adapter or self._trust.question or self.status.state is not AgentState.STARTING
                )

    def drop(self, grace: float = _REPLACING_GRACE) -> None:
        """Ends the process. Nothing that it says from here on is heard, not even its exit."""
        if self._starting:
            self._starting.cancel()
        if self.adapter:
            self._leaving.spawn(_close(self.adapter, self._starting, grace))
        self.adapter = self._starting = None
        self.mcp.drop()
        self._writer.forget_tools()
        self._show(replace(self.status, state=AgentState.OFF, jobs=(), options=(), connected=True))

    def discard(self) -> None:
        """Ends the process, and forgets that it failed to log in."""
        self._is_broken = False
        self.drop()

    def discard_if_broken(self) -> None:
        if self._is_broken and self.agent:
            self.require_no_jobs()
            self.drop()
        self._is_broken = False

    def switch(self, agent: str) -> None:
        self.discard()
        self._show(AgentStatus(self._services.agent(agent), self.status.log))

    def close(self, grace: float) -> None:
        """Ends the process, and starts no other."""
        self._is_closed = True
        self.drop(grace)

    def see_off(self, other: Agent, grace: float) -> None:
        """Ends another process of the session's. The next start waits for that, as does the session's end."""
        self._leaving.spawn(other.close(grace))

    async def login_for(self, agent: str) -> Login | None:
        method_id = await self._services.store.recall(_LOGIN_METHOD.format(agent))
        return self.logins.get(agent) or (Login(method_id) if method_id else None)

    async def until_gone(self) -> None:
        await self._leaving.finish()

    def follow(
        self, event: BackgroundChanged | CommandsListed | ConnectionChanged | OptionsListed | RateLimitsReported
    ) -> None:
        match event:
            case BackgroundChanged(jobs):
                self._show(replace(self.status, jobs=jobs))
            case CommandsListed(commands):
                self._show(replace(self.status, commands=commands))
            case OptionsListed(options):
                self._show(replace(self.status, options=options))
            case RateLimitsReported(limits):
                lasting = tuple(known for known in self.status.rate_limits if known.resets_at)
                self._show(replace(self.status, rate_limits=limits or lasting))
            case ConnectionChanged(connected):
                self._show(replace(self.status, connected=connected))

    def note_failure(self, failure: Failure) -> None:
        self._is_broken = failure.kind is FailureKind.LOGIN

    def require_no_jobs(self) -> None:
        if jobs := self.status.jobs:
            what = f"{self.status.title} cannot be restarted while {count(len(jobs), 'background job')} would be lost"
            raise SignoffError(what, "\n".join(job.title for job in jobs), "Wait for them, or end them with /jobs.")

    async def end_job(self, job_id: str) -> None:
        if self.agent:
            await self.agent.end_job(job_id)

    async def saved_approvals(self) -> Mapping[str, str]:
        """The lasting approvals that a running agent keeps by itself: what each covers, by its id."""
        return await self.agent.saved_approvals() if self.agent else {}

    async def remove_saved_approval(self, approval_id: str) -> None:
        await self._ready_agent().remove_saved_approval(approval_id)

    async def key_providers(self) -> tuple[Provider, ...]:
        return await self._ready_agent().key_providers()

    def _ready_agent(self) -> Agent:
        if not self.agent:
            raise SignoffError(f"{self.status.title} is not running", remedy="/restart starts it.")
        return self.agent

    async def _start(self) -> None:
        await self._leaving.finish()
        shown = await messages_in(self._stored.transcript) if self._stored.record.is_in_own_conversation else ()
        try:
            info = await self._launch_or_begin_anew()
        except SignoffError as error:
            self._starting = None
            self.drop(0)
            self.listener.on_failed_start(error.failure)
            return
        self._starting = None
        self._services.store.note_agent_session(info.session_id)
        if info.login_method:
            self._services.store.remember(_LOGIN_METHOD.format(self._stored.record.agent), info.login_method)
        self._show(replace(self.status, state=AgentState.READY, info=replace(info, history=()), options=info.options))
        self.mcp.follow(self._ready_agent())
        self.listener.on_ready(info.history, shown)

    async def _launch_or_begin_anew(self) -> AgentInfo:
        try:
            return await self._launch(self._stored.record.agent_session)
        except SignoffError as error:
            if error.failure.kind is not FailureKind.SESSION_GONE:
                raise
            if self._stored.record.fork_at:
                await self.listener.on_failed_fork(error.failure)
            # An agent may die before it has saved its first prompt, and such a session has nothing to lose.
            elif self._writer.has_replies():
                raise
        if self.adapter:
            await self.adapter.close(0)
        return await self._launch(None)

    async def _launch(self, resume: str | None) -> AgentInfo:
        services = self._services
        spec = self.status.spec
        # In a thread, because the adapter's first import takes long enough to delay typing.
        adapter = await asyncio.to_thread(self._make_adapter)
        await self._trust.require(spec)
        starter = await self._confinement.agent_starter(spec, self._stored.record.model)
        login = await self.login_for(self._stored.record.agent)
        self.adapter = adapter
        self._watchers.changed()
        self._tasks.spawn(self._use_the_wait())

        def emit(event: AgentEvent) -> None:
            if self.adapter is adapter:
                self.listener.on_event(event)

        restricted = tuple((rule.action, rule.pattern) for rule in services.rules if rule.effect is not Effect.ALLOW)
        if self._stored.record.reviews and not self._stored.record.sandboxed:  # whatever its own config allows
            restricted += ((Action.RUN, "*"), (Action.EDIT, "**"))
        environment = {**services.agent_environment, **self._confinement.port_variable()}
        launch = Launch(self._workspace.working, environment, services.data, self.status.log, resume, restricted)
        launch = replace(launch, options={choice.option: choice.value for choice in self._stored.record.options})
        launch = replace(
            launch, wants_history=self._stored.record.is_in_own_conversation, screen_shown=self._screen_shown
        )
        launch = await self.mcp.add_to(launch, spec)
        return await adapter.start(
            replace(launch, fork_at=self._stored.record.fork_at, starter=starter, login=login), emit
        )

    async def _use_the_wait(self) -> None:
        if self._screen_shown:
            await self._screen_shown.wait()
        self.listener.on_booting()

    def _make_adapter(self) -> Agent:
        services = self._services
        adapter = services.make_agent(self.status.spec, services.environment, services.data)
        if not self._paths.copy:
            return adapter
        from signoff.agents.translated import TranslatedAgent

        return TranslatedAgent(adapter, view_of(services, self._paths), self.status.spec.sandbox.state)

    def _show(self, status: AgentStatus) -> None:
        self.status = status
        self._watchers.changed()


async def _close(adapter: Agent, starting: asyncio.Task[object] | None, grace: float) -> None:
    if starting:
        await asyncio.wait([starting])
    await adapter.close(0 if starting else grace)
