"""What each kind of block is made of, folded and unfolded."""

from typing import assert_never

from signoff.core.checks import CommandRun
from signoff.core.events import Ending, Level
from signoff.core.outlines import shape_of
from signoff.core.text import count, dollars, duration, one_line
from signoff.core.tools import StepStatus
from signoff.core.transcript import AgentText, Block, Notice, Plan, Stored, ToolUse, TurnSummary, UserMessage
from signoff_widgets.drawing.lines import Part
from signoff_widgets.markdown.document import Document
from signoff_widgets.transcript.check_parts import check_parts
from signoff_widgets.transcript.plain import Label, StyleName, TextRole, Words, text_pages
from signoff_widgets.transcript.tool_parts import tool_parts, tool_source

_LONG_MESSAGE_LINES, _LONG_MESSAGE_CHARACTERS = 16, 1600
STEP_SIGNS: dict[StepStatus, tuple[str, StyleName, StyleName]] = {
    StepStatus.PENDING: ("○ ", "muted", "text"),
    StepStatus.ACTIVE: ("● ", "accent", "strong"),
    StepStatus.DONE: ("✓ ", "good", "muted"),
    StepStatus.CANCELLED: ("✗ ", "muted", "aside"),
}
_LEVELS: dict[Level, tuple[str, StyleName]] = {
    Level.INFO: ("· ", "muted"),
    Level.WARNING: ("! ", "warning"),
    Level.ERROR: ("✗ ", "bad"),
}
_ENDINGS: dict[Ending, tuple[str, StyleName]] = {
    Ending.DONE: ("done", "muted"),
    Ending.STOPPED: ("stopped", "warning"),
    Ending.DENIED: ("ended by a deny", "warning"),
    Ending.FAILED: ("failed", "bad"),
}


def parts_of(block: Block, document: Document, unfolded: bool, newest: bool = False) -> list[Part]:
    """`document` keeps the pages of a text that grows, from one call to the next."""
    match block:
        case UserMessage():
            return _message(block, unfolded)
        case AgentText():
            head: list[Part] = [_reasoning(block.text, unfolded, newest)] if block.reasoning else []
            if block.reasoning and not unfolded:
                return head
            document.update(block.text)
            return [*head, *document.pages]
        case ToolUse():
            return tool_parts(block, unfolded)
        case CommandRun():
            return check_parts(block, unfolded)
        case Plan():
            return _plan(block, unfolded)
        case Notice():
            sign, style_name = _LEVELS[block.level]
            document.update(block.review)
            return [
                *text_pages(block.text, TextRole.PROSE, style_name, sign, style_name),
                *document.pages,
                *text_pages(block.detail, TextRole.PROSE, "muted" if block.level is Level.INFO else "text"),
                *text_pages(block.remedy, TextRole.PROSE, "accent", "→ ", "accent"),
            ]
        case TurnSummary():
            return [_summary(block)]
        case Stored():
            return [Label((("…", "muted"),))]
        case _:
            assert_never(block)


def can_fold(block: Block) -> bool:
    if isinstance(block := shape_of(block), UserMessage):
        return len(block.text) > _LONG_MESSAGE_CHARACTERS or block.text.count("\n") >= _LONG_MESSAGE_LINES
    return isinstance(block, ToolUse | CommandRun | Plan) or (isinstance(block, AgentText) and block.reasoning)


def source_of(block: Block) -> str:
    """What a copy of the whole block holds."""
    match block:
        case UserMessage() | AgentText():
            return block.text
        case ToolUse():
            return tool_source(block.call)
        case CommandRun():
            return block.command
        case Plan():
            return "\n".join(
                f"- [{'x' if step.status is StepStatus.DONE else ' '}] {step.text}" for step in block.steps
            )
        case Notice():
            return "\n".join(filter(None, (block.text, block.review, block.detail, block.remedy)))
        case TurnSummary():
            return "".join(text for text, _ in _summary(block).words[1:])
        case Stored():
            raise ValueError("a stand-in has no text: read its block first")
        case _:
            assert_never(block)


def _message(message: UserMessage, unfolded: bool) -> list[Part]:
    text, hint = message.text, ""
    if can_fold(message):
        hint = "▾ fold"
        if not unfolded:
            text = "\n".join(text[: _LONG_MESSAGE_CHARACTERS // 3].split("\n")[: _LONG_MESSAGE_LINES // 3])
            lines = count(message.text.rstrip("\n").count("\n") + 1, "line")
            hint = f"▸ {lines}, {count(len(message.text), 'character')} in all"
    return [
        *text_pages(text or " ", TextRole.MESSAGE, "text", "↳ " if message.steered else "› ", "accent"),
        *([Label(((hint, "muted"),), folds=True, in_message=True)] if hint else []),
        *(Label(((f"+ {one_line(name)}", "muted"),), in_message=True, text=name) for name in message.attachments),
    ]


def _reasoning(text: str, unfolded: bool, newest: bool) -> Label:
    title = ("▾ " if unfolded else "▸ ") + ("Thinking…" if newest else "Thought")
    if unfolded:
        return Label(((title, "muted"),), folds=True)
    # The latest line that is whole shows progress, and can be read before it changes.
    lines = text[-2000:].split("\n")[len(text) > 2000 : -1][::-1] if newest else text[:2000].split("\n")
    glimpse = next((line for line in lines if line.strip()), text[:300])
    return Label(((title, "muted"), ("  " + one_line(glimpse[:300]).replace("**", ""), "aside")), folds=True)


def _plan(plan: Plan, unfolded: bool) -> list[Part]:
    """The side column has the present plan. Here each update is one line, which names the step that begins."""
    if not plan.steps:
        return []
    done = sum(step.status is StepStatus.DONE for step in plan.steps)
    title: Words = ((f"plan   {done} of {len(plan.steps)} done", "muted"),)
    if not unfolded:
        now = next((f" · {one_line(step.text[:300])}" for step in plan.steps if step.status is StepStatus.ACTIVE), "")
        return [Label((("▸ ", "muted"), *title, (now, "muted")), folds=True)]
    parts: list[Part] = [Label((("▾ ", "muted"), *title), folds=True)]
    for step in plan.steps:
        sign, sign_style, style_name = STEP_SIGNS[step.status]
        parts += text_pages(step.text, TextRole.PROSE, style_name, sign, sign_style)
    return parts


def _summary(summary: TurnSummary) -> Label:
    words: list[tuple[str, StyleName]] = [("── ", "muted"), _ENDINGS[summary.ending]]
    if summary.files:
        words.append((f" · {count(summary.files, 'file')} ", "muted"))
        words += [(f"+{summary.added:,}", "good"), (f" −{summary.removed:,}", "bad")]
    words.append((f" · {duration(summary.seconds)}", "muted"))
    if summary.cost:
        words.append((f" · {dollars(summary.cost)}", "muted"))
    return Label(tuple(words))
