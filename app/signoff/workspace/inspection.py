"""What a request would really do, judged against the disk. Blocking: call it in a thread."""

import os
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from signoff.core.diffs import MOST_LINES, FileDiff, as_described, compare
from signoff.core.requests import PermissionRequest
from signoff.core.text import escape, hidden_in, reveal
from signoff.core.tools import Action, ChangeKind, FileChange
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.disk import Content, Stamp, Unreadable
from signoff.workspace.encoding import TextFile, decode, line_endings
from signoff.workspace.fitting import fit

NO_DIFF = "no diff supplied"
_ESCAPES_NAMED, _MOST_SOUGHT = 5, 50


class Sighting(Value):
    """How a path looked when it was inspected."""

    name: str
    path: Path
    target: Path
    """Where its links lead."""
    look: Stamp


class InspectedFile(Value):
    diff: FileDiff
    sighting: Sighting
    warnings: tuple[str, ...] = ()
    original: TextFile | None = None
    """Set only if the hunks of `diff`, applied to this, are the whole truth."""
    mode: int | None = None


class Inspection(Value):
    diffs: tuple[FileDiff, ...] = ()
    warnings: tuple[str, ...] = ()
    divisible: bool = False
    files: tuple[InspectedFile, ...] = ()
    """One for each diff."""
    sightings: tuple[Sighting, ...] = ()
    changed_lines: int = 0


def inspect(request: PermissionRequest, directory: Path) -> Inspection:
    by_path: dict[str, list[FileChange]] = {}
    footprint = request.footprint
    for change in footprint.changes:
        by_path.setdefault(change.path, []).append(change)
    files = tuple(_inspect_file(changes, directory) for changes in by_path.values())
    destinations = [_sight(change.moved_to, directory) for change in footprint.changes if change.moved_to]
    warnings = [*_hidden_in_request(request), *(warning for file in files for warning in file.warnings)]
    warnings += (f"The move replaces {reveal(place.name)}, which exists." for place in destinations if place.look)
    if request.action is Action.EDIT and not files:
        warnings.append(f"The agent names no file: {NO_DIFF}.")
    divisible = (
        not footprint.commands
        and len({file.sighting.target for file in files}) == len(files) > 0
        and all(file.original is not None and file.diff.hunks and not file.diff.moved_to for file in files)
    )
    sightings = (*(file.sighting for file in files), *destinations)
    diffs = tuple(file.diff for file in files)
    changed_lines = sum(diff.added + diff.removed for diff in diffs)  # which each diff then remembers for its card
    return Inspection(diffs, tuple(dict.fromkeys(warnings)), divisible, files, sightings, changed_lines)


def changed_since(inspection: Inspection) -> tuple[str, ...]:
    """The files that now differ from what was inspected. One that was saved unchanged does not."""
    return tuple(
        seen.name
        for seen in inspection.sightings
        if disk.followed(seen.path) != seen.target or _look(seen.target)[0] != seen.look
    )


def _look(target: Path) -> tuple[Stamp, Content | Unreadable | None]:
    try:
        content = disk.read(target)
    except Unreadable as obstacle:
        return disk.stamp_of(disk.status_of(target)), obstacle
    return ((content.mode, len(content.data), zlib.crc32(content.data)) if content else ()), content


def _name(path: str, directory: Path) -> str:
    """Relative to the project only if the path plainly lies in it."""
    whole = directory / path
    roots = () if ".." in whole.parts else (directory, disk.followed(directory))
    return next((str(whole.relative_to(root)) for root in roots if root in whole.parents), disk.shown(whole))


def _sight(path: str, directory: Path) -> Sighting:
    target = disk.followed(reached := disk.reached(directory, path))
    return Sighting(_name(path, directory), reached, target, _look(target)[0])


def _inspect_file(changes: Sequence[FileChange], directory: Path) -> InspectedFile:
    last = changes[-1]
    path, name = disk.reached(directory, last.path), _name(last.path, directory)
    target = disk.followed(path)
    look, found = _look(target)
    moved_to = next((_name(change.moved_to, directory) for change in changes if change.moved_to), None)
    file = InspectedFile(FileDiff(name, last.kind, (), moved_to), Sighting(name, path, target, look))
    is_link = os.path.islink(path)
    if is_link and last.kind is ChangeKind.DELETE:
        file = replace(file, diff=FileDiff(name, last.kind))
    elif isinstance(found, Unreadable):
        file = _unseen(file, changes, f"on disk it is {found}")
    elif found and (lines := found.data.count(b"\n")) > MOST_LINES:
        file = _unseen(file, changes, f"on disk it is too long ({lines:,} lines; the limit is {MOST_LINES:,})")
    elif (text := decode(found.data) if found else TextFile()) is None:
        file = _unseen(file, changes, f"binary file, {disk.size_text(look[1])}")
    else:
        file = _compared(replace(file, mode=found.mode if found else None), changes, text)
    if is_link:
        file = _noted(file, f"a link to {_name(str(target), directory)}")
    return replace(file, warnings=(*file.warnings, *_hidden_in_diff(file.diff)))


