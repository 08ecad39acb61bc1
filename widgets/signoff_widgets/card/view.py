"""The card above the prompt. It never takes the focus and decides nothing: the app routes keys and sends answers."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import nullcontext
from functools import partial

from textual import events
from textual.geometry import Size
from textual.reactive import var
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from signoff.core.cards import Card
from signoff.core.requests import QuestionRequest, is_plan
from signoff.core.text import count, one_line
from signoff_widgets.card.content import LAYING_OUT, card_lines, card_title, is_short, request_lines, suggestion_lines
from signoff_widgets.card.keys import BACK, DEFAULT_LABELS, CardKeys, permission_hints, question_hints
from signoff_widgets.card.questions import QuestionForm
from signoff_widgets.dialogs.dialog import Scrolled
from signoff_widgets.drawing.background import Background
from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.frame import MARGIN, Frame
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import alert, span
from signoff_widgets.drawing.styles import Styles, styles_in
from signoff_widgets.drawing.window import Window
from signoff_widgets.lexers import LateLexers

__all__ = ["CardKeys", "CardView"]

HINT_SECONDS = 2.5
_CORNER = len(" 10 of 10 ")
_NARROWEST = 20
_REMEMBERED = 32


class _Progress:
    """How far the user has got with one request."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.is_short = is_short(card)
        self.window = Window()
        self.reason = Field(placeholder="Tell the agent why, or what to do instead")
        self.reason_open = False
        self.form = _form_for(card)

    def replace(self, card: Card) -> None:
        """New content is read from its top, and no tick carries over to another question."""
        if card.request != self.card.request:
            self.form = _form_for(card)
        self.card, self.window.top, self.is_short = card, 0, is_short(card)


def _form_for(card: Card) -> QuestionForm | None:
    return QuestionForm(card.request.questions) if isinstance(card.request, QuestionRequest) else None


