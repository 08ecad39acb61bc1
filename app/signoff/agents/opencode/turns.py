"""Runs one turn at a time, and decides when it is over.

Events cannot be trusted with that: OpenCode 1 says "idle" twice for one turn and not at all for another, and any event
can fall into a gap. So they only prompt us to ask the server.
"""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.client import Unreachable, understood
from signoff.agents.opencode.requests import OpenCodeRequests
from signoff.agents.opencode.steering import Steers
from signoff.agents.opencode.sync import SessionSync
from signoff.agents.opencode.tasks import RETRY_PAUSE, AdapterTasks
from signoff.agents.port import Emit
from signoff.core.events import Ending, PreambleLost, PreambleSent, SteerRefused, StopNeeded, TurnEnded, TurnStarted
from signoff.core.failure import Failure, SignoffError
from signoff.core.prompts import Prompt

# How long the event stream may lag behind the server before the turn's end is read from its history.
_LAG_SECONDS = 2.0


@dataclass(slots=True)
class _Run:
    id: str
    send: Callable[[], Awaitable[None]] | None
    """None for a turn that the agent began by itself."""
    was_kept: Callable[[], Awaitable[bool]] | None = None
    """Asks whether the server has the prompt. Set if that has a preamble."""
    stopped: bool = False
    starts: int = 0
    """How often the events said that work began."""
    halts: set[Failure] = field(default_factory=set)
    """Why we stopped it ourselves."""
    has_gap: bool = False
    error: SignoffError | None = None
    idle: asyncio.Event = field(default_factory=asyncio.Event)
    news: asyncio.Event = field(default_factory=asyncio.Event)


