"""Reads, compares and edits the trees in a copy's store. The work grows with the change, not with the project."""

import os
import stat
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import IO

from signoff.core.failure import SignoffError
from signoff.workspace.checkpoints.objects import version_of
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git import Git, git_mode, nul_split
from signoff.workspace.git_diffs import Pair, Side, raw_pairs

Edits = Mapping[str, FileVersion | None]
"""By path. None removes the file."""


def version_on(side: Side) -> FileVersion | None:
    return FileVersion(side.blob, side.mode) if side.mode else None


def holds(content: Content | None, version: FileVersion | None) -> bool:
    """Whether git would record `content` as `version`."""
    if content is None or version is None:
        return content is None and version is None
    return (version_of(content).blob, git_mode(content.mode)) == (version.blob, git_mode(version.mode))


class Trees:
    """Blocking. Its two git processes start when they are first needed, and end with `cleanup`."""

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
        raise SignoffError("A saved file of this copy is missing or damaged", f"git could not read {name}.")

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
