"""Works out what a file will hold, from an agent's description of its edit.

Descriptions are loose. Agents drop the byte order mark, turn CRLF into LF and read every file as UTF-8; ACP agents send
fragments with no position; OpenCode 1 and 2 cut the common indentation off every line of a patch.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from signoff.core.diffs import Hunk, apply_hunks, edits, parse_patch, split_lines
from signoff.core.tools import ChangeKind, FileChange
from signoff.core.value import Value, replace
from signoff.workspace.encoding import BYTE_ORDER_MARK, TextFile, usual_ending

_BARE_LF = re.compile(r"(?<!\r)\n")


class Fit(Value):
    text: str
    overwrites: bool = False
    """Described as a new file, though there is one."""
    places: int = 1
    """How often the fragment occurs. The agent replaces one or all of them; `text` has all replaced."""


def fit(file: TextFile, changes: Sequence[FileChange]) -> Fit | None:
    """The file after each of `changes` in turn, or None if one does not fit."""
    result = Fit(file.text)
    for change in changes:
        if not change.is_described:
            continue
        if (step := _fit_one(file, change)) is None:
            return None
        result = Fit(step.text, result.overwrites or step.overwrites, max(result.places, step.places))
        file = replace(file, text=step.text)
    return result


def _fit_one(file: TextFile, change: FileChange) -> Fit | None:
    if change.appends:
        return Fit(file.text + (change.new_text or ""))
    if change.patch is not None:
        hunks = parse_patch(change.patch)
        if len(hunks) == 1 and hunks[0].old_start == 0 and not hunks[0].old_lines:
            return Fit("".join(hunks[0].new_lines).removeprefix(BYTE_ORDER_MARK), overwrites=bool(file.text))
        if not hunks and change.kind is ChangeKind.CREATE:
            return Fit("", overwrites=bool(file.text))
        return _in_any_view(file, lambda view: _patched(view, hunks))
    old, new = (
        (change.old_text or "").removeprefix(BYTE_ORDER_MARK),
        (change.new_text or "").removeprefix(BYTE_ORDER_MARK),
    )
    if not old:
        return Fit(new, overwrites=bool(file.text))
    if "\r\n" in file.text and "\n" not in old and "\r" not in new:
        new = new.replace("\n", usual_ending(file.text))  # a fragment within one line says nothing of endings
    return _in_any_view(file, lambda view: Fit(view.replace(old, new), places=view.count(old)) if old in view else None)


def _in_any_view(file: TextFile, attempt: Callable[[str], Fit | None]) -> Fit | None:
    if exact := attempt(file.text):
        return exact
    for view in _views(file):
        if found := attempt(view):
            return replace(found, text=carry_over(file.text, view, found.text))
    return None


def _views(file: TextFile) -> Iterator[str]:
    """The other ways in which an agent may see the file. Each has the same number of lines."""
    if "\r\n" in file.text:
        yield file.text.replace("\r\n", "\n")
    try:
        garbled = file.as_utf8
    except UnicodeEncodeError:  # an earlier change added what the file's encoding cannot hold
        return
    if garbled != file.text:
        yield garbled
        yield garbled.replace("\r\n", "\n")


def carry_over(text: str, view: str, changed: str) -> str:
    """Does to `text` what turned `view` into `changed`. Other lines stay, and lend new ones their ending."""
    real, after = split_lines(text), split_lines(changed)
    result: list[str] = []
    position = 0
    for start, end, new_start, new_end in edits(split_lines(view), after):
        added = "".join(after[new_start:new_end])
        nearby = "".join(real[start:end]) if start < end else "".join(real[max(0, start - 1) : start + 1])
        if "\r\n" not in view:
            added = _BARE_LF.sub(usual_ending(nearby if "\n" in nearby else text), added)
        result += [*real[position:start], added]
        position = end
    return "".join(result + real[position:])


def _patched(text: str, hunks: tuple[Hunk, ...]) -> Fit | None:
    result = apply_hunks(text, hunks)
    if result is None:
        lines = split_lines(text)
        indent = _lost_indent(lines, hunks)
        restored = [_indented(lines, hunk, indent) for hunk in hunks] if indent else [None]
        result = apply_hunks(text, filter(None, restored)) if all(restored) else None
    return None if result is None else Fit(result)


def _lost_indent(lines: list[str], hunks: tuple[Hunk, ...]) -> str:
    for hunk in hunks:
        for real, shown in zip(lines[hunk.old_start :], hunk.old_lines, strict=False):
            if real != shown and shown.strip():
                indent = real.removesuffix(shown)
                return indent if indent.isspace() else ""
    return ""


def _indented(lines: list[str], hunk: Hunk, indent: str) -> Hunk | None:
    old = iter(lines[hunk.old_start : hunk.old_start + len(hunk.lines)])
    # The cut also takes the CR off an empty line.
    empty_line = usual_ending("".join(line for line in hunk.new_lines if line.strip()))
    restored = []
    for line in hunk.lines:
        sign, shown = line[0], line[1:]
        if sign == "+":
            restored.append(sign + (indent + shown if shown.strip("\r\n") else empty_line))
            continue
        real = next(old, None)
        if real is None or not _was_cut(real, shown, len(indent)):
            return None
        restored.append(sign + real)
    return replace(hunk, lines=tuple(restored))


def _was_cut(real: str, shown: str, width: int) -> bool:
    if not real.strip():
        return not shown.strip()
    # A removed line that starts with "--" is taken for a header, and spared.
    return (real[:width].isspace() and real[width:] == shown) or (real == shown and real.startswith("--"))
