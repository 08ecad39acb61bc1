"""Choose one row of a list by typing a part of it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from textual import events
from textual.strip import Strip

from signoff.core.failure import SignoffError
from signoff.core.text import one_line
from signoff_widgets.dialogs.dialog import Dialog, Result
from signoff_widgets.dialogs.rows import Row, RowList, filtered
from signoff_widgets.drawing.field import QUERY_LIMIT, Field
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.keys import key_label

__all__ = ["ListDialog", "Picker", "Row"]

_TALLEST = 26
_LINES_ABOVE_LIST = 3
_STEPS = {"up": -1, "ctrl+p": -1, "shift+tab": -1, "down": 1, "ctrl+n": 1, "tab": 1}


class ListDialog(Dialog[Result]):
    """A search field over a list. It never shrinks, so the field stays put while the list is filtered."""

    WIDTH = 96

    def __init__(self, title: str, placeholder: str) -> None:
        super().__init__(title)
        self._field = Field(placeholder=one_line(placeholder) or "Type to search")
        self._list = RowList()
        self._list_height = 1

    @property
    def typed(self) -> str:
        return self._field.text

    @property
    def current(self) -> Row | None:
        return self._list.current

    def refilter(self) -> None:
        raise NotImplementedError

    def choose(self) -> None:
        raise NotImplementedError

    def draw_empty(self, width: int) -> list[Strip]:
        raise NotImplementedError

    def draw_footer(self, width: int) -> list[Strip]:
        raise NotImplementedError

    def take_key(self, event: events.Key) -> None:
        before = self.typed
        if event.key == "enter":
            self.choose()
        elif event.key in _STEPS:
            self._list.move(_STEPS[event.key])
        elif event.key in ("pageup", "pagedown"):
            self._list.page(-1 if event.key == "pageup" else 1)
        elif event.key in ("home", "end") and not before:
            self._list.move(len(self._list.rows) * (-1 if event.key == "home" else 1))
        elif self._field.press(event) and self.typed != before:
            self.refilter()

    def paste(self, text: str) -> None:
        self._field.insert(" ".join(text[:QUERY_LIMIT].split()))
        self.refilter()
        self.redraw()

    def scroll_lines(self, count: int) -> None:
        self._list.move(count)

    def on_click(self, event: events.Click) -> None:
        box = self._canvas.region
        if box.contains_point(event.screen_offset) and self._list.point_at(event.screen_y - box.y - _LINES_ABOVE_LIST):
            self.choose()
            self.redraw()

    def corner(self) -> str:
        return self._list.position

    def draw(self, width: int, height: int) -> list[Strip]:
        styles = self.theme_styles
        rule = span("─" * width, styles.border)
        footer = self.draw_footer(width)[: height // 3]
        footer = [rule, *footer] if footer else []
        room = max(1, min(_TALLEST, height - 2 - len(footer)))
        rows = (self._list.draw(width, room, styles) or self.draw_empty(width))[:room]
        self._list_height = room if self._list.overflows else min(room, max(self._list_height, len(rows)))
        field = Strip.join([span("› ", styles.key), self._field.draw(width - 2, styles)])
        return [field, rule, *rows, *[span("")] * (self._list_height - len(rows)), *footer]


class Picker(ListDialog[Row]):
    """Dismissed with the chosen row. One of `keys` calls `on_key` with the row under the cursor, and stays open."""

    def __init__(
        self,
        title: str,
        rows: Sequence[Row] = (),
        *,
        placeholder: str = "",
        verb: str = "Choose",
        keys: Mapping[str, str] | None = None,
        list_keys: Mapping[str, str] | None = None,
        on_key: Callable[[str, Row | None], None] | None = None,
        search: Callable[[str], Awaitable[Sequence[Row]]] | None = None,
        footer: str = "",
        empty: str = "",
        start: int = 0,
    ) -> None:
        """`verb` says what Enter does; it is empty where Enter only closes. With no row marked, `start` is selected.

        `list_keys` are like `keys`, but need no row.
        """
        super().__init__(title, placeholder)
        self._verb = verb
        self._list_keys = list_keys or {}
        self._keys = {**(keys or {}), **self._list_keys}
        self._report_key = on_key
        self._search = search
        self._footer = footer
        self._empty = empty
        self._failure = ""
        self._searching = search is not None and not rows
        self._waiting_key: str | None = None
        if search:
            self._list_height = _TALLEST
        self.set_rows(rows)
        self._list.move(next((index for index, row in enumerate(rows) if row.marked), start))

    def set_rows(self, rows: Sequence[Row]) -> None:
        """Keeps what was typed, and the cursor on the row with the same key."""
        self._all_rows = rows
        self._list.show(rows if self._search else filtered(rows, self.typed), self.typed)
        self.redraw()

    def set_footer(self, footer: str) -> None:
        self._footer = footer
        self.redraw()

    def reload(self) -> None:
        """Searches again for what is typed."""
        if self._search is None:
            self.set_rows(self._all_rows)
            return
        self._searching = True
        if self._canvas.is_attached:
            # Not a coroutine: one that the next key cancels before it starts would warn that it was never awaited.
            load: Callable[[], Awaitable[None]] = partial(self._load, self._search, self.typed)
            self.run_worker(load, exclusive=True)

    def refilter(self) -> None:
        self.reload()

    def on_mount(self) -> None:
        if self._searching:
            self.reload()

    async def _load(self, search: Callable[[str], Awaitable[Sequence[Row]]], text: str) -> None:
        try:
            rows, failure = await search(text), ""
        except SignoffError as error:
            rows, failure = (), str(error)
        if text == self.typed:
            key, self._waiting_key, self._searching, self._failure = self._waiting_key, None, False, failure
            self.set_rows(rows)
            if key and not self._dismissed:
                self._act(key)

    def take_key(self, event: events.Key) -> None:
        if self._waiting_key:
            return
        if event.key in self._keys:
            self._act(event.key)
        else:
            super().take_key(event)

    def choose(self) -> None:
        self._act("enter")

    def _act(self, key: str) -> None:
        if self._searching:
            # The rows in view belong to older text.
            self._waiting_key = key
        elif key in self._keys and self._report_key:
            self._report_key(key, self.current)
        elif key == "enter" and self.current:
            self.dismiss(self.current)

    def hints(self) -> list[Hint]:
        for_a_row = {"enter": self._verb, **self._keys} if self.current or self._searching else self._list_keys
        return [(key_label(key), one_line(does)) for key, does in {**for_a_row, "escape": "Close"}.items() if does]

    def draw_empty(self, width: int) -> list[Strip]:
        if self._failure:
            return prose(self._failure, width, self.theme_styles.bad)
        text = "Nothing matches." if self.typed else self._empty or "Nothing here yet."
        return prose("Searching…" if self._searching else text, width, self.theme_styles.muted)

    def draw_footer(self, width: int) -> list[Strip]:
        return prose(self._footer, width, self.theme_styles.muted) if self._footer else []
