"""Checks the user's index out into a new copy while the project is still being read. Most files are as it has them.

Those that are not are put right afterwards. On the way, the index gets the times of the new files, so that neither our
git nor the copy's own has to read them all again.
"""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from signoff.workspace.copies.blobs import quoted
from signoff.workspace.copies.snapshots import Snapshots
from signoff.workspace.copies.tracked import Tracked
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import git_folder

# A later version may mark entries as sparse or as not yet added.
_PLAIN_HEADER = b"DIRC\0\0\0\2"
_AHEAD_NS = 10 * 10**9


@contextmanager
def early_checkout(store: Git, project_root: Path, copy: Snapshots) -> Iterator[bool]:
    """Yields whether it is under way. It is only for an index with no conflict and no flag."""
    objects = list(Tracked(store, project_root, is_trusted=True).object_folders([""]))
    if not (objects and _take_plain_index(git_folder(project_root), copy)):
        yield False
        return
    git = copy.git.having(GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(objects[0]))
    # A file that it fails to write, as in a partial clone, is one of those to be put right.
    with git.started("checkout-index", "--all", "--index", "--force", accept=(0, 1, 128)) as finish:
        yield True
        finish()


def put_right(copy: Snapshots, tree: str) -> Path:
    """Makes the files those of `tree`. Returns an index for the copy's own git, with the entries of the user's."""
    own = copy.index.with_name("own.index")
    shutil.copyfile(copy.index, own)
    git = copy.git.having(GIT_INDEX_FILE=own)
    _vouch_for(own, copy.index)
    with ThreadPoolExecutor(1, "checkout") as thread:
        reset = thread.submit(copy.reset_to, tree)
        fields = nul_split(git.run("diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", tree))
        # Entered anew, they lose their sizes, by which git would take a filtered file for a changed one.
        pairs = zip(fields[::2], fields[1::2], strict=True)
        rows = [f"{head[8:14]} {head[56:96]}\t{name}" for head, name in pairs if not head.endswith("D")]
        if rows:
            git.run("update-index", "-z", "--index-info", feed=nul_joined(rows))
        _vouch_for(own)
        reset.result()
    return own


def _take_plain_index(source: Path, copy: Snapshots) -> bool:
    if not (source / "index").is_file() or any(source.glob("sharedindex.*")):
        return False
    with Path(shutil.copyfile(source / "index", copy.index)).open("rb") as file:
        is_plain = file.read(len(_PLAIN_HEADER)) == _PLAIN_HEADER
    if is_plain:
        listing = copy.git.run("ls-files", "-v", "-z", accept=(0, 128))
        is_plain = bool(listing) and (b"\0" + listing).count(b"\0H ") == listing.count(b"\0")
    if not is_plain:
        copy.index.unlink()
    return is_plain


def _vouch_for(*indexes: Path) -> None:
    """git reads each file that is no older than its index. Here nobody else can have changed one."""
    for index in indexes:
        os.utime(index, ns=(time.time_ns() + _AHEAD_NS,) * 2)
