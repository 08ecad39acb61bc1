"""Works out what each file would hold without certain steps, and keeps whatever else happened to it."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from signoff.core.diffs import FileDiff, compare
from signoff.core.review import ChangedFile, Group
from signoff.core.tools import ChangeKind
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.merging import Conflict, merge
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.disk import Content
from signoff.workspace.encoding import TextFile, decode
from signoff.workspace.writing.swaps import fingerprint, folder_obstacle

_DIFF_BUDGET = 20 * disk.MEGABYTE
_LABELS_SHOWN = 3
_ARRIVED = "ignored or elsewhere before"


class ChosenSteps(Value):
    """The steps of one file that go together."""

    key: str
    path: str
    steps: tuple[Step, ...]
    group: Group
    label: str
    is_relinked: bool


class Rewind(Value):
    selection: ChosenSteps
    current: Content | None = None
    result: Content | None = None
    problem: str = ""
    is_conflict: bool = False

    @property
    def seen(self) -> str:
        return fingerprint(self.current)


def selections(steps: Sequence[Step]) -> list[ChosenSteps]:
    """Ours first. A file that others changed too comes twice: with our steps, and with all of them."""
    by_path: dict[str, list[Step]] = {}
    for step in steps:
        by_path.setdefault(step.path, []).append(step)
    found = []
    for path, every in sorted(by_path.items()):
        ours = [step for step in every if step.origin.is_ours]
        others = [step for step in every if not step.origin.is_ours]
        is_relinked = any(step.is_relinked for step in every)
        if ours:
            found.append(ChosenSteps(path, path, joined(ours), _group(ours), _label(ours), is_relinked))
        if others:
            group = Group.LATER if all(step.origin is Origin.LATER for step in others) else Group.OTHER
            key, label = (path + "\0", f"ours and the rest: {_label(others)}") if ours else (path, _label(others))
            found.append(ChosenSteps(key, path, joined(every), group, label, is_relinked))
    return sorted((selection for selection in found if selection.steps), key=lambda selection: selection.group)


def _group(ours: Sequence[Step]) -> Group:
    if any(step.has_arrived for step in ours):
        return Group.HELD
    return Group.EDIT if all(step.origin is Origin.EDIT for step in ours) else Group.COMMAND


def _label(steps: Sequence[Step]) -> str:
    labels = list(dict.fromkeys(step.label for step in steps if step.label))
    label = ", ".join(labels[:_LABELS_SHOWN]) + (", …" if len(labels) > _LABELS_SHOWN else "")
    return "; ".join(filter(None, (label, _ARRIVED))) if any(step.has_arrived for step in steps) else label


def joined(steps: Sequence[Step]) -> tuple[Step, ...]:
    """One file's steps, with those that follow on each other made into one."""
    runs: list[Step] = []
    for step in steps:
        if runs and not (step.unsaved or runs[-1].unsaved) and runs[-1].after == step.before:
            runs[-1] = replace(runs[-1], after=step.after)
        else:
            runs.append(step)
    return tuple(run for run in runs if run.unsaved or run.before != run.after)


def current_content(directory: Path, name: str) -> Content | None:
    """As a checkpoint sees it: a folder is no file, and nor is one behind a link."""
    path = directory / name
    status = disk.status_of(path)
    if (status and stat.S_ISDIR(status.st_mode)) or disk.followed(path.parent) != path.parent:
        return None
    return disk.read(path, disk.GROWN_LIMIT)


def rewind(journal: Journal, selection: ChosenSteps) -> Rewind:
    if why := next((step.unsaved for step in selection.steps if step.unsaved), ""):
        return Rewind(selection, problem=f"not saved: {why}")
    try:
        current = result = current_content(journal.directory, selection.path)
    except disk.Unreadable as obstacle:
        return Rewind(selection, problem=f"it is now {obstacle}")
    try:
        for step in reversed(selection.steps):
            result = merge(journal.store.load(step.after), result, journal.store.load(step.before))
    except Conflict as conflict:
        return Rewind(selection, current, journal.store.load(selection.steps[0].before), f"conflict: {conflict}", True)
    problem = "" if current == result else folder_obstacle(journal.directory / selection.path, journal.directory)
    return Rewind(selection, current, result, problem)


def described(
    rewinds: Iterator[Rewind], sides: Callable[[Rewind], tuple[Content | None, Content | None]]
) -> tuple[ChangedFile, ...]:
    """`sides` gives the old and the new side of the diff. A file that would stay as it is, is left out."""
    files, budget = [], _DIFF_BUDGET
    for one in rewinds:
        selection = one.selection
        if one.current == one.result and (one.is_conflict or not one.problem):
            continue
        old, new = sides(one)
        diff = diff_of(selection.path, old, new, with_lines=budget > 0)
        budget -= sum(len(line) + 60 for hunk in diff.hunks for line in hunk.lines)
        files.append(ChangedFile(selection.key, diff, selection.group, selection.label, one.problem, one.seen))
    return tuple(files)


def diff_of(path: str, old: Content | None, new: Content | None, with_lines: bool = True) -> FileDiff:
    kind = ChangeKind.CREATE if new and not old else ChangeKind.DELETE if old and not new else ChangeKind.EDIT
    links = [os.fsdecode(side.data) for side in (old, new) if side and side.is_link]
    if any(side and len(side.data) > disk.FILE_LIMIT for side in (old, new)):
        return FileDiff(path, kind, note=f"too large to compare, {_sizes(old, new)}")
    before, after = (decode(side.data) if side and not side.is_link else TextFile() for side in (old, new))
    notes = [f"a link to {', then to '.join(links)}"] if links else []
    if old and new and not links and old.mode != new.mode:
        notes.append(f"mode {stat.S_IMODE(old.mode):o} becomes {stat.S_IMODE(new.mode):o}")
    if before is None or after is None:
        return FileDiff(path, kind, note="; ".join([f"binary file, {_sizes(old, new)}", *notes]))
    if old and new and before.mark != after.mark:
        notes.append("the byte order mark changes")
    if not with_lines:
        notes.append("too many changes to show them all")
    return FileDiff(path, kind, compare(before.text, after.text) if with_lines else (), note="; ".join(notes))


def _sizes(*sides: Content | None) -> str:
    return ", then ".join(disk.size_text(len(side.data)) for side in sides if side)
