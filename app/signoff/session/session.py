"""One conversation with one agent. It runs without a screen: the app and `signoff run` are two readers of it.

This module only connects the parts. Agent events and the user's commands meet in the state machine, whose effects are
carried out here in the same step.
"""

import time
import uuid
from typing import assert_never

from signoff.core import events
from signoff.core.chronicle import is_action
from signoff.core.commands import Stop
from signoff.core.events import AgentEvent, Level
from signoff.core.failure import Failure
from signoff.core.mentions import Source, Sources
from signoff.core.prompts import Attachment, Prompt, SlashCommand
from signoff.core.requests import USER, Allow, Deny, Outcome, PermissionRequest, Reply
from signoff.core.tools import ToolCall, may_write
from signoff.core.turns import Adopted, Closed, Input, Interrupt, Opened, Settled, Voided
from signoff.session.approvals import Approvals
from signoff.session.conductor import Conductor
from signoff.session.explanations import restart_refused
from signoff.session.link import AgentLink, LinkState
from signoff.session.mode_switch import ModeSwitch
from signoff.session.models import Models
from signoff.session.preamble import NO_CONTEXT
from signoff.session.record import Record
from signoff.session.state import SessionState
from signoff.session.trust import Trust
from signoff.session.unasked import UnaskedCalls
from signoff.session.undo import Undo


