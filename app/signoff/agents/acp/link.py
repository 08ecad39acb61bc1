"""The process of an ACP agent, up to its handshake and login, and calls to it whose failures are explained."""

import shlex
from collections.abc import Callable

from signoff.agents.acp import codex_key, handshake, logins, pi
from signoff.agents.acp.connection import READ_AHEAD, AgentGone, Connection, Listener, RpcError
from signoff.agents.acp.failures import Explainer
from signoff.agents.acp.mcp_servers import McpOffer
from signoff.agents.acp.quirks import quirks_of
from signoff.agents.acp.wire import Json, text
from signoff.agents.arguments import PathBase
from signoff.agents.catalogue import CATALOGUE, recognise
from signoff.agents.launch import Launch
from signoff.agents.port import Emit
from signoff.agents.spec import AgentSpec
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.redaction import redact
from signoff.core.text import exit_cause
from signoff.core.value import replace


class Link:
    launch: Launch

    def __init__(self, spec: AgentSpec, timeout: float, mcp: McpOffer, listener: Listener, emit: Emit) -> None:
        self.spec = spec
        self.explainer = Explainer(spec.title, "")
        self.greeting: Json = {}
        self.known: AgentSpec | None = None
        """The catalogue's entry for what it has turned out to be."""
        self.may_log_in = True
        """Once, and only before it has a session, since a login may replace the process."""
        self.login_method = ""
        self.is_closed = False
        self._timeout = timeout
        self._mcp = mcp
        self._listener = listener
        self._emit = emit
        self._made: Connection | None = None

    @property
    def connection(self) -> Connection:
        assert self._made is not None, "the agent has no process"
        return self._made

    @property
    def base(self) -> PathBase:
        return PathBase(
            str(self.launch.directory), self.launch.home, quirks_of(self.known).folder_arguments, self.launch.files
        )

    def prepared(self, launch: Launch) -> Launch:
        spec, typed = self.spec, launch.login.variables if launch.login else {}
        self.explainer = Explainer(spec.title, str(launch.log), spec.login, key_in_use=logins.TYPED if typed else "")
        launch = replace(launch, environment={**spec.trusting, **launch.environment, **spec.environment, **typed})
        return pi.made_to_ask(spec.command, launch) if pi.is_started_by(spec.command) else launch

    async def connect(self, launch: Launch) -> None:
        title, self.launch = self.spec.title, launch
        child = await launch.start_process(
            [*self.spec.command, *self._mcp.arguments(launch.mcp)], line_limit=READ_AHEAD
        )
        self._made = Connection(child, self._listener)
        if self.is_closed:
            await self.connection.close(0)
        self.greeting = await self.ask(f"{title} did not start", "initialize", handshake.greeting())
        handshake.check_version(title, self.greeting)
        self.known = recognise(text(self.greeting, "agentInfo", "name"))
        if not self.spec.is_named and (name := handshake.name_in(self.greeting)):
            self.spec, self.explainer = replace(self.spec, title=name), replace(self.explainer, title=name)
        self.explainer = self.explainer.knowing(self.spec, self.known, self.greeting)

    async def ask(
        self,
        what: str,
        method: str,
        params: Json,
        kind: FailureKind = FailureKind.OTHER,
        on_reply: Callable[[], None] = lambda: None,
        timeout: float | None = None,
    ) -> Json:
        timeout = timeout or self._timeout
        try:
            return await self.connection.call(method, params, timeout, on_reply)
        except RpcError as error:
            failure = self.explainer.of(what, error, kind)
        except AgentGone:
            failure = self.exit_failure(what)
        except TimeoutError:
            why = f"It timed out: no answer to {method} in {timeout:g} s."
            failure = self._process_failure(what, why, FailureKind.TIMEOUT)
        if failure.kind is FailureKind.LOGIN and await self._log_in_unattended():
            return await self.ask(what, method, params, kind, on_reply)
        raise SignoffError.of(failure)

    async def authenticate(self, method_id: str, timeout: float) -> None:
        self.may_log_in = False
        what = f"The login to {self.spec.title} failed"
        try:
            await self.ask(what, "authenticate", {"methodId": method_id}, timeout=timeout)
        except SignoffError as error:
            raise SignoffError.of(replace(error.failure, what=what, kind=FailureKind.LOGIN)) from error

    def exit_failure(self, what: str) -> Failure:
        return self._process_failure(what, exit_cause(self.connection.child.returncode or 0))

    async def close(self, grace: float) -> None:
        if self._made:
            await self._made.close(grace)

    async def _log_in_unattended(self) -> bool:
        """For an agent that wants a login before it has a session. False if that needs the user."""
        if not self.may_log_in:
            return False
        self.may_log_in = False
        if self.known is CATALOGUE["codex"] and (keyed := await codex_key.unstored(self.spec, self.launch)):
            await self.connection.close(0)
            await self.connect(keyed.launch)
            await self.authenticate(keyed.method_id, self._timeout)
            key = f"the key in {keyed.variable}"
            self.explainer = replace(self.explainer, key_in_use=key)
            self._emit(NoticeRaised(Level.INFO, f"{self.spec.title} has no login, so it uses {key}"))
            return True
        self.login_method = logins.unattended_method(self.explainer.login_methods, self.known, self.launch)
        if self.login_method:
            await self.authenticate(self.login_method, self._timeout)
        return bool(self.login_method)

    def _process_failure(self, what: str, why: str, kind: FailureKind = FailureKind.OTHER) -> Failure:
        remedy = f"Check that `{shlex.join(self.spec.command)}` starts an ACP agent. Its log is {self.explainer.log}"
        return Failure(what, f"{why}\n{self.connection.child.stderr_tail()}".strip(), redact(remedy), kind)
