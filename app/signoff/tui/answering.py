"""The keys that answer a card, on it or in its dialogs. Each passes the guard, and answers only what was painted."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from textual.events import Key

from signoff.core.cards import Card
from signoff.core.guard import TYPING_PAUSE, AnswerGuard, Ignored
from signoff.core.requests import QuestionRequest
from signoff.tui.focus import Focus
from signoff.tui.sight import Sight
from signoff_widgets.dialogs.allowing import Allowing
from signoff_widgets.keys import TerminalKey, typed_text

if TYPE_CHECKING:
    from signoff.tui.desk import Desk
    from signoff.tui.tab import Tab

_LETTERS = {"y": "allow", "n": "deny", "r": "reason", "a": "always", "d": "view_card", "h": "pick_hunks"}
_NEVER_ALLOW = ("deny", "n", "r", "d")
"""These work on a card that the window cuts off."""


class Answering:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._guard = AnswerGuard()
        self.sight = Sight(desk, lambda whole: self._guard.show(monotonic(), whole=whole), self._guard.hide)
        self._swallowed: tuple[str, float] | None = None
        """A letter that neither answered nor opened anything. If more text follows, it was the start of a word."""

    def overhear(self, command: str | None, at: float) -> None:
        self._swallowed = None
        if command in ("allow", "deny"):
            self._guard.press(command, at)

    def note_typing(self, at: float | None = None) -> None:
        self._guard.typed(monotonic() if at is None else at)

    def focus_card(self, at: float) -> None:
        tab = self._desk.tab
        if tab.card.card and self._guard.is_typing(at):
            self._guard.typed(at)
            tab.card.hint("Pause your typing, then press Tab")
        elif tab.card.card:
            tab.move_focus(Focus.CARD)
            self.sight.follow(anew=True)

    def answer(self, command: str, event: Key) -> None:
        tab = self._desk.tab
        if not self._passes(command, event, tab.card.hint) or not (card := tab.card.card):
            return
        approvals, request = tab.session.approvals, card.request
        if command == "deny":
            self._deny(tab, card)
        elif not isinstance(request, QuestionRequest):
            approvals.allow(request.id)
        elif tab.focus_on is not Focus.CARD:
            tab.move_focus(Focus.CARD)  # nothing was chosen yet, and the first choice is no default
        elif tab.card.advance() and (answers := tab.card.answers()):
            approvals.reply(request.id, answers)

    def confirm(self, dialog: Allowing, event: Key) -> None:
        """The allow key, in a dialog that answers a card."""
        self._swallowed = None
        if self._passes("allow", event, dialog.complain):
            dialog.press(Key(dialog.allow_key, None))

    def resume_word(self, event: Key) -> None:
        """Before any key of the card or the prompt, because the card may have gone since it swallowed a letter."""
        tab, text, swallowed, self._swallowed = self._desk.tab, typed_text(event), self._swallowed, None
        if swallowed and text and text != swallowed[0] and event.time - swallowed[1] < TYPING_PAUSE:
            tab.move_focus(Focus.PROMPT)
            tab.editor.insert_text(swallowed[0])

    async def press(self, event: Key) -> bool:
        """A key on the focused card. False if it belongs to the prompt."""
        tab, text = self._desk.tab, typed_text(event)
        card = tab.card.card
        assert card
        if event.key == "tab":
            tab.move_focus(Focus.PROMPT)
        elif event.key == "enter" and tab.card.reason_open:
            self._deny(tab, card)
        elif tab.card.press(event):
            pass
        elif event.key == "enter":
            tab.card.hint(f"Enter never answers: {self._desk.keymap.label('allow')} does")
        elif text in _LETTERS and not isinstance(card.request, QuestionRequest):
            await self._letter(tab, card, text, event)
        else:
            return False
        return True

    async def _letter(self, tab: "Tab", card: Card, letter: str, event: Key) -> None:
        shown, at = tab.session.approvals.cards.get(card.request.id), event.time
        if not self._passes(letter, event, tab.card.hint) or (shown and shown.allowing):
            self._swallowed = letter, at
            return
        match command := _LETTERS[letter]:
            case "allow":
                tab.session.approvals.allow(card.request.id)
            case "deny":
                self._deny(tab, card)
            case "reason":
                tab.card.open_reason()
            case _:
                from signoff.tui.flows.cards import CARD_FLOWS

                self._swallowed = letter, at  # until a key reaches its dialog
                self._desk.flows.run(partial(CARD_FLOWS[command], tab, card))
                await self._desk.flows.settle()

    def _deny(self, tab: "Tab", card: Card) -> None:
        reason = tab.card.reason.strip() if tab.card.reason_open else ""
        tab.card.close_reason()
        tab.session.approvals.deny(card.request.id, reason)

    def _passes(self, key: str, event: Key, complain: Callable[[str], None]) -> bool:
        self.sight.follow()
        amid_text = isinstance(event, TerminalKey) and event.amid_text
        ignored = self._guard.press(key, event.time, amid_text=amid_text, allows=key not in _NEVER_ALLOW)
        is_asked = self._desk.tab.card.card or isinstance(self._desk.app.screen, Allowing)
        # A window that is too small has its own notice, which goes as soon as there is room.
        if ignored and ignored is not Ignored.TOO_SMALL and is_asked:
            complain(ignored)
        return ignored is None
