"""The keys that answer a card, on it or in its dialogs. Each passes the guard, and answers only what was painted."""

from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic

from textual.events import Key

from signoff.core.cards import Card
from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.guard import TYPING_PAUSE, AnswerGuard, Ignored
from signoff.core.mentions import Source
from signoff.core.modes import Mode
from signoff.core.requests import QuestionRequest, is_network, is_plan
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus
from signoff.tui.keymap import Keymap
from signoff.tui.sight import Sight
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.allowing import Allowing
from signoff_widgets.drawing.field import FIELD_LIMIT
from signoff_widgets.keys import TerminalKey, typed_text

_LETTERS = ("y", "n", "r", "a", "d", "h")
_PLAN_LETTERS = ("y", "e", "n", "r", "d")
_NETWORK_LETTERS = ("y", "n", "a", "d")
_DENYING = "Nothing was allowed: Enter denies with your reason, Esc goes back"
_NEVER_ALLOW = ("deny", "n", "r", "d", "enter")
"""These work on a card that the window cuts off."""


class Answering(Component):
    _guard: AnswerGuard
    _sight: Sight
    _tabs: Tabs
    _flows: Flows
    _keymap: Keymap
    _terminal: UserTerminal
    _swallowed: tuple[str, float] | None = None
    """A letter that neither answered nor opened anything. If more text follows, it was the start of a word."""

    def overhear(self, command: str | None, at: float) -> None:
        self._swallowed = None
        if command in ("allow", "deny", "always"):
            self._guard.press(command, at)

    def note_typing(self, at: float | None = None) -> None:
        self._guard.typed(monotonic() if at is None else at)

    def focus_card(self, at: float) -> None:
        tab = self._tabs.current
        if tab.card.card and self._guard.is_typing(at):
            self._guard.typed(at)
            tab.card.hint("Pause your typing, then press Tab")
        elif tab.card.card:
            tab.focus_state.move(Focus.CARD)
            self._sight.follow(anew=True)

    def answer(self, command: str, event: Key) -> None:
        tab = self._tabs.current
        card = tab.card.card
        if not self._passes(command, event, tab.card.hint) or not card:
            return
        request = card.request
        if command == "deny" and _has_reason_to_offer(tab, card):
            tab.focus_state.move(Focus.PROMPT)
            tab.composer.offer_as_reason(request)
        elif command == "deny":
            self._deny(tab, card)
        elif _is_denying(tab):
            tab.card.hint(_DENYING)
        elif not isinstance(request, QuestionRequest):
            tab.session.allow(request.id)
        elif tab.focus_state.on is not Focus.CARD:
            tab.focus_state.move(Focus.CARD)  # nothing was chosen yet, and the first choice is no default
        elif tab.card.advance() and (answers := tab.card.answers()):
            tab.session.reply(request.id, answers)

    def take_suggestion(self, event: Key) -> None:
        tab = self._tabs.current
        card = tab.card.card
        if not self._passes("always", event, tab.card.hint) or not card:
            return
        if _is_denying(tab):
            tab.card.hint(_DENYING)
        elif card.suggestion:
            tab.session.allow(card.request.id, card.suggestion, for_project=True)
        else:
            tab.card.hint("This card offers no rule")

    def deny_with_draft(self, event: Key) -> None:
        """Handles Enter while the draft is on offer as the reason."""
        tab = self._tabs.current
        if self._passes("enter", event, tab.card.hint) and tab.card.card:
            draft, sources = tab.editor.draft, tab.editor.sources
            if len(draft) > FIELD_LIMIT:
                remedy = "Shorten the draft, or deny without it and send it as a prompt."
                raise SignoffError(f"A reason has at most {FIELD_LIMIT:,} characters", remedy=remedy)
            tab.session.deny(tab.card.card.request.id, draft.strip())
            tab.composer.take(draft, sources)
            if Source.TYPED in sources:
                tab.flash("The reason went as text: a reason attaches no file")

    def confirm(self, dialog: Allowing, event: Key) -> None:
        """Handles the allow key in a dialog that answers a card."""
        self._swallowed = None
        if self._passes("allow", event, dialog.complain):
            dialog.press(Key(dialog.allow_key, None))

    def resume_word(self, event: Key) -> None:
        """Gives the prompt a swallowed letter that more text follows. The card may have gone since it took it."""
        tab = self._tabs.current
        text = typed_text(event)
        swallowed = self._swallowed
        self._swallowed = None
        if swallowed and text and text != swallowed[0] and event.time - swallowed[1] < TYPING_PAUSE:
            tab.focus_state.move(Focus.PROMPT)
            tab.editor.insert_text(swallowed[0])

    async def press(self, event: Key) -> bool:
        """Handles a key on the focused card. False if it belongs to the prompt."""
        tab = self._tabs.current
        text = typed_text(event)
        card = tab.card.card
        assert card
        letters = _PLAN_LETTERS if is_plan(card.request) else _NETWORK_LETTERS if is_network(card.request) else _LETTERS
        if event.key == "tab":
            tab.focus_state.move(Focus.PROMPT)
        elif event.key == "enter" and tab.card.reason_open:
            self._deny(tab, card)
        elif tab.card.press(event):
            pass
        elif event.key == "enter":
            tab.card.hint(f"Enter never answers: {self._keymap.label('allow')} does")
        elif text and text in letters and not isinstance(card.request, QuestionRequest):
            await self._letter(tab, card, text, event)
        else:
            return False
        return True

    async def _letter(self, tab: Tab, card: Card, letter: str, event: Key) -> None:
        shown = tab.session.view.cards.get(card.request.id)
        if not self._passes(letter, event, tab.card.hint) or (shown and shown.allowing):
            self._swallowed = letter, event.time
        elif letter == "y":
            tab.session.allow(card.request.id)
        elif letter == "e" and is_plan(card.request):
            tab.session.allow(card.request.id, go_on_in=Mode.EDITS)
        elif letter == "n":
            self._deny(tab, card)
        elif letter == "r":
            tab.card.open_reason()
        else:
            from signoff.tui.card_dialogs import CardDialogs

            self._swallowed = letter, event.time  # until a key reaches its dialog
            allow_key = self._keymap.keys("allow")[0]
            dialogs = CardDialogs(
                card, tab.session, self._flows, tab.composer, tab.focus_state, tab.card.hint, tab.flash, allow_key
            )
            flows: dict[str, Callable[[], Awaitable[None]]] = {
                "a": partial(dialogs.always, self.note_typing),
                "d": dialogs.view,
                "h": partial(dialogs.pick_hunks, self._terminal),
            }
            self._flows.start(flows[letter])
            await self._flows.settle()

    def _deny(self, tab: Tab, card: Card) -> None:
        reason = tab.card.reason.strip() if tab.card.reason_open else ""
        tab.card.close_reason()
        tab.session.deny(card.request.id, reason)

    def _passes(self, key: str, event: Key, complain: Callable[[str], None]) -> bool:
        self._sight.follow()
        amid_text = isinstance(event, TerminalKey) and event.amid_text
        ignored = self._guard.press(key, event.time, amid_text=amid_text, allows=key not in _NEVER_ALLOW)
        tab = self._tabs.current
        is_asked = tab.card.card or isinstance(tab.app.screen, Allowing)
        # A window that is too small has its own notice, which goes as soon as there is room.
        if ignored and ignored is not Ignored.TOO_SMALL and is_asked:
            complain(ignored)
        return ignored is None


def _is_denying(tab: Tab) -> bool:
    """The user is giving a reason to deny, and may take the allow key for the one that confirms it."""
    return tab.card.reason_open or tab.composer.is_offered_as_reason


def _has_reason_to_offer(tab: Tab, card: Card) -> bool:
    """A dismissed question and a denied host carry no reason, and a command is none."""
    if is_network(card.request):
        return False
    composer = tab.composer
    if composer.is_offered_as_reason or tab.card.reason_open or isinstance(card.request, QuestionRequest):
        return False
    return bool(tab.editor.draft.strip()) and not (composer.is_shell_command or composer.shown_slash)