class CardView(Scrolled):
    DEFAULT_CSS = "CardView { height: auto; display: none; }"

    keys = var(CardKeys.PROMPT, init=False)
    max_rows = var(14, init=False)
    """With its frame. The keys and one line of content are shown even where that takes more."""
    key_labels: var[dict[str, str]] = var(dict, init=False)
    """For the rebound ones of "allow", "deny", "stop", "shell", "always" and "together"."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._shown: _Progress | None = None
        # Kept for cards out of view, so that a look at another tab loses no typed reason.
        self._recent: dict[str, _Progress] = {}
        self._position = ""
        self._denies_others = 0
        self._together = 0
        self._hint = ""
        self._hint_timer: Timer | None = None
        self._width = 80
        self._content: Background[Stack] = Background(self, self._redraw)
        self._lexers = LateLexers(self, self._recolour)
        self._rows: list[Strip] = []
        self.on_input: Callable[[], None] = lambda: None

    @property
    def card(self) -> Card | None:
        return self._shown.card if self._shown else None

    @property
    def is_laid_out(self) -> bool:
        """Until then, a line stands in for the card's content."""
        return not self._content.is_awaited

    @property
    def question_number(self) -> int:
        return self._form.index if self._form else 0

    def room_needed(self) -> Mapping[Widget, Size]:
        return {self: Size(max(_NARROWEST, self._width), len(self._rows))}

    def show(
        self, card: Card | None, position: int = 1, total: int = 1, denies_others: int = 0, together: int = 0
    ) -> None:
        """`position` counts from 1. `together` of the waiting requests can be allowed as one."""
        label = f"{position} of {total}" if total > 1 else ""
        if (card, label, denies_others, together) == (self.card, self._position, self._denies_others, self._together):
            return
        self._position, self._denies_others, self._together = label, denies_others, together
        if card != self.card:
            progress = self._progress_of(card) if card else None
            self._hint = self._hint if progress is self._shown else ""
            self._shown = progress
            self._content.forget()
        self.display = card is not None
        self._redraw()

    def _progress_of(self, card: Card) -> _Progress:
        progress = self._recent.pop(card.request.id, None) or _Progress(card)
        if card != progress.card:
            progress.replace(card)
        self._recent[card.request.id] = progress
        if len(self._recent) > _REMEMBERED:
            del self._recent[next(iter(self._recent))]
        return progress

    def hint(self, text: str) -> None:
        """Shown in the frame for a moment."""
        if self._hint_timer:
            self._hint_timer.stop()
        self._hint = one_line(text)
        self._hint_timer = self.set_timer(HINT_SECONDS, lambda: self.hint("")) if text else None
        self._redraw()

    @property
    def overflows(self) -> bool:
        return self._shown is not None and self._shown.window.overflows

    def page(self, direction: int) -> None:
        if self._shown:
            self._shown.window.page(direction)
            self._redraw()

    def scroll_lines(self, lines: int) -> None:
        if self._shown:
            self._shown.window.scroll(lines)
            self._redraw()

    @property
    def reason_open(self) -> bool:
        return self._shown is not None and self._shown.reason_open

    @property
    def reason(self) -> str:
        return self._shown.reason.text if self._shown else ""

    def open_reason(self) -> None:
        if self._shown:
            self._shown.reason_open = True
            self._redraw()

    def close_reason(self) -> None:
        """Also ends the typing of an answer. The text is kept."""
        if self._shown:
            self._shown.reason_open = False
        if self._form:
            self._form.typing = False
        self._redraw()

    @property
    def _form(self) -> QuestionForm | None:
        return self._shown.form if self._shown else None

    @property
    def typing(self) -> bool:
        """The "Other…" row of a question takes text."""
        return self._form is not None and self._form.typing

    @property
    def field(self) -> Field | None:
        """The reason or the answer that is being typed."""
        if self._shown and self._shown.reason_open:
            return self._shown.reason
        return self._form.other if self._form and self._form.typing else None

    def typed(self, request_ids: Container[str]) -> list[str]:
        """The reasons and answers that were typed for these requests, whether or not their fields are open."""
        texts = []
        for request_id, progress in self._recent.items():
            if request_id in request_ids:
                texts += [progress.reason.text, *(progress.form.typed if progress.form else ())]
        return [text for text in texts if text.strip()]

    def answers(self) -> tuple[tuple[str, ...], ...] | None:
        return self._form.answers() if self._form else None

    def advance(self) -> bool:
        """Takes the highlighted choice if none is ticked, and goes to the next open question. True if none is left."""
        if self._shown is None or self._form is None:
            return False
        index = self._form.index
        complete = self._form.advance()
        if self._form.index != index:
            self._shown.window.top = 0
        elif not complete:
            self.hint("Choose or type an answer")
        self._redraw()
        return complete

    def press(self, event: events.Key) -> bool:
        """Edits the reason, moves among a question's choices, or scrolls. False for a key that does none of these."""
        if (shown := self._shown) is None:
            return False
        focused = self.keys is CardKeys.FOCUSED
        if shown.reason_open and shown.reason.press(event):
            self._redraw()
        elif focused and shown.form and self._press_in_form(shown.form, shown.window, event):
            pass
        elif focused and (distance := shown.window.distance(event.key)) is not None:
            self.scroll_lines(distance)
        else:
            return False
        self.on_input()
        return True

    def _press_in_form(self, form: QuestionForm, window: Window, event: events.Key) -> bool:
        index = form.index
        if not form.press(event):
            return False
        if form.index != index:
            window.top = 0
        self._redraw(follow_cursor=form.index == index)
        return True

    def paste(self, text: str) -> bool:
        """False if no field is open."""
        if self.field is None:
            return False
        self.field.paste(text)
        self.on_input()
        self._redraw()
        return True

    def watch_keys(self, keys: CardKeys) -> None:
        if self._form and keys is not CardKeys.FOCUSED:
            self._form.typing = False
        self._redraw()

    def watch_max_rows(self) -> None:
        self._redraw()

    def watch_key_labels(self) -> None:
        self._redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())
        self.call_next(self._redraw)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._width:
            self._width = width
            self._rows = self._draw()
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        return (self._rows[y] if y < len(self._rows) else span("")).apply_style(self.rich_style)

    def _redraw(self, *, follow_cursor: bool = False) -> None:
        if self.is_attached:
            height, self._rows = len(self._rows), self._draw(follow_cursor=follow_cursor)
            self.refresh(layout=height != len(self._rows))

    def _recolour(self) -> None:
        if self._shown and self._shown.is_short:
            self._content.forget()
            self._redraw()

    def _draw(self, *, follow_cursor: bool = False) -> list[Strip]:
        if (shown := self._shown) is None:
            return []
        # A long card gets its lexer as it is laid out, and doing that again would take it off the screen.
        with self._lexers.deferring() if shown.is_short else nullcontext():
            return self._framed(shown, follow_cursor)

    def _framed(self, shown: _Progress, follow_cursor: bool) -> list[Strip]:
        styles, focused = styles_in(self.app), self.keys is CardKeys.FOCUSED
        frame = Frame(max(_NARROWEST, self._width), styles, styles.accent if focused else styles.warning, heavy=focused)
        title = shown.form.title(styles) if shown.form else card_title(shown.card, styles)
        body, cursor = self._body(shown, frame, title)
        foot, window = self._foot(shown, frame), shown.window
        room = self.max_rows - 1 - len(foot)
        window.resize(len(body), room if len(body) <= room else room - 1)
        if follow_cursor:
            window.reveal(cursor.start, cursor.stop - 1)
        corner, hint = span(self._position, styles.text), alert(self._hint, styles)
        if self._hint and title.cell_length + hint.cell_length + 2 * MARGIN <= frame.width:
            corner = hint
        elif self._hint:  # the title may be all that names the file, so the keys give way
            foot[-1] = frame.last(hint)
        unseen = [frame.row(_unseen(window, frame.width - MARGIN, styles))] if window.overflows else []
        return [frame.top(title, corner), *(frame.row(body[row]) for row in window.rows), *unseen, *foot]

    def _body(self, shown: _Progress, frame: Frame, title: Strip) -> tuple[Sequence[Strip], range]:
        """The content, and the rows of it that a question's cursor is on."""
        width, styles = frame.width - MARGIN, frame.styles
        if shown.form:
            above = request_lines(shown.card, width, styles)
            lines, cursor = shown.form.draw(width, styles, focused=self.keys is CardKeys.FOCUSED)
            return Stack.of(above, lines), range(cursor.start + len(above), cursor.stop + len(above))
        whole = title.cell_length <= width - 2 - _CORNER
        draw = partial(card_lines, shown.card, width, styles, title_is_whole=whole)
        content = self._content.get((width, styles, shown.card), draw, is_short=shown.is_short)
        return prose(LAYING_OUT, width, styles.muted) if content is None else content, range(0)

    def _foot(self, shown: _Progress, frame: Frame) -> list[Strip]:
        """What stays in view however the content is scrolled."""
        width, styles = frame.width - MARGIN, frame.styles
        rows: list[Strip] = []
        labels = DEFAULT_LABELS | self.key_labels
        if shown.card.suggestion and labels["always"]:
            rows += map(frame.row, suggestion_lines(shown.card, labels["always"], width, styles))
        if self._denies_others:
            text = f"Deny also denies {count(self._denies_others, 'other request')}."
            rows += [frame.row(line) for line in prose(text, width, styles.warning)]
        if shown.reason_open:
            focused = self.keys is CardKeys.FOCUSED
            label = span("Reason › ", styles.key)
            field = shown.reason.draw(width - label.cell_length, styles, active=focused)
            rows += [frame.rule(), frame.row(Strip.join([label, field]))]
            if focused:
                verb = "Keep planning" if is_plan(shown.card.request) else "Deny"
                return rows + frame.bottom([("Enter", f"{verb} with this reason"), ("Esc", "Back")])
        if shown.form:
            hints = question_hints(shown.form, self.keys, labels)
        else:
            hints = permission_hints(shown.card, self.keys, labels, self._together)
        # The way back is not worth a row of its own.
        return rows + min(frame.bottom(hints), frame.bottom([hint for hint in hints if hint != BACK]), key=len)


def _unseen(window: Window, width: int, styles: Styles) -> Strip:
    text, key = window.unseen, "  PgDn" if window.below else "  PgUp"
    return Strip.join([span(text, styles.warning), span(key if len(text + key) <= width else "", styles.key)])