class Session:
    def __init__(self, state: SessionState, *, unattended: bool = False) -> None:
        """`unattended` denies whatever would need a card. See `opening` for the usual ways to get one."""
        self.state = state
        self.transcript = state.transcript
        self.trust = Trust(state, unattended=unattended)
        self.link = AgentLink(state, self.trust, self._hear, self._agent_ready, self._agent_failed)
        self._record = Record(state)
        for line in state.decided_on_opening:
            self._record.note_line(line)
        self.approvals = Approvals(state, self._record, self._apply, unattended=unattended)
        self._unasked = UnaskedCalls(state, self._record, self.approvals.rules)
        self.conductor = Conductor(state, self.link, self._unasked, self._apply)
        self.models = Models(state, self.link)
        self.modes = ModeSwitch(state, self.link)
        self.undo = Undo(state, self.link, self.conductor)
        self.commands: tuple[SlashCommand, ...] = ()
        """The agent's own."""

    @property
    def id(self) -> str:
        return self.state.record.id

    @property
    def is_busy(self) -> bool:
        """Something is still to come of the prompts sent so far."""
        return bool(self.conductor.turn or self.conductor.summing_up or self._unasked.judging or self.state.queue.next)

    def start(self) -> None:
        """Start the agent in the background. A prompt does that too."""
        self.link.start()

    async def submit(self, text: str, sources: Sources | None = None) -> None:
        """Send a prompt, or queue it. Raises, with nothing sent, if a file that it mentions cannot be attached.

        `sources` says which of its `@` may attach a file. Without it, the user typed them all.
        """
        attachments: tuple[Attachment, ...] = ()
        if "@" in text:
            from signoff.session.attaching import attach

            takes_images = self.link.info is None or self.link.info.takes_images
            sources = (Source.TYPED,) * text.count("@") if sources is None else sources
            rules = self.approvals.rules
            attachments = await attach(self.state, rules, self._record, text, sources, takes_images=takes_images)
        self.state.queue.add(Prompt(uuid.uuid4().hex, text, attachments))
        self.conductor.advance()

    def release_queue(self) -> None:
        self.state.queue.release()
        self.conductor.advance()

    def stop(self) -> None:
        self._apply(Stop())
        self.state.queue.hold()

    def restart(self, agent: str | None = None, handover: str = "") -> None:
        """Replace the agent's process once no turn runs. With `agent`, move to a new session of that one."""

        def replace_agent() -> None:
            self.require_no_jobs()
            if agent is None:
                self.link.drop()
            else:
                self._move_to(agent, handover)
            self.conductor.stale = False
            self.state.make_offer(None)
            self.link.start()

        if self.conductor.turn and not self.link.jobs:
            self.conductor.after_turn = replace_agent
            self.state.notify(Level.INFO, "The agent will be replaced when this turn ends")
        else:
            replace_agent()

    def require_no_jobs(self) -> None:
        if self.link.jobs:
            raise restart_refused(self.link)

    async def between_turns(self) -> None:
        await self.state.until(lambda: not self.is_busy or self.conductor.paused)

    async def close(self, grace: float | None = None) -> None:
        """Stop the turn, give the agent `grace` seconds to leave, and end everything that this session started."""
        self.conductor.paused, self.conductor.after_turn = True, None
        self._apply(Stop("closing the session"))
        if turn := self.conductor.turn:
            self._apply(events.TurnEnded(turn.id, events.Ending.STOPPED))
        self.link.leave(self.state.services.patience.closing if grace is None else grace)
        try:
            await self.state.tasks.cancel()
            await self._record.close()
            await self.link.until_gone()
        finally:
            await self.state.close()

    def _move_to(self, agent: str, handover: str) -> None:
        same = agent == self.state.record.agent
        self.link.switch(agent)
        model = self.state.record.model if same else None
        self.state.update(agent=agent, agent_session=None, model=model, usage=self.state.record.usage.in_new_session())
        self.conductor.preamble.replace(handover)
        self.models.forget()
        self.commands, self.conductor.unfinished = (), None
        if self.state.record.title:
            how = "The conversation so far goes with your next prompt." if handover else NO_CONTEXT
            self.state.notify(Level.INFO, f"Now talking to {self.link.title}", how)

    def _agent_ready(self) -> None:
        self.state.update(usage=self.state.record.usage.in_new_process())
        self.state.make_offer(self.state.offer if self.conductor.unfinished else None)
        self.models.connect()
        self.modes.connect()
        self.conductor.agent_ready()

    def _agent_failed(self, failure: Failure) -> None:
        self.conductor.agent_failed_to_start(failure)

    def _apply(self, given: Input) -> None:
        for effect in self.state.turns.handle(given):
            match effect:
                case Interrupt():
                    self._record.release_all()
                    self.conductor.interrupt()
                case Opened(request):
                    self.state.chronicle.open_request(request)
                    self.approvals.opened(request)
                case Settled():
                    self._settle(effect)
                case Voided(request, decision):
                    self.state.chronicle.settle_request(request, decision)
                    self._record.note(request, decision)
                    if isinstance(request, PermissionRequest):
                        self.state.history.allow_dropped(request)
                case Adopted(turn_id):
                    self.conductor.adopt(turn_id)
                case Closed():
                    self._record.release_all()
                    self.conductor.closed(effect)
                case _:
                    assert_never(effect)
        self.conductor.pass_on_reason()
        self.approvals.send_denials()
        self.state.changed()

    def _settle(self, settled: Settled) -> None:
        request, decision, answer = settled.request, settled.decision, settled.answer
        agent = self.link.process

        def send() -> None:
            if answer and agent and agent is self.link.process:
                agent.answer(request.id, answer)

        if isinstance(answer, Deny | Reply):
            self._record.note_before(request, decision, send)
        else:
            self._record.release_all()
            send()
            if not isinstance(answer, Allow):  # an allow was recorded before it came here
                self._record.note(request, decision)
        self.approvals.settled(request)
        self.state.chronicle.settle_request(request, decision)
        if turn := self.conductor.turn:
            turn.heard = time.monotonic()
            if isinstance(request, PermissionRequest) and may_write(request.action, request.footprint):
                turn.acted |= decision.outcome in (Outcome.ALLOWED, Outcome.PARTLY_ALLOWED)
            if isinstance(answer, Deny) and decision.by == USER and answer.reason:
                self.conductor.note_reason(request, decision.outcome, answer.reason)

    def _hear(self, event: AgentEvent) -> None:
        state, turn = self.state, self.conductor.turn
        if turn:
            turn.heard = time.monotonic()
            if isinstance(event, events.TextAdded | events.ToolUpdated) and (turn.retry or not turn.replied):
                turn.retry, turn.replied = None, True
                state.changed()
        match event:
            case events.TextAdded(part_id, text, reasoning):
                state.chronicle.add_text(part_id, text, reasoning)
            case events.TextSettled(part_id, text, reasoning):
                state.chronicle.settle_text(part_id, text, reasoning)
            case events.ToolUpdated(call):
                self._follow_tool(call)
            case events.PreambleSent(turn_id):
                self.conductor.preamble.sent(turn_id)
            case events.PreambleLost(turn_id):
                self.conductor.preamble.lost(turn_id)
            case events.PlanUpdated(steps):
                state.chronicle.update_plan(steps)
            case events.UsageUpdated(report, subagent):
                state.update(usage=state.record.usage.after(report, subagent))
            case events.AgentExited() if self.link.state is LinkState.STARTING:
                pass  # the start fails, with the cause
            case events.AgentExited() if not turn:
                self.conductor.agent_exited_between_turns(event)
            case events.TurnStarted() | events.TurnEnded() | events.AgentExited():
                self.models.pin()
                self._apply(event)
            case events.RequestOpened() | events.RequestChanged() | events.RequestExpired() | events.AllowedElsewhere():
                self._apply(event)
            case events.StopNeeded(cause):
                state.fail(cause)
                self._apply(Stop("signoff"))
            case events.RetryScheduled():
                self.conductor.note_retry(event)
            case events.NoticeRaised(level, text, detail, remedy):
                state.notify(level, text, detail, remedy)
            case events.ModelReported(choice):
                self.models.report(choice)
            case events.ModelsChanged():
                self.models.refresh()
            case events.CommandsListed(commands):
                self.commands = commands
            case events.BackgroundChanged(jobs):
                self.link.jobs = jobs
                state.changed()
            case events.ConnectionChanged(connected):
                self.link.connected = connected
                state.changed()
            case _:
                assert_never(event)

    def _follow_tool(self, call: ToolCall) -> None:
        if self.state.chronicle.update_tool(call):
            self._unasked.note(call)
            if self.conductor.turn and is_action(call):
                self.conductor.turn.acted = True
        if call.status.is_over:
            self.state.history.tool_ended(call.id)
