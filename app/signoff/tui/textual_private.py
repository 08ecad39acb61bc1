"""Every private name of Textual's that signoff uses. Tests check that each exists, and is used only here."""

from collections.abc import Mapping
from typing import Any, cast

from rich.color import ColorSystem
from rich.console import Console, RenderableType
from textual import constants
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS, SYNC_END, SYNC_START
from textual._compositor import LayoutUpdate
from textual._keyboard_protocol import FUNCTIONAL_KEYS, MODIFIER_FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import Monochrome, NoColor
from textual.geometry import Region, Size
from textual.keys import _character_to_key as character_to_key
from textual.screen import Screen
from textual.widget import Widget

from signoff_widgets.drawing.direct import DirectOutput

__all__ = ["ANSI_SEQUENCES_KEYS", "FUNCTIONAL_KEYS", "MODIFIER_FUNCTIONAL_KEYS", "XTermParser", "character_to_key"]


class BaseApp(App[None], DirectOutput, inherit_bindings=False):
    def __init__(self, driver_class: type[Driver], *, no_color: bool) -> None:
        super().__init__(driver_class=driver_class)
        self.crash: Exception | None = None
        # Textual's own answer to NO_COLOR is shades of grey, in which the terminal's default colours are both black.
        self.no_color = no_color
        self._filters = [each for each in self._filters if not isinstance(each, Monochrome)]
        if no_color:
            self._filters.append(NoColor())
        self.skips_frames = self.has_skipped = False
        self.awaits_size = False
        """Another terminal has come, whose size is not known yet."""
        self._disable_tooltips = True
        self._disable_notifications = True

    @property
    def driver(self) -> Driver | None:
        return self._driver

    def frame_sent(self, *, is_full: bool) -> None:
        """Called when a frame has been given to the driver."""

    def fail(self, error: Exception) -> None:
        """Ends the app because of a bug of ours outside its own message handling."""
        self._handle_exception(error)

    def skip_frames(self, skips: bool) -> None:
        """While no terminal takes them. Widgets go on as if they were drawn."""
        self.skips_frames = skips
        if self.has_skipped and not skips and self.screen_stack:
            self.screen.refresh()

    def on_resize(self) -> None:
        self.awaits_size = False

    def uncovered_region(self, widget: Widget) -> Region | None:
        is_drawing = self._running and not (self._closed or self.is_headless or self._batch_count)
        if not is_drawing or self.skips_frames or self.has_skipped or not self.screen_stack:
            return None
        return settled_region(self.screen, widget)

    def write_frame(self, codes: str) -> None:
        assert self._driver
        x, y = self.screen.outer_size.clamp_offset(self.cursor_position)
        frame = f"{codes}\x1b[{y + 1};{x + 1}H"
        self._driver.write(f"{SYNC_START}{frame}{SYNC_END}" if self._sync_available else frame)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        # Textual lays a screen out some time after a resize. A frame of the old size would be garbled.
        if self.skips_frames or self.awaits_size or laid_out_size(screen) != self.size:
            self.has_skipped |= renderable is not None
            return
        self.has_skipped &= not isinstance(renderable, LayoutUpdate)
        super()._display(screen, renderable)
        if renderable is not None and not self._batch_count:
            self.frame_sent(is_full=isinstance(renderable, LayoutUpdate))

    def _handle_exception(self, error: Exception) -> None:
        # Textual would print a traceback with every local variable, secrets among them. Our caller writes a log.
        self.crash = self.crash or getattr(error, "error", None) or error
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self._return_code = 1
            self._close_messages_no_wait()


class BaseDriver(LinuxDriver):
    has_terminal = False

    @property
    def is_reading(self) -> bool:
        return bool(self._key_thread and self._key_thread.is_alive())

    @property
    def is_writing(self) -> bool:
        """False while another program has the terminal."""
        return bool(self._writer_thread and self._writer_thread.is_alive())

    def write_to(self, file: object) -> None:
        self._file = cast(Any, file)

    def _sigcont_application(self, *_: object) -> None:
        # SIGSTOP gives no chance to leave the terminal, and the shell has had it since.
        if self._auto_restart and self.has_terminal:
            with self.no_automatic_restart():
                self.suspend_application_mode()
            self._must_signal_resume = True
        super()._sigcont_application()


def use_256_colours(console: Console) -> None:
    """Unless the user has set TEXTUAL_COLOR_SYSTEM."""
    if constants.COLOR_SYSTEM == "auto":
        console._color_system = ColorSystem.EIGHT_BIT


def laid_out_size(screen: Screen[Any]) -> Size:
    return screen._compositor.size


def visible_widgets(screen: Screen[Any]) -> Mapping[Widget, tuple[Region, Region]]:
    """Each widget in view, with its region and the region that clips it."""
    return screen._compositor.visible_widgets


def settled_region(screen: Screen[Any], widget: Widget) -> Region | None:
    """None if the widget is hidden, clipped or covered, or if a layout is due."""
    placed = visible_widgets(screen)
    if widget not in placed or screen._layout_required or screen._scroll_required:
        return None
    region, clip = placed[widget]
    for other, (in_front, _) in placed.items():
        if other is widget:
            break
        if in_front.overlaps(region):
            return None
    return region if clip.intersection(screen.app.size.region).contains_region(region) else None


def paint_now_if_changed(screen: Screen[Any], widget: Widget) -> None:
    if widget in screen._dirty_widgets:
        screen._on_timer_update()
