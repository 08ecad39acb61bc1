"""Follows what the terminal really shows of a card or its dialog, from the frames that are written to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from textual._compositor import LayoutUpdate
from textual.geometry import Size
from textual.screen import Screen
from textual.widget import Widget

from signoff.tui.driver import InputDriver
from signoff_widgets.dialogs.allowing import Allowing
from signoff_widgets.too_small import TooSmall

if TYPE_CHECKING:
    from signoff.tui.desk import Desk

_NOTICE_AFTER = 0.1
"""Seconds. While a window is resized, a card can be cut off for a frame or two."""


@dataclass(frozen=True, slots=True)
class _View:
    """Whenever any of this changes, the user has something new before them."""

    widgets: Mapping[Widget, Size]
    content: object
    window: Size
    column: Size
    takeovers: int
    notice: TooSmall
    fits: bool
    covered: bool
    """By the notice."""


class Sight:
    def __init__(self, desk: "Desk", shown: Callable[[bool], None], lost: Callable[[], None]) -> None:
        """`shown(whole)` is called when a view has reached the terminal, and `lost` as soon as it is out of date."""
        self._desk, self._shown, self._lost = desk, shown, lost
        self._view: _View | None = None
        self._painted = False

    def follow(self, *, anew: bool = False) -> None:
        """Take note of any change, and ask for the frame that shows it."""
        view = self._look()
        if anew or view != self._view:
            self._view, self._painted = view, False
            self._lost()
        if view is None:
            self._desk.too_small.display = False
        elif not self._painted:
            self._desk.app.screen.refresh()

    def frame_sent(self, frame: object) -> None:
        # Only a full frame counts. After any other, some rows on the terminal may still be those of an earlier view.
        view = self._look() if isinstance(frame, LayoutUpdate) else None
        if view and (view != self._view or not self._painted):
            self._view, self._painted = view, True
            self._lost()
            if self._driver:
                self._driver.after_output(partial(self._arrived, view))
            else:
                self._arrived(view)
        else:
            self.follow()

    def _arrived(self, view: _View) -> None:
        if view is not self._view:
            return
        self._shown(view.fits and not view.covered)
        if view.fits:
            view.notice.display = False
        else:
            self._desk.set_timer(_NOTICE_AFTER, partial(self._explain, view))

    def _explain(self, view: _View) -> None:
        if view is self._view:
            view.notice.display = True

    @property
    def _driver(self) -> InputDriver | None:
        """None where the app runs without a terminal."""
        driver = self._desk.app._driver
        return driver if isinstance(driver, InputDriver) else None

    def _look(self) -> _View | None:
        desk, app, card = self._desk, self._desk.app, self._desk.tab.card
        if desk.suspended or not app.screen_stack:
            return None
        screen: Screen[Any] = app.screen
        if screen is desk and card.card:
            needed, notice = card.room_needed(), desk.too_small
        elif isinstance(screen, Allowing):
            needed, notice = screen.room_needed(), screen.too_small
        else:
            return None
        return _View(
            needed,
            (screen, card.card, card.question_number),
            app.size,
            desk.tab.chat.size,
            self._driver.takeovers if self._driver else 0,
            notice,
            fits=all(_is_unclipped(screen, widget, size) for widget, size in needed.items()),
            covered=notice in screen._compositor.visible_widgets,
        )


def _is_unclipped(screen: Screen[Any], widget: Widget, needed: Size) -> bool:
    if (placed := screen._compositor.visible_widgets.get(widget)) is None:
        return False
    region, clip = placed
    inside = region.shrink(widget.styles.gutter)
    has_room = inside.width >= needed.width and inside.height >= needed.height
    return has_room and clip.intersection(screen.app.size.region).contains_region(inside)
