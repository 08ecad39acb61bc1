"""The check of a merged result: its output as it runs and, if it stands in the way, what the user can do."""

from enum import Enum, auto
from time import monotonic

from textual.events import Key
from textual.strip import Strip

from signoff.core.checks import CheckResult, CheckState
from signoff.core.output import plain_output
from signoff.core.text import duration, one_line
from signoff_widgets.dialogs.allowing import AllowingDialog
from signoff_widgets.dialogs.page import pager_key
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import long_prose, prose
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label

_LIVE_CHARACTERS = 4000
_MOST_ROWS = 24
_HEADINGS = {
    CheckState.FAILED: "The merged result failed its check",
    CheckState.STALE: "The check changed the files that it tested",
}


class AfterCheck(Enum):
    GO_ON = auto()
    TELL_AGENT = auto()
    SHOW_CARD = auto()
    """From its owner, which shows it again once that card is answered."""


class CheckDialog(AllowingDialog[AfterCheck]):
    """Its owner calls `finish` with the result. One that passes dismisses it."""

    WIDTH = 104

    def __init__(self, command: str, verb: str, allow_key: str, send_key: str) -> None:
        super().__init__("Checking the merged result", allow_key)
        self._command, self._verb, self._send_key = command, verb, send_key
        self._result: CheckResult | None = None
        self._output = ""
        self._started = monotonic()
        self._window = Window()
        self._lines = Stack()
        self._wrapped_at = 0

    @property
    def subject(self) -> object:
        return self._result is None

    def on_mount(self) -> None:
        self.set_interval(1, self.redraw)

    def show_progress(self, command: str, output: str) -> None:
        if self._result is None and (command, tail := output[-_LIVE_CHARACTERS:]) != (self._command, self._output):
            self._command, self._output, self._wrapped_at = command, tail, 0
            self.redraw()

    def finish(self, result: CheckResult) -> None:
        if not result.stands_in_the_way:
            self.dismiss(AfterCheck.GO_ON)
            return
        self._result, self._command, self._output, self._wrapped_at = result, result.command, result.output, 0
        self._heading = _HEADINGS.get(result.state, "The check did not finish")
        self.redraw()

    @property
    def _has_failed(self) -> bool:
        return self._result is not None and self._result.state is CheckState.FAILED

    def take_key(self, event: Key) -> None:
        if self._result is None:
            return
        if event.key == self.allow_key:
            self.dismiss(AfterCheck.GO_ON)
        elif event.key == self._send_key and self._has_failed:
            self.dismiss(AfterCheck.TELL_AGENT)
        elif (distance := self._window.distance(pager_key(event.key))) is not None:
            self._window.scroll(distance)

    def scroll_lines(self, count: int) -> None:
        self._window.scroll(count)

    def hints(self) -> list[Hint]:
        if self._result is None:
            return [("Esc", "Stop")]
        send = [(key_label(self._send_key), "Send it to the agent")] * self._has_failed
        return [*send, (key_label(self.allow_key), f"{self._verb} anyway"), ("Esc", "Back")]

    def corner(self) -> str:
        if self._result is None:
            return duration(monotonic() - self._started)
        return f"↑↓ {self._window.position}" if self._window.overflows else ""

    def draw(self, width: int, height: int) -> list[Strip]:
        styles, result = self.theme_styles, self._result
        mark = span("● ", styles.accent) if result is None else span("✗ ", styles.bad)
        ending = span(f"  exit {result.exit_code}" if result and result.exit_code else "", styles.bad)
        command = fit(span(one_line(self._command), styles.strong), width - 2 - ending.cell_length)
        note = "It runs aside. Nothing is written unless it passes."
        if result:  # said here too, because the guard's message can cover the keys
            note = f"Nothing was written. {key_label(self.allow_key)} now overrides the check."
        top = [Strip.join([mark, command, ending]), *prose(note, width, styles.muted), span("")]
        room = max(1, min(_MOST_ROWS, height - len(top)))
        is_new = width != self._wrapped_at
        if is_new:
            self._lines, self._wrapped_at = long_prose(plain_output(self._output).rstrip("\n"), width), width
        self._window.resize(len(self._lines), room)
        if is_new:
            self._window.scroll(len(self._lines))  # a test run sums up at its end
        rows = [self._lines[row] for row in self._window.rows]
        return [*top, *rows, *[span("")] * (min(room, _MOST_ROWS // 2) - len(rows))]
