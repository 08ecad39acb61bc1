"""A card's content on the whole screen. Nothing can be answered from here."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.events import Key
from textual.strip import Strip

from signoff.core.cards import Card
from signoff_widgets.card.content import LAYING_OUT, card_diffs, card_title, is_short, request_lines
from signoff_widgets.dialogs.dialog import Canvas, Modal, Result
from signoff_widgets.diff.large import LargeDiffView
from signoff_widgets.drawing.background import Background
from signoff_widgets.drawing.frame import Hint, hint_lines
from signoff_widgets.drawing.prose import hanging
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span, spread
from signoff_widgets.drawing.styles import Styles


class CardScreen(Modal[Result]):
    """A title, the view, and a line of keys."""

    DEFAULT_CSS = """
    CardScreen {
        background: $background;
        overflow: hidden hidden;
        &:ansi { background: $background; }
        & > Canvas { height: 2; }
    }
    """

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        self.view = LargeDiffView(card_diffs(card), preface=self._request_lines)
        self._request: Background[Stack] = Background(self, lambda: self.view.show(self.view.diffs))
        self._top_bar = Canvas()
        self._bottom_bar = Canvas()

    def compose(self) -> ComposeResult:
        yield from (self._top_bar, self.view, self._bottom_bar)

    @property
    def is_laid_out(self) -> bool:
        return self.view.is_laid_out and not self._request.is_awaited

    def _request_lines(self, width: int, styles: Styles) -> Sequence[Strip]:
        draw = partial(request_lines, self.card, width, styles)
        lines = self._request.get((width, styles), draw, is_short=is_short(self.card))
        return [span(LAYING_OUT, styles.muted)] if lines is None else lines

    def hints(self) -> list[Hint]:
        raise NotImplementedError

    def corner(self) -> Strip:
        return span(self.view.position, self.theme_styles.muted)

    def on_diff_view_moved(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if not self._bottom_bar.is_attached:
            return
        styles, width = self.theme_styles, self.app.size.width
        rule = span("─" * width, styles.border)
        title = spread(card_title(self.card, styles), self.corner(), width - 4)
        keys = hanging(span("  "), hint_lines(self.hints(), width - 4, styles))
        self._top_bar.paint([Strip.join([span("  "), title]), rule])
        self._bottom_bar.styles.height = 1 + len(keys)
        unseen = span(f" {self.view.unseen} " if self.view.unseen else "", styles.warning)
        self._bottom_bar.paint([Strip.join([rule.crop(0, 1), unseen, rule]).crop(0, width), *keys])


class DiffScreen(CardScreen[None]):
    def take_key(self, event: Key) -> None:
        if event.key == "q":
            self.dismiss()
        else:
            self.view.press(event)

    def hints(self) -> list[Hint]:
        return [("↑↓", "Scroll"), *self.view.hints(), ("Esc", "Back")]
