"""Reads findings that a model wrote as JSON, under whatever keys it chose. Each value ends up in one of them."""

import json
import re
from collections.abc import Iterator

from signoff.core.finding_reader.locations import FileNames, line_range
from signoff.core.findings import Finding

_FILE_KEY = re.compile(r"(?:absolute|relative)?(?:file|path|filepath|filename|location)")
_LINE_KEY = re.compile(r"(?:start)?line(?:s|start|number|no|range)?|start|range|row")
_LAST_LINE_KEY = re.compile(r"end(?:line)?|lineend")
_TEXT_KEY = re.compile(r"title|body|message|comment|description|text|issue|problem|finding|summary|details?")
_START = re.compile(r"^[ \t]*(?:```\w*[ \t]*\n\s*)?(?=[\[{]\s*[\"{\]])", re.MULTILINE)
_CLOSING_FENCE = re.compile(r"\s*```")
_MOST_FAILED_TRIES = 20


def split_json(text: str, names: FileNames) -> Iterator[str | Finding]:
    """The findings in JSON, and the text around them. JSON that names no file, as in a code sample, stays text."""
    done = position = failures = 0
    while failures < _MOST_FAILED_TRIES and (start := _START.search(text, position)):
        try:
            value, end = json.JSONDecoder(strict=False, object_pairs_hook=_with_repeated_keys).raw_decode(
                text, start.end()
            )
            findings = list(_findings(value, names, "", ""))
        except (ValueError, RecursionError):
            failures, position = failures + 1, start.end() + 1
            continue
        if "```" in start[0] and (fence := _CLOSING_FENCE.match(text, end)):
            end = fence.end()
        is_all = not (start.start() or text[end:].strip())
        if findings and (is_all or any(each.line for each in findings)):
            yield text[done : start.start()]
            yield from findings
            done = end
        position = end
    yield text[done:]


def _with_repeated_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    grouped: dict[str, list[object]] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in grouped.items()}


def _findings(value: object, names: FileNames, path: str, key: str) -> Iterator[Finding]:
    """`path` is the file that an enclosing object named, and `key` the one that holds `value`."""
    if isinstance(value, list):
        for each in value:
            yield from _findings(each, names, path, key)
        return
    fields: list[tuple[str, object]] = []
    lists: list[tuple[str, object]] = []
    _flatten(key if not isinstance(value, dict) else "", value, fields, lists)
    finding = _finding(fields, names, path)
    for name, inner in lists:
        yield from _findings(inner, names, names.resolve(name) or finding.path, name)
    if finding.text:
        yield finding
    elif finding.path and fields and (finding.line or not (lists and names.resolve(finding.path))):
        yield Finding(finding.where, finding.path, finding.line, finding.last_line)


def _flatten(key: str, value: object, fields: list[tuple[str, object]], lists: list[tuple[str, object]]) -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            _flatten(name, inner, fields, lists)
    elif isinstance(value, list) and all(isinstance(each, int) for each in value):
        fields += [(key, "-".join(map(str, value)))] * bool(value)
    elif isinstance(value, list):
        lists.append((key, value))
    elif value is not None:
        fields.append((key, value))


def _finding(fields: list[tuple[str, object]], names: FileNames, enclosing: str) -> Finding:
    path, line, last, said = "", 0, 0, []
    for key, value in fields:
        word, text = re.sub(r"[\W_]", "", key.lower()), str(value).strip()
        if _FILE_KEY.fullmatch(word) and not path and text:
            whole = next((each for each in names.locations(text) if (each.start, each.end) == (0, len(text))), None)
            path = whole.path if whole else names.resolve(text) or text
            line, last = (whole.line, whole.last_line) if whole and whole.line else (line, last)
        elif _LINE_KEY.fullmatch(word) and not line and re.fullmatch(r"L?\d+(?:\W+L?\d+)?", text):
            line, last = line_range(text)[0], line_range(text)[1] or last
        elif _LAST_LINE_KEY.fullmatch(word) and not last and text.isdecimal():
            last = line_range(text)[0]
        elif text:
            is_plain = not word or _TEXT_KEY.fullmatch(word.removesuffix("s")) or names.resolve(key)
            said.append(text if is_plain else f"{key}: {text}")
    text = "\n".join(said)
    named = next((each for each in names.locations(text) if each.line and each.is_known), None)
    if named and not line and (not path or named.path in ("", path)):
        path, line, last = named.path or path, named.line, named.last_line
    if not (path := path or enclosing):
        return Finding(f"line {line}: {text}" if line and text and "line" not in text.lower() else text)
    return Finding(text, path, line, last if last > line > 0 else 0)
