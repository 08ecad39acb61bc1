"""Reads JSON of unknown shape. A value that is missing or of the wrong type reads as empty, and never raises."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from signoff.core.text import well_formed

Json = dict[str, Any]
_NESTED_DEPTH, _NESTED_WIDTH = 3, 50


def at(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def fields(value: object, *path: str) -> Json:
    found = at(value, *path)
    return found if isinstance(found, dict) else {}


def items(value: object, *path: str) -> list[object]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def maybe_text(value: object, *path: str) -> str | None:
    found = at(value, *path)
    return well_formed(found) if isinstance(found, str) else None


def text(value: object, *path: str) -> str:
    return maybe_text(value, *path) or ""


def first_text(value: object, *keys: str) -> str | None:
    """Agents spell the same argument in several ways."""
    return next((found for key in keys if (found := maybe_text(value, key)) is not None), None)


def nested(value: object, keys: Sequence[str]) -> Iterator[object]:
    """The values under any of these keys near the top, the least deep first. Agents wrap the same fact differently."""
    level = [value]
    for _ in range(_NESTED_DEPTH):
        yield from (part[key] for part in level if isinstance(part, dict) for key in keys if key in part)
        inner = (each for part in level for each in items(part) or fields(part).values())
        level = list(islice((each for each in inner if isinstance(each, dict | list)), _NESTED_WIDTH))


def integer(value: object, *path: str) -> int | None:
    found = at(value, *path)
    return found if type(found) is int and abs(found) < 2**63 else None


def number(value: object, *path: str) -> float | None:
    found = at(value, *path)
    return found if isinstance(found, float) and math.isfinite(found) else integer(found)


def shown(value: object) -> str:
    """Any value, for a person to read."""
    if value is None or value == {}:
        return ""
    return text(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


def content_text(block: object) -> str:
    """A content block as text. What a terminal cannot show is named."""
    match kind := text(block, "type"):
        case "text" | "":
            return text(block, "text")
        case "resource_link":
            return f"[{text(block, 'name')}]({text(block, 'uri')})"
        case "resource":
            return text(block, "resource", "text") or text(block, "resource", "uri")
    return f"({text(block, 'mimeType') or kind}, not shown)"
