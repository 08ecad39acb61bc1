"""Under the overview's rows: the files, the check and the last words of one session, or of a race side by side."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from textual.strip import Strip

from signoff.core.checks import CheckState
from signoff.core.output import last_lines, plain_output
from signoff.core.overview import State, Summary
from signoff.core.text import one_line
from signoff_widgets.card.plan import formatted_plan
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import width_of
from signoff_widgets.overview import cells
from signoff_widgets.side_column import file_line

_NARROWEST, _WIDEST_FILE = 34, 60
_GAP = 3


def details(summaries: Sequence[Summary], chosen: Summary, width: int, height: int, styles: Styles) -> list[Strip]:
    shown = [each for each in summaries if chosen.race and each.race == chosen.race] or [chosen]
    if (width + _GAP) // len(shown) - _GAP < _NARROWEST:
        shown = [chosen]
    each = (width + _GAP) // len(shown) - _GAP
    columns = [_column(summary, each, height, styles, is_chosen=summary is chosen) for summary in shown]
    rows = zip_longest(*columns, fillvalue=span(""))
    return [Strip.join([part for cell in row for part in (fit(cell, each), span(" " * _GAP))][:-1]) for row in rows]


def _column(summary: Summary, width: int, height: int, styles: Styles, *, is_chosen: bool) -> list[Strip]:
    name = f"{summary.letter} {cells.agent(summary)}".lstrip()
    title = [
        span(name, styles.heading if is_chosen else styles.strong),
        span(f"  {cells.place(summary, width - width_of(name) - 2)}", styles.muted),
    ]
    top = [Strip.join(title), *prose(one_line(summary.title), width, styles.text)[: not summary.race]]
    room = height - len(top)
    files = _files(summary, min(width, _WIDEST_FILE), max(1, room // 3), styles)
    check = _check(summary, width, (room - len(files)) // 2, styles)
    room -= len(files) + len(check)
    if style := {State.FAILED: styles.bad, State.WAITING: styles.warning}.get(summary.state):
        words = prose(summary.words, width, style)[:room]
    elif summary.state is State.WORKING:
        words = _end_of(summary.words, width, room, styles)
    else:
        words = _start_of(summary.words, width, room, styles)
    parts = [part for part in (files, check, words) if part]
    gap = [span("")] * (room - len(words) >= len(parts))
    return [*top, *(line for part in parts for line in (*gap, *part))]


@lru_cache(maxsize=8)
def _start_of(reply: str, width: int, height: int, styles: Styles) -> list[Strip]:
    """A finished reply is formatted once, however often the rows above it change."""
    lines = formatted_plan(reply, width - 2, styles) or prose(reply, width - 2, styles.text)
    if len(lines) > height or not reply:
        lines = [line for line in lines if line.text.strip()]
    if len(lines) <= height or height < 1:
        return lines[: max(0, height)]
    return [*lines[: height - 1], Strip.join([lines[height - 1], span(" …", styles.muted)])]


def _end_of(text: str, width: int, height: int, styles: Styles) -> list[Strip]:
    if height < 1:
        return []
    tail = "\n".join([line for line in text.split("\n") if line.strip()][-height - 1 :])  # no more can be in view
    lines = prose(tail, width - 2, styles.text) if tail else []
    if len(lines) <= height:
        return lines
    return [Strip.join([span("… ", styles.muted), lines[-height]]), *lines[len(lines) - height + 1 :]]


def _files(summary: Summary, width: int, height: int, styles: Styles) -> list[Strip]:
    if not summary.changes:
        return []
    total = summary.changes.count
    shown = summary.changes.files[: height if total <= height else height - 1]
    more = [span(f"… {total - len(shown):,} more", styles.muted)] * (0 < len(shown) < total)
    return [*(file_line(file, width, styles) for file in shown), *more]


def _check(summary: Summary, width: int, height: int, styles: Styles) -> list[Strip]:
    if not summary.check or height < 1:
        return []
    title = Strip.join([cells.check(summary, styles), span(f"  {one_line(summary.check.command)}", styles.muted)])
    most = height - 1 if summary.check.state is CheckState.FAILED else min(1, height - 1)
    tail = last_lines(summary.check.output, most, 2 * width) if most else []
    return [title, *(span(f"  {plain_output(line).expandtabs(4)}", styles.muted) for line in tail)]
