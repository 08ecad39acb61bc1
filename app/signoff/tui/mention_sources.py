"""Remembers which `@` of a text the user typed, for when it comes back from the history, the store or the queue.

Only a digest of the text is kept. A text that is not known here attaches nothing, so a lost entry leaks nothing.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual.dom import DOMNode

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources
from signoff.store.store import Store

_KEY = "mention sources"
_KEPT = 1000
_MOST_MENTIONS = 100

_Entries = dict[str, tuple[str, dict[str, str]]]
"""By slot, the oldest first: a text's digest, and the source of each `@` that was not pasted, by its number."""


class MentionSources:
    def __init__(self, store: Store, owner: DOMNode) -> None:
        """`owner` runs the writes, and ends them."""
        self._store = store
        self._owner = owner
        self._entries: _Entries = {}
        self._unsaved = False

    def of(self, text: str) -> Sources:
        if "@" not in text:
            return ()
        digest = _digest(text)
        known = next((found for each, found in reversed(self._entries.values()) if each == digest), {})
        return tuple(Source(known.get(str(number), Source.PASTED)) for number in range(text.count("@")))

    def note(self, text: str, sources: Sources, slot: str = "") -> None:
        """A draft names its session as the `slot`, and so replaces its earlier forms."""
        if not sources:
            return
        own = [(str(number), source.value) for number, source in enumerate(sources) if source is not Source.PASTED]
        digest = _digest(text)
        if own or any(each == digest for each, _ in self._entries.values()):
            self._entries = _merged(self._entries, {slot or digest: (digest, dict(own[:_MOST_MENTIONS]))})
            self._unsaved = True
            work: Callable[[], Awaitable[None]] = self.synchronise
            self._owner.run_worker(work, group=_KEY, description=_KEY, exclusive=True)

    async def synchronise(self) -> None:
        """Another signoff may have added entries, so they are read before each write."""
        with suppress(SignoffError):  # the store reports its own trouble
            stored = json.loads(await self._store.recall(_KEY) or "{}")
            self._entries = _merged(stored, self._entries)
            if self._unsaved:
                self._unsaved = False
                self._store.remember(_KEY, json.dumps(self._entries))


def _merged(older: _Entries, newer: _Entries) -> _Entries:
    kept = [(slot, entry) for slot, entry in older.items() if slot not in newer]
    return dict([*kept, *newer.items()][-_KEPT:])


def _digest(text: str) -> str:
    from hashlib import blake2b

    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
