"""Tells a tool call that is too large to be checked and shown, before anything else reads it."""

from itertools import islice
from typing import Any

from signoff.agents.large_json import TEXT_LIMIT, was_cut
from signoff.agents.outline import levels_of
from signoff.core.diffs import MOST_LINES
from signoff.core.limits import label, without_texts
from signoff.core.tools import Footprint
from signoff.core.value import replace

MOST_ARGUMENTS = 25_000
CALL_LIMIT = 2 * TEXT_LIMIT
"""In characters. An edit may have a file both as it was and as it will be."""
_SAMPLED = 20


def excess_in(*parts: object) -> str:
    """Which limit these parts of one call exceed, in words for the user and the model. Empty if none."""
    values = size = 0
    for level in levels_of(list(parts)):
        if (values := values + len(level)) > MOST_ARGUMENTS:
            return _beyond(f"{MOST_ARGUMENTS:,} values")
        size += sum(len(key) for item in level if isinstance(item, dict) for key in item)
        for text in (item for item in level if isinstance(item, str)):
            if (size := size + len(text)) > CALL_LIMIT:
                return _beyond(f"{CALL_LIMIT // 10**6} MB in all")
            if was_cut(text):
                return _beyond(f"{TEXT_LIMIT // 10**6} MB for one text")
            if len(text) > MOST_LINES and text.count("\n") > MOST_LINES:
                return _beyond(f"{MOST_LINES:,} lines for one text")
    return ""


def _beyond(limit: str) -> str:
    return f"The call is too large for signoff to check and show: the limit is {limit}. Do it in smaller parts."


def sample_of(value: Any, room: int = _SAMPLED) -> Any:
    """Enough of a call that is too large for its row to say what it is about."""
    if isinstance(value, dict):
        return {label(key): sample_of(item, room // 2) for key, item in islice(value.items(), room)}
    if isinstance(value, list):
        return [sample_of(item, room // 2) for item in value[: room // 2]]
    return label(value) if isinstance(value, str) else value


def sampled(footprint: Footprint, excess: str) -> Footprint:
    """The footprint of a sample, which must not pass for that of the whole call."""
    changes = tuple(map(without_texts, footprint.changes))
    return replace(footprint, changes=changes, unknowns=(*footprint.unknowns, excess), inert=False)
