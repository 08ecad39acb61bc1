"""A session's title: the start of its first prompt, until its agent has a better one."""

import re
from collections.abc import Iterable

from signoff.core.text import one_line

TITLE_LIMIT = 500
"""Of one that the user gives."""
_LENGTH = 80
_PLACEHOLDER = re.compile(r"(new|untitled)( (chat|session|conversation))?( - \S+)?", re.IGNORECASE)


def shortened(text: str) -> str:
    return one_line(text.lstrip()[:1000])[:_LENGTH]


def is_placeholder(title: str) -> bool:
    start = shortened(title).rstrip("…. ")
    return not start or bool(_PLACEHOLDER.fullmatch(start))


def is_own_title(title: str, prompts: Iterable[str]) -> bool:
    """Until they have a title, agents send a placeholder, or the first or latest prompt."""
    start = shortened(title).rstrip("…. ")
    return not is_placeholder(title) and not any(shortened(prompt).startswith(start) for prompt in prompts)
