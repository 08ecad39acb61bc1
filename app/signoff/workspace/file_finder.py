"""Finds a file by a name that looks like its own. Blocking, and for one prompt: it remembers what it has seen.

macOS decomposes the accents in names and puts a narrow space in those of screenshots, and no keyboard types either.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from signoff.boundary.copies import sandbox_of, top_of

_LOOK_ALIKES = str.maketrans("\u00a0\u202f’", "  '")
_MAY_DIFFER = re.compile(r"[^!-&(-~]")


class FileFinder:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._sandbox = sandbox_of(directory)
        self._listings: dict[str, dict[str, list[str]]] = {}

    def has(self, name: str) -> bool:
        return os.path.lexists(self._spelled_as_on_disk(name))

    def path(self, name: str) -> Path:
        return Path(self._spelled_as_on_disk(name))

    def _spelled_as_on_disk(self, name: str) -> str:
        path = os.path.join(self.directory, _with_home(name))
        if sandbox := self._sandbox:  # the user names the copy's files by the project's paths
            path = os.path.join(sandbox.to_project(str(self.directory)), _with_home(name))
            path = path if top_of(path) else sandbox.to_copy(path)
        if not _MAY_DIFFER.search(name) or os.path.lexists(path):
            return path
        found = "/"
        for part in path.split("/"):
            if not os.path.lexists(os.path.join(found, part)):
                alike = self._listing(found).get(_folded(part), [])
                if len(alike) != 1:
                    return path
                part = alike[0]
            found = os.path.join(found, part)
        return found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(OSError):  # then the name is tried as it was written, and that fails with the cause
                for name in os.listdir(folder):
                    listing.setdefault(_folded(name), []).append(name)
        return self._listings[folder]


def _with_home(name: str) -> str:
    return os.path.expanduser(name) if name.startswith("~/") else name


def _folded(name: str) -> str:
    return normalize("NFC", name).translate(_LOOK_ALIKES)
