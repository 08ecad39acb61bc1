"""Several waiting requests as one card. It can lose requests while it is open, and never gains one."""

from collections.abc import Sequence

from textual.events import Key
from textual.strip import Strip

from signoff.core.cards import Card
from signoff.core.text import count
from signoff_widgets.card.content import LAYING_OUT, card_lines, card_title, is_short
from signoff_widgets.dialogs.allowing import AllowingDialog
from signoff_widgets.drawing.background import Background
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label


class TogetherDialog(AllowingDialog[tuple[Card, ...]]):
    """Dismissed with the cards to allow, each as it was shown."""

    WIDTH = 120

    def __init__(self, cards: Sequence[Card], allow_key: str) -> None:
        super().__init__("Allow together", allow_key)
        self._cards = tuple(cards)
        self._others: tuple[Card, ...] = ()
        self._read: set[str] = set()
        """The requests whose last row has been in view."""
        self._window = Window()
        self._drawn: Background[Stack] = Background(self, self.redraw)

    @property
    def subject(self) -> object:
        return self._cards, self._others

    def follow(self, waiting: Sequence[Card]) -> None:
        self._cards = tuple(card for card in self._cards if card in waiting)
        self._others = tuple(card for card in waiting if card not in self._cards)
        if self._cards:
            self.redraw()
        else:
            self.cancel()

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key and self._unread:
            self.complain(f"{count(self._unread, 'request')} not read yet: scroll first")
        elif event.key == self.allow_key:
            self.dismiss(self._cards)
        elif (distance := self._window.distance(event.key)) is not None:
            self._window.scroll(distance)

    @property
    def _unread(self) -> int:
        return sum(card.request.id not in self._read for card in self._cards)

    def scroll_lines(self, count: int) -> None:
        self._window.scroll(count)

    def hints(self) -> list[Hint]:
        allow = f"Allow these {len(self._cards)}" if self._cards[1:] else "Allow this one"
        return [(key_label(self.allow_key), allow), ("Esc", "One by one")]

    def draw(self, width: int, height: int) -> list[Strip]:
        styles = self.theme_styles
        if (lines := self._lines(width, styles)) is None:
            return prose(LAYING_OUT, width, styles.muted)
        later = f"Not included: {count(len(self._others), 'request')} that came or changed since."
        foot = prose(later, width, styles.warning) if self._others else []
        room = height - len(foot)
        self._window.resize(len(lines), max(1, room if len(lines) <= room else room - 1))
        rows = self._window.rows
        self._read.update(card.request.id for n, card in enumerate(self._cards) if lines.rows_of(n)[-1] in rows)
        if self._window.overflows:
            key = "  PgDn" if self._window.below else "  PgUp"
            foot.insert(0, Strip.join([span(self._window.unseen, styles.warning), span(key, styles.key)]))
        return [*(lines[row] for row in rows), *foot]

    def _lines(self, width: int, styles: Styles) -> Stack | None:
        def section(number: int, card: Card) -> Stack:
            heading = Strip.join([span(f"{number}. ", styles.key), card_title(card, styles)])
            body = card_lines(card, width, styles, title_is_whole=heading.cell_length <= width)
            return Stack.of([span("")] * (number > 1), [heading], body)

        cards = self._cards
        return self._drawn.get(
            (cards, width, styles),
            lambda: Stack.of(*(section(n, card) for n, card in enumerate(cards, 1))),
            is_short=all(map(is_short, cards)),
        )
