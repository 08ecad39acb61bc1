"""The one owner of what the store keeps of a session: its record, its draft, its queue and its transcript."""

import time
from collections.abc import Callable
from contextlib import suppress

from signoff.core.agent_options import OptionChoice
from signoff.core.failure import SignoffError
from signoff.core.models import ModelChoice, Usage
from signoff.core.modes import Mode
from signoff.core.prompts import Prompt
from signoff.core.titles import is_own_title, shortened
from signoff.core.transcript import Transcript, UserMessage
from signoff.core.value import replace
from signoff.processes.locks import Lock
from signoff.session.internal.watchers import Watchers
from signoff.store.records import RacePlace, SavedSession, SessionRecord, TabPlace
from signoff.store.store import Store


class StoredSession:
    def __init__(self, store: Store, watchers: Watchers, saved: SavedSession, claim: Lock, *, is_new: bool) -> None:
        self.record = saved.record
        self.draft_parts: tuple[str, ...] = (saved.draft,) if saved.draft else ()
        self.transcript = Transcript(saved.blocks)
        self.first_new_block = len(saved.blocks)
        self._store = store
        self._watchers = watchers
        self._claim = claim
        self._untrack: Callable[[], None] | None = None
        if not is_new:
            self._untrack = store.track(self.record.id, self.transcript, saved=len(saved.blocks))

    @property
    def mode(self) -> Mode:
        return Mode(self.record.mode)

    @property
    def is_stored(self) -> bool:
        return self._untrack is not None

    @property
    def has_begun(self) -> bool:
        """The session has had a prompt, which gives it a title, or the user has named it."""
        return bool(self.record.title)

    def keep(self) -> None:
        """Starts storing the session. One that was only looked at leaves nothing in the store."""
        if self._untrack is None and not self.record.reviews:
            self._store.save_session(self.record)
            self._untrack = self._store.track(self.record.id, self.transcript)

    def set_title(self, title: str, *, is_automatic: bool = False) -> None:
        self.keep()
        self._save(replace(self.record, title=title, title_is_automatic=is_automatic))

    def take_agents_title(self, title: str) -> None:
        prompts = (block.text for block in self.transcript.blocks if isinstance(block, UserMessage))
        if self.record.title_is_automatic and shortened(title) != self.record.title and is_own_title(title, prompts):
            self.set_title(shortened(title), is_automatic=True)

    def set_branch(self, branch: str) -> None:
        self._save(replace(self.record, branch=branch))

    def set_mode(self, mode: Mode) -> None:
        self._save(replace(self.record, mode=mode.value))

    def set_model(self, model: ModelChoice | str | None) -> None:
        self._save(replace(self.record, model=None if model is None else str(model)))

    def set_options(self, options: tuple[OptionChoice, ...]) -> None:
        self._save(replace(self.record, options=options))

    def set_usage(self, usage: Usage) -> None:
        self._save(replace(self.record, usage=usage))

    def set_agent_session(self, agent_session: str | None, fork_at: str = "") -> None:
        self._save(replace(self.record, agent_session=agent_session, fork_at=fork_at))

    def set_preamble(self, preamble: str) -> None:
        """Settles the title, which an agent would otherwise make of our own words."""
        is_automatic = self.record.title_is_automatic and not preamble
        self._save(replace(self.record, preamble=preamble, title_is_automatic=is_automatic))

    def set_agent(self, agent: str) -> None:
        """Moves to a new session of that agent. The chosen model and options stay only if the agent does."""
        record = self.record if agent == self.record.agent else replace(self.record, model=None, options=())
        self._save(replace(record, agent=agent, agent_session=None, fork_at="", usage=record.usage.in_new_session()))

    def set_tab(self, tab: TabPlace) -> None:
        self._save(replace(self.record, tab=tab))

    def set_race(self, race: RacePlace | None) -> None:
        self._save(replace(self.record, race=race))

    def touch(self) -> None:
        self._save(replace(self.record, updated=time.time()))

    def set_draft(self, *parts: str) -> None:
        """With each paste as a part of its own, a key costs the same however much was pasted."""
        if (parts := tuple(filter(None, parts))) != self.draft_parts:
            self.draft_parts = parts
            self.keep()
            self._store.save_draft(self.record.id, *parts)

    def save_queue(self, prompts: tuple[Prompt, ...]) -> None:
        self.keep()
        if self.is_stored:
            self._store.save_queue(self.record.id, prompts)
        self._watchers.changed()

    async def flush(self) -> None:
        with suppress(SignoffError):  # the store reports its own trouble
            await self._store.flush()

    async def close(self) -> None:
        if self._untrack:
            self._untrack()
            self._untrack = None
        await self.flush()  # whoever claims the session next must find all of it
        self._claim.release()

    def _save(self, record: SessionRecord) -> None:
        if record != self.record:
            self.record = record
            if self.is_stored:
                self._store.save_session(record)
            self._watchers.changed()
