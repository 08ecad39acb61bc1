"""Takes each request to its answer: through the rules, a card, the checkpoint and the record.

Every step here waits, and Stop can come during any of them. That is safe because the last step is always a command to
the state machine, which refuses it unless the request is still open.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from signoff.core.commands import AllowRequest, AnswerQuestion, Command, DenyRequest
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.requests import USER, Decision, Outcome, PermissionRequest, Request
from signoff.core.text import one_line
from signoff.policy.rules import Effect
from signoff.session.cards import Cards, OpenCard
from signoff.session.record import Record, unrecorded
from signoff.session.rulebook import Rulebook
from signoff.session.state import SessionState

if TYPE_CHECKING:
    from signoff.policy.judge import Verdict

NO_SCREEN = "signoff run"
_NOBODY_TO_ASK = "This needs the user's approval, and nobody is there to give it. Go on without it if you can."
_CONFIRM = "The file has changed: allow again to confirm"


class Approvals:
    def __init__(self, state: SessionState, record: Record, apply: Callable[[Command], None], *, unattended: bool):
        self._state, self._record, self._apply = state, record, apply
        self._unattended = unattended
        self.cards = Cards(state)
        self.rules = Rulebook(state)
        self._in_order = asyncio.Lock()
        self._denials: dict[str, DenyRequest] = {}

    def opened(self, request: Request) -> None:
        self.settled(request)  # whatever was shown or decided of an earlier form of it
        if isinstance(request, PermissionRequest) and request.obstacle:
            self._state.notify(Level.WARNING, f"Denied: {one_line(request.title[:200])}", request.obstacle)
            self._denials[request.id] = DenyRequest(request.id, "signoff", request.obstacle)
        else:
            self._state.tasks.spawn(self._decide(request))

    def settled(self, request: Request) -> None:
        self._denials.pop(request.id, None)
        self.cards.remove(request.id)

    def allow(self, request_id: str, grant: tuple[str, ...] = (), *, for_project: bool = False) -> None:
        async def allow(request: PermissionRequest, shown: OpenCard) -> None:
            if await self._clear(request, Decision(Outcome.ALLOWED, USER)):
                self._apply(AllowRequest(request.id, USER))
                await self.rules.grant(grant, for_project=for_project)

        self._answer(request_id, allow)

    def allow_part(self, request_id: str, picked: frozenset[tuple[int, int]], edited: Mapping[int, str]) -> None:
        """We write the part ourselves, and deny the agent's own write."""
        from signoff.workspace.partial import stage

        async def write(request: PermissionRequest, shown: OpenCard) -> None:
            assert shown.inspection
            staged = await asyncio.to_thread(stage, shown.inspection, picked, edited)
            if await self._clear(request, Decision(Outcome.PARTLY_ALLOWED, USER, staged.message)):
                try:
                    staged.commit(self._state.history.writer)
                except SignoffError:
                    self._state.history.allow_dropped(request)
                    self._record.note_unsent(request)
                    raise
                shown.written = True
                self._apply(DenyRequest(request.id, USER, staged.message, Outcome.PARTLY_ALLOWED))
                self._state.history.partly_allowed(request)

        self._answer(request_id, write, confirmable=False)

    def deny(self, request_id: str, reason: str = "") -> None:
        self._apply(DenyRequest(request_id, USER, reason))

    def reply(self, request_id: str, answers: tuple[tuple[str, ...], ...]) -> None:
        self._apply(AnswerQuestion(request_id, USER, answers))

    def send_denials(self) -> None:
        """An automatic deny waits for the other requests of its group, which the agent would deny along with it."""
        turns = self._state.turns
        for request_id, denial in list(self._denials.items()):
            request = turns.open.get(request_id)
            if request and all(other.id in self._denials for other in turns.denied_with(request)):
                self._apply(denial)

    async def _decide(self, request: Request) -> None:
        while self._is_open(request):
            async with self._in_order:
                if not isinstance(request, PermissionRequest):
                    await self._ask(request, ())
                    return
                try:
                    await self.rules.load_grants()
                except SignoffError as error:
                    self.rules.forget_grants()
                    self._state.fail(error.failure)
                mode = self._state.mode
                verdict = await self.rules.judge(request, mode)
                if mode is not self._state.mode or not self._is_open(request):
                    continue
                if verdict.effect is not Effect.ALLOW:
                    await self._hold_back(request, verdict)
                    return
            try:
                cleared = await self._clear(request, Decision(Outcome.ALLOWED, verdict.by))
            except SignoffError as error:
                self._state.fail(error.failure)
                await self._ask(request, verdict.warnings)
                return
            if cleared and mode is self._state.mode:
                self._apply(AllowRequest(request.id, verdict.by))
                self.rules.count_use(verdict)
            elif cleared:  # the mode changed meanwhile, and a tighter one applies at once
                self._state.history.allow_dropped(request)
                self._record.note_unsent(request)

    async def _hold_back(self, request: PermissionRequest, verdict: "Verdict") -> None:
        self.rules.count_use(verdict)
        if verdict.effect is Effect.DENY:
            self._deny_automatically(request, verdict.by, verdict.reason)
        else:
            await self._ask(request, verdict.warnings)

    async def _ask(self, request: Request, warnings: tuple[str, ...]) -> None:
        if self._unattended:
            self._deny_automatically(request, NO_SCREEN, _NOBODY_TO_ASK)
        else:
            await self.cards.show(request, warnings)

    def _deny_automatically(self, request: Request, by: str, reason: str) -> None:
        if self._is_open(request):
            self._denials[request.id] = DenyRequest(request.id, by, reason)
            self.send_denials()

    def _answer(
        self,
        request_id: str,
        proceed: Callable[[PermissionRequest, OpenCard], Awaitable[None]],
        *,
        confirmable: bool = True,
    ) -> None:
        async def answer(request: PermissionRequest, shown: OpenCard) -> None:
            try:
                await self._state.history.ready()
                await self.cards.recheck(shown)
                if shown.changed_files and not confirmable:
                    raise SignoffError("Nothing was written", f"{', '.join(shown.changed_files)} changed meanwhile.")
                if shown.needs_confirming:
                    shown.needs_confirming, shown.note = False, _CONFIRM
                else:
                    await proceed(request, shown)
            except SignoffError as error:
                shown.note = f"{error.failure.what}: the card stays open"
                raise
            finally:
                shown.allowing = False
                self._state.changed()

        shown = self.cards.get(request_id)
        if shown and not shown.allowing and isinstance(shown.card.request, PermissionRequest):
            shown.allowing, shown.note = True, ""
            self._state.tasks.spawn(answer(shown.card.request, shown))
            self._state.changed()

    async def _clear(self, request: PermissionRequest, decision: Decision) -> bool:
        """Take the checkpoint and write the record. True if the request is still open: act on that with no `await`."""
        if not self._is_open(request):
            return False
        history, cleared = self._state.history, False
        try:
            await history.before_allow(request)
            if self._is_open(request):
                await self._record.write(request, decision)
                cleared = self._is_open(request)
                if not cleared and request.id in self._state.turns.open:  # in a changed form
                    self._record.note_unsent(request)
        except SignoffError as error:
            failure = unrecorded(error.failure)
            raise SignoffError(failure.what, failure.why, failure.remedy) from error
        finally:
            if not cleared:
                history.allow_dropped(request)
        return cleared

    def _is_open(self, request: Request) -> bool:
        return self._state.turns.is_open(request)
