"""The open tabs, and which of them is in view."""

from collections.abc import Callable
from typing import Any

from textual.screen import Screen

from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.tui.focus import Focus
from signoff.tui.redraw import Redraw
from signoff.tui.tab import Tab


class Tabs:
    def __init__(
        self, screen: Screen[Any], sessions: OpenSessions, make: Callable[[Session], Tab], redraw: Redraw
    ) -> None:
        self._screen = screen
        self._sessions = sessions
        self._make = make
        self._redraw = redraw
        self.all = [make(session) for session in sessions.all]
        self.current = self.all[sessions.all.index(sessions.in_view)]
        for tab in self.all:
            tab.display = tab is self.current
        self.on_open: Callable[[Tab], None] = lambda tab: None
        self.uses_vim = False

    def use_vim(self, uses: bool) -> None:
        self.uses_vim = uses
        for tab in self.all:
            tab.editor.use_vim(uses, tab.flash)

    def find(self, session_id: str) -> Tab | None:
        return next((tab for tab in self.all if tab.session.id == session_id), None)

    def others(self) -> list[Tab]:
        """The tabs after the current one, then those before it. A tab that is alone is its own next one."""
        index = self.all.index(self.current)
        return [*self.all[index + 1 :], *self.all[:index]] or [self.current]

    def is_at_empty_prompt(self, tab: Tab) -> bool:
        """A dialog that opens now by itself takes no keys that are meant for something else."""
        is_in_view = tab is self.current and self._screen.app.screen is self._screen
        return is_in_view and tab.focus_state.on is Focus.PROMPT and tab.editor.is_empty

    def has_something_to_stop(self) -> bool:
        views = (session.view for session in self._sessions.attempts_with(self.current.session))
        return any(view.turn or view.has_prompt_to_send or view.running_command or view.reviewing for view in views)

    def stop(self) -> None:
        """The current session, and every other attempt of its race."""
        self._sessions.stop(self.current.session)

    async def open(self, session: Session, *, show: bool = True) -> Tab:
        tab = self._make(session)
        tab.display = False
        await self._screen.mount(tab, after=self.all[-1])
        self.all.append(tab)
        tab.editor.use_vim(self.uses_vim, tab.flash)
        if show:
            self.show(tab)
        else:
            self._sessions.store_tabs()
        self.on_open(tab)
        return tab

    async def close(self, tab: Tab) -> None:
        """Closes a tab and its session. It must not be the only tab."""
        index = self.all.index(tab)
        self.all.remove(tab)
        if tab is self.current:
            self.show(self.all[min(index, len(self.all) - 1)])
        self._sessions.close_tab(tab.session)
        self._redraw.soon()
        await tab.remove()

    def show(self, tab: Tab) -> None:
        self.current.display = False
        self.current = tab
        tab.display = True
        self._sessions.show(tab.session)
        tab.focus_state.leave_card()
        tab.look_up_branch()
        self._redraw.now()
