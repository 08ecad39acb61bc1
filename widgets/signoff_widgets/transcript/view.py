"""The conversation on screen: one widget, whose cost follows its height and not the length of the transcript."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.timer import Timer

from signoff.core.abandoned import kept_newest_first
from signoff.core.checks import CommandRun
from signoff.core.outlines import shape_of
from signoff.core.transcript import AgentText, Block, ToolUse, Transcript
from signoff_widgets.markdown.code import CodePage
from signoff_widgets.markdown.document import Document, code_at
from signoff_widgets.transcript.block_parts import source_of
from signoff_widgets.transcript.browsing import Cursor
from signoff_widgets.transcript.canvas import TranscriptCanvas
from signoff_widgets.transcript.folds import BODY, Handle
from signoff_widgets.transcript.layout import Spot
from signoff_widgets.transcript.painting import MARGIN
from signoff_widgets.transcript.runs import is_blank
from signoff_widgets.transcript.search import TranscriptSearch
from signoff_widgets.transcript.selection import Selection, glyph_at, stretch, word_at

_BROWSING_KEYS = ("up", "k", "down", "j", "home", "end", "pageup", "pagedown", "enter", "space", "c")
_SEARCH = "search"


class TranscriptView(TranscriptCanvas):
    """Adds what the user does with it: browse, fold, select, copy and search."""

    ALLOW_SELECT = False  # Textual's selection copies the screen's rows; ours copies the source.

    @dataclass
    class Copy(Message):
        text: str

    class Searched(Message):
        """`match_position` or `is_counting` has changed."""

    def __init__(self, transcript: Transcript, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(transcript, id=id, classes=classes)
        self._browsing = False
        self._pressed: Selection | None = None
        self._pointer = Offset()
        self._drag_timer: Timer | None = None
        self._searching, self._copying = asyncio.Lock(), asyncio.Lock()
        """Each keeps its work in the order of the keys."""
        self._opened: list[Handle] = []
        """What was unfolded only to show a match."""

    async def last_reply(self) -> str | None:
        async with aclosing(self._replies()) as replies:
            return await anext(replies, None)

    async def last_code_block(self) -> str | None:
        async with aclosing(self._replies()) as replies:
            async for text in replies:
                if ("```" in text or "~~~" in text) and (code := await asyncio.to_thread(_last_code, text)) is not None:
                    return code
        return None

    @property
    def browse_hint(self) -> str:
        cursor = self._overlays.cursor
        return f"{cursor.hint(self._rows) if cursor else 'nothing to browse yet'} · Esc back"

    def begin_browsing(self) -> None:
        self._browsing = True
        self._move(lambda: self._point_into_view(-1))

    def end_browsing(self) -> None:
        self._browsing, self._overlays.cursor = False, None
        self._draw()

    def press(self, event: events.Key) -> bool:
        """Takes a key of browse mode. False for any other key, and when not browsing."""
        if not (self._browsing and self._rows.blocks and event.key in _BROWSING_KEYS):
            return False
        self._in_turn(lambda: self._press(event.key))
        return True

    def toggle_all(self) -> None:
        """Unfolds everything, or folds it again. The bottom of the view stays, unless it shows the very start."""
        self._in_turn(self._toggle_all)

    def selected_text(self) -> str:
        return self._overlays.selection.text(self._rows) if self._overlays.selection else ""

    def clear_selection(self) -> None:
        self._overlays.selection = None
        self._draw()

    def search(self, query: str) -> None:
        """Shows the match nearest above the end of the view, as soon as it is found."""
        shown = self._viewport.rows()
        overlays = self._overlays
        near = overlays.match.start.spot.block if overlays.match else shown[-1][0].block if shown else 0
        self.workers.cancel_group(self, _SEARCH)
        search = overlays.search = (
            (overlays.search or TranscriptSearch(self._transcript, self._rows)) if query else None
        )
        if search:
            search.set_query(query)
            self._go_on_searching(lambda: search.start_near(near, self._show_match))
        else:
            self._show_match()

    def step_match(self, direction: int) -> None:
        """Negative is up. Goes round at either end."""
        if search := self._overlays.search:
            self._go_on_searching(lambda: search.step(direction))

    @property
    def match_position(self) -> tuple[int, int]:
        """The current match, counted from 1, and how many there are so far. (0, 0) if there is none."""
        search = self._overlays.search
        return (search.position + 1, search.total) if search and search.total else (0, 0)

    @property
    def is_counting(self) -> bool:
        return bool(self._overlays.search and not self._overlays.search.is_complete)

    def end_search(self) -> None:
        """The view stays on the last match."""
        self.workers.cancel_group(self, _SEARCH)
        self._overlays.search = self._overlays.match = None
        self._opened.clear()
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
            self._in_turn(lambda: self._toggle(Cursor.at(spot).handle))
        elif event.chain == 2:
            self._overlays.selection = word_at(self._rows, glyph_at(spot, row, self._pointer.x - MARGIN).start, row)
        elif event.chain > 2:
            self._overlays.selection = stretch(self._rows, spot, (0, len(row.text)))
        if self._browsing:
            self._overlays.cursor = Cursor.at(spot)
        self._draw()

    async def _replies(self) -> AsyncGenerator[str, None]:
        """The latest first, without those that a rewind abandoned."""
        blocks = self._rows.blocks
        indexes = (index for index in kept_newest_first(blocks) if _is_reply(blocks[index]))
        async for batch in self._transcript.read(indexes):
            for reply in batch.values():
                if isinstance(reply, AgentText):
                    yield reply.text

    def _press(self, key: str) -> None:
        if self._overlays.cursor is None:
            self._point_into_view(-1)
        cursor = self._overlays.cursor
        if key in ("enter", "space") and cursor:
            self._toggle(cursor.handle)
        elif key == "c" and cursor:
            self._start(partial(self._copy, cursor.code(self._rows), cursor.blocks(self._rows)), "copying")
        elif self._browsing:
            self._move(lambda: self._browse(key))

    def _browse(self, key: str) -> None:
        match key:
            case "up" | "k" | "down" | "j" if cursor := self._overlays.cursor:
                self._point_at(cursor.moved(self._rows, -1 if key in ("up", "k") else 1))
            case "home" if self._overlays.cursor:
                self._overlays.cursor, self._viewport.top = Cursor(-1).moved(self._rows, 1), Spot(0)
            case "end":
                self._viewport.top = None
                self._point_into_view(-1)
            case "pageup" | "pagedown":
                self._viewport.scroll(self._page_rows * (-1 if key == "pageup" else 1))
                self._point_into_view(0 if key == "pageup" else -1)

    async def _copy(self, code: str | None, indexes: range) -> None:
        sources: list[str] = []
        async with self._copying:
            async for batch in self._transcript.read(indexes if code is None else ()):
                sources += await asyncio.to_thread(list, map(source_of, batch.values()))
            self.post_message(self.Copy("\n".join(filter(None, sources)) if code is None else code))

    def _toggle_all(self) -> None:
        folds, viewport, overlays = self._rows.folds, self._viewport, self._overlays
        shown = [] if self.following else viewport.rows()[:-1]
        is_at_start = bool(shown) and next(self._rows.up_from(shown[0][0]), None) is None
        folds.set_all_open(not folds.all_open)
        overlays.selection = overlays.match = None

        def keep_place() -> None:
            if is_at_start:
                viewport.top = Spot(0)
            elif shown:
                last = shown[-1][0]
                changes = last.part >= BODY and self._rows.can_fold(Handle(last.block))
                viewport.place(Spot(last.block + 1) if changes else last, len(shown) - (not changes))
            self._point_into_view(-1)

        self._move(keep_place)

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
        fold = layout.folds.headed_by(handle)
        block = None if fold else layout.loaded.get(handle.block)
        end = Spot(fold.end if fold else handle.block + 1)
        has_output = isinstance(block, ToolUse) and block.call.output and not block.call.footprint.changes
        show = viewport.show_end if has_output or isinstance(block, CommandRun) else viewport.show
        self._move(lambda: show(start, end))

    def _point_at(self, cursor: Cursor) -> None:
        self._overlays.cursor = cursor
        self._viewport.show(*cursor.extent(self._rows))

    def _point_into_view(self, end: int) -> None:
        shown = self._viewport.rows()[: None if self.following else -1]
        spots = [spot for spot, _ in shown if spot.part]
        self._overlays.cursor = Cursor.at(spots[end]) if spots and self._browsing else None

    def _go_on_searching(self, work: Callable[[], Awaitable[None]]) -> None:
        async def in_order() -> None:
            async with self._searching:
                was_counting = self.is_counting
                await work()
                if not (was_counting and self.match_position[1]):  # its match was shown when it was found
                    self._show_match()
                self.post_message(self.Searched())

        self._start(in_order, _SEARCH)

    def _show_match(self) -> None:
        def show() -> None:
            search, folds = self._overlays.search, self._rows.folds
            while self._opened:
                folds.set_open(self._opened.pop(), False)
            if search and search.current_block is not None:
                self._opened = folds.reveal(search.current_block)
            match = self._overlays.match = search.locate() if search else None
            if match and match.start.spot not in [spot for spot, _ in self._viewport.rows()[:-1]]:
                self._viewport.place(match.start.spot, self._viewport.height // 2)

        self._move(show)
        self.post_message(self.Searched())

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


def _is_reply(block: Block) -> bool:
    return isinstance(text := shape_of(block), AgentText) and not (text.reasoning or is_blank(text))


def _last_code(markdown: str) -> str | None:
    document = Document()
    document.update(markdown)
    starts = [number for number, page in enumerate(document.pages) if isinstance(page, CodePage) and page.first]
    return code_at(document.pages, starts[-1])[1] if starts else None
