"""The conversation on screen: one widget, whose cost follows its height and not the length of the transcript."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from signoff.core.transcript import AgentText, Transcript
from signoff_widgets.inks import inks_of
from signoff_widgets.palette import DARK, palette_of
from signoff_widgets.transcript.browsing import Cursor
from signoff_widgets.transcript.layout import Layout, Spot
from signoff_widgets.transcript.painting import MARGIN
from signoff_widgets.transcript.screenful import Overlays, Screenful, lines_of
from signoff_widgets.transcript.search import Search
from signoff_widgets.transcript.selection import Selection, glyph_at, stretch, word_at
from signoff_widgets.transcript.viewport import Viewport

WHEEL_ROWS = 3
QUICKEST_FRAME, SLOWEST_FRAME = 0.04, 0.16
"""Seconds between the frames of a stream. The faster the text flies past, the less each frame is worth."""


class TranscriptView(Widget):
    ALLOW_SELECT = False  # Textual's selection copies the screen's rows; ours copies the source.
    DEFAULT_CSS = "TranscriptView { width: 1fr; height: 1fr; background: $background; }"

    @dataclass
    class Copy(Message):
        text: str

    def __init__(self, transcript: Transcript, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._transcript = transcript
        self._rows = Layout(transcript, inks_of(DARK))
        self._viewport = Viewport(self._rows)
        self._overlays = Overlays()
        self._screenful = Screenful(self._viewport, self._overlays)
        self._welcome: Sequence[Text] = ()
        self._browsing = False
        self._unwatch: Callable[[], None] | None = None
        self._shown = False
        self._drawn_size = Size(0, 0)
        self._frame: Timer | None = None
        self._next_frame = 0.0
        self._pressed: Selection | None = None
        self._pointer = Offset()
        self._drag_timer: Timer | None = None

    @property
    def welcome(self) -> Sequence[Text]:
        """Shown while the transcript is empty."""
        return self._welcome

    @welcome.setter
    def welcome(self, lines: Sequence[Text]) -> None:
        self._welcome = lines
        self._draw()

    @property
    def following(self) -> bool:
        return self._viewport.top is None

    def page(self, direction: int) -> None:
        self.scroll_lines(direction * max(1, self._viewport.height - 2))

    def scroll_lines(self, rows: int) -> None:
        """Negative is up."""
        self._viewport.scroll(rows)
        self._draw()

    def follow(self) -> None:
        self._viewport.top = None
        self._draw()

    def show_block(self, index: int) -> None:
        self._viewport.top = Spot(max(0, index))
        self._draw()

    def last_reply(self) -> str | None:
        replies = (block for block in reversed(self._rows.blocks) if isinstance(block, AgentText))
        return next((reply.text for reply in replies if not reply.reasoning and reply.text.strip()), None)

    def last_code_block(self) -> str | None:
        for index, block in zip(range(len(self._rows.blocks) - 1, -1, -1), reversed(self._rows.blocks), strict=True):
            fenced = (
                isinstance(block, AgentText) and not block.reasoning and ("```" in block.text or "~~~" in block.text)
            )
            if fenced and (starts := self._rows.code_blocks(index)):
                return self._rows.code_block(index, starts[-1])[1]
        return None

    @property
    def browsing(self) -> bool:
        return self._browsing

    @property
    def browse_hint(self) -> str:
        cursor = self._overlays.cursor
        return f"{cursor.hint(self._rows) if cursor else 'nothing to browse yet'} · Esc back"

    def begin_browsing(self) -> None:
        self._browsing = True
        self._point_into_view(-1)
        self._draw()

    def end_browsing(self) -> None:
        self._browsing, self._overlays.cursor = False, None
        self._draw()

    def press(self, event: events.Key) -> bool:
        """Takes a key of browse mode. False for any other key, and when not browsing."""
        if not self._browsing:
            return False
        if self._overlays.cursor is None:
            self._point_into_view(-1)
        cursor = self._overlays.cursor
        match event.key:
            case "up" | "k" | "down" | "j" if cursor:
                self._point_at(cursor.moved(self._rows, -1 if event.key in ("up", "k") else 1))
            case "home" if cursor:
                self._point_at(Cursor(-1).moved(self._rows, 1))
                self._viewport.top = Spot(0)
            case "end" | "pageup" | "pagedown":
                direction = -1 if event.key == "pageup" else 1
                self.follow() if event.key == "end" else self.page(direction)
                self._point_into_view(-1 if self.following else 0)
            case "enter" | "space" if cursor:
                self._toggle(cursor.block)
            case "c" if cursor:
                self.post_message(self.Copy(cursor.source(self._rows)))
            case _:
                return False
        self._draw()
        return True

    def selected_text(self) -> str:
        return self._overlays.selection.text(self._rows) if self._overlays.selection else ""

    def clear_selection(self) -> None:
        self._overlays.selection = None
        self._draw()

    def search(self, query: str) -> int:
        """Shows the match nearest above the end of the view, and returns how many there are."""
        shown = self._viewport.rows()
        overlays = self._overlays
        near = overlays.match.start.spot.block if overlays.match else shown[-1][0].block if shown else 0
        if overlays.search:
            overlays.search.refold()
        search = overlays.search = Search(self._rows, query) if query else None
        if search:
            search.start_near(near)
        self._show_match()
        return search.total if search else 0

    def step_match(self, direction: int) -> None:
        """Negative is up. Goes round at either end."""
        if self._overlays.search:
            self._overlays.search.step(direction)
            self._show_match()

    @property
    def match_position(self) -> tuple[int, int]:
        """The current match, counted from 1, and how many there are. (0, 0) if there is none."""
        search = self._overlays.search
        return (search.position + 1, search.total) if search and search.total else (0, 0)

    def end_search(self) -> None:
        """The view stays on the last match."""
        self._overlays.search = self._overlays.match = None
        self._draw()

    def on_mount(self) -> None:
        self._unwatch = self._transcript.watch(self._block_changed)
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw())

    def on_unmount(self) -> None:
        if self._unwatch:
            self._unwatch()
        self._unwatch, self._shown = None, False

    def on_show(self) -> None:
        self._shown = True
        self._draw()

    def on_hide(self) -> None:
        self._shown = False
        self._end_drag()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            self._end_drag()
            self._pointer = event.offset - self.gutter.top_left
            self._pressed = self._under_pointer()
            self.capture_mouse()
            self.clear_selection()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        pointer = event.offset - self.gutter.top_left
        if self._pressed and not event.button:  # released outside the terminal's window
            self._end_drag()
        elif self._pressed and pointer != self._pointer:
            self._pointer = pointer
            self._drag_timer = self._drag_timer or self.set_interval(0.05, self._scroll_under_drag)
            self._drag()

    def on_mouse_up(self) -> None:
        self._end_drag()

    def on_click(self, event: events.Click) -> None:
        self._pointer = event.offset - self.gutter.top_left
        rows, y = self._screenful.rows, self._pointer.y
        if event.button != 1 or not 0 <= y < len(rows) or (self._overlays.selection and event.chain == 1):
            return
        spot, row = rows[y]
        if y == self._screenful.hint_y:
            self._viewport.top = None
        elif row.line.folds:
            self._toggle(spot.block)
        elif event.chain == 2:
            self._overlays.selection = word_at(self._rows, glyph_at(spot, row, self._pointer.x - MARGIN).start, row)
        elif event.chain > 2:
            self._overlays.selection = stretch(self._rows, spot, (0, len(row.text)))
        if self._browsing:
            self._overlays.cursor = Cursor(spot.block)
        self._draw()

    def render_line(self, y: int) -> Strip:
        if self.size != self._drawn_size:
            self._update()
        strips = self._screenful.strips
        return strips[y] if y < len(strips) else Strip.blank(self.size.width, self._rows.inks.page)

    def _block_changed(self, index: int) -> None:
        """Runs for every chunk, so it only notes that a frame is due."""
        overlays, top = self._overlays, self._viewport.top
        if overlays.search:
            overlays.search.changed(index)
        if top and index >= top.block:
            overlays.news = True
        if self._frame is None and self._shown:
            self._draw_in(self._next_frame - time.monotonic())

    def _draw_in(self, seconds: float) -> None:
        self._frame = self.set_timer(max(0.001, seconds), self._draw)

    def _draw(self) -> None:
        if self._frame:
            self._frame.stop()
            self._frame = None
        if not self._shown:
            return
        before = {spot for spot, _ in self._screenful.rows}
        changed = self._update()
        fresh = sum(spot not in before for spot, _ in self._screenful.rows) / max(1, self._viewport.height)
        self._next_frame = time.monotonic() + QUICKEST_FRAME + (SLOWEST_FRAME - QUICKEST_FRAME) * fresh
        if changed:
            width = self._drawn_size.width
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def _update(self) -> list[int]:
        size, inks = self.size, inks_of(palette_of(self.app))
        if not size.area:
            return []
        if size.width != self._drawn_size.width:
            self._overlays.selection = self._overlays.match = self._pressed = None  # their rows are gone
        if size.width != self._drawn_size.width or inks is not self._rows.inks:
            self._rows.restyle(inks, max(1, size.width - 2 * MARGIN))
            self._screenful.forget()
        self._drawn_size, self._viewport.height = size, size.height
        if not self._rows.blocks:
            self._overlays.welcome = lines_of(self._welcome, self.app.console)
        return self._screenful.update(size.width)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        event.stop()
        self.scroll_lines(rows)

    def _toggle(self, index: int) -> None:
        """The block's first row stays where it is, unless what unfolds needs the room."""
        viewport, start = self._viewport, Spot(index, 1)
        shown = viewport.rows()
        viewport.top = min(shown[0][0], start) if shown else None
        self._rows.toggle(index)
        self._overlays.selection = self._overlays.match = None
        viewport.show(start, Spot(index + 1))

    def _point_at(self, cursor: Cursor) -> None:
        self._overlays.cursor = cursor
        self._viewport.show(*cursor.extent(self._rows))

    def _point_into_view(self, end: int) -> None:
        blocks = [spot.block for spot, _ in self._viewport.rows() if spot.part]
        self._overlays.cursor = Cursor(blocks[end]) if blocks else None

    def _show_match(self) -> None:
        search = self._overlays.search
        match = self._overlays.match = search.locate() if search else None
        if match and match.start.spot not in [spot for spot, _ in self._viewport.rows()[:-1]]:
            self._viewport.place(match.start.spot, self._viewport.height // 2)
        self._draw()

    def _under_pointer(self) -> Selection | None:
        rows = self._screenful.rows[: self._screenful.hint_y]
        if not rows:
            return None
        x, y = self._pointer
        x = x - MARGIN if 0 <= y < len(rows) else -1 if y < 0 else self._drawn_size.width
        return glyph_at(*rows[max(0, min(y, len(rows) - 1))], x)

    def _drag(self) -> None:
        if self._pressed and (reached := self._under_pointer()):
            self._overlays.selection = self._pressed.joined(reached)
            self._draw()

    def _scroll_under_drag(self) -> None:
        y, last = self._pointer.y, self._viewport.height - 1
        if rows := y - 1 if y <= 0 else y - last + 1 if y >= last else 0:
            self.scroll_lines(rows)
            self._drag()

    def _end_drag(self) -> None:
        if self._drag_timer:
            self._drag_timer.stop()
        self._pressed = self._drag_timer = None
        self.release_mouse()
