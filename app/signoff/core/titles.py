"""A session's title: the start of its first prompt, until its agent has a better one."""

import re
from collections.abc import Iterable

from signoff.core.text import one_line

_LENGTH = 80
_PLACEHOLDER = re.compile(r"(new|untitled)( (chat|session|conversation))?( - \S+)?", re.IGNORECASE)


def shortened(text: str) -> str:
    return one_line(text.lstrip()[:1000])[:_LENGTH]


def is_own_title(title: str, prompts: Iterable[str]) -> bool:
    """Until they have a title, agents send a placeholder, or the first or latest prompt."""
    start = shortened(title).rstrip("…. ")
    return (
        bool(start) and not _PLACEHOLDER.fullmatch(start) and not any(shortened(p).startswith(start) for p in prompts)
    )
