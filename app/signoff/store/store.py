"""The store, as the event loop sees it. One worker thread does all the I/O, strictly in the order of the calls.

The plain methods write behind: they return at once, and what they were given is kept until it is on disk. The
coroutines see every earlier write, and raise `SignoffError`.
"""

import asyncio
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.prompts import Prompt
from signoff.core.transcript import Block, Notice, Transcript
from signoff.detach.registry import running_sessions
from signoff.processes.allocator import return_large_pieces
from signoff.processes.locks import Lock, holder_of, try_lock
from signoff.processes.worker import Worker
from signoff.store import approvals, preferences, rescue, sessions, unsent
from signoff.store.backlog import Backlog, Write
from signoff.store.database import Database
from signoff.store.records import DecisionRecord, Grant, SavedSession, SessionHit, SessionRecord
from signoff.store.tracker import Tracker

T = TypeVar("T")
WRITE_DELAY = 0.2
STREAM_DELAY = 0.4
"""For a reply that only grows. A kill must lose no more than half a second of it."""
RETRY_DELAY = 2.0
_COPIED_AT_ONCE = 100


class Store:
    def __init__(self, data: Path) -> None:
        self.on_failure: Callable[[Failure], None] = lambda failure: None
        """Told once when writing behind starts to fail, and when the file was deleted or replaced.

        Whatever is still unsaved in the end makes `close` raise.
        """
        self._data = data
        self._worker = Worker("store", lambda failure: self.on_failure(failure))
        self._fresh = Backlog()
        self._trackers: list[Tracker] = []
        self._claims: dict[str, Lock] = {}
        self._contested: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._saving = 0
        self._saves = 0
        """How many were begun."""
        self._delay: float | None = None
        """How long the most urgent of the unsaved changes may wait."""
        self._unreadable: Failure | None = None
        self._failure: Failure | None = None
        self._closed = False
        # The worker's own:
        self._database = Database(data)
        self._unwritten = Backlog()
        self._history: dict[str, str] = {}
        """As last read, so that all tabs share one copy of each text."""
        self._replacement: Failure | None = None

    async def open(self) -> None:
        await self._submit(lambda: self._database.read(lambda db: None))

    async def check(self) -> None:
        """Reads the whole file, and raises if any of it is damaged."""
        await self._read(Database.check)

    async def close(self) -> None:
        if self._closed:
            return
        saved, closed = self._save(everything=True), self._submit(self._database.close)
        self._closed = True
        self._worker.close()
        await closed
        await saved

    async def flush(self) -> None:
        await asyncio.shield(self._save(everything=True))

    def claim(self, session_id: str) -> Lock:
        """Mark the session as live in this process, until the lock is released or the process ends."""
        lock = try_lock(self._lock_path(session_id))
        if lock is None:
            raise self.why_live(session_id)
        self._claims = {held: claim for held, claim in self._claims.items() if claim.held} | {session_id: lock}
        return lock

    def save_session(self, record: SessionRecord) -> None:
        self._later(record.id, "record", lambda db: sessions.save(db, record))

    def track(self, session_id: str, transcript: Transcript, *, saved: int = 0) -> Callable[[], None]:
        """Save the blocks from index `saved` on, and every later change. Returns the way to end that.

        Old calls and replies leave the transcript's memory once they are on disk, and are read back from here.
        """
        transcript.source = partial(self.read_blocks, session_id)
        tracker = Tracker(session_id, transcript, saved, self._note_change)
        self._trackers.append(tracker)
        self._note_change()
        return lambda: self._untrack(tracker)

    def save_draft(self, session_id: str, *parts: str) -> None:
        """A long part is written only once, however the others change."""
        self._later(session_id, "draft", lambda db: unsent.save_draft(db, session_id, parts))

    def save_queue(self, session_id: str, prompts: Iterable[Prompt]) -> None:
        queue = tuple(prompts)
        self._later(session_id, "queue", lambda db: unsent.save_queue(db, session_id, queue))

    def add_history(self, text: str, session_id: str | None = None) -> None:
        self._later(session_id, object(), lambda db: preferences.add_history(db, text, session_id))

    def remember(self, key: str, value: str) -> None:
        self._later(None, key, lambda db: preferences.remember(db, key, value))

    def count_use(self, rule: str) -> None:
        self._later(None, object(), lambda db: approvals.count_use(db, rule))

    def trust(self, directory: str) -> None:
        self._later(None, ("trust", directory), lambda db: approvals.trust(db, directory))

    def distrust(self, directory: str) -> None:
        self._later(None, ("trust", directory), lambda db: approvals.distrust(db, directory))

    async def trusted_among(self, directories: Collection[str]) -> set[str]:
        return await self._read(lambda db: approvals.trusted_among(db, directories))

    async def record(self, decision: DecisionRecord) -> None:
        """Committed on return. Replaces an earlier record of the same request."""
        await self._write(lambda db: approvals.record(db, decision))

    async def decisions(self, session_id: str | None = None, limit: int | None = None) -> list[DecisionRecord]:
        """The last `limit` of them, oldest first."""
        return await self._read(lambda db: approvals.decisions(db, session_id, limit))

    async def load(self, session_id: str) -> SavedSession:
        await self.flush()  # Going on from a transcript that lacks unsaved blocks would overwrite them.
        return await self._read(lambda db: sessions.load(db, session_id))

    async def read_blocks(self, session_id: str, positions: Sequence[int]) -> Mapping[int, Block]:
        """A transcript's `Source`. Its blocks are on disk already, so it waits for no save."""
        return_large_pieces()
        for wanted in (positions, positions[:1]):  # One damaged block must not take its batch along.
            job = partial(sessions.read_blocks, session_id=session_id, positions=wanted)
            try:
                return await self._submit(partial(self._database.read, job), droppable=True)
            except SignoffError as error:
                failure = error.failure
        if failure != self._unreadable and not self._closed:
            self._unreadable = failure
            self.on_failure(failure)
        unread = Notice(Level.ERROR, "This step could not be read", failure.why, for_agent="A step is missing here.")
        return {positions[0]: unread}

    async def copy_blocks(self, source_id: str, target_id: str, places: Mapping[int, int]) -> None:
        """From each position of one session to its place in a new one. In batches, so that other work comes between."""
        moves, done = list(places.items()), 0
        try:
            while batch := dict(moves[done : done + _COPIED_AT_ONCE]):
                copy = partial(sessions.copy_blocks, source_id=source_id, target_id=target_id, places=batch)
                done += await self._write(copy)
        finally:
            if done < len(moves):
                self._later(target_id, "deleted", lambda db: sessions.delete(db, target_id))

    async def abandoned_draft(self, session_id: str) -> str:
        """Empty while the session is live."""
        return "" if self.is_live(session_id) else await self._read(lambda db: unsent.draft(db, session_id))

    async def has_abandoned_text(self, session_id: str) -> bool:
        """A draft or a queued prompt. False while the session is live."""
        return not self.is_live(session_id) and await self._read(lambda db: unsent.has_any(db, session_id))

    def is_live(self, session_id: str) -> bool:
        """In any signoff, this one included."""
        if lock := try_lock(self._lock_path(session_id)):
            lock.release()
        return lock is None

    def why_live(self, session_id: str) -> SignoffError:
        """Where a live session is open, and how to get at it."""
        if self._is_live_here(session_id):
            return SignoffError(f"The session {session_id} is open in another tab", remedy="Close it there first.")
        if session_id in (each.id for each in running_sessions(self._data)):
            remedy = f"Attach with signoff --resume {session_id}, or end it with signoff stop {session_id}"
            return SignoffError(f"The session {session_id} is still running in another signoff", remedy=remedy)
        return SignoffError(
            f"The session {session_id} is open in another signoff",
            f"That is {holder_of(self._lock_path(session_id))}. It was never detached, so it cannot be taken over.",
            "Close it there first, or kill that process: sessions and drafts are kept.\n"
            "To survive a dropped connection, set on_hangup under [detach] in the config.",
        )

    async def find(self, id_or_prefix: str) -> SessionRecord:
        return await self._read(lambda db: sessions.find(db, id_or_prefix))

    async def sessions(self, query: str = "", directory: str | None = None, limit: int = 200) -> list[SessionHit]:
        """Matches in titles first, then the newest. A directory's sessions include those in its worktrees."""
        return await self._read(lambda db: sessions.search(db, query, directory, limit))

    def note_agent_session(self, agent_session: str) -> None:
        """Marks an agent's session as ours for good, so that it is never listed as the agent's own."""
        self._later(None, ("agent session", agent_session), lambda db: sessions.note_agent_session(db, agent_session))

    async def agent_sessions_among(self, ids: Collection[str]) -> set[str]:
        return await self._read(lambda db: sessions.agent_sessions_among(db, ids))

    async def rename(self, session_id: str, title: str) -> None:
        await self._write(lambda db: sessions.rename(db, session_id, title))

    async def move_project(self, record: SessionRecord, old: str) -> None:
        """Saves the record, and gives its project the grants and the trust that it had at `old`."""

        def move(db: Database) -> None:
            sessions.save(db, record)
            approvals.move_project(db, old, record.project)

        await self._write(move)

    async def delete(self, session_id: str, *, keep_history: bool = False) -> None:
        """With what was typed in it, unless `keep_history`. Its decisions stay on record."""
        lock = None if self._is_live_here(session_id) else self.claim(session_id)

        def delete_rows(db: Database) -> None:
            if not keep_history:
                preferences.forget_history(db, session_id, sessions.prompts(db, session_id))
            sessions.delete(db, session_id)

        def remove() -> None:
            self._database.write(delete_rows)
            self._unwritten.forget(session_id)

        try:
            for tracker in [tracker for tracker in self._trackers if tracker.session_id == session_id]:
                self._untrack(tracker)
            self._save()
            await self._submit(remove)
            if lock:  # with the session gone, nobody has a reason to claim it again
                self._lock_path(session_id).unlink(missing_ok=True)
        finally:
            if lock:
                lock.release()

    async def history(self) -> list[str]:
        """Oldest first, without repeats."""

        def read(db: Database) -> list[str]:
            self._history = {text: self._history.get(text, text) for text in preferences.history(db)}
            return list(self._history.values())

        return await self._read(read)

    async def recall(self, key: str) -> str | None:
        return await self._read(lambda db: preferences.recall(db, key))

    async def grants(self, directory: str, session_id: str | None) -> list[Grant]:
        """The directory's and the session's."""
        return await self._read(lambda db: approvals.grants(db, directory, session_id))

    async def add_grant(self, grant: Grant) -> None:
        await self._write(lambda db: approvals.add_grant(db, grant))

    async def revoke_grant(self, grant: Grant) -> None:
        await self._write(lambda db: approvals.revoke_grant(db, grant))

    async def rule_uses(self) -> dict[str, int]:
        return await self._read(approvals.rule_uses)

    def _lock_path(self, session_id: str) -> Path:
        return self._data / "live" / f"{quote(session_id, safe='')}.lock"

    def _is_live_here(self, session_id: str) -> bool:
        return session_id in self._claims and self._claims[session_id].held

    def _untrack(self, tracker: Tracker) -> None:
        if tracker in self._trackers:
            self._trackers.remove(tracker)
            tracker.stop()
            tracker.collect(self._fresh, self._saves + 1, everything=True)

    def _later(self, session_id: str | None, key: Hashable, write: Write) -> None:
        self._fresh.writes[session_id, key] = write
        self._note_change()

    def _note_change(self, is_streamed: bool = False) -> None:
        self._delay = min(self._delay or STREAM_DELAY, STREAM_DELAY if is_streamed else WRITE_DELAY)
        self._schedule()

    def _schedule(self) -> None:
        # Not while a save runs: a stalled disk must not collect a queue of them.
        if self._saving or self._closed or (delay := RETRY_DELAY if self._failure else self._delay) is None:
            return
        loop = asyncio.get_running_loop()
        due = loop.time() + delay
        if self._timer and self._timer.when() <= due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_at(due, self._save)

    def _save(self, *, everything: bool = False) -> asyncio.Future[Failure | None]:
        """Goes ahead of every read and write, so this is where a replaced file is noticed."""
        if self._timer:
            self._timer.cancel()
        self._saves += 1
        for tracker in self._trackers:
            tracker.collect(self._fresh, self._saves, everything=everything)
        batch, self._fresh, self._timer, self._delay = self._fresh, Backlog(), None, None
        live = {tracker.session_id for tracker in self._trackers}.union(filter(self._is_live_here, self._claims))

        def commit() -> Failure | None:
            self._unwritten.add(batch)
            if self._database.is_replaced:
                self._leave_replaced_file(live)
            if self._unwritten:
                self._database.write(self._unwritten.apply)
                self._unwritten = Backlog()
            news, self._replacement = self._replacement, None
            return news

        saved = self._submit(commit)
        self._saving += 1
        saved.add_done_callback(partial(self._saved, self._saves))
        return saved

    def _leave_replaced_file(self, live: Collection[str]) -> None:
        """In the worker. The open sessions are stored again, ahead of what is unwritten."""
        rescued, outcome = Backlog(), "The open sessions were stored again, with their drafts and decisions."
        try:
            for session_id in live:
                if write := self._database.read(partial(rescue.take, session_id=session_id)):
                    rescued.writes[session_id, "rescued"] = write
        except SignoffError as error:
            outcome = f"What the open sessions had stored is lost: /export saves one. {error.failure.why}"
        self._database.let_go()
        rescued.add(self._unwritten)
        self._unwritten = rescued
        self._replacement = Failure(
            f"The store in {self._data} was deleted or replaced",
            f"{outcome} Other sessions, and projects' grants and trust, went with it.",
            "If the agent now fails, use /restart: the folder also held checkpoints, worktrees and agents.",
        )

    def _renew_claims(self) -> None:
        for session_id, claim in self._claims.items():
            if not claim.renew() and session_id not in self._contested:
                self._contested.add(session_id)
                why = "Its lock file was deleted. Each would overwrite what the other stores."
                self.on_failure(Failure(f"The session {session_id} is open in another signoff too", why, "Close one."))

    def _saved(self, number: int, saved: asyncio.Future[Failure | None]) -> None:
        self._saving -= 1
        reported, self._failure = self._failure, None
        try:
            with suppress(asyncio.CancelledError):
                if news := saved.result():
                    self.on_failure(news)
                self._renew_claims()
                for tracker in self._trackers:
                    tracker.release(number)
        except SignoffError as error:
            self._failure = error.failure
            if error.failure != reported and not self._closed:
                self.on_failure(error.failure)
        finally:
            self._schedule()

    async def _read(self, job: Callable[[Database], T]) -> T:
        self._save()  # If that fails, it is reported by itself: a full disk must not hide what is stored.
        return await self._submit(lambda: self._database.read(job), droppable=True)

    async def _write(self, job: Callable[[Database], T]) -> T:
        self._save()
        return await self._submit(lambda: self._database.write(job))

    def _submit(self, job: Callable[[], T], *, droppable: bool = False) -> asyncio.Future[T]:
        if self._closed:
            raise SignoffError("The store is closed", "signoff is shutting down.")
        return self._worker.ask(job, droppable=droppable)
