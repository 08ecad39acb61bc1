"""Every session on one live screen. It shows no card, and so can allow nothing."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto

from textual import events
from textual.app import ComposeResult
from textual.strip import Strip

from signoff.core.guard import TYPING_PAUSE
from signoff.core.overview import State, Summary, in_order
from signoff.core.text import count, one_line
from signoff_widgets.dialogs.dialog import Canvas, Modal
from signoff_widgets.dialogs.page import pager_key
from signoff_widgets.drawing.frame import Hint, hint_lines
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span, spread
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import TerminalKey, key_label, typed_text
from signoff_widgets.overview.details import details
from signoff_widgets.overview.table import Table

_SECONDS_BETWEEN_LOOKS = 0.4
_FEWEST_DETAIL_ROWS = 4
_MESSAGE_ROWS = 3
_REMEDY_KEY = "ctrl+r"


class Action(Enum):
    GO = auto()
    DIFF = auto()
    APPLY = auto()
    CHECK = auto()
    FOLLOW_UP = auto()
    FOLLOW_UP_ALL = auto()
    DISCARD = auto()
    DISCARD_REST = auto()
    REMEDY = auto()


_ANYWHERE = {"d": (Action.DIFF, "Diff"), "f": (Action.FOLLOW_UP, "Follow up"), "c": (Action.CHECK, "Check")}
_IN_A_COPY = {"a": (Action.APPLY, "Apply"), "x": (Action.DISCARD, "Discard")}
_IN_A_RACE = {"F": (Action.FOLLOW_UP_ALL, "Follow up all"), "X": (Action.DISCARD_REST, "Discard the rest")}


class OverviewScreen(Modal[Action]):
    """The action is for the session `chosen`. The rows keep the order that they had when it opened."""

    DEFAULT_CSS = """
    OverviewScreen {
        background: $background;
        overflow: hidden hidden;
        &:ansi { background: $background; }
        & > Canvas { height: 1fr; margin: 0 1; }
    }
    """

    def __init__(
        self, look: Callable[[], Sequence[Summary]], stop: Callable[[str, bool], None], chosen: str, message: str = ""
    ) -> None:
        """`stop` takes a session's id, and whether the rest of its race stops too.

        With no `chosen`, the cursor starts on the first row.
        """
        super().__init__()
        self.chosen = chosen
        self._look, self._stop, self._message = look, stop, message
        self._summaries: Sequence[Summary] = ()
        self._canvas = Canvas()
        self._window = Window()
        self._ids_by_row: dict[int, str] = {}
        self._stray_key_at = -math.inf
        self._take(look())

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        self.set_interval(_SECONDS_BETWEEN_LOOKS, self._look_again)

    def _look_again(self) -> None:
        if self._dismissed:
            return
        before = self._summaries
        self._take(self._look())
        if self._summaries != before:
            self.redraw()

    def _take(self, summaries: Sequence[Summary]) -> None:
        self._summaries = in_order(summaries, [each.id for each in self._summaries])
        if all(each.id != self.chosen for each in summaries):
            self.chosen = self._summaries[0].id

    @property
    def _index(self) -> int:
        return [each.id for each in self._summaries].index(self.chosen)

    @property
    def _current(self) -> Summary:
        return self._summaries[self._index]

    def _actions(self) -> dict[str, tuple[Action, str]]:
        return _ANYWHERE | (_IN_A_COPY if self._current.copy else {}) | (_IN_A_RACE if self._current.race else {})

    def take_key(self, event: events.Key) -> None:
        self._message = ""
        key = (typed_text(event) or "").strip() or event.key
        is_in_a_burst = isinstance(event, TerminalKey) and event.amid_text
        if typed_text(event) and (is_in_a_burst or event.time < self._stray_key_at + TYPING_PAUSE):
            self._ignore(event)
        elif key == "enter":
            self.dismiss(Action.GO)
        elif key == _REMEDY_KEY and self._current.remedy:
            self.dismiss(Action.REMEDY)
        elif key in self._actions():
            self.dismiss(self._actions()[key][0])
        elif key in ("s", "S"):
            self._stop(self.chosen, key == "s")
            self._take(self._look())
        elif key == "tab":
            self._choose_next_waiting()
        elif key in (numbered := {str(each.tab): each.id for each in self._summaries}):
            self.chosen = numbered[key]
        elif (steps := Window(len(self._summaries), self._window.height // 2).distance(pager_key(key))) is not None:
            self._move(steps)
        else:
            self._ignore(event)

    def _ignore(self, event: events.Key) -> None:
        """The letters that follow are ignored too: they are the rest of a word, or the second of two keys."""
        self._stray_key_at = event.time
        if self._current.state is State.WAITING:
            self._message = "A card is answered in its session: Enter goes there."
        elif typed_text(event):
            self._message = "Text does nothing here. Esc goes back to the prompt."

    def _move(self, steps: int) -> None:
        self.chosen = self._summaries[max(0, min(self._index + steps, len(self._summaries) - 1))].id

    def _choose_next_waiting(self) -> None:
        after = self._index + 1
        waiting = (each for each in (*self._summaries[after:], *self._summaries[:after]) if each.state is State.WAITING)
        self.chosen = next(waiting, self._current).id

    def on_click(self, event: events.Click) -> None:
        if session := self._ids_by_row.get(event.screen_y):
            self.chosen = session
            self.redraw()
            if event.chain > 1:
                self.dismiss(Action.GO)

    def on_mouse_scroll_down(self) -> None:
        self._move(1)
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self._move(-1)
        self.redraw()

    def redraw(self) -> None:
        if not self._canvas.is_attached:
            return
        styles, width, height = self.theme_styles, max(20, self.app.size.width - 2), self.app.size.height
        table, rule = Table(width, styles), span("─" * width, styles.border)
        bottom = [rule, *prose(self._message, width, styles.warning)[: _MESSAGE_ROWS * bool(self._message)]]
        bottom += hint_lines(self._hints(), width, styles)
        lines = table.lines(self._summaries, self.chosen)
        room = max(1, height - 4 - len(bottom))
        self._window.resize(len(lines), room)
        own = [row for row, (session, _) in enumerate(lines) if session == self.chosen]
        self._window.reveal(own[0], own[-1])
        top = [self._title(width), self._waiting(width), rule, table.heading()]
        self._ids_by_row = {y: lines[row][0] for y, row in enumerate(self._window.rows, len(top))}
        body = [lines[row][1] for row in self._window.rows]
        if (spare := room - len(body) - 1) >= _FEWEST_DETAIL_ROWS:
            body += [rule, *details(self._summaries, self._current, width, spare, styles)]
        self._canvas.paint([*top, *body, *[span("")] * (room - len(body)), *bottom])

    def _title(self, width: int) -> Strip:
        styles, summaries = self.theme_styles, self._summaries
        running = sum(each.state.is_running and each.state is not State.WAITING for each in summaries)
        failed = sum(each.state is State.FAILED for each in summaries)
        facts = [
            count(len(summaries), "session"),
            f"{running} running" * bool(running),
            f"{failed} failed" * bool(failed),
        ]
        title = [span("Overview", styles.strong), span(f"  {' · '.join(filter(None, facts))}", styles.muted)]
        return spread(Strip.join(title), span("↑↓ for more" * self._window.overflows, styles.muted), width)

    def _waiting(self, width: int) -> Strip:
        """The rows stay where they are, so this line puts what has begun to wait at the top."""
        styles = self.theme_styles
        waiting = [each for each in self._summaries if each.state is State.WAITING]
        if not waiting:
            return span("Nothing waits for you", styles.muted)
        names = " · ".join(f"{each.tab} {each.agent} {each.doing[:width]}" for each in waiting)
        lead = span(f"! {len(waiting)} waiting  ", styles.warning + styles.bold)
        (key,) = hint_lines([("Tab", "Next")], width, styles)
        return spread(Strip.join([lead, span(one_line(names), styles.warning)]), key, width)

    def _hints(self) -> list[Hint]:
        hints = [("Enter", "Go there"), *((key, text) for key, (_, text) in self._actions().items())]
        hints += [("s", "Stop all"), ("S", "Stop this")] if self._current.race else [("s", "Stop")]
        hints += [(key_label(_REMEDY_KEY), self._current.remedy.capitalize())] * bool(self._current.remedy)
        return [*hints, ("Esc", "Close")]
