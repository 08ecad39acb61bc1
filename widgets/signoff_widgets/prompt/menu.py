"""The list of completions above the prompt."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.text import one_line, reveal
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles, styles_in
from signoff_widgets.drawing.window import Window
from signoff_widgets.prompt.completion import Completion

_ROWS = 8


class CompletionMenu(Widget):
    DEFAULT_CSS = """
    CompletionMenu { display: none; width: 1fr; height: 1; background: $surface; }
    """
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.picked: Callable[[], object] = lambda: None
        """Called after a click on a row."""
        self.items: Sequence[Completion] = ()
        self._trigger = ""
        self._problem = ""
        self._index = 0
        self._window = Window()

    @property
    def selected(self) -> Completion | None:
        return self.items[self._index] if self.items else None

    def show(self, items: Sequence[Completion], trigger: str = "", problem: str = "") -> None:
        """With no items and no problem, the menu hides."""
        if not (items or problem or self.items or self._problem):
            return
        self.items, self._trigger, self._problem = items, trigger, problem
        self._window = Window(len(items), max(1, min(len(items), _ROWS)))
        self.styles.height = self._window.height
        self.display = bool(items or problem)
        self.select(0)

    def select(self, index: int) -> None:
        self._index = index % max(1, len(self.items))
        self._window.reveal(self._index, self._index)
        self.refresh()

    def move(self, rows: int) -> None:
        self.select(self._index + rows)

    def render_line(self, y: int) -> Strip:
        styles, width, index = styles_in(self.app), self.size.width, self._window.top + y
        if index >= len(self.items):
            return fit(span(f"  {one_line(self._problem)}", styles.warning), width).apply_style(self.rich_style)
        chosen = index == self._index
        corner = f" {index + 1:,} of {len(self.items):,} " if chosen and self._window.overflows else " "
        room = width - 2 - len(corner)
        line = self._label(self.items[index], styles)
        if description := one_line(self.items[index].description):
            column = max(cell_len(self.items[row].text) for row in self._window.rows) + 1
            line = Strip.join([fit(line, min(column, width // 2)), span(f"  {description}", styles.muted)])
        elif line.cell_length > room:  # a path is told by its end
            line = Strip.join([span("…", styles.muted), line.crop(line.cell_length - room + 1)])
        line = Strip.join([span("▸ " if chosen else "  ", styles.accent), fit(line, room), span(corner, styles.muted)])
        return line.apply_style(self.rich_style + styles.selected if chosen else self.rich_style)

    def _label(self, item: Completion, styles: Styles) -> Strip:
        slash = "/" if self._trigger == "/" and not item.text.startswith("/") else ""
        matched = set(item.matched)
        letters = (
            span(one_line(reveal(letter)) or " ", styles.key if index in matched else styles.text)
            for index, letter in enumerate(item.text)
        )
        return Strip.join([span(slash, styles.text), *letters]).simplify()

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if (point := event.get_content_offset(self)) and self.items:
            self.select(self._window.top + point.y)
            self.picked()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.select(min(self._index + 1, len(self.items) - 1))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.select(max(self._index - 1, 0))
