"""git's own merge of three trees. The store defines no merge driver and no filter, so no other program runs."""

import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from signoff.core.applying import Conflict
from signoff.core.value import Value
from signoff.workspace.applying.line_endings import with_users_endings
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.git import Git, nul_split
from signoff.workspace.git_trees import Trees

COPY_LABEL = "HEAD"
PROJECT_LABEL = "USER_HEAD"
"""In a merge into the copy, git puts these in conflict markers, and after the name of a file that it moves aside."""
_BASE, _COPY, _PROJECT = 1, 2, 3
_UNKNOWN_OPTION = 129
_IDENTITY = {"user.name": "signoff", "user.email": "signoff@localhost"}
_BY_STAGES = {
    (_BASE, _COPY): "changed in the copy, and deleted in the project",
    (_BASE, _PROJECT): "deleted in the copy, and changed in the project",
    (_BASE,): "renamed differently on the two sides",
    (_COPY,): "the copy puts it here, but the project renamed or replaced it or its folder",
    (_PROJECT,): "the project puts it here, but the copy renamed or replaced it or its folder",
}


class TreeMerge(Value):
    tree: str
    """With markers where lines conflict."""
    conflicts: tuple[Conflict, ...] = ()
    unresolved: tuple[str, ...] = ()
    """The paths in `tree` that a conflict is about."""
    dropped: Mapping[str, FileVersion] = {}
    """The project's version of each file in conflict that cannot hold markers. A merge into the copy leaves it out."""


def merge_trees(trees: Trees, project_root: Path, base: str, copy: str, project: str, *, into_copy: bool) -> TreeMerge:
    """Where git finds a conflict, it tries again with the user's line endings on all sides."""
    result = _merge(trees, project_root, base, copy, project, into_copy=into_copy)
    if result.unresolved:
        alike = with_users_endings(trees, base, copy, project, set(result.unresolved))
        if alike != (base, copy):
            return _merge(trees, project_root, *alike, project, into_copy=into_copy)
    return result


def _merge(trees: Trees, project_root: Path, base: str, copy: str, project: str, *, into_copy: bool) -> TreeMerge:
    """git's merge is not quite symmetric, so the side that gets the result is its `HEAD`."""
    if project in (base, copy):
        return TreeMerge(copy)
    if copy == base:
        return TreeMerge(project)
    git = trees.git.setting(_IDENTITY)
    parent = git.line("commit-tree", "-m", "base", base)
    with tempfile.TemporaryDirectory(prefix="signoff-merge-") as scratch:
        # This git folder names the two sides. It takes only objects from the store, whose attributes hide the user's.
        own = Path(scratch, "git")
        for name in ("info", "refs"):
            (own / name).mkdir(parents=True)
        for label, tree in zip(
            (COPY_LABEL, PROJECT_LABEL), (copy, project) if into_copy else (project, copy), strict=True
        ):
            (own / label).write_bytes(git.run("commit-tree", "-m", label, "-p", parent, tree))
        git = git.having(GIT_DIR=own, GIT_OBJECT_DIRECTORY=Path(git.variables["GIT_DIR"], "objects"))
        # The work tree is only read, for built-in attributes such as `merge=union`.
        tree, is_clean, entries = _without_files(git.at(project_root)) or _in_empty_checkout(git, own)
    if is_clean:
        return TreeMerge(tree)
    stages = _stages(entries, (_BASE, _COPY, _PROJECT) if into_copy else (_BASE, _PROJECT, _COPY))
    dropped = dict(_dropped(trees, tree, stages))
    conflicts = {_without_label(path): _why(path, versions, path in dropped) for path, versions in stages.items()}
    conflicts = conflicts or {".": "one side added files to a folder that the other split up"}
    return TreeMerge(tree, tuple(Conflict(*item) for item in sorted(conflicts.items())), tuple(stages), dropped)


def _without_files(git: Git) -> tuple[str, bool, list[str]] | None:
    """The tree, whether it is clean, and the index entries in conflict. None before git 2.38."""
    arguments = ("merge-tree", "--write-tree", "-z", COPY_LABEL, PROJECT_LABEL)
    if not (output := nul_split(git.run(*arguments, accept=(0, 1, _UNKNOWN_OPTION)))):
        return None
    # After a conflict, and only then, an empty word follows the entries.
    tree, *rest = output
    return tree, not rest, rest[: rest.index("")] if rest else []


def _in_empty_checkout(git: Git, own: Path) -> tuple[str, bool, list[str]]:
    """The same merge, but slower, since it needs an index of all files."""
    (own / "info" / "sparse-checkout").write_text("!/*\n")
    (checkout := own.with_name("checkout")).mkdir()
    git = git.at(checkout).setting({"core.sparseCheckout": "true"})
    git.run("read-tree", "-m", "-u", COPY_LABEL)
    said = git.run("merge", "--no-commit", "--no-ff", "--strategy=ort", PROJECT_LABEL, accept=(0, 1))
    tree = git.line("rev-parse", "--verify", "AUTO_MERGE")
    return tree, b"\nAutomatic merge failed;" not in b"\n" + said, nul_split(git.run("ls-files", "--unmerged", "-z"))


def _stages(entries: Iterable[str], sides: tuple[int, int, int]) -> dict[str, dict[int, FileVersion]]:
    stages: dict[str, dict[int, FileVersion]] = {}
    for entry in entries:
        head, path = entry.split("\t", 1)
        mode, blob, stage = head.split()
        stages.setdefault(path, {})[sides[int(stage) - 1]] = FileVersion(blob, int(mode, 8))
    return stages


def _without_label(path: str) -> str:
    return path.removesuffix(f"~{COPY_LABEL}").removesuffix(f"~{PROJECT_LABEL}")


def _why(path: str, versions: Mapping[int, FileVersion], is_dropped: bool) -> str:
    if path != _without_label(path):
        return "it is a different kind of thing on each side: a file, a folder or a link"
    if why := _BY_STAGES.get(tuple(sorted(versions))):
        return why
    if is_dropped:
        kind = "link" if stat.S_ISLNK(versions[_COPY].mode) else "binary file"
        return f"both sides {'changed' if _BASE in versions else 'added'} this {kind}"
    return "both sides changed the same lines" if _BASE in versions else "both sides added it, differently"


def _dropped(trees: Trees, tree: str, stages: dict[str, dict[int, FileVersion]]) -> Iterator[tuple[str, FileVersion]]:
    for path, versions in stages.items():
        ours, theirs = versions.get(_COPY), versions.get(_PROJECT)
        if ours and theirs and ours.blob != theirs.blob and trees.blob_at(tree, path) in (ours.blob, theirs.blob):
            yield path, theirs
