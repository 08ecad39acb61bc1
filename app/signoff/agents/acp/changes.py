"""The files that a tool call names, and what it would do to each."""

import os
import re
from dataclasses import dataclass, replace

from signoff.agents.acp.wire import Json, at, first_text, items, maybe_text, text
from signoff.core.tools import ChangeKind, FileChange

PATH_KEYS = ("file_path", "filePath", "filepath", "notebook_path", "path")
_PATCH_SECTION = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: *(.+?)\s*$(?:\n\*\*\* Move to: *(.+?)\s*$)?((?:\n(?!\*\*\*).*)*)", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Place:
    """What an agent's paths are relative to."""

    directory: str
    home: str

    def absolute(self, path: str) -> str:
        # `..` stays, because only the disk can say where it leads after a symlink.
        if self.home and (path == "~" or path.startswith("~/")):
            return self.home + path[1:]
        return os.path.join(self.directory, path)

    def short(self, path: str) -> str:
        return path.removeprefix(self.directory + "/")


def described_changes(
    place: Place, kind: str, diffs: list[object], locations: list[str], arguments: Json
) -> tuple[FileChange, ...]:
    """Every file that the call changes, whether or not the agent gave a diff for it."""
    changes = [_from_diff(place, diff) for diff in diffs]
    if kind not in ("edit", "delete", "move"):
        return tuple(changes)
    if kind == "move" and len(locations) == 2 and not changes:
        return (FileChange(locations[0], ChangeKind.RENAME, moved_to=locations[1]),)
    changes = _from_opencode_1(place, arguments) or changes or _from_arguments(place, arguments)
    if patch := text(arguments, "patchText"):
        changes = _with_patch_headers(place, changes, patch)
    else:
        changes = _with_move(changes, locations)
    named = {change.path for change in changes} | {change.moved_to for change in changes}
    changes += [FileChange(path) for path in locations if path not in named]
    if kind == "delete":
        return tuple(replace(change, kind=ChangeKind.DELETE, new_text=None) for change in changes)
    return tuple(changes)


def replaces_every_match(arguments: Json) -> bool:
    edits = [arguments, *items(arguments, "changes"), *items(arguments, "edits")]
    return any(at(edit, key) is True for edit in edits for key in ("replace_all", "replaceAll"))


def _from_diff(place: Place, diff: object) -> FileChange:
    path, said = place.absolute(text(diff, "path")), text(diff, "_meta", "kind")
    old, new = maybe_text(diff, "oldText"), maybe_text(diff, "newText")
    if said == "delete":
        return FileChange(path, ChangeKind.DELETE, old_text=old)
    if old or said == "update" or new is None:
        return FileChange(path, old_text=old, new_text=new)
    return FileChange(path, ChangeKind.CREATE, new_text=new)


def _from_arguments(place: Place, arguments: Json) -> list[FileChange]:
    path = first_text(arguments, *PATH_KEYS)
    if not path or "patchText" in arguments:
        return []
    old = first_text(arguments, "old_string", "oldString")
    new = first_text(arguments, "new_string", "newString") if old else maybe_text(arguments, "content")
    return [_from_diff(place, {"path": path, "oldText": old, "newText": new})]


def _from_opencode_1(place: Place, arguments: Json) -> list[FileChange]:
    """It makes its diffs from patches whose indentation it has cut, so they are wrong or missing for indented text."""
    if "diff" not in arguments:
        return []
    if "content" in arguments:
        return _from_arguments(place, arguments)
    files = items(arguments, "files") or [{"filePath": text(arguments, "filepath"), "patch": arguments["diff"]}]
    return [
        FileChange(place.absolute(path), patch=maybe_text(file, "patch"))
        for file in files
        if (path := text(file, "movePath") or text(file, "filePath"))
    ]


def _with_patch_headers(place: Place, changes: list[FileChange], patch: str) -> list[FileChange]:
    """OpenCode's diffs show a deleted file as emptied, and a moved one under its new name. The patch knows better."""
    left, found = list(changes), []
    for verb, source, target, body in _PATCH_SECTION.findall(patch):
        path, moved_to = place.absolute(source), place.absolute(target) if target else None
        wanted = os.path.normpath(moved_to or path)
        change = next((change for change in left if os.path.normpath(change.path) == wanted), None)
        if change:
            left.remove(change)
        change = change or FileChange(path)
        if verb == "Add":
            added = "".join(line[1:] + "\n" for line in body.split("\n") if line.startswith("+"))
            change = FileChange(path, ChangeKind.CREATE, new_text=added)
        elif verb == "Delete":
            change = replace(change, kind=ChangeKind.DELETE, new_text=None)
        found.append(replace(change, path=path, kind=ChangeKind.RENAME, moved_to=moved_to) if moved_to else change)
    return found + left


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
