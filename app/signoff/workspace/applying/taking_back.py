"""Finds the changes that take back what reached a copy's base after its start: by a hand-over, or by an apply.

The copy's git knows neither as committed, so `git stash` or `git reset --hard` there removes both.
"""

import re
from collections.abc import Iterator, Sequence

from signoff.workspace import disk
from signoff.workspace.applying.held_copy import HeldCopy
from signoff.workspace.applying.history import History, Kind
from signoff.workspace.applying.uncommitted import loses_lines, replaces_all
from signoff.workspace.copies import inside
from signoff.workspace.git_diffs import Pair
from signoff.workspace.git_trees import Trees
from signoff.workspace.repository import git_folder

_HANDED_OVER = "it takes back your changes, which came into the copy with a conflict"
_APPLIED = "it takes back an earlier apply"
_RESET = re.compile(rb"> (\d{1,12}) [-+]\d{4}\treset: ")


def taken_back(copy: HeldCopy, history: History, pairs: Sequence[Pair]) -> Iterator[tuple[str, str]]:
    """The path of each such change, and its flag."""
    if not (history.events and pairs):
        return
    changes, last_reset = {old.path: (old, new) for old, new in pairs}, _last_reset(copy)
    for number, event in enumerate(history.events, 1):
        # An agent may well undo what it wrote. So an apply counts only if git has since thrown changes away.
        is_exposed = event.kind is Kind.APPLY and last_reset >= int(history.file_of(number).stat().st_mtime)
        if is_exposed or event.kind is Kind.HAND_OVER:
            steps = copy.trees.changes(event.base_before, event.base_after)
            touched = ((step, changes[step[1].path]) for step in steps if step[1].path in changes)
            flag = _APPLIED if is_exposed else _HANDED_OVER
            yield from ((change[1].path, flag) for step, change in touched if _undoes(copy.trees, step, change))


def _last_reset(copy: HeldCopy) -> int:
    """When `git reset` or `git stash` last ran in the copy, as its reflog says. Zero if neither has."""
    folder, name = copy.copy_root, ".git/logs/HEAD"
    if not copy.store.record.is_sandbox:
        folder, name = git_folder(folder), "logs/HEAD"
    return max(map(int, _RESET.findall(inside.read_plain(folder, name, disk.FILE_LIMIT))), default=0)


def _undoes(trees: Trees, step: Pair, change: Pair) -> bool:
    (before, after), (old, new) = step, change
    if (new.mode, new.blob) == (before.mode, before.blob) != (old.mode, old.blob):
        return True
    if not (after.mode and old.mode) or old.blob in (before.blob, new.blob):
        return False
    if not new.mode:
        return True
    edited, earlier, now = (trees.to_compare(side.blob) for side in (after, old, new))
    if not before.mode:
        return replaces_all(edited, earlier, now)
    return loses_lines(trees.to_compare(before.blob), edited, earlier, now)
