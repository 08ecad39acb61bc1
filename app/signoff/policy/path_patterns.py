"""The paths that a deny or ask rule covers: every reading of its pattern, from every folder that it may start at."""

import os
import re
from collections.abc import Iterator
from unicodedata import normalize

import bracex
from wcmatch import glob

from signoff.boundary.views import FileView
from signoff.policy.places import Location, Places
from signoff.policy.rules import WILDCARD, marked

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_HERE = re.compile(r"(?:\.|\$PWD|\$\{PWD\})(?=/|$)")
_WILD = re.compile(rf"[{WILDCARD}?\[]")


class PathPattern:
    def __init__(self, text: str, places: Places, home: str) -> None:
        self.text = text
        self._view, self._worktree = places.view, places.worktree
        self.anchors: set[str] = set()
        """The files and folders that it names before its first wildcard."""
        tops = _tops(places.project, places.view)
        globs: set[str] = set()
        for reading in {marked(text), *map(marked, bracex.expand(text, keep_escapes=True, limit=0))}:
            for base, rest in _starts(reading, tops, home):
                globs.update(self._globs(base, _parts(rest)))
        patterns = [normalize("NFC", each) + end for each in globs for end in ("", "/**")]
        self._regex = re.compile("|".join(glob.translate(patterns, flags=_FLAGS, limit=0)[0]))
        # A name that may stand at any depth counts outside too, but not in the folders above the project.
        is_anywhere = text.startswith("**/") or not ("/" in text.rstrip("/") or _HOME.match(text) or _HERE.match(text))
        self._name_regex = _name_regex(text) if is_anywhere else None
        self._tops = tuple(top.rstrip("/") + "/" for top in tops)

    def matches(self, path: str) -> bool:
        """A file of a worktree also counts under the path that it has in the project."""
        in_project = self._worktree.to_project(path) if self._worktree.copy else path
        if in_project != path and self._regex.match(normalize("NFC", in_project)):
            return True
        path = path if path.isascii() else normalize("NFC", path)
        if self._name_regex and not f"{path}/".startswith(self._tops) and self._name_regex.match(path):
            return True
        return bool(self._regex.match(path))

    def covers(self, place: Location) -> bool:
        return self.matches(place.named) or (place.real != place.named and self.matches(place.real))

    def _globs(self, base: str, parts: list[str]) -> Iterator[str]:
        fixed = next((n for n, part in enumerate(parts) if _WILD.search(part)), len(parts))
        anchor = os.path.join(base, *parts[:fixed])
        real = self._view.realpath(anchor)
        self.anchors.update((real, self._worktree.to_copy(real)))
        for start in {anchor, real}:
            for tail in _tails("/".join(parts[fixed:])):
                yield glob.escape(start.rstrip("/"), unix=True) + (f"/{tail}" if tail else "") or "/"


def _parts(pattern: str) -> list[str]:
    """A folder counts with all that is in it, so `docs/**` is `docs`."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    return parts[:-1] if parts[-1:] == [WILDCARD * 2] else parts


def _tops(project: str, view: FileView) -> list[str]:
    """The start folder, and the top of each repository that holds it."""
    tops, folder = [project], project
    while folder != "/":
        folder = os.path.dirname(folder)
        if view.lexists(os.path.join(folder, ".git")):
            tops.append(folder)
    return tops


def _starts(pattern: str, tops: list[str], home: str) -> Iterator[tuple[str, str]]:
    if found := _HOME.match(pattern):
        yield home, pattern[found.end() :]
        return
    if pattern.startswith("/"):  # other tools mean the project's top by one slash, and the root by two
        yield "/", pattern
        if pattern.startswith("//") or not pattern.strip(f"/{WILDCARD}"):
            return
    if found := _HERE.match(pattern):
        pattern = pattern[found.end() :]
    elif "/" not in pattern.rstrip("/") or pattern.startswith(f"{WILDCARD}/"):
        pattern = f"{WILDCARD * 2}/{pattern}"
    yield from ((top, pattern) for top in tops)


def _tails(pattern: str) -> set[str]:
    """With `?` and brackets as plain characters, and as wildcards. `src/**.py` reaches any depth."""
    pattern = re.sub(rf"(^|/){WILDCARD}{{2,}}(?=[^/{WILDCARD}])", rf"\1{WILDCARD * 2}/{WILDCARD}", pattern)
    pieces = pattern.split(WILDCARD)
    plain = "*".join(glob.escape(piece, unix=True) for piece in pieces)
    return {plain, "*".join(piece.replace("*", r"\*") for piece in pieces)}


def _name_regex(text: str) -> re.Pattern[str]:
    readings = {text, *bracex.expand(text, keep_escapes=True, limit=0)}
    tails = [
        normalize("NFC", tail) for reading in readings for tail in _tails("/".join(_parts(marked(reading))) or WILDCARD)
    ]
    patterns = [f"/**/{tail}{end}" for tail in tails for end in ("", "/**")]
    return re.compile("|".join(glob.translate(patterns, flags=_FLAGS, limit=0)[0]))
