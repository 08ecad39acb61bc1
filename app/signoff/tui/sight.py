"""Follows what the terminal really shows of a card or its dialog, from the frames that are written to it."""

from collections.abc import Mapping
from functools import partial
from time import monotonic
from typing import Any

from textual.geometry import Size
from textual.screen import Screen
from textual.widget import Widget

from signoff.core.component import Component
from signoff.core.guard import AnswerGuard
from signoff.core.value import Value
from signoff.tui.tabs import Tabs
from signoff.tui.textual_private import visible_widgets
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.allowing import Allowing, AllowingDialog
from signoff_widgets.too_small import TooSmall

_NOTICE_AFTER = 0.1
"""Seconds. While a window is resized, a card can be cut off for a frame or two."""


class _View(Value):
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


class Sight(Component):
    """Tells the guard whether a card is really on the terminal, so that only a drawn card can be allowed."""

    _screen: Screen[Any]
    """The main screen."""
    _tabs: Tabs
    _terminal: UserTerminal
    _too_small: TooSmall
    _guard: AnswerGuard
    """Told when a view has reached the terminal, and as soon as that view is out of date."""
    _view: _View | None = None
    _painted: bool = False

    def follow(self, *, anew: bool = False) -> None:
        """Takes note of any change, and asks for the frame that shows it."""
        view = self._look()
        if anew or view != self._view:
            self._replace(view, painted=False)
        if view is None:
            self._too_small.display = False
        elif not self._painted:
            self._screen.app.screen.refresh()

    def frame_sent(self, *, is_full: bool) -> None:
        # Only a full frame counts. After any other, some rows on the terminal may still be those of an earlier view.
        view = self._look() if is_full else None
        if view and (view != self._view or not self._painted):
            self._replace(view, painted=True)
            self._terminal.after_output(partial(self._arrived, view))
        else:
            self.follow()

    def _replace(self, view: _View | None, *, painted: bool) -> None:
        self._view = view
        self._painted = painted
        self._guard.hide()

    def _arrived(self, view: _View) -> None:
        if view is not self._view:
            return
        self._guard.show(monotonic(), whole=view.fits and not view.covered)
        if view.fits:
            view.notice.display = False
        else:
            self._screen.set_timer(_NOTICE_AFTER, partial(self._explain, view))

    def _explain(self, view: _View) -> None:
        if view is self._view:
            view.notice.display = True

    def _look(self) -> _View | None:
        app = self._screen.app
        tab = self._tabs.current
        if self._terminal.is_lent or self._terminal.is_away or not app.screen_stack:
            return None
        screen: Screen[Any] = app.screen
        if screen is self._screen and tab.card.card and tab.card.is_laid_out:
            needed, notice = tab.card.room_needed(), self._too_small
        elif isinstance(screen, Allowing):
            needed, notice = screen.room_needed(), screen.too_small
        else:
            return None
        subject = screen.subject if isinstance(screen, AllowingDialog) else None
        return _View(
            needed,
            (screen, subject, tab.card.card, tab.card.question_number),
            app.size,
            tab.chat.size,
            self._terminal.driver.takeovers if self._terminal.driver else 0,
            notice,
            fits=all(_is_unclipped(screen, widget, size) for widget, size in needed.items()),
            covered=notice in visible_widgets(screen),
        )


def _is_unclipped(screen: Screen[Any], widget: Widget, needed: Size) -> bool:
    placed = visible_widgets(screen).get(widget)
    if placed is None:
        return False
    region, clip = placed
    inside = region.shrink(widget.styles.gutter)
    has_room = inside.width >= needed.width and inside.height >= needed.height
    return has_room and clip.intersection(screen.app.size.region).contains_region(inside)
