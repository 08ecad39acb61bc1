"""What can be read of a session. Each property gives the present state, and none can change it."""

from collections.abc import Mapping

from signoff.core.agent_options import AgentOption
from signoff.core.asking import AskingGap
from signoff.core.blocked import Blocked
from signoff.core.cards import Card, WaitingCard
from signoff.core.checks import CheckResult
from signoff.core.events import Ending
from signoff.core.findings import RunningReview
from signoff.core.model_selection import ModelSelection
from signoff.core.modes import Mode
from signoff.core.network import BlockedHost, Reachable
from signoff.core.prompts import Queued
from signoff.core.requests import Request
from signoff.core.status import Recovery
from signoff.core.turn_state import Turn
from signoff.sandbox.status import SandboxStatus
from signoff.session.internal.parts import Parts
from signoff.session.values import AgentStatus, RunningCommand, TrustQuestion, Workspace
from signoff.store.records import SessionRecord


class SessionView:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    @property
    def record(self) -> SessionRecord:
        return self._parts.stored.record

    @property
    def first_new_block(self) -> int:
        """The transcript's blocks before this one came from the store."""
        return self._parts.stored.first_new_block

    @property
    def workspace(self) -> Workspace:
        return self._parts.workspace

    @property
    def sandbox(self) -> SandboxStatus | None:
        """None unless the session is sandboxed. `look_at_sandbox` brings its `vanishing` up to date."""
        return self._parts.confinement.status

    @property
    def agent(self) -> AgentStatus:
        return self._parts.process.status

    @property
    def models(self) -> ModelSelection:
        return self._parts.models.selection

    @property
    def options(self) -> tuple[AgentOption, ...]:
        """Empty while the agent does not run."""
        return self._parts.options.listed

    @property
    def mode(self) -> Mode:
        return self._parts.stored.mode

    @property
    def pending_mode(self) -> Mode | None:
        return self._parts.modes.pending

    @property
    def agent_mode_lags(self) -> bool:
        return self._parts.modes.agent_lags

    def asking_gap(self, mode: Mode) -> AskingGap | None:
        return self._parts.modes.gap_in(mode)

    def meaning_of(self, mode: Mode) -> str:
        return self._parts.modes.meaning_of(mode)

    @property
    def draft(self) -> str:
        return "".join(self._parts.stored.draft_parts)

    @property
    def has_draft(self) -> bool:
        """One that is more than spaces. Unlike `draft`, this copies nothing."""
        return not all(part.isspace() for part in self._parts.stored.draft_parts)

    @property
    def queue(self) -> tuple[Queued, ...]:
        return self._parts.queue.items

    @property
    def turn(self) -> Turn | None:
        return self._parts.runner.turn

    @property
    def can_steer(self) -> bool:
        """A prompt that is no slash command can join the running turn."""
        return self._parts.steering.is_possible

    @property
    def last_heard(self) -> float:
        """When the turn last showed a sign of life, on the monotonic clock."""
        return self._parts.runner.last_heard

    @property
    def last_ending(self) -> Ending | None:
        return self._parts.runner.last_ending

    @property
    def can_resend(self) -> bool:
        return self._parts.runner.failed is not None

    @property
    def open_requests(self) -> Mapping[str, Request]:
        """By their ids. They include those that the rules are still deciding."""
        return self._parts.runner.open_requests

    @property
    def cards(self) -> Mapping[str, WaitingCard]:
        """By the ids of their requests, the oldest first."""
        return self._parts.cards.waiting

    @property
    def first_card(self) -> WaitingCard | None:
        return next(iter(self.cards.values()), None)

    @property
    def cards_together(self) -> tuple[Card, ...]:
        """Those that can be read and allowed as one."""
        return self._parts.cards.together

    def denied_with(self, request: Request) -> list[Request]:
        return self._parts.runner.denied_with(request)

    @property
    def reachable(self) -> tuple[Reachable, ...]:
        """What the sandbox reaches with no card. Saved rules are those of the last `list_rules` or request."""
        return self._parts.network.reachable

    @property
    def blocked_hosts(self) -> tuple[BlockedHost, ...]:
        """The hosts that the sandbox was refused, the latest first."""
        return self._parts.network.blocked

    @property
    def trust_question(self) -> TrustQuestion | None:
        return self._parts.trust.question

    @property
    def blocked_calls(self) -> tuple[Blocked, ...]:
        """The writes and lookups that failed in the sandbox since the session was opened, the latest last."""
        return self._parts.blocked_calls.latest

    @property
    def recovery(self) -> Recovery | None:
        return self._parts.notices.recovery

    @property
    def progress(self) -> str | None:
        return self._parts.notices.progress

    @property
    def running_command(self) -> RunningCommand | None:
        """The project's setup or check. Stop ends it."""
        return self._parts.runs.running

    @property
    def reviewing(self) -> RunningReview | None:
        """Another agent's review of the changes. Stop ends it."""
        return self._parts.reviews.running

    @property
    def has_new_findings(self) -> bool:
        return self._parts.reviews.has_new_findings

    @property
    def check(self) -> CheckResult | None:
        """For the files where the agent works, as of the last `look_at_check`."""
        return self._parts.checks.result

    @property
    def has_check_results(self) -> bool:
        return self._parts.checks.has_results

    @property
    def has_unapplied(self) -> bool:
        """The session's private copy has work that the project lacks."""
        return self._parts.copy_upkeep.has_unapplied

    @property
    def attempt_name(self) -> str:
        """Empty unless the session is in a race."""
        return f"{race.letter} ({self.agent.spec.title})" if (race := self.record.race) else ""

    @property
    def is_applied(self) -> bool:
        """An apply of this attempt of a race is in force, whole or in part."""
        return self._parts.copy_upkeep.is_applied

    @property
    def has_begun(self) -> bool:
        return self._parts.stored.has_begun

    @property
    def is_stored(self) -> bool:
        return self._parts.stored.is_stored

    @property
    def is_unused(self) -> bool:
        return not (self.has_begun or self.has_draft or self.queue)

    @property
    def has_prompt_to_send(self) -> bool:
        """The queue has a prompt that is not held."""
        return self._parts.queue.next is not None

    @property
    def is_busy(self) -> bool:
        """Something is still to come of the prompts sent so far."""
        parts = self._parts
        is_ending = parts.records.counting or parts.unasked.judging or parts.runs.jobs
        return bool(self.turn or self.has_prompt_to_send or is_ending)
