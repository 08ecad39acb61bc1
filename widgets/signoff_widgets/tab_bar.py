"""The first row: one tab for each open session, marked with how it stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.status import Activity
from signoff.core.text import one_line
from signoff.core.value import Value
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles, styles_in

MARKS = {Activity.WORKING: "●", Activity.WAITING: "!", Activity.FAILED: "✗", Activity.DONE: "✓"}
_WIDEST, _NARROWEST = 52, 8
_SHORTEST_TITLE = 6
_NEW = " + "


class TabLabel(Value):
    title: str
    activity: Activity
    agent: str
    in_worktree: bool
    sandboxed: bool = False

    def aside(self, room: int, *, agents_differ: bool = False) -> str:
        """The agent and the kind of copy, in the longest form that fits."""
        agent = one_line(self.agent)
        forms = [f"{agent} worktree", f"{agent} wt", "wt"] if self.in_worktree else [agent]
        if self.sandboxed:
            forms = [f"{agent} sandbox", *[f"{agent} sb"] * agents_differ, "sandbox", "sb"]
        return next((f"{form}: " for form in forms if cell_len(form) + 2 <= room), "")


class TabBar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "TabBar { height: 1; background: $surface; }"

    @dataclass
    class Chosen(Message):
        index: int | None
        """None asks for a new session."""

    _tabs: Sequence[TabLabel] = ()
    _current = 0
    _ends: Sequence[tuple[int, int | None]] = ()

    def show(self, tabs: Sequence[TabLabel], current: int) -> None:
        if (tabs, current) != (self._tabs, self._current):
            self._tabs, self._current = tabs, current
            self.refresh()

    def render_line(self, y: int) -> Strip:
        styles, room = styles_in(self.app), self.size.width - len(_NEW)
        each = max(_NARROWEST, min(_WIDEST, room // max(1, len(self._tabs))))
        first = max(0, self._current + 1 - max(1, room // each))
        line, ends = span(""), []
        for index in range(first, len(self._tabs)):
            line = Strip.join([line, self._tab(index, each, styles)])
            ends.append((line.cell_length, index))
        line = Strip.join([fit(line, min(room, line.cell_length)), span(_NEW, styles.muted)])
        self._ends = [*((min(end, room), index) for end, index in ends), (line.cell_length, None)]
        return fit(line, self.size.width).apply_style(self.rich_style)

    def _tab(self, index: int, width: int, styles: Styles) -> Strip:
        tab, current = self._tabs[index], index == self._current
        by_activity = {
            Activity.WAITING: styles.warning + styles.bold,
            Activity.FAILED: styles.bad,
            Activity.DONE: styles.good,
        }
        number = f"{index + 1} " if len(self._tabs) > 1 else ""
        lead = Strip.join([span("▎" if current else " ", styles.accent), span(number or " ", styles.muted)])
        mark = span(f" {MARKS.get(tab.activity, ' ')} ", by_activity.get(tab.activity, styles.accent))
        name = span(one_line(tab.title), styles.strong if current else styles.muted)
        room = max(1, width - lead.cell_length - mark.cell_length)
        # The status bar names the agent of a tab that is alone.
        is_told = len(self._tabs) > 1 or tab.in_worktree
        agents_differ = any(each.agent != tab.agent for each in self._tabs)
        tells_apart = tab.in_worktree or agents_differ
        longest = max(cell_len(each.title) for each in self._tabs)
        for_title = min(name.cell_length, _SHORTEST_TITLE) if tells_apart else longest
        aside = span(tab.aside(room - for_title, agents_differ=agents_differ) * is_told, styles.muted)
        return Strip.join([lead, aside, fit(name, min(room - aside.cell_length, name.cell_length)), mark])

    def on_click(self, event: events.Click) -> None:
        for end, index in self._ends:
            if event.x < end:
                self.post_message(self.Chosen(index))
                return
