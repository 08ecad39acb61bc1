"""The box around every dialog and card: a title in its top edge, the keys in its bottom edge."""

from collections.abc import Sequence

from rich.style import Style
from textual.strip import Strip

from signoff.core.value import Value
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles

Hint = tuple[str, str]
"""A key as it is shown, and what it does."""

MARGIN = 4
"""The columns that a frame takes from its content."""


def hint_lines(hints: Sequence[Hint], width: int, styles: Styles) -> list[Strip]:
    """As many lines as it takes: a choice is never dropped for lack of room."""
    lines: list[Strip] = []
    for key, action in hints:
        hint = Strip.join([span(f"{key} " if key else "", styles.key), span(action, styles.text)])
        if lines and lines[-1].cell_length + 3 + hint.cell_length <= width:
            lines[-1] = Strip.join([lines[-1], span(" · ", styles.muted), hint])
        else:
            lines.append(hint)
    return lines


class Frame(Value):
    width: int
    styles: Styles
    style: Style
    heavy: bool = False

    def top(self, title: Strip, corner: Strip | None = None) -> Strip:
        return self._edge("┏┓" if self.heavy else "╭╮", title, corner)

    def rule(self, label: Strip | None = None, corner: Strip | None = None) -> Strip:
        return self._edge("┣┫" if self.heavy else "├┤", label, corner)

    def row(self, content: Strip) -> Strip:
        side = "┃" if self.heavy else "│"
        inside = fit(content, self.width - MARGIN)
        return Strip.join([span(f"{side} ", self.style), inside, span(f" {side}", self.style)])

    def bottom(self, hints: Sequence[Hint]) -> list[Strip]:
        """The bottom edge, under the rows of hints that did not fit into it."""
        *above, last = hint_lines(hints, self.width - 6, self.styles) or [span("")]
        rows = [self.row(Strip.join([span(" "), line])) for line in above]
        return [*rows, self.last(last)]

    def last(self, label: Strip) -> Strip:
        return self._edge("┗┛" if self.heavy else "╰╯", label, None)

    def _edge(self, ends: str, label: Strip | None, corner: Strip | None) -> Strip:
        bar = "━" if self.heavy else "─"
        right = _spaced(corner, self.width - 4)
        left = _spaced(label, self.width - 4 - right.cell_length)
        middle = span(bar * (self.width - 4 - left.cell_length - right.cell_length), self.style)
        return Strip.join([span(ends[0] + bar, self.style), left, middle, right, span(bar + ends[1], self.style)])


def _spaced(label: Strip | None, room: int) -> Strip:
    if label is None or not label.cell_length or room < 3:
        return span("")
    return Strip.join([span(" "), fit(label, min(label.cell_length, room - 2)), span(" ")])
