"""OpenCode 2 and 1 over HTTP, behind the agent port."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from signoff.agents.launch import Launch
from signoff.agents.literal import literal
from signoff.agents.opencode import logins
from signoff.agents.opencode.calls import LIST_NAME, Calls, Invocation, fingerprint, not_forked
from signoff.agents.opencode.client import TIMEOUT, Refused, understood
from signoff.agents.opencode.connection import ServerConnection
from signoff.agents.opencode.database import database_path
from signoff.agents.opencode.mcp import McpList
from signoff.agents.opencode.own_conversations import list_conversations, read_history
from signoff.agents.opencode.profile_option import ProfileOption
from signoff.agents.opencode.resuming import ResumeMarks
from signoff.agents.opencode.stream import EventStream
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.opencode.turns import TurnTracker
from signoff.agents.opencode.v2_calls import V2Calls
from signoff.agents.port import Agent, AgentInfo, Emit
from signoff.core.conversations import OwnConversation
from signoff.core.events import (
    AgentEvent,
    AgentExited,
    BackgroundChanged,
    CommandsListed,
    ModelReported,
    ModelsChanged,
    PromptBookmarked,
    TurnEnded,
    UsageUpdated,
)
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.logins import LoginMethod, Visit
from signoff.core.mcp import McpStatus
from signoff.core.models import ModelChoice, ModelList, Provider
from signoff.core.prompts import Prompt
from signoff.core.requests import Answer
from signoff.core.transcript import Block
from signoff.core.value import replace

# To interrupt a turn before leaving, whatever the grace.
_LEAST_FAREWELL = 1.0


class OpenCodeAgent(Agent):
    _calls: Calls
    _turns: TurnTracker
    _profiles: ProfileOption
    _stream: EventStream
    _mcp: McpList

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._url: str | None = None
        self._give_up_after = math.inf
        self._connection = ServerConnection()
        self._tasks = AdapterTasks(self._report)
        self._emit: Emit | None = None
        """None before the start and after the end."""
        self._marks: ResumeMarks | None = None
        self._has_session = False
        self._is_new = False
        self._has_history = False
        self._reported: ModelChoice | None = None
        self._context_limits: dict[str, int | None] = {}
        self._commands: set[str] = set()
        self._commands_listed = asyncio.Event()

    @classmethod
    def attached(cls, url: str, give_up_after: float = 30) -> Self:
        """Use a server that the user runs. It counts as gone once it could not be reached for that many seconds."""
        agent = cls(())
        agent._url, agent._give_up_after = url, give_up_after
        return agent

    async def connect(self, launch: Launch) -> None:
        with understood("OpenCode's answer"):
            if self._url is None:
                self._calls = await self._connection.start(self._command, launch)
            else:
                self._calls = await self._connection.attach(self._url, launch)

    async def start(self, launch: Launch, emit: Emit) -> AgentInfo:
        await self.connect(launch)
        connection, calls = self._connection, self._calls
        with understood("OpenCode's answer"):
            self._profiles = ProfileOption(calls, launch.options, self._report)
            resume, copied_cost = await self._fork(launch) if launch.fork_at else (launch.resume, 0.0)
            self._reported = await calls.open(resume)
        self._has_session, self._is_new = True, launch.resume is None or bool(launch.fork_at)
        self._has_history = launch.resume is not None
        history = await self.history(resume) if resume and launch.wants_history else ()
        if connection.server and isinstance(calls, V2Calls) and not launch.starter.is_confined:
            database, session_id = database_path(launch.environment), calls.translator.session_id
            self._marks = calls.marks = ResumeMarks(database, connection.version, session_id, self._report)
        self._mcp = McpList(calls.client, calls.translator.mcp_servers, is_v2=isinstance(calls, V2Calls))
        self._mcp.add(launch.mcp, self._tasks if connection.server else None)
        self._turns = TurnTracker(calls, self._tasks, self._report)
        self._stream = EventStream(
            calls.client, calls.EVENTS, self._turns.sync.feed, self._turns.mend_gap, self._report
        )
        following = self._tasks.spawn(self._follow())
        await self._await_stream()
        self._emit = emit
        self._tasks.spawn(self._introduce())
        if connection.server:
            self._tasks.spawn(self._watch_process(following))
        elif launch.resume:
            self._tasks.spawn(self._turns.mend_gap())  # a turn may have gone on without us
        return AgentInfo(
            "OpenCode",
            connection.version,
            calls.translator.session_id,
            connection.log,
            connection.server.child.pid if connection.server else None,
            self._reported,
            takes_reasons=True,
            takes_images=True,
            takes_steers=isinstance(calls, V2Calls),
            # OpenCode 1 must reload for a new key, which would end the turns of the server's other clients.
            # In a sandbox, the key would reach only its private copy of the logins.
            takes_keys=connection.server is not None and not launch.starter.is_confined,
            reads_others=True,
            copied_cost=copied_cost,
            options=self._profiles.listed,
            history=history,
        )

    def prompt(self, prompt: Prompt, *, retry: bool = False) -> None:
        async def send() -> None:
            await self._mcp.prepare()
            command = await self._invocation(prompt.text)
            if self._has_history and not command:  # a command's messages have no id of ours, or not all of them
                self._report(PromptBookmarked(prompt.id, fingerprint(prompt)))
            self._has_history = True
            await self._calls.send(prompt, command, retry)

        async def was_kept() -> bool:
            """Ahead of a command, the preamble is a message of its own, which nothing takes back."""
            return bool(await self._invocation(prompt.text)) or await self._calls.has_message(prompt)

        self._profiles.put_into_force()
        self._turns.begin(prompt.id, send, was_kept if prompt.preamble else None)

    def steer(self, prompt: Prompt) -> None:
        self._turns.steer(prompt)

    def compact(self, turn_id: str) -> None:
        self._turns.begin(turn_id, lambda: self._calls.compact(self._calls.model or self._reported))

    def answer(self, request_id: str, answer: Answer) -> None:
        self._turns.requests.answer(request_id, answer)

    def stop(self) -> None:
        self._turns.stop()

    def set_model(self, choice: ModelChoice) -> None:
        self._calls.model = choice
        self._tasks.in_order(self._apply_choices)

    def set_planning(self, planning: bool) -> None:
        self._calls.planning = planning
        self._tasks.in_order(self._apply_choices)

    def set_option(self, option_id: str, value: str) -> None:
        self._profiles.choose(value, is_in_turn=self._turns.is_running)
        self._tasks.in_order(self._apply_choices)

    def model_lists(self) -> Mapping[str, Callable[[], Awaitable[ModelList]]]:
        return {LIST_NAME: self._list_models}

    async def end_job(self, job_id: str) -> None:
        await self._calls.end_job(job_id)

    async def mcp_states(self) -> list[McpStatus]:
        return await self._mcp.states()

    async def saved_approvals(self) -> Mapping[str, str]:
        return await self._calls.saved_approvals()

    async def remove_saved_approval(self, approval_id: str) -> None:
        await self._calls.remove_saved_approval(approval_id)

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        with understood("OpenCode's ways to log in"):
            return await logins.login_methods(self._calls)

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        with understood("OpenCode's answer to the login"):
            await logins.log_in(self._calls, method, values, visit)

    async def conversations(self) -> list[OwnConversation]:
        with understood("OpenCode's list of conversations"):
            return await list_conversations(self._calls)

    async def history(self, conversation_id: str) -> list[Block]:
        with understood("OpenCode's history"):
            return await read_history(self._calls, conversation_id)

    async def key_providers(self) -> tuple[Provider, ...]:
        with understood("OpenCode's list of providers"):
            return tuple(sorted(await self._calls.key_providers(), key=lambda provider: provider.name.casefold()))

    async def connect_key(self, provider_id: str, key: str) -> None:
        self._calls.client.secrets.append(key)
        await self._calls.connect_key(provider_id, key)
        asyncio.get_running_loop().call_soon(self._report, ModelsChanged())

    async def close(self, grace: float) -> None:
        self._emit = None
        deadline = asyncio.get_running_loop().time() + grace
        try:
            if self._has_session:
                self._turns.requests.recall_consents()
            await self._tasks.close()
            if self._has_session:
                with contextlib.suppress(SignoffError, TimeoutError), understood("OpenCode's answer"):
                    await asyncio.wait_for(self._leave(), max(grace, _LEAST_FAREWELL))
        finally:
            await self._connection.close(max(0, deadline - asyncio.get_running_loop().time()))
        if self._marks:
            await self._marks.close()

    @property
    def _is_unused(self) -> bool:
        return self._is_new and not self._turns.has_run

    async def _fork(self, launch: Launch) -> tuple[str, float]:
        """Returns the copy's id, and the cost that came along with its messages."""
        assert launch.resume
        try:
            session_id = await self._calls.fork(launch.resume, launch.fork_at)
        except Refused as error:
            raise not_forked(error.failure.why) from error
        return session_id, float((await self._calls.session(session_id)).get("cost") or 0)

    async def _leave(self) -> None:
        if not self._connection.server:  # our own takes them with it
            for job_id in list(self._calls.translator.jobs):
                await self._calls.end_job(job_id)
        await self._turns.abandon()
        # Otherwise each launch would leave an empty session for `opencode --continue` to find.
        if self._is_unused:
            await self._calls.delete()

    def _report(self, event: AgentEvent) -> None:
        match event:
            case ModelReported(choice) if choice == self._reported:
                return
            case ModelReported(choice):
                self._reported = choice
            case UsageUpdated(usage) if self._reported:
                event = replace(event, usage=replace(usage, context_limit=self._context_limits.get(self._reported.id)))
            case BackgroundChanged() if self._marks:
                self._marks.clear_soon()
            case CommandsListed(commands):
                self._commands = {command.name for command in commands}
                self._profiles.report()  # they are listed at the start, and after each change of the config
            case TurnEnded() if self._calls.model:
                self._report(ModelReported(self._calls.model))
        if self._emit:
            self._emit(event)

    async def _await_stream(self) -> None:
        try:
            await asyncio.wait_for(self._stream.connected.wait(), min(TIMEOUT, self._give_up_after + 5))
        except TimeoutError as error:
            what, remedy = "OpenCode's event stream timed out", f"See {self._connection.log}."
            raise SignoffError(what, remedy=remedy, kind=FailureKind.TIMEOUT) from error

    async def _introduce(self) -> None:
        try:
            for notice in self._calls.notices:
                self._report(notice)
            self._report(CommandsListed(await self._calls.commands()))
        finally:
            self._commands_listed.set()

    async def _invocation(self, text: str) -> Invocation | None:
        if not text.startswith("/"):
            return None
        await self._commands_listed.wait()
        name, *arguments = text.split(maxsplit=1)
        if name[1:] not in self._commands or not (command := self._calls.command_named(name[1:])):
            return None
        base = self._calls.base
        words = await asyncio.to_thread(literal, "".join(arguments), Path(base.directory), base.files, is_command=True)
        return Invocation(command, words)

    async def _apply_choices(self) -> None:
        self._profiles.report()
        choice = self._calls.model
        await self._calls.apply_choices()
        if choice and (self._calls.SWITCHES_MID_TURN or not self._turns.is_running):
            self._report(ModelReported(choice))

    async def _list_models(self) -> ModelList:
        with understood("OpenCode's list of models"):
            listed = await self._calls.models()
        self._context_limits = {model.id: model.context for model in listed.models}
        return listed

    async def _follow(self) -> None:
        cause = await self._stream.follow(self._give_up_after)
        if not self._connection.server:
            await self._exited(AgentExited(None, str(cause)))

    async def _watch_process(self, following: asyncio.Task[None]) -> None:
        assert self._connection.server
        child = self._connection.server.child
        status = await child.wait()
        self._stream.last = True
        await asyncio.wait([following], timeout=1)
        await self._exited(AgentExited(status, child.stderr_tail()))

    async def _exited(self, event: AgentExited) -> None:
        await self._tasks.close()
        self._turns.report_refusal()
        self._report(event)
        self._emit = None
