"""Keeps the trust dialog on the screen for as long as the tab in view waits for that answer."""

from typing import TYPE_CHECKING

from signoff.session.trust import Question
from signoff.tui.focus import Focus

if TYPE_CHECKING:
    from signoff.tui.desk import Desk
    from signoff.tui.trust_dialog import TrustDialog


class Trusting:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._shown: tuple[Question, TrustDialog] | None = None

    def follow(self) -> None:
        """The dialog makes way for the shell, where the user can read the files."""
        desk, tab = self._desk, self._desk.tab
        question = None if tab.focus_on is Focus.SHELL else tab.session.trust.question
        if self._shown and self._shown[0] is not question:
            self._shown[1].dismiss(None)
            self._shown = None
        if question and not self._shown and desk.app.screen is desk:
            from signoff.tui.trust_dialog import TrustDialog

            self._shown = question, TrustDialog(tab, question)
            desk.app.push_screen(self._shown[1])
