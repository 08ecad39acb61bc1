"""What all dialogs share. A dialog has no focusable children: keys reach `press` in order, even before it is drawn."""

from collections.abc import Sequence
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.geometry import Size
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.text import one_line
from signoff_widgets.drawing.frame import MARGIN, Frame, Hint
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles, styles_in

Result = TypeVar("Result")
WHEEL_LINES = 3


class Canvas(Widget):
    """Shows the lines that it is given."""

    ALLOW_SELECT = False
    _lines: Sequence[Strip] = ()

    @property
    def needed(self) -> Size:
        """At least one cell: a canvas that has not been painted yet shows nothing."""
        return Size(max((line.cell_length for line in self._lines), default=1), max(1, len(self._lines)))

    def paint(self, lines: Sequence[Strip]) -> None:
        self._lines = lines
        self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else span("")
        return line.apply_style(self.rich_style)


class Scrolled(Widget):
    """Draws its own lines, and scrolls them for the mouse wheel."""

    ALLOW_SELECT = False

    def scroll_lines(self, lines: int) -> None:
        raise NotImplementedError

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_lines(WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_lines(-WHEEL_LINES)


class Modal(ModalScreen[Result | None]):
    """A screen that takes every key, and is dismissed with None by Esc."""

    AUTO_FOCUS = ""
    _dismissed = False
    _unsent: tuple[Result | None] | None = None

    def press(self, event: events.Key) -> None:
        if self._dismissed:
            return
        if event.key in ("escape", "ctrl+c"):
            self.cancel()
        else:
            self.take_key(event)
        self.redraw()

    def paste(self, text: str) -> None:
        """Only a dialog with a text field takes a paste."""

    def take_key(self, event: events.Key) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        self.dismiss(None)

    def redraw(self) -> None:
        raise NotImplementedError

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        """Safe to call twice, or from under another dialog, where Textual would close the wrong one."""
        if not self._dismissed:
            self._dismissed, self._unsent = True, (result,)
        return self._leave()

    def _leave(self) -> AwaitComplete:
        if self._unsent is None or self.app.screen_stack[-1:] != [self]:
            return AwaitComplete()
        (result,), self._unsent = self._unsent, None
        return super().dismiss(result)

    @property
    def theme_styles(self) -> Styles:
        return styles_in(self.app)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())
        self.call_next(self.redraw)

    def on_screen_resume(self) -> None:
        self._leave()

    def on_resize(self) -> None:
        self.redraw()

    def on_key(self, event: events.Key) -> None:
        event.stop().prevent_default()
        self.press(event)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.paste(event.text)


class Dialog(Modal[Result]):
    """A framed box in the middle of the screen."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        overflow: hidden hidden;
        & > Canvas { background: $background; color: $foreground; }
    }
    """
    WIDTH = 72
    """The most columns that it takes."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = one_line(title)
        self._canvas = Canvas()

    def compose(self) -> ComposeResult:
        yield self._canvas

    def hints(self) -> list[Hint]:
        raise NotImplementedError

    def draw(self, width: int, height: int) -> list[Strip]:
        """What is inside the frame: at most `height` lines."""
        raise NotImplementedError

    def corner(self) -> str:
        """Goes at the right of the title. Called after `draw`."""
        return ""

    def bottom(self, frame: Frame) -> list[Strip]:
        return frame.bottom(self.hints())

    def scroll_lines(self, count: int) -> None:
        """The mouse wheel."""

    def redraw(self) -> None:
        if not self._canvas.is_attached:
            return
        columns, rows = self.app.size
        frame = Frame(
            max(12, min(self.WIDTH, columns - 4 * (columns >= 60))), self.theme_styles, self.theme_styles.muted
        )
        bottom = self.bottom(frame)
        body = self.draw(frame.width - MARGIN, max(1, rows - 1 - len(bottom) - 2 * (rows >= 20)))
        top = frame.top(span(self._heading, self.theme_styles.strong), span(self.corner(), self.theme_styles.muted))
        lines = [top, *map(frame.row, body), *bottom]
        self._canvas.styles.width, self._canvas.styles.height = frame.width, len(lines)
        self._canvas.paint(lines)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_LINES)
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_LINES)
        self.redraw()
