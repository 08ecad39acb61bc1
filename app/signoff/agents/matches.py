"""How much a search found. Agents tell only the model, each in words of its own."""

import re

from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.core.value import replace

_MOST_COUNTED = 10_000
_NONE = re.compile(r"No (?:files|matches)\b", re.IGNORECASE)
_STATED = re.compile(r"Found (\d{1,9}) (?:match|file|total occurrence)")
_REMARK = re.compile(r"\s*$|--$|[(\[].*[)\]]$")
"""A line of a list of results that is no result: a gap between groups, or a note that the list was cut."""


def with_matches(call: ToolCall, stated: object = None) -> ToolCall:
    """`stated` is the agent's own count, if it gave one."""
    if call.action is not Action.SEARCH or call.status is not ToolStatus.DONE:
        return call
    return replace(call, matches=stated if type(stated) is int else _counted(call))


def _counted(call: ToolCall) -> int | None:
    output = call.output.lstrip()
    if _NONE.match(output):
        return 0
    if found := _STATED.match(output):
        return int(found[1])
    if output.count("\n") > _MOST_COUNTED:
        return None
    results = [line for line in output.split("\n") if not _REMARK.match(line)]
    # Only a list of paths, or of numbered lines, has one result in each line. Prose and context lines have not.
    is_list = all(re.match(r"(?:[^\s:]+:)?\d+:|[^\s:]+$|/[^:]+$", line) for line in results)
    return len(results) if results and is_list else None
