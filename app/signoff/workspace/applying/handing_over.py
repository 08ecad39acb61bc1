"""Brings the user's changes into the copy, with markers where they conflict. The user's files become its base."""

from collections.abc import Sequence

from signoff.core.applying import Conflict, Merged
from signoff.core.failure import SignoffError
from signoff.core.text import one_line
from signoff.core.value import Value
from signoff.workspace.applying.git_merge import COPY_LABEL, PROJECT_LABEL, merge_trees
from signoff.workspace.applying.git_names import GitNames
from signoff.workspace.applying.held_copy import HeldCopy
from signoff.workspace.applying.history import Event, Kind
from signoff.workspace.applying.writes import obstacles, writes_for
from signoff.workspace.git_trees import version_on

_NAMES_FOR_AGENT = 100


class HandOver(Value):
    written: int
    conflicts: tuple[Conflict, ...]


def hand_over(copy: HeldCopy, merged: Merged) -> HandOver:
    """It merges all of the copy, and not only what was ticked, so that none of the agent's work is lost."""
    copy.require_base(merged.base)
    trees, snapshot, project = copy.trees, copy.store.snapshot_copy(), copy.store.snapshot_project()
    result = merge_trees(trees, copy.root, merged.base, snapshot, project, into_copy=True)
    beside = {f"{path}~{PROJECT_LABEL}": version for path, version in result.dropped.items()}
    tree, git_names = trees.edited(result.tree, beside), GitNames(copy.copy_root)
    pairs = trees.changes(snapshot, tree, finds_renames=True)
    pairs = [(old, new) for old, new in pairs if old.path not in git_names and new.path not in git_names]
    for conflict in obstacles(copy.copy_root, pairs):
        why = f"{conflict.path}: in the copy, {conflict.why}."
        raise SignoffError("Your changes were not brought into the copy", why, "Move that away, and try again.")
    writes = writes_for(copy.copy_root, pairs)
    offered, in_conflict = trees.changes(project, tree), {*result.unresolved, *beside}
    unresolved = {new.path: new.blob for _, new in offered if new.path in in_conflict and version_on(new)}
    copy.write(Event(Kind.HAND_OVER, merged.base, project, unresolved=unresolved), writes)
    return HandOver(len(writes), (*result.conflicts, *obstacles(copy.root, offered)))


def prompt_for(conflicts: Sequence[Conflict]) -> str:
    lines = [f"- {one_line(conflict.path)}: {conflict.why}" for conflict in conflicts[:_NAMES_FOR_AGENT]]
    if len(conflicts) > len(lines):
        lines.append(f"- and {len(conflicts) - len(lines):,} more")
    return "\n".join(
        (
            "Your work conflicts with my files. Any changes of mine are now merged into your copy. Resolve these "
            "conflicts, keeping what both sides meant. The paths are relative to the top of the repository.",
            "",
            *lines,
            "",
            f"In conflict markers, {COPY_LABEL} is yours and {PROJECT_LABEL} is mine. A file that one side deleted and "
            "the other changed is there as it was changed. What cannot hold markers lies under its name with "
            f"~{COPY_LABEL} or ~{PROJECT_LABEL} added: leave no such file, and no marker. Where an ignored or "
            "secret file of mine is in the way, use another name, such as .env.example, and tell me what to add to "
            "mine. No git merge is in progress. Read a file again before you edit it.",
        )
    )
