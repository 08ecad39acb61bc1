"""Takes an apply back, or the undo of one. Whatever else happened to the files since stays."""

import stat
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

from signoff.core.diffs import FileDiff
from signoff.core.failure import SignoffError
from signoff.core.review import ChangedFile, Moment, UndoPlan, UndoResult
from signoff.core.text import count
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.applying.held_copy import HeldCopy, Write
from signoff.workspace.applying.history import Event, Kind, Written
from signoff.workspace.applying.writes import folder_modes, folders_of, hashed_at
from signoff.workspace.checkpoints.merging import Conflict, merge
from signoff.workspace.checkpoints.objects import version_of
from signoff.workspace.checkpoints.rewinding import diff_of
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git_diffs import MOST_BYTES
from signoff.workspace.git_trees import Trees, version_on
from signoff.workspace.writing.swaps import ABSENT, fingerprint, folder_obstacle, obstacle

_CONFLICTS_SHOWN = 10


class _Reversal(Value):
    current: Content | None = None
    result: Content | None = None
    problem: str = ""
    seen: str = ABSENT
    """The fingerprint of the file as it is."""
    large: int = 0
    """The size of the largest version, if that is too large to compare. Each content is then only a blob's name."""


def plan(copy: HeldCopy, now: Moment, *, is_redo: bool) -> UndoPlan | None:
    """None if there is nothing to take back, or a later turn or undo comes first."""
    history = copy.history()
    if (event := history.to_take_back(is_redo=is_redo)) is None:
        return None
    if now.has_undo_since(event.moment) if is_redo else now.has_turn_since(event.moment):
        return None
    if not copy.root.is_dir():
        raise SignoffError("No file can be restored", f"{copy.root} no longer exists.", "Put it back.")
    title = f"the apply to {copy.root.name}"
    return UndoPlan(len(history.events), title, tuple(_rows(copy, event)), is_redo, is_of_apply=True)


def take_back(copy: HeldCopy, previewed: UndoPlan, ticked: frozenset[str], moment: Moment) -> UndoResult:
    history, verb = copy.history(), "redo" if previewed.is_redo else "undo"
    event, again = history.to_take_back(is_redo=previewed.is_redo), f"Run /{verb} again for a new preview."
    if event is None or len(history.events) != previewed.entry:
        raise SignoffError("Nothing was changed", "The preview is out of date.", again)
    chosen = {row.key: row.seen for row in previewed.files if row.key in ticked and not row.problem}
    writes = []
    for file in (file for file in event.files if file.path in chosen):
        one = _reversal(copy, file)
        if one.problem or one.seen != chosen[file.path]:
            raise SignoffError("Nothing was changed", f"{file.path} changed after the preview.", again)
        before, after = (
            _saved(copy.trees, one, one.current, file.after),
            _saved(copy.trees, one, one.result, file.before),
        )
        writes.append(Write(Written(file.path, before, after), chosen[file.path]))
    left = {row.key: row.problem for row in previewed.files if row.key not in chosen}
    base, folders = copy.store.base(), folder_modes(copy.root, chosen)
    moved = _moved_base(copy.trees, base, event, chosen.keys(), left.keys())
    kind = Kind.REDO if previewed.is_redo else Kind.UNDO
    copy.write(Event(kind, base, moved, moment, tuple(write.file for write in writes), folders), writes)
    wanted = {name: folders.get(name, event.folders[name]) for name in folders_of(chosen) if name in event.folders}
    _restore_folders(copy.root, wanted)
    return _result(previewed.is_redo, len(writes), left)


