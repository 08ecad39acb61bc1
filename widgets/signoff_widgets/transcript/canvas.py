"""Keeps the screen in step with a transcript: frames, size, theme and scrolling. Idle or hidden, it does nothing."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import Context, copy_context
from functools import partial

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.transcript import Transcript
from signoff_widgets.drawing.direct import RowWriter
from signoff_widgets.drawing.styles import styles_in, styles_of
from signoff_widgets.lexers import LateLexers
from signoff_widgets.palette import DARK
from signoff_widgets.transcript.fold import Fold
from signoff_widgets.transcript.layout import Layout, Spot
from signoff_widgets.transcript.painting import MARGIN
from signoff_widgets.transcript.screenful import Overlays, Screenful, has_only_remarks, lines_of
from signoff_widgets.transcript.viewport import Viewport

WHEEL_ROWS = 3
QUICKEST_FRAME, SLOWEST_FRAME = 0.04, 0.25
"""Seconds between the frames of a stream. The faster the text flies past, the less each frame is worth."""
SAVED_UP = 0.1
"""Seconds without a frame count towards later ones, up to this. So a stream that keeps a fair pace never waits."""
LULL = 0.06
"""A stream that pauses for this long is drawn at once, so its end never waits for a slow frame."""
_PAUSE_BY_COST = 6
"""A costly frame, as of a run of thousands of calls, comes seldom enough that a key waits for only one."""
_MOST_WAITING = 1000


class TranscriptCanvas(Widget):
    """It paints its whole region itself: put borders and padding on a parent."""

    DEFAULT_CSS = "TranscriptCanvas { width: 1fr; height: 1fr; background: $background; }"

    def __init__(self, transcript: Transcript, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._transcript = transcript
        self._rows = Layout(transcript, styles_of(DARK))
        self._viewport = Viewport(self._rows)
        self._overlays = Overlays()
        self._screenful = Screenful(self._viewport, self._overlays)
        self._welcome: Sequence[Text] = ()
        self._unwatch: Callable[[], None] | None = None
        self._shown = False
        self._drawn_size = Size(0, 0)
        self._writer = RowWriter(self)
        self._lexers = LateLexers(self, self._recolour)
        self._frame: asyncio.Handle | None = None
        self._app_context: Context | None = None
        self._next_frame = self._changed_at = 0.0
        self._is_loading = False
        self._waiting: deque[Callable[[], None]] = deque(maxlen=_MOST_WAITING)
        """What the user did while blocks were being read from the store."""

    @property
    def welcome(self) -> Sequence[Text]:
        """Shown below the notices of the start, until there is more than those."""
        return self._welcome

    @welcome.setter
    def welcome(self, lines: Sequence[Text]) -> None:
        self._welcome = lines
        self._draw()

    @property
    def following(self) -> bool:
        return self._viewport.top is None

    def page(self, direction: int) -> None:
        self.scroll_lines(direction * self._page_rows)

    def scroll_lines(self, rows: int) -> None:
        """Negative is up."""
        self._move(lambda: self._viewport.scroll(rows))

    def follow(self) -> None:
        self._waiting.clear()
        self._viewport.top = None
        self._draw()

    def show_block(self, index: int) -> None:
        self._viewport.top = Spot(max(0, index))
        self._draw()

    def set_folds(self, ranges: Iterable[Fold]) -> None:
        """Folds each range of blocks under its heading, in place of the ranges given before."""
        if self._rows.folds.set_ranges(ranges):
            self._overlays.selection = self._overlays.match = None
            self._draw()

    def on_mount(self) -> None:
        self._app_context = copy_context()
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

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, WHEEL_ROWS)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual sends no Show if any widget's size is read between `display = True` and the next layout (8.2.8).
        if self.size != self._drawn_size or not self._shown:
            self._shown = True
            self._update()
            self._writer.rows = self._screenful.painted
        return self._writer.strips(crop)

    @property
    def _page_rows(self) -> int:
        return max(1, self._viewport.height - 2)

    def _block_changed(self, index: int) -> None:
        """Runs for every chunk, so it only notes that a frame is due."""
        overlays, top = self._overlays, self._viewport.top
        self._rows.folds.changed(index)
        self._rows.loaded.changed(index)
        if overlays.search:
            overlays.search.changed(index)
        if top and index >= top.block:
            overlays.news = True
        self._changed_at = time.monotonic()
        if self._frame is None and self._shown:
            self._await_frame()

    def _await_frame(self) -> None:
        # Not a Textual timer, which never fires if it is already due when its task starts (8.2.8).
        loop = asyncio.get_running_loop()
        self._frame = loop.call_later(self._until_frame(), self._draw_if_due, context=self._app_context)

    def _until_frame(self) -> float:
        return min(self._next_frame, self._changed_at + LULL) - time.monotonic()

    def _draw_if_due(self) -> None:
        if self._until_frame() > 0.005:
            self._await_frame()
        else:
            self._draw()

    def _draw(self) -> None:
        if self._frame:
            self._frame.cancel()
            self._frame = None
        if not self._shown:
            return
        before, began = {spot for spot, _ in self._screenful.rows}, time.thread_time()
        self._update()
        self._writer.show(self._screenful.painted)
        fresh = sum(spot not in before for spot, _ in self._screenful.rows) / max(1, self._viewport.height)
        now, pause = time.monotonic(), QUICKEST_FRAME + (SLOWEST_FRAME - QUICKEST_FRAME) * fresh**2
        pause = max(pause, min(SLOWEST_FRAME, _PAUSE_BY_COST * (time.thread_time() - began)))
        self._next_frame = min(now, max(self._next_frame, now - SAVED_UP)) + pause

    def _update(self) -> None:
        size, styles = self.size, styles_in(self.app)
        if not size.area:
            return
        if size.width != self._drawn_size.width:
            self._overlays.selection = self._overlays.match = None  # their rows are gone
        if self._writer.restyle(size.width, styles.page, self.get_line_filters()):
            self._rows.restyle(styles, max(1, size.width - 2 * MARGIN))
            self._screenful.forget()
        self._drawn_size, self._viewport.height = size, size.height
        is_welcoming = self._welcome and has_only_remarks(self._rows.blocks)
        self._overlays.welcome = lines_of(self._welcome, self.app.console) if is_welcoming else []
        with self._lexers.deferring():
            self._screenful.update(size.width)
        if not self._load_missing():
            selection = self._overlays.selection
            self._rows.trim(range(selection.start.spot.block, selection.end.spot.block + 1) if selection else range(0))

    def _recolour(self) -> None:
        self._rows.forget_rows()
        self._draw()

    def _in_turn(self, action: Callable[[], None]) -> None:
        """At once, unless an earlier action still waits for its blocks."""
        if self._is_loading:
            self._waiting.append(action)
        else:
            action()

    def _move(self, move: Callable[[], None]) -> None:
        """A move of the view or the cursor. One that meets a stand-in is taken back, and made again with the block."""

        def attempt() -> None:
            before = self._viewport.top, self._overlays.cursor
            move()
            self._viewport.rows()
            if self._load_missing():
                self._viewport.top, self._overlays.cursor = before
                self._waiting.appendleft(attempt)
            else:
                self._draw()

        self._in_turn(attempt)

    def _load_missing(self) -> bool:
        """True while blocks are being loaded, or laid out."""
        if ((missing := self._rows.loaded.missing) or self._rows.behind) and not self._is_loading:
            self._is_loading = True
            self._start(partial(self._load, list(missing)), "loading")
        return self._is_loading

    def _start(self, work: Callable[[], Awaitable[None]], group: str) -> None:
        self.run_worker(work, group=group, description=f"{group} in the transcript")

    async def _load(self, indexes: list[int]) -> None:
        if indexes:
            await self._rows.loaded.load(indexes)
        await self._rows.catch_up()
        self._is_loading = False
        self._rows.loaded.missing.clear()
        while self._waiting and not self._is_loading:
            self._waiting.popleft()()
        if not self._is_loading:
            self._draw()

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        event.stop()
        self.scroll_lines(rows)
