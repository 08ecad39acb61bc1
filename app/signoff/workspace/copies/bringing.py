"""Brings into a copy what no git tree holds: the ignored files that the config's `copy` names, and empty folders."""

import glob
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.copies.walking import Folders


def matches(project_root: Path, folder: Path | None, patterns: Collection[str], lacks: list[Failure]) -> list[str]:
    """From the top of the project down. `folder` is where the patterns start, and may lie above that."""
    found: set[str] = set()
    start = folder or project_root
    if start in project_root.parents:  # an entry for a folder of many projects
        start = project_root
    for pattern in patterns:
        names = glob.glob(pattern, root_dir=start, recursive=True, include_hidden=True)
        paths = [start / name for name in ([pattern] if os.path.lexists(start / pattern) else names)]
        paths = [
            path
            for path in paths
            if project_root in path.parents and ".git" not in path.relative_to(project_root).parts
        ]
        found.update(str(path.relative_to(project_root)) for path in paths)
        if not paths:
            lacks.append(
                Failure(
                    f"Nothing was copied for “{pattern}”",
                    f"No file in {start} matches it.",
                    "Check `copy` in the config.",
                )
            )
    return sorted(name for name in found if found.isdisjoint(inside.ancestors(name)))


def bring(
    processes: ProcessGroup, project_root: Path, root: Path, names: Collection[str], lacks: list[Failure]
) -> Iterator[str]:
    """Yields what it copied. Whatever the copy has stays, and no link in the copy is followed."""

    def copy_file(source: str, target: str) -> None:
        if processes.is_cancelled:
            raise SignoffError("Copying was cancelled")
        if stat.S_ISREG(os.stat(source).st_mode):
            shutil.copy2(source, target)

    for name in names:
        source, target = project_root / name, root / name
        if not inside.is_own_path(root, os.path.dirname(name)):
            lacks.append(Failure(f"{name} was not copied", "It lies behind a link."))
        elif target.is_dir() and source.is_dir() and not target.is_symlink():
            children = [f"{name}/{child}" for child in os.listdir(source) if child != ".git"]
            yield from bring(processes, project_root, root, children, lacks)
        elif not os.path.lexists(target):
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, target, symlinks=True, copy_function=copy_file, ignore=lambda *_: [".git"])
                else:
                    copy_file(str(source), str(target))
            except OSError as error:
                lacks.append(Failure(f"{name} was not copied whole", f"{disk.cause_of(error)[:300]}."))
            yield name


def bring_empty_folders(of_project: Folders, root: Path) -> None:
    """A program may need one, such as `logs`. One that has only ignored files counts as empty.

    One that ignores itself or has ignored folders does not: an empty `.venv` could pass for an installed one.
    """
    for path, folder in of_project.items():
        is_empty = not (folder.files or folder.folders or folder.odd or folder.ignored_folders or folder.rules)
        if is_empty and inside.is_own_path(root, path):
            with suppress(FileExistsError, NotADirectoryError):  # the copy has a file there
                (root / path).mkdir(parents=True, exist_ok=True)
