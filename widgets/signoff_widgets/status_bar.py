"""The last two rows: a rule, then who is working with what, and how it goes."""

from textual.strip import Strip
from textual.widget import Widget

from signoff.core.modes import Mode
from signoff.core.status import Activity, Status
from signoff.core.text import count, one_line
from signoff_widgets.dialogs.ink import Ink, fit, ink_of, span
from signoff_widgets.palette import palette_of

_FULL_CONTEXT = 0.8


class StatusBar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "StatusBar { height: 2; }"
    _shown: tuple[Status, str, str] | None = None

    def show(self, status: Status, branch: str, hint: str) -> None:
        if (status, branch, hint) != self._shown:
            self._shown = status, branch, hint
            self.refresh()

    def render_line(self, y: int) -> Strip:
        ink, width = ink_of(palette_of(self.app)), self.size.width
        line = span("─" * width, ink.border) if y == 0 else self._facts(ink, width - 4)
        return fit(Strip.join([span("  " * y), line]), width).apply_style(self.rich_style)

    def _facts(self, ink: Ink, width: int) -> Strip:
        if self._shown is None:
            return span("")
        status, branch, hint = self._shown
        styles = {Activity.WAITING: ink.warning + ink.bold, Activity.FAILED: ink.bad}
        doing = span(
            one_line(status.doing), styles.get(status.activity, ink.warning if status.troubled else ink.accent)
        )
        right = Strip.join([doing, span(f"   {hint}" if hint else "", ink.muted)])
        parts = _parts(status, branch, ink)
        room = max(10, width - right.cell_length - 2)
        while len(parts) > 2 and sum(part.cell_length + 3 for _, part in parts) - 3 > room:
            parts.remove(min(parts, key=lambda part: part[0]))
        left = Strip.join([piece for _, part in parts for piece in (span(" · ", ink.muted), part)][1:])
        return Strip.join([fit(left, room), span("  "), right])


def _parts(status: Status, branch: str, ink: Ink) -> list[tuple[int, Strip]]:
    """Each with how much it matters when not all fit."""
    mode_style = {Mode.AUTO: ink.bad, Mode.EDITS: ink.warning, Mode.PLAN: ink.accent}.get(status.mode, ink.text)
    context = status.context or 0
    full = context >= _FULL_CONTEXT
    parts = [
        (9, f"{status.mode}{'…' * status.mode_pending}", mode_style + ink.bold),
        (7, "agent's mode pending" * status.agent_mode_pending, ink.warning),
        (5, status.agent, ink.muted),
        (8, f"{status.model}{' (pending)' * status.model_pending}", ink.text),
        (1, branch, ink.muted),
        (
            6 if full else 4,
            f"{context:.0%} context{': /compact' * full}" * bool(context),
            ink.warning if full else ink.muted,
        ),
        (3, dollars(status.cost) if status.cost else "", ink.muted),
        (7, f"{count(status.jobs, 'job')} in background" * bool(status.jobs), ink.warning),
    ]
    return [(weight, span(one_line(text), style)) for weight, text, style in parts if text]


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.005 else "<$0.01"
