"""The files that a patch changes: a unified diff, or the "*** Begin Patch" form of OpenAI's models."""

import re
from collections.abc import Callable
from itertools import islice

from signoff.core.tools import ChangeKind, FileChange

MOST_FILES = 5000
# Each starts with a literal, which is found far sooner than a `^`.
_SECTION = re.compile(
    r"\n[ \t]*+\*\*\* (?:End |(Add|Update|Delete) File: *(.*\S)[ \t\r]*$"
    r"(?:\n[ \t]*\*\*\* Move to: *(.*\S)[ \t\r]*$)?|(?:Add|Update|Delete) )",
    re.MULTILINE,
)
_HEADERS = re.compile(r"--- (?<![^\n]--- )([^\t\r\n]++).*+\n\+\+\+ ([^\t\r\n]++).*+\n(?=@@)")
_GIT_HEADER = re.compile(r"diff --git (?<![^\n]diff --git )(.*)")
_GIT_NAMES = re.compile(r"a/(.+) b/(.+?)\r?")
_NOT_ADDED = re.compile(r"\n(?!\+).*")
_NO_FILE = "/dev/null"


def is_patch(text: str) -> bool:
    return text.lstrip().startswith(("*** Begin Patch", "diff --git ")) or bool(_HEADERS.match(text))


def changes_in(patch: str, absolute: Callable[[str], str]) -> list[FileChange] | None:
    """None if it names a file in a form that we do not read, or too many."""
    marks = list(islice(_SECTION.finditer(source := f"\n{patch}"), 2 * MOST_FILES + 1))
    headers, git_headers = (list(islice(each.finditer(patch), MOST_FILES + 1)) for each in (_HEADERS, _GIT_HEADER))
    if max(len(marks) / 2, len(headers), len(git_headers)) > MOST_FILES:
        return None
    ends = [*(mark.start() for mark in marks[1:]), None]
    changes = [
        _section(mark[1], absolute(mark[2]), mark[3] and absolute(mark[3]), source[mark.end() : end])
        for mark, end in zip(marks, ends, strict=False)
        if mark[1]
    ]
    if changes:
        return changes
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        old, new = header[1], header[2]
        if '"' in (old[0], new[0]):
            return None
        if all(name == _NO_FILE or name.startswith(prefix) for name, prefix in ((old, "a/"), (new, "b/"))):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        hunks = _GIT_HEADER.split(patch[header.end() : following.start() if following else None])[0]
        changes.append(_unified(old, new, hunks, absolute))
    # git gives a rename, an empty file or a change of mode no hunks.
    named = {_NO_FILE, *(path for change in changes for path in (change.path, change.moved_to))}
    for header in git_headers:
        if not (names := _GIT_NAMES.fullmatch(header[1])):
            return None
        if not named.issuperset(map(absolute, names.groups())):
            changes.append(_unified(names[1], names[2], None, absolute))
    return changes


def _section(verb: str, path: str, moved_to: str | None, body: str) -> FileChange:
    if moved_to:
        return FileChange(path, ChangeKind.RENAME, moved_to=moved_to)
    if verb == "Add":
        added = _NOT_ADDED.sub("", body).replace("\n+", "\n")
        return FileChange(path, ChangeKind.CREATE, new_text=added and added[1:] + "\n")
    return FileChange(path, ChangeKind.DELETE if verb == "Delete" else ChangeKind.EDIT)


def _unified(old: str, new: str, hunks: str | None, absolute: Callable[[str], str]) -> FileChange:
    old, new = (name if name == _NO_FILE else absolute(name) for name in (old, new))
    if old == _NO_FILE != new:
        return FileChange(new, ChangeKind.CREATE, hunks)
    if new == _NO_FILE != old:
        return FileChange(old, ChangeKind.DELETE, hunks)
    if old != new:
        return FileChange(old, ChangeKind.RENAME, hunks, moved_to=new)
    return FileChange(old, patch=hunks)
