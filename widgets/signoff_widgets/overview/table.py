"""The overview's rows: two lines for each session, and one more above a race."""

from collections.abc import Sequence
from itertools import groupby

from textual.strip import Strip

from signoff.core.checks import CheckState
from signoff.core.overview import State, Summary
from signoff.core.text import one_line
from signoff_widgets.drawing.strips import fit, span, spread
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import width_of
from signoff_widgets.overview import cells

_LEAD, _GAP = 5, 1
_FACTS = (
    ("State", 10, cells.state),
    ("Changes", 17, cells.changes),
    ("Check", 9, cells.check),
    ("Time", 7, cells.time),
    ("Cost", 6, cells.cost),
)
_WIDE_FROM = 130
_SHORTEST_NAME = 12


class Table:
    def __init__(self, width: int, styles: Styles) -> None:
        self._width, self._styles = width, styles
        self._is_wide = width >= _WIDE_FROM
        self._gap = _GAP + 2 * self._is_wide
        self._facts = list(_FACTS)
        while len(self._facts) > 1 and self._room() < _SHORTEST_NAME:
            self._facts.pop()

    def heading(self) -> Strip:
        names = ("Session", "Agent", "Where")[: 3 if self._is_wide else 1] + tuple(name for name, *_ in self._facts)
        return self._line(span(""), [span(name, self._styles.muted) for name in names])

    def lines(self, summaries: Sequence[Summary], chosen: str) -> list[tuple[str, Strip]]:
        """Each with the id of its session. The line above a race counts as its first attempt's."""
        lines: list[tuple[str, Strip]] = []
        widest = max(width_of(_about(summary)) for summary in summaries)
        about_width = max(self._room(), min(widest + 1, self._width * 2 // 5))
        for race, group in groupby(summaries, lambda summary: summary.race):
            members = list(group)
            if lines:
                lines.append(("", span("")))
            if race:
                lines.append((members[0].id, self._race(members)))
            for summary in members:
                is_chosen = summary.id == chosen
                for line in self._rows(summary, about_width, is_chosen=is_chosen):
                    lines.append((summary.id, line.apply_style(self._styles.selected) if is_chosen else line))
        return lines

    def _race(self, attempts: Sequence[Summary]) -> Strip:
        styles = self._styles
        passed = sum(bool(each.check and each.check.state is CheckState.PASSED) for each in attempts)
        score = f"{passed} of {len(attempts)} passed" * any(each.check for each in attempts)
        title = Strip.join([span("Race  ", styles.heading), span(one_line(attempts[0].title), styles.strong)])
        return spread(title, span(score, styles.good if passed else styles.muted), self._width)

    def _rows(self, summary: Summary, about_width: int, *, is_chosen: bool) -> list[Strip]:
        styles, agent, place = self._styles, cells.agent(summary), cells.place(summary, self._third())
        lead = Strip.join([span("▸" if is_chosen else " ", styles.accent), span(f"{summary.tab:>2}", styles.muted)])
        if not summary.race:
            name = span(one_line(summary.title), styles.strong)
        elif self._is_wide:
            name = span(f"Attempt {summary.letter}", styles.strong)
        else:
            name = span(one_line(f"{summary.letter} {summary.agent}"), styles.strong)
        style = {State.WAITING: styles.warning, State.FAILED: styles.bad}.get(summary.state)
        doing = span(one_line(summary.doing[: 2 * self._width]), style or (styles.text if is_chosen else styles.muted))
        facts = [cell(summary, styles) for _, _, cell in self._facts]
        if self._is_wide:
            first = [name, span(agent, styles.text), span(place, styles.text), *facts]
        else:
            first = [name, *facts]
            doing = Strip.join([fit(span(_about(summary), styles.text), about_width), span(" " * self._gap), doing])
        return [self._line(lead, first), fit(Strip.join([span(" " * _LEAD), doing]), self._width)]

    def _room(self) -> int:
        """For the columns ahead of the facts."""
        return self._width - _LEAD - sum(width + self._gap for _, width, _ in self._facts)

    def _third(self) -> int:
        return self._room() // 3 - self._gap

    def _line(self, lead: Strip, texts: Sequence[Strip]) -> Strip:
        room, third = self._room(), self._third()
        widths = [room - 2 * (third + self._gap), third, third] if self._is_wide else [room]
        widths += [width for _, width, _ in self._facts]
        parts = [
            part
            for text, width in zip(texts, widths, strict=True)
            for part in (fit(text, width), span(" " * self._gap))
        ]
        return fit(Strip.join([fit(lead, _LEAD), *parts[:-1]]), self._width)


def _about(summary: Summary) -> str:
    """What a narrow table has no columns for."""
    where = summary.copy or summary.folder.rpartition("/")[2]
    return one_line(" · ".join(filter(None, (where, summary.model if summary.race else summary.agent))))
