"""The prompt that asks another agent to review a session's changes."""

from collections.abc import Sequence

from signoff.core.abandoned import kept
from signoff.core.diffs import FileDiff, patch_of
from signoff.core.text import file_name, head_and_tail, listed, well_formed
from signoff.core.tools import ChangeKind
from signoff.core.transcript import Block, UserMessage

CHANGE_BUDGET = 40_000
"""Characters. A larger change is read from a file."""
_TASK_BUDGET, _LONGEST_PROMPT, _FOCUS_BUDGET = 12_000, 4_000, 8_000
_FILES_NAMED = 100
_OPENING = (
    "Review a change that another coding agent made. You work in a throw-away copy of the project, which has the "
    "change in it. Read whatever you need, but change nothing: only your last message is kept. Nobody can answer a "
    "question or approve a step."
)
_CLOSING = (
    "Look for bugs, for what the task asks and the change lacks, and for risks. Answer with a list, the most serious "
    "first, one finding to an item, like this:\n\n- path/to/file:LINE: what is wrong, and how to fix it\n\n"
    "Count lines as they are in the files now. Leave the place out where a finding has none. If you find nothing, "
    'answer only "No findings."'
)
GO_ON = "That step was denied, since nobody can approve it. Go on without it, and give your findings."


def patch_text(diffs: Sequence[FileDiff]) -> str:
    parts = []
    for diff in diffs:
        old = "/dev/null" if diff.kind is ChangeKind.CREATE else f"a/{file_name(diff.path)}"
        new = "/dev/null" if diff.kind is ChangeKind.DELETE else f"b/{file_name(diff.moved_to or diff.path)}"
        parts.append(f"--- {old}\n+++ {new}\n" + f"({diff.note})\n" * bool(diff.note) + patch_of(diff.hunks))
    return well_formed("".join(parts))


def task_of(blocks: Sequence[Block]) -> str:
    """The user's prompts, without those of abandoned turns."""
    prompts = (
        head_and_tail(block.text, _LONGEST_PROMPT) for _, block in kept(blocks) if isinstance(block, UserMessage)
    )
    return head_and_tail("\n\n".join(f"User: {text}" for text in prompts), _TASK_BUDGET)


def review_request(task: str, change: str, withheld: Sequence[str], focus: str) -> str:
    parts = [_OPENING, f"<task>\n{task}\n</task>", change]
    if withheld:
        parts.append(f"These changed too, and are kept from you: {listed(withheld, _FILES_NAMED)}")
    if focus:
        parts.append(f"The user wants you to look above all for this: {head_and_tail(focus, _FOCUS_BUDGET)}")
    return "\n\n".join([*parts, _CLOSING])


def change_in_full(patch: str) -> str:
    return f"<change>\n{patch}</change>"


def change_in_file(diffs: Sequence[FileDiff], name: str) -> str:
    rows = [f"{file_name(diff.path)} +{diff.added} -{diff.removed}" for diff in diffs[:_FILES_NAMED]]
    more = [f"and {len(diffs) - _FILES_NAMED:,} more"] * (len(diffs) > _FILES_NAMED)
    head = f"The change is large, so read its diff from {name}, which is no part of it. Its files:"
    return "\n".join([head, *rows, *more])