def _rows(copy: HeldCopy, event: Event) -> Iterator[ChangedFile]:
    room, removed = MOST_BYTES, {copy.root / file.path for file in event.files if file.before is None}
    for file in sorted(event.files, key=lambda file: file.path):
        one, path = _reversal(copy, file), copy.root / file.path
        if one.current != one.result or one.problem:
            problem = one.problem or (one.result and obstacle(path, removed)) or folder_obstacle(path, copy.root)
            diff = diff_of(file.path, one.current, one.result, with_lines=room > 0)
            if one.large:
                diff = FileDiff(file.path, diff.kind, note=f"too large to compare, {disk.size_text(one.large)}")
            room -= sum(len(line) for hunk in diff.hunks for line in hunk.lines)
            yield ChangedFile(file.path, diff, problem=problem, seen=one.seen)


def _reversal(copy: HeldCopy, file: Written) -> _Reversal:
    sides, trees = (file.before, file.after), copy.trees
    try:
        found = hashed_at(copy.root, file.path)
        largest = max([found.size if found else 0, *(trees.size(side.blob) for side in sides if side)])
        large = largest if largest > disk.FILE_LIMIT else 0
        if large:
            named = (*sides, found.version if found else None)
            before, after, current = (Content(side.blob.encode(), side.mode) if side else None for side in named)
            seen = found.fingerprint if found else ABSENT
        else:
            before, after = (trees.load(side) if side else None for side in sides)
            seen = fingerprint(current := disk.read(copy.root / file.path) if found else None)
    except disk.Unreadable as what:
        return _Reversal(problem=f"it is now {what}")
    if large and current and current.data not in (side.data for side in (before, after) if side):
        return _Reversal(current, before, "conflict: it is large, and was changed since", seen, large)
    if file.is_masked and after and current and not current.is_link:
        after = replace(after, mode=current.mode)
    try:
        return _Reversal(current, merge(after, current, before), "", seen, large)
    except Conflict as conflict:
        return _Reversal(current, before, f"conflict: {conflict}", seen, large)


def _saved(trees: Trees, one: _Reversal, content: Content | None, likely: FileVersion | None) -> FileVersion | None:
    if content is None:
        return None
    if one.large:
        return FileVersion(content.data.decode(), content.mode)
    version = version_of(content)
    return version if likely and likely.blob == version.blob else trees.save(content)


def _moved_base(trees: Trees, base: str, event: Event, written: Set[str], left: Set[str]) -> str:
    """After the user's rename, a file has another path in the project than in the base. In doubt it counts as
    unapplied: offered once too often it merges as no change, but not offered it would be lost.
    """
    edits = {
        old.path: version_on(old)
        for old, _ in trees.changes(event.base_before, event.base_after)
        if old.path not in left and (event.kind is Kind.APPLY or old.path in written or not left)
    }
    return trees.edited(base, edits)


def _restore_folders(root: Path, modes: Mapping[str, int]) -> None:
    for name, mode in modes.items():
        with suppress(OSError):  # something else is there now, and the files are back in any case
            if disk.followed(folder := root / name) == folder:
                folder.mkdir(exist_ok=True)
                if stat.S_IMODE(folder.stat().st_mode) != mode:
                    folder.chmod(mode)


def _result(is_redo: bool, written: int, left: Mapping[str, str]) -> UndoResult:
    outcome = f"{count(written, 'file')} changed" if written else "No file was changed"
    if left:
        outcome += f"; {count(len(left), 'file')} left untouched"
    if written:
        summary = f"Applied again: {outcome}." if is_redo else f"The apply is undone: {outcome}. /redo takes this back."
    else:
        summary = f"The {'redo' if is_redo else 'undo'} was skipped: {outcome}." if left else f"{outcome}."
        summary += "" if is_redo else " The next /undo goes further back; /redo comes back."
    conflicts = [f"{path}: {why}" for path, why in left.items() if why]
    if len(conflicts) > _CONFLICTS_SHOWN:
        conflicts[_CONFLICTS_SHOWN - 1 :] = [f"and {len(conflicts) - _CONFLICTS_SHOWN + 1:,} more"]
    return UndoResult(summary, conflicts=tuple(conflicts), outcome=outcome)
