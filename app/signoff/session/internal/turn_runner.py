"""Owns the current turn: sends its prompt, feeds the state machine, and deals with each way that the turn can end.

`apply` carries out the machine's effects in the same step, and nothing that it calls comes back to it.
"""

import asyncio
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress

from signoff.core.commands import BeginTurn, Stop
from signoff.core.component import SET_LATER, Component
from signoff.core.events import AgentExited, Ending, Level, RetryScheduled, TurnEnded
from signoff.core.failure import Failure
from signoff.core.prompts import Prompt
from signoff.core.requests import USER, Deny, Outcome, PermissionRequest, Request
from signoff.core.status import Recovery
from signoff.core.tools import ToolCall, may_write
from signoff.core.transcript_writer import TranscriptWriter, call_of, is_action
from signoff.core.turn_state import Turn, TurnEvent, TurnState
from signoff.core.turns import Adopted, Closed, Input, Interrupt, Opened, Settled, Turns
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal import explanations
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.answers import Answers
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.models import Models
from signoff.session.internal.network_cards import NetworkCards
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble, joined
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_records import TurnRecords
from signoff.session.internal.unasked import UnaskedCalls
from signoff.session.internal.watchers import Watchers

# Before the agent sees a prompt, it is on disk and the first checkpoint is taken, unless those take longer than this.
_SAVE_TIMEOUT = 1.0
_NEXT_PROMPT_STARTS_IT = "It starts again with your next prompt."


