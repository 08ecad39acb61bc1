"""Reference links, found without parsing: `[text][label]` on one page can have its `[label]: target` on any other."""

import re
from collections.abc import Collection

from signoff.core.patterns import lazy_pattern

Links = tuple[tuple[str, str], ...]
"""Labels, each with its target."""

AFTER_CODE = lazy_pattern(r"(?<=[A-Za-z0-9\])/\\.])|(?<=[A-Za-z0-9][_!])")
"""A bracket here is an index or a part of a path."""
CODE_SPAN = lazy_pattern(r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")

_LABEL = r"[^\[\]\n]{1,200}"
# The target must look like one, or `[error]: failed` would be a definition.
_DEFINITION = lazy_pattern(
    rf"""^ {{0,3}}\[(?!\^)({_LABEL})\]:[ \t]*+<?((?=\S*[/.#:])[^\s<>]++)>?(?:[ \t]++["'(].*["')])?[ \t\r]*+(?:\n|\Z)""",
    re.MULTILINE,
)
_USE = lazy_pattern(rf"(?!{AFTER_CODE.pattern})\[({_LABEL})\](?:\[({_LABEL})?\]|(?!\())")


def label_of(text: str) -> str:
    """As markdown-it looks it up."""
    return " ".join(text.split()).lower().upper()


def definitions_in(text: str) -> Links:
    return tuple((label_of(label), target) for label, target in _DEFINITION.findall(text)) if "]:" in text else ()


def labels_in(text: str) -> tuple[str, ...]:
    """Those that would be links if they were defined."""
    if "[" not in text:
        return ()
    prose = CODE_SPAN.sub("`", _DEFINITION.sub("", text))
    return tuple(dict.fromkeys(label_of(label or words) for words, label in _USE.findall(prose)))


def spelled_out(text: str, links: Links) -> str:
    """With each use of one of `links` as wide as it is drawn: its words and its target."""
    targets = dict(links)

    def shown(use: re.Match[str]) -> str:
        target = targets.get(label_of(use[2] or use[1]))
        return f"{use[1]} ({target.replace('|', '/')})" if target else use[0]  # a pipe would start another cell

    return _USE.sub(shown, text)


def without_definitions(text: str, links: Collection[tuple[str, str]]) -> str:
    if not links:
        return text
    return _DEFINITION.sub(lambda line: "" if (label_of(line[1]), line[2]) in links else line[0], text).lstrip("\n")
