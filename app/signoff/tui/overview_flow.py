"""Keeps the overview open, and carries out what is chosen there with the commands of the chosen session's tab."""

import asyncio

from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.mentions import Sources
from signoff.core.overview import Summary
from signoff.core.text import count
from signoff.session.open_sessions import OpenSessions
from signoff.session.overview import summary_of
from signoff.session.races import follow_up, reopen_attempts
from signoff.session.session import Session
from signoff.tui.command import RunIn
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus
from signoff.tui.keymap import Keymap
from signoff.tui.redirect import Redirect
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.overview.screen import Action, OverviewScreen

_KEPT = "Unapplied work is kept until you delete its session, and resuming that makes the copy again."


class OverviewFlow(Component):
    _sessions: OpenSessions
    _tabs: Tabs
    _flows: Flows
    _keymap: Keymap
    _run_in: RunIn

    async def run(self, chosen: Tab | None = None, news: str = "") -> None:
        """The cursor starts on `chosen`, else on a session that waits, else on the current one."""
        if not (chosen or any(tab.session.view.cards for tab in self._tabs.all)):
            chosen = self._tabs.current
        message: str | None = f"{news}\n{await self._reopen()}".strip()
        while message is not None:
            screen = OverviewScreen(self._look, self._stop, chosen.session.id if chosen else "", message)
            # Textual goes on drawing a covered screen, and repaints the whole overview for each of its frames.
            self._tabs.current.display = False
            try:
                action = await self._flows.ask(screen)
            finally:
                self._tabs.current.display = True
                for tab in self._tabs.all:
                    tab.is_in_overview = False
            if not (action and (chosen := self._tabs.find(screen.chosen))):
                return
            try:
                message = await self._carry_out(action, chosen)
            except SignoffError as error:
                message = str(error)
            if chosen not in self._tabs.all:  # it was discarded, and its neighbour is in view
                chosen = self._tabs.current

    async def _reopen(self) -> str:
        opened, failures = await reopen_attempts(self._sessions)
        for session in opened:
            await self._tabs.open(session, show=False)
        news = [f"Reopened {count(len(opened), 'attempt')}: each stays in its race until it is discarded."]
        return "\n".join([*news * bool(opened), *map(str, failures)])

    def _look(self) -> list[Summary]:
        for tab in self._tabs.all:
            tab.follow_in_overview()
        services = self._sessions.services
        return [
            summary_of(tab.session, services, number, tab.side.changes) for number, tab in enumerate(self._tabs.all, 1)
        ]

    def _stop(self, session_id: str, with_race: bool) -> None:
        if (session := self._sessions.find(session_id)) and with_race:
            self._sessions.stop(session)
        elif session:
            session.stop()

    async def _carry_out(self, action: Action, tab: Tab) -> str | None:
        """Returns the message with which the overview comes back, or None if the user goes on in the tab."""
        self._tabs.show(tab)
        tab.focus_state.move(Focus.PROMPT)
        tab.flash.clear()
        draft, attempts = tab.editor.draft, self._sessions.attempts_with(tab.session)
        match action:
            case Action.GO:
                return None
            case Action.REMEDY:
                await self._command(tab, "remedy")
                if not tab.session.view.is_busy:  # what is left to do, as after a login, is shown in the tab
                    return None
            case Action.FOLLOW_UP | Action.FOLLOW_UP_ALL:
                self._ask_for_follow_up(tab, attempts if action is Action.FOLLOW_UP_ALL else [tab.session])
                return None
            case Action.DIFF:
                await self._command(tab, "diff", "session")
            case Action.APPLY:
                await self._command(tab, "apply")
            case Action.CHECK:
                await self._command(tab, "check")
                for other in attempts:
                    if other is not tab.session and await other.find_check():
                        other.check()
            case Action.DISCARD:
                await self._command(tab, "discard")
            case Action.DISCARD_REST:
                await self._discard_rest(tab, attempts)
        if tab in self._tabs.all and (tab.editor.draft != draft or tab.focus_state.on is not Focus.PROMPT):
            return None  # review comments wait to be sent, or a commit runs in the shell
        if action is Action.APPLY and tab.session.view.is_applied and len(attempts) > 1:
            return "Applied. You can apply from another attempt too, or discard the rest with X."
        return tab.flash.message[1] if tab.flash.message else ""

    async def _command(self, tab: Tab, name: str, argument: str = "") -> None:
        await self._run_in(tab.session, self._keymap.commands[name].handler, argument)

    def _ask_for_follow_up(self, tab: Tab, attempts: list[Session]) -> None:
        sending = asyncio.Lock()

        async def send(text: str, sources: Sources) -> None:
            if sending.locked():  # a second Enter, while the files are still being attached
                return
            async with sending:
                await follow_up([each for each in attempts if each in self._sessions.all], text, sources)
            tab.composer.redirect_to(None)
            tab.composer.take_start(text, sources)
            tab.transcript.follow()
            if self._tabs.is_at_empty_prompt(tab):
                await self.run(tab)

        names = ", ".join(map(_name, attempts))
        tab.composer.redirect_to(Redirect(f"Follow-up to {names}", "Enter sends it, and returns to the overview", send))

    async def _discard_rest(self, kept: Tab, attempts: list[Session]) -> None:
        rest = [each for each in attempts if each is not kept.session]
        names = "".join(f"  {_name(each)}\n" for each in rest)
        text = (
            f"{_name(kept.session)} stays, and the race ends. These close, and their copies are removed:\n\n{names}\n"
        )
        if rest and not await self._flows.ask(
            Confirm("Discard the rest?", text + _KEPT, {"y": "Discard"}, by_enter=False)
        ):
            return
        kept.session.place_in_race(None)
        for session in rest:
            session.stop()
            self._sessions.discard_on_closing(session)
        for tab in filter(None, [self._tabs.find(session.id) for session in rest]):
            await self._tabs.close(tab)
        kept.flash(f"Discarded {count(len(rest), 'attempt')}" if rest else "The race has ended")


def _name(session: Session) -> str:
    return session.view.attempt_name or session.view.agent.title
