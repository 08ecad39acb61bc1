"""Turns the bytes of a file, as they lie on disk, into what the user's own git would store, and back. Blocking."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.workspace.git import Git, nul_joined, nul_split

LINK = "120000"
_REWRITING = ("filter", "ident", "working-tree-encoding")
_CHUNK = 1 << 20


class Entry(NamedTuple):
    """A file as git stores it."""

    mode: str
    blob: str

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Version(Value):
    """A file of the project as it would lie on disk."""

    path: str
    mode: str
    file: Path
    """Holds its bytes."""


def export(git: Git, blobs: Collection[str], folder: Path) -> None:
    """Writes each blob to a file that is named by its id. No blob is ever whole in memory."""
    with tempfile.TemporaryFile() as wanted:
        wanted.write("".join(f"{blob}\n" for blob in blobs).encode())
        wanted.seek(0)
        with git.process(("cat-file", "--batch"), wanted, subprocess.DEVNULL) as process:
            assert process.stdout
            for blob in blobs:
                header = process.stdout.readline().split()
                if header[1:2] != [b"blob"]:
                    raise SignoffError("The result could not be read", f"The copy's store lacks the object {blob}.")
                with (folder / blob).open("wb") as file:
                    for left in range(int(header[2]), 0, -_CHUNK):
                        file.write(process.stdout.read(min(left, _CHUNK)))
                if process.stdout.read(1) != b"\n":
                    raise SignoffError("The result could not be read", f"git ended within the object {blob}.")


class Conversions:
    """The filters and line-ending rules that the user's own tree and config set for some paths."""

    def __init__(self, git: Git, paths: Iterable[str]) -> None:
        words = nul_split(git.run("check-attr", "-z", "--stdin", "text", *_REWRITING, feed=nul_joined(paths)))
        found = zip(words[::3], words[1::3], words[2::3], strict=True)
        self._attributes = {(path, name): value for path, name, value in found if value not in ("unspecified", "unset")}
        query = ("config", "-z", "--get-regexp", r"^filter\..*\.(clean|process)$")
        settings = (entry.partition("\n") for entry in nul_split(git.run(*query, accept=(0, 1))))
        self._filters = {key.removeprefix("filter.").rpartition(".")[0] for key, _, command in settings if command}
        self._git = git
        # Otherwise git stores the file as it is when its filter fails.
        required = {f"filter.{name}.required": "true" for name in self._filters}
        self._strict = git.setting(required)

    def missing_filter(self, path: str) -> str | None:
        """git would pass over it in silence, and so store a secret in the clear or a large file whole."""
        name = self._attributes.get((path, "filter"))
        return name if name not in self._filters and name != "set" else None

    def checked_out(self, path: str, blob: str) -> bytes:
        return self._git.run("cat-file", "--filters", f"--path={path}", blob)

    def stored(self, versions: Collection[Version], known: Mapping[str, str], *, write: bool) -> dict[Version, str]:
        """The blob of each. `known` has the blobs that git now holds for their paths."""
        command = ("hash-object", *["-w"] * write)
        blobs = {
            each: self._strict.line(*command, f"--path={each.path}", "--", str(each.file))
            for each in versions
            if each.mode != LINK and self._is_converted(each.path, each.file, known.get(each.path))
        }
        plain = [each for each in versions if each not in blobs]
        names = b"".join(_quoted(each.file) + b"\n" for each in plain)
        ids = self._git.line(*command, "--no-filters", "--stdin-paths", feed=names).split()
        return blobs | dict(zip(plain, ids, strict=True))

    def _is_converted(self, path: str, file: Path, known: str | None) -> bool:
        if any((path, name) in self._attributes for name in _REWRITING):
            return True
        with file.open("rb") as content:
            if not any(b"\r" in chunk for chunk in iter(lambda: content.read(_CHUNK), b"")):
                return False
        # `git add` leaves alone a file that is stored with CRLF, unless it is declared text. `hash-object` does not.
        return not known or self._attributes.get((path, "text")) == "set" or not self._has_crlf(known)

    def _has_crlf(self, blob: str) -> bool:
        with self._git.process(("cat-file", "blob", blob), subprocess.DEVNULL, subprocess.DEVNULL) as process:
            assert process.stdout
            return b"\r\n" in process.stdout.read(_CHUNK)


def _quoted(file: Path) -> bytes:
    """As git reads a path from a line, whatever the path holds."""
    return b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(file)) + b'"'
