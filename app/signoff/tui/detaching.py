"""What the screen does as terminals come and go: it stops drawing, keeps the registry current, and starts anew."""

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.status import Activity
from signoff.core.text import count, cut_line
from signoff.detach.entry import Entry
from signoff.detach.holder_link import HolderLink, NewTerminal
from signoff.detach.registry import Running, leave_note, running_sessions, take_notes
from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.session.status import activity_of
from signoff.tui.attention import SAVE_TITLE
from signoff.tui.flows import Flows
from signoff.tui.redraw import Redraw
from signoff.tui.ssh_agent import SSH_AGENT
from signoff.tui.tabs import Tabs
from signoff.tui.user_terminal import UserTerminal

if TYPE_CHECKING:
    from signoff.detach.kept_code import KeptCode

_STATES = {Activity.WAITING: "waiting", Activity.WORKING: "working", Activity.FAILED: "failed"}
_UPGRADED = "signoff was upgraded. This one runs the old version until you quit; signoff -c then brings the tabs back."


class Detaching:
    def __init__(
        self, sessions: OpenSessions, tabs: Tabs, flows: Flows, terminal: UserTerminal, redraw: Redraw, entry: Entry
    ) -> None:
        self._sessions = sessions
        self._tabs = tabs
        self._flows = flows
        self._terminal = terminal
        self._redraw = redraw
        self._entry = entry
        self._is_listed = False
        self._described: object = None
        self._code: KeptCode | None = None
        self.on_change: Callable[[], None] = lambda: None
        """Called when a terminal has come or gone."""

    def begin(self) -> None:
        if not (holder := self._terminal.holder):
            return
        holder.on_attached, holder.on_detached = self._attached, self._detached
        holder.on_behind = self._terminal.set_behind
        holder.hear_in_this_context()
        self._tell_of_others()
        if self._sessions.services.config.detach.on_hangup:
            self._flows.start(lambda: self._flows.idle_while(self._stay_on_hang_up(holder)))

    def close(self) -> None:
        if holder := self._terminal.holder:
            holder.on_attached, holder.on_detached = NewTerminal.let_through, lambda by_hang_up: None
            holder.on_behind = lambda is_behind: None
            holder.release_terminal()
            if holder.is_gone and self._terminal.is_away:
                leave_note(str(self._entry.folder()), "A signoff lost its holder process while it was detached.")
        self._is_listed = False
        self._entry.close()

    async def detach(self, *, move_to: Running | None = None) -> None:
        """`move_to` is a session of another signoff, which this terminal then shows."""
        holder = self._holder()
        self._terminal.is_leaving = True
        try:
            await self._listen(holder)
            await self._keep_code()
            await self._terminal.take_replies()
            self._describe(is_detached=True)
        except BaseException:
            self._terminal.is_leaving = False
            raise
        if move_to:
            holder.move_client_to(move_to)
        self._terminal.leave()
        self.on_change()
        holder.detach(self._farewell())

    def move_after_quitting(self, running: Running) -> None:
        self._holder().move_client_to(running)

    def follow(self) -> None:
        """Called with each drawing of the main screen."""
        if self._is_listed:
            try:
                self._describe(is_detached=self._terminal.is_away)
            except SignoffError as error:
                self._tabs.current.flash(str(error), Level.WARNING)

    def _holder(self) -> HolderLink:
        if not self._terminal.holder:
            raise SignoffError("This signoff cannot change terminals", "It got no pseudo-terminal when it started.")
        return self._terminal.holder

    async def _listen(self, holder: HolderLink) -> None:
        await holder.listen(str(self._entry.folder()))
        self._is_listed, self._described = True, None

    async def _stay_on_hang_up(self, holder: HolderLink) -> None:
        await self._listen(holder)
        self._describe(is_detached=False)
        holder.stay_on_hang_up()

    async def _keep_code(self) -> None:
        from signoff.detach.kept_code import KeptCode

        if not self._code:
            try:
                self._code = await asyncio.to_thread(KeptCode)
            except OSError as error:
                remedy = "Quit, and start it again."
                raise SignoffError("signoff's own files could not be read", f"{error}.", remedy) from error
            self._code.install()

    def _describe(self, *, is_detached: bool) -> None:
        described = [_description(session) for session in self._sessions.all]
        if (described, is_detached) != self._described:
            self._described = described, is_detached
            self._entry.describe(described, _formats(), is_detached=is_detached)

    def _farewell(self) -> str:
        session = self._sessions.in_view
        states = [_state_of(each) for each in self._sessions.all]
        busy = [f"{number} {state}" for state in _STATES.values() if (number := states.count(state))]
        title = cut_line(session.view.record.title, 32)
        return (
            f"Detached with {', '.join([count(len(states), 'session'), *busy])}.\n"
            f"signoff --resume {session.id}   # come back{f' to {title}' if title else ''}\n"
            f"signoff stop {session.id}       # end it"
        )

    def _detached(self, by_hang_up: bool) -> None:
        self._terminal.leave()
        self.on_change()
        _let_go_of_stdout()
        if by_hang_up and not self._terminal.is_lent and all(tab.is_unused for tab in self._tabs.all):
            self._tabs.current.app.exit()  # or each closed window would leave one, and -c would attach to it
        elif by_hang_up:
            for session in self._sessions.all:
                _leave_auto(session)
            self._flows.start(self._keep_code)
        self._redraw.now()

    def _attached(self, new: NewTerminal) -> None:
        self._terminal.come_back(new)
        self._terminal.write(SAVE_TITLE)
        self._tabs.show(self._tabs.find(new.session or "") or self._tabs.current)
        if self._entry.has_agent_link and (agent := new.variables.get(SSH_AGENT)):
            try:
                self._entry.link_ssh_agent(agent)
            except SignoffError as error:
                self._tabs.current.flash(str(error), Level.WARNING)
        self._tell_of_others()
        self.on_change()
        if code := self._code:
            self._flows.start(lambda: self._flows.idle_while(self._tell_of_upgrade(code)))

    async def _tell_of_upgrade(self, code: "KeptCode") -> None:
        if await asyncio.to_thread(code.is_outdated):
            self._tabs.current.flash(_UPGRADED, Level.WARNING)

    def _tell_of_others(self) -> None:
        data, tab = self._sessions.services.data, self._tabs.current
        project = tab.session.view.record.project
        if notes := take_notes(data):
            what, _, last_words = notes.partition("\n")
            tab.session.notify(Level.WARNING, what, last_words)
        others = (each for each in running_sessions(data) if not self._sessions.find(each.id))
        if here := [each for each in others if each.is_detached and each.project == project]:
            waiting = sum(each.state == "waiting" for each in here)
            tab.flash(f"Detached here: {count(len(here), 'session')}, {waiting} waiting. /sessions attaches.")


def _description(session: Session) -> dict[str, str]:
    names = ("id", "title", "agent", "project", "directory", "mode")
    return {name: getattr(session.view.record, name) for name in names} | {"state": _state_of(session)}


def _state_of(session: Session) -> str:
    view = session.view
    activity = activity_of(view)
    if view.trust_question:
        activity = Activity.WAITING
    elif activity is Activity.STARTING and view.has_prompt_to_send:
        activity = Activity.WORKING
    return _STATES.get(activity, "idle")


def _formats() -> dict[str, int]:
    from signoff.store.schema import MIGRATIONS
    from signoff.workspace.checkpoints.ledger_format import FORMAT

    return {"store": len(MIGRATIONS), "checkpoints": FORMAT}


def _leave_auto(session: Session) -> None:
    """Nobody chose to leave it unwatched. A sandbox needs no watching."""
    view = session.view
    if Mode.AUTO in (view.mode, view.pending_mode) and not view.workspace.is_sandboxed:
        session.set_mode(Mode.ASK)
        session.notify(Level.WARNING, "The terminal hung up, so the mode went from auto to ask")


def _let_go_of_stdout() -> None:
    """If it is a pipe, as in `signoff | tee`, its reader would keep the user's shell waiting."""
    os.dup2(2, 1)
