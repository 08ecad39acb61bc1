"""Any agent that speaks version 1 of the Agent Client Protocol on its stdin and stdout."""

import asyncio
import itertools
import secrets
import shlex
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from signoff.agents.acp import (
    asking,
    claude,
    claude_tasks,
    codex_key,
    handshake,
    jobs,
    kimi,
    logins,
    opencode,
    pi,
    vibe,
)
from signoff.agents.acp.claude_steering import ClaudeSteers
from signoff.agents.acp.codex_steering import CodexSteers
from signoff.agents.acp.connection import METHOD_NOT_FOUND, READ_AHEAD, AgentGone, Connection, RpcError, RpcId
from signoff.agents.acp.conversation import Conversation
from signoff.agents.acp.extra_options import ExtraOptions
from signoff.agents.acp.failures import Explainer
from signoff.agents.acp.forking import Bookmarks, fork_params
from signoff.agents.acp.mcp_servers import McpOffer
from signoff.agents.acp.options import Options
from signoff.agents.acp.outbox import Outbox
from signoff.agents.acp.own_conversations import HistoryReader, list_conversations
from signoff.agents.acp.prompts import as_written, attachment_block, text_block
from signoff.agents.acp.quirks import quirks_of
from signoff.agents.acp.requests import CANCELLED, ELICITATION
from signoff.agents.acp.settings import Settings
from signoff.agents.acp.steering import Steer, Steers
from signoff.agents.acp.subagents import PastSubagents
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.updates import UpdateTranslator
from signoff.agents.acp.wire import Json, at, fields, text
from signoff.agents.arguments import PathBase
from signoff.agents.catalogue import CATALOGUE, recognise
from signoff.agents.launch import Launch
from signoff.agents.opencode.database import database_path
from signoff.agents.opencode.resuming import ResumeMarks
from signoff.agents.port import Agent, AgentInfo, Emit
from signoff.agents.spec import AgentSpec
from signoff.boundary.views import FileView
from signoff.core.conversations import OwnConversation
from signoff.core.events import AgentExited, Ending, Level, NoticeRaised, TurnEnded
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.logins import LOGIN_SECONDS, LoginMethod, Visit
from signoff.core.mcp import McpStatus
from signoff.core.models import ModelChoice, ModelList
from signoff.core.prompts import Prompt
from signoff.core.redaction import redact
from signoff.core.requests import Answer
from signoff.core.transcript import Block, Notice
from signoff.core.value import replace
from signoff.processes.tasks import Tasks


