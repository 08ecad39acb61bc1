"""The files that a tool call changes: from its diffs, its locations and its arguments together."""

import os
from collections.abc import Collection, Sequence

from signoff.agents.acp.wire import Json, at, items, maybe_text, text
from signoff.agents.arguments import PathBase
from signoff.core.diffs import CONTEXT, Hunk, compare, parse_patch, patch_of
from signoff.core.tools import ChangeKind, FileChange
from signoff.core.value import replace

CHANGING_KINDS = ("edit", "delete", "move")


def described_changes(
    base: PathBase, kind: str, diffs: list[object], locations: list[str], arguments: Json, named: Sequence[FileChange]
) -> tuple[FileChange, ...]:
    """`named` are the changes in the arguments. The diffs say more of each file, but may leave files out."""
    changes = _from_opencode_1(base, arguments) or [_from_diff(base, diff) for diff in diffs]
    if kind == "move" and len(locations) == 2 and not changes and not any(change.moved_to for change in named):
        changes = [FileChange(locations[0], ChangeKind.RENAME, moved_to=locations[1])]
    if "diff" in arguments and "content" in arguments:
        changes = []  # OpenCode 1's write, whose own text is better than its patch
    changes = _joined(_with_move(changes, locations), named)
    if kind in CHANGING_KINDS:
        changes = _joined(changes, [FileChange(path) for path in locations])
    if kind == "delete":
        return tuple(replace(change, kind=ChangeKind.DELETE, new_text=None) for change in changes)
    return tuple(changes)


def replaces_every_match(arguments: Json) -> bool:
    edits = [arguments, *items(arguments, "changes"), *items(arguments, "edits")]
    return any(at(edit, key) is True for edit in edits for key in ("replace_all", "replaceAll"))


def _from_diff(base: PathBase, diff: object) -> FileChange:
    path, said = base.absolute(text(diff, "path")), text(diff, "_meta", "kind")
    old, new = maybe_text(diff, "oldText"), maybe_text(diff, "newText")
    if said == "delete":
        return FileChange(path, ChangeKind.DELETE, old_text=old)
    if old or said == "update" or new is None:
        return FileChange(path, old_text=old, new_text=new)
    return FileChange(path, ChangeKind.CREATE, new_text=new)


def _from_opencode_1(base: PathBase, arguments: Json) -> list[FileChange]:
    """It makes its diffs from patches whose indentation it has cut, so they are wrong or missing for indented text."""
    if "diff" not in arguments:
        return []
    files = items(arguments, "files") or [{"filePath": text(arguments, "filepath"), "patch": arguments["diff"]}]
    return [
        FileChange(base.absolute(path), patch=maybe_text(file, "patch"))
        for file in files
        if (path := text(file, "movePath") or text(file, "filePath"))
    ]


def touching(changes: Sequence[FileChange], paths: Collection[str]) -> tuple[FileChange, ...]:
    wanted = set(map(os.path.normpath, paths))
    return tuple(
        change
        for change in changes
        if any(os.path.normpath(path) in wanted for path in (change.path, change.moved_to) if path)
    )


def without_extra_line(change: FileChange) -> FileChange:
    """Copilot splits a file at each line end to compare it, so its patches give a file one more, empty line."""
    if not (hunks := parse_patch(change.patch or "")):
        return change
    last = hunks[-1]
    if [line[0] for line in last.lines[-CONTEXT:]] == [" "] * CONTEXT:  # the file may go on, or not
        ending: Sequence[Hunk] = [replace(last, lines=last.lines[:-1])]
    else:
        old, new = ("".join(lines).removesuffix("\n") for lines in (last.old_lines, last.new_lines))
        ending = [
            Hunk(last.old_start + hunk.old_start, last.new_start + hunk.new_start, hunk.lines)
            for hunk in compare(old, new)
        ]
    return replace(change, patch=patch_of((*hunks[:-1], *ending)))


def _joined(changes: Sequence[FileChange], others: Sequence[FileChange]) -> list[FileChange]:
    """With the files that only `others` name. Diffs show a deleted file as emptied, and a moved one by its new name."""
    joined = list(changes)
    places = {os.path.normpath(path): n for n, one in enumerate(joined) for path in (one.path, one.moved_to) if path}
    with_diff = {index for index, change in enumerate(changes) if change.is_described}
    for other in dict.fromkeys(others):
        index = places.setdefault(os.path.normpath(other.moved_to or other.path), len(joined))
        known = joined[index] if index < len(joined) else None
        if known is None:
            joined.append(other)
        elif not known.is_described and known.kind in (ChangeKind.EDIT, other.kind):
            joined[index] = other
        elif other.moved_to:
            joined[index] = replace(known, path=other.path, kind=other.kind, moved_to=other.moved_to)
        elif other.kind is ChangeKind.DELETE:
            joined[index] = replace(known, kind=other.kind, new_text=None)
        elif index not in with_diff and other.is_described and (other.patch is None) == (known.patch is None):
            # A further edit of the file, and not the same one told in another form.
            places[os.path.normpath(other.path)] = len(joined)
            joined.append(other)
        elif other.kind is ChangeKind.CREATE and other.new_text is not None and known.old_text is None:
            joined[index] = other
        places.setdefault(os.path.normpath(other.path), index)
    return joined


def _with_move(changes: list[FileChange], locations: list[str]) -> list[FileChange]:
    """Codex lists a moved file under its old name, and gives its diff under the new one."""
    with_diff = {change.path for change in changes}
    sources, targets = [path for path in locations if path not in with_diff], with_diff.difference(locations)
    if len(sources) != 1 or len(targets) != 1:
        return changes
    return [
        replace(change, path=sources[0], kind=ChangeKind.RENAME, moved_to=change.path)
        if change.path in targets and change.kind is ChangeKind.EDIT
        else change
        for change in changes
    ]
