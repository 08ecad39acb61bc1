"""Remembers which `@` of a text the user typed, for when it comes back from the history, the store or the queue.

Only a digest of the text is kept. A text that is not known here attaches nothing, so a lost entry leaks nothing.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from textual.dom import DOMNode

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, not_pasted
from signoff.core.slicing import slices
from signoff.store.store import Store

_KEY = "mention sources"
_KEPT = 1000
_MOST_MENTIONS = 100
_LONG = 100_000
"""A longer text is read in a thread."""
_TYPING_PAUSE = 0.5

_Entry = tuple[str, dict[str, str]]
"""A text's digest, and the source of each `@` that was not pasted, by its number."""


class MentionSources:
    def __init__(self, store: Store, owner: DOMNode) -> None:
        """`owner` runs the writes, and ends them."""
        self._store = store
        self._owner = owner
        self._entries: dict[str, _Entry] = {}
        """By slot, the oldest first."""
        self._unsaved = False

    def of(self, text: str) -> Sources:
        if not self._entries or "@" not in text:
            return b""
        digest = _digest([text])
        known = next((found for each, found in reversed(self._entries.values()) if each == digest), {})
        sources = b""
        for number, name in known.items():
            sources += Source.PASTED.times(int(number) - len(sources)) + Source[name.upper()].times(1)
        return sources

    def note(self, parts: Sequence[str], sources: Callable[[], Sources], slot: str = "") -> None:
        """The text is given in parts. A draft names its session as the `slot`, and so replaces its earlier forms."""
        if sum(map(len, parts)) > _LONG:
            work: Callable[[], Awaitable[None]] = partial(self._note_long, parts, sources, slot)
            self._owner.run_worker(work, group=f"{_KEY} {slot}", description=_KEY, exclusive=bool(slot))
        else:
            self._keep(_entry(parts, sources), slot)

    async def synchronise(self) -> None:
        """Another signoff may have added entries, so they are read before each write."""
        with suppress(SignoffError):  # the store reports its own trouble
            stored = json.loads(await self._store.recall(_KEY) or "{}")
            self._entries = _merged(stored, self._entries)
            if self._unsaved:
                self._unsaved = False
                self._store.remember(_KEY, json.dumps(self._entries))

    async def _note_long(self, parts: Sequence[str], sources: Callable[[], Sources], slot: str) -> None:
        await asyncio.sleep(_TYPING_PAUSE if slot else 0)
        self._keep(await asyncio.to_thread(_entry, parts, sources), slot)

    def _keep(self, entry: _Entry | None, slot: str) -> None:
        if entry and (entry[1] or any(digest == entry[0] for digest, _ in self._entries.values())):
            self._entries = _merged(self._entries, {slot or entry[0]: entry})
            self._unsaved = True
            work: Callable[[], Awaitable[None]] = self.synchronise
            self._owner.run_worker(work, group=_KEY, description=_KEY, exclusive=True)


def _entry(parts: Sequence[str], sources: Callable[[], Sources]) -> _Entry | None:
    if not any("@" in part for part in parts):
        return None
    own = islice(not_pasted(sources()), _MOST_MENTIONS)
    return _digest(parts), {str(number): source.name.lower() for number, source in own}


def _merged(older: dict[str, _Entry], newer: dict[str, _Entry]) -> dict[str, _Entry]:
    kept = [(slot, entry) for slot, entry in older.items() if slot not in newer]
    return dict([*kept, *newer.items()][-_KEPT:])


def _digest(parts: Iterable[str]) -> str:
    from hashlib import blake2b

    digest = blake2b(digest_size=12)
    for part in parts:
        for piece in slices(part):
            digest.update(piece.encode(errors="surrogatepass"))
    return digest.hexdigest()
