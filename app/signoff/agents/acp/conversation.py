"""The turns of one open session: prompts out, updates and requests in, and Stop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from signoff.agents.acp.claude_tasks import Workflows
from signoff.agents.acp.compactions import Compactions
from signoff.agents.acp.connection import Connection, RpcError, RpcId, rpc_id_of
from signoff.agents.acp.failures import Explainer
from signoff.agents.acp.jobs import StoppedCommands, drop_dead_jobs
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.requests import CANCELLED, AcpRequests
from signoff.agents.acp.settings import Settings
from signoff.agents.acp.steering import Steers
from signoff.agents.acp.subagents import Subagents
from signoff.agents.acp.updates import UpdateTranslator
from signoff.agents.acp.wire import Json, text
from signoff.agents.port import Emit
from signoff.core.events import (
    Ending,
    Level,
    NoticeRaised,
    PreambleLost,
    PreambleSent,
    RequestExpired,
    TurnEnded,
    TurnStarted,
)
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.redaction import redact
from signoff.core.requests import Answer, Deny, Withdraw
from signoff.core.value import replace
from signoff.processes.tasks import Tasks

_GEMINI_MODE = "[MODE_UPDATE] "
_CANCELLED_CODE = -32800
_MODE_RESETS = 5
"""In one turn. Beyond that, we and the agent would only be taking turns at changing it."""
_FORGOTTEN = "The agent leaves this prompt, and what came of it, out of its memory."
_NO_REPLY = "It gave no reason. Some agents do this when the model's provider refuses the request."
_CUT_SHORT = {
    "max_tokens": "The reply was cut off at the model's output limit",
    "max_turn_requests": "The agent stopped at its limit of model calls for one turn",
}


@dataclass(slots=True)
class _Exchange:
    id: str
    prompted: bool = True
    """Otherwise it stands for requests from background work, and lasts until what they asked for is over."""
    sent: bool = False
    expects_reply: bool = True
    asked: bool = False
    denied: bool = False
    stray_error: RpcError | None = None
    began: float = field(default_factory=time.time)
    over: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class Conversation:
    session_id: str
    connection: Connection
    translator: UpdateTranslator
    settings: Settings
    explainer: Explainer
    ids: Iterator[str]
    emit: Emit
    quirks: Quirks
    steers: Steers
    recorded_failure: Callable[[float], Awaitable[str]] | None = None
    """For an agent that keeps failures to itself: why the turn that began at this time failed, if it did."""

    def __post_init__(self) -> None:
        self._tools = self.translator.tools
        self._requests = AcpRequests(self.connection, self._tools, self.ids, self.emit, self.quirks)
        self.subagents = Subagents(self.session_id, self._tools, self._cancel)
        self._workflows = Workflows(self._tools)
        self._compactions = Compactions(self.explainer.title)
        self._turn: _Exchange | None = None
        self._stopped = False
        """From Stop until the next prompt is sent."""
        self._stopped_commands = StoppedCommands()
        self._mode_resets = 0
        self._tasks = Tasks()
        self.steers.on_delivery = self.translator.end_text

    def prompt(self, turn_id: str, blocks: list[Json], preamble: list[Json], *, is_command: bool) -> None:
        self._turn = _Exchange(turn_id, expects_reply=not is_command)
        self.steers.begin_turn([] if is_command else blocks)
        # A command must come first to be recognised, so the session keeps its preamble for the next prompt.
        self._tasks.spawn(self._send(self._turn, blocks, [] if is_command else preamble))

    def answer(self, request_id: str, answer: Answer) -> None:
        turn = self._turn
        if turn and isinstance(answer, Deny):
            turn.denied, self.translator.progressed = True, False
        self._requests.answer(request_id, answer)
        self.steers.note_asking(bool(self._requests))
        self._end_if_unprompted_and_done()

    def stop(self) -> None:
        self._stopped = True
        self.steers.close()
        if not self.quirks.commands_survive_stop:
            self._stopped_commands.note(self._tools.running, self.connection.child.pid)
        if self._turn is None or self._turn.sent or not self._turn.prompted:
            self._cancel(self.session_id)
        self._requests.withdraw_all()
        self.subagents.stop()
        if self._turn and not (self._turn.sent and self._turn.prompted):
            self._end(Ending.STOPPED)

    def apply_settings(self) -> None:
        self._tasks.spawn(self._apply_settings())

    async def wind_down(self, timeout: float) -> None:
        if turn := self._turn:
            self.stop()
            with suppress(TimeoutError):
                await asyncio.wait_for(turn.over.wait(), timeout)
        self._tasks.cancel_now()

    def on_subagents(self, session_id: str, update: Json) -> None:
        """Takes the updates of every session."""
        if theirs := self.subagents.hear(session_id, update, stopped=self._stopped):
            self._tools.update(theirs, stopped=self._stopped)
            self._requests.follow(theirs)
        if theirs or text(update, "sessionUpdate") == "subagent_update":
            self.translator.progressed = True
            self._end_if_unprompted_and_done()

    def on_update(self, update: Json) -> None:
        if self._workflows.takes(update):
            return
        kind = text(update, "sessionUpdate")
        mode = text(update, "currentModeId") if kind == "current_mode_update" else ""
        if kind == "agent_message_chunk" and (words := text(update, "content", "text")).startswith(_GEMINI_MODE):
            mode = words.removeprefix(_GEMINI_MODE)
            mode = mode if mode in self.settings.options.offered("mode") else ""
        if kind == "compaction_update":
            self.translator.end_text()
            if notice := self._compactions.notice_of(update):
                self.emit(notice)
        elif not mode and kind != "config_option_update":
            in_turn = self._turn is not None and self._turn.sent
            self.translator.translate(update, in_turn=in_turn, stopped=in_turn and self._stopped)
            if kind == "agent_message_chunk" and text(update, "content", "text"):
                self._tools.note_reply()
            if kind.startswith("tool_call"):
                self._requests.follow(update)
                self._end_if_unprompted_and_done()
        elif self.settings.observe(update, mode):
            self._set_mode_back()

    def on_request(self, rpc_id: RpcId, method: str, params: Json) -> None:
        if self._requests.id_of(rpc_id):
            return
        params, sender = self.subagents.placed(params), text(params, "sessionId")
        call = self._tools.find(text(params, "toolCall", "toolCallId"))
        if self._stopped or self.subagents.is_stopped(sender) or (call and call.stopped and not call.status.is_over):
            self.connection.respond(rpc_id, CANCELLED[method])
            return
        if self._turn is None:
            self._turn = _Exchange(next(self.ids), prompted=False)
            self.emit(TurnStarted(self._turn.id))
        self._turn.asked = True
        self._workflows.note_request(text(params, "toolCall", "toolCallId"))
        self._requests.open(rpc_id, method, params, self.subagents.name_of(sender))
        self.steers.note_asking(True)

    def on_claude_task(self, message: Json) -> None:
        """Once the workflows are over, a turn that only stands for their requests must not wait for the results."""
        if self._workflows.has_last_ended(message):
            self._requests.allowed.clear()
            self._end_if_unprompted_and_done()

    def on_cancel_request(self, params: Json) -> None:
        if request_id := self._requests.id_of(rpc_id_of(params, "requestId")):
            self.emit(RequestExpired(request_id, "The agent took it back."))
            self.answer(request_id, Withdraw())

    def on_stray_error(self, error: RpcError) -> None:
        if self._turn:
            self._turn.stray_error = error
        failure = self.explainer.of(f"Something from {self.explainer.title} was lost", error)
        self.emit(NoticeRaised(Level.ERROR, failure.what, f"{failure.why}\n{failure.remedy}"))

    def on_exit(self) -> None:
        """An agent that said why it was failing has refused, not crashed."""
        self._tools.report_held_back()
        self.subagents.on_exit()
        self._tasks.cancel_now()
        turn = self._turn
        if turn and turn.sent and not self._stopped:
            chat = self.translator.take_held()
            if chat or self.translator.failing or (turn.stray_error and turn.stray_error.message):
                self._end(Ending.FAILED, self.explainer.of_turn(turn.stray_error or RpcError(None, ""), chat))

    async def _send(self, turn: _Exchange, blocks: list[Json], preamble: list[Json]) -> None:
        try:
            await self.settings.apply(with_model=True)
        except SignoffError as error:
            # Sent now, it would go to the wrong model, or to an agent that does not ask.
            if self._turn is turn:
                self._end(Ending.FAILED, error.failure)
        if self._turn is not turn:
            return
        if turn.expects_reply:
            self.emit(PreambleSent(turn.id))
        turn.sent, self._stopped, self._mode_resets = True, False, 0
        self.translator.begin_turn()
        params = {"sessionId": self.session_id, "prompt": preamble + blocks}
        self.connection.request("session/prompt", params, lambda reply: self._on_reply(turn, reply))

    def _on_reply(self, turn: _Exchange, reply: Json | RpcError) -> None:
        self.steers.close()
        if isinstance(reply, RpcError) and self._workflows.excuses(reply):
            reply = {"stopReason": "end_turn"}
        seems_done = text(reply, "stopReason") == "end_turn" and not self.translator.has_failed
        if self.recorded_failure and seems_done and turn.expects_reply and not self._stopped:
            self._tasks.spawn(self._conclude_by_record(turn, reply, self.recorded_failure))
        elif self.steers.are_settled(is_cut_off=not seems_done):
            self._conclude(turn, reply)
        else:
            self._tasks.spawn(self._conclude_when_settled(turn, reply))

    async def _conclude_by_record(
        self, turn: _Exchange, reply: Json | RpcError, recorded_failure: Callable[[float], Awaitable[str]]
    ) -> None:
        why = await recorded_failure(turn.began)
        self._conclude(turn, RpcError(None, why) if why else reply)

    async def _conclude_when_settled(self, turn: _Exchange, reply: Json | RpcError) -> None:
        await self.steers.settle()
        self._conclude(turn, reply)

    def _conclude(self, turn: _Exchange, reply: Json | RpcError) -> None:
        is_cut_off = self._stopped or isinstance(reply, RpcError) or self.translator.has_failed
        was_answered = self.translator.has_replied or self.quirks.keeps_unanswered_prompts
        if text(reply, "stopReason") == "refusal" or (is_cut_off and not was_answered):
            self.emit(PreambleLost(turn.id))
        if self._stopped or (isinstance(reply, RpcError) and reply.code == _CANCELLED_CODE):
            self.translator.release()
            if not self._stopped:
                self.emit(NoticeRaised(Level.WARNING, "The agent cancelled the turn"))
            self._end(Ending.STOPPED)
            if self.quirks.commands_survive_stop:
                self._tasks.spawn(drop_dead_jobs(self._tools, self.connection.child.pid))
        elif isinstance(reply, RpcError) or self.translator.has_failed:
            error = reply if isinstance(reply, RpcError) else RpcError(None, "")
            failure = self.explainer.of_turn(error, self.translator.take_held())
            if failure.kind is FailureKind.PROVIDER and not turn.expects_reply:  # it may never have called the model
                failure = replace(failure, what=f"{self.explainer.title} could not carry out the command")
            self._end(Ending.FAILED, failure)
        elif self._requests and self.subagents.are_working and text(reply, "stopReason") == "end_turn":
            self.translator.release()
            self._requests.allowed.clear()
            turn.prompted = False  # its end would withdraw a subagent's card, and with it the subagent's work
        else:
            self.translator.release()
            self._end(*self._ending(turn, text(reply, "stopReason")))
        if not turn.expects_reply:
            self.settings.doubt_mode()  # a slash command may have changed it, and the agent may say so late or never
        self.apply_settings()

    def _ending(self, turn: _Exchange, reason: str) -> tuple[Ending, Failure | None]:
        log = f"The agent's log is {self.explainer.log}"
        if reason == "refusal":
            return Ending.FAILED, Failure("The model refused to go on", _FORGOTTEN, log, FailureKind.PROVIDER)
        if turn.denied and (reason == "cancelled" or not self.translator.progressed):
            return Ending.DENIED, None
        if reason != "end_turn":
            unusual = f"The agent ended the turn early: {redact(reason) or 'no reason given'}"
            self.emit(NoticeRaised(Level.WARNING, _CUT_SHORT.get(reason, unusual)))
        elif turn.expects_reply and not (self.translator.progressed or turn.asked):
            return Ending.FAILED, Failure(
                "The agent ended the turn without a reply", _NO_REPLY, log, FailureKind.PROVIDER
            )
        return Ending.STOPPED if reason == "cancelled" else Ending.DONE, None

    def _end(self, ending: Ending, failure: Failure | None = None) -> None:
        turn, self._turn = self._turn, None
        assert turn is not None
        self.steers.end_turn()
        self._requests.withdraw_all()
        self._requests.allowed.clear()
        self._workflows.end_turn(is_done=ending is Ending.DONE)
        if turn.sent or (ending is Ending.STOPPED and not turn.prompted):
            commands_go_on = ending is Ending.DONE or self.quirks.commands_survive_stop
            self._tools.end_turn(commands_go_on=commands_go_on, stopped=ending is Ending.STOPPED)
        if self._stopped_commands:
            self._tasks.spawn(self._stopped_commands.end())
        if failure:
            self.connection.child.note(str(failure))
        turn.over.set()
        self.emit(TurnEnded(turn.id, ending, failure))
        self._tools.report_outliving()

    def _end_if_unprompted_and_done(self) -> None:
        idle = not self._requests and all(call.is_over for call in self._requests.allowed)
        if self._turn and not self._turn.prompted and idle:
            self._end(Ending.DONE)

    def _cancel(self, session_id: str) -> None:
        self.connection.notify("session/cancel", {"sessionId": session_id})

    def _set_mode_back(self) -> None:
        self._mode_resets += 1
        if self._mode_resets <= _MODE_RESETS:
            self.apply_settings()
        elif self._mode_resets == _MODE_RESETS + 1:
            self.emit(NoticeRaised(Level.ERROR, "The agent keeps leaving its mode, and may act without asking"))

    async def _apply_settings(self) -> None:
        try:
            await self.settings.apply(with_model=self._turn is None)
        except SignoffError as error:
            if self._turn is None or self._turn.sent:  # else the prompt that waits will fail, and say the same
                failure = error.failure
                self.emit(NoticeRaised(Level.WARNING, failure.what, f"{failure.why}\n{failure.remedy}".strip()))