class TurnTracker:
    def __init__(self, calls: Calls, tasks: AdapterTasks, emit: Emit) -> None:
        self._calls, self._tasks, self._emit = calls, tasks, emit
        self.requests = OpenCodeRequests(calls, tasks, emit)
        self.sync = SessionSync(calls, self.requests, tasks, emit, self._on_busy, self._halt)
        self._steers = Steers(calls, tasks, emit)
        self.has_run = False
        self._turn: _Run | None = None
        self._next: _Run | None = None
        """A prompt that came just as the agent began a turn of its own, and waits for that to end."""

    @property
    def is_running(self) -> bool:
        return self._turn is not None

    def begin(
        self,
        turn_id: str,
        send: Callable[[], Awaitable[None]] | None,
        was_kept: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        if self._turn:
            self._next = _Run(turn_id, send, was_kept)
        else:
            self._start(_Run(turn_id, send, was_kept))

    def _start(self, turn: _Run) -> None:
        self._turn = turn
        self.has_run, self.requests.has_denied = True, False
        if self._calls.translator.busy:
            turn.starts = 1
        self._tasks.spawn(self._run(turn))

    def steer(self, prompt: Prompt) -> None:
        if self._next:  # its own prompt waits, and the turn that runs is another
            asyncio.get_running_loop().call_soon(self._emit, SteerRefused(prompt.id))
        elif self._turn:
            self._steers.add(prompt)

    def stop(self) -> None:
        self._steers.close()
        self.requests.recall_consents()
        if self._next:
            self._next.stopped = True
        if turn := self._turn:
            turn.stopped = True
            self._interrupt(turn)

    async def abandon(self) -> None:
        if self._turn or self._calls.translator.jobs:
            await self._calls.discard_steers()
            await self._calls.interrupt()
            await self.requests.reject_listed(await self.sync.list_requests())

    async def mend_gap(self) -> None:
        await self.sync.mend_gap()
        if turn := self._turn:
            turn.has_gap = True
            turn.news.set()

    def report_refusal(self) -> None:
        """The server has exited. If it gave an error first, then that is how the turn ended."""
        if self._turn and (failure := self._calls.translator.failure):
            self._emit(TurnEnded(self._turn.id, Ending.FAILED, failure))

    def _halt(self, cause: Failure) -> None:
        turn = self._turn
        if not (turn and cause in turn.halts):
            self._emit(StopNeeded(cause))
        if turn:
            turn.halts.add(cause)
        if not (turn and turn.stopped):  # the session has no turn to stop, but a subagent may run in the background
            self._tasks.in_order(self._calls.interrupt)

    def _on_busy(self, busy: bool) -> None:
        if (turn := self._turn) is None:
            if busy:
                turn_id = uuid.uuid4().hex
                self.begin(turn_id, None)
                self._emit(TurnStarted(turn_id))
        elif busy:
            turn.starts += 1
            turn.idle.clear()
            if turn.stopped:  # the interrupt came before there was anything to interrupt
                self._interrupt(turn)
        else:
            turn.idle.set()
            turn.news.set()

    def _interrupt(self, turn: _Run) -> None:
        self._tasks.in_order(self._calls.interrupt).add_done_callback(lambda _: turn.news.set())

    async def _run(self, turn: _Run) -> None:
        sent = turn.send is None
        try:
            with understood("OpenCode's answer"):
                if turn.send:
                    await self._tasks.clear_lane()
                    for notice in await self._calls.return_home():
                        self._emit(notice)
                    await self._calls.apply_choices()
                    if sent := not turn.stopped:
                        self._emit(PreambleSent(turn.id))
                        await turn.send()
                        self._steers.open()
        except SignoffError as error:
            turn.error = error
        while sent or isinstance(turn.error, Unreachable):
            try:
                with understood("OpenCode's answer"):
                    if await self._is_over(turn):
                        break
            except Unreachable:  # the stream reconnects, or the agent's exit ends this task
                await asyncio.sleep(RETRY_PAUSE)
            except SignoffError as error:
                turn.error = error
                break
        ended = TurnEnded(turn.id, *self._outcome(turn))
        if sent and ended.ending is not Ending.DONE and not await self._was_kept(turn):
            self._emit(PreambleLost(turn.id))
        self._steers.close()
        self._calls.translator.end_turn()
        self._turn, following, self._next = None, self._next, None
        if following:
            self._start(following)
        self._emit(ended)

    async def _was_kept(self, turn: _Run) -> bool:
        """If the server cannot say, the model had better get a preamble twice than never."""
        try:
            with understood("OpenCode's history"):
                return turn.was_kept is None or await turn.was_kept()
        except SignoffError:
            return False

    async def _is_over(self, turn: _Run) -> bool:
        translator, starts = self._calls.translator, turn.starts
        turn.news.clear()
        if await self.sync.is_running():
            # The event can be a moment ahead of the list of running sessions.
            await (asyncio.sleep(0.05) if turn.idle.is_set() else turn.news.wait())
            return False
        if not turn.error:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(turn.idle.wait(), _LAG_SECONDS)
        is_plain = turn.idle.is_set() and not (turn.has_gap or turn.error or translator.failure or translator.cut_short)
        if turn.stopped or not is_plain:
            await self.sync.catch_up()
        await self._tasks.clear_lane()
        waiting = await self.sync.list_requests()
        if turn.stopped or not (is_plain or translator.jobs):
            await self._tasks.clear_lane()
            await self.requests.reject_listed(waiting)
        await self._steers.settle()
        if turn.stopped:
            await self._calls.discard_unread()
        await self.sync.count_costs()
        await self._tasks.clear_lane()
        return turn.starts == starts

    def _outcome(self, turn: _Run) -> tuple[Ending, Failure | None]:
        translator = self._calls.translator
        if turn.stopped:
            return Ending.STOPPED, None
        if translator.failure:
            return Ending.FAILED, translator.failure
        # A lost connection is no failure if the prompt got through.
        if turn.error and not (isinstance(turn.error, Unreachable) and (turn.starts or translator.has_news)):
            return Ending.FAILED, turn.error.failure
        if translator.cut_short:
            return Ending.DENIED if self.requests.has_denied else Ending.STOPPED, None
        return Ending.DONE, None
