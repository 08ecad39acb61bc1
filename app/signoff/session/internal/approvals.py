"""Takes each request to its answer: through the rules, a card, the checkpoint and the record.

Every step here waits, and Stop can come during any of them. That is safe because the last step is always a command to
the state machine, which refuses it unless the request is still open.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from signoff.core.cards import Card
from signoff.core.commands import AllowRequest, AnswerQuestion, DenyRequest
from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.limits import obstacle_to
from signoff.core.modes import Mode
from signoff.core.requests import (
    NO_SCREEN,
    USER,
    Decision,
    Outcome,
    PermissionRequest,
    Request,
    is_plan,
    reason_with_no_screen,
)
from signoff.core.text import one_line
from signoff.core.transcript_writer import call_of
from signoff.core.turns import Input
from signoff.policy.rules import Effect, parse_rule
from signoff.processes.tasks import Tasks
from signoff.session.internal.cards import Cards
from signoff.session.internal.decision_log import DecisionLog, unrecorded
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.modes import Modes
from signoff.session.internal.network_cards import NetworkCards
from signoff.session.internal.notices import Notices
from signoff.session.internal.rulebook import Rulebook
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner

if TYPE_CHECKING:
    from signoff.policy.judge import Verdict


class Approvals(Component):
    _runner: TurnRunner
    _rules: Rulebook
    _cards: Cards
    _log: DecisionLog
    _checkpoints: LazyCheckpoints
    _modes: Modes
    _network: NetworkCards
    _stored: StoredSession
    _notices: Notices
    _tasks: Tasks
    _unattended: bool
    """There is no screen, so whatever would need a card is denied."""
    _in_order: asyncio.Lock = field(default_factory=asyncio.Lock)
    _denials: dict[str, tuple[Request, DenyRequest]] = field(default_factory=dict)
    """Automatic ones that are not sent yet, by the request's id."""

    def prepare(self) -> None:
        self._tasks.spawn(self._rules.prepare())

    def apply(self, given: Input) -> None:
        """Gives the state machine an event or a command about a request, and takes up any request that opens."""
        for request in self._runner.apply(given):
            if obstacle := obstacle_to(request):
                self._notices.notify(Level.WARNING, f"Denied: {one_line(call_of(request, '').title[:200])}", obstacle)
                self._denials[request.id] = request, DenyRequest(request.id, "signoff", obstacle)
            else:
                self._tasks.spawn(self._decide(request))
        self._send_denials()

    def allow(
        self, request_id: str, grant: tuple[str, ...] = (), *, for_project: bool = False, go_on_in: Mode = Mode.ASK
    ) -> None:
        """Allows a card's request, and saves the rules in `grant`. After a plan, the mode becomes `go_on_in`."""

        async def allow(request: PermissionRequest) -> bool:
            if not await self._clear(request, Decision(Outcome.ALLOWED, USER)):
                return False
            self.apply(AllowRequest(request.id, USER))
            if is_plan(request):
                self._modes.go_on(go_on_in)
            if grant:
                await self._rules.grant(grant, for_project=for_project)
                await self._allow_covered(grant)
            return True

        if request_id in self._network:
            self._network.allow(request_id, grant, for_project=for_project)
        else:
            self._answer_card(request_id, allow, in_part=False)

    def allow_together(self, cards: Iterable[Card]) -> None:
        """Allows each of these that still waits just as it was shown."""
        waiting = self._cards.together
        for card in cards:
            if card in waiting:
                self.allow(card.request.id)

    def allow_part(
        self, request_id: str, picked: frozenset[tuple[int, int]], edited: Mapping[int, str]
    ) -> Awaitable[bool]:
        """Writes a part of an edit ourselves, and denies the agent's own write. The result says if it was written."""
        from signoff.workspace.partial import stage

        async def write(request: PermissionRequest) -> bool:
            staged = await asyncio.to_thread(stage, self._cards.inspection_of(request.id), picked, edited)
            if not await self._clear(request, Decision(Outcome.PARTLY_ALLOWED, USER, staged.message)):
                return False
            try:
                staged.commit(self._checkpoints.get().writer)
            except SignoffError:
                self._take_back(request)
                raise
            self.apply(DenyRequest(request.id, USER, staged.message, Outcome.PARTLY_ALLOWED))
            self._checkpoints.get().partly_allowed(request)
            return True

        return self._answer_card(request_id, write, in_part=True)

    def deny(self, request_id: str, reason: str = "") -> None:
        if request_id in self._network:
            self._network.deny(request_id)
        else:
            self.apply(DenyRequest(request_id, USER, reason))

    def reply(self, request_id: str, answers: tuple[tuple[str, ...], ...]) -> None:
        self.apply(AnswerQuestion(request_id, USER, answers))

    async def _decide(self, request: Request) -> None:
        while self._runner.is_open(request):
            async with self._in_order:
                if not isinstance(request, PermissionRequest) or is_plan(request):
                    await self._ask(request, ())
                    return
                try:
                    await self._rules.load_grants()
                except SignoffError as error:
                    self._rules.forget_grants()
                    self._notices.fail(error.failure)
                mode = self._stored.mode
                verdict = await self._rules.judge(request, mode)
                if mode is not self._stored.mode or not self._runner.is_open(request):
                    continue
                self._cards.note_risks(request, verdict.risks)
                if verdict.effect is not Effect.ALLOW:
                    self._rules.count_use(verdict)
                    if verdict.effect is Effect.DENY:
                        self._deny_automatically(request, verdict.by, verdict.reason)
                    else:
                        await self._ask(request, verdict.warnings)
                    return
            await self._cards.note_diffs(request)
            try:
                cleared = await self._clear(request, Decision(Outcome.ALLOWED, verdict.by))
            except SignoffError as error:
                self._notices.fail(error.failure)
                await self._ask(request, verdict.warnings)
                return
            if cleared and mode is self._stored.mode:
                self.apply(AllowRequest(request.id, verdict.by))
                self._rules.count_use(verdict)
            elif cleared:  # the mode changed meanwhile, and a tighter one applies at once
                self._take_back(request)

    async def _ask(self, request: Request, warnings: tuple[str, ...]) -> None:
        if self._unattended:
            self._deny_automatically(request, NO_SCREEN, reason_with_no_screen(request))
        elif isinstance(request, PermissionRequest) and not is_plan(request):
            grants = await self._rules.grants_for(request)
            await self._cards.show(
                Card(request, warnings=warnings, always_asks=not grants.options, suggestion=grants.suggestion)
            )
        else:
            await self._cards.show(Card(request))

    async def _allow_covered(self, grant: tuple[str, ...]) -> None:
        """New rules also answer the cards that wait already. A change of mode alone never does."""

        async def allow(verdict: "Verdict", request: PermissionRequest) -> bool:
            if cleared := await self._clear(request, Decision(Outcome.ALLOWED, verdict.by)):
                self.apply(AllowRequest(request.id, verdict.by))
                self._rules.count_use(verdict)
            return cleared

        granted = {str(parse_rule(text, Effect.ALLOW, "")) for text in grant}
        async with self._in_order:
            await self._rules.load_grants()
            for card in self._cards.together:
                assert isinstance(card.request, PermissionRequest)
                mode = self._stored.mode
                verdict = await self._rules.judge(card.request, mode)
                is_covered = verdict.effect is Effect.ALLOW and not granted.isdisjoint(map(str, verdict.rules))
                if is_covered and mode is self._stored.mode and card in self._cards.together:
                    self._answer_card(card.request.id, partial(allow, verdict), in_part=False)
                elif not granted.isdisjoint(card.suggestion):
                    self._cards.offer(card.request, (await self._rules.grants_for(card.request)).suggestion)

    def _deny_automatically(self, request: Request, by: str, reason: str) -> None:
        if self._runner.is_open(request):
            self._denials[request.id] = request, DenyRequest(request.id, by, reason)
            self._send_denials()

    def _send_denials(self) -> None:
        """An automatic deny waits for the other requests of its group, which the agent would deny along with it."""
        self._denials = {key: held for key, held in self._denials.items() if self._runner.is_open(held[0])}
        for request, denial in self._denials.values():
            if all(other.id in self._denials for other in self._runner.denied_with(request)):
                self._runner.apply(denial)

    def _answer_card(
        self, request_id: str, proceed: Callable[[PermissionRequest], Awaitable[bool]], *, in_part: bool
    ) -> Awaitable[bool]:
        """Calls `proceed` once the card's files are known to be as it shows them. The result is that of `proceed`."""
        result: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

        async def answer(request: PermissionRequest) -> None:
            note = ""
            went_through = False
            try:
                await self._checkpoints.get().ready()
                note = await self._cards.confirm(request, in_part=in_part)
                if not note and self._runner.is_open(request):
                    went_through = await proceed(request)
            except SignoffError as error:
                note = f"{error.failure.what}: the card stays open"
                raise
            finally:
                self._cards.mark(request, allowing=False, note=note)
                if not result.done():
                    result.set_result(went_through)

        shown = self._cards.waiting.get(request_id)
        if shown and not shown.allowing and isinstance(shown.card.request, PermissionRequest):
            self._cards.mark(shown.card.request, allowing=True)
            self._tasks.spawn(answer(shown.card.request))
        else:
            result.set_result(False)
        return result

    async def _clear(self, request: PermissionRequest, decision: Decision) -> bool:
        """Takes the checkpoint and writes the record. True if the request is still open: act on it with no `await`."""
        if not self._runner.is_open(request):
            return False
        cleared = False
        try:
            await self._checkpoints.get().before_allow(request)
            if self._runner.is_open(request):
                await self._log.write(request, decision)
                cleared = self._runner.is_open(request)
                if not cleared and request.id in self._runner.open_requests:  # in a changed form
                    self._log.note_unsent(request)
        except SignoffError as error:
            raise SignoffError.of(unrecorded(error.failure)) from error
        finally:
            if not cleared:
                self._checkpoints.get().allow_dropped(request)
        return cleared

    def _take_back(self, request: PermissionRequest) -> None:
        """Undoes `_clear`, for an allow that will not be sent after all."""
        self._checkpoints.get().allow_dropped(request)
        self._log.note_unsent(request)
