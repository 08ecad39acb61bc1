"""Where a path really leads: into the project, out of it, or to something protected."""

import os
import re
from pathlib import Path

from signoff.boundary.views import FileView
from signoff.core.path_map import PathMap
from signoff.core.secret_files import is_template_name
from signoff.core.text import well_formed
from signoff.core.value import Value
from signoff.processes.gil import share_gil

SCRATCH = "/tmp/a-new-temporary-name"
"""Stands for whatever `mktemp` makes. Nothing of the user's is there, so it counts as inside."""


class Protected(Value):
    """Whoever can write one of these can run commands or change what gets asked."""

    names: frozenset[str] = frozenset()
    """At any depth and in any letter case, besides `.git` and `.env*`."""
    paths: tuple[Path, ...] = ()
    """Absolute files and folders."""


class Location(Value):
    named: str
    """As it was written, made absolute."""
    real: str
    inside: bool
    protected: bool
    label: str
    """For a warning: the name, and where it leads if that is elsewhere."""


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Places:
    """Made anew for each request, because links change."""

    def __init__(self, directory: Path, protected: Protected, view: FileView, worktree: PathMap) -> None:
        self.view, self.worktree = view, worktree
        self.directory = str(directory)
        self.project = view.realpath(self.directory)
        self._real_folders: dict[str, str] = {}
        links = [os.path.join(self.project, name) for name in {".git", *protected.names, *self._env_files()}]
        paths = {view.realpath(str(path)) for path in (*protected.paths, *filter(view.islink, links))}
        # A session's worktree may lie in our data folder, which does not make all of its files protected.
        self.protected_paths = [path for path in paths if path == self.project or not is_under(self.project, path)]
        self._protected_prefixes = tuple(path.casefold().rstrip("/") + "/" for path in self.protected_paths)
        names = "|".join(map(re.escape, {".git", *map(str.casefold, protected.names)}))
        self._protected_name = re.compile(rf"/(?:\.env|(?:{names})/)")

    def locate(self, path: str) -> Location:
        """ValueError if no file can have this name."""
        whole = os.path.join(self.directory, path)
        if b"\0" in os.fsencode(whole):
            raise ValueError("it holds a NUL")
        named = "/" + os.path.normpath(whole).lstrip("/")
        if is_under(named, self.directory):
            named = os.path.normpath(os.path.join(self.project, named[len(self.directory) :].lstrip("/")))
        # The system follows a link before `..`; an agent's runtime may drop `link/..` first. Either must be safe.
        ends = [self._resolved(whole), self._resolved(named)] if ".." in whole else [self._resolved(named)]
        real = next((end for end in ends if not self._is_inside(end) or self.is_protected(end)), ends[0])
        label = self._short(named) + ("" if real == named else f" (really {self._short(real)})")
        is_protected = self.is_protected(named) or (real != named and self.is_protected(real))
        return Location(named, real, self._is_inside(real), is_protected, well_formed(label))

    def is_protected(self, path: str) -> bool:
        """By its name alone: no link is followed."""
        by_name = self._protected_name.search(f"/{self._short(path)}/".casefold())
        return bool(by_name) or f"{path}/".casefold().startswith(self._protected_prefixes)

    def is_template(self, place: Location) -> bool:
        """Such as `.env.example`: it is protected for its name alone, and is no link to a file that holds secrets."""
        folder, name = os.path.split(place.real)
        is_plain = place.inside and place.named == place.real and not self.view.isdir(place.real)
        is_listed = f"{place.real}/".casefold().startswith(self._protected_prefixes)
        return is_plain and is_template_name(name) and not (is_listed or self.is_protected(folder))

    def _is_inside(self, path: str) -> bool:
        return is_under(path, self.project) or is_under(path, self._resolved(SCRATCH))

    def _resolved(self, path: str) -> str:
        share_gil()
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or self.view.islink(path):
            return self.view.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = self.view.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def _short(self, path: str) -> str:
        return "." if path == self.project else path.removeprefix(self.project.rstrip("/") + "/")

    def _env_files(self) -> list[str]:
        try:
            return [entry.name for entry in self.view.entries(self.project) if entry.name.startswith(".env")]
        except OSError:  # the folder is gone, or cannot be listed
            return []