class TurnRunner(Component):
    _machine: Turns
    _process: AgentProcess
    _answers: Answers
    _records: TurnRecords
    _log: DecisionLog
    _unasked: UnaskedCalls
    _writer: TranscriptWriter
    _queue: PromptQueue
    _preamble: Preamble
    _models: Models
    _network: NetworkCards
    _stored: StoredSession
    _notices: Notices
    _watchers: Watchers
    _tasks: Tasks
    _stop_timeout: float
    on_idle: Callable[[], None] = SET_LATER
    """Called soon after each turn's end, in a step of its own."""
    turn: Turn | None = None
    last_heard: float = 0
    last_ending: Ending | None = None
    failed: Turn | None = None
    """The turn of the last prompt, if it failed and can be sent again."""
    _waiting: asyncio.Task[object] | None = None
    """Delivers the turn's prompt or, after Stop, waits for the agent to confirm."""

    @property
    def open_requests(self) -> Mapping[str, Request]:
        return self._machine.open

    def is_open(self, request: Request) -> bool:
        return self._machine.is_open(request)

    def denied_with(self, request: Request) -> list[Request]:
        return self._machine.denied_with(request)

    def send(self, prompt: Prompt) -> None:
        self._records.add_prompt(prompt)
        self._machine.handle(BeginTurn(prompt.id))
        self._begin(prompt.id, prompt, TurnState.UNSENT)
        self.deliver()

    def repeat(self, lost: Turn) -> None:
        """Goes on with a turn that an agent died with."""
        self._machine.handle(BeginTurn(lost.id))
        self._begin(lost.id, lost.prompt, lost.state, lost.attempt + 1)
        self._set_turn(replace(self._current, steers=lost.steers))
        self.deliver()

    def compact(self) -> None:
        assert self._process.agent
        turn_id = uuid.uuid4().hex
        self._machine.handle(BeginTurn(turn_id))
        self._begin(turn_id, None, TurnState.SENT)
        self._process.agent.compact(turn_id)

    def forget_failed(self) -> None:
        self.failed = None

    def clear_failure(self) -> None:
        """The session no longer counts as failed. A failed prompt can still be sent again."""
        if self.last_ending is Ending.FAILED:
            self.last_ending = None

    def deliver(self) -> None:
        """Gives the agent a prompt that waits. Called again when the agent has started."""
        if not (self.turn and self.turn.is_waiting):
            return
        if self._process.agent:
            self._waiting = self._tasks.spawn(self._deliver())
        else:
            self._process.start()

    def apply(self, given: Input) -> list[Request]:
        """Returns the requests that this opened."""
        effects = self._machine.handle(given)
        reason = None
        for effect in effects:
            match effect:
                case Interrupt():
                    self._interrupt(TurnEvent.STOP)
                case Adopted(turn_id):
                    self._begin(turn_id, None, TurnState.SENT)
                case Closed():
                    self._close(effect)
                case _:
                    self._answers.carry_out(effect)
            if isinstance(effect, Settled) and self.turn:
                self._follow_decision(effect)
                reason = reason or self._reason_to_send(effect)
        if reason:
            self._stop_to_send(reason)
        self._watchers.changed()
        return [effect.request for effect in effects if isinstance(effect, Opened)]

    def stop(self) -> None:
        self._network.withdraw()
        self.apply(Stop())
        self._queue.hold()

    def make_way(self) -> None:
        """Stops the turn. What is released in the queue from here on is sent when it has ended."""
        self.stop()
        if self.turn:
            self._set_turn(replace(self.turn, makes_way=True))

    def end_agent(self) -> None:
        """Ends an agent that does not confirm a Stop."""
        self._process.drop(0)
        self._notices.notify(Level.WARNING, f"Ended {self._process.status.title}", remedy=_NEXT_PROMPT_STARTS_IT)
        if self.turn:
            self.apply(TurnEnded(self.turn.id, Ending.STOPPED))

    def note_heard(self, *, is_reply: bool) -> None:
        self.last_heard = time.monotonic()
        if self.turn and is_reply:
            self._preamble.answered(self.turn.id)
            if self.turn.provider_retry:
                self._set_turn(replace(self.turn, provider_retry=None))

    def note_unasked(self, call: ToolCall) -> None:
        self._unasked.note(call)
        if self.turn and is_action(call):
            self._step(TurnEvent.ACT)

    def note_steered(self, prompt: Prompt) -> None:
        self._records.add_steer(prompt, self._current)
        self._set_turn(replace(self._current, steers=(*self._current.steers, prompt)))

    def note_steer_lost(self, prompt: Prompt) -> None:
        self._records.take_back_steer(prompt)
        self._set_turn(replace(self._current, steers=tuple(one for one in self._current.steers if one is not prompt)))

    def note_retry(self, retry: RetryScheduled) -> None:
        if self.turn:
            earlier = self.turn.provider_retry
            if not earlier or earlier.cause != retry.cause:
                what = f"{self._process.status.title} is retrying its provider"
                self._notices.notify(Level.WARNING, what, retry.cause)
            self._set_turn(replace(self.turn, provider_retry=retry))

    def agent_failed_to_start(self, failure: Failure) -> None:
        failure, recovery = explanations.failed_start(self._process.status, failure)
        self._queue.hold()
        if self.turn:
            self.apply(TurnEnded(self.turn.id, Ending.FAILED, failure))
        else:
            self._notices.fail(failure)
        self.last_ending = Ending.FAILED
        self._notices.suggest(recovery)

    def agent_exited_between_turns(self, exited: AgentExited) -> None:
        # Right after a refusal, the refusal is the cause, and it is on the screen already.
        if self.last_ending is not Ending.FAILED:
            failure = explanations.death(self._process.status, exited, "", _NEXT_PROMPT_STARTS_IT)
            self._notices.fail(failure, Level.WARNING)
        self._process.drop(0)

    @property
    def _current(self) -> Turn:
        assert self.turn
        return self.turn

    def _set_turn(self, turn: Turn | None) -> None:
        self.turn = turn
        self._watchers.changed()

    def _step(self, event: TurnEvent) -> None:
        self._set_turn(self._current.after(event))

    def _begin(self, turn_id: str, prompt: Prompt | None, state: TurnState, attempt: int = 1) -> None:
        self.last_heard = time.monotonic()
        self.last_ending = None
        self._set_turn(Turn(turn_id, prompt, state, self.last_heard, self._records.cost, attempt))
        self._records.begin(self._current)
        self._notices.suggest(None)

    async def _deliver(self) -> None:
        assert self._process.status.info
        # Only now, because agents do not all keep a session that never had a prompt.
        self._stored.set_agent_session(self._process.status.info.session_id)
        await self._models.settled.wait()
        await self._process.mcp.until_connected()
        with suppress(TimeoutError):
            async with asyncio.timeout(_SAVE_TIMEOUT):
                await self._records.until_saved()
        turn = self._current
        if turn.prompt and turn.is_waiting and self._process.agent:
            is_repeat = turn.state is TurnState.LOST
            self._step(TurnEvent.SEND)
            self.last_heard = time.monotonic()
            preamble = joined(self._preamble.offer(turn.id, is_repeat=is_repeat), turn.prompt.preamble)
            # An agent tells a repeat by the last message that it has.
            prompt = replace(turn.steers[-1] if turn.steers else turn.prompt, id=turn.id, preamble=preamble)
            self._process.agent.prompt(prompt, retry=is_repeat)

    def _follow_decision(self, settled: Settled) -> None:
        self.last_heard = time.monotonic()
        request = settled.request
        writes = isinstance(request, PermissionRequest) and may_write(request.action, request.footprint)
        if writes and settled.decision.outcome in (Outcome.ALLOWED, Outcome.PARTLY_ALLOWED):
            self._step(TurnEvent.ACT)

    def _reason_to_send(self, settled: Settled) -> Prompt | None:
        """The user's reason for a deny, as a prompt, for an agent whose denies carry no message."""
        info = self._process.status.info
        reason = settled.answer.reason if isinstance(settled.answer, Deny) and settled.decision.by == USER else ""
        if not reason or (info and info.takes_reasons):
            return None
        if settled.decision.outcome is Outcome.PARTLY_ALLOWED:
            return Prompt(uuid.uuid4().hex, "I took a part of that edit. Go on from there.", preamble=reason)
        title = call_of(settled.request, "").title[:500]
        return Prompt(uuid.uuid4().hex, reason, preamble=f"I denied your request ({title}), for this reason:")

    def _stop_to_send(self, reason: Prompt) -> None:
        for effect in self._machine.handle(Stop("your deny")):
            if isinstance(effect, Settled):
                self._answers.carry_out(effect)
            else:
                self._interrupt(TurnEvent.DENY)
        self._queue.add_first(reason)

    def _interrupt(self, event: TurnEvent) -> None:
        turn = self._current
        agent = self._process.agent
        self._set_turn(replace(turn.after(event), stopped_at=time.monotonic()))
        self._log.release_all()
        self._queue.hold()
        self._writer.note_stop()
        self._stop_waiting()
        if agent:  # also before our prompt has gone, since the agent may have begun a turn of its own
            agent.stop()
        if agent and not turn.is_waiting:
            self._waiting = self._tasks.spawn(self._suggest_ending_agent())
        else:
            asyncio.get_running_loop().call_soon(self.apply, TurnEnded(turn.id, Ending.STOPPED))

    async def _suggest_ending_agent(self) -> None:
        await asyncio.sleep(self._stop_timeout)
        self._notices.suggest(Recovery.END_AGENT)

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None

    def _close(self, closed: Closed) -> None:
        cause = closed.cause
        self._log.release_all()
        self._stop_waiting()
        for call in self._writer.interrupt_tools():
            self.note_unasked(call)
        self._queue.end_steers(hold=isinstance(cause, AgentExited))
        if isinstance(cause, AgentExited):
            self._process.drop(0)
            self._preamble.agent_died(self._current.id)
        self._notices.suggest(None)
        if closed.stopped:
            self._finish(Ending.DENIED if self._current.state is TurnState.DENYING else Ending.STOPPED)
        elif isinstance(cause, AgentExited):
            self._handle_death(cause)
        elif cause.ending is Ending.FAILED:
            self._handle_failure(cause.failure)
        else:
            self._finish(cause.ending)

    def _handle_death(self, exited: AgentExited) -> None:
        has_acted = self._current.state is TurnState.ACTED
        self._step(TurnEvent.AGENT_EXIT)
        turn = self._current
        agent = self._process.status
        if turn.prompt and not has_acted and turn.attempt == 1:
            notice = f"{explanations.exit_of(agent, exited)}: starting it again and retrying the turn once"
            self._notices.notify(Level.WARNING, notice)
            self._machine.handle(BeginTurn(turn.id))
            self._set_turn(replace(turn, attempt=2, provider_retry=None))
            self._process.start()
            return
        self._notices.fail(explanations.death_in_turn(agent, exited, turn, has_acted=has_acted))
        if has_acted:
            self._process.start()
        self._finish(Ending.FAILED, Recovery.CONTINUE)

    def _handle_failure(self, failure: Failure | None) -> None:
        recovery = None
        if not (failure and self._current.is_waiting):  # a failed start comes explained
            failure, recovery = explanations.failed_turn(self._process.status, failure)
            self._process.note_failure(failure)
        self._notices.fail(failure)
        self._step(TurnEvent.FAIL)
        self._finish(Ending.FAILED, recovery)

    def _finish(self, ending: Ending, recovery: Recovery | None = None) -> None:
        turn = self._current
        self.last_ending = ending
        if turn.prompt:
            self.failed = turn if ending is Ending.FAILED else None
        self._set_turn(None)
        self._notices.suggest(recovery if self.failed else None)
        if ending is not Ending.DONE and turn.state is not TurnState.DENYING and not turn.makes_way:
            self._queue.hold()
        if ending is Ending.STOPPED and turn.state in (TurnState.CANCELLED, TurnState.UNSENT):
            assert turn.prompt
            self._queue.add_first(replace(turn.prompt, id=uuid.uuid4().hex), held=True)
            self._notices.notify(Level.INFO, "Stopped before the prompt was sent, so it is held in the queue")
        self._records.end(turn, ending)
        asyncio.get_running_loop().call_soon(self.on_idle)
