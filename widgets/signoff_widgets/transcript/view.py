"""The conversation on screen: one widget, whose cost follows its height and not the length of the transcript."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.timer import Timer

from signoff.core.checks import CommandRun
from signoff.core.transcript import AgentText, ToolUse, Transcript
from signoff_widgets.transcript.browsing import Cursor
from signoff_widgets.transcript.canvas import TranscriptCanvas
from signoff_widgets.transcript.folds import BODY, Handle
from signoff_widgets.transcript.layout import Spot
from signoff_widgets.transcript.painting import MARGIN
from signoff_widgets.transcript.search import TranscriptSearch
from signoff_widgets.transcript.selection import Selection, glyph_at, stretch, word_at


class TranscriptView(TranscriptCanvas):
    """Adds what the user does with it: browse, fold, select, copy and search."""

    ALLOW_SELECT = False  # Textual's selection copies the screen's rows; ours copies the source.

    @dataclass
    class Copy(Message):
        text: str

    def __init__(self, transcript: Transcript, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(transcript, id=id, classes=classes)
        self._browsing = False
        self._pressed: Selection | None = None
        self._pointer = Offset()
        self._drag_timer: Timer | None = None

    def last_reply(self) -> str | None:
        replies = (block for block in reversed(self._rows.blocks) if isinstance(block, AgentText))
        return next((reply.text for reply in replies if not reply.reasoning and reply.text.strip()), None)

    def last_code_block(self) -> str | None:
        for index in reversed(range(len(self._rows.blocks))):
            block = self._rows.blocks[index]
            text = block.text if isinstance(block, AgentText) and not block.reasoning else ""
            if ("```" in text or "~~~" in text) and (starts := self._rows.code_blocks(index)):
                return self._rows.code_block(index, starts[-1])[1]
        return None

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
            case "end":
                self.follow()
                self._point_into_view(-1)
            case "pageup" | "pagedown":
                self.page(-1 if event.key == "pageup" else 1)
                self._point_into_view(0 if event.key == "pageup" else -1)
            case "enter" | "space" if cursor:
                self._toggle(cursor.handle)
            case "c" if cursor:
                self.post_message(self.Copy(cursor.source(self._rows)))
            case _:
                return False
        self._draw()
        return True

    def toggle_all(self) -> None:
        """Unfolds everything, or folds it again. What was at the bottom of the view stays there."""
        folds, viewport, overlays = self._rows.folds, self._viewport, self._overlays
        shown = viewport.rows()[:-1]
        folds.set_all_open(not folds.all_open)
        overlays.selection = overlays.match = None
        if shown and not self.following:
            last = shown[-1][0]
            changes = last.part >= BODY and self._rows.can_fold(Handle(last.block))
            viewport.place(Spot(last.block + 1) if changes else last, len(shown) - (not changes))
        if self._browsing:
            self._point_into_view(-1)
        self._draw()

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
        search = overlays.search = TranscriptSearch(self._rows, query) if query else None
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

    def on_hide(self) -> None:
        self._end_drag()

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
            self._toggle(Cursor.at(spot).handle)
        elif event.chain == 2:
            self._overlays.selection = word_at(self._rows, glyph_at(spot, row, self._pointer.x - MARGIN).start, row)
        elif event.chain > 2:
            self._overlays.selection = stretch(self._rows, spot, (0, len(row.text)))
        if self._browsing:
            self._overlays.cursor = Cursor.at(spot)
        self._draw()

    def _toggle(self, handle: Handle) -> None:
        """Its first row stays where it is, unless what unfolds needs the room. Long output opens at its end."""
        layout, viewport, start = self._rows, self._viewport, Spot(*handle)
        if not layout.can_fold(handle):
            return
        shown = viewport.rows()
        viewport.top = min(shown[0][0], start) if shown else None
        opens = not layout.folds.is_open(handle)
        if opens and handle.part == BODY:
            layout.folds.reveal(handle.block)  # and its run, which might otherwise grow and close over it
        else:
            layout.folds.set_open(handle, opens)
        self._overlays.selection = self._overlays.match = None
        if (cursor := self._overlays.cursor) and cursor.block == handle.block:
            self._overlays.cursor = Cursor(*handle)
        fold, block = layout.folds.headed_by(handle), layout.blocks[handle.block]
        end = Spot(fold.end if fold else handle.block + 1)
        has_output = isinstance(block, ToolUse) and block.call.output and not block.call.footprint.changes
        if not fold and (has_output or isinstance(block, CommandRun)):
            viewport.show_end(start, end)
        else:
            viewport.show(start, end)

    def _point_at(self, cursor: Cursor) -> None:
        self._overlays.cursor = cursor
        self._viewport.show(*cursor.extent(self._rows))

    def _point_into_view(self, end: int) -> None:
        shown = self._viewport.rows()[: None if self.following else -1]
        spots = [spot for spot, _ in shown if spot.part]
        self._overlays.cursor = Cursor.at(spots[end]) if spots else None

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
