"""The cards that ask about a host: one for each host and port, which holds every connection to it.

They need no turn, and the agent never hears of them. An answer takes effect in `_settle`, which does not wait, so an
allow that is still being recorded when Stop comes finds its card gone.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from signoff.core.cards import Card
from signoff.core.component import Component, field
from signoff.core.failure import Failure, SignoffError
from signoff.core.hosts import Destination
from signoff.core.network import AGENT, Attempt, blocked
from signoff.core.requests import USER, Decision, Outcome, PermissionRequest
from signoff.core.turns import Turns
from signoff.processes.tasks import Tasks
from signoff.session.internal.cards import Cards
from signoff.session.internal.network_records import NetworkRecords, remember, request_for
from signoff.session.internal.rulebook import Rulebook

MOST_CARDS = 10
MOST_HELD = 128
_QUIET_SECONDS = 15.0
_UNUSED_ALLOW_SECONDS = 60.0
_LOOK_SECONDS = 1.0


class _Asking(Component):
    attempt: Attempt
    """The first."""
    request: PermissionRequest
    answer: asyncio.Future[Failure | None]
    """None for an allow."""
    warnings: tuple[str, ...] = ()
    held: list[Callable[[], bool]] = field(default_factory=list)
    """For each connection, whether its program still waits."""
    origins: set[str] = field(default_factory=set)
    is_allowing: bool = False


@dataclass(slots=True)
class _Denial:
    failure: Failure
    turn_id: str | None
    last_tried: float


class NetworkCards(Component):
    _cards: Cards
    _records: NetworkRecords
    _rules: Rulebook
    _turns: Turns
    _tasks: Tasks
    stops: int = 0
    """How many there have been."""
    grants: int = 0
    """Likewise. Whoever read the rules before the latest must read them again."""
    _asking: dict[Destination, _Asking] = field(default_factory=dict)
    _denials: dict[tuple[str, Destination], _Denial] = field(default_factory=dict)
    _unused_allows: dict[Destination, float] = field(default_factory=dict)
    """Those given when the program had just given up, for its next try. Each with the time at which it lapses."""

    def __contains__(self, request_id: str) -> bool:
        return self._find(request_id) is not None

    async def hold(self, attempt: Attempt, warnings: tuple[str, ...], is_waiting: Callable[[], bool]) -> None:
        """Returns once the user has allowed it. Raises for any other end."""
        destination = attempt.destination
        if refusal := self._standing_denial(attempt):
            if attempt.origin != AGENT:  # The user may be trying again, and waiting for a card.
                self._records.note_failure(refusal)
            self._records.count_blocked(destination, refusal)
            raise SignoffError.of(refusal)
        if not warnings and self._unused_allows.pop(destination, 0) > time.monotonic():
            return
        self._require_room(attempt)
        asking = self._asking.get(destination) or self._open(attempt, warnings)
        if not set(warnings) <= set(asking.warnings):
            if asking.is_allowing:  # The user has not seen these warnings.
                raise SignoffError.of(blocked(destination, "A rule asks about this by itself.", "Try again."))
            self._show(asking, warnings)
        asking.held.append(is_waiting)
        asking.origins.add(attempt.origin)
        try:
            while not asking.answer.done() and is_waiting():
                await asyncio.wait([asking.answer], timeout=_LOOK_SECONDS)
        finally:
            asking.held.remove(is_waiting)
        if not asking.answer.done():
            raise SignoffError.of(blocked(destination, "Its card has no answer yet.", "Answer the card."))
        if refusal := asking.answer.result():
            raise SignoffError.of(refusal)

    def allow(self, request_id: str, grant: tuple[str, ...], *, for_project: bool) -> None:
        if asking := self._find(request_id):
            self._start_allowing(asking, USER, grant, for_project)

    def deny(self, request_id: str) -> None:
        if asking := self._find(request_id):
            self._refuse(asking, Decision(Outcome.DENIED, USER), "The user denied it.")

    def withdraw(self, by: str = "Stop") -> None:
        self.stops += 1
        self._unused_allows.clear()
        for asking in list(self._asking.values()):
            self._refuse(asking, Decision(Outcome.WITHDRAWN, by), f"Its card was withdrawn by {by}.")

    def forget_denials(self, origin: str) -> None:
        """A new run asks anew."""
        self._denials = {key: denial for key, denial in self._denials.items() if key[0] != origin}

    def _find(self, request_id: str) -> _Asking | None:
        return next((asking for asking in self._asking.values() if asking.request.id == request_id), None)

    def _standing_denial(self, attempt: Attempt) -> Failure | None:
        """A deny also answers the retries, or each would bring a new card."""
        key = (attempt.origin, attempt.destination)
        if not (denial := self._denials.get(key)):
            return None
        now = time.monotonic()
        if attempt.origin == AGENT:
            stands = self._turns.turn_id in (None, denial.turn_id)
        else:
            stands = now - denial.last_tried < _QUIET_SECONDS
        if not stands:
            del self._denials[key]
            return None
        denial.last_tried = now
        return denial.failure

    def _require_room(self, attempt: Attempt) -> None:
        if attempt.destination not in self._asking and len(self._asking) >= MOST_CARDS:
            why = f"{MOST_CARDS} other hosts are waiting for an answer."
        elif sum(len(asking.held) for asking in self._asking.values()) >= MOST_HELD:
            why = f"{MOST_HELD} other connections are waiting for an answer."
        else:
            return
        failure = blocked(attempt.destination, why, "Answer their cards, then try again.")
        self._records.note_denial(attempt, "signoff", failure)
        raise SignoffError.of(failure)

    def _open(self, attempt: Attempt, warnings: tuple[str, ...]) -> _Asking:
        asking = _Asking(attempt, request_for(attempt), asyncio.get_running_loop().create_future())
        self._asking[attempt.destination] = asking
        self._records.open_card(asking.request)
        self._show(asking, warnings)
        return asking

    def _show(self, asking: _Asking, warnings: tuple[str, ...]) -> None:
        from signoff.policy.connections import rule_for_host

        warnings = asking.warnings = tuple(dict.fromkeys((*asking.warnings, *warnings)))
        suggestion = () if warnings else (rule_for_host(asking.attempt),)
        self._cards.put(Card(asking.request, warnings=warnings, always_asks=bool(warnings), suggestion=suggestion))

    def _start_allowing(self, asking: _Asking, by: str, grant: tuple[str, ...] = (), for_project: bool = False) -> None:
        if not asking.is_allowing:
            asking.is_allowing = True
            self._cards.mark(asking.request, allowing=True)
            self._tasks.spawn(self._allow(asking, Decision(Outcome.ALLOWED, by), grant, for_project))

    async def _allow(self, asking: _Asking, decision: Decision, grant: tuple[str, ...], for_project: bool) -> None:
        if asking.answer.done():
            return
        try:
            await self._records.write(asking.request, decision)
        except SignoffError as error:
            asking.is_allowing = False
            self._cards.mark(asking.request, allowing=False, note=f"{error.failure.what}: the card stays open")
            raise
        if asking.answer.done():
            return
        if decision.by == USER and not grant and not any(is_waiting() for is_waiting in asking.held):
            remember(self._unused_allows, asking.attempt.destination, time.monotonic() + _UNUSED_ALLOW_SECONDS)
        self._settle(asking, decision, None)
        if grant:
            self.grants += 1  # The store works in order, so whoever reads the rules from here on gets the new one.
            await self._rules.grant(grant, for_project=for_project)
            await self._allow_covered()

    async def _allow_covered(self) -> None:
        """A new rule with a wildcard also answers the cards that wait already."""
        from signoff.policy.connections import rule_covering_host

        await self._rules.load_grants()
        for asking in self._asking.values():
            if not asking.warnings and (rule := rule_covering_host(asking.attempt, self._rules.in_force)):
                self._start_allowing(asking, f"rule {rule}")

    def _refuse(self, asking: _Asking, decision: Decision, why: str) -> None:
        destination = asking.attempt.destination
        for origin in asking.origins:
            denial = _Denial(_refusal(destination, origin, why), self._turns.turn_id, time.monotonic())
            remember(self._denials, (origin, destination), denial)
        failure = _refusal(destination, asking.attempt.origin, why)
        self._records.count_blocked(destination, failure)
        self._settle(asking, decision, failure)

    def _settle(self, asking: _Asking, decision: Decision, refusal: Failure | None) -> None:
        del self._asking[asking.attempt.destination]
        asking.answer.set_result(refusal)
        self._cards.remove(asking.request.id)
        self._records.close_card(asking.request, decision)


def _refusal(destination: Destination, origin: str, why: str) -> Failure:
    when = "in the next turn" if origin == AGENT else f"once it has not been tried for {_QUIET_SECONDS:g} seconds"
    return blocked(destination, why, f"A card asks again {when}.")
