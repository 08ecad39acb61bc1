"""Owns the sessions of one signoff process, from their opening to the end of their last process."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.modes import Mode
from signoff.core.text import one_line
from signoff.core.transcript import Block
from signoff.processes.tasks import Tasks
from signoff.session import opening
from signoff.session.last_tabs import last_tabs
from signoff.session.opening import SessionOptions
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.session.values import Removing
from signoff.store.records import TabPlace

if TYPE_CHECKING:
    from signoff.session.own_conversations import Found

MOST_TABS = 50
"""Each has an agent of its own, of some hundred megabytes."""
_LONGEST_NAME = 40
# With the watchdog's own time after it, this ends every agent within 3 s of our end.
_QUITTING_GRACE = 0.8
_QUITTING_LIMIT = 2.6


class OpenSessions:
    def __init__(self, services: Services, *, sweeps: bool = True) -> None:
        """`sweeps` only if the store is the data folder's own. Any other would own none of the private copies."""
        self.services = services
        self.all: list[Session] = []
        self.tell: Callable[[str], None] = lambda text: None
        """For what a session has to say after it has left the screen."""
        self._closing = Tasks(lambda failure: self.tell(str(failure)))
        self._leaving: dict[str, asyncio.Task[object]] = {}
        self._removing: dict[str, Removing] = {}
        self._has_swept = not sweeps
        self._tours: dict[Path, Services] = {}
        """By their temporary folders."""
        self._window = os.urandom(6).hex()
        self._in_view: Session | None = None
        services.store.on_failure = self._store_failed

    @property
    def in_view(self) -> Session:
        return self._in_view if self._in_view and self._in_view in self.all else self.all[0]

    def show(self, session: Session) -> None:
        self._in_view = session
        self.store_tabs()

    def store_tabs(self) -> None:
        """Called by the screen after each change of its tabs, and as it ends."""
        now = time.time()
        for position, session in enumerate(self.all):
            session.place_tab(TabPlace(self._window, position, session is self.in_view, now))

    def close_tab(self, session: Session) -> None:
        """Unlike the tabs that are open at the end, it is not brought back."""
        session.place_tab(TabPlace(at=time.time()))
        self.close(session)
        self.store_tabs()

    async def reopen_tabs(self, options: SessionOptions) -> Session:
        """Returns the one that was in view. The options that choose an agent, a model or a mode are for it alone."""
        tabs = await last_tabs(self.services, options.directory)
        shown = self._in_view = await self.resume(tabs.in_view, options)
        for session_id in (each for each in tabs.ids if each != shown.id):
            try:
                await self.resume(session_id, SessionOptions(options.directory))
            except SignoffError as error:
                shown.notify(Level.WARNING, f"The tab of the session {session_id} was not reopened", str(error))
        if tabs.passed_over:
            text = "A later session of this folder was left out"
            shown.notify(Level.WARNING, text, str(self.services.store.why_live(tabs.passed_over)))
        self.all.sort(key=lambda session: tabs.ids.index(session.id))
        return shown

    def find(self, session_id: str) -> Session | None:
        return next((session for session in self.all if session.id == session_id), None)

    def attempts_with(self, session: Session) -> list[Session]:
        """The open attempts of its race, itself among them. Outside a race, it alone."""
        if not (race := session.view.record.race):
            return [session]
        places = {each: each.view.record.race for each in self.all}
        letters = {each: place.letter for each, place in places.items() if place and place.id == race.id}
        return sorted(letters, key=letters.__getitem__)

    def stop(self, session: Session) -> None:
        """In a race, it stops every attempt in the same step."""
        for attempt in self.attempts_with(session):
            attempt.stop()

    def is_tour(self, session: Session) -> bool:
        return session.view.workspace.project.parent in self._tours

    async def new(self, options: SessionOptions) -> Session:
        self._require_room()
        return self._add(await opening.new_session(self.services, options), options)

    async def resume(self, session_id: str, options: SessionOptions) -> Session:
        self._require_room()
        if leaving := self._leaving.get(session_id):  # it holds its claim until its agent has left
            await asyncio.wait([leaving])
        return self._add(await opening.resume_session(self.services, session_id, options), options)

    async def fork(self, original: Session, index: int) -> Session:
        from signoff.session.forking import fork_session

        self._require_room()
        self.all.append(await fork_session(self._services_of(original), original, index))
        return self.all[-1]

    async def take_over(self, found: "Found", history: list[Block]) -> Session:
        from signoff.session.own_conversations import take_over

        self._require_room()
        self.all.append(await take_over(self.services, found, history))
        return self.all[-1]

    async def tour(self, options: SessionOptions) -> Session:
        """Opens the tour in a temporary project. That and the session are deleted when signoff ends."""
        from signoff.processes.process_group import in_thread
        from signoff.session.tour import PROJECT, make_project, services_for_tour

        self._require_room()
        try:
            folder = Path(tempfile.mkdtemp(prefix="signoff-tour-")).resolve()
            services = self._tours[folder] = services_for_tour(self.services, folder)
            in_copy = await in_thread(lambda processes: make_project(processes, folder))
        except OSError as error:
            raise SignoffError("The tour's project could not be made", str(error), "Check $TMPDIR.") from error
        mode = options.mode or Mode.ASK
        wanted = SessionOptions(folder / PROJECT, TOUR, options.model, mode, in_copy, options.unattended, sandbox=False)
        return self._add(await opening.new_session(services, wanted), wanted)

    def discard_on_closing(self, session: Session) -> None:
        """Its private copy is then removed even if it has unapplied work, of which a snapshot is kept."""
        self._removing[session.id] = Removing.ALWAYS
        session.place_in_race(None)

    def close(self, session: Session, grace: float | None = None) -> None:
        """Stops the session's turn. Its agent leaves in the background."""
        self.all.remove(session)
        session.stop()
        self._sweep_once(session)
        has_others = bool(self.all or self._leaving)
        ending = self._leaving[session.id] = self._closing.spawn(self._end(session, grace, has_others))
        ending.add_done_callback(lambda _: self._leaving.pop(session.id))

    async def close_all(self) -> None:
        for session in list(self.all):
            self.close(session, _QUITTING_GRACE)
        try:
            async with asyncio.timeout(_QUITTING_LIMIT):
                await self._closing.finish()
        except TimeoutError:
            await self._closing.cancel()
        for folder in self._tours:
            shutil.rmtree(folder, ignore_errors=True)

    async def _end(self, session: Session, grace: float | None, has_others: bool) -> None:
        removing = self._removing.pop(session.id, Removing.IF_APPLIED)
        news = await opening.end_session(self._services_of(session), session, grace, removing)
        if self.is_tour(session):
            await opening.delete_session(self._services_of(session), session.view.record, with_work=True)
        elif news:
            name = one_line(session.view.attempt_name or session.view.record.title)[:_LONGEST_NAME]
            self.tell(f"“{name}”: {news}" if has_others and name else news)

    def _require_room(self) -> None:
        if len(self.all) >= MOST_TABS:
            raise SignoffError(f"{MOST_TABS} tabs are open, which is the limit", remedy="Close one with /close.")

    def _services_of(self, session: Session) -> Services:
        return self._tours.get(session.view.workspace.project.parent, self.services)

    def _add(self, session: Session, options: SessionOptions) -> Session:
        self.all.append(session)
        if options.unattended:  # the script may go on to look into the copy
            self._removing[session.id] = Removing.NEVER
        if session.view.workspace.is_copy:
            self._sweep_once(session)
        return session

    def _sweep_once(self, session: Session) -> None:
        """An ordinary launch has no time for it, so there it waits until the first session closes."""
        if not (self._has_swept or self.is_tour(session)) and (self.services.data / "copies").is_dir():
            self._has_swept = True
            self._closing.spawn(self._sweep(session.view.record.agent, [session, *self.all]))

    async def _sweep(self, agent: str, live: list[Session]) -> None:
        """A copy with work that no session owns gets a session of `agent`."""
        from signoff.session.copy_marks import untidy_homes

        stored = [hit.record for hit in await self.services.store.sessions(limit=sys.maxsize)]
        stored += [session.view.record for session in live]
        if homes := await asyncio.to_thread(untidy_homes, self.services.data, stored):
            from signoff.session.copy_cleanup import sweep

            await sweep(self.services, homes, agent)

    def _store_failed(self, failure: Failure) -> None:
        for session in self.all:
            session.fail(failure)
        if not self.all:
            self.tell(str(failure))
