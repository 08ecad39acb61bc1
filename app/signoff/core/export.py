"""A whole conversation as Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence

from signoff.core.checks import CommandRun
from signoff.core.diffs import as_described
from signoff.core.events import Ending
from signoff.core.handover import call_summary, checklist
from signoff.core.text import duration
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, TurnSummary, UserMessage


def heading(title: str, facts: str) -> str:
    return "\n\n".join(filter(None, (f"# {title or 'Untitled session'}", facts))) + "\n"


def as_markdown(blocks: Mapping[int, Block], abandoned: Sequence[range]) -> str:
    """Some whole blocks, by their indexes. The texts of one batch after another follow the `heading`."""
    parts: list[str] = []
    starts, ends = {each.start for each in abandoned}, {each.stop for each in abandoned}
    for index, block in blocks.items():
        if index in starts:
            parts += ("<details>", "<summary>Abandoned by a rewind. The agent no longer sees this.</summary>")
        if index in ends:
            parts.append("</details>")
        parts += _in_full(block)
    return "".join([f"\n{part}\n" for part in parts if part])


def _in_full(block: Block) -> Iterator[str]:
    match block:
        case UserMessage(text, attachments):
            yield "## You, during the turn" if block.steered else "## You"
            yield from (text, f"Attached: {', '.join(attachments)}" if attachments else "", "## Agent")
        case AgentText():
            yield _quoted(f"Reasoning: {block.text}") if block.reasoning else block.text
        case ToolUse(call):
            yield f"**{call_summary(block, '')}**"
            yield fenced(call.title)
            for change in call.footprint.changes:
                lines = [line for hunk in as_described(change, change.path).hunks for line in ("@@", *hunk.lines)]
                yield fenced("\n".join([f"--- {change.path}", *(line.removesuffix("\n") for line in lines)]), "diff")
            yield fenced(call.output)
        case CommandRun():
            yield from (f"**{block.purpose}, {block.ending}**", fenced(block.command), fenced(block.output))
        case Plan():
            yield checklist(block)
        case Notice(_, text, detail):
            yield from (_quoted(text), fenced(block.review), fenced(detail))
        case TurnSummary(ending, seconds):
            yield "" if ending is Ending.DONE else f"*Turn {ending} after {duration(seconds)}*"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip().split("\n"))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""
