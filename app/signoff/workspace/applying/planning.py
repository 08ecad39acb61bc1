"""Lists what a copy changed against its base, flags what needs a second look, and says what cannot be applied."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath

from signoff.core.applying import ApplyFile, ApplyPlan, Skipped
from signoff.core.diffs import FileDiff
from signoff.core.value import replace
from signoff.workspace.applying import hunks, links
from signoff.workspace.applying.git_merge import COPY_LABEL, PROJECT_LABEL
from signoff.workspace.applying.git_names import GitNames
from signoff.workspace.applying.held_copy import HeldCopy
from signoff.workspace.applying.history import History
from signoff.workspace.applying.taking_back import taken_back
from signoff.workspace.applying.uncommitted import removed_work
from signoff.workspace.checks.origins import origins
from signoff.workspace.copies.unmerged import unmerged_work, why_skipped
from signoff.workspace.git_diffs import Pair, diffs_of
from signoff.workspace.git_trees import Trees

_MARKER = re.compile(rf"^(?:<+ {COPY_LABEL}|>+ {PROJECT_LABEL})\b".encode(), re.MULTILINE)


def plan(copy: HeldCopy, is_protected: Callable[[str], bool], *, merges_at_once: bool) -> ApplyPlan:
    """In a large project the two snapshots are most of an apply's time, so with no review they run side by side."""
    with ThreadPoolExecutor(1, "snapshot") as thread:
        project = thread.submit(copy.store.snapshot_project) if merges_at_once else None
        offered = _plan(copy, is_protected, project.result if project else copy.store.snapshot_project)
        return replace(offered, project=project.result()) if project else offered


def _plan(copy: HeldCopy, is_protected: Callable[[str], bool], project: Callable[[], str]) -> ApplyPlan:
    base, snapshot = copy.store.base(), copy.store.snapshot_copy()
    git_names, pairs, skipped = GitNames(copy.root), [], []
    for old, new in copy.trees.changes(base, snapshot, finds_renames=True):
        if old.path in git_names or new.path in git_names:
            skipped.append(Skipped(new.path, "in a git folder"))
        else:
            pairs.append((old, new))
    flags = {new.path: "a protected path" for old, new in pairs if is_protected(old.path) or is_protected(new.path)}
    made, history = origins(copy.store, base, snapshot), copy.history()
    flags = {
        **made,
        **dict(taken_back(copy, history, pairs)),
        **dict(removed_work(copy, history, base, pairs)),
        **dict(_unresolved(copy, history, pairs)),
        **_escaping(copy, pairs, is_protected, project),
        **flags,
    }
    held_back = [*(each.path for each in skipped), *(old.path for old, new in pairs if new.path in flags and old.mode)]
    flags = {**{name: f"it needs the place of {other}" for name, other in blocked(pairs, held_back)}, **flags}
    skipped += (Skipped(each.path, each.why) for each in copy.store.left_out())
    skipped += (Skipped(name, why_skipped(name)) for name in unmerged_work(copy.store))
    diffs = dict(diffs_of(copy.trees.git, pairs, "")) if pairs else {}
    artefacts = {path for path, origin in made.items() if not origin.may_be_work}
    files = (_file(copy.trees, pair, diffs[pair[1].path], flags, artefacts) for pair in pairs)
    return ApplyPlan(str(copy.root), base, snapshot, tuple(sorted(files, key=lambda file: file.path)), tuple(skipped))


def blocked(pairs: Sequence[Pair], staying: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each new path that needs a folder where one of these files stays, or is a file where such a file's folder is."""
    files = set(staying)
    folders = {str(folder): name for name in staying for folder in PurePath(name).parents}
    for name in (new.path for _, new in pairs if new.mode):
        above = (str(folder) for folder in PurePath(name).parents if str(folder) in files)
        if other := folders.get(name) or next(above, None):
            yield name, other


def _file(trees: Trees, pair: Pair, diff: FileDiff, flags: Mapping[str, str], artefacts: Collection[str]) -> ApplyFile:
    old, new = pair
    is_divisible = len(diff.hunks) > 1 and hunks.is_divisible(trees.read(old.blob), trees.read(new.blob), diff.hunks)
    renamed_from = old.path if old.path != new.path else ""
    return ApplyFile(diff, flags.get(new.path, ""), is_divisible, renamed_from, new.path not in artefacts)


def _escaping(
    copy: HeldCopy, pairs: Sequence[Pair], is_protected: Callable[[str], bool], project: Callable[[], str]
) -> dict[str, str]:
    changed: dict[str, str | None] = {old.path: None for old, _ in pairs if stat.S_ISLNK(old.mode)}
    changed |= {new.path: os.fsdecode(copy.trees.read(new.blob)) for _, new in pairs if stat.S_ISLNK(new.mode)}
    if not changed:
        return {}
    others = copy.trees.links(project())
    rows = {old.path: new.path for old, new in pairs}
    where = "outside the project, or to a protected path"
    return {
        rows.get(name, name): f"a link that leads {where}" if link == name else f"it makes the link {link} lead {where}"
        for name, link in links.escaping(copy.root, changed, others, is_protected).items()
    }


def _unresolved(copy: HeldCopy, history: History, pairs: Sequence[Pair]) -> Iterator[tuple[str, str]]:
    unresolved = history.unresolved

    def markers(blob: str, mode: int) -> int:
        return sum(len(_MARKER.findall(piece)) for piece in copy.trees.pieces(blob)) if stat.S_ISREG(mode) else 0

    for old, new in pairs if history.has_hand_over else ():
        if markers(new.blob, new.mode) > markers(old.blob, old.mode):
            yield new.path, "it still holds conflict markers"
        elif (new.path, new.blob) in unresolved:
            yield new.path, "it was in conflict with your changes, and is still as it was"
