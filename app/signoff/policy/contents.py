"""What counts along with a folder that is read or changed whole. It asks grep and git where they know best."""

import codecs
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from signoff.boundary.programs import ConfinedRun
from signoff.boundary.views import Entry, FileView, SandboxView
from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.policy.folders import Folders, is_folder, name_matches

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore", ".git/info/exclude")
_TIMEOUT = 5
_MOST_SEARCHED = 500
_MOST_REPOSITORIES = 20
_LARGEST_CONFIG = 1_000_000
_CREDENTIAL = re.compile(rb"://[^/\s]+@|token|secret|password|api_?key|extraheader", re.IGNORECASE)


class Sweep(Value):
    """How a program goes through a folder."""

    follows: bool = False
    hidden: bool = True
    only: tuple[str, ...] = ()
    skipped_files: tuple[str, ...] = ()
    skipped_folders: tuple[str, ...] = ()
    search: tuple[str, ...] = ()
    """Arguments with which grep finds the same lines. Only those lines are shown."""
    ignores: bool = False
    """It leaves out what git ignores."""

    def enters(self, entry: Entry, folders: Folders) -> bool:
        return self._sees(entry, folders) and not _is_among(entry.name, self.skipped_folders)

    def takes(self, entry: Entry, folders: Folders) -> bool:
        if entry.is_symlink() and self.search and not self.follows:
            return False
        if is_folder(entry, self.follows):
            return self.enters(entry, folders) and (entry.is_symlink() or not (self.search or self.only))
        if self.only and (_is_among(entry.name, self.only) or any("/" in glob or "{" in glob for glob in self.only)):
            return True
        return not self.only and self._sees(entry, folders) and not _is_among(entry.name, self.skipped_files)

    def _sees(self, entry: Entry, folders: Folders) -> bool:
        is_seen = self.hidden or bool(self.only) or entry.name[0] != "."
        return is_seen or (self.ignores and _is_excepted(entry.path, folders))


def _is_excepted(path: str, folders: Folders) -> bool:
    """Whether a `!` line of an ignore file above it may name it. ripgrep then searches it, hidden or ignored."""
    for folder in map(str, Path(path).parents):
        if folder not in folders.excepted:
            folders.excepted[folder] = _excepted_names(folder, folders.view)
        if any("{" in glob or name_matches(glob, os.path.basename(path)) for glob in folders.excepted[folder]):
            return True
    return False


def _excepted_names(folder: str, view: FileView) -> list[str]:
    try:
        files = filter(view.isfile, (os.path.join(folder, name) for name in _IGNORE_FILES))
        texts = [view.read(file, _LARGEST_CONFIG).decode("utf-8-sig", errors="replace") for file in files]
    except OSError:
        return ["*"]
    lines = (line for text in texts for line in text.splitlines() if line.startswith("!"))
    return [line[1:].strip().rstrip("/").rpartition("/")[2] for line in lines]


def _is_among(name: str, globs: Sequence[str]) -> bool:
    return any(name_matches(glob, name) for glob in globs)


def files_in(folder: str, sweep: Sweep, folders: Folders) -> Iterator[Entry]:
    """Of a search through `.git`, only its config counts: the rest is history, or compressed."""

    def enters(entry: Entry) -> bool:
        return sweep.enters(entry, folders) and not (
            sweep.search and os.path.basename(os.path.dirname(entry.path)) == ".git"
        )

    return (entry for entry in folders.walk(folder, enters, follows=sweep.follows) if sweep.takes(entry, folders))


def notable_in(folder: str, sweep: Sweep, folders: Folders) -> list[str]:
    """The files in there that a check or a rule may apply to."""
    place = folders.places.locate(folder)
    if not place.inside:  # it needs a card anyway, and may be huge
        return [] if sweep.search or sweep.only else folders.anchors_in(place.real)
    found = []
    for entry in files_in(place.real, sweep, folders):
        named = place.named + entry.path[len(place.real) :]
        is_link = sweep.follows and entry.is_symlink()
        if is_link or folders.stands_out(entry.path) or (named != entry.path and folders.stands_out(named)):
            found.append(named)
    if sweep.ignores and not sweep.only:
        steps = {path: _steps_to(place.real + path[len(place.named) :], place.real) for path in found}
        ignored = _ignored({step for each in steps.values() for step in each}, place.real, folders.view)
        found = [
            path
            for path in found
            if ignored.isdisjoint(steps[path]) or any(_is_excepted(step, folders) for step in steps[path])
        ]
    return _shown(found, sweep, folders) if sweep.search else found


def _steps_to(path: str, folder: str) -> list[str]:
    """The file, and the folders between it and `folder`."""
    return [path, *(str(above) for above in Path(path).parents if above.parent.is_relative_to(folder))]


def _shown(paths: list[str], sweep: Sweep, folders: Folders) -> list[str]:
    """A search gives a file away only if the pattern occurs in it, and a protected one only if it may hold a secret."""
    certain, searched = [], []
    for path in paths:
        is_watched = folders.is_watched(path)
        if not folders.places.locate(path).inside:
            certain.append(path)
        elif folders.view.isfile(path) and (is_watched or _may_hold_secret(path, folders.view)):
            searched.append(path)
    return certain + matching_files(searched, sweep, folders.view)