class AcpAgent(Agent):
    _launch: Launch

    def __init__(self, spec: AgentSpec, timeout: float = 60) -> None:
        """`timeout` is how many seconds the agent has for each answer, other than to a prompt."""
        self._spec = spec
        self._timeout = timeout
        self._outbox = Outbox()
        self._emit = self._outbox.put
        self._explainer = Explainer(spec.title, "")
        self._connection: Connection | None = None
        self._conversation: Conversation | None = None
        self._marks: ResumeMarks | None = None
        self._ready = False
        self._closed = False
        self._directory, self._files = Path(), FileView()
        self._greeting: Json = {}
        self._session_params: Json = {}
        self._known: AgentSpec | None = None
        self._early = handshake.EarlyUpdates()
        self._past_subagents = PastSubagents()
        self._workflows = claude_tasks.Workflows()
        self._bookmarks = Bookmarks(self._emit)
        self._mcp = McpOffer(spec)
        self._banner = ""
        self._may_log_in = True
        self._login_method = ""
        self._visit: Visit | None = None
        self._reader: HistoryReader | None = None
        self._tasks = Tasks()

    async def connect(self, launch: Launch) -> None:
        await self._connect(self._prepared(launch))

    async def start(self, launch: Launch, emit: Emit) -> AgentInfo:
        spec = self._spec
        self._outbox.emit, launch = emit, self._prepared(launch)
        launch, version = self._mcp.prepare(launch), ""
        if program := opencode.program_in(spec.command):
            launch, version = await opencode.made_to_ask(program, launch, self._emit)
        await self._connect(launch)
        if not program and self._known is CATALOGUE["opencode"]:
            self._emit(opencode.NOT_MADE_TO_ASK)
        trust = await vibe.pass_trust_on(launch, self._ask, self._emit) if self._known is CATALOGUE["vibe"] else {}
        session_id, opened = await self._open_session(launch, trust)
        history, self._reader = self._reader.finish() if self._reader else [], None
        if version and not version.startswith("1.") and not launch.starter.is_confined:
            self._marks = ResumeMarks(database_path(launch.environment), version, session_id, self._emit)
        conversation = self._conversation = self._converse(launch, session_id, opened)
        gap = conversation.settings.learn_modes(self._spec, self._known)
        gap = asking.known_gap(self._spec, self._known, launch, self._emit) or gap
        # Kimi restores a session with the permissions that it last had, and reports its asking mode all the same.
        if self._early.mode_in_doubt or launch.resume:
            conversation.settings.doubt_mode()
        self._banner = pi.banner_in(opened)
        while self._early.kept:
            self.on_notification("session/update", self._early.kept.popleft())
        await conversation.settings.apply(with_model=False)
        if conversation.connection.has_ended:
            raise SignoffError.of(self._exit_failure(f"{spec.title} did not start"))
        self._ready = True
        return AgentInfo(
            self._spec.title,
            text(self._greeting, "agentInfo", "version"),
            session_id,
            str(launch.log),
            conversation.connection.child.pid,
            conversation.settings.options.choice,
            takes_images=bool(self._prompt_capabilities.get("image")),
            login_method=self._login_method,
            options=conversation.settings.extras.listed,
            asking_gap=gap,
            history=history,
            takes_steers=type(conversation.steers) is not Steers,
        )

    def prompt(self, prompt: Prompt, *, retry: bool = False) -> None:
        prompt = as_written(prompt, self._live.quirks, self._directory, self._files)
        if retry and self._early.replay.holds(prompt.text):
            self._emit(
                NoticeRaised(Level.INFO, "Sent “continue”, because the restored session already has your message")
            )
            prompt = Prompt(prompt.id, "continue")
        preamble = [text_block(prompt.preamble + "\n\n")] if prompt.preamble else []
        is_command = prompt.text.startswith("/") and prompt.text.split()[0][1:] in self._command_names
        self._bookmarks.before_prompt(prompt.id, self._live.quirks, is_repeat=retry)
        self._live.prompt(prompt.id, self._blocks(prompt), preamble, is_command=is_command)
        if self._marks:
            self._marks.clear_soon()

    def steer(self, prompt: Prompt) -> None:
        prompt = as_written(prompt, self._live.quirks, self._directory, self._files)
        self._live.steers.add(Steer(prompt.id, self._blocks(prompt)))

    def answer(self, request_id: str, answer: Answer) -> None:
        self._live.answer(request_id, answer)

    def stop(self) -> None:
        self._live.stop()

    def set_model(self, choice: ModelChoice) -> None:
        self._live.settings.choose_model(choice)
        self._live.apply_settings()

    def set_planning(self, planning: bool) -> None:
        self._live.settings.planning = planning
        self._live.apply_settings()

    def set_option(self, option_id: str, value: str) -> None:
        self._live.settings.extras.choose(option_id, value)
        self._live.apply_settings()

    def model_lists(self) -> Mapping[str, Callable[[], Awaitable[ModelList]]]:
        async def fetch() -> ModelList:
            return ModelList(self._spec.title, self._live.settings.options.models(self._spec.title))

        return {self._spec.title: fetch}

    def compact(self, turn_id: str) -> None:
        if name := next((name for name in ("compact", "compress") if name in self._command_names), None):
            self.prompt(Prompt(turn_id, f"/{name}"))
        else:
            failure = Failure(
                f"{self._spec.title} has no command to compact its context", remedy="Start a new session."
            )
            self._emit(TurnEnded(turn_id, Ending.FAILED, failure))

    async def end_job(self, job_id: str) -> None:
        if not self._live.subagents.end_job(job_id):
            await jobs.end_job(self._live.translator.tools, self._live.connection.child.pid, job_id)

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        return self._explainer.login_methods

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        self._visit = visit
        await self._authenticate(method.id, LOGIN_SECONDS)

    async def conversations(self) -> list[OwnConversation] | None:
        if at(self._greeting, "agentCapabilities", "sessionCapabilities", "list") is None:
            return None
        ask = partial(self._ask, f"{self._spec.title} could not list its conversations", "session/list")
        return await list_conversations(ask, self._base)

    async def history(self, conversation_id: str) -> list[Block]:
        title = self._spec.title
        if handshake.restoring_method(title, self._greeting) != "session/load":
            return [Notice(Level.INFO, f"{title} remembers this conversation, but cannot show it")]
        self._reader = reader = HistoryReader(conversation_id, self._base, quirks_of(self._known))
        params = {"sessionId": conversation_id, "cwd": str(self._directory), "mcpServers": []}
        await self._ask(f"{title} could not open the conversation", "session/load", params)
        return reader.finish()

    async def mcp_states(self) -> list[McpStatus]:
        return list(self._mcp.states.values())

    async def close(self, grace: float) -> None:
        self._closed = True
        self._tasks.cancel_now()
        self._outbox.close()
        clock = asyncio.get_running_loop().time
        deadline = clock() + grace
        try:
            if self._conversation:
                await self._conversation.wind_down(grace / 2)
        except asyncio.CancelledError:
            deadline = 0
            raise
        finally:
            if self._connection:
                await self._connection.close(max(0, deadline - clock()))
        if self._marks:
            await self._marks.close()

    def on_request(self, rpc_id: RpcId, method: str, params: Json) -> None:
        assert self._connection is not None
        if method not in CANCELLED:
            self._connection.refuse(rpc_id, METHOD_NOT_FOUND, f"signoff does not offer {method}")
        elif self._visit and method == ELICITATION and (page := logins.page_of(params)):
            self._tasks.spawn(self._visit(page))
            self._connection.respond(rpc_id, {"action": "accept"})  # the user has asked for this login
        elif self._ready and not self._closed:
            is_pi = self._known is CATALOGUE["pi"]
            self._live.on_request(rpc_id, method, pi.about_its_call(params) if is_pi else params)
            self._outbox.deliver()  # it may have begun a turn, which the session must know before it prompts
        else:
            self._connection.respond(rpc_id, CANCELLED[method])

    def on_notification(self, method: str, params: Json) -> None:
        conversation, update = self._conversation, fields(params, "update")
        if self._reader and method == "session/update":
            self._reader.take(params)
        if conversation is None:
            if method == "session/update" and not self._past_subagents.take(params):
                self._early.take(params)
                self._bookmarks.take(update)
        elif self._banner and text(update, "content", "text") == self._banner:
            self._banner = ""
        elif self._mcp.hear(method, params) or conversation.steers.hear(method, params):
            pass
        elif method == "session/update":
            if (sender := text(params, "sessionId")) in ("", conversation.session_id):
                self._bookmarks.take(update)
                conversation.on_update(update)
            conversation.on_subagents(sender, update)
            if text(update, "sessionUpdate").startswith("tool_call"):
                if self._marks:
                    self._marks.clear_soon()
                self._outbox.deliver()  # it may have changed a request, which the session must know before it allows
        elif method == "_claude/sdkMessage":
            call_id = conversation.subagents.wire_id(text(params, "message", "tool_use_id"))
            claude_tasks.follow(conversation.translator.tools, fields(params, "message") | {"tool_use_id": call_id})
            if self._workflows.has_last_ended(fields(params, "message")):
                conversation.stop_awaiting_calls()
        elif method == "$/cancel_request":
            conversation.on_cancel_request(params)
        elif method == "_session/retrying":  # Vibe
            conversation.translator.retrying(text(params, "detail") or text(params, "category"))

    def on_stray_error(self, error: RpcError) -> None:
        if self._conversation:
            self._conversation.on_stray_error(error)
        elif self._connection:
            self._connection.child.note(str(self._explainer.of("An error that answers no request", error)))

    def on_exit(self, status: int) -> None:
        if self._ready:
            self._live.on_exit()
            self._emit(AgentExited(status, self._live.connection.child.stderr_tail()))
            self._outbox.close(after_delivery=True)

    @property
    def _live(self) -> Conversation:
        assert self._conversation is not None, "the agent has not started"
        return self._conversation

    @property
    def _prompt_capabilities(self) -> Json:
        return fields(self._greeting, "agentCapabilities", "promptCapabilities")

    @property
    def _command_names(self) -> set[str]:
        return {command.name for command in self._live.translator.commands} | self._live.quirks.unlisted_commands

    @property
    def _base(self) -> PathBase:
        return PathBase(str(self._directory), self._launch.home, quirks_of(self._known).folder_arguments, self._files)

    def _prepared(self, launch: Launch) -> Launch:
        spec, typed = self._spec, launch.login.variables if launch.login else {}
        self._directory, self._files = launch.directory, launch.files
        self._explainer = Explainer(spec.title, str(launch.log), spec.login, key_in_use=logins.TYPED if typed else "")
        launch = replace(launch, environment={**spec.trusting, **launch.environment, **spec.environment, **typed})
        return pi.made_to_ask(spec.command, launch) if pi.is_started_by(spec.command) else launch

    def _blocks(self, prompt: Prompt) -> list[Json]:
        blocks = [text_block(prompt.text)] if prompt.text or not prompt.attachments else []
        takes = self._prompt_capabilities | (
            {"embeddedContext": False} if self._live.quirks.mishandles_embedding else {}
        )
        return blocks + [attachment_block(attachment, takes) for attachment in prompt.attachments]

    async def _connect(self, launch: Launch) -> None:
        title, self._launch = self._spec.title, launch
        child = await launch.start_process(
            [*self._spec.command, *self._mcp.arguments(launch.mcp)], line_limit=READ_AHEAD
        )
        self._connection = Connection(child, self)
        if self._closed:
            await self._connection.close(0)
        self._greeting = await self._ask(f"{title} did not start", "initialize", handshake.greeting())
        handshake.check_version(title, self._greeting)
        self._known = recognise(text(self._greeting, "agentInfo", "name"))
        if not self._spec.is_named and (name := handshake.name_in(self._greeting)):
            self._spec, self._explainer = replace(self._spec, title=name), replace(self._explainer, title=name)
        self._explainer = self._explainer.knowing(self._spec, self._known, self._greeting)

    async def _log_in_unattended(self) -> bool:
        """For an agent that wants a login before it has a session. False if that needs the user."""
        assert self._connection is not None
        if self._conversation or not self._may_log_in:
            return False
        self._may_log_in = False
        if self._known is CATALOGUE["codex"] and (keyed := await codex_key.unstored(self._spec, self._launch)):
            await self._connection.close(0)
            await self._connect(keyed.launch)
            await self._authenticate(keyed.method_id, self._timeout)
            key = f"the key in {keyed.variable}"
            self._explainer = replace(self._explainer, key_in_use=key)
            self._emit(NoticeRaised(Level.INFO, f"{self._spec.title} has no login, so it uses {key}"))
            return True
        self._login_method = logins.unattended_method(self._explainer.login_methods, self._known, self._launch)
        if self._login_method:
            await self._authenticate(self._login_method, self._timeout)
        return bool(self._login_method)

    async def _authenticate(self, method_id: str, timeout: float) -> None:
        self._may_log_in = False
        what = f"The login to {self._spec.title} failed"
        try:
            await self._ask(what, "authenticate", {"methodId": method_id}, timeout=timeout)
        except SignoffError as error:
            raise SignoffError.of(replace(error.failure, what=what, kind=FailureKind.LOGIN)) from error

    async def _open_session(self, launch: Launch, more: Json) -> tuple[str, Json]:
        title = self._spec.title
        own = claude.session_params(launch.restricted) if self._known is CATALOGUE["claude"] else {}
        servers = self._mcp.for_session(launch.mcp, self._known, self._greeting)
        params = self._session_params = {"cwd": str(launch.directory), "mcpServers": servers, **own, **more}
        ask = partial(self._ask, on_reply=self._early.note_opened)
        if resume := launch.resume:
            if launch.fork_at:
                resume = await self._fork(launch.fork_at, params | {"sessionId": resume})
            method, what = handshake.restoring_method(title, self._greeting), f"{title} could not restore the session"
            self._early.loading = method == "session/load"
            if launch.wants_history:
                self._reader = HistoryReader(resume, self._base, quirks_of(self._known))
            restored = await ask(what, method, params | {"sessionId": resume}, FailureKind.SESSION_GONE)
            return resume, restored
        opened = await ask(what := f"{title} could not open a session", "session/new", params)
        if not (session_id := text(opened, "sessionId")):
            raise SignoffError(what, "Its answer has no session id.", f"The agent's log is {launch.log}")
        return session_id, opened

    async def _fork(self, bookmark: str, params: Json) -> str:
        """The fork is then loaded like any other session, which has the agent list its commands and history."""
        what = f"{self._spec.title} could not fork the session"
        forked = await self._ask(what, "session/fork", fork_params(bookmark, params), FailureKind.SESSION_GONE)
        if not (session_id := text(forked, "sessionId")):
            raise SignoffError(what, "Its answer has no session id.", kind=FailureKind.SESSION_GONE)
        return session_id

    def _converse(self, launch: Launch, session_id: str, opened: Json) -> Conversation:
        assert self._connection is not None
        options = Options()
        options.absorb(opened)
        self._known = self._known or recognise("", options.offered("mode"))
        quirks = quirks_of(self._known)
        ids = map(partial("{}-{}".format, secrets.token_hex(6)), itertools.count(1))
        tools = ToolCalls(self._base, ids, self._emit, quirks, self._mcp.names)

        async def ask(what: str, method: str, params: Json) -> Json:
            return await self._ask(what, method, {"sessionId": session_id} | params)

        caveats = claude.OPTION_CAVEATS if self._known is CATALOGUE["claude"] else {}
        extras = ExtraOptions(self._spec.title, options, launch.options, caveats, self._emit)
        settings = Settings(self._spec.title, options, extras, ask, self._emit)
        translator = UpdateTranslator(tools, ids, self._emit, quirks.remarks)
        record = kimi.TurnRecord(launch, session_id).failure_since if self._known is CATALOGUE["kimi"] else None
        steers = self._make_steers(session_id, tools)
        return Conversation(
            session_id, self._connection, translator, settings, self._explainer, ids, self._emit, quirks, steers, record
        )

    def _make_steers(self, session_id: str, tools: ToolCalls) -> Steers:
        assert self._connection is not None

        async def load() -> None:
            params = self._session_params | {"sessionId": session_id}
            self._live.settings.options.absorb(await self._ask("Its history could not be read", "session/load", params))

        known = self._known if fields(self._greeting, "_meta", "steering").get("supported") else None
        if known is CATALOGUE["claude"]:
            return ClaudeSteers(self._connection, session_id, self._emit)
        if known is CATALOGUE["codex"]:
            return CodexSteers(self._connection, session_id, self._emit, load, tools.is_job)
        return Steers(self._connection, session_id, self._emit)

    async def _ask(
        self,
        what: str,
        method: str,
        params: Json,
        kind: FailureKind = FailureKind.OTHER,
        on_reply: Callable[[], None] = lambda: None,
        timeout: float | None = None,
    ) -> Json:
        assert self._connection is not None
        timeout = timeout or self._timeout
        try:
            return await self._connection.call(method, params, timeout, on_reply)
        except RpcError as error:
            failure = self._explainer.of(what, error, kind)
        except AgentGone:
            failure = self._exit_failure(what)
        except TimeoutError:
            why = f"It timed out: no answer to {method} in {timeout:g} s."
            failure = self._process_failure(what, why, FailureKind.TIMEOUT)
        if failure.kind is FailureKind.LOGIN and await self._log_in_unattended():
            return await self._ask(what, method, params, kind, on_reply)
        raise SignoffError.of(failure)

    def _exit_failure(self, what: str) -> Failure:
        assert self._connection is not None
        status = self._connection.child.returncode or 0
        return self._process_failure(
            what, f"It exited with status {status}." if status >= 0 else f"Signal {-status} ended it."
        )

    def _process_failure(self, what: str, why: str, kind: FailureKind = FailureKind.OTHER) -> Failure:
        assert self._connection is not None
        remedy = f"Check that `{shlex.join(self._spec.command)}` starts an ACP agent. Its log is {self._explainer.log}"
        return Failure(what, f"{why}\n{self._connection.child.stderr_tail()}".strip(), redact(remedy), kind)