def _noted(file: InspectedFile, note: str, warning: str = "") -> InspectedFile:
    diff = replace(file.diff, note="; ".join(filter(None, (file.diff.note, note))))
    named = (f"{reveal(diff.path)} {warning}",) if warning else ()
    return replace(file, diff=diff, warnings=file.warnings + named)


def _as_told(file: InspectedFile, changes: Sequence[FileChange]) -> InspectedFile:
    hunks = tuple(hunk for change in changes for hunk in as_described(change, "").hunks)
    return replace(file, diff=replace(file.diff, hunks=hunks))


def _unseen(file: InspectedFile, changes: Sequence[FileChange], what: str) -> InspectedFile:
    """There is something on disk that the edit cannot be compared with."""
    if file.diff.kind is ChangeKind.DELETE:
        return _noted(file, what)
    if not any(change.is_described for change in changes):
        return _noted(_noted(file, what), "" if file.diff.moved_to else NO_DIFF)
    if file.diff.kind is ChangeKind.CREATE:
        file = _noted(replace(file, diff=replace(file.diff, kind=ChangeKind.EDIT)), "overwrites the file")
    return _noted(_as_told(file, changes), what, f"cannot be compared with the agent's diff: {what}.")


def _compared(file: InspectedFile, changes: Sequence[FileChange], before: TextFile) -> InspectedFile:
    exists, diff = file.mode is not None, file.diff
    if diff.kind is ChangeKind.DELETE:
        if not exists:
            return _noted(_as_told(file, changes), "there is no such file")
        return replace(file, diff=replace(diff, hunks=compare(before.text, "")), original=before)
    kind = ChangeKind.RENAME if diff.moved_to else ChangeKind.EDIT if exists else ChangeKind.CREATE
    if not any(change.is_described for change in changes):
        file = replace(file, diff=replace(diff, kind=kind))
        return file if diff.moved_to else _noted(file, NO_DIFF)
    after = fit(before, changes)
    if after is None:
        why = "it may have changed since the agent read it" if exists else "there is no such file"
        return _noted(_as_told(file, changes), "as the agent describes it", f"does not fit the agent's diff: {why}.")
    if "\0" in after.text:
        file = replace(file, diff=replace(diff, kind=kind, hunks=()))
        return _noted(file, f"binary content, {disk.size_text(len(after.text))}")
    hunks = compare(before.text, after.text)
    file = replace(file, diff=replace(diff, kind=kind, hunks=hunks), original=before if after.places == 1 else None)
    if after.overwrites:
        file = _noted(file, "overwrites the file")
    if not hunks and not diff.moved_to:
        file = _noted(file, "no change" if exists else "empty file")
    if after.places > 1:
        file = _noted(
            file, "", f"has the replaced text in {after.places} places. All are shown; one or all will change."
        )
    old, new = line_endings(before.text), line_endings(after.text)
    if old and new and old != new:
        file = _noted(file, "", f"gets other line endings: {old} becomes {new}.")
    if before.encoding != "utf-8" or before.as_utf8 != before.text:
        file = _noted(file, "", "is not UTF-8, so the agent's own write may damage other characters in it.")
    return file


def _hidden_in_request(request: PermissionRequest) -> Iterator[str]:
    footprint = request.footprint
    paths = [*footprint.reads, *footprint.paths, *footprint.changed_paths]
    yield from _hidden("The command", footprint.command or "")
    yield from _hidden("The directory", footprint.directory or "", also="\n\t")
    yield from _hidden("The URL", " ".join(footprint.urls), also="\n\t")
    yield from _hidden("A path", " ".join(paths), also="\n\t")
    yield from _hidden("The request", request.detail.replace("\r\n", "\n"))


def _hidden_in_diff(diff: FileDiff) -> Iterator[str]:
    changed = "".join(line for hunk in diff.hunks for line in hunk.lines if line[0] != " ")
    return _hidden(f"The diff of {reveal(diff.path)}", changed.replace("\r\n", "\n"))


def _hidden(what: str, text: str, also: str = "") -> Iterator[str]:
    if characters := hidden_in(text) | {character for character in also if character in text}:
        found = [escape(character) for character in sorted(islice(characters, _MOST_SOUGHT), key=text.find)]
        more = " …" if len(found) > _ESCAPES_NAMED else ""
        yield f"{what} holds hidden characters: {' '.join(found[:_ESCAPES_NAMED])}{more}"
