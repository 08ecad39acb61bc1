"""The keys that answer a card. Every one of them passes the guard, and answers only the card that was in view."""

from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from textual.events import Key

from signoff.core.cards import Card
from signoff.core.guard import TYPING_PAUSE, AnswerGuard, Ignored
from signoff.core.requests import QuestionRequest
from signoff.tui.focus import Focus
from signoff_widgets.keys import TerminalKey, typed_text

if TYPE_CHECKING:
    from signoff.tui.desk import Desk
    from signoff.tui.tab import Tab

_LETTERS = {"y": "allow", "n": "deny", "r": "reason", "a": "always", "d": "view_card", "h": "pick_hunks"}


class Answering:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._guard = AnswerGuard()
        self._in_view: tuple[Tab, Card] | None = None
        self._views = 0
        self._swallowed: tuple[str, float] | None = None
        """A letter that neither answered nor opened anything. If more text follows, it was the start of a word."""

    def follow_card(self, *, anew: bool = False) -> None:
        """The guard's time runs from the frame that first shows this card, uncovered, in this tab."""
        desk = self._desk
        card = desk.tab.card.card if desk.app.screen is desk and not desk.suspended else None
        in_view = (desk.tab, card) if card else None
        if anew or in_view != self._in_view:
            self._in_view, self._views = in_view, self._views + 1
            self._guard.hide()
            if in_view:
                desk.call_after_refresh(self._drawn, self._views)

    def _drawn(self, view: int) -> None:
        if view == self._views:
            self._guard.show(monotonic())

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
            self.follow_card(anew=True)

    def answer(self, command: str, event: Key) -> None:
        tab = self._desk.tab
        if not self._passes(command, event) or not (card := tab.card.card):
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
        if not self._passes(letter, event) or (shown and shown.allowing):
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

    def _passes(self, key: str, event: Key) -> bool:
        amid_text = isinstance(event, TerminalKey) and event.amid_text
        ignored: Ignored | None = self._guard.press(key, event.time, amid_text=amid_text)
        if ignored and self._desk.tab.card.card:
            self._desk.tab.card.hint(ignored)
        return ignored is None
