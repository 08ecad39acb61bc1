"""A tool call: one line, which unfolds to its command, arguments, diff and output."""

from functools import lru_cache

from rich.segment import Segment

from signoff.core.diffs import FileDiff, as_described, patch_of
from signoff.core.requests import USER, Decision, Outcome
from signoff.core.text import one_line, plain_output, reveal
from signoff.core.tools import Action, FileChange, ToolCall, ToolStatus
from signoff.core.transcript import ToolUse
from signoff.core.value import Value, replace
from signoff_widgets.drawing.lines import Line, Part, margin
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import text_of, width_of
from signoff_widgets.transcript.diff_pages import diff_pages
from signoff_widgets.transcript.plain import Gap, StyleName, TextRole, text_pages

TAIL_LINES = 5
_LONGEST_TITLE = 400
_SHORT_TITLE = 24
"""The line has room for this much of the title, whatever else it says."""
_WIDEST = 110
"""Any further right, and the eye loses the line between a title and its result."""
_SIGNS: dict[ToolStatus, tuple[str, StyleName]] = {
    ToolStatus.PENDING: ("○", "muted"),
    ToolStatus.RUNNING: ("●", "accent"),
    ToolStatus.DONE: ("✓", "good"),
    ToolStatus.FAILED: ("✗", "bad"),
    ToolStatus.INTERRUPTED: ("■", "muted"),
}
_OUTCOME_STYLES: dict[Outcome, StyleName] = {
    Outcome.DENIED: "bad",
    Outcome.UNASKED: "warning",
    Outcome.EXPIRED: "warning",
}


class ToolLine(Value):
    sign: tuple[str, StyleName]
    verb: str
    subagent: str
    title: str
    facts: tuple[tuple[str, StyleName], ...]
    text: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        width = min(width, _WIDEST)
        left = [Segment(self.sign[0], getattr(styles, self.sign[1])), Segment(f" {self.verb:<5} ", styles.muted)]
        if self.subagent:
            left += [*shorten([Segment(self.subagent, styles.accent)], width // 4), Segment(" › ", styles.muted)]
        reserved = width_of(text_of(left)) + min(width_of(self.title), _SHORT_TITLE, width // 4)
        right = shorten(
            [Segment(text, getattr(styles, style_name)) for text, style_name in self.facts], width - reserved - 2
        )
        room = width - width_of(text_of(right))
        left = shorten([*left, Segment(self.title, styles.text)], room - 2 * bool(right))
        gap = margin(room - width_of(text_of(left))) if right else ()
        return [Line([*left, *gap, *right], code=True, folds=True)]


class Tail(Value):
    """The last lines of a running command."""

    text: str

    def lines(self, styles: Styles, width: int) -> list[Line]:
        rail = (*margin(2), Segment("│ ", styles.border))
        shown = plain_output(self.text).rstrip().split("\n")[-TAIL_LINES:]
        return [Line(shorten([Segment(line, styles.muted)], width - 4), rail, code=True) for line in shown]


def tool_parts(use: ToolUse, unfolded: bool) -> list[Part]:
    call = use.call
    title = reveal(call.title[:_LONGEST_TITLE]).replace("\n", " ↵ ").replace("\t", " ")
    verb = "tool" if call.action is Action.OTHER else str(call.action)
    line = ToolLine(_sign(use), verb, one_line(call.subagent or ""), title, _facts(use))
    if not unfolded:
        live = call.status is ToolStatus.RUNNING and call.output[-2000:].strip()
        return [line, Tail(call.output[-2000:])] if live else [line]
    if call.action is Action.RUN:
        parts: list[Part] = [line, *text_pages(call.title, TextRole.COMMAND, "strong", "$ ")]
    elif len(title) > _SHORT_TITLE and not call.footprint.changes:
        parts = [line, *text_pages(call.title, TextRole.ARGUMENTS)]
    else:
        parts = [replace(line, text=call.title)]
    parts += text_pages(call.detail, TextRole.ARGUMENTS, "muted")
    if use.decision and use.decision.reason:
        parts += text_pages(f"{use.decision}: {use.decision.reason}", TextRole.OUTPUT, "aside")
    for change in call.footprint.changes:
        parts += diff_pages(_diff_of(change))
    parts += text_pages(call.output, TextRole.OUTPUT)
    if len(parts) == 1:
        parts += text_pages("no output" if call.status.is_over else "no output yet", TextRole.OUTPUT, "aside")
    return [*parts, Gap(1)]


def tool_source(call: ToolCall) -> str:
    """What a copy of the call holds: an edit's patch, else the command, path or pattern."""
    patches = [
        f"--- {change.path}\n+++ {change.moved_to or change.path}\n" + patch_of(_diff_of(change).hunks)
        for change in call.footprint.changes
    ]
    return "".join(patches) or call.title


@lru_cache(maxsize=64)
def _diff_of(change: FileChange) -> FileDiff:
    return as_described(change, change.path)


def _sign(use: ToolUse) -> tuple[str, StyleName]:
    if use.waiting:
        return ("?", "warning") if use.has_card else _SIGNS[ToolStatus.PENDING]
    match use.decision and use.decision.outcome:
        case Outcome.DENIED:
            return "✗", "bad"
        case Outcome.WITHDRAWN | Outcome.EXPIRED:
            return "■", "muted"
    return _SIGNS[use.call.status]


def _is_for_the_model(decision: Decision) -> bool:
    """Such a reason only repeats the line at length. It shows when the call is unfolded."""
    return decision.outcome is Outcome.PARTLY_ALLOWED or (decision.outcome is Outcome.DENIED and decision.by != USER)


def _facts(use: ToolUse) -> tuple[tuple[str, StyleName], ...]:
    """What came of the call. The end is cut first, so the long texts come last."""
    call, decision = use.call, use.decision
    facts: list[list[tuple[str, StyleName]]] = []
    diffs = [_diff_of(change) for change in call.footprint.changes]
    if any(diff.hunks for diff in diffs):
        added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
        facts.append([(f"+{added:,}", "good"), (f" −{removed:,}", "bad")])
    if call.exit_code:
        facts.append([(f"exit {call.exit_code}", "bad")])
    if use.waiting:
        facts.append([("waiting for you", "warning") if use.has_card else ("waiting", "muted")])
    elif decision:
        warning = "! " if decision.outcome is Outcome.UNASKED else ""
        facts.append([(warning + one_line(str(decision)), _OUTCOME_STYLES.get(decision.outcome, "muted"))])
        if decision.reason and not _is_for_the_model(decision):
            facts[-1].append((": " + one_line(decision.reason[:_LONGEST_TITLE]), "muted"))
    refused = decision and decision.outcome in (Outcome.DENIED, Outcome.WITHDRAWN, Outcome.EXPIRED)
    if call.status is ToolStatus.INTERRUPTED and not refused:
        facts.append([("interrupted", "muted")])
    if call.status is ToolStatus.FAILED and not refused and not call.exit_code:
        facts.append([(one_line(plain_output(call.output[:_LONGEST_TITLE])) or "failed", "bad")])
    dot: tuple[str, StyleName] = (" · ", "muted")
    return tuple(word for fact in facts for word in (dot, *fact))[1:]
