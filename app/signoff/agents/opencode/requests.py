"""The requests that wait on the server, and our answers on their way to it."""

import asyncio
from collections.abc import Iterable

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.client import Delivery, Refused, Unreachable, understood
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.opencode.translator import Asked
from signoff.agents.port import Emit
from signoff.core.events import AllowedElsewhere, Level, NoticeRaised, RequestExpired, RequestOpened
from signoff.core.failure import SignoffError
from signoff.core.requests import Allow, Answer, Deny, PermissionRequest, Reply, Withdraw

_REMEMBERED = 200
"""Answered requests, each with its diffs. Word of one follows within moments."""
_GONE = "OpenCode no longer waits for it"
_TOO_DEEP = "Its arguments are nested too deeply to be shown."


class OpenCodeRequests:
    def __init__(self, calls: Calls, tasks: AdapterTasks, emit: Emit) -> None:
        self._calls, self._tasks, self._emit = calls, tasks, emit
        self.has_denied = False
        self._open: dict[str, Asked] = {}
        self._seen: dict[str, Asked] = {}
        self._consents: dict[str, tuple[Delivery, asyncio.Task[None]]] = {}
        """Allows and replies that the server has not acknowledged yet."""
        self._allows: dict[str, Delivery] = {}
        """Our allows of the requests in `_seen`."""

    @property
    def open_ids(self) -> set[str]:
        return set(self._open)

    def receive(self, asked: Asked) -> None:
        if asked.request.id not in self._seen:
            self._open[asked.request.id] = self._seen[asked.request.id] = asked
            while len(self._seen) > _REMEMBERED + len(self._open):
                self._allows.pop(oldest := next(each for each in self._seen if each not in self._open), None)
                del self._seen[oldest]
            if asked.is_whole:
                self._emit(RequestOpened(asked.request))
            else:
                self._emit(NoticeRaised(Level.ERROR, "A request of OpenCode's was refused", _TOO_DEEP))
                self.answer(asked.request.id, Deny(_TOO_DEEP))

    def expire(self, request_ids: Iterable[str], why: str = _GONE) -> None:
        for request_id in request_ids:
            if self._open.pop(request_id, None):
                self._emit(RequestExpired(request_id, why))

    def note_allowed(self, request_id: str) -> bool:
        """The server has taken an allow. True if it is for a request of ours, and we did not send it."""
        asked, ours = self._seen.get(request_id), self._allows.get(request_id)
        if not (asked and isinstance(asked.request, PermissionRequest)) or (ours and ours.sent):
            return False
        if ours:
            ours.recalled = True
        self._open.pop(request_id, None)
        self._consents.pop(request_id, None)
        self._emit(AllowedElsewhere(asked.request))
        return True

    def tool_of(self, request_id: str) -> str | None:
        """The call that an open request belongs to."""
        return self._open[request_id].request.tool_id if request_id in self._open else None

    def answer(self, request_id: str, answer: Answer) -> None:
        if (asked := self._open.pop(request_id, None)) is None:
            return
        self.has_denied |= isinstance(answer, Deny)
        delivery = Delivery()
        task = self._tasks.in_order(lambda: self._deliver(asked, answer, delivery))
        if isinstance(answer, Allow):
            self._allows[request_id] = delivery
        if isinstance(answer, Allow | Reply):
            self._consents[request_id] = delivery, task
            task.add_done_callback(lambda _: self._consents.pop(request_id, None))

    def recall_consents(self) -> None:
        """Once this returns, no allow that is not on the wire yet can get there."""
        consents, self._consents = self._consents, {}
        for request_id, (delivery, task) in consents.items():
            delivery.recalled = True
            if not (delivery.sent or task.done()):
                task.cancel()  # so that the interrupt does not wait behind it
                asyncio.get_running_loop().call_soon(
                    self._emit, RequestExpired(request_id, "Stop came before it was sent")
                )

    async def reject_listed(self, request_ids: Iterable[str]) -> None:
        """OpenCode 1 keeps the requests of a stopped turn, and would still obey an allow."""
        for request_id in request_ids:
            if asked := self._seen.get(request_id):
                await self._deliver(asked, Withdraw(), Delivery())

    async def _deliver(self, asked: Asked, answer: Answer, delivery: Delivery) -> None:
        if delivery.recalled:
            return
        may_have_arrived = delivery.sent
        try:
            with understood("the answer to OpenCode's question"):
                await self._calls.reply(asked, answer, delivery)
        except Unreachable:
            raise
        except SignoffError as error:
            gone = isinstance(error, Refused) and error.status in (404, 409)
            if not isinstance(answer, Allow | Reply):
                if not gone:  # one reject takes the session's other requests with it
                    raise
            elif not gone:
                self._emit(RequestExpired(asked.request.id, error.failure.why or error.failure.what))
                await self._deliver(asked, Withdraw(), Delivery())
            elif not may_have_arrived:
                self._emit(RequestExpired(asked.request.id, _GONE))
