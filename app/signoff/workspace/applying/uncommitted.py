"""Finds the changes that remove work which was the user's, and not committed, when the copy was made."""

import hashlib
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from signoff.core.diffs import split_lines
from signoff.core.lost_edits import lost_edits
from signoff.workspace import disk
from signoff.workspace.applying.committed import Commit, by_repository
from signoff.workspace.applying.held_copy import HeldCopy
from signoff.workspace.applying.history import History
from signoff.workspace.encoding import decode
from signoff.workspace.git_diffs import Pair, Side
from signoff.workspace.git_trees import LARGE, Trees

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_TAKES_BACK = "it takes back your uncommitted changes"
_FEWEST_LINES = 4


def removed_work(copy: HeldCopy, history: History, base: str, pairs: Sequence[Pair]) -> Iterator[tuple[str, str]]:
    """The path of each such change, and its flag."""
    record, events = copy.store.record, history.events
    if record.is_from_commit or record.is_adopted or not pairs:
        return
    # What was applied since is in the base too, and is not the user's.
    at_first = {old.path: old for old, _ in copy.trees.changes(events[0].base_before if events else base, base)}
    committed: dict[str, tuple[Commit, Side]] = {}
    repositories = by_repository(copy.root, {side.path for pair in pairs for side in pair})
    in_repository = {path for paths in repositories.values() for path in paths}
    with ExitStack() as cleanup:
        for top, paths in repositories.items():
            commit = Commit(copy.trees.git, copy.root / top, "HEAD" if top else record.start, cleanup)
            files = commit.files([path.removeprefix(top) for path in paths])
            committed |= {top + path: (commit, file) for path, file in files.items()}
        for old, new in pairs:
            users = at_first.get(old.path, old)
            is_arrival = new.mode and (not old.mode or old.path != new.path)
            if is_arrival and new.path in committed and new.path not in at_first:
                commit, file = committed[new.path]
                if new.blob == file.blob or _is_same(commit.read(file), copy.trees.to_compare(new.blob)):
                    yield new.path, "it takes back your uncommitted " + ("rename" if old.mode else "deletion")
                    continue
            if not (old.mode and users.mode and old.path in in_repository):
                continue
            if old.path not in committed:
                if not new.mode:
                    yield new.path, "it deletes a file of yours that was never committed"
                elif replaces_all(*(copy.trees.to_compare(side.blob) for side in (users, old, new))):
                    yield new.path, "it leaves nothing of a file of yours that was never committed"
            elif flag := _flag(copy.trees, *committed[old.path], users, (old, new)):
                yield new.path, flag


def _flag(trees: Trees, commit: Commit, file: Side, users: Side, change: Pair) -> str:
    old, new = change
    if old.mode == users.mode != file.mode == new.mode and stat.S_ISREG(file.mode & users.mode):
        return _TAKES_BACK
    if users.blob == file.blob or old.blob == new.blob:
        return ""
    edited = trees.to_compare(users.blob)
    if _is_same(commit.read_raw(file), edited) or _is_same(committed := commit.read(file), edited):
        return ""
    is_filtered = not committed.startswith(_LFS_POINTER) and commit.has_filter(file.path)
    if is_filtered and commit.is_untouched(file.path):
        return ""
    if not new.mode:
        return "it deletes a file with uncommitted changes of yours"
    before, after = trees.to_compare(old.blob), trees.to_compare(new.blob)
    if _is_same(committed, after):
        return "" if _is_same(committed, before) else _TAKES_BACK
    if is_filtered and _lines(committed) is None:
        return "its filter hides whether your uncommitted changes are kept"
    return (
        _TAKES_BACK if not committed.startswith(_LFS_POINTER) and loses_lines(committed, edited, before, after) else ""
    )


def loses_lines(committed: bytes, edited: bytes, before: bytes, after: bytes) -> bool:
    """The change from `before` to `after` takes back an edit from `committed` to `edited`."""
    original, own, earlier, now = map(_lines, (committed, edited, before, after))
    if original is None or own is None or now is None:
        return False
    already = lost_edits(original, own, earlier) if earlier is not None and earlier != own else set()
    return bool(lost_edits(original, own, now) - already)


def replaces_all(written: bytes, before: bytes, after: bytes) -> bool:
    """For a new file. To replace the whole of a very short one is an ordinary edit."""
    if not after.strip():
        return bool(written.strip() and before.strip())
    return written.count(b"\n") >= _FEWEST_LINES and loses_lines(b"", written, before, after)


def _is_same(committed: bytes, data: bytes) -> bool:
    """A checkout may have other line endings, and has the content that a Git LFS pointer names."""
    if committed.startswith(_LFS_POINTER):
        is_large = data.startswith(LARGE + b"sha256:")
        if (
            data.removeprefix(LARGE) if is_large else f"sha256:{hashlib.sha256(data).hexdigest()}".encode()
        ) in committed:
            return True
    return committed == data or (
        b"\0" not in data and committed.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n")
    )


def _lines(data: bytes) -> list[str] | None:
    """None for what is no text, or too large to compare."""
    file = decode(data) if len(data) <= disk.FILE_LIMIT else None
    return [line.rstrip("\r\n") for line in split_lines(file.text)] if file else None
