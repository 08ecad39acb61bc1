"""Decides whose doing a change was. In doubt it is not ours, because undo must never take another's work."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from signoff.core.tools import ChangeKind, FileChange
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.checkpoints.merging import Conflict, merge_bytes
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.checkpoints.steps import Origin, Step, ToolRun
from signoff.workspace.disk import Content, Stamp
from signoff.workspace.encoding import TextFile, decode
from signoff.workspace.fitting import fit

NOT_THE_AGENT = "not by this session's tools"
_TITLE_LIMIT = 200


@dataclass(slots=True)
class Claim:
    """A tool that may be writing now."""

    tool_id: str | None
    command: str | None = None
    edits: dict[str, list[FileChange]] = field(default_factory=dict)
    """By path in the project. Each is used up by the first change to that file."""
    beyond: dict[Path, Stamp] = field(default_factory=dict)
    """The files of its edits that no checkpoint holds, as they were last seen."""
    is_timed: bool = True
    """We know when it began and when it ends."""
    is_our_write: bool = False
    """We wrote its files ourselves, whatever they hold."""
    activity: int = 0


def edits_by_path(changes: Sequence[FileChange], directory: Path) -> dict[str, list[FileChange]]:
    """Only what lies in the project. A move is a deletion and a creation."""
    found: dict[str, list[FileChange]] = {}
    for change in changes:
        parts = [change]
        if change.moved_to:
            parts = [FileChange(change.path, ChangeKind.DELETE), FileChange(change.moved_to, ChangeKind.RENAME)]
        for part in (part for part in parts if disk.is_possible(part.path)):
            path = directory / part.path
            # A write goes through a link, or replaces it.
            for place in {disk.followed(path), disk.followed(path.parent) / path.name}:
                if _is_in_reach(place, directory):
                    found.setdefault(str(place.relative_to(directory)), []).append(part)
    return found


def out_of_reach(changes: Sequence[FileChange], directory: Path) -> dict[Path, Stamp]:
    places = (disk.followed(directory / path) for change in changes for path in (change.path, change.moved_to) if path)
    return {place: disk.stamp_of(disk.status_of(place)) for place in places if not _is_in_reach(place, directory)}


def changes_out_of_reach(claim: Claim) -> Iterator[Step]:
    """Undo cannot take these back, but it must say so."""
    for place, stamp in list(claim.beyond.items()):
        if disk.stamp_of(disk.status_of(place)) != stamp:
            del claim.beyond[place]
            yield Step(str(place), None, None, "outside the project, or in .git", Origin.EDIT)


def _is_in_reach(place: Path, directory: Path) -> bool:
    return directory in place.parents and ".git" not in place.relative_to(directory).parts


def attribute(step: Step, claims: Sequence[Claim], store: ObjectStore) -> Iterator[Step]:
    """Splits a step that holds an edit and more."""
    editors = [claim for claim in claims if step.path in claim.edits]
    if not editors:
        yield _by_command(step, claims)
        return
    edits = [claim.edits[step.path] for claim in editors]
    explained = step if any(claim.is_our_write for claim in editors) else _explained(step, edits, store)
    if explained is None:
        is_timed = any(claim.is_timed for claim in editors)
        yield replace(step, origin=Origin.COMMAND if is_timed else Origin.UNSURE, label="while an edit of it ran")
    else:
        yield replace(explained, origin=Origin.EDIT)
        if explained.after != step.after:
            yield _by_command(replace(step, before=explained.after), claims, "along with the edit: a formatter, or you")
    if len(editors) == 1:  # of several, some may still be to come
        del editors[0].edits[step.path]


def _by_command(step: Step, claims: Sequence[Claim], otherwise: str = NOT_THE_AGENT) -> Step:
    commands = [claim for claim in claims if claim.command is not None]
    if timed := [claim for claim in commands if claim.is_timed]:
        return replace(step, origin=Origin.COMMAND, label=f"by {_titles(timed)}")
    if commands:
        return replace(step, origin=Origin.UNSURE, label=f"perhaps by {_titles(commands)}")
    return replace(step, origin=Origin.OTHER, label=otherwise)


def _titles(claims: Sequence[Claim]) -> str:
    titles = " or ".join(dict.fromkeys(f"`{claim.command}`" for claim in claims))
    return titles if len(titles) <= _TITLE_LIMIT else titles[:_TITLE_LIMIT] + "…"


def _explained(step: Step, edits: Sequence[Sequence[FileChange]], store: ObjectStore) -> Step | None:
    """As much of the step as the edits account for."""
    last = edits[-1][-1]
    if step.unsaved:
        return None
    if step.after is None:
        return step if last.kind is ChangeKind.DELETE else None
    if last.kind is ChangeKind.RENAME and not last.is_described:
        return step
    before, after = store.load(step.before), store.load(step.after)
    assert after
    old = before.data if before else b""
    changes = [change for edit in edits for change in edit]
    expected = _expected(old, changes)
    if expected is None or expected == old != after.data:
        return None
    if _includes(old, expected, after.data):  # the edit, or a part of it
        return step
    if _includes(old, after.data, expected):
        return replace(step, after=store.save(Content(expected, (before or after).mode)))
    return None


def _expected(old: bytes, changes: Sequence[FileChange]) -> bytes | None:
    file = decode(old) or TextFile()
    result = fit(file, changes)
    try:
        return file.encode(result.text) if result else None
    except UnicodeEncodeError:
        return None


def _includes(base: bytes, whole: bytes, part: bytes) -> bool:
    try:
        return merge_bytes(base, whole, part) == whole
    except Conflict:
        return False


def contested(step: Step, directory: Path, rivals: Sequence[ToolRun]) -> Step:
    """The step, in the light of what other sessions did meanwhile."""
    if step.origin is Origin.EDIT or not rivals:
        return step
    path = str(directory / step.path)
    meanwhile = [rival for rival in rivals if rival.since <= step.until and (rival.until or step.until) >= step.since]
    if any(rival.paths and path in rival.paths for rival in meanwhile):
        label = "another session edited it"
    elif any(rival.paths is None and _overlap(rival.directory, directory) for rival in meanwhile):
        label = "another session ran a command"
    else:
        return step
    if step.origin in (Origin.OTHER, Origin.LATER):
        return replace(step, label=label)
    return replace(step, origin=Origin.UNSURE, label=f"{label}; or {step.label.removeprefix('perhaps ')}")


def _overlap(one: str, other: Path) -> bool:
    return os.path.commonpath([one, other]) in (one, str(other))
