"""The rows just above the prompt: queued prompts, a passing message, and the keys that matter now."""

from collections.abc import Sequence

from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.events import Level
from signoff.core.text import one_line
from signoff.core.value import Value
from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.frame import Hint, hint_lines
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import fit, span, spread
from signoff_widgets.drawing.styles import Styles, styles_in

_QUEUE_ROWS = 3
_MESSAGE_ROWS = 6
_MARGIN = 2


class Notes(Value):
    queue: Sequence[tuple[str, str]] = ()
    """Each prompt's state in a word, and its text."""
    message: tuple[Level, str] | None = None
    hints: Sequence[Hint] = ()
    search: tuple[Field, str] | None = None
    """The search field, and what it has found."""
    rule: bool = True
    sending: Sequence[Hint] = ()
    """What the keys that send will do. They go into the rule where they fit, so that they take no row."""
    banner: str = ""
    """Where the next prompt goes, if not to this session."""
    warning: str = ""
    """Under the banner."""
    mode: str = ""
    """Of the vim mode. It goes into the rule."""


class NotesView(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "NotesView { height: auto; }"
    _notes = Notes()
    _rows: Sequence[Strip] = ()
    _drawn_for: tuple[int, Styles | None] = (80, None)

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def show(self, notes: Notes) -> None:
        if notes != self._notes or notes.search:
            self._notes, before = notes, len(self._rows)
            self._draw(self._drawn_for[0])
            self.refresh(layout=len(self._rows) != before)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._fit(width)
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        self._fit(self.size.width)
        return fit(self._rows[y] if y < len(self._rows) else span(""), self.size.width).apply_style(self.rich_style)

    def _fit(self, width: int) -> None:
        if self._drawn_for != (width, styles_in(self.app)):
            self._draw(width)

    def _draw(self, width: int) -> None:
        notes, styles, inner = self._notes, styles_in(self.app), max(10, width - 2 * _MARGIN)
        self._drawn_for = width, styles
        rows = [
            fit(Strip.join([span(f"{state:<7}", styles.warning), span(one_line(text[:500]), styles.muted)]), inner)
            for state, text in notes.queue[:_QUEUE_ROWS]
        ]
        if (more := len(notes.queue) - _QUEUE_ROWS) > 0:
            rows.append(span(f"and {more} more", styles.muted))
        for text, style in ((notes.banner, styles.heading), (notes.warning, styles.warning)):
            rows += prose(text[:2000], inner, style)[: _MESSAGE_ROWS * bool(text)]
        if notes.message:
            level, text = notes.message
            mark, style = {Level.ERROR: ("✗ ", styles.bad), Level.WARNING: ("! ", styles.warning)}.get(
                level, ("", styles.accent)
            )
            rows += prose(mark + text[:2000], inner, style)[:_MESSAGE_ROWS]
        if notes.search:
            field, found = notes.search
            typed = Strip.join([span("Find › ", styles.key), field.draw(max(1, inner - len(found) - 9), styles)])
            rows.append(spread(typed, span(found, styles.muted), inner))
        rows += hint_lines(notes.hints, inner, styles)
        left = span("")
        if notes.mode:
            left = Strip.join([span("─ ", styles.border), span(notes.mode, styles.key), span(" ")])
        room = width - left.cell_length
        rule = [Strip.join([left, span("─" * room, styles.border)])] if notes.rule else []
        sending = hint_lines(notes.sending, inner, styles)
        if rule and len(sending) == 1 and sending[0].cell_length + 3 <= room:
            line = span("─" * (room - sending[0].cell_length - 3) + " ", styles.border)
            rule = [Strip.join([left, line, sending[0], span(" ─", styles.border)])]
        else:
            rows += sending
        self._rows = [*rule, *(Strip.join([span(" " * _MARGIN), row]) for row in rows)]
