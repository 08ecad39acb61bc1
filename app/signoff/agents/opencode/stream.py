"""Follows a server's events across dropped connections. Nothing is replayed, so each return needs a catching up."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from signoff.agents.large_json import AT_ONCE, MOST_VALUES, TooManyValues, parse_large_pruned
from signoff.agents.opencode.client import Client, Refused, Unreachable, understood
from signoff.agents.outline import parse_pruned
from signoff.agents.port import MESSAGE_LIMIT, Emit
from signoff.core.events import ConnectionChanged, Level, NoticeRaised
from signoff.core.failure import Failure, SignoffError
from signoff.core.redaction import redact
from signoff.core.sse import EventSplitter

_LONGEST_PAUSE = 2.0


class EventStream:
    def __init__(
        self,
        client: Client,
        path: str,
        on_event: Callable[[dict[str, Any]], None],
        catch_up: Callable[[], Awaitable[None]],
        emit: Emit,
    ) -> None:
        self._client, self._path = client, path
        self._on_event, self._catch_up, self._emit = on_event, catch_up, emit
        self.connected = asyncio.Event()
        self.last = False
        """Set when the server has exited: read what is left, and do not come back."""
        self._has_gap = False
        self._reported_lost = False
        self._complaints: set[str] = set()

    async def follow(self, give_up_after: float) -> SignoffError:
        """Returns why the server could not be reached for that many seconds."""
        lost_at, pause = time.monotonic(), 0.0
        while True:
            try:
                await self._read()
            except (Unreachable, Refused) as error:
                cause: SignoffError = error
            except SignoffError as error:
                cause = error
                self._complain(error.failure)
            else:
                cause = SignoffError("OpenCode ended its event stream")
            if self.connected.is_set():
                self.connected.clear()
                lost_at, pause = time.monotonic(), 0.0
            elif not self._reported_lost:
                self._reported_lost = True
                self._emit(ConnectionChanged(False))
            if self.last or time.monotonic() - lost_at > give_up_after:
                return cause
            pause = min(_LONGEST_PAUSE, 2 * pause or 0.05)
            await asyncio.sleep(pause)

    async def _read(self) -> None:
        splitter = EventSplitter("OpenCode", MESSAGE_LIMIT)
        async with self._client.stream(self._path) as chunks:
            async for chunk in chunks:
                for data in splitter.feed(chunk):
                    # The first event is the server's greeting: from then on, nothing is missed.
                    if not self.connected.is_set():
                        await self._greeted()
                    await self._take(data)

    async def _take(self, data: bytes | bytearray) -> None:
        try:
            event = parse_pruned(data) if len(data) <= AT_ONCE else await parse_large_pruned(data)
        except TooManyValues as error:  # leaving the stream leads to a catching up, so no request is left waiting
            what = f"OpenCode sent an event of more than {MOST_VALUES:,} values, which was left out"
            raise SignoffError(what) from error
        except (ValueError, RecursionError) as error:
            self._complain(Failure("OpenCode sent an event that is not valid JSON", redact(str(error))))
            return
        try:
            with understood("an event of OpenCode's"):
                self._on_event(event)
        except SignoffError as error:
            self._complain(error.failure)

    async def _greeted(self) -> None:
        if self._has_gap:
            await self._catch_up()
        self._has_gap = True
        self.connected.set()
        if self._reported_lost:
            self._reported_lost = False
            self._emit(ConnectionChanged(True))

    def _complain(self, failure: Failure) -> None:
        if failure.what not in self._complaints:
            self._complaints.add(failure.what)
            self._emit(NoticeRaised(Level.WARNING, failure.what, failure.why, failure.remedy))
