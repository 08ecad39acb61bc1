"""Names the exact state of the files that a check tests, and tells two such states apart."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.core.value import Value
from signoff.processes.locks import try_lock
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk, listing
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import root_of

_LOCK_SECONDS = 60
_ABSENT = ["", ""]


class Change(Value):
    path: str
    was: str
    """The id of its content. Empty where there is no such file, as in `now`."""
    now: str


class Tree(Value):
    id: str
    """In a copy, git's own. In place nothing is saved, and it is the hash of `rows`."""
    root: Path
    """The top of the user's files."""
    rows: bytes = b""


def home_of(data: Path, root: Path) -> Path:
    """Where we keep what checks have shown of one project."""
    return data.absolute() / "checks" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def changes_in_store(git: Git, before: str, after: str) -> list[Change]:
    fields = nul_split(git.run("diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", before, after))
    rows = ((header.split(), path) for header, path in zip(fields[::2], fields[1::2], strict=True))
    return [
        Change(path, "" if status == "A" else was, "" if status == "D" else now)
        for (_, _, was, now, status), path in rows
    ]


def changes(before: Tree, after: Tree) -> list[Change]:
    old, new = _entries(before), _entries(after)
    paths = sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
    return [Change(path, old.get(path, _ABSENT)[1], new.get(path, _ABSENT)[1]) for path in paths]


def list_in_place(processes: ProcessGroup, data: Path, folder: Path) -> Tree:
    """What is tracked or not ignored in the repository that tracks `folder`, or else in `folder` itself.

    An index of ours remembers each file's hash, so only what was touched is read again.
    """
    root = root_of(folder) or folder
    if root != folder and not any(listing.tracked(processes, folder, [""])):
        root = folder  # as below a repository of dotfiles
    home = home_of(data, root)
    try:
        with _held(home / "lock", processes):
            (home / "ignore").write_bytes(
                os.fsencode(listing.inherited_rules(root, listing.users_ignore_file(processes)))
            )
            git = listing.private_git(processes, home, root, home / "ignore")
            (home / "index.lock").unlink(missing_ok=True)  # a kill left it
            try:
                rows = _refreshed(git, root)
            except SignoffError:  # a file changed while it was read, or the index is damaged
                if processes.is_cancelled:
                    raise
                (home / "index").unlink(missing_ok=True)
                rows = _refreshed(git, root)
    except OSError as error:
        remedy = f"Check that the disk has room and that {home} can be written."
        raise SignoffError("The files could not be listed", disk.cause_of(error), remedy) from error
    return Tree(hashlib.sha256(rows).hexdigest(), root, rows)


def _refreshed(git: Git, root: Path) -> bytes:
    with git.started("diff-files", "--name-only", "-z", "--no-renames") as touched:
        new = nul_split(listing.unindexed(git))
        indexed = nul_split(git.run("ls-files", "-z"))
        ignored = nul_split(git.run("ls-files", "-zci", "--exclude-standard"))
        tracked = set(listing.tracked(git.processes, root, [""]))
        unwanted = set(ignored) - tracked
        looked_at = {*new, *nul_split(touched()), *tracked.difference(indexed)} - unwanted
    real = disk.followed(root)
    # git does not look behind a link.
    folders = {each for each in set(map(os.path.dirname, looked_at)) if disk.followed(real / each) == real / each}
    present = {name for name in looked_at if os.path.dirname(name) in folders and _can_be_hashed(f"{root}/{name}")}
    if dropped := (unwanted | looked_at - present).intersection(indexed):
        git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_joined(dropped))
    if present:
        options = ("--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
        git.run("update-index", *options, feed=nul_joined(sorted(present)))
    return git.run("ls-files", "--stage", "-z")


def _can_be_hashed(path: str) -> bool:
    if (status := disk.status_of(path)) is None:
        return False
    return stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK))


def _entries(listed: Tree) -> Mapping[str, list[str]]:
    """The mode and the content's id of each file."""
    return {path: entry.split() for entry, _, path in (row.partition("\t") for row in nul_split(listed.rows))}


@contextmanager
def _held(path: Path, processes: ProcessGroup) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_SECONDS
    while (lock := try_lock(path)) is None:
        if processes.is_cancelled or time.monotonic() > deadline:
            why = f"Another session has held {path} for too long."
            raise SignoffError("The files could not be listed", why, kind=FailureKind.TIMEOUT)
        time.sleep(0.02)
    try:
        yield
    finally:
        lock.release()
