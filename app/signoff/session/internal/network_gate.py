"""Decides each connection out of the sandbox, whatever the mode.

The first of these that applies decides: a deny rule; an ask rule, or a deny rule that may match; the agent's provider;
`hosts`; an allow rule; a host that the agent does not need. What is left gets a card.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from signoff.core.component import Component
from signoff.core.failure import Failure, SignoffError
from signoff.core.network import Attempt, blocked
from signoff.core.requests import NO_SCREEN
from signoff.policy.connections import Matches, match_rules, rule_for_host
from signoff.session.internal.network_cards import NetworkCards
from signoff.session.internal.network_records import NetworkRecords
from signoff.session.internal.rulebook import Rulebook

if TYPE_CHECKING:
    from signoff.sandbox.network.reach import Reach

PROVIDER = "the agent's provider"
HOSTS = "hosts in the config"


class NetworkGate(Component):
    _rules: Rulebook
    _cards: NetworkCards
    _records: NetworkRecords
    _unattended: bool

    async def admit(self, attempt: Attempt, reach: "Reach", is_waiting: Callable[[], bool]) -> Callable[[], None]:
        stops = self._cards.stops

        def require_no_stop() -> None:
            if self._cards.stops != stops:
                raise SignoffError.of(blocked(attempt.destination, "The user pressed Stop.", "Try again."))

        is_provider = any(each.covers(attempt.destination) for each in reach.providers)
        is_listed = any(each.covers(attempt.destination) for each in reach.hosts)
        if not (is_provider or is_listed):
            await self._load_grants()
        matches = match_rules(attempt, self._rules.in_force, is_provider=is_provider)
        if rule := matches.denying:
            self._rules.count_uses([rule])
            why = f"The user's rule {rule} forbids it. Do not try to get round the rule."
            raise self._denied(attempt, f"rule {rule}", why, f"To allow it, remove that rule from the {rule.source}.")
        if not matches.warnings and (is_provider or is_listed):
            await self._write_pass(attempt, PROVIDER if is_provider else HOSTS)
        elif not matches.warnings and (rule := matches.allowing):
            await self._write_pass(attempt, f"rule {rule}")
            self._rules.count_uses([rule])
        else:
            require_no_stop()
            await self._ask(attempt, reach, matches, is_waiting)
            require_no_stop()
            return require_no_stop
        return lambda: None

    def note_refusal(self, attempt: Attempt, failure: Failure) -> None:
        self._records.note_denial(attempt, "signoff", failure)

    def note_failure(self, failure: Failure) -> None:
        self._records.note_failure(failure)

    async def _ask(self, attempt: Attempt, reach: "Reach", matches: Matches, is_waiting: Callable[[], bool]) -> None:
        in_hosts = f'add "{attempt.destination}" to `hosts` under [sandbox] in the config.'
        if self._is_unneeded(attempt, reach):
            why = "The agent calls it by itself, for updates or telemetry, and works without it."
            raise self._denied(attempt, "signoff", why, f"To allow it, {in_hosts}", is_told=False)
        if self._unattended:
            why = "It needs the user's approval, and nobody is there to give it."
            remedy = f"To allow it, pass --allow '{rule_for_host(attempt)}', or {in_hosts}"
            held_back = "".join(f"{warning}. " for warning in matches.warnings)
            raise self._denied(
                attempt, NO_SCREEN, why, f"{held_back}To allow it, change that." if held_back else remedy
            )
        await self._cards.hold(attempt, matches.warnings, is_waiting)

    def _is_unneeded(self, attempt: Attempt, reach: "Reach") -> bool:
        if any(each.covers(attempt.destination) for each in reach.unneeded_at_start):
            return not self._records.agent_has_used_a_tool
        return any(each.covers(attempt.destination) for each in reach.unneeded)

    async def _load_grants(self) -> None:
        """Without them it only asks more."""
        seen = None
        while seen != self._cards.grants:
            seen = self._cards.grants
            try:
                await self._rules.load_grants()
            except SignoffError as error:
                self._rules.forget_grants()
                self._records.note_failure(error.failure)

    async def _write_pass(self, attempt: Attempt, by: str) -> None:
        try:
            await self._records.write_pass(attempt, by)
        except SignoffError as error:
            self._records.note_failure(error.failure)
            raise

    def _denied(self, attempt: Attempt, by: str, why: str, remedy: str, *, is_told: bool = True) -> SignoffError:
        failure = blocked(attempt.destination, why, remedy)
        self._records.note_denial(attempt, by, failure, is_told=is_told)
        return SignoffError.of(failure)