def _may_hold_secret(path: str, view: FileView) -> bool:
    if os.path.basename(view.realpath(path)).lower().startswith(".env") or "/.env" in path.lower():
        return True
    if "/.git/" in path and not path.endswith("/config"):
        return False
    try:
        data = view.read(path, _LARGEST_CONFIG + 1)
        return len(data) > _LARGEST_CONFIG or bool(_CREDENTIAL.search(data))
    except OSError:
        return True


def matching_files(paths: list[str], sweep: Sweep, view: FileView) -> list[str]:
    """All of them, if grep cannot tell."""
    if not 0 < len(paths) <= _MOST_SEARCHED:
        return paths
    found = {path for path in paths if _has_byte_order_mark(path, view)}
    for case in ([], ["-i"]):  # either may find more: -i narrows [^a-z]
        listed = _listed_by(["grep", "-a", "-l", "--null", *case, *sweep.search, "--", *paths], "/", view)
        found.update(paths if listed is None else listed)
    return [path for path in paths if path in found]


def _has_byte_order_mark(path: str, view: FileView) -> bool:
    """ripgrep decodes such a file, and grep does not."""
    if not view.isfile(path):
        return False
    try:
        return view.read(path, 3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    except OSError:
        return True


def matching_lines(lines: list[str], options: Sequence[str]) -> list[str]:
    """All of them, if grep cannot tell."""
    found = _listed_by(["grep", "-z", *options], "/", FileView(), os.fsencode("".join(f"{line}\0" for line in lines)))
    return lines if found is None else found


def listed_by_git(
    arguments: Sequence[str],
    folder: str,
    view: FileView,
    variables: Mapping[str, str] | None = None,
    separator: str = "\0",
) -> list[str] | None:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *arguments]
    return _listed_by(command, folder, view, variables=variables, separator=separator)


def _ignored(paths: Iterable[str], start: str, view: FileView) -> set[str]:
    """Those that ripgrep leaves out on its way down from `start`. Only the nearest repository's rules bind each."""
    by_repository: dict[Path, list[str]] = {}
    for path in paths:
        if top := next((above for above in Path(path).parents if view.lexists(f"{above}/.git")), None):
            by_repository.setdefault(top, []).append(path)
    command = ["git", "-c", "core.fsmonitor=", "-c", "core.excludesFile=", "check-ignore", "-v", "-z", "--stdin"]
    ignored = set()
    for top, asked in islice(by_repository.items(), _MOST_REPOSITORIES):
        fields = _listed_by(command, str(top), view, os.fsencode("\0".join(asked))) or []
        for source, line, path in zip(fields[::4], fields[2::4], fields[3::4], strict=False):
            base = (top / source).parent if source.endswith(".gitignore") else top
            if not line.startswith("!") and (base.is_relative_to(start) or _names_itself(line, path, view)):
                ignored.add(path)
    return ignored


def _names_itself(line: str, path: str, view: FileView) -> bool:
    """A line from above the start may be about the start, which ripgrep searches even if it is ignored."""
    glob = line.removeprefix("**/")
    return name_matches(glob.rstrip("/") if view.isdir(path) else glob, os.path.basename(path))


def _listed_by(
    command: list[str],
    folder: str,
    view: FileView,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
    separator: str = "\0",
) -> list[str] | None:
    """None if it fails. Status 1 means that it found nothing."""
    environment = {"PATH": os.defpath + ":/usr/local/bin:/opt/homebrew/bin", "LC_ALL": "C.UTF-8", **(variables or {})}
    try:
        if isinstance(view, SandboxView):
            command, folder, environment = _confined(command, folder, environment, view)
        done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True, timeout=_TIMEOUT)
    except (OSError, ValueError, subprocess.TimeoutExpired, SignoffError):
        return None
    if done.stderr.startswith(b"bwrap:"):  # its own failures have status 1 too
        return None
    return os.fsdecode(done.stdout).split(separator)[:-1] if done.returncode in (0, 1) else None


def _confined(
    command: list[str], folder: str, environment: dict[str, str], view: SandboxView
) -> tuple[list[str], str, dict[str, str]]:
    """With the copy where the agent has it, and for git without the copy's config."""
    run = ConfinedRun(view.sandbox.copy, view.sandbox.project)
    folder = view.realpath(folder)
    if command[0] == "git":
        tops = (str(top) for top in (Path(folder), *Path(folder).parents) if view.lexists(f"{top}/.git"))
        top = next(tops, view.sandbox.project)
        environment = environment | run.without_config(view.git_folder(top)) | {"GIT_WORK_TREE": top}
    if (program := shutil.which(command[0], path=environment["PATH"])) is None:
        raise FileNotFoundError(command[0])
    return [*run.command(program, folder), *command[1:]], "/", environment
