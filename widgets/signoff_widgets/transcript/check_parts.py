"""A run of `setup` or `check`, drawn as an agent's command is: one line, and the end of its output."""

from signoff.core.checks import CheckState, CommandRun
from signoff.core.output import last_lines
from signoff.core.text import duration, reveal
from signoff_widgets.drawing.lines import Part
from signoff_widgets.transcript.output import Tail, output_pages
from signoff_widgets.transcript.plain import Gap, StyleName, TextRole, Words, text_pages
from signoff_widgets.transcript.tool_parts import LONGEST_TAIL_LINE, TAIL_LINES, TAIL_LINES_OF_FAILURE, ToolLine

CHECK_STYLES: dict[CheckState, StyleName] = {
    CheckState.PASSED: "good",
    CheckState.FAILED: "bad",
    CheckState.RUNNING: "accent",
    CheckState.STOPPED: "muted",
    CheckState.STALE: "warning",
}
CHECK_SIGNS = {CheckState.PASSED: "✓", CheckState.FAILED: "✗", CheckState.RUNNING: "●", CheckState.STOPPED: "■"}
_TAILS = {CheckState.FAILED: TAIL_LINES_OF_FAILURE, CheckState.PASSED: 2}
_LONGEST_TITLE = 400


def check_parts(run: CommandRun, unfolded: bool) -> list[Part]:
    title = reveal(run.command[:_LONGEST_TITLE]).replace("\n", " ↵ ").replace("\t", " ")
    line = ToolLine((CHECK_SIGNS[run.state], CHECK_STYLES[run.state]), run.purpose, "", title, _facts(run))
    remark = text_pages(run.remark, TextRole.REMARK, "aside" if run.trees or not run.has_verdict else "warning")
    if unfolded:
        command = text_pages(run.command, TextRole.COMMAND, "strong", "$ ")
        return [line, *command, *output_pages(run.output), *remark, Gap(1)]
    shown = last_lines(run.output, _TAILS.get(run.state, TAIL_LINES), LONGEST_TAIL_LINE)
    tail = [Tail(tuple(shown), "text" if run.state is CheckState.FAILED else "muted")] if shown else []
    return [line, *tail, *remark]


def _facts(run: CommandRun) -> Words:
    facts: list[tuple[str, StyleName]] = [("merged result", "muted")] * run.aside
    if run.exit_code:
        facts.append((run.ending, "bad"))
    elif run.state is not CheckState.RUNNING:
        facts.append((run.state, CHECK_STYLES[run.state]))
    if run.has_verdict:
        facts.append((duration(run.seconds), "muted"))
    dot: tuple[str, StyleName] = (" · ", "muted")
    return tuple(word for fact in facts for word in (dot, fact))[1:]
