"""Asks whether to trust a folder. It opens by itself, so like a card it takes only its own keys, under the guard."""

from textual.events import Key

from signoff.session.values import TrustQuestion
from signoff.tui.focus import Focus
from signoff.tui.keyboard import Keyboard
from signoff.tui.keymap import Keymap
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.allowing import ConfirmWrite
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.keys import key_label


class TrustDialog(ConfirmWrite):
    def __init__(self, question: TrustQuestion, tabs: Tabs, keyboard: Keyboard, keymap: Keymap) -> None:
        files = "".join(f"  {file}\n" for file in question.files)
        text = (
            f"{question.agent} would run or obey this config in {question.folder}, with no card:\n\n{files}\n"
            "Trust holds from now on, for every agent."
        )
        super().__init__("Trust this folder?", text, keymap.keys("allow")[0])
        self.question = question
        self._tab = tabs.current
        self._tabs = tabs
        self._keyboard = keyboard
        self._keymap = keymap

    def hints(self) -> list[Hint]:
        return [(key_label(self.allow_key), "Trust and start"), ("Esc", "Do not start")]

    async def route(self, event: Key) -> None:
        """Takes any key but the allow key, which the app gives to `press` once it has passed the guard."""
        tab = self._tab
        closes_something = self._keyboard.leader or tab.editor.menu_open or tab.focus_state.on is not Focus.PROMPT
        self.complain("")
        if self._keymap.command(event.key) == "deny" or (event.key == "escape" and not closes_something):
            self._keyboard.overhear(event)
            self._answer(trusted=False)
        elif self._window.overflows and event.key in ("up", "down", "pageup", "pagedown"):
            self.press(event)
        else:
            await self._keyboard.press(event)

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key:
            self._answer(trusted=True)
        else:
            super().take_key(event)

    def paste(self, text: str) -> None:
        self._keyboard.paste(text)

    def _answer(self, *, trusted: bool) -> None:
        self._tab.session.answer_trust(self.question, trusted=trusted)
        project = self._tab.session.view.workspace.project
        for other in (tab.session for tab in self._tabs.all):
            if trusted and other.view.trust_question and other.view.workspace.project == project:
                other.answer_trust(other.view.trust_question, trusted=True)
        self.dismiss(None)
