"""A list to choose from: its filter, its cursor, and the rows in view. Only those are ever drawn."""

import re
from collections.abc import Iterable, Sequence

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff.core.fuzzy import match, rank
from signoff.core.text import one_line
from signoff.core.value import Value
from signoff_widgets.drawing.prose import hanging, prose
from signoff_widgets.drawing.strips import fit, span, spread
from signoff_widgets.drawing.styles import Styles

_NOTE_LINES = 6
_INDENT = 4


class Row(Value):
    key: str
    label: str
    detail: str = ""
    """At the right of the label."""
    group: str = ""
    note: str = ""
    """Under the label, wrapped."""
    marked: bool = False
    enabled: bool = True
    keywords: str = ""
    """Searched, but not shown."""
    problem: bool = False
    """Says that something failed. No filter hides it."""


def filtered(rows: Sequence[Row], query: str) -> list[Row]:
    """First the rows that hold every word whole, anywhere; then those whose label holds them with gaps."""
    words = query.lower().split()
    if not words:
        return list(rows)

    def holds_words(row: Row) -> bool:
        text = f"{row.label} {row.detail} {row.group} {row.note} {row.keywords}".lower()
        return all(word in text for word in words)

    candidates = [row for row in rows if not row.problem]
    by_label = rank(query, candidates, lambda row: row.label)
    whole = dict.fromkeys(filter(holds_words, [*by_label, *candidates]))
    problems = [row for row in rows if row.problem]
    return [*problems, *_grouped(whole), *_grouped(row for row in by_label if row not in whole)]


def _grouped(rows: Iterable[Row]) -> list[Row]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    return [row for group in groups.values() for row in group]


class RowList:
    def __init__(self) -> None:
        self.rows: Sequence[Row] = ()
        self._query = ""
        self._cursor = 0
        self._top = 0
        self._drawn: list[int | None] = []

    @property
    def current(self) -> Row | None:
        return self.rows[self._cursor] if self.rows and self.rows[self._cursor].enabled else None

    @property
    def overflows(self) -> bool:
        return len(set(self._drawn) - {None}) < len(self.rows)

    @property
    def position(self) -> str:
        """Says where the cursor is, if some rows are out of view."""
        if not self.overflows:
            return ""
        choices = [index for index, row in enumerate(self.rows) if row.enabled]
        return f"{choices.index(self._cursor) + 1:,} of {len(choices):,}" if self.current else ""

    def show(self, rows: Sequence[Row], query: str) -> None:
        """With the same query as before, the cursor stays on its row, or near where that was."""
        if query != self._query or self.current is None:
            self._cursor = self._top = 0
        else:
            key = self.current.key
            self._cursor = next((index for index, row in enumerate(rows) if row.key == key), self._cursor)
        self.rows, self._query = rows, query
        self.move(0)

    def move(self, steps: int) -> None:
        """To the nearest row that can be chosen, looking first in the direction of the move."""
        target = max(0, min(self._cursor + steps, len(self.rows) - 1))
        down, up = range(target, len(self.rows)), range(min(target, len(self.rows) - 1), -1, -1)
        order = (*up, *down) if steps < 0 else (*down, *up)
        self._cursor = next((index for index in order if self.rows[index].enabled), target)

    def page(self, direction: int) -> None:
        self.move(direction * max(1, len(set(self._drawn)) - 2))

    def point_at(self, line: int) -> bool:
        """Puts the cursor on the row drawn at `line`, if that can be chosen."""
        index = self._drawn[line] if 0 <= line < len(self._drawn) else None
        if index is None or not self.rows[index].enabled:
            return False
        self._cursor = index
        return True

    def draw(self, width: int, height: int, styles: Styles) -> list[Strip]:
        self._scroll_to_cursor(width, height, styles)
        lines: list[Strip] = []
        self._drawn = []
        for index in range(self._top, min(len(self.rows), self._top + height)):
            heading, body = self._heading(index, self._top, styles), self._row(index, width, styles)
            if lines and len(lines) + len(heading) >= height:
                break
            lines += heading + body
            self._drawn += [None] * len(heading) + [index] * len(body)
        del self._drawn[height:]
        return lines[:height]

    def _scroll_to_cursor(self, width: int, height: int, styles: Styles) -> None:
        if not self.rows:
            return
        # The cursor never rests on a disabled row, so those next to it come into view along with it.
        first = last = self._cursor
        while first > 0 and not self.rows[first - 1].enabled:
            first -= 1
        while last + 1 < len(self.rows) and not self.rows[last + 1].enabled:
            last += 1
        top = min(self._top, first, self._top_for(len(self.rows) - 1, width, height, styles))
        top = min(max(top, self._top_for(last, width, height, styles)), self._cursor)
        self._top = max(top, self._top_for(self._cursor, width, height, styles))

    def _top_for(self, last: int, width: int, height: int, styles: Styles) -> int:
        """The earliest row to start from that leaves room for `last`."""
        used = 0
        for top in range(last, -1, -1):
            used += 1 + len(self._note(self.rows[top], width, styles))
            if used + bool(self.rows[top].group) > height:
                return min(last, top + 1)
            used += len(self._heading(top, 0, styles))
        return 0

    def _heading(self, index: int, top: int, styles: Styles) -> list[Strip]:
        group = self.rows[index].group
        if index > top and group == self.rows[index - 1].group:
            return []
        return [span("")] * (index > top) + [span(one_line(group), styles.muted + styles.bold)] * bool(group)

    def _row(self, index: int, width: int, styles: Styles) -> list[Strip]:
        row = self.rows[index]
        chosen = index == self._cursor and row.enabled
        mark = span("✗ ", styles.bad) if row.problem else span("● " if row.marked else "  ", styles.good)
        style = styles.bad if row.problem else styles.text if row.enabled else styles.muted
        label = _with_matches(one_line(row.label[: 4 * width]), self._query if row.enabled else "", style, styles)
        left = Strip.join([span("› " if chosen else "  ", styles.key), mark, label])
        # Runs of spaces are kept: they line up the columns of a detail.
        detail = " ".join(one_line(word) for word in row.detail[: 4 * width].split(" "))
        quiet = styles.text if chosen else styles.muted
        lines = [spread(left, span(detail, quiet), width), *self._note(row, width, styles, quiet)]
        return [fit(line, width).apply_style(styles.selected) for line in lines] if chosen else lines

    def _note(self, row: Row, width: int, styles: Styles, style: Style | None = None) -> list[Strip]:
        if not row.note:
            return []
        lines = prose(row.note[: 2 * _NOTE_LINES * width], width - _INDENT, style or styles.muted)
        if len(lines) > _NOTE_LINES:
            lines[_NOTE_LINES - 1 :] = [Strip.join([lines[_NOTE_LINES - 1], span(" …", styles.muted)])]
        return hanging(span(" " * _INDENT), [_with_words(line, self._query, styles) for line in lines])


def _with_matches(label: str, query: str, style: Style, styles: Styles) -> Strip:
    found = match(query, label)
    if found is None or not found.positions:
        return span(label, style)
    matched = _matched(styles)
    return Strip(Segment(c, matched if index in found.positions else style) for index, c in enumerate(label)).simplify()


def _with_words(line: Strip, query: str, styles: Styles) -> Strip:
    if not (words := sorted(query.split(), key=len, reverse=True)):
        return line
    at_words = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    return Strip(
        Segment(part, _matched(styles) if index % 2 else segment.style)
        for segment in line
        for index, part in enumerate(at_words.split(segment.text))
        if part
    )


def _matched(styles: Styles) -> Style:
    return styles.key + Style(underline=True)
