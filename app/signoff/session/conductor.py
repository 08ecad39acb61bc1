"""Runs a session's turns one after another: sends the next prompt, and deals with each way that a turn can end."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from signoff.core.chronicle import call_of
from signoff.core.commands import BeginTurn, Stop
from signoff.core.events import AgentExited, Ending, Level, RetryScheduled, TurnEnded
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.prompts import Prompt
from signoff.core.requests import Outcome, Request
from signoff.core.review import TurnChanges
from signoff.core.text import one_line
from signoff.core.transcript import TurnSummary, UserMessage
from signoff.core.turns import Closed, Input, Phase
from signoff.session import explanations
from signoff.session.folder import refusal_if_missing
from signoff.session.link import AgentLink, LinkState
from signoff.session.preamble import Preamble, joined
from signoff.session.state import Offer, SessionState
from signoff.session.turn import Turn
from signoff.session.unasked import UnaskedCalls

_TITLE_LENGTH = 80
# Before the agent sees a prompt, it is on disk and the first checkpoint is taken, unless those take longer than this.
_SAVE_PATIENCE = 1.0


class Conductor:
    def __init__(
        self, state: SessionState, link: AgentLink, unasked: UnaskedCalls, apply: Callable[[Input], None]
    ) -> None:
        self._state, self._link, self._unasked, self._apply = state, link, unasked, apply
        self.preamble = Preamble(state)
        self.turn: Turn | None = None
        self.last_ending: Ending | None = None
        self.unfinished: Turn | None = None
        """The last turn, if it failed and can be sent again."""
        self.stale = False
        """The agent must be restarted before the next prompt, as some stay broken after a failed login."""
        self.after_turn: Callable[[], None] | None = None
        """A restart that waits for the turn to end."""
        self.paused = False
        """Files are being restored, so no prompt may go."""
        self.summing_up = 0
        self._delivery: asyncio.Task[object] | None = None

    def advance(self) -> None:
        """Send the next prompt, if there is one and nothing stands in its way."""
        state, link = self._state, self._link
        if self.turn or self.paused or self.after_turn or not (prompt := state.queue.next):
            return
        if refusal := refusal_if_missing(state.record, "The prompt was not sent, and is held in the queue"):
            state.queue.hold()
            state.fail(refusal)
            return
        if self.stale and link.state is LinkState.READY:
            if link.jobs:
                state.queue.hold()
                state.fail(explanations.restart_refused(link).failure)
                return
            link.drop()
        self.stale = False
        if link.state is not LinkState.READY:
            link.start()
        elif images := [] if link.info and link.info.takes_images else _images(prompt):
            state.queue.hold()
            state.fail(Failure(f"{link.title} takes no images", ", ".join(images), "/queue edits the prompt."))
        else:
            state.queue.remove(prompt.id)
            state.transcript.add(UserMessage(prompt.text, tuple(file.name for file in prompt.attachments)))
            state.update(title=state.record.title or one_line(prompt.text.lstrip()[:1000])[:_TITLE_LENGTH])
            self._send(self._new_turn(prompt.id, prompt))

    def compact(self) -> None:
        if self.turn or not (agent := self._link.agent):
            raise SignoffError("Nothing was compacted", f"{self._link.title} must be ready and between turns.")
        if refusal := refusal_if_missing(self._state.record, "Nothing was compacted"):
            raise SignoffError.of(refusal)
        self._begin(turn := self._new_turn(uuid.uuid4().hex, None))
        self._apply(BeginTurn(turn.id))
        agent.compact(turn.id)

    def resend(self) -> None:
        """Run the failed turn again: on from where a dead agent left it, or else as a new prompt."""
        if self.turn or not (failed := self.unfinished) or not failed.prompt:
            raise SignoffError("There is no failed turn to send again")
        if refusal := refusal_if_missing(self._state.record, "The turn was not sent again"):
            raise SignoffError.of(refusal)
        self.unfinished = None
        if failed.repeat:
            self._send(replace(self._new_turn(failed.id, failed.prompt), repeat=True, restarted=True))
        else:
            self._state.queue.add_first(replace(failed.prompt, id=uuid.uuid4().hex))
            self.advance()

    def adopt(self, turn_id: str) -> None:
        self._begin(self._new_turn(turn_id, None))

    def agent_ready(self) -> None:
        if self.turn and not self.turn.sent:
            self._delivery = self._state.tasks.spawn(self._deliver(self.turn))
        self.advance()

    def agent_failed_to_start(self, failure: Failure) -> None:
        failure, offer = explanations.failed_start(self._link, failure)
        self._state.queue.hold()
        if self.turn:
            self._apply(TurnEnded(self.turn.id, Ending.FAILED, failure))
        else:
            self._state.fail(failure)
        self.last_ending = Ending.FAILED
        self._state.make_offer(offer)

    def agent_exited_between_turns(self, exited: AgentExited) -> None:
        # Right after a refusal, the refusal is the cause, and it is on the screen already.
        if self.last_ending is not Ending.FAILED:
            failure = explanations.death(self._link, exited, "", "It starts again with your next prompt.")
            self._state.notify(Level.WARNING, failure.what, failure.why, failure.remedy)
        self._link.drop(0)

    def interrupt(self) -> None:
        assert self.turn
        turn, turn.stop_asked = self.turn, time.monotonic()
        self._state.queue.hold()
        self._state.chronicle.note_stop()
        if self._link.agent:  # also before our prompt has gone, since the agent may have begun a turn of its own
            self._link.agent.stop()
        if turn.sent and self._link.agent:
            self._state.tasks.spawn(self._doubt_stop(turn))
        else:
            asyncio.get_running_loop().call_soon(self._apply, TurnEnded(turn.id, Ending.STOPPED))

    def note_reason(self, request: Request, outcome: Outcome, reason: str) -> None:
        if self.turn and not self.turn.reason and not (self._link.info and self._link.info.takes_reasons):
            if outcome is Outcome.DENIED:
                text, preamble = reason, f"I denied your request ({call_of(request, '').title[:500]}), for this reason:"
            else:
                text, preamble = "I took a part of that edit. Go on from there.", reason
            self.turn.reason = Prompt(uuid.uuid4().hex, text, preamble=preamble)

    def pass_on_reason(self) -> None:
        """Where a deny carries no message, the turn ends and the reason goes as the next prompt."""
        if (turn := self.turn) and turn.reason and not turn.denied:
            turn.denied = True
            self._apply(Stop("your deny"))
            self._state.queue.add_first(turn.reason)

    def note_retry(self, retry: RetryScheduled) -> None:
        if turn := self.turn:
            if not turn.retry or turn.retry.cause != retry.cause:
                self._state.notify(Level.WARNING, f"{self._link.title} is retrying its provider", retry.cause)
            turn.retry = retry
            self._state.changed()

    def end_agent(self) -> None:
        """For an agent that does not confirm a Stop."""
        self._link.drop(0)
        self._state.notify(Level.WARNING, f"Ended {self._link.title}", remedy="It starts again with your next prompt.")
        if self.turn:
            self._apply(TurnEnded(self.turn.id, Ending.STOPPED))

    def closed(self, closed: Closed) -> None:
        assert self.turn
        state, turn, cause = self._state, self.turn, closed.cause
        if self._delivery:
            self._delivery.cancel()
        for call in state.chronicle.interrupt_tools():
            self._unasked.note(call)
            turn.acted = True
        if isinstance(cause, AgentExited):
            self._link.drop(0)
            if not turn.replied:  # it may have died before it stored the message
                self.preamble.lost(turn.id)
        state.make_offer(None)
        if closed.stopped:
            self._finish(turn, Ending.DENIED if turn.denied else Ending.STOPPED)
        elif isinstance(cause, AgentExited):
            self._survive(turn, cause)
        elif cause.ending is Ending.FAILED:
            self._fail(turn, cause.failure)
        else:
            self._finish(turn, cause.ending)

    def _survive(self, turn: Turn, exited: AgentExited) -> None:
        state, link = self._state, self._link
        turn.repeat |= turn.sent
        if turn.prompt and not (turn.acted or turn.restarted):
            notice = f"{explanations.exit_of(link, exited)}: starting it again and retrying the turn once"
            state.notify(Level.WARNING, notice)
            turn.restarted, turn.sent, turn.retry = True, False, None
            self._apply(BeginTurn(turn.id))
            link.start()
            return
        if turn.restarted and not turn.acted:
            what, remedy = "again", "/retry tries once more."
        elif turn.prompt:
            what, remedy = "after it had begun to make changes", "Check /diff. /retry continues the turn."
        else:
            what, remedy = "in mid-turn", ""
        state.fail(explanations.death(link, exited, what, remedy))
        if turn.acted:
            link.start()
        self._finish(turn, Ending.FAILED, Offer.CONTINUE)

    def _fail(self, turn: Turn, failure: Failure | None) -> None:
        if failure and not turn.sent:
            self._state.fail(failure)
            self._finish(turn, Ending.FAILED)
            return
        failure, offer = explanations.failed_turn(self._link, failure)
        self._state.fail(failure)
        self.stale, turn.repeat = failure.kind is FailureKind.LOGIN, False
        self._link.login = failure.login
        self._finish(turn, Ending.FAILED, offer)

    def _finish(self, turn: Turn, ending: Ending, offer: Offer | None = None) -> None:
        state = self._state
        self.turn, self.last_ending = None, ending
        if turn.prompt:
            self.unfinished = turn if ending is Ending.FAILED else None
        state.make_offer(offer if self.unfinished else None)
        if ending is not Ending.DONE and not turn.denied:
            state.queue.hold()
        if ending is Ending.STOPPED and not turn.sent and not turn.repeat:
            state.notify(Level.INFO, "Stopped before the prompt was sent")
        cost = (state.record.usage.cost or 0) - turn.cost_before
        summary = TurnSummary(ending, time.monotonic() - turn.started, cost if cost > 0 else None)
        self.summing_up += 1
        state.tasks.spawn(self._sum_up(state.transcript.add(summary), summary, state.history.end_turn()))
        asyncio.get_running_loop().call_soon(self._go_on)
        state.touch()

    async def _sum_up(self, index: int, summary: TurnSummary, last_checkpoint: Awaitable[TurnChanges]) -> None:
        state = self._state
        try:
            changes = await last_checkpoint
            if changes.files:
                counted = replace(summary, files=changes.files, added=changes.added, removed=changes.removed)
                state.transcript.replace(index, counted)
        finally:
            self.summing_up -= 1
            state.changed()

    def _go_on(self) -> None:
        if self.after_turn and not self.turn:
            restart, self.after_turn = self.after_turn, None
            try:
                restart()
            except SignoffError as error:
                self._state.queue.hold()
                self._state.fail(error.failure)
        self.advance()

    def _new_turn(self, turn_id: str, prompt: Prompt | None) -> Turn:
        return Turn(turn_id, prompt, self._state.record.usage.cost or 0, sent=prompt is None)

    def _begin(self, turn: Turn) -> None:
        self.turn, self.last_ending = turn, None
        self._state.history.begin_turn(uuid.uuid4().hex, turn.prompt.text if turn.prompt else "")
        self._state.make_offer(None)
        self._state.touch()

    def _send(self, turn: Turn) -> None:
        self._begin(turn)
        self._apply(BeginTurn(turn.id))
        if self._link.agent:
            self._delivery = self._state.tasks.spawn(self._deliver(turn))
        else:
            self._link.start()

    async def _deliver(self, turn: Turn) -> None:
        assert turn.prompt and self._link.info
        # Only now, because agents do not all keep a session that never had a prompt.
        self._state.update(agent_session=self._link.info.session_id)
        await self._state.model_settled.wait()
        with suppress(TimeoutError, SignoffError):  # the store reports its own trouble
            async with asyncio.timeout(_SAVE_PATIENCE):
                await self._state.services.store.flush()
                await self._state.history.ready()
        if self._state.turns.phase is Phase.RUNNING and (agent := self._link.agent):
            turn.sent, turn.heard = True, time.monotonic()
            news = self.preamble.offer(turn.id, is_repeat=turn.repeat)
            agent.prompt(replace(turn.prompt, preamble=joined(news, turn.prompt.preamble)), retry=turn.repeat)

    async def _doubt_stop(self, turn: Turn) -> None:
        await asyncio.sleep(self._state.services.patience.stop)
        if self.turn is turn:
            self._state.make_offer(Offer.END_AGENT)


def _images(prompt: Prompt) -> list[str]:
    return [file.name for file in prompt.attachments if file.mime.startswith("image/")]
