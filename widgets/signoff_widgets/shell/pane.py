"""The shell pane: a caption and a terminal. The app routes keys to it; only rows that have changed are repainted."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rich.color import Color
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.failure import SignoffError
from signoff.core.text import under_home
from signoff.terminal import modes, style
from signoff.terminal.encoding import encode_focus
from signoff.terminal.shell import Shell
from signoff.terminal.viewport import ScrollbackView
from signoff_widgets.drawing.direct import PaintedRow, RowWriter
from signoff_widgets.keys import legacy_bytes
from signoff_widgets.palette import TERMINAL, palette_of
from signoff_widgets.shell.caption import Caption, exit_text
from signoff_widgets.shell.painter import Painter, ShellLine
from signoff_widgets.shell.pointer import Pointer

_CAPTION_ROWS = 1
_LOOK_AGAIN = 0.2
"""After output, until the caption is brought up to date and a frame that a program holds back is shown anyway."""
_LAYOUT_TIME = 2.0
_LAST_BLOCK_SHAPE = 2


class ShellPane(Widget):
    """It paints its whole region itself: put borders and padding on a parent."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "ShellPane { width: 1fr; height: 1fr; }"

    class Clicked(Message):
        """The mouse asks for the keyboard to come here."""

    @dataclass
    class Copy(Message):
        text: str

    def __init__(self, shell: Shell, home: str | None, side: str = "") -> None:
        """Whoever made `shell` closes it. `side` follows the word "shell" in the caption."""
        super().__init__()
        self.shell = shell
        shell.on_change = self._shell_changed
        self._terminal = self.shell.emulator.screen
        self._viewport = ScrollbackView(self.shell.emulator)
        self._pointer = Pointer(self.shell, self._viewport)
        self._home, self._side = home, side
        self._place = under_home(str(shell.directory), self._home)
        self._job: str | None = None
        self._refusal = ""
        self._active = False
        self._sized = asyncio.Event()
        self._look: asyncio.TimerHandle | None = None
        self._painter: Painter | None = None
        self._writer = RowWriter(self)
        self._known: dict[Caption | ShellLine, PaintedRow] = {}

    @property
    def active(self) -> bool:
        """Whether the keyboard is here."""
        return self._active

    @active.setter
    def active(self, active: bool) -> None:
        if active != self._active:
            self._active = active
            with self._reporting():
                self.shell.write(encode_focus(active, self._terminal.mode))

    @property
    def running(self) -> str | None:
        """The name of the job in the foreground; None at the shell's prompt."""
        return self.shell.running

    def press(self, event: events.Key) -> None:
        if event.key in ("shift+pageup", "shift+pagedown"):
            page = max(self._terminal.lines - 1, 1)
            self._viewport.scroll(-page if event.key == "shift+pageup" else page)
            self._show()
        elif event.key == "enter" and self._sized.is_set() and not self.shell.alive:
            with self._typing():
                self.shell.start()
        elif data := legacy_bytes(event):
            self.send(data)

    def send(self, data: bytes) -> None:
        """One key, as the bytes of an xterm."""
        with self._typing():
            self.shell.key(data)

    def paste(self, text: str) -> None:
        with self._typing():
            self.shell.paste(text)

    async def run_command(self, text: str) -> None:
        """Raises SignoffError, and types nothing, unless the shell is at its prompt."""
        with suppress(TimeoutError):  # a pane that is out of sight gets no size, and starts at 80x24
            async with asyncio.timeout(_LAYOUT_TIME):
                await self._sized.wait()
        self._viewport.reset()
        await self.shell.run_command(text)

    def last_output(self) -> str:
        return self.shell.last_output()

    def selected_text(self) -> str:
        return self._viewport.selected_text()

    def on_unmount(self) -> None:
        self.shell.on_change = lambda: None
        if self._look:
            self._look.cancel()

    def on_resize(self) -> None:
        columns, rows = self.size.width, self.size.height - _CAPTION_ROWS
        if columns <= 0 or rows <= 0 or self.shell.closed:
            return
        if (columns, rows) != (self._terminal.columns, self._terminal.lines):
            self._viewport.reset()
            self.shell.resize(columns, rows)
        if not self._sized.is_set():
            self._sized.set()
            self._current_painter()
            self.shell.start()
        self._writer.rows = ()
        self.refresh()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.post_message(self.Clicked())
        if event.y >= _CAPTION_ROWS:
            self.capture_mouse()
            with self._reporting():
                self._pointer.press(event, event.y - _CAPTION_ROWS)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        with self._reporting():
            self._pointer.move(event, event.y - _CAPTION_ROWS)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        with self._reporting():
            self._copy(self._pointer.release(event, event.y - _CAPTION_ROWS))

    def on_click(self, event: events.Click) -> None:
        if event.y >= _CAPTION_ROWS:
            self._copy(self._pointer.click(event, event.y - _CAPTION_ROWS))
            self._show()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, up=True)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, up=False)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._restyle()
        self._writer.rows = self._writer.rows or self._current_rows()
        return self._writer.strips(crop)

    def _restyle(self) -> None:
        # With none of Textual's filters: the painter heeds NO_COLOR itself.
        if self._writer.restyle(self.size.width, self._current_painter().ground):
            self._known = {}

    def _current_painter(self) -> Painter:
        palette = palette_of(self.app)
        if self._painter is None or self._painter.palette is not palette:
            self._painter = Painter(palette, not self.app.no_color, self.app.console.color_system)
            if palette is not TERMINAL:
                replies = self.shell.emulator.replies
                replies.foreground = Color.parse(palette.text).get_truecolor()
                replies.background = Color.parse(palette.background).get_truecolor()
        return self._painter

    def _wheel(self, event: events.MouseEvent, up: bool) -> None:
        event.stop()
        with self._reporting():
            self._pointer.wheel(event, event.y - _CAPTION_ROWS, up)

    def _copy(self, text: str) -> None:
        if text:
            self.post_message(self.Copy(text))

    @contextmanager
    def _typing(self) -> Iterator[None]:
        self._refusal = ""
        self._viewport.reset()
        with self._reporting():
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except SignoffError:
            self._refusal = "not sent: too much input is unread · Ctrl+C discards it"
        self._show()

    def _shell_changed(self) -> None:
        if self.shell.closed:
            return
        if self._look is None:
            self._look = asyncio.get_running_loop().call_later(_LOOK_AGAIN, self._look_again)
        self._show()

    def _look_again(self) -> None:
        self._look = None
        self._job, self._place = self.shell.running, under_home(str(self.shell.directory), self._home)
        self._terminal.mode.discard(modes.SYNCHRONIZED)
        self._show()

    def _show(self) -> None:
        if not (self.is_attached and self.display and self.screen.is_active and self.region):
            self._writer.rows = ()  # Textual paints all of it when it comes back into view
            return
        if modes.SYNCHRONIZED in self._terminal.mode:
            return
        self._restyle()
        self._writer.show(self._current_rows())

    def _current_rows(self) -> list[PaintedRow]:
        painter, width = self._current_painter(), self._writer.width
        earlier, self._known = self._known, {}
        lines = self._current_lines()
        for line in dict.fromkeys(lines):
            self._known[line] = earlier.get(line) or (
                PaintedRow(list(line.strip(painter, width))) if isinstance(line, Caption) else painter.row(line, width)
            )
        return [self._known[line] for line in lines]

    def _caption(self) -> Caption:
        shell, trouble = self.shell, self._refusal
        if shell.failure:
            trouble = "did not start · Enter tries again"
        elif shell.exit_status is not None:
            trouble = f"{exit_text(shell.exit_status)} · Enter restarts"
        return Caption(self._place, self._job, self._active, self._viewport.back, trouble, self._side)

    def _current_lines(self) -> list[Caption | ShellLine]:
        terminal, viewport = self._terminal, self._viewport
        flipped = style.REVERSE if modes.REVERSE_VIDEO in terminal.mode else 0
        lines = [
            ShellLine(row.text, row.styles, row.marks, viewport.selected_columns(y), None, flipped)
            for y, row in enumerate(viewport.rows())
        ]
        y = terminal.cursor.y + viewport.back
        if self._active and self.shell.alive and modes.CURSOR_VISIBLE in terminal.mode and y < len(lines):
            look = style.REVERSE if terminal.cursor_shape <= _LAST_BLOCK_SHAPE else style.UNDERLINE
            lines[y] = lines[y]._replace(cursor=(min(terminal.cursor.x, terminal.columns - 1), look))
        return [self._caption(), *lines]
