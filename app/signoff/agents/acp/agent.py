"""Any agent that speaks version 1 of the Agent Client Protocol on its stdin and stdout."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from signoff.agents.acp import asking, claude_tasks, jobs, logins, opencode, pi, vibe
from signoff.agents.acp.connection import METHOD_NOT_FOUND, RpcError, RpcId
from signoff.agents.acp.conversation import Conversation
from signoff.agents.acp.forking import Bookmarks
from signoff.agents.acp.link import Link
from signoff.agents.acp.mcp_servers import McpOffer
from signoff.agents.acp.opening import Opening
from signoff.agents.acp.outbox import Outbox
from signoff.agents.acp.own_conversations import list_conversations
from signoff.agents.acp.prompts import Defuse, attachment_block, defuser, text_block
from signoff.agents.acp.requests import CANCELLED, ELICITATION
from signoff.agents.acp.steering import Steer, Steers
from signoff.agents.acp.wire import Json, at, fields, text
from signoff.agents.catalogue import CATALOGUE
from signoff.agents.launch import Launch
from signoff.agents.opencode.database import database_path
from signoff.agents.opencode.resuming import ResumeMarks
from signoff.agents.port import Agent, AgentInfo, Emit
from signoff.agents.spec import AgentSpec
from signoff.core.conversations import OwnConversation
from signoff.core.events import AgentExited, Ending, Level, NoticeRaised, TurnEnded
from signoff.core.failure import Failure, SignoffError
from signoff.core.logins import LOGIN_SECONDS, LoginMethod, Visit
from signoff.core.mcp import McpStatus
from signoff.core.models import ModelChoice, ModelList
from signoff.core.prompts import Prompt
from signoff.core.requests import Answer
from signoff.core.transcript import Block
from signoff.processes.tasks import Tasks


class AcpAgent(Agent):
    def __init__(self, spec: AgentSpec, timeout: float = 60) -> None:
        """`timeout` is how many seconds the agent has for each answer, other than to a prompt."""
        self._outbox = Outbox()
        self._emit = self._outbox.put
        self._mcp = McpOffer(spec)
        self._bookmarks = Bookmarks(self._emit)
        self._link = Link(spec, timeout, self._mcp, self, self._emit)
        self._opening = Opening(self._link, self._mcp, self._bookmarks, self._emit)
        self._conversation: Conversation | None = None
        self._marks: ResumeMarks | None = None
        self._ready = False
        self._banner = ""
        self._visit: Visit | None = None
        self._tasks = Tasks()

    async def connect(self, launch: Launch) -> None:
        await self._link.connect(self._link.prepared(launch))

    async def start(self, launch: Launch, emit: Emit) -> AgentInfo:
        link, opening, spec = self._link, self._opening, self._link.spec
        self._outbox.emit, launch = emit, link.prepared(launch)
        launch, version = self._mcp.prepare(launch), ""
        if program := opencode.program_in(spec.command):
            launch, version = await opencode.made_to_ask(program, launch, self._emit)
        await link.connect(launch)
        if not program and link.known is CATALOGUE["opencode"]:
            self._emit(opencode.NOT_MADE_TO_ASK)
        trust = await vibe.pass_trust_on(launch, link.ask, self._emit) if link.known is CATALOGUE["vibe"] else {}
        session_id, opened = await opening.open(launch, trust)
        history, link.may_log_in = opening.take_history(), False
        if version and not version.startswith("1.") and not launch.starter.is_confined:
            self._marks = ResumeMarks(database_path(launch.environment), version, session_id, self._emit)
        conversation = self._conversation = opening.converse(launch, session_id, opened)
        gap = conversation.settings.learn_modes(link.spec, link.known)
        gap = asking.known_gap(link.spec, link.known, launch, self._emit) or gap
        # Kimi restores a session with the permissions that it last had, and reports its asking mode all the same.
        if opening.early.mode_in_doubt or launch.resume:
            conversation.settings.doubt_mode()
        self._banner = pi.banner_in(opened)
        while opening.early.kept:
            self.on_notification("session/update", opening.early.kept.popleft())
        await conversation.settings.apply(with_model=False)
        if conversation.connection.has_ended:
            raise SignoffError.of(link.exit_failure(f"{spec.title} did not start"))
        self._ready = True
        return AgentInfo(
            link.spec.title,
            text(link.greeting, "agentInfo", "version"),
            session_id,
            str(launch.log),
            conversation.connection.child.pid,
            conversation.settings.options.choice,
            takes_images=bool(self._prompt_capabilities.get("image")),
            login_method=link.login_method,
            options=conversation.settings.extras.listed,
            asking_gap=gap,
            history=history,
            takes_steers=type(conversation.steers) is not Steers,
        )

    def prompt(self, prompt: Prompt, *, retry: bool = False) -> None:
        if retry and self._opening.early.replay.holds(prompt.text):
            self._emit(
                NoticeRaised(Level.INFO, "Sent “continue”, because the restored session already has your message")
            )
            prompt = Prompt(prompt.id, "continue")
        preamble = [text_block(prompt.preamble + "\n\n", self._defuser(prompt))] if prompt.preamble else []
        is_command = prompt.text.startswith("/") and prompt.text.split(maxsplit=1)[0][1:] in self._command_names
        self._bookmarks.before_prompt(prompt.id, self._live.quirks, is_repeat=retry)
        self._live.prompt(prompt.id, self._blocks(prompt), preamble, is_command=is_command)
        if self._marks:
            self._marks.clear_soon()

    def steer(self, prompt: Prompt) -> None:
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
            return ModelList(self._link.spec.title, self._live.settings.options.models(self._link.spec.title))

        return {self._link.spec.title: fetch}

    def compact(self, turn_id: str) -> None:
        if name := next((name for name in ("compact", "compress") if name in self._command_names), None):
            self.prompt(Prompt(turn_id, f"/{name}"))
        else:
            failure = Failure(
                f"{self._link.spec.title} has no command to compact its context", remedy="Start a new session."
            )
            self._emit(TurnEnded(turn_id, Ending.FAILED, failure))

    async def end_job(self, job_id: str) -> None:
        if not self._live.subagents.end_job(job_id):
            await jobs.end_job(self._live.translator.tools, self._live.connection.child.pid, job_id)

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        return self._link.explainer.login_methods

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        self._visit = visit
        await self._link.authenticate(method.id, LOGIN_SECONDS)

    async def conversations(self) -> list[OwnConversation] | None:
        if at(self._link.greeting, "agentCapabilities", "sessionCapabilities", "list") is None:
            return None
        ask = partial(self._link.ask, f"{self._link.spec.title} could not list its conversations", "session/list")
        return await list_conversations(ask, self._link.base)

    async def history(self, conversation_id: str) -> list[Block]:
        return await self._opening.read(conversation_id)

    async def mcp_states(self) -> list[McpStatus]:
        return list(self._mcp.states.values())

    async def close(self, grace: float) -> None:
        self._link.is_closed = True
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
            await self._link.close(max(0, deadline - clock()))
        if self._marks:
            await self._marks.close()

    def on_request(self, rpc_id: RpcId, method: str, params: Json) -> None:
        if method not in CANCELLED:
            self._link.connection.refuse(rpc_id, METHOD_NOT_FOUND, f"signoff does not offer {method}")
        elif self._visit and method == ELICITATION and (page := logins.page_of(params)):
            self._tasks.spawn(self._visit(page))
            self._link.connection.respond(rpc_id, {"action": "accept"})  # the user has asked for this login
        elif self._ready and not self._link.is_closed:
            is_pi = self._link.known is CATALOGUE["pi"]
            self._live.on_request(rpc_id, method, pi.about_its_call(params) if is_pi else params)
            self._outbox.deliver()  # it may have begun a turn, which the session must know before it prompts
        else:
            self._link.connection.respond(rpc_id, CANCELLED[method])

    def on_notification(self, method: str, params: Json) -> None:
        conversation, update = self._conversation, fields(params, "update")
        if conversation is None:
            if method == "session/update":
                self._opening.hear(params)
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
            conversation.on_claude_task(fields(params, "message"))
        elif method == "$/cancel_request":
            conversation.on_cancel_request(params)
        elif method == "_session/retrying":  # Vibe
            conversation.translator.retrying(text(params, "detail") or text(params, "category"))

    def on_stray_error(self, error: RpcError) -> None:
        if self._conversation:
            self._conversation.on_stray_error(error)
        else:
            self._link.connection.child.note(str(self._link.explainer.of("An error that answers no request", error)))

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
        return fields(self._link.greeting, "agentCapabilities", "promptCapabilities")

    @property
    def _command_names(self) -> set[str]:
        return {command.name for command in self._live.translator.commands} | self._live.quirks.unlisted_commands

    def _defuser(self, prompt: Prompt) -> Defuse | None:
        return defuser(prompt, self._live.quirks, self._link.launch.directory, self._link.launch.files)

    def _blocks(self, prompt: Prompt) -> list[Json]:
        defuse = self._defuser(prompt)
        blocks = [text_block(prompt.text, defuse)] if prompt.text or not prompt.attachments else []
        takes = self._prompt_capabilities | (
            {"embeddedContext": False} if self._live.quirks.mishandles_embedding else {}
        )
        return blocks + [attachment_block(attachment, takes, defuse) for attachment in prompt.attachments]
