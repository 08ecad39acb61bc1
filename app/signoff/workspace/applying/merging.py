"""Merges what is ticked onto the user's files in the store, and then writes that."""

from collections.abc import Mapping

from signoff.core.applying import Applied, AppliedChange, ApplyFile, ApplyPlan, Conflict, Merged, Ticks
from signoff.core.failure import SignoffError
from signoff.core.review import Moment
from signoff.core.text import count, listed
from signoff.core.value import replace
from signoff.workspace.applying import hunks
from signoff.workspace.applying.git_merge import merge_trees
from signoff.workspace.applying.held_copy import HeldCopy
from signoff.workspace.applying.history import Event, Kind
from signoff.workspace.applying.planning import blocked
from signoff.workspace.applying.writes import folder_modes, obstacles, writes_for
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git_diffs import Pair, Side
from signoff.workspace.git_trees import Trees, version_on

_NAMES_SHOWN = 5


def merge(copy: HeldCopy, plan: ApplyPlan, ticked: Ticks) -> Merged:
    copy.require_base(plan.base)
    trees, files = copy.trees, {file.path: file for file in plan.files if file.path in ticked}
    if not files:
        raise SignoffError("Nothing to apply", "No file is ticked.")
    every = trees.changes(plan.base, plan.copy, finds_renames=True)
    pairs = [(old, new) for old, new in every if new.path in files]
    for name, other in blocked(pairs, [old.path for old, new in every if old.mode and new.path not in files]):
        raise SignoffError(
            f"{name} cannot be applied alone", f"It needs the place of {other}.", "Tick both or neither."
        )
    parts = {name for name, file in files.items() if file.is_divisible and not file.all_hunks <= ticked[name]}
    edits: dict[str, FileVersion | None] = {old.path: None for old, _ in pairs if old.mode}
    for old, new in pairs:
        edits[new.path] = version_on(new)
        if new.path in parts:
            chosen = [hunk for index, hunk in enumerate(files[new.path].diff.hunks) if index in ticked[new.path]]
            data = hunks.with_hunks(trees.read(old.blob), trees.read(new.blob), chosen)
            edits[new.path] = trees.save(Content(data, new.mode))
    taken, project = trees.edited(plan.base, edits), plan.project or copy.store.snapshot_project()
    result = merge_trees(trees, copy.root, plan.base, taken, project, into_copy=False)
    conflicts = result.conflicts or tuple(obstacles(copy.root, trees.changes(project, result.tree)))
    if result.conflicts:
        users = {new.path: (old, new) for old, new in trees.changes(plan.base, project) if old.mode and new.mode}
        conflicts = tuple(_with_hunks(trees, each, files.get(each.path), users, ticked) for each in conflicts)
    left = sum(file.is_work for file in plan.files if file.path not in files) + len(parts)
    return Merged(plan.base, taken, project, "" if conflicts else result.tree, conflicts, len(files), left)


def apply(copy: HeldCopy, merged: Merged, moment: Moment, *, is_checked: bool) -> Applied:
    """A check belongs to the whole tree. Without one, only the files that are written must be as they were merged."""
    if merged.conflicts:
        raise SignoffError("Nothing was applied", f"{count(len(merged.conflicts), 'file')} in conflict.")
    copy.require_base(merged.base)
    if is_checked and (since := copy.trees.changes(merged.project, copy.store.snapshot_project())):
        names = [new.path for _, new in since]
        why = f"Your files changed after they were merged: {listed(names, _NAMES_SHOWN)}."
        raise SignoffError("Nothing was applied", why, "Apply again.")
    pairs = copy.trees.changes(merged.project, merged.tree, finds_renames=True)
    writes = writes_for(copy.root, pairs)
    files = tuple(write.file for write in writes)
    paths = tuple(sorted(file.path for file in files))
    copy.write(Event(Kind.APPLY, merged.base, merged.taken, moment, files, folder_modes(copy.root, paths)), writes)
    summary = f"Applied {count(merged.files, 'file')}" + ("" if files else ", which the project already had")
    if merged.left:
        summary += f"; {count(merged.left, 'file')} with unapplied changes left in the copy"
    changes = sorted((_change(old, new) for old, new in pairs), key=lambda change: change.path)
    return Applied(summary, paths, merged.left, tuple(changes))


def _with_hunks(
    trees: Trees, conflict: Conflict, file: ApplyFile | None, users: Mapping[str, Pair], ticked: Ticks
) -> Conflict:
    """`users` has the files that the user has edited since the base."""
    if not (file and file.is_divisible and file.path in users):
        return conflict
    old, new = users[file.path]
    found = hunks.overlapping(trees.read(old.blob), trees.to_compare(new.blob), file.diff.hunks)
    return replace(conflict, hunks=tuple(index for index in found if index in ticked[file.path]))


def _change(old: Side, new: Side) -> AppliedChange:
    if old.path != new.path:
        return AppliedChange("R", new.path, old.path)
    return AppliedChange("M" if old.mode and new.mode else "A" if new.mode else "D", new.path)
