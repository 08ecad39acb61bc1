"""What is asked of an agent outside any conversation: its logins, and the conversations that it keeps.

The session's own process answers where it can. Otherwise one is started for the errand, and ended after it. That one
runs in the project and outside any sandbox, where the user's logins and conversations are.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from signoff.agents.launch import Launch
from signoff.agents.port import Agent
from signoff.core.component import Component
from signoff.core.conversations import OwnConversation
from signoff.core.events import Level
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.logins import LOGIN_SECONDS, Login, LoginMethod, Visit
from signoff.core.redaction import register_secrets
from signoff.core.transcript import Block
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.notices import Notices
from signoff.session.internal.restarts import Restarts
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.trust import Trust
from signoff.session.services import Services
from signoff.session.values import Workspace

# For the agent to finish writing a login.
_GRACE = 1.0


class Errands(Component):
    _services: Services
    _workspace: Workspace
    _process: AgentProcess
    _restarts: Restarts
    _trust: Trust
    _stored: StoredSession
    _notices: Notices

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        # A login runs outside the sandbox, so an agent inside has no say in it.
        async with self._agent(self._stored.record.agent, may_be_own=not self._workspace.is_sandboxed) as agent:
            return await agent.login_methods()

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        """For a method without a command. Cancelling ends the process that carries it out, and with it the attempt."""
        key, title = self._stored.record.agent, self._process.status.title
        register_secrets(values.get(field.name, "") for field in method.fields if field.secret)
        login = Login(method.id, values if method.takes_variables else {})
        try:
            async with asyncio.timeout(LOGIN_SECONDS), self._agent(key, login=login) as agent:
                await agent.log_in(method, values, visit)
        except TimeoutError as error:
            why = f"It was not completed in {LOGIN_SECONDS // 60} minutes."
            raise SignoffError("The login was given up", why, kind=FailureKind.LOGIN) from error
        self._process.logins[key] = login
        self._notices.notify(Level.INFO, f"Logged in to {title}: {method.name}")
        self._restarts.restart()

    async def conversations(self, key: str) -> list[OwnConversation] | None:
        """Those of the agent `key` in the project, ours among them. None if it lists none at all."""
        async with self._agent(key, may_be_own=not self._workspace.is_copy) as agent:
            return await agent.conversations()

    async def history(self, key: str, conversation_id: str) -> list[Block]:
        info = self._process.status.info
        may_be_own = bool(info and info.reads_others and not self._workspace.is_copy)
        async with self._agent(key, may_be_own=may_be_own) as agent:
            return await agent.history(conversation_id)

    @asynccontextmanager
    async def _agent(self, key: str, *, may_be_own: bool = False, login: Login | None = None) -> AsyncIterator[Agent]:
        if may_be_own and key == self._stored.record.agent and self._process.agent:
            yield self._process.agent
            return
        services, spec = self._services, self._services.agent(key)
        agent = await asyncio.to_thread(services.make_agent, spec, services.environment, services.data)
        await self._trust.require(spec)
        log, login = self._process.status.log, login or await self._process.login_for(key)
        grace = 0.0
        try:
            await agent.connect(
                Launch(self._workspace.project, services.agent_environment, services.data, log, login=login)
            )
            yield agent
            grace = _GRACE
        finally:
            self._process.see_off(agent, grace)
