"""Passes each event of the agent to the part that it concerns."""

from collections.abc import Sequence
from typing import assert_never

from signoff.core import events
from signoff.core.commands import Stop
from signoff.core.component import Component
from signoff.core.failure import Failure
from signoff.core.limits import within_limits
from signoff.core.transcript import Block
from signoff.core.transcript_writer import TranscriptWriter
from signoff.session.internal import rate_limits
from signoff.session.internal.agent_options import AgentOptions
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.approvals import Approvals
from signoff.session.internal.blocked_calls import BlockedCalls
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.memory import Memory
from signoff.session.internal.models import Models
from signoff.session.internal.modes import Modes
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.steering import Steering
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.values import AgentState


class AgentEvents(Component):
    _process: AgentProcess
    _approvals: Approvals
    _scheduler: Scheduler
    _steering: Steering
    _runner: TurnRunner
    _writer: TranscriptWriter
    _checkpoints: LazyCheckpoints
    _preamble: Preamble
    _memory: Memory
    _models: Models
    _modes: Modes
    _stored: StoredSession
    _notices: Notices
    _blocked: BlockedCalls
    _options: AgentOptions

    def on_booting(self) -> None:
        self._checkpoints.prepare()

    def on_ready(self, history: Sequence[Block], shown: Sequence[Block]) -> None:
        if not self._runner.turn:
            self._memory.catch_up(history, shown, self._process.status.title)
        usage, info = self._stored.record.usage, self._process.status.info
        is_fork = bool(self._stored.record.fork_at)
        self._stored.set_usage(usage.in_fork(info.copied_cost) if info and is_fork else usage.in_new_process())
        if not self._runner.failed:
            self._notices.suggest(None)
            self._runner.clear_failure()  # of an earlier start
        self._models.connect()
        self._modes.connect()
        self._runner.deliver()
        self._scheduler.advance()
        self._approvals.prepare()

    def on_failed_start(self, failure: Failure) -> None:
        self._runner.agent_failed_to_start(failure)

    async def on_failed_fork(self, failure: Failure) -> None:
        await self._memory.fork_failed(failure)

    def on_event(self, event: events.AgentEvent) -> None:
        self._runner.note_heard(is_reply=isinstance(event, events.TextAdded | events.ToolUpdated))
        match event := within_limits(event):
            case events.TextAdded(part_id, text, reasoning):
                self._writer.add_text(part_id, text, reasoning)
            case events.TextSettled(part_id, text, reasoning):
                self._writer.settle_text(part_id, text, reasoning)
            case events.ToolUpdated(call):
                ran_unasked = self._writer.update_tool(call)
                if ran_unasked:
                    self._runner.note_unasked(call)
                    self._modes.note_unasked(call)
                if call.status.is_over:
                    self._checkpoints.get().tool_ended(call.id)
                    self._blocked.note(call)
            case events.PlanUpdated(steps):
                self._writer.update_plan(steps)
            case events.RequestOpened() | events.RequestChanged() | events.RequestExpired() | events.AllowedElsewhere():
                self._modes.note_request()
                self._approvals.apply(event)
            case events.AgentExited() if self._process.status.state is AgentState.STARTING:
                pass  # the start fails, with the cause
            case events.AgentExited() if not self._runner.turn:
                self._runner.agent_exited_between_turns(event)
            case events.TurnStarted() | events.TurnEnded() | events.AgentExited():
                self._models.pin()
                self._runner.apply(event)
            case events.StopNeeded(cause):
                self._notices.fail(cause)
                self._runner.apply(Stop("signoff"))
            case events.RetryScheduled():
                self._runner.note_retry(event)
            case events.PreambleSent(turn_id):
                self._preamble.sent(turn_id)
                self._steering.send_waiting()
            case events.SteerDelivered() | events.SteerRefused():
                self._steering.follow(event)
            case events.SteerLost():
                self._steering.take_back(event)
            case events.PreambleLost(turn_id):
                self._preamble.lost(turn_id)
            case events.PromptBookmarked(turn_id, bookmark):
                self._memory.note_bookmark(turn_id, bookmark)
            case events.UsageUpdated(report, subagent):
                self._stored.set_usage(self._stored.record.usage.after(report, subagent))
            case events.NoticeRaised(level, text, detail, remedy):
                self._notices.notify(level, text, detail, remedy)
            case events.ModelReported(choice):
                self._models.report(choice)
            case events.SessionTitled(title):
                self._stored.take_agents_title(title)
            case events.ModelsChanged():
                self._models.refresh()
            case events.OptionsListed():
                self._process.follow(event)
                self._options.follow()
            case events.RateLimitsReported(limits):
                agent = self._process.status
                rate_limits.announce(agent.rate_limits, limits, agent.title, self._notices)
                self._process.follow(event)
            case events.BackgroundChanged(jobs):
                self._writer.note_jobs({job.id for job in jobs})
                self._process.follow(event)
            case events.CommandsListed() | events.ConnectionChanged():
                self._process.follow(event)
            case _:
                assert_never(event)
