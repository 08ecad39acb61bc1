"""The last two rows: a rule, then who is working with what, and how it goes."""

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.modes import Mode
from signoff.core.status import Activity, Status
from signoff.core.text import count, dollars, one_line
from signoff.core.value import replace
from signoff_widgets.drawing.direct import PaintedRow, RowWriter
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles, styles_in
from signoff_widgets.transcript.check_parts import CHECK_STYLES

_FULL_CONTEXT = 0.8


class StatusBar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "StatusBar { height: 2; }"

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Status, str, str] | None = None
        self._writer = RowWriter(self)

    def show(self, status: Status, branch: str, hint: str) -> None:
        before, self._shown = self._shown, (status, branch, hint)
        if before == self._shown:
            return
        if self._writer.rows and before and (replace(before[0], doing=status.doing), *before[1:]) == self._shown:
            self._writer.show(self._current_rows())  # the clock has ticked
        else:
            self._writer.rows = ()
            self.refresh()  # in one frame with whatever else has changed

    def render_lines(self, crop: Region) -> list[Strip]:
        self._writer.restyle(self.size.width, styles_in(self.app).page, self.get_line_filters())
        self._writer.rows = self._writer.rows or self._current_rows()
        return self._writer.strips(crop)

    def _current_rows(self) -> list[PaintedRow]:
        styles, width = styles_in(self.app), self._writer.width
        lines = span("─" * width, styles.border), Strip.join([span("  "), self._facts(styles, width - 4)])
        return [PaintedRow(list(Segment.apply_style(fit(line, width), styles.page))) for line in lines]

    def _facts(self, styles: Styles, width: int) -> Strip:
        if self._shown is None:
            return span("")
        status, branch, hint = self._shown
        by_activity = {Activity.WAITING: styles.warning + styles.bold, Activity.FAILED: styles.bad}
        doing = span(
            one_line(status.doing),
            by_activity.get(status.activity, styles.warning if status.troubled else styles.accent),
        )
        right = Strip.join([doing, span(f"   {hint}" if hint else "", styles.muted)])
        parts = _parts(status, branch, styles)
        room = max(10, width - right.cell_length - 2)
        while len(parts) > 2 and sum(part.cell_length + 3 for _, part in parts) - 3 > room:
            parts.remove(min(parts, key=lambda part: part[0]))
        left = Strip.join([piece for _, part in parts for piece in (span(" · ", styles.muted), part)][1:])
        return Strip.join([fit(left, room), span("  "), right])


def _parts(status: Status, branch: str, styles: Styles) -> list[tuple[int, Strip]]:
    """Each with how much it matters when not all fit."""
    mode_style = {Mode.AUTO: styles.bad, Mode.EDITS: styles.warning, Mode.PLAN: styles.accent}.get(
        status.mode, styles.text
    )
    is_mode_news = not (status.sandboxed and status.mode is Mode.AUTO)
    mode = ", ".join(filter(None, (f"{status.mode}{'…' * status.mode_pending}", status.mode_caveat)))
    context = status.context or 0
    full = context >= _FULL_CONTEXT
    parts = [
        (10, "sandbox" * status.sandboxed, styles.good + styles.bold),
        (10, "copy" * (status.in_copy and not status.sandboxed), styles.accent + styles.bold),
        (9, mode * is_mode_news, (styles.warning if status.mode_caveat else mode_style) + styles.bold),
        (7, "agent's mode pending" * status.agent_mode_pending, styles.warning),
        (5, status.agent, styles.muted),
        (8, f"{status.model}{' (pending)' * status.model_pending}", styles.text),
        *((7, option, styles.accent) for option in status.options),
        (8, status.rate_limit, styles.bad) if status.rate_limit_reached else (6, status.rate_limit, styles.warning),
        (1, branch, styles.muted),
        (
            6 if full else 4,
            f"{context:.0%} context{': /compact' * full}" * bool(context),
            styles.warning if full else styles.muted,
        ),
        (3, dollars(status.cost) if status.cost else "", styles.muted),
        (7, f"{count(status.jobs, 'job')} in background" * bool(status.jobs), styles.warning),
    ]
    if status.check:
        parts.append((8, f"check {status.check}", getattr(styles, CHECK_STYLES[status.check])))
    return [(weight, span(one_line(text), style)) for weight, text, style in parts if text]
