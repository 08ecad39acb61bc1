"""A session's git index: which blob holds each file of the last checkpoint.

git reads and writes an index whole, which in a large project takes longer than all the rest of a quick checkpoint. So
entries can be looked up and changed in memory, and are written before git next needs them.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from signoff.workspace.checkpoints.index_notes import IndexEntry
from signoff.workspace.checkpoints.packing import pack
from signoff.workspace.git import Git, nul_joined, nul_split

_PACK_FROM = 500
_NAMES_AS_ARGUMENTS = 50
_MOST_CORRECTIONS = 5000
_LIST = "ls-files", "--stage", "-z"
_BLOB, _NAME_AT = slice(7, 47), 50  # in a row of that list
_REMOVED = 0, "0" * 40


class Index:
    """Blocking. Each call takes the git that uses this index."""

    def __init__(self) -> None:
        self._rows: bytes | None = None
        """As git listed them once, in the order of their names."""
        self._newer: dict[str, IndexEntry | None] = {}
        self._unknown: set[str] = set()
        """Changed by git since, and not looked up yet."""
        self._unwritten: set[str] = set()

    def keep_in_memory(self, git: Git) -> None:
        if self._rows is None:
            self._rows = git.run(*_LIST)

    def entries(self, git: Git, names: Collection[str]) -> dict[str, IndexEntry]:
        if self._rows is None:
            return _listed(git, names)
        if unknown := self._unknown.intersection(names):
            self._newer |= dict.fromkeys(unknown) | _listed(git, unknown)
            self._unknown -= unknown
        found = ((name, self._newer[name] if name in self._newer else _find(self._rows, name)) for name in names)
        return {name: entry for name, entry in found if entry}

    def set(self, git: Git, entries: Mapping[str, IndexEntry | None]) -> None:
        """Until `write`, pruning does not see these blobs here, so the ledger must name them."""
        if entries:
            self.keep_in_memory(git)
        self._newer |= entries
        self._unknown.difference_update(entries)
        self._unwritten.update(entries)

    def write(self, git: Git) -> None:
        """These entries have no times, so git will take their files for changed, and read them again."""
        if self._unwritten:
            rows = sorted((*(self._newer[name] or _REMOVED), name) for name in self._unwritten)  # removals first
            feed = nul_joined(f"{mode:o} {blob}\t{name}" for mode, blob, name in rows)
            git.run("update-index", "--add", "--replace", "-z", "--index-info", feed=feed)
            self._unwritten.clear()

    def add(self, git: Git, store: Git, sizes: Mapping[str, int]) -> None:
        """Saves these files as they are on disk."""
        names: Collection[str] = sizes
        if len(sizes) >= _PACK_FROM:
            try:
                with self._updating(git, sizes, "--add", "--info-only"):
                    saved = pack(store, git.directory, sizes)
                # A file can change between our reading it and git's. Its entry then names a blob that is not there.
                unsaved = (row[_NAME_AT:] for row in nul_split(git.run(*_LIST)) if row[_BLOB] not in saved)
                names = [name for name in unsaved if name in sizes]
            finally:
                self.remove(git, names)
        self._update(git, names, "--add")

    def remove(self, git: Git, names: Collection[str]) -> None:
        self._update(git, names, "--force-remove")

    def _update(self, git: Git, names: Collection[str], how: str) -> None:
        if names:
            with self._updating(git, names, how):
                pass

    @contextmanager
    def _updating(self, git: Git, names: Collection[str], *how: str) -> Iterator[None]:
        self.write(git)
        self._unknown.update(names)
        if self._rows is None or len(self._unknown) + len(self._newer) > _MOST_CORRECTIONS:
            self._rows, self._newer, self._unknown = None, {}, set()
        feed = nul_joined(sorted(names))
        with git.started("update-index", *how, "--remove", "--replace", "-z", "--stdin", feed=feed) as finish:
            try:
                yield
            finally:
                finish()  # or it might leave its lock


def _listed(git: Git, names: Collection[str]) -> dict[str, IndexEntry]:
    if not names:
        return {}
    named: Iterable[str] = names if len(names) <= _NAMES_AS_ARGUMENTS else ()
    rows = git.having(GIT_LITERAL_PATHSPECS="1").run(*_LIST, "--", *named)
    return {row[_NAME_AT:]: _entry(row) for row in nul_split(rows) if row[_NAME_AT:] in names}


def _find(rows: bytes, name: str) -> IndexEntry | None:
    """A binary search, since a dict of the rows would take three times the memory."""
    wanted, low, high = os.fsencode(name), 0, len(rows)
    while low < high:
        start = rows.rfind(b"\0", 0, (low + high) // 2) + 1
        end = rows.index(b"\0", start)
        if (found := rows[start + _NAME_AT : end]) == wanted:
            return _entry(rows[start : start + _NAME_AT].decode())
        low, high = (end + 1, high) if found < wanted else (low, start)
    return None


def _entry(row: str) -> IndexEntry:
    return int(row[:6], 8), row[_BLOB]
