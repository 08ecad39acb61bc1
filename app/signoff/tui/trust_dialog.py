"""Asks whether to trust a folder. It opens by itself, so like a card it takes only its own keys, under the guard."""

from typing import TYPE_CHECKING

from textual.events import Key

from signoff.session.trust import Question
from signoff.tui.focus import Focus
from signoff_widgets.dialogs.allowing import ConfirmWrite
from signoff_widgets.dialogs.frame import Hint, key_label

if TYPE_CHECKING:
    from signoff.tui.tab import Tab


class TrustDialog(ConfirmWrite):
    def __init__(self, tab: "Tab", question: Question) -> None:
        files = "".join(f"  {file}\n" for file in question.files)
        text = (
            f"{question.agent} would run or obey this config in {question.folder}, with no card:\n\n{files}\n"
            "Trust holds from now on, for every agent."
        )
        super().__init__("Trust this folder?", text, tab.desk.keymap.keys("allow")[0])
        self._tab, self._question = tab, question

    def hints(self) -> list[Hint]:
        return [(key_label(self.allow_key), "Trust and start"), ("Esc", "Do not start")]

    async def route(self, event: Key) -> None:
        """Any key but the allow key, which the app hands to `press` once it has passed the guard."""
        tab, keyboard = self._tab, self._tab.desk.keyboard
        closes_something = keyboard.leader or tab.editor.menu_open or tab.focus_on is not Focus.PROMPT
        self.complain("")
        if tab.desk.keymap.command(event.key) == "deny" or (event.key == "escape" and not closes_something):
            keyboard.overhear(event)
            self._answer(trusted=False)
        elif self._window.overflows and event.key in ("up", "down", "pageup", "pagedown"):
            self.press(event)
        else:
            await keyboard.press(event)

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key:
            self._answer(trusted=True)
        else:
            super().take_key(event)

    def paste(self, text: str) -> None:
        self._tab.desk.keyboard.paste(text)

    def _answer(self, *, trusted: bool) -> None:
        own = self._tab.session.trust
        own.answer(self._question, trusted=trusted)
        for other in (tab.session.trust for tab in self._tab.desk.tabs):
            if trusted and other.question and other.project == own.project:
                other.answer(other.question, trusted=True)
        self.dismiss(None)
