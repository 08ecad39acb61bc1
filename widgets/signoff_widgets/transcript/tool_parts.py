"""A tool call: one line, with the end of its output or the start of its diff. It unfolds to all that is known of it."""

from rich.segment import Segment

from signoff.core.diffs import patch_of
from signoff.core.limits import short_changes
from signoff.core.output import last_lines, plain_output
from signoff.core.requests import USER, Decision, Outcome
from signoff.core.text import count, one_line, reveal
from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.core.transcript import ToolUse
from signoff.core.value import Value, replace
from signoff_widgets.drawing.lines import Line, Part, margin
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import text_of, width_of
from signoff_widgets.transcript.diff_pages import diff_of, diff_pages, inline_diff
from signoff_widgets.transcript.fold import WIDEST
from signoff_widgets.transcript.outcomes import has_failed, is_decision_news, is_risky, was_refused
from signoff_widgets.transcript.output import Tail, output_pages
from signoff_widgets.transcript.plain import Gap, Label, StyleName, TextRole, Words, text_pages

TAIL_LINES, TAIL_LINES_OF_FAILURE = 5, 8
LONGEST_TAIL_LINE = 4000
_LONG_OUTPUT = 20
"""Lines. The call's own line may then be out of sight, so the output ends in one that folds it."""
_LONGEST_TITLE = 400
_SHORT_TITLE = 24
"""The line has room for this much of the title, whatever else it says."""
_SIGNS: dict[ToolStatus, tuple[str, StyleName]] = {
    ToolStatus.PENDING: ("○", "muted"),
    ToolStatus.RUNNING: ("●", "accent"),
    ToolStatus.DONE: ("✓", "good"),
    ToolStatus.FAILED: ("✗", "bad"),
    ToolStatus.INTERRUPTED: ("■", "muted"),
}
_OUTCOME_STYLES: dict[Outcome, StyleName] = {Outcome.DENIED: "bad", Outcome.EXPIRED: "warning"}


