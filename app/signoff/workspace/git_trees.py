"""Reads, compares and edits the trees in a copy's store. The work grows with the change, not with the project."""

import hashlib
import os
import stat
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import IO

from signoff.core.failure import SignoffError
from signoff.workspace import disk
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git import Git, git_mode, nul_split
from signoff.workspace.git_diffs import Pair, Side, raw_pairs

Edits = Mapping[str, FileVersion | None]
"""By path. None removes the file."""
LARGE = b"\0too large to compare "
"""How `to_compare` starts for a large blob."""
_PIECE = 1 << 20
# Otherwise git holds a blob of up to 512 MB whole, and maps all of a pack.
_STREAMING = {"core.bigFileThreshold": "1m", "core.packedGitWindowSize": "4m", "core.packedGitLimit": "16m"}


def version_on(side: Side) -> FileVersion | None:
    return FileVersion(side.blob, side.mode) if side.mode else None


def is_alike(one: FileVersion | None, other: FileVersion | None) -> bool:
    """Whether git would record the two as the same."""
    if one is None or other is None:
        return one is other
    return (one.blob, git_mode(one.mode)) == (other.blob, git_mode(other.mode))


class Trees:
    """Blocking. Its git processes start when they are first needed, and end with `cleanup`."""

    def __init__(self, git: Git, cleanup: ExitStack) -> None:
        self.git = git
        self._cleanup = cleanup
        self._running: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def changes(self, old: str, new: str, *, finds_renames: bool = False) -> list[Pair]:
        if old == new:
            return []
        renames = "--find-renames" if finds_renames else "--no-renames"
        return raw_pairs(self.git.run("diff-tree", "-r", "--raw", "-z", renames, old, new))

    def links(self, tree: str) -> dict[str, str]:
        """The target of each symbolic link, by its path."""
        entries = (entry.split("\t", 1) for entry in nul_split(self.git.run("ls-tree", "-r", "-z", tree)))
        return {path: os.fsdecode(self.read(head.split()[2])) for head, path in entries if head.startswith("12")}

    def blob_at(self, tree: str, path: str) -> str:
        """`path` must be in the tree."""
        for name in path.split("/"):
            tree = self._entries(tree)[name].blob
        return tree

    def read(self, name: str) -> bytes:
        answer = self._ask(("cat-file", "--batch"), f"{name}\n".encode())
        match answer.readline().split():
            case [_, _, size] if len(data := answer.read(int(size))) == int(size) and answer.read(1):
                return data
        raise _damaged(name)

    def size(self, blob: str) -> int:
        size = self._ask(("cat-file", "--batch-check=%(objectsize)"), f"{blob}\n".encode()).readline().strip()
        if not size.isdigit():
            raise _damaged(blob)
        return int(size)

    def is_large(self, blob: str) -> bool:
        """Such a blob is never whole in memory."""
        return self.size(blob) > disk.FILE_LIMIT

    def pieces(self, blob: str) -> Iterator[bytes]:
        """Of a blob of any size. Each ends with a line, unless that is very long."""
        if not self.is_large(blob):
            yield self.read(blob)
            return
        reader = self.git.setting(_STREAMING).process(
            ("cat-file", "blob", blob), subprocess.DEVNULL, subprocess.DEVNULL
        )
        with reader as process:
            assert process.stdout
            while piece := process.stdout.read(_PIECE):
                yield piece + process.stdout.readline(_PIECE)
            if process.wait():
                raise _damaged(blob)

    def to_compare(self, blob: str) -> bytes:
        """Never to be written: a large blob gives binary data that holds its hash, in the form that Git LFS has."""
        if not self.is_large(blob):
            return self.read(blob)
        digest = hashlib.sha256()
        for piece in self.pieces(blob):
            digest.update(piece)
        return LARGE + f"sha256:{digest.hexdigest()}".encode()

    def load(self, version: FileVersion) -> Content:
        return Content(self.read(version.blob), version.mode)

    def save(self, content: Content) -> FileVersion:
        return FileVersion(
            self.git.line("hash-object", "-w", "--no-filters", "--stdin", feed=content.data), content.mode
        )

    def edited(self, tree: str, edits: Edits) -> str:
        """A new file replaces a folder of its name, and a new folder a file. Folders that become empty go."""
        return (self._edited(tree, edits) or self._write({})) if edits else tree

    def bundle(self, trees: Iterable[str], blobs: Iterable[str]) -> str:
        """One tree that holds all of these, for a ref to keep."""
        entries = {tree: FileVersion(tree, stat.S_IFDIR) for tree in trees}
        return self._write(entries | {blob: FileVersion(blob, git_mode(0)) for blob in blobs})

    def _edited(self, tree: str | None, edits: Edits) -> str | None:
        entries = self._entries(tree) if tree else {}
        below: dict[str, dict[str, FileVersion | None]] = {}
        for path, version in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = version
            elif version is None and name in entries and not stat.S_ISDIR(entries[name].mode):
                del entries[name]
        for name, inner in below.items():
            is_folder = name in entries and stat.S_ISDIR(entries[name].mode)
            if folder := self._edited(entries.pop(name).blob if is_folder else None, inner):
                entries[name] = FileVersion(folder, stat.S_IFDIR)
        for path, version in edits.items():
            if version and "/" not in path:
                entries[path] = FileVersion(version.blob, git_mode(version.mode))
        return self._write(entries) if entries else None

    def _entries(self, tree: str) -> dict[str, FileVersion]:
        data, entries, start = self.read(tree), {}, 0
        while start < len(data):
            name_end = data.index(b"\0", start)
            mode, name = data[start:name_end].split(b" ", 1)
            start = name_end + 1 + len(tree) // 2
            entries[os.fsdecode(name)] = FileVersion(data[name_end + 1 : start].hex(), int(mode, 8))
        return entries

    def _write(self, entries: Mapping[str, FileVersion]) -> str:
        lines = (
            f"{entry.mode:o} {'tree' if stat.S_ISDIR(entry.mode) else 'blob'} {entry.blob}\t{name}\0"
            for name, entry in entries.items()
        )
        answer = self._ask(("mktree", "-z", "--batch", "--missing"), os.fsencode("".join(lines) + "\0"))
        if tree := answer.readline().decode().strip():
            return tree
        raise SignoffError("git mktree failed", "It could not write to the copy's store.", "Check the disk's room.")

    def _ask(self, command: tuple[str, ...], question: bytes) -> IO[bytes]:
        if command not in self._running:
            started = self.git.process(command, subprocess.PIPE, subprocess.DEVNULL)
            self._running[command] = self._cleanup.enter_context(started)
        process = self._running[command]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # the answer is then empty
            while question:
                question = question[os.write(process.stdin.fileno(), question) :]
        return process.stdout


def _damaged(name: str) -> SignoffError:
    return SignoffError("A saved file of this copy is missing or damaged", f"git could not read {name}.")