class ToolLine(Value):
    sign: tuple[str, StyleName]
    verb: str
    subagent: str
    title: str
    facts: Words
    text: str = ""
    arguments: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        width = min(width, WIDEST)
        left = [Segment(self.sign[0], getattr(styles, self.sign[1])), Segment(f" {self.verb:<6} ", styles.muted)]
        if self.subagent:
            left += [*shorten([Segment(self.subagent, styles.accent)], width // 4), Segment(" › ", styles.muted)]
        reserved = width_of(text_of(left)) + min(width_of(self.title), _SHORT_TITLE, width // 4)
        right = shorten(
            [Segment(text, getattr(styles, style_name)) for text, style_name in self.facts], width - reserved - 2
        )
        room = width - width_of(text_of(right))
        named = [
            Segment(self.title, styles.text),
            *[Segment(f"  {self.arguments}", styles.muted)] * bool(self.arguments),
        ]
        left = shorten([*left, *named], room - 2 * bool(right))
        gap = margin(room - width_of(text_of(left))) if right else ()
        return [Line([*left, *gap, *right], code=True, folds=True)]


def tool_parts(use: ToolUse, unfolded: bool) -> list[Part]:
    call = use.call
    title = reveal(call.title[:_LONGEST_TITLE]).replace("\n", " ↵ ").replace("\t", " ")
    verb = call.action.word
    line = ToolLine(_sign(use), verb, one_line(call.subagent or ""), title, _facts(use, unfolded))
    if not unfolded:
        if call.footprint.mcp:
            line = replace(line, arguments=_in_brief(call.detail))
        return [line, *_result(use)]
    if call.action is Action.RUN:
        parts: list[Part] = [line, *text_pages(call.title, TextRole.COMMAND, "strong", "$ ")]
    elif len(title) > _SHORT_TITLE and not call.footprint.changes:
        parts = [line, *text_pages(call.title, TextRole.ARGUMENTS)]
    else:
        parts = [replace(line, text=call.title)]
    parts += text_pages(call.detail, TextRole.ARGUMENTS, "muted")
    parts += text_pages(use.warning, TextRole.REMARK, "warning")
    if use.decision and (use.decision.reason or len(use.decision.by) > _SHORT_TITLE):
        parts += text_pages(": ".join(filter(None, (str(use.decision), use.decision.reason))), TextRole.REMARK, "aside")
    for change in call.footprint.changes:
        parts += diff_pages(change)
    parts += output_pages(call.output)
    if len(parts) == 1:
        parts += text_pages("no output" if call.status.is_over else "no output yet", TextRole.REMARK, "aside")
    if call.output.count("\n") > _LONG_OUTPUT:
        parts.append(Label(((f"▴ fold {verb} {title}", "muted"),), folds=True, railed=True))
    return [*parts, Gap(1)]


def tool_source(call: ToolCall) -> str:
    """What a copy of the call holds: an edit's patch, else the command, path or pattern."""
    patches = [
        f"--- {change.path}\n+++ {change.moved_to or change.path}\n" + patch_of(diff_of(change).hunks)
        for change in call.footprint.changes
    ]
    return "".join(patches) or call.title


def _in_brief(arguments: str) -> str:
    lines = reveal(arguments[:_LONGEST_TITLE]).replace("\t", " ").split("\n")
    joined = "".join(f" {line.strip(' │')}" if line.startswith(" ") else f" · {line}" for line in lines)
    return joined.removeprefix(" · ")


def _result(use: ToolUse) -> list[Part]:
    """What stands under the line while it is folded."""
    call = use.call
    parts: list[Part] = []
    if use.warning and use.decision and not was_refused(use):
        parts.append(Label(((f"! {one_line(use.warning[:_LONGEST_TITLE])}", "warning"),), railed=True))
    # Of an edit that was allowed in part, the diff is the agent's proposal and not what was written.
    is_whole = not (use.decision and use.decision.outcome is Outcome.PARTLY_ALLOWED)
    if call.status is ToolStatus.DONE and is_whole and not (has_failed(use) or was_refused(use)):
        parts += inline_diff(call.footprint.changes)
    # A server's result says most at its start, and JSON ends in brackets.
    output = _first_lines(call.output, _tail_lines(use)) if call.footprint.mcp else call.output
    if _has_tail(use) and (shown := last_lines(output, _tail_lines(use), LONGEST_TAIL_LINE)):
        parts.append(Tail(tuple(shown), "text" if has_failed(use) else "muted"))
    return parts


def _first_lines(text: str, most: int) -> str:
    return "\n".join(text.lstrip("\n").split("\n", most)[:most])


def _has_tail(use: ToolUse) -> bool:
    call = use.call
    if use.waiting or was_refused(use) or call.status is ToolStatus.PENDING:
        return False
    if call.action is Action.RUN or call.footprint.mcp:
        return True
    return call.status is ToolStatus.RUNNING and call.action is Action.OTHER


def _tail_lines(use: ToolUse) -> int:
    return TAIL_LINES_OF_FAILURE if has_failed(use) else TAIL_LINES


def _sign(use: ToolUse) -> tuple[str, StyleName]:
    if use.waiting:
        return ("?", "warning") if use.has_card else _SIGNS[ToolStatus.PENDING]
    match use.decision and use.decision.outcome:
        case Outcome.DENIED:
            return "✗", "bad"
        case Outcome.WITHDRAWN | Outcome.EXPIRED:
            return "■", "muted"
    if use.call.status is ToolStatus.DONE and has_failed(use):
        return _SIGNS[ToolStatus.FAILED]
    return ("•", "muted") if _ended_somehow(use.call) else _SIGNS[use.call.status]


def _ended_somehow(call: ToolCall) -> bool:
    return call.status is ToolStatus.DONE and call.may_have_failed


def _is_for_the_model(decision: Decision) -> bool:
    """Such a reason only repeats the line at length. It shows when the call is unfolded."""
    return decision.outcome is Outcome.PARTLY_ALLOWED or (decision.outcome is Outcome.DENIED and decision.by != USER)


def _facts(use: ToolUse, unfolded: bool) -> Words:
    """What came of the call. The end is cut first, so the long texts come last."""
    call, decision = use.call, use.decision
    facts: list[Words] = []
    changes = short_changes(call.footprint.changes)
    diffs = [] if any(change.is_left_out for change in changes) else [diff_of(change) for change in changes]
    if any(diff.hunks for diff in diffs):
        added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
        facts.append(((f"+{added:,}", "good"), (f" −{removed:,}", "bad")))
    if call.matches is not None:
        facts.append(((f"{call.matches:,} {'match' if call.matches == 1 else 'matches'}", "muted"),))
    if _has_tail(use) and (lines := call.output.rstrip().count("\n") + 1) > 2 * _tail_lines(use):
        facts.append(((count(lines, "line"), "muted"),))
    if call.exit_code:
        facts.append(((f"exit {call.exit_code}", "bad"),))
    if unfolded and _ended_somehow(call):
        facts.append((("no exit code given" if call.action is Action.RUN else "no result given", "muted"),))
    if use.waiting:
        facts.append((("waiting for you", "warning") if use.has_card else ("waiting", "muted"),))
    elif decision and (unfolded or is_decision_news(use)):
        facts.append(_decided(decision, is_risky(use) and not was_refused(use)))
    if call.status is ToolStatus.INTERRUPTED and not was_refused(use):
        facts.append((("interrupted", "muted"),))
    if call.status is ToolStatus.FAILED and not was_refused(use) and not call.exit_code:
        cause = "" if _has_tail(use) else one_line(plain_output(call.output[:_LONGEST_TITLE]))
        facts.append(((cause or "failed", "bad"),))
    dot: tuple[str, StyleName] = (" · ", "muted")
    return tuple(word for fact in facts for word in (dot, *fact))[1:]


def _decided(decision: Decision, is_risk: bool) -> Words:
    said = one_line(str(decision))
    words: Words = ((f"! {said}", "warning") if is_risk else (said, _OUTCOME_STYLES.get(decision.outcome, "muted")),)
    if decision.reason and not _is_for_the_model(decision):
        return (*words, (": " + one_line(decision.reason[:_LONGEST_TITLE]), "muted"))
    return words
